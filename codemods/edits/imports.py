"""Add an import to a file, beside others of its kind."""

import sys
from collections.abc import Callable

import libcst as cst

from ..python.code import Code
from ..python.syntax import Node, dotted, literal
from .draft import Draft
from .splicing import CannotEdit

_STANDARD, _THIRD_PARTY, _LOCAL = range(3)


def imported_as(draft: Draft, near: Node, package: str, name: str) -> str:
    """Return how a file spells `package.name`, and have it imported if it is not."""
    code = draft.code
    for statement in _top_level(code, near):
        match _import_in(statement):
            case cst.ImportFrom(module=source, names=[*names], relative=[]) if (
                ".".join(dotted(source)) == package
            ):
                for alias in names:
                    spelling = str(alias.evaluated_alias or name)
                    if alias.evaluated_name == name and code.order(alias) < code.order(near):
                        return spelling
    is_taken = any(type(n) is cst.Name and n.value == name for n in code.module(near).nodes)
    spelling = f"{package.replace('.', '_')}_{name}" if is_taken else name
    draft.imports.append((f"from {package} import {name}" + f" as {spelling}" * is_taken, near))
    return spelling


def imported_module(draft: Draft, near: Node, name: str) -> str:
    """Return a module's name, and have it imported if it is not."""
    code = draft.code
    scope = code.scope(near).owner(name)
    bindings = [binding.node for binding in scope.bindings[name]] if scope else []
    if not all(isinstance(code.parent(node), cst.Import) for node in bindings):
        raise CannotEdit(near, f"the new code needs `{name}`, which the program has redefined")
    is_later = code.frame(near) is code.module(near).tree and all(
        code.order(node) > code.order(near) for node in bindings
    )
    if not bindings or is_later:
        draft.imports.append((f"import {name}", near))
    return name


def add_import(
    draft: Draft,
    line: str,
    first_use: Node,
    is_local: Callable[[str], bool],
    is_removed: Callable[[Node], bool],
) -> None:
    """Import among the file's opening imports, with the others from the same kind of package."""

    def kind(package: str) -> int:
        package = package.partition(".")[0]
        if package in sys.stdlib_module_names:
            return _STANDARD
        return _LOCAL if not package or is_local(package) else _THIRD_PARTY

    code, package = draft.code, line.split()[1]
    statements = _top_level(code, first_use)
    before = [
        s
        for s in statements
        if code.order(s) < code.order(first_use) and not code.holds(s, first_use)
    ]
    opening: dict[Node, str] = {}
    for statement in before:
        if isinstance(statement, (cst.FunctionDef, cst.ClassDef)) and opening:
            break
        if (found := _import_in(statement)) and not is_removed(found):
            source = found.names[0].name if isinstance(found, cst.Import) else found.module
            is_relative = isinstance(found, cst.ImportFrom) and found.relative
            opening[statement] = "" if is_relative else dotted(source)[0]
    for found in map(_import_in, opening) if line.startswith("from ") else ():
        match found:
            case cst.ImportFrom(module=source, names=[*_, last], relative=[]) if (
                ".".join(dotted(source)) == package
            ):
                draft.add_items(last, line.partition(" import ")[2])
                return
    earlier = [statement for statement, name in opening.items() if kind(name) <= kind(package)]
    if earlier:
        is_new_group = kind(opening[earlier[-1]]) < kind(package)
        draft.insert_after(earlier[-1], [""] * is_new_group + [line])
    elif opening:
        draft.insert_before(next(iter(opening)), [line, ""])
    elif before and code.module(first_use).tree.get_docstring() is not None:
        draft.insert_after(before[0], [line])
    else:
        draft.insert_before(statements[0], [line])


def _top_level(code: Code, near: Node) -> list[Node]:
    """Return a module's statements, with those of a notebook's indented cells among them."""
    return [
        inner
        for outer in code.module(near).tree.body
        for inner in (
            outer.body.body if isinstance(outer, cst.If) and literal(outer.test) == 1 else [outer]
        )
    ]


def _import_in(statement: Node) -> cst.Import | cst.ImportFrom | None:
    first = statement.body[0] if isinstance(statement, cst.SimpleStatementLine) else None
    return first if isinstance(first, (cst.Import, cst.ImportFrom)) else None
