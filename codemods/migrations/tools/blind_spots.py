"""Reasons to leave a flow that come from how it is put together, or from what cannot be seen."""

from collections.abc import Iterator

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import Node, callee_name, is_whole_slice, keyword
from ...python.values import ITEMS, Const, Container, Part, Text, Value, is_dict, is_list
from ...report import Remark
from .flows import Flow

_CHANGES_A_LIST = ("append", "extend", "insert", "remove", "pop", "clear", "sort")


def blind_spots(facts: Facts, flow: Flow) -> Iterator[Remark]:
    for check in (_requests, _definitions, _histories, _messages, _readers):
        yield from check(facts, flow)


def _requests(facts: Facts, flow: Flow) -> Iterator[Remark]:
    for request in flow.requests:
        if not request.is_followed:
            yield Remark("unknown-request", request.node, "the reply to this is not followed")
        elif request.is_bridged:
            yield Remark("mixed-apis", request.node, "only part of this flow is bridged")
    if flow.offers and flow.tools:
        yield Remark("mixed-apis", flow.tools[0].holder, "the flow sends `functions` and `tools`")
    for node in flow.indirect:
        yield Remark("dynamic-use", node, "`functions` is not one of the request's own keys")
    if flow.has_unseen_keys or any(ITEMS in facts.keys(body) for body in flow.bodies):
        yield Remark("dynamic-use", flow.requests[0].node, "some of its keywords cannot be seen")


def _definitions(facts: Facts, flow: Flow) -> Iterator[Remark]:
    """Wrapping copies the list, so a dict that is sent later would miss changes to it."""
    code = facts.code
    for offer in flow.offers:
        places = [n for b in flow.bodies if offer in facts.entries([b]) for n in facts.places(b)]
        is_kept = any(
            code.is_global(n) or type(n) in (cst.Attribute, cst.Subscript) for n in places
        )
        is_kept |= any(
            t.effect == "keeps" for t in facts.targets(code.parent(offer.holder))
        )  # partial
        lists = filter(is_list, facts.values(offer.value) if places or is_kept else ())
        for node in (node for made in lists for node in facts.places(made)):
            is_here = code.frame(node) is code.frame(offer.holder)
            is_later = code.order(node) > code.order(offer.holder) if is_here else is_kept
            if is_later and _is_changed(facts, node):
                yield Remark("dynamic-use", node, "the definitions change once in the request")


def _is_changed(facts: Facts, node: Node) -> bool:
    parent = facts.code.parent(node)
    if isinstance(parent, cst.Attribute):
        return parent.attr.value in _CHANGES_A_LIST
    is_added_to = isinstance(parent, cst.AugAssign) and parent.target is node
    return is_added_to or (isinstance(parent, cst.Subscript) and facts.code.is_store(parent))


def _histories(facts: Facts, flow: Flow) -> Iterator[Remark]:
    turns = {*flow.results, *flow.own_turns, *flow.kept_replies}
    lists = [history for history in flow.histories if isinstance(history, Container)]
    named = (m for history in lists for m in facts.lookup(history) if "name" in facts.keys(m))
    may_be_a_result = any(
        type(role) is not Const for m in named for role in facts.lookup(m, "role")
    )
    if flow.unseen and (turns or may_be_a_result):
        yield Remark("stored-history", flow.unseen[0], "not all of this history can be seen")
    for history in lists:
        if not turns.isdisjoint(facts.lookup(history)) and not _keeps_all(facts, history.node):
            reason = "only some turns are sent, which can separate a call from its result"
            yield Remark("trimmed-history", history.node, reason)


def _keeps_all(facts: Facts, made: Node) -> bool:
    """Whether the expression that makes a list takes over every turn that it is given, in order."""
    if isinstance(made, cst.Call) and not keyword(made, "maxlen"):
        return all(t.effect in ("copies", "keeps", "shows") for t in facts.targets(made))
    return is_whole_slice(made) or isinstance(made, (cst.List, cst.Tuple, cst.BinaryOperation))


def _messages(facts: Facts, flow: Flow) -> Iterator[Remark]:
    for message in dict.fromkeys((*flow.results, *flow.own_turns)):
        made = [facts.code.parent(role.holder) for role in facts.entries([message], "role")]
        roles = {*facts.stored(message, "role")} - {Const("assistant")}
        pieces = facts.merged([message])[1:]
        has_other_pieces = not all(_only_adds_labels(facts, piece) for piece in pieces)
        if made != [message.node] or has_other_pieces or ITEMS in facts.keys(message):
            yield Remark("dynamic-use", message.node, "this message is made of several pieces")
        elif callee_name(message.node).endswith("FunctionMessageParam"):
            yield Remark("dynamic-use", message.node, "the message's class is the legacy one")
        elif message in flow.results and not all(isinstance(v, Const) and v.origin for v in roles):
            yield Remark("dynamic-use", message.node, "the role is chosen at run time")


def _only_adds_labels(facts: Facts, piece: Value) -> bool:
    """Whether the `**more` in `{"role": role, "content": content, **more}` can only add a name."""
    return (
        isinstance(piece, Container)
        and piece.kind == "keywords"
        and {*facts.keys(piece)} <= {"name"}
    )


def _readers(facts: Facts, flow: Flow) -> Iterator[Remark]:
    def is_ours(value: Value) -> bool:
        if isinstance(value, Part):
            return any(request.node is value.origin for request in flow.requests)
        has_no_call = is_dict(value) and {"function_call", ITEMS}.isdisjoint(facts.keys(value))
        return has_no_call or value in flow.own_turns or isinstance(value, (Const, Text))

    for read in flow.reads:
        if not all(map(is_ours, facts.values(read.receiver))):
            yield Remark("outside-reader", read.node, "this also reads messages from elsewhere")
