"""Give each request one wrapper, and move a file's imports from one bridge to the other.

-from toolschema import bridge, old_replies
+from openai_bridge import bridge

-old_replies(bridge(create))(...)
+bridge(create, old_replies=True)(...)
"""

import libcst as cst

from ...edits.draft import Draft, NewImport
from ...edits.splicing import CannotEdit
from ...python.code import Code
from ...python.syntax import Node, dotted_names
from .uses import Uses, adapters_in


def merge_wrappers(draft: Draft, nested: dict[cst.Call, cst.Call]) -> None:
    code = draft.code
    for outer, inner in nested.items():
        if code.source(outer).count("#") == code.source(inner).count("#"):
            draft.replace(outer, draft.quote(inner))
        else:  # the outer brackets hold a comment, so they stay
            draft.replace(outer.func, "")
        draft.add_argument(inner, "old_replies=True")


def list_members(statements: list[cst.ImportFrom], dropped: str | None) -> list[str]:
    """Return what statements take from a bridge, as in `bridge as wrap`, but for one name."""
    members = set()
    for statement in statements:
        for alias in adapters_in(statement):
            if alias.evaluated_name == dropped:
                continue
            suffix = f" as {alias.evaluated_alias}" if alias.asname else ""
            members.add(alias.evaluated_name + suffix)
    return sorted(members)


def drop_member(draft: Draft, statements: list[cst.ImportFrom], dropped: str | None) -> None:
    """Stop importing a name that is no longer used."""
    for statement in statements:
        aliases = [alias for alias in adapters_in(statement) if alias.evaluated_name == dropped]
        _remove_aliases(draft, statement, aliases)


def import_from_project(draft: Draft, uses: Uses, modules: list[str], dropped: str | None) -> None:
    """Replace the imports from the package. `modules` are those of the file's `Placement`."""
    code = draft.code
    at_top = [each for each in uses.from_package if _is_at_top(code, each)]
    existing = [each for each in uses.from_project if _is_at_top(code, _whole_import(code, each))]
    first_use = min(map(code.order, uses.mentions), default=0)
    if existing and at_top and code.order(existing[0]) < first_use:
        members = ", ".join(list_members(existing + at_top, dropped))
        for statement in existing:
            module = "." * len(statement.relative) + ".".join(dotted_names(statement.module))
            draft.replace_statement(statement, [f"from {module} import {members}"])
        for statement in at_top:
            _remove_aliases(draft, statement, adapters_in(statement))
    elif at_top:
        _replace_imports(draft, at_top, modules, list_members(at_top + existing, dropped))
        _remove_vendored_imports(draft, existing)
    for statement in uses.from_package:
        if statement not in at_top:
            _replace_imports(draft, [statement], modules, list_members([statement], dropped))


def import_from_package(draft: Draft, uses: Uses, dropped: str | None) -> None:
    """Replace the imports of the project's bridge, in a file that now needs the package."""
    first_use = min(uses.mentions, key=draft.code.order)
    for member in list_members(uses.from_project, dropped):
        draft.require_import(NewImport("toolschema", member), first_use)
    _remove_vendored_imports(draft, uses.from_project)
    drop_member(draft, uses.from_package, dropped)


def _replace_imports(
    draft: Draft, statements: list[cst.ImportFrom], modules: list[str], members: list[str]
) -> None:
    first, *others = statements
    for statement in others:
        _remove_aliases(draft, statement, adapters_in(statement))
    lines = [f"from {module} import {', '.join(members)}" for module in modules if members]
    run = _find_run_of_imports(draft.code, first)
    staying = [line for line in run if not _only_has_adapters(line, statements)]

    if len(lines) == 2:
        in_package, in_script = (draft.indented(first, line) for line in lines)
        lines = ["if __package__:", in_package, "else:", in_script]
        if staying:  # below the other imports, so that they stay one block
            _remove_aliases(draft, first, adapters_in(first))
            gap = [""] if _is_at_top(draft.code, first) else []
            draft.insert_after(run[-1] if run[-1] in staying else staying[-1], gap + lines)
            return
    if draft.code.statement(first) in staying:
        _remove_aliases(draft, first, adapters_in(first))
        draft.insert_after(first, lines)
    else:
        _check_has_no_comment(draft.code, first)
        draft.replace_statement(first, lines)


def _remove_aliases(
    draft: Draft, statement: cst.ImportFrom, aliases: list[cst.ImportAlias]
) -> None:
    assert not isinstance(statement.names, cst.ImportStar)
    if len(aliases) == len(statement.names):
        _check_has_no_comment(draft.code, statement)
        draft.replace_statement(statement, [])
    elif aliases and statement.lpar:
        draft.remove_items(aliases)
    elif aliases:
        kept = [alias for alias in statement.names if alias not in aliases]
        start, _ = draft.item_span(statement.names[0])
        _, end = draft.item_span(statement.names[-1])
        text = draft.code.file_text(statement)
        names = [text[slice(*draft.item_span(alias))] for alias in kept]
        draft.splice(statement, start, end, ", ".join(names))


def _remove_vendored_imports(draft: Draft, statements: list[cst.ImportFrom]) -> None:
    code = draft.code
    for whole in dict.fromkeys(_whole_import(code, statement) for statement in statements):
        if isinstance(whole, cst.ImportFrom):
            _remove_aliases(draft, whole, adapters_in(whole))
            continue
        start, _ = code.span(whole)
        _, end = code.span([each for each in statements if code.contains(whole, each)][-1])
        draft.splice(whole, start, end, "")


def _whole_import(code: Code, statement: cst.ImportFrom) -> Node:
    """Return the `if __package__:` that has only a statement and its twin, or else itself."""
    for node in code.ancestors(statement):
        match node:
            case cst.If(
                test=cst.Name("__package__"),
                body=cst.IndentedBlock(body=[_]),
                orelse=cst.Else(body=cst.IndentedBlock(body=[_])),
            ):
                return node
    return statement


def _is_at_top(code: Code, node: Node) -> bool:
    return code.parent(code.statement(node)) is code.module(node).tree


def _find_run_of_imports(code: Code, statement: cst.ImportFrom) -> list[Node]:
    """Return the unbroken run of import lines that a statement is in."""
    line = code.statement(statement)
    block = code.parent(line)
    if not isinstance(block, (cst.Module, cst.IndentedBlock)):
        return [line]
    cells = code.module(line).document.cells
    cell = max(each for each in cells if each.start <= code.span(line)[0])
    run: list[Node] = []
    for other in block.body:
        if _is_import_line(other) and cell.start <= code.span(other)[0] < cell.end:
            run.append(other)
        elif line in run:
            break
        else:
            run = []
    return run or [line]


def _is_import_line(line: Node) -> bool:
    if not isinstance(line, cst.SimpleStatementLine):
        return False
    return all(isinstance(each, (cst.Import, cst.ImportFrom)) for each in line.body)


def _only_has_adapters(line: Node, statements: list[cst.ImportFrom]) -> bool:
    for statement in statements:
        if isinstance(line, cst.SimpleStatementLine) and statement in line.body:
            return statement.names == tuple(adapters_in(statement))
    return False


def _check_has_no_comment(code: Code, statement: cst.ImportFrom) -> None:
    if "#" in code.source(statement):
        raise CannotEdit(statement, "a comment inside this import would be lost")
