"""Whether a model's name can be changed where it is written: it must reach only requests."""

from collections.abc import Collection

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import Node, callee_name, compared_with_none, keyword
from ...python.values import Const, Container, Text, Value, is_list
from ..escapes import escape_at, text_around

_CARRYING = (
    cst.Assign, cst.AnnAssign, cst.Param, cst.Return, cst.IfExp, cst.BooleanOperation, cst.Element,
    cst.NamedExpr, cst.Lambda, cst.If, cst.UnaryOperation, cst.Expr, cst.Attribute,
)  # fmt: skip


def other_use(facts: Facts, literal: Node, name: str, carriers: Collection[Node]) -> Node | None:
    """Return a place where a name is a key, is shown, or goes to code that cannot be seen."""
    value = Const(name, literal)
    for owner in list(facts.code.ancestors(literal))[:3]:
        hint = getattr(owner, "annotation", None)
        if hint and name in facts.code.module(owner).tree.code_for_node(hint.annotation):
            return owner  # a `Literal` that lists it
    for node in facts.places(value):
        if not is_carried(facts, node, carriers):
            return node
    holders: list[Value] = [h for h in facts.holders([value]) if isinstance(h, Container)]
    for holder in [*holders, *map(Text, holders)]:
        for node in facts.places(holder):
            is_searched = isinstance(facts.code.parent(node), cst.ComparisonTarget)
            if (is_searched and is_list(holder)) or _leaves(facts, node, carriers):
                return node
    return None


def is_carried(facts: Facts, node: Node, carriers: Collection[Node]) -> bool:
    parent = facts.code.parent(node)
    call = facts.code.parent(parent)
    if (text := text_around(facts, node)) is not node:
        return (escape := escape_at(facts, text)) is not None and escape.fate == "logged"
    if isinstance(parent, cst.DictElement):
        return node is parent.value
    if isinstance(parent, cst.Attribute):
        return parent.attr.value == "value"  # a member of an Enum
    if isinstance(parent, cst.Arg) and isinstance(call, cst.Call):
        if callee_name(call) == "add_argument":
            return keyword(call, "choices") is None
        if callee_name(call) in ("get", "getenv", "setdefault", "pop", "getattr"):
            return parent is not call.args[0]  # the default, not the key
        return not _leaves(facts, node, carriers)
    return isinstance(parent, _CARRYING) or compared_with_none(parent) is node


def _leaves(facts: Facts, node: Node, carriers: Collection[Node]) -> bool:
    parent = facts.code.parent(node)
    if isinstance(parent, cst.Arg) and facts.code.parent(parent) in carriers:
        return False
    escape = escape_at(facts, text_around(facts, node))
    return bool(escape and escape.callee and escape.fate != "logged")
