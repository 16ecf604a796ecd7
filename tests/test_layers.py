"""The library's layers, as docs/architecture.md draws them. Imports go one way."""

import ast
from importlib.util import resolve_name

import pytest
from support import ROOT

# A part may import those in the rows below its own, and none beside it.
LAYERS = [
    ["__main__", "__init__"],
    ["_cli"],
    ["_verify"],
    ["mcp", "testing"],
    ["_schemas", "_dispatch", "_run", "_repair"],
    ["_loop"],
    ["_execute", "_bridge", "_old_replies"],
    ["_wire", "_agents"],
    ["_define", "_bridge.core"],
    ["_schema", "_files", "_bridge.table"],
    ["_records"],
    ["_errors", "_limits", "_codemods"],
]
DEPTH = {part: depth for depth, row in enumerate(LAYERS) for part in row}
# For type checkers alone.
EXCEPTIONS = {("_errors", "_records")}
# Keys and types that only an API's JSON has.
API_WORDS = {
    "tool_calls",
    "tool_call_id",
    "function_call",
    "function_call_output",
    "finish_reason",
    "tool_use",
    "tool_result",
    "allowed_tools",
}
FILES = {
    ".".join(path.relative_to(ROOT / "toolschema").with_suffix("").parts): path
    for path in sorted((ROOT / "toolschema").rglob("*.py"))
}


def part_of(module):
    """Return `_wire` for `_wire.chat.stream`, and `_bridge.core` for `_bridge.core.bind`."""
    words = module.split(".")
    return ".".join(words[:2]) if ".".join(words[:2]) in DEPTH else words[0]


def nodes_of(module):
    return ast.walk(ast.parse(FILES[module].read_bytes()))


def imports_of(module):
    """Yield each name that a module imports from the package, as `_wire.reply.Json`."""
    package = ".".join(["toolschema", *module.split(".")[:-1]])
    for node in nodes_of(module):
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            if source.partition(".")[0] == "toolschema":
                for alias in node.names:
                    yield f"{source}.{alias.name}".removeprefix("toolschema.")


def modules_in(part):
    modules = [module for module in FILES if part_of(module) == part]
    assert modules
    return modules


def test_every_file_is_in_a_layer():
    assert {part_of(module) for module in FILES} == DEPTH.keys()


@pytest.mark.parametrize("part", DEPTH)
def test_imports_go_downwards(part):
    wrong = []
    for module in modules_in(part):
        for name in imports_of(module):
            other = part_of(name)
            if other != part and DEPTH[other] <= DEPTH[part] and (part, other) not in EXCEPTIONS:
                wrong.append((module, name))
    assert wrong == []


def test_the_apis_know_only_a_tools_record():
    imported = [name for module in modules_in("_wire") for name in imports_of(module)]
    from_define = {name.rpartition(".")[0] for name in imported if part_of(name) == "_define"}
    assert from_define == {"_define.tool"}


def test_no_dialect_imports_another():
    dialects = {"chat", "responses", "anthropic", "realtime"}
    for module in modules_in("_wire"):
        own = module.split(".")[1]
        if own in dialects:
            used = {name.split(".")[1] for name in imports_of(module) if part_of(name) == "_wire"}
            assert used & dialects <= {own}, module


@pytest.mark.parametrize("part", ["_schema", "_define", "_execute", "_loop", "_dispatch"])
def test_the_core_knows_no_messages(part):
    for module in modules_in(part):
        texts = {node.value for node in nodes_of(module) if isinstance(node, ast.Constant)}
        assert texts & API_WORDS == set(), module
