"""Find how a file imports a name, and add the import beside others of its kind if it does not.

     import json
    +from uuid import uuid4

     import openai
    -from toolschema import tool
    +from toolschema import bridge, tool

Rules call `import_name` and `import_module`, which only note the need in the draft. Each import
is added once, by `add_imports`, when all of a file's edits are known.
"""

from collections.abc import Collection

import libcst as cst

from ..python.code import Code
from ..python.syntax import Node, dotted_names, literal_value
from .draft import Draft, NewImport
from .import_order import member_key
from .splicing import CannotEdit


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


def add_imports(
    draft: Draft,
    first_uses: dict[NewImport, Node],
    *,
    removed: Collection[Node],
    one_name_each: bool,
) -> None:
    """Add imports to those that open a file, somewhere above the first use of any.

    `removed` are the nodes that other edits replace, which cannot be extended.
    """
    code = draft.code
    first_use = min(first_uses.values(), key=code.order)
    lines = _top_level_lines(code, first_use)
    lines_above = []
    for line in lines:
        if code.order(line) < code.order(first_use) and not code.contains(line, first_use):
            lines_above.append(line)
    opening = _opening_imports(lines_above)

    new_imports = []
    members: dict[str, list[str]] = {}
    for new in sorted(first_uses, key=lambda new: member_key(new.member or new.package)):
        # Sorters give `from a import b as c` a line of its own.
        if new.member and new.member.isidentifier() and not one_name_each:
            members.setdefault(new.package, []).append(new.member)
        else:
            new_imports.append(new)
    kept = [line for line in opening if _import_on(line) not in removed]
    for package, names in members.items():
        if not _extend_import(draft, kept, package, names):
            new_imports.append(NewImport(package, ", ".join(names)))

    sources = [new.source for new in new_imports]
    if kept:
        for new in new_imports:
            draft.insert_after(_choose_neighbour(kept, new.package), [new.source])
    elif opening:
        draft.insert_before(opening[0], sources)
    elif lines_above and code.module(first_use).tree.get_docstring() is not None:
        draft.insert_after(lines_above[0], ["", *sources])
    else:
        draft.insert_before(lines[0], sources)


def _opening_imports(lines: list[Node]) -> list[Node]:
    """Return the lines of imports from the first one up to the next function or class."""
    imports: list[Node] = []
    for line in lines:
        if imports and isinstance(line, (cst.FunctionDef, cst.ClassDef)):
            break
        if _import_on(line):
            imports.append(line)
    return imports


def _choose_neighbour(imports: list[Node], package: str) -> Node:
    """Return a line of the run of imports in which `import_order.py` is to place a new one.

    That is the first run, unless the file imports the package later, as after `load_dotenv()`.
    """
    for line in imports:
        statement = _import_on(line)
        if isinstance(statement, cst.ImportFrom) and dotted_names(statement.module)[:1] == [
            package
        ]:
            return line
    return imports[0]


def _extend_import(draft: Draft, lines: list[Node], package: str, members: list[str]) -> bool:
    """Add names, in their sorted places, to a `from package import ...`, if a line has one."""
    for line in lines:
        names = _names_imported_from(_import_on(line), package)
        if not names or all(alias.asname for alias in names):
            continue
        followers: dict[cst.ImportAlias, list[str]] = {}
        for member in members:
            key = member_key(member)
            earlier = [alias for alias in names if member_key(alias.evaluated_name) < key]
            if earlier:
                followers.setdefault(earlier[-1], []).append(member)
            else:
                start, _ = draft.item_span(names[0])
                separator = draft.line_break(names[0]) or " "
                draft.splice(names[0], start, start, f"{member},{separator}")
        for alias, its_followers in followers.items():
            draft.add_items(alias, *its_followers)
        return True
    return False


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
