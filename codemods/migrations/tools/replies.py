"""What a walk knows of the pieces of a reply, once it is settled whether that has a call."""

from typing import Any, Literal, NamedTuple

import libcst as cst

from ...api.requests import Request
from ...python.effects import can_repeat
from ...python.evaluating import Operands
from ...python.facts import Facts
from ...python.states import NOTHING, UNSURE, Known, State, constant, is_constant
from ...python.syntax import (
    COMPREHENSIONS,
    Access,
    Node,
    access,
    callee_name,
    index_of,
    is_in,
    is_negative,
    keyword,
    literal,
)
from ...python.values import NONE, Const, Container, Entry, Part, Value, is_dict, source_of
from ...python.walking import Walker

Ending = Literal["text", "call", "forced", "stream"]
"""A forced call, like one that is cut short, does not have the finish reason of a call."""
_ONLY_WITH_A_CALL = ("call", "tool_calls", "tool_call", "name", "arguments")


class Held(NamedTuple):
    """A piece of a reply. If the reply has a call, it is the latest that could have one."""

    kind: str
    style: str
    ending: Ending


def held(known: Known) -> Held | None:
    return known.value if isinstance(known.value, Held) else None


def is_offered(walker: Walker[Any], request: Request, state: State[Any]) -> bool:
    """Whether a request may get a call here. A wrapper that is given no definitions gets text."""
    facts, code = walker.facts, walker.code
    running = list(map(code.frame, (*walker.calls, request.node)))
    bodies = [body for body in facts.merged(request.bodies) if isinstance(body, Container)]
    if literal(keyword(request.node, "function_call")) == "none":
        return False
    is_made_here = all(code.frame(body.node) is running[-1] for body in bodies)

    def is_absent(entry: Entry) -> bool:
        call = code.parent(entry.holder)
        if any(getattr(target.callee, "node", None) in running for target in facts.targets(call)):
            return call not in walker.calls  # a running function has only its caller's keywords
        given = state.get(walker.evaluator.variable(entry.value))
        return is_made_here and code.is_parameter(entry.value) and given.truth is False

    return not all(is_absent(e) for e in facts.entries(bodies) if e.key in ("functions", "tools"))


def endings(facts: Facts, request: Request) -> list[Ending]:
    def given(key: str) -> set[Value]:
        return {value for body in request.bodies for value in facts.stored(body, key)}

    streams: list[Ending] = ["stream"] if given("stream") - {NONE, Const(False)} else []
    if facts.values(keyword(request.node, "stream")) == [Const(True)]:
        return streams
    if (choice := facts.values(keyword(request.node, "function_call"))) and all(
        map(is_dict, choice)
    ):
        return [*streams, "forced"]
    may_stop = given("max_tokens") or not all(isinstance(v, Const) for v in given("function_call"))
    return [*streams, "text", "call", "forced"] if may_stop else [*streams, "text", "call"]


def is_whole_arguments(facts: Facts, node: Node) -> bool:
    """Whether the program itself takes an expression for all of a call's arguments."""
    is_parsed = callee_name(facts.code.grandparent(node)) in (
        "loads",
        "eval",
        "literal_eval",
    )
    sources = map(source_of, facts.values(node))
    reads = filter(None, map(access, facts.code.inside(node) if is_parsed else ()))
    if any(read.key == "function_call" for read in reads):  # that spelling is to change
        return False
    return (
        is_parsed
        and can_repeat(facts, node)
        and any(getattr(v, "kind", "") == "arguments" for v in sources)
    )


def read(facts: Facts, node: Node, operands: Operands) -> list[Known] | None:
    """Return what a node gives, if it reads from a reply: nothing at all if that must raise."""
    asked, first = access(node), next(iter(operands.values()), UNSURE)
    if isinstance(node, (cst.Comparison, cst.MatchValue)) and not (
        asked and held(operands[asked.receiver])
    ):
        return _compared(facts, node, operands)
    if asked and (subject := held(operands.get(asked.receiver, UNSURE))):
        return _asked(facts, asked, subject, operands)
    is_member = isinstance(getattr(node, "func", node), (cst.Attribute, cst.Subscript))
    if is_member and facts.parts(node) and (is_constant(first.value) or first.truth is False):
        is_lenient = asked and asked.form == "get" and first.value is None  # a default of `{}`
        return [Known(False)] if is_lenient else []
    subject = next(filter(None, map(held, operands.values())), None)
    is_other_item = isinstance(node, cst.Subscript) and literal(index_of(node)) != 0
    if subject is None or is_other_item or isinstance(node, (*COMPREHENSIONS, cst.Await)):
        return None
    is_own = any(target.effect == "enters" for target in facts.targets(node))
    derived = None if is_own else _derived(facts, node, subject)
    return [derived] if derived else None


def _asked(facts: Facts, asked: Access, subject: Held, operands: Operands) -> list[Known] | None:
    has_call = subject.ending != "text"
    is_call = asked.key in ("function_call", "tool_calls")
    if asked.form == "has":
        # Where the key is there but null, the program already fails on a reply with no call.
        is_sure = has_call or subject.style in ("either", "dict")
        is_there = has_call if is_call and is_sure else asked.key in ("choices", "message") or None
        return [UNSURE if is_there is None else constant(is_there != is_negative(asked.node))]
    if is_call and not has_call:
        if asked.default is None or literal(asked.default) is None:
            return [NOTHING]
        return [Known(False) if getattr(asked.default, "elements", None) == () else UNSURE]
    return [_derived(facts, asked.node, subject) or UNSURE]


def _derived(facts: Facts, node: Node, subject: Held) -> Known | None:
    values = facts.values(node)
    shapes = {(part.kind, part.style) for part in facts.parts(node)}
    if (
        not shapes
        and subject.kind in ("http", "text")
        and any(isinstance(source_of(v), Part) for v in values)
    ):
        shapes = {("text", subject.style)}  # on its way to `json.loads`
    shapes = {shape for shape in shapes if shape[1] == subject.style} or shapes
    if len(shapes) != 1:
        return None
    kind, style = shapes.pop()
    if kind in _ONLY_WITH_A_CALL and subject.ending == "text":
        return NOTHING
    return UNSURE if kind == "arguments" else Known(True, Held(kind, style, subject.ending))


def _compared(facts: Facts, node: Node, operands: Operands) -> list[Known] | None:
    finish = next((k for k in operands.values() if (h := held(k)) and h.kind == "finish"), None)
    others = [other for other, known in operands.items() if known is not finish]
    if finish is None or len(others) != 1 or not finish.truth or not (piece := held(finish)):
        return None
    values = facts.values(others[0])
    words = [v for each in values for v in facts.lookup(each)] if is_in(node) else values
    if not all(isinstance(word, Const) for word in words) or len(values) != 1:
        return [UNSURE]
    answers = {_finishes_with(piece.ending, getattr(word, "value", None)) for word in words}
    answer = True if True in answers else None if None in answers else False
    return [UNSURE if answer is None else constant(answer != is_negative(node))]


def _finishes_with(ending: Ending, reason: object) -> bool | None:
    if reason in ("function_call", "tool_calls"):
        return ending == "call"
    return False if ending == "call" else None
