"""Imports of what is gone."""

import libcst as cst

from ...api.old_sdk import is_gone, paths_in_sdk
from ...edits.imports import imported_module
from ...edits.splicing import CannotEdit
from ...python.syntax import Node, dotted
from .context import MODULE, Move
from .error_classes import class_named
from .settings import NAMES

# What is still in use of `openai.embeddings_utils`. Each line is indented by its dots.
_HELPERS = {
    "cosine_similarity": [
        "def {name}(a, b):",
        ".return sum(x * y for x, y in zip(a, b)) / ({math}.hypot(*a) * {math}.hypot(*b))",
    ],
    "get_embedding": [
        "def {name}(text, engine):",
        '.reply = openai.embeddings.create(input=[text.replace("\\n", " ")], model=engine)',
        ".return reply.data[0].embedding",
    ],
}


def rewrite(move: Move) -> None:
    code = move.facts.code
    for module in code.modules.values():
        imports = [n for n in module.nodes if isinstance(n, (cst.Import, cst.ImportFrom))]
        given: list[Node] = []
        for statement in imports:
            with move.attempt():
                given += [code.frame(statement)] * _rewrite(move, statement, given)
        for use in (use for use in move.spelled_anew if code.module(use) is module):
            if not any(code.holds(frame, use) for frame in given):
                with move.attempt():
                    imported_module(move.draft, use, "openai")


def _rewrite(move: Move, statement: cst.Import | cst.ImportFrom, given: list[Node]) -> bool:
    """Return whether the statement is now the one that imports `openai`."""
    facts, code, draft = move.facts, move.facts.code, move.draft
    if isinstance(statement.names, cst.ImportStar):
        if dotted(getattr(statement, "module", None))[:1] == ["openai"]:
            raise CannotEdit(statement, "this imports names that are gone; list those in use")
        return False
    source = dotted(statement.module) if isinstance(statement, cst.ImportFrom) else []
    if source[:1] != ["openai"] and isinstance(statement, cst.ImportFrom):
        for alias in statement.names:
            was_removed = any(
                path and is_gone(path[0]) for path in paths_in_sdk(facts.variable(alias))
            )
            if was_removed and _is_imported_there(move, alias):
                raise CannotEdit(alias, "this comes from the old SDK by way of another module")
        return False
    paths = {alias: (*source, *dotted(alias.name)) for alias in statement.names}
    gone = {
        alias: path[1:]
        for alias, path in paths.items()
        if path[0] == "openai" and path[1:] and not getattr(statement, "relative", ())
        if is_gone(path[1]) or path[1] in NAMES or class_named(path[1:])
    }
    if not gone:
        return False
    kept = [
        code.source(a.with_changes(comma=cst.MaybeSentinel.DEFAULT)) for a in paths if a not in gone
    ]
    opening = f"from {'.'.join(source)} import" if source else "import"
    lines = [f"{opening} {', '.join(kept)}"] * bool(kept)
    helpers = [
        line for alias, path in gone.items() if path[0] == "embeddings_utils"
        for line in _helper(move, alias, path[-1])
    ]  # fmt: skip
    is_there = any(code.holds(frame, statement) for frame in given) or _has_module(move, statement)
    is_needed = (
        any(code.holds(code.frame(statement), use) for use in move.spelled_anew)
        or any("openai." in line for line in helpers)
        or not source
    )
    suite = code.parent(code.statement(statement))
    is_block = isinstance(suite, (cst.Module, cst.IndentedBlock))
    is_alone = is_block and len(getattr(suite, "body", ())) == 1 and not (lines or helpers)
    imports_it = (is_needed and not is_there) or is_alone
    draft.replace_statement(
        statement, ["import openai"] * imports_it + lines + helpers + ["", ""] * bool(helpers)
    )
    return imports_it


def _is_imported_there(move: Move, alias: cst.ImportAlias) -> bool:
    name, modules = dotted(alias.name)[0], move.facts.code.modules.values()
    bindings = (b.node for module in modules for b in module.top.bindings.get(name, ()))
    statements = (move.facts.code.parent(node) for node in bindings)
    return any(dotted(getattr(each, "module", None))[:1] == ["openai"] for each in statements)


def _has_module(move: Move, near: Node) -> bool:
    """Whether a plain `import openai` stays in reach."""
    scope = move.facts.code.scope(near).owner("openai")
    aliases = [binding.node for binding in scope.bindings["openai"]] if scope else []
    return any(
        MODULE in move.facts.variable(a) and dotted(getattr(a, "name", None)) == ["openai"]
        for a in aliases
    )


def _helper(move: Move, alias: cst.ImportAlias, name: str) -> list[str]:
    facts, draft = move.facts, move.draft
    uses = [node for value in facts.variable(alias) for node in facts.places(value)]
    if not uses:
        return []
    calls = [getattr(facts.code.parent(use), "args", ()) for use in uses]
    keywords = {arg.keyword.value for args in calls for arg in args if arg.keyword}
    if name not in _HELPERS or {*map(len, calls)} != {2} or keywords - {"text", "engine", "a", "b"}:
        raise CannotEdit(alias, f"`{name}` is gone, with all of `openai.embeddings_utils`")
    math = imported_module(draft, alias, "math") if name == "cosine_similarity" else ""
    lines = (line.format(name=alias.evaluated_alias or name, math=math) for line in _HELPERS[name])
    return ["", "", *(draft.indented(alias, x[1:]) if x[0] == "." else x for x in lines)]
