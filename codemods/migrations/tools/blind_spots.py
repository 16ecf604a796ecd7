"""Reasons to leave a flow that come from how it is put together, or from what cannot be seen."""

from __future__ import annotations

from collections.abc import Iterator

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import Node, callee_name, keyword
from ...python.values import ITEMS, Const, Container, Part, Text, Value, is_dict, is_list
from .codes import Remark
from .flows import Flow

_CHANGES_A_LIST = ("append", "extend", "insert", "remove", "pop", "clear", "sort")


def blind_spots(facts: Facts, flow: Flow) -> Iterator[Remark]:
    for check in (_requests, _definitions, _histories, _messages, _readers):
        yield from check(facts, flow)


def _requests(facts: Facts, flow: Flow) -> Iterator[Remark]:
    first = flow.requests[0].node
    for request in flow.requests:
        is_unread = request.client == "http" and isinstance(
            facts.code.parent(request.node), cst.Expr
        )
        if request.client == "helper" or is_unread:
            yield Remark(
                "unknown-request",
                request.node,
                "the reply to this request comes by a route that is not followed",
            )
        elif request.is_bridged:
            yield Remark("mixed-apis", request.node, "another request of this flow is bridged")
    if flow.offers and flow.tools:
        yield Remark(
            "mixed-apis", flow.tools[0].holder, "the flow sends both `functions` and `tools`"
        )
    for node in flow.indirect:
        yield Remark("dynamic-use", node, "`functions` is not one of the request's own keys")
    if flow.is_open or any(ITEMS in facts.keys(body) for body in flow.bodies):
        yield Remark("dynamic-use", first, "some of the request's keywords cannot be seen")


def _definitions(facts: Facts, flow: Flow) -> Iterator[Remark]:
    """Wrapping copies the list, so a dict that is sent later would miss changes to it."""
    code = facts.code
    for offer in flow.offers:
        made = [b for b in flow.bodies if isinstance(b, Container) and offer in facts.entries([b])]
        if all(body.kind == "keywords" and isinstance(body.node, cst.Call) for body in made):
            continue
        places = [node for body in made for node in facts.places(body)]
        is_kept = any(
            code.is_global(n) or isinstance(n, (cst.Attribute, cst.Subscript)) for n in places
        )
        for node in (n for v in facts.values(offer.value) if is_list(v) for n in facts.places(v)):
            is_here = code.frame(node) is code.frame(offer.holder)
            if (
                code.order(node) > code.order(offer.holder) if is_here else is_kept
            ) and _is_changed(facts, node):
                yield Remark(
                    "dynamic-use", node, "the definitions change after they are put in the request"
                )


def _is_changed(facts: Facts, node: Node) -> bool:
    parent = facts.code.parent(node)
    if isinstance(parent, cst.Attribute):
        return parent.attr.value in _CHANGES_A_LIST
    is_added_to = isinstance(parent, cst.AugAssign) and parent.target is node
    return is_added_to or (isinstance(parent, cst.Subscript) and facts.code.is_store(parent))


def _histories(facts: Facts, flow: Flow) -> Iterator[Remark]:
    turns = {*flow.results, *flow.own_turns, *flow.kept_replies}
    for history in flow.histories if turns else ():
        if not isinstance(history, Container):
            where = [*flow.unseen, flow.requests[0].node][0]
            yield Remark("stored-history", where, "the history comes from outside the program")
        elif not turns.isdisjoint(facts.lookup(history)) and not _keeps_every_turn(facts, history):
            yield Remark(
                "trimmed-history",
                history.node,
                "only some turns are sent, which can separate a call from its result",
            )


def _keeps_every_turn(facts: Facts, history: Container) -> bool:
    match node := history.node:
        case cst.Subscript():
            return facts.code.source(node).endswith("[:]")
        case cst.Call() if not keyword(node, "maxlen"):
            return all(
                target.effect in ("copies", "keeps", "shows") for target in facts.targets(node)
            )
    return isinstance(node, (cst.List, cst.Tuple, cst.BinaryOperation))


def _messages(facts: Facts, flow: Flow) -> Iterator[Remark]:
    for message in dict.fromkeys((*flow.results, *flow.own_turns)):
        roles = facts.entries([message], "role")
        is_whole = len(roles) == 1 and facts.code.parent(roles[0].holder) is message.node
        if not is_whole or len(facts.merged([message])) > 1 or ITEMS in facts.keys(message):
            yield Remark(
                "dynamic-use", message.node, "this message is put together from several pieces"
            )
        elif callee_name(message.node).endswith("FunctionMessageParam"):
            yield Remark("dynamic-use", message.node, "the message's class is the legacy one")
        elif message in flow.results and not all(
            isinstance(v, Const) and v.origin
            for v in facts.stored(message, "role")
            if v != Const("assistant")
        ):
            yield Remark("dynamic-use", roles[0].value, "the role is chosen at run time")


def _readers(facts: Facts, flow: Flow) -> Iterator[Remark]:
    requests = {request.node for request in flow.requests}

    def is_ours(value: Value) -> bool:
        if isinstance(value, Container) and is_dict(value):
            return value in flow.own_turns or {"function_call", ITEMS}.isdisjoint(facts.keys(value))
        return (
            value.origin in requests
            if isinstance(value, Part)
            else isinstance(value, (Const, Text))
        )

    for read in flow.reads:
        if not all(map(is_ours, facts.values(read.receiver))):
            yield Remark(
                "outside-reader", read.node, "this also reads messages that come from elsewhere"
            )
