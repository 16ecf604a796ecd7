"""The layers of codemods/ depend on each other in one direction only, as do all modules."""

import ast
import graphlib
import re
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2] / "codemods"
# Each may import those after it.
LAYERS = [
    "__init__",
    "engine",
    "summary",
    "migrations",
    "api",
    "edits",
    "report",
    "python",
    "sources",
]
API_WORD = re.compile(
    r"(?i)openai|azure|litellm|gpt|function_?call|tool_?call|tool_choice|choices|completion|finish_reason|assistant"
)


def files_of(layer):
    files = [*ROOT.glob(f"{layer}.py"), *ROOT.glob(f"{layer}/**/*.py")]
    assert files
    return files


def imports(path):
    package = ".".join(path.parent.relative_to(ROOT.parent).parts)
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*module.split("."), alias.name] for alias in node.names)


def test_every_file_is_in_a_layer():
    assert {path for layer in LAYERS for path in files_of(layer)} == set(ROOT.rglob("*.py"))


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_go_one_way(layer):
    allowed = set(LAYERS[LAYERS.index(layer) :]) - ({"edits"} if layer == "api" else set())
    wrong = [
        (path.name, ".".join(name))
        for path in files_of(layer)
        for name in imports(path)
        if name[0] == "toolschema" or (name[0] == "codemods" and allowed.isdisjoint(name[1:2]))
    ]
    assert wrong == []


def test_the_python_layer_knows_no_api():
    found = {path.name: API_WORD.findall(path.read_text("utf-8")) for path in files_of("python")}
    assert {name: words for name, words in found.items() if words} == {}


@pytest.mark.parametrize("package", ["codemods", "toolschema"])
def test_no_modules_import_each_other(package):
    paths = (ROOT.parent / package).rglob("*.py")
    by_name = {path.relative_to(ROOT.parent).with_suffix("").parts: path for path in paths}
    by_name = {name[:-1] if "__init__" in name else name: path for name, path in by_name.items()}
    graph = {
        name: {each if each in by_name else each[:-1] for each in map(tuple, imports(path))}
        for name, path in by_name.items()
    }
    graph.pop(("toolschema", "_errors"), None)  # it names `Call` for type checkers alone
    assert set(graphlib.TopologicalSorter(graph).static_order()) >= graph.keys()
