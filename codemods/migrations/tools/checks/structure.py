"""Refuse a flow whose requests, histories or messages are built in a way that is not edited.

create(**lib.options(), functions=SPECS)        keywords that cannot be seen
create(messages=history[-4:])                   a history that may part a call from its result
history.append({"role": "function", **fields})  a message that is made of several pieces

The one message of several pieces that passes is that of a helper which keyword_helpers.py knows.
"""

from collections.abc import Iterator

import libcst as cst

from ....api.old_sdk import paths_in_sdk
from ....python.facts import Facts
from ....python.syntax import Node, is_whole_slice, keyword_argument
from ....python.values import (
    ANY_KEY,
    Const,
    Container,
    Entry,
    Text,
    Value,
    is_dict,
    is_list,
    string_of,
)
from ....report import Remark
from ..flows import Flow, has_legacy_class

_METHODS_THAT_CHANGE_A_LIST = ("append", "extend", "insert", "remove", "pop", "clear", "sort")


def check_structure(facts: Facts, flow: Flow) -> Iterator[Remark]:
    yield from _check_requests(facts, flow)
    yield from _check_definitions(facts, flow)
    yield from _check_histories(facts, flow)
    yield from _check_own_messages(facts, flow)
    yield from _check_reads(facts, flow)


def _check_requests(facts: Facts, flow: Flow) -> Iterator[Remark]:
    for request in flow.requests:
        if not request.is_followed:
            yield Remark("unknown-request", request.node, "the reply to this is not followed")
        elif request.is_bridged:
            yield Remark("mixed-apis", request.node, "only part of this flow is bridged")
    if flow.functions_keys and flow.tools_keys:
        reason = "the flow sends `functions` and `tools`"
        yield Remark("mixed-apis", flow.tools_keys[0].node, reason)
    for node in flow.indirect_functions:
        yield Remark("dynamic-use", node, "`functions` is not one of the request's own keys")
    if flow.has_unseen_keys or any(ANY_KEY in facts.keys(body) for body in flow.bodies):
        yield Remark("dynamic-use", flow.first_request, "some of its keywords cannot be seen")


def _check_definitions(facts: Facts, flow: Flow) -> Iterator[Remark]:
    """Refuse `body = {"functions": specs}` that is followed by `specs.append(...)`.

    Wrapping the definitions copies the list, so the request would miss the change.
    """
    for functions_key in flow.functions_keys:
        for node in _find_later_uses_of_definitions(facts, flow, functions_key):
            if _changes_the_list(facts, node):
                yield Remark("dynamic-use", node, "the definitions change once in the request")


def _find_later_uses_of_definitions(
    facts: Facts, flow: Flow, functions_key: Entry
) -> Iterator[Node]:
    """Yield the uses of the list that may come between putting it in a body and sending that."""
    code = facts.code
    body_places: list[Node] = []
    for body in flow.bodies:
        if functions_key in facts.entries([body]):
            body_places += facts.expressions_of(body)
    is_body_kept = _is_kept_for_later(facts, functions_key, body_places)
    if not body_places and not is_body_kept:  # a keyword of the request itself is sent at once
        return

    for definitions in facts.values(functions_key.value):
        if not is_list(definitions):
            continue
        for node in facts.expressions_of(definitions):
            if code.frame(node) is code.frame(functions_key.node):
                is_later = code.order(node) > code.order(functions_key.node)
            else:
                is_later = is_body_kept
            if is_later:
                yield node


def _is_kept_for_later(facts: Facts, functions_key: Entry, body_places: list[Node]) -> bool:
    """Whether a body is in a global, a field or an item, or is held by a `partial`."""
    for node in body_places:
        if facts.code.is_global(node) or isinstance(node, (cst.Attribute, cst.Subscript)):
            return True
    call_site = facts.code.parent(functions_key.node)
    return any(target.effect == "keeps" for target in facts.targets(call_site))


def _changes_the_list(facts: Facts, node: Node) -> bool:
    """Whether a node is the `x` of `x.append(...)`, `x += ...` or `x[0] = ...`."""
    parent = facts.code.parent(node)
    if isinstance(parent, cst.Attribute):
        return parent.attr.value in _METHODS_THAT_CHANGE_A_LIST
    if isinstance(parent, cst.AugAssign):
        return parent.target is node
    return isinstance(parent, cst.Subscript) and facts.code.is_store(parent)


def _check_histories(facts: Facts, flow: Flow) -> Iterator[Remark]:
    turns_and_results = set(flow.turns_and_results)
    lists = [history for history in flow.histories if isinstance(history, Container)]
    if flow.unseen_histories and (turns_and_results or _may_hide_a_result(facts, lists)):
        reason = "not all of this history can be seen"
        yield Remark("stored-history", flow.unseen_histories[0], reason)
    for history in lists:
        if turns_and_results.isdisjoint(facts.lookup(history)):
            continue
        if not _keeps_every_message(facts, history.node):
            reason = "only some turns are sent, which can separate a call from its result"
            yield Remark("trimmed-history", history.node, reason)


def _may_hide_a_result(facts: Facts, histories: list[Container]) -> bool:
    """Whether a message has a name, and a role that cannot be seen."""
    for history in histories:
        for message in facts.lookup(history):
            if "name" not in facts.keys(message):
                continue
            if any(not isinstance(role, Const) for role in facts.lookup(message, "role")):
                return True
    return False


def _keeps_every_message(facts: Facts, expression: Node) -> bool:
    """Whether the expression that makes a list takes over all that it is given, in order."""
    if isinstance(expression, cst.Call) and not keyword_argument(expression, "maxlen"):
        effects = {target.effect for target in facts.targets(expression)}
        return effects <= {"copies", "keeps", "shows"}
    if is_whole_slice(expression):
        return True
    return isinstance(expression, (cst.List, cst.Tuple, cst.BinaryOperation))


def _check_own_messages(facts: Facts, flow: Flow) -> Iterator[Remark]:
    from_keywords = {helper.message for helper in flow.keyword_helpers}
    for message in dict.fromkeys(flow.own_messages):
        if message not in from_keywords and not _is_written_in_one_place(facts, message):
            yield Remark("dynamic-use", message.node, "this message is made of several pieces")
        elif _must_keep_a_legacy_class(facts, message):
            yield Remark("dynamic-use", message.node, "the message's class is the legacy one")
        elif message in flow.results and not _can_find_every_role(facts, message):
            yield Remark("dynamic-use", message.node, "the role is chosen at run time")


def _must_keep_a_legacy_class(facts: Facts, message: Container) -> bool:
    """Only the SDK's own class is replaced, and only where it builds nothing but results."""
    if not has_legacy_class(facts, message):
        return False
    assert isinstance(message.node, cst.Call)
    if not paths_in_sdk(facts.values(message.node.func)):  # LiteLLM has a class of the same name
        return True
    return any(string_of(role) != "function" for role in facts.stored(message, "role"))


def _is_written_in_one_place(facts: Facts, message: Container) -> bool:
    """Whether a message is one `{...}` or `dict(...)`, with its role and only known keys."""
    roles = facts.entries([message], "role")
    if len(roles) != 1 or facts.code.parent(roles[0].node) is not message.node:
        return False
    if ANY_KEY in facts.keys(message):
        return False
    spread_in = facts.with_merged_sources([message])[1:]
    return all(_only_adds_a_name(facts, piece) for piece in spread_in)


def _only_adds_a_name(facts: Facts, piece: Value) -> bool:
    """Whether the `**more` in `{"role": role, "content": content, **more}` can only add a name."""
    if not isinstance(piece, Container) or piece.kind != "keywords":
        return False
    return set(facts.keys(piece)) <= {"name"}


def _can_find_every_role(facts: Facts, message: Container) -> bool:
    """Whether each role comes from a string in the source, which could be renamed."""
    for role in facts.stored(message, "role"):
        if role == Const("assistant"):  # a reply's own `message.role`
            continue
        if not isinstance(role, Const) or role.origin is None:
            return False
    return True


def _check_reads(facts: Facts, flow: Flow) -> Iterator[Remark]:
    for read in flow.reads:
        messages = facts.values(read.receiver)
        if any(_may_keep_a_legacy_call(facts, flow, message) for message in messages):
            yield Remark("outside-reader", read.node, "this also reads messages from elsewhere")


def _may_keep_a_legacy_call(facts: Facts, flow: Flow, message: Value) -> bool:
    """Whether a value may still have a `function_call` once the flow is rewritten."""
    if flow.is_from_its_replies(message) or message in flow.own_turns:
        return False
    if is_dict(message):
        keys = facts.keys(message)
        return "function_call" in keys or ANY_KEY in keys
    return not isinstance(message, (Const, Text))
