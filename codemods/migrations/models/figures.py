"""Tell a model's *figures*, its prices and limits, from what else is kept under its name.

PRICES = {"gpt-4": 0.03}              figures
PRICES = json.load(file)              figures, for all that can be seen
LABELS = {"gpt-4": "GPT-4"}           only names, as a dict of functions is too
wins = {"gpt-4": 0}                   results, since the program fills them in:
wins[model] += 1
"""

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import Node, callee_name
from ...python.usage import use_of
from ...python.values import ANY, Class, Const, Container, Func, Part, Unknown, Value, string_of
from .lookups import Table

GIVE_A_VALUE = (cst.Assign, cst.AnnAssign, cst.AugAssign, cst.Return)
_METHODS_THAT_ADD = ("append", "extend", "add")
_LARGEST_EXIT_CODE = 2
"""Of those in common use, as in `return 1` after a refusal."""


def is_figure(facts: Facts, node: Node, depth: int = 3) -> bool:
    """Whether an expression is a number, or is made from one, through `depth` variables."""
    parts: list[Node] = []
    if isinstance(node, cst.BinaryOperation):
        parts = [node.left, node.right]
    elif isinstance(node, cst.IfExp):
        parts = [node.body, node.orelse]
    elif isinstance(node, (cst.Tuple, cst.List, cst.Dict)) and node.elements:
        # Not `return "Unknown model", 400`.
        return all(is_figure(facts, element.value, depth) for element in node.elements)
    elif isinstance(node, cst.Name) and depth:
        for binding in facts.code.reaching_bindings(node):
            statement = facts.code.small_statement(binding)
            if isinstance(statement, GIVE_A_VALUE) and statement.value:
                parts.append(statement.value)
        depth -= 1
    if isinstance(node, cst.Float) or any(is_figure(facts, part, depth) for part in parts):
        return True
    numbers = [value.value for value in facts.values(node) if isinstance(value, Const)]
    return any(isinstance(number, int) and number > _LARGEST_EXIT_CODE for number in numbers)


def has_figure(facts: Facts, row: Node) -> bool:
    """Whether a number other than 0 is written in a row. That in `ask(text)[:80]` is no figure."""
    if isinstance(row, (cst.Integer, cst.Float)):
        return row.evaluated_value != 0
    if isinstance(row, cst.BaseSlice):
        return False
    if isinstance(row, cst.Call) and any(map(_is_from_a_reply, facts.values(row))):
        return False
    return any(has_figure(facts, child) for child in row.children)


def may_hold_figures(facts: Facts, table: Table) -> bool:
    """Whether a table is more than names, as a list, an Enum or a dict of labels is not."""
    if table.rows is None:
        return True
    if isinstance(table.node, (cst.List, cst.Tuple, cst.Set, cst.ClassDef)):
        return False
    values = facts.lookup(table.value)
    return not values or not all(map(_is_label_or_code, values))


def _is_label_or_code(value: Value) -> bool:
    return string_of(value) is not None or isinstance(value, (Func, Class))


def holds_results(facts: Facts, table: Table, name: Node) -> bool:
    """Whether the program fills a table in as it runs. `name` is a model's name in a lookup."""
    if any(_writes_figure(facts, row.node, row.value) for row in facts.entries([table.value])):
        return False
    is_in_sight = isinstance(table.value, Container)
    if is_in_sight and any(map(_is_from_a_reply, facts.contents([table.value]))):
        return True

    keys = [name]
    if table.value != ANY:  # which may be any other table too
        for value in facts.values(name):
            keys += [key for key in facts.expressions_of(value) if _is_key_of(facts, key, table)]
    return any(_writes_result(facts, key, table) for key in keys)


def _is_from_a_reply(value: Value) -> bool:
    if isinstance(value, Unknown):
        return isinstance(value.root, cst.Call)
    return isinstance(value, Part)


def _writes_figure(facts: Facts, write: Node, value: Node) -> bool:
    """Whether a row is given a figure, as it is not by `+= 1`, `= 0` or `= round(seconds, 2)`."""
    if isinstance(write, cst.AugAssign):
        return False
    if isinstance(value, cst.Name):
        return is_figure(facts, value)
    if isinstance(write, cst.Assign):
        return is_figure(facts, value) and has_figure(facts, value)
    return has_figure(facts, value)


def _is_key_of(facts: Facts, key: Node, table: Table) -> bool:
    match _row_at(facts, key):
        case cst.Subscript(value=owner) | cst.Call(func=cst.Attribute(value=owner)):
            return table.value in facts.values(owner)
    return False


def _row_at(facts: Facts, key: Node) -> Node | None:
    """Return the `table[key]` or `table.setdefault(key, ...)` that a key is in."""
    use = use_of(facts.code, key)
    if use.kind == "index":
        return facts.code.grandparent(use.by)
    if use.kind == "argument" and use.call and callee_name(use.call) == "setdefault":
        return use.call
    return None


def _writes_result(facts: Facts, key: Node, table: Table) -> bool:
    """Whether this is like `table[key] = answer`, `table[key] += 1` or `table[key].append(x)`."""
    code = facts.code
    target = _row_at(facts, key)
    if target is None:
        return False
    # `table[key]["used"] += 1` says nothing of the rest of a row that comes from a file.
    while table.rows is not None and use_of(code, target).kind == "item":
        target = code.parent(target)

    use = use_of(code, target)
    if use.kind == "member" and use.call:
        return callee_name(use.call) in _METHODS_THAT_ADD
    statement = code.small_statement(target)
    if not code.is_store(target):
        return False
    if isinstance(statement, cst.Assign):  # not `limits[model] = 8192`
        return not _writes_figure(facts, statement, statement.value)
    return True
