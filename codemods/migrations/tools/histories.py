"""The places where a flow's histories are added to, or change in any other way."""

from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from ...python.effects import can_repeat
from ...python.facts import Facts
from ...python.syntax import Node, callee_name
from ...python.values import Container, Instance, Unknown, Value, is_list
from .flows import Flow

_BUILD_A_LIST = (cst.List, cst.Tuple, cst.BinaryOperation)


class Addition(NamedTuple):
    """One message on its way into a history."""

    item: cst.BaseExpression
    lists: frozenset[Value]
    receiver: Node | None
    """The history that is changed in place, unless a new list is being made."""
    append: cst.Call | None
    """The call of `append`, unless the item stands in a list display."""
    statement: Node | None
    """Its statement, if that does nothing else and could be repeated with another message."""


def additions(facts: Facts, flow: Flow) -> Iterator[Addition]:
    code = facts.code
    for history in flow.histories:
        if isinstance(history, Container) and isinstance(
            display := history.node, (cst.List, cst.Tuple)
        ):
            whole: Node = display
            while isinstance(code.parent(whole), cst.BinaryOperation):
                whole = code.parent(whole)
            receiver = _extended(facts, whole)
            lists = frozenset(filter(is_list, facts.values(receiver or whole)))
            statement = _statement(facts, display) if len(display.elements) == 1 else None
            for element in (e for e in display.elements if isinstance(e, cst.Element)):
                yield Addition(element.value, lists, receiver, None, statement)
        for node in facts.places(history):
            match code.grandparent(node):
                case cst.Call(func=cst.Attribute(value=receiver), args=[*_, last]) as call:
                    if receiver is node and callee_name(call) in ("append", "insert"):
                        lists = frozenset(filter(is_list, facts.values(node)))
                        yield Addition(last.value, lists, node, call, _statement(facts, last.value))


def _statement(facts: Facts, added: Node) -> Node | None:
    match statement := facts.code.small_statement(added):
        case cst.Expr(
            value=cst.Call(func=cst.Attribute(value=history), args=[cst.Arg(value=value)]) as call
        ):
            is_sole = callee_name(call) in ("append", "extend")
        case cst.AugAssign(target=history, value=value):
            is_sole = True
        case cst.Assign(targets=[target], value=cst.BinaryOperation(left=history, right=value)):
            is_sole = facts.code.source(history) == facts.code.source(target.target)
        case _:
            return None
    line = facts.code.parent(statement)
    is_a_line = isinstance(line, cst.SimpleStatementLine) and len(line.body) == 1
    return (
        statement
        if is_sole and is_a_line and value is added and can_repeat(facts, history)
        else None
    )


def _extended(facts: Facts, items: Node) -> Node | None:
    """Return `x` for `x.extend(items)` and for `x += items`."""
    match parent := facts.code.parent(items), facts.code.parent(parent):
        case cst.AugAssign(target=target), _ if target is not items:
            return target
        case cst.Arg(), cst.Call(func=cst.Attribute(value=receiver, attr=cst.Name(value="extend"))):
            return receiver
    return None


def is_interruption(facts: Facts, node: Node) -> bool:
    """Whether a history is here made anew, copied, emptied or added to another."""
    parent = facts.code.parent(node)
    if isinstance(node, _BUILD_A_LIST):
        return isinstance(parent, (cst.Assign, cst.AnnAssign))
    if isinstance(parent, cst.Attribute):
        return parent.attr.value == "clear"
    is_made = any(getattr(value, "node", None) is node for value in facts.values(node))
    is_spread = isinstance(parent, (cst.StarredElement, cst.BinaryOperation))
    return is_made or is_spread or _extended(facts, node) is not None


def dies_with(facts: Facts, flow: Flow, history: Value, function: Node) -> bool:
    """Whether a list is made by a function, and is out of everyone's reach once that ends."""
    code = facts.code

    def is_local(holder: Value) -> bool:
        if isinstance(holder, (Instance, Unknown)) or holder in facts.returns(function):
            return False
        made = getattr(holder, "node", None)
        # A request's dict, or a copy, may hold it. Any other container may be a store.
        is_passing = holder is not history and holder in (*flow.bodies, *flow.histories)
        return (is_passing or code.frame(made or function.body) is function) and not any(  # type: ignore[attr-defined]
            code.is_global(node) or isinstance(node, (cst.Attribute, cst.Subscript))
            for node in facts.places(holder)
            if node is not made
        )

    return isinstance(function, cst.FunctionDef) and all(map(is_local, facts.holders([history])))
