"""Find how a file imports a name, and add the import beside others of its kind if it does not.

     import json
    +from uuid import uuid4

     import openai
    -from toolschema import tool
    +from toolschema import tool, bridge

Rules call `import_name` and `import_module`, which only note the need in the draft. Each import
is added once, by `add_import`, when all of a file's edits are known.
"""

import sys
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

import libcst as cst

from ..python.code import Code
from ..python.syntax import Node, dotted_names, literal_value
from .draft import Draft, NewImport
from .splicing import CannotEdit


class _Group(IntEnum):
    """The blocks of imports at the top of a file, in their usual order."""

    STANDARD = 0
    THIRD_PARTY = 1
    LOCAL = 2


class _ImportLine(NamedTuple):
    line: Node
    statement: cst.Import | cst.ImportFrom


def import_name(draft: Draft, near: Node, package: str, name: str) -> str:
    """Return how to spell `package.name` at a node, and have it imported if it is not.

    After `from uuid import uuid4 as new_id`, that is `new_id`. In a file that uses `uuid4` for
    something else, it is imported as `uuid_uuid4`.
    """
    code = draft.code
    for line in _top_level_lines(code, near):
        for alias in _names_imported_from(_import_on(line), package):
            if alias.evaluated_name == name and code.order(alias) < code.order(near):
                return alias.evaluated_alias or name

    nodes = code.module(near).nodes
    is_taken = any(type(node) is cst.Name and node.value == name for node in nodes)
    if not is_taken:
        draft.require_import(NewImport(package, name), near)
        return name
    new_name = f"{package}.{name}".replace(".", "_")
    draft.require_import(NewImport(package, f"{name} as {new_name}"), near)
    return new_name


def import_module(draft: Draft, near: Node, name: str) -> str:
    """Return a module's name, such as `json`, and have it imported if it is not."""
    code = draft.code
    scope = code.scope(near).owner(name)
    bindings = []
    if scope:
        bindings = [binding.node for binding in scope.bindings[name]]
    for binding in bindings:
        if not isinstance(code.parent(binding), cst.Import):
            raise CannotEdit(near, f"the new code needs `{name}`, which the program has redefined")

    # A function can use an import that is further down the file, but top-level code cannot.
    is_at_top_level = code.frame(near) is code.module(near).tree
    is_imported_later = all(code.order(binding) > code.order(near) for binding in bindings)
    if not bindings or (is_at_top_level and is_imported_later):
        draft.require_import(NewImport(name), near)
    return name


def add_import(
    draft: Draft,
    new: NewImport,
    first_use: Node,
    *,
    local_names: Collection[str],
    removed: Collection[Node],
) -> None:
    """Add an import to those that open the file, somewhere above its first use.

    `local_names` are the project's own modules and packages. `removed` are the nodes that other
    edits delete, which cannot serve as neighbours.
    """
    code = draft.code
    lines = _top_level_lines(code, first_use)
    lines_above = []
    for line in lines:
        if code.order(line) < code.order(first_use) and not code.contains(line, first_use):
            lines_above.append(line)

    opening = _opening_imports(lines_above, removed)
    if opening:
        _add_among(draft, new, opening, local_names)
    elif lines_above and code.module(first_use).tree.get_docstring() is not None:
        draft.insert_after(lines_above[0], [new.source])
    else:
        draft.insert_before(lines[0], [new.source])


def _opening_imports(lines: list[Node], removed: Collection[Node]) -> list[_ImportLine]:
    """Return the imports from the first one up to the next function or class."""
    imports: list[_ImportLine] = []
    for line in lines:
        if imports and isinstance(line, (cst.FunctionDef, cst.ClassDef)):
            break
        statement = _import_on(line)
        if statement and statement not in removed:
            imports.append(_ImportLine(line, statement))
    return imports


def _add_among(
    draft: Draft, new: NewImport, imports: list[_ImportLine], local_names: Collection[str]
) -> None:
    """Extend an import from the same package, or else add a line at the end of the right group."""
    if new.member:
        for existing in imports:
            names = _names_imported_from(existing.statement, new.package)
            if names:
                draft.add_items(names[-1], new.member)
                return

    new_group = _group_of_package(new.package, local_names)
    for existing in reversed(imports):
        group = _group_of_import(existing.statement, local_names)
        if group == new_group:
            draft.insert_after(existing.line, [new.source])
            return
        if group < new_group:
            draft.insert_after(existing.line, ["", new.source])
            return
    draft.insert_before(imports[0].line, [new.source, ""])


def _group_of_import(
    statement: cst.Import | cst.ImportFrom, local_names: Collection[str]
) -> _Group:
    if isinstance(statement, cst.Import):
        return _group_of_package(statement.names[0].evaluated_name, local_names)
    if statement.relative:
        return _Group.LOCAL
    return _group_of_package(dotted_names(statement.module)[0], local_names)


def _group_of_package(package: str, local_names: Collection[str]) -> _Group:
    top_package = package.partition(".")[0]
    if top_package in sys.stdlib_module_names:
        return _Group.STANDARD
    if top_package in local_names:
        return _Group.LOCAL
    return _Group.THIRD_PARTY


def _names_imported_from(statement: Node | None, package: str) -> list[cst.ImportAlias]:
    """Return `a` and `b as c` for `from package import a, b as c`, and nothing for any other."""
    if not isinstance(statement, cst.ImportFrom) or isinstance(statement.names, cst.ImportStar):
        return []
    if statement.relative or ".".join(dotted_names(statement.module)) != package:
        return []
    return list(statement.names)


def _top_level_lines(code: Code, near: Node) -> list[Node]:
    """Return the statements of a node's module, with those of a notebook's indented cells."""
    lines: list[Node] = []
    for statement in code.module(near).tree.body:
        # An indented cell is parsed under `if 1:`.
        if isinstance(statement, cst.If) and literal_value(statement.test) == 1:
            lines += statement.body.body
        else:
            lines.append(statement)
    return lines


def _import_on(line: Node) -> cst.Import | cst.ImportFrom | None:
    """Return the import that a line starts with, if it starts with one."""
    if not isinstance(line, cst.SimpleStatementLine):
        return None
    first = line.body[0]
    if isinstance(first, (cst.Import, cst.ImportFrom)):
        return first
    return None
