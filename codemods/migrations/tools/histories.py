"""The places where a flow's histories are added to, or change in any other way.

history = [system]                    each of these lines is an addition of one message
history.append(message)
history += [result]
history = history + [result]
history.clear()                       an interruption: a waiting call would lose its place
"""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from ...python.effects import can_repeat
from ...python.facts import Facts
from ...python.syntax import Node, callee_name
from ...python.values import Container, Instance, Unknown, Value, is_list
from .flows import Flow


class Addition(NamedTuple):
    """One message on its way into a history."""

    item: cst.BaseExpression
    """The expression for the message."""
    lists: frozenset[Container]
    """The histories that it may go into."""
    receiver: Node | None
    """The history that is changed in place, unless a new list is being made."""
    append: cst.Call | None
    """The call of `append` or `insert`, unless the item stands in a list display."""
    statement: Node | None
    """Its statement, if that does nothing else and could be repeated with another message."""


def find_additions(facts: Facts, flow: Flow) -> Iterator[Addition]:
    for history in flow.histories:
        if isinstance(history, Container) and isinstance(history.node, (cst.List, cst.Tuple)):
            yield from _additions_in_display(facts, history.node)
        for node in facts.expressions_of(history):
            addition = _addition_by_method(facts, node)
            if addition is not None:
                yield addition


def _additions_in_display(facts: Facts, display: cst.List | cst.Tuple) -> Iterator[Addition]:
    """Yield an addition for each item of `[a, b]`, which may be part of `history + [a, b]`."""
    whole_sum: Node = display
    while isinstance(facts.code.parent(whole_sum), cst.BinaryOperation):
        whole_sum = facts.code.parent(whole_sum)
    receiver = _list_extended_by(facts, whole_sum)
    lists = _lists_in(facts, receiver or whole_sum)
    statement = None
    if len(display.elements) == 1:
        statement = _repeatable_statement(facts, display)
    for element in display.elements:
        if isinstance(element, cst.Element):
            yield Addition(element.value, lists, receiver, append=None, statement=statement)


def _addition_by_method(facts: Facts, history: Node) -> Addition | None:
    """Return the addition, if this is the `history` of `history.append(x)` or of an `insert`."""
    call = facts.code.grandparent(history)
    if not isinstance(call, cst.Call) or not isinstance(call.func, cst.Attribute):
        return None
    if call.func.value is not history or callee_name(call) not in ("append", "insert"):
        return None
    if not call.args:
        return None
    item = call.args[-1].value
    statement = _repeatable_statement(facts, item)
    return Addition(item, _lists_in(facts, history), history, append=call, statement=statement)


def _lists_in(facts: Facts, node: Node) -> frozenset[Container]:
    containers = [value for value in facts.values(node) if isinstance(value, Container)]
    return frozenset(container for container in containers if is_list(container))


def _repeatable_statement(facts: Facts, added: Node) -> Node | None:
    """Return the statement around `added`, if it has a line to itself and only adds that."""
    code = facts.code
    statement = code.small_statement(added)
    match statement:
        # history.append(value), history.extend(value)
        case cst.Expr(
            value=cst.Call(func=cst.Attribute(value=history), args=[cst.Arg(value=value)]) as call
        ):
            only_adds = callee_name(call) in ("append", "extend")
        # history += value
        case cst.AugAssign(target=history, value=value):
            only_adds = True
        # history = history + value
        case cst.Assign(targets=[target], value=cst.BinaryOperation(left=history, right=value)):
            only_adds = code.source(history) == code.source(target.target)
        case _:
            return None
    line = code.parent(statement)
    has_own_line = isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1
    if only_adds and has_own_line and value is added and can_repeat(facts, history):
        return statement
    return None


def _list_extended_by(facts: Facts, items: Node) -> Node | None:
    """Return `x` for `x.extend(items)` and for `x += items`."""
    parent = facts.code.parent(items)
    if isinstance(parent, cst.AugAssign) and parent.target is not items:
        return parent.target
    if isinstance(parent, cst.Arg):
        match facts.code.parent(parent):
            case cst.Call(func=cst.Attribute(value=receiver, attr=cst.Name(value="extend"))):
                return receiver
    return None


def is_interruption(facts: Facts, history: Node) -> bool:
    """Whether a history is here made anew, copied, emptied or added to another."""
    parent = facts.code.parent(history)
    if isinstance(history, (cst.List, cst.Tuple, cst.BinaryOperation)):
        return isinstance(parent, (cst.Assign, cst.AnnAssign))
    if isinstance(parent, cst.Attribute):
        return parent.attr.value == "clear"
    if isinstance(parent, (cst.StarredElement, cst.BinaryOperation)):
        return True
    for value in facts.values(history):
        if isinstance(value, Container) and value.node is history:  # such as `list(old)`
            return True
    return _list_extended_by(facts, history) is not None


def is_local_to(facts: Facts, flow: Flow, history: Value, function: Node) -> bool:
    """Whether a list is made by a function, and is out of everyone's reach once that ends."""
    if not isinstance(function, cst.FunctionDef):
        return False
    code = facts.code
    for holder in facts.holders([history]):
        if isinstance(holder, (Instance, Unknown)) or holder in facts.returns(function):
            return False

        made_at = None
        if isinstance(holder, Container):
            made_at = holder.node
            # A request's dict, or a copy, may hold it. Any other container may be a store.
            is_passing = holder is not history and holder in (*flow.bodies, *flow.histories)
            if not is_passing and code.frame(made_at) is not function:
                return False

        for node in facts.expressions_of(holder):
            is_kept = code.is_global(node) or isinstance(node, (cst.Attribute, cst.Subscript))
            if is_kept and node is not made_at:
                return False
    return True
