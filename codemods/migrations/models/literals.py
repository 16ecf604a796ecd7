"""Whether a model's name can be changed where it is written: it must reach only requests."""

from collections.abc import Collection

from ...python.facts import Facts
from ...python.syntax import (
    Node,
    callee_name,
    compared_with_none,
    descendants,
    dotted,
    keyword,
    string,
)
from ...python.usage import use_of
from ...python.values import Const, Container, Text, Value, is_list
from ..escapes import escape_at, text_around


def other_use(facts: Facts, literal: Node, name: str, carriers: Collection[Node]) -> Node | None:
    """Return a place where a name is a key, is shown, or goes to code that cannot be seen."""
    value = Const(name, literal)
    for owner in list(facts.code.ancestors(literal))[:3]:
        hint = getattr(owner, "annotation", None)
        if hint and name in map(string, descendants(hint.annotation)):
            return owner  # a `Literal` that lists it
    for node in facts.places(value):
        if not is_carried(facts, node, carriers):
            return node
    holders: list[Value] = [h for h in facts.holders([value]) if isinstance(h, Container)]
    for holder in [*holders, *map(Text, holders)]:
        for node in facts.places(holder):
            is_compared = use_of(facts.code, node).kind == "compared"
            is_searched = is_compared and not compared_with_none(facts.code.parent(node))
            if (is_searched and is_list(holder)) or _leaves(facts, node, carriers):
                return node
    return None


def is_carried(facts: Facts, node: Node, carriers: Collection[Node]) -> bool:
    """Whether a use only takes a name on its way to a request, or logs it."""
    if (text := text_around(facts, node)) is not node:
        escape = escape_at(facts, text)
        return escape is not None and escape.fate == "logged"
    use = use_of(facts.code, node)
    if use.kind == "member":
        return dotted(use.by)[-1] == "value"  # a member of an Enum
    if use.kind == "compared":
        return compared_with_none(use.by) is node
    if use.kind == "argument" and use.call:
        if callee_name(use.call) == "add_argument":
            return keyword(use.call, "choices") is None
        if callee_name(use.call) in ("get", "getenv", "setdefault", "pop", "getattr"):
            return use.by is not use.call.args[0]  # the default, not the key
        return not _leaves(facts, node, carriers)
    return use.kind in ("ignored", "tested", "either", "passed", "entry")


def _leaves(facts: Facts, node: Node, carriers: Collection[Node]) -> bool:
    use = use_of(facts.code, node)
    if use.kind == "argument" and use.call in carriers:
        return False
    escape = escape_at(facts, text_around(facts, node))
    return bool(escape and escape.callee and escape.fate != "logged")
