"""What a walk knows of the pieces of a reply, once it is settled whether that has a call.

                                    with a call          with text
    message.function_call           true                 None
    "function_call" in message      True                 False
    reason == "function_call"       True                 False
    message.function_call.name      the call's name      raises

That is how the walk takes only the branches that the program would.
"""

from collections.abc import Iterable
from typing import Any, Literal, NamedTuple

import libcst as cst

from ...api.requests import Request
from ...python.effects import can_repeat
from ...python.evaluating import Operands
from ...python.facts import Facts
from ...python.states import KNOWN_NONE, UNSURE, Known, State, constant, is_constant
from ...python.syntax import (
    COMPREHENSIONS,
    Access,
    Node,
    as_access,
    callee_name,
    index_of,
    is_in,
    is_negative,
    keyword_argument,
    literal_value,
)
from ...python.values import (
    NONE,
    Class,
    Const,
    Container,
    Entry,
    Func,
    Part,
    Value,
    Wrapped,
    is_dict,
    source_of,
)
from ...python.walking import Walker

Ending = Literal["text", "call", "forced", "stream"]
"""How a request is answered. A forced call, or one that is cut short, has another finish reason."""
_ONLY_WITH_A_CALL = ("call", "tool_calls", "tool_call", "name", "arguments")
_PARSERS = ("loads", "eval", "literal_eval")


class ReplyPiece(NamedTuple):
    """A piece of a reply. If the reply has a call, it is the latest that could have one."""

    kind: str
    style: str
    ending: Ending


def piece_in(known: Known) -> ReplyPiece | None:
    if isinstance(known.value, ReplyPiece):
        return known.value
    return None


def _first_piece(operands: Iterable[Known]) -> ReplyPiece | None:
    for known in operands:
        if isinstance(known.value, ReplyPiece):
            return known.value
    return None


def is_empty_display(node: Node) -> bool:
    """Whether this is `{}`, `[]` or `()`."""
    return isinstance(node, (cst.Dict, cst.List, cst.Tuple)) and not node.elements


# Requests


def may_get_a_call(walker: Walker[Any], request: Request, state: State[Any]) -> bool:
    """Whether a request sends definitions on this path.

    With `def ask(**options): create(**options)`, a plain `ask()` can only get text.
    """
    facts, code = walker.facts, walker.code
    if literal_value(keyword_argument(request.node, "function_call")) == "none":
        return False
    running = [code.frame(node) for node in (*walker.calls, request.node)]
    bodies = [
        body for body in facts.with_merged_sources(request.bodies) if isinstance(body, Container)
    ]
    is_body_made_here = all(code.frame(body.node) is running[-1] for body in bodies)

    def is_sent(entry: Entry) -> bool:
        call_site = code.parent(entry.node)
        for target in facts.targets(call_site):
            if isinstance(target.callee, (Func, Wrapped, Class)) and target.callee.node in running:
                return call_site in walker.calls  # a function has only its caller's keywords
        if is_body_made_here and code.is_parameter(entry.value):
            return state.get(walker.evaluator.variable(entry.value)).truth is not False
        return True

    entries = [entry for entry in facts.entries(bodies) if entry.key in ("functions", "tools")]
    return any(is_sent(entry) for entry in entries)


def list_endings(facts: Facts, request: Request) -> list[Ending]:
    """Return the ways in which a request that sends definitions may be answered."""
    endings: list[Ending] = []
    if _values_sent(facts, request, "stream") - {NONE, Const(False)}:
        endings.append("stream")
    if facts.values(keyword_argument(request.node, "stream")) == [Const(True)]:
        return endings

    own_choices = facts.values(keyword_argument(request.node, "function_call"))
    if own_choices and all(is_dict(choice) for choice in own_choices):
        return [*endings, "forced"]

    endings += ["text", "call"]
    choices = _values_sent(facts, request, "function_call")
    may_be_forced = not all(isinstance(choice, Const) for choice in choices)
    if may_be_forced or _values_sent(facts, request, "max_tokens"):
        endings.append("forced")
    return endings


def _values_sent(facts: Facts, request: Request, key: str) -> set[Value]:
    values: set[Value] = set()
    for body in request.bodies:
        values.update(facts.stored(body, key))
    return values


# Reads


def is_whole_arguments(facts: Facts, node: Node) -> bool:
    """Whether a node is the `text` of `json.loads(text)`, and so all of a call's arguments."""
    if callee_name(facts.code.grandparent(node)) not in _PARSERS:
        return False
    for inner in facts.code.subtree(node):
        read = as_access(inner)
        if read and read.key == "function_call":  # that spelling is to change
            return False
    if not can_repeat(facts, node):
        return False
    sources = [source_of(value) for value in facts.values(node)]
    return any(isinstance(source, Part) and source.kind == "arguments" for source in sources)


def evaluate_read(facts: Facts, node: Node, operands: Operands) -> list[Known] | None:
    """Return what a node gives, if it reads from a reply.

    The list has one item, or none if the read must raise. None means that this is no such read.
    """
    read = as_access(node)
    if read is not None:
        receiver = piece_in(operands.get(read.receiver, UNSURE))
        if receiver is not None:
            return [_evaluate_key(facts, read, receiver)]
    if isinstance(node, (cst.Comparison, cst.MatchValue)):
        answer = _compare_finish_reason(facts, node, operands)
        return None if answer is None else [answer]

    if _reads_from_an_absent_piece(facts, node, operands):
        receiver_value = next(iter(operands.values())).value
        if read and read.form == "get" and receiver_value is None:
            return [Known(False)]  # `message.get("function_call", {}).get("name")`
        return []

    # What is left makes one piece from another, as `choices[0]` and `message.model_dump()` do.
    source = _first_piece(operands.values())
    if source is None or isinstance(node, (*COMPREHENSIONS, cst.Await)):
        return None
    if isinstance(node, cst.Subscript) and literal_value(index_of(node)) != 0:
        return None
    if any(target.effect == "enters" for target in facts.targets(node)):
        return None  # the walk goes through the project's own functions
    derived = _derive_piece(facts, node, source)
    return None if derived is None else [derived]


def _reads_from_an_absent_piece(facts: Facts, node: Node, operands: Operands) -> bool:
    """Whether this is like `call.name`, on a path where `call` is None or empty."""
    member = node.func if isinstance(node, cst.Call) else node
    if not isinstance(member, (cst.Attribute, cst.Subscript)) or not facts.parts(node):
        return False
    receiver = next(iter(operands.values()), UNSURE)
    return is_constant(receiver.value) or receiver.truth is False


def _evaluate_key(facts: Facts, read: Access, receiver: ReplyPiece) -> Known:
    """Evaluate `piece.key`, `piece.get("key")`, `"key" in piece` and the like."""
    has_call = receiver.ending != "text"
    asks_for_call = read.key in ("function_call", "tool_calls")
    if read.form == "has":
        # Where the key is there but null, the program already fails on a reply with no call.
        if asks_for_call and (has_call or receiver.style in ("either", "dict")):
            return _outcome_of(read.node, is_match=has_call)
        if read.key in ("choices", "message"):
            return _outcome_of(read.node, is_match=True)
        return UNSURE

    if asks_for_call and not has_call:
        if read.default is None or literal_value(read.default) is None:
            return KNOWN_NONE
        if is_empty_display(read.default):
            return Known(False)
        return UNSURE
    return _derive_piece(facts, read.node, receiver) or UNSURE


def _outcome_of(test: Node, *, is_match: bool) -> Known:
    """Return the value of a test by `==` or `in`, which `!=` and `not in` turn round."""
    return constant(is_match != is_negative(test))


def _derive_piece(facts: Facts, node: Node, source: ReplyPiece) -> Known | None:
    """Return the piece that a node makes of another, if the tracer has found just one."""
    shapes = {(part.kind, part.style) for part in facts.parts(node)}
    if not shapes and source.kind in ("http", "text"):
        origins = [source_of(value) for value in facts.values(node)]
        if any(isinstance(origin, Part) for origin in origins):
            shapes = {("text", source.style)}  # `response.text`, on its way to `json.loads`
    in_same_style = {(kind, style) for kind, style in shapes if style == source.style}
    if in_same_style:
        shapes = in_same_style
    if len(shapes) != 1:
        return None

    kind, style = shapes.pop()
    if kind in _ONLY_WITH_A_CALL and source.ending == "text":
        return KNOWN_NONE
    if kind == "arguments":  # they may be an empty string
        return UNSURE
    return Known(True, ReplyPiece(kind, style, source.ending))


def _compare_finish_reason(facts: Facts, test: Node, operands: Operands) -> Known | None:
    """Evaluate `reason == "stop"` or `reason in (...)`. Return None for any other test."""
    for finish in operands.values():
        piece = piece_in(finish)
        if piece is not None and piece.kind == "finish":
            break
    else:
        return None
    other_sides = [side for side, known in operands.items() if known is not finish]
    if len(other_sides) != 1 or not finish.truth:
        return None

    values = facts.values(other_sides[0])
    if len(values) != 1:
        return UNSURE
    candidates = facts.lookup(values[0]) if is_in(test) else values
    answers = set()
    for candidate in candidates:
        if not isinstance(candidate, Const):
            return UNSURE
        answers.add(_finishes_with(piece.ending, candidate.value))
    if True in answers:
        return _outcome_of(test, is_match=True)
    if None in answers:
        return UNSURE
    return _outcome_of(test, is_match=False)


def _finishes_with(ending: Ending, reason: object) -> bool | None:
    """Whether a reply has this finish reason. None means that it may."""
    if reason in ("function_call", "tool_calls"):
        return ending == "call"
    if ending == "call":
        return False
    return None
