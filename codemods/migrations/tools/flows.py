"""Group requests, their readers and their histories into flows, which change as one.

    first = create(messages=history, functions=SPECS)
    history.append(first.choices[0].message)
    history.append({"role": "function", "name": "add", "content": "2"})
    second = create(messages=history)

These two requests are one flow, because both send the turn and the result. Requests are also joined
by sharing a `functions` key, or code that reads their calls or their finish reasons.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import islice
from typing import NamedTuple

import libcst as cst

from ...api.requests import Request, find_requests
from ...api.shapes import CHANGING_KINDS, MESSAGE_KINDS
from ...python.facts import Facts
from ...python.graphs import find_group_leaders, reachable_from
from ...python.syntax import Access, Node, as_access
from ...python.values import (
    ANY_KEY,
    NONE,
    Const,
    Container,
    Entry,
    Instance,
    Part,
    Text,
    Unknown,
    Value,
    is_dict,
    is_list,
    string_of,
)
from .keyword_helpers import KeywordHelper, find_keyword_helper

LEGACY_KEYS = ("functions", "function_call")
_LEGACY_MESSAGE_CLASS = "ChatCompletionFunctionMessageParam"
# `extra_body`, and a key that cannot be seen, may hold definitions too.
_KEYS_THAT_ALLOW_A_CALL = frozenset({*LEGACY_KEYS, "tools", "extra_body", ANY_KEY})

Link = Sequence[Hashable]
"""Things that belong to one flow: the nodes of requests, keys and messages."""


@dataclass(frozen=True, eq=False)
class Flow:
    """What tracing shows of one flow. What is to be done about it is not kept here."""

    requests: Sequence[Request]
    bodies: Sequence[Value]
    """The dicts and keywords that the requests are put together from."""
    functions_keys: Sequence[Entry]
    choice_keys: Sequence[Entry]
    """The requests' `function_call` keys."""
    tools_keys: Sequence[Entry]
    unwrapped_tools_keys: Sequence[Entry]
    """The `tools` keys whose definitions lack `{"type": "function", "function": ...}`."""
    indirect_functions: Sequence[Node]
    """Where `functions` comes from an object's field, or goes in `extra_body`."""
    histories: Sequence[Value]
    """The lists that are sent as `messages`, and those that they are built from."""
    unseen_histories: Sequence[Node]
    """The `messages` arguments whose contents cannot all be seen."""
    results: Sequence[Container]
    """The messages with the role `function`."""
    own_turns: Sequence[Container]
    """The assistant's turns with a `function_call` that the program writes itself."""
    keyword_helpers: Sequence[KeywordHelper]
    """The functions that make one of those from their callers' keywords."""
    received_turns: Sequence[Part]
    """The server's messages that may hold a call, and are put in a history as they came."""
    reply_parts: Sequence[Part]
    """All the pieces of the replies that may hold a call."""
    reads: Sequence[Access] = ()
    """Each `message.function_call`, in any of its spellings."""

    @property
    def first_request(self) -> Node:
        """Where to report something that is about the whole flow."""
        return self.requests[0].node

    @property
    def is_legacy(self) -> bool:
        return bool(
            self.functions_keys
            or self.choice_keys
            or self.unwrapped_tools_keys
            or self.indirect_functions
            or self.results
            or self.own_turns
            or self.reads
        )

    @property
    def has_unseen_keys(self) -> bool:
        """Whether some of its keywords come from code that is not traced."""
        return not all(isinstance(body, (Container, Instance)) for body in self.bodies)

    @property
    def own_messages(self) -> list[Container]:
        """The results and the turns that the program builds."""
        return [*self.results, *self.own_turns]

    @property
    def turns_and_results(self) -> list[Value]:
        return [*self.results, *self.own_turns, *self.received_turns]

    def is_from_its_replies(self, value: Value) -> bool:
        """Whether a value is a piece of the reply to one of this flow's requests."""
        if not isinstance(value, Part):
            return False
        return any(request.node is value.origin for request in self.requests)

    def changing_values(self, facts: Facts) -> list[Value]:
        """Return the values that will look different after the rewrite."""
        changing: list[Value] = []
        if self.functions_keys or self.choice_keys:
            changing += [part for part in self.reply_parts if part.kind in CHANGING_KINDS]
            for part in self.reply_parts:
                if part.kind == "call" and part.style == "object":
                    changing.append(Text(part))  # `str(call)` shows the name of the SDK's class
        changing += [body for body in self.bodies if has_legacy_key(facts, body)]
        return changing + self.turns_and_results

    def legacy_key_nodes(self, facts: Facts) -> list[Node]:
        """Return where it spells `functions` or `function_call` as a key."""
        call_keys = facts.entries(self.own_turns, "function_call")
        written = [*self.functions_keys, *self.choice_keys, *call_keys]
        return [entry.key_node for entry in written] + [read.key_node for read in self.reads]

    def expressions(self, facts: Facts) -> list[Node]:
        """Return the requests, and each expression that holds something that will change."""
        nodes: list[Node] = [request.node for request in self.requests]
        nodes += [entry.value for entry in (*self.functions_keys, *self.choice_keys)]
        for holder in facts.holders(self.changing_values(facts)):
            nodes += facts.expressions_of(holder)
        return nodes


def has_legacy_class(facts: Facts, message: Container) -> bool:
    """Whether a message is built with the typed dict for a legacy result, under any alias."""
    if not isinstance(message.node, cst.Call):
        return False
    for callee in facts.values(message.node.func):
        if isinstance(callee, Unknown) and callee.names[-1:] == (_LEGACY_MESSAGE_CLASS,):
            return True
    return False


def has_legacy_key(facts: Facts, body: Value) -> bool:
    return any(key in LEGACY_KEYS for key in facts.keys(body))


def find_flows(facts: Facts) -> list[Flow]:
    """Make a flow of each request, and merge those that are linked."""
    requests = find_requests(facts)
    with_calls: set[Node] = {r.node for r in requests if _may_get_a_call(facts, r)}
    by_request: dict[Node, Flow] = {}
    for request in requests:
        by_request[request.node] = _describe_request(facts, request, with_calls)
    sources_by_read = _find_reads(facts, by_request)
    group_of = find_group_leaders(
        [*_find_links(facts, by_request, with_calls), *sources_by_read.values()]
    )

    flows_by_group: dict[Hashable, list[Flow]] = {}
    for node, flow in by_request.items():
        flows_by_group.setdefault(group_of(node), []).append(flow)
    reads_by_group: dict[Hashable, list[Access]] = {}
    for read, sources in sources_by_read.items():
        reads_by_group.setdefault(group_of(sources[0]), []).append(read)

    flows = []
    for group, members in flows_by_group.items():
        flow = _merge_flows(members)
        if _do_reads_need_rewriting(flow):
            reads = reads_by_group.get(group, [])
            flow = replace(flow, reads=sorted(reads, key=lambda read: facts.code.order(read.node)))
        flows.append(flow)
    return flows


def _merge_flows(flows: list[Flow]) -> Flow:
    """Join the flows field by field, in order and without repeats."""
    merged = {}
    for field in fields(Flow):
        items = []
        for flow in flows:
            items += getattr(flow, field.name)
        merged[field.name] = list(dict.fromkeys(items))
    return Flow(**merged)


def _do_reads_need_rewriting(flow: Flow) -> bool:
    """With no legacy request, a read of `function_call` may be dead code or a fallback."""
    if flow.is_legacy:
        return True
    may_send_tools = bool(flow.tools_keys) or flow.has_unseen_keys
    reads_tool_calls = any(part.kind == "tool_calls" for part in flow.reply_parts)
    return may_send_tools and not reads_tool_calls


# One request


def _may_get_a_call(facts: Facts, request: Request) -> bool:
    return any(_KEYS_THAT_ALLOW_A_CALL.intersection(facts.keys(body)) for body in request.bodies)


def _describe_request(facts: Facts, request: Request, with_calls: set[Node]) -> Flow:
    """Return the flow of one request. `with_calls` has the requests that may get a call."""
    bodies = facts.with_merged_sources(request.bodies)
    tools_keys = facts.entries(bodies, "tools")
    histories = [
        value
        for value in facts.with_merged_sources(request.histories)
        if not isinstance(value, Const)
    ]
    messages = _find_messages(facts, histories)

    results = []
    own_turns = []
    received_turns = []
    for message in messages:
        if isinstance(message, Container) and is_dict(message):
            if any(string_of(role) == "function" for role in facts.stored(message, "role")):
                results.append(message)
            if _has_value_for(facts, message, "function_call"):
                own_turns.append(message)
        elif isinstance(message, Part):
            may_hold_a_call = message.kind in MESSAGE_KINDS and message.origin in with_calls
            if may_hold_a_call:
                received_turns.append(message)

    helpers = _find_keyword_helpers(facts, [*results, *own_turns])
    for helper in helpers:
        if helper.keywords != helper.message and helper.keywords in own_turns:
            own_turns.remove(helper.keywords)  # `**more` has the call, but is only part of a turn

    unseen_histories: list[Node] = []
    if not _can_see_every_message(facts, histories, messages):
        arguments: list[Node] = [entry.value for entry in facts.entries(bodies, "messages")]
        unseen_histories = arguments or [request.node]

    return Flow(
        requests=[request],
        bodies=bodies,
        functions_keys=facts.entries(bodies, "functions"),
        choice_keys=facts.entries(bodies, "function_call"),
        tools_keys=tools_keys,
        unwrapped_tools_keys=[entry for entry in tools_keys if _lacks_wrappers(facts, entry)],
        indirect_functions=_find_indirect_functions(facts, request, bodies),
        histories=histories,
        unseen_histories=unseen_histories,
        results=results,
        own_turns=own_turns,
        keyword_helpers=helpers,
        received_turns=received_turns,
        reply_parts=facts.parts_from(request.node) if request.node in with_calls else (),
    )


def _has_value_for(facts: Facts, holder: Value, key: str) -> bool:
    """Whether a dict may have something other than None under a key."""
    return any(value != NONE for value in facts.stored(holder, key))


def _find_messages(facts: Facts, histories: Sequence[Value]) -> list[Value]:
    """Return the items of the histories, and the dicts that are spread into those."""
    items = []
    for history in histories:
        if is_list(history):
            items += facts.lookup(history)
    return facts.with_merged_sources(items)


def _find_keyword_helpers(facts: Facts, messages: list[Container]) -> list[KeywordHelper]:
    helpers = []
    for message in dict.fromkeys(messages):
        helper = find_keyword_helper(facts, message)
        if helper is not None:
            helpers.append(helper)
    return helpers


def _can_see_every_message(facts: Facts, histories: Sequence[Value], messages: list[Value]) -> bool:
    """Whether each message is a reply's, or is written in the project with a constant role."""
    if not histories or not all(is_list(history) for history in histories):
        return False
    for message in messages:
        if is_dict(message):
            is_seen = all(isinstance(role, Const) for role in facts.lookup(message, "role"))
        elif isinstance(message, Part):
            is_seen = message.kind in MESSAGE_KINDS
        else:
            is_seen = isinstance(message, (Container, Const))
        if not is_seen:
            return False
    return True


def _find_indirect_functions(facts: Facts, request: Request, bodies: list[Value]) -> list[Node]:
    """Find `extra_body={"functions": SPECS}`, and `functions` in `**asdict(settings)`."""
    extra_bodies: list[Value] = []
    for body in request.bodies:
        extra_bodies += facts.stored(body, "extra_body")
    nodes = [entry.node for entry in facts.entries(extra_bodies, "functions")]
    for body in bodies:
        if not isinstance(body, Container):
            continue
        if _has_value_for(facts, body, "functions") and not facts.entries([body], "functions"):
            nodes.append(body.node)
    return nodes


def _lacks_wrappers(facts: Facts, tools_key: Entry) -> bool:
    """Whether every definition is in the legacy form, as in `tools=[{"name": "add"}]`."""
    definitions = []
    for value in facts.values(tools_key.value):
        if value != NONE:
            definitions += facts.lookup(value)
    for definition in definitions:
        keys = set(facts.keys(definition))
        may_be_wrapped = keys & {"type", "function", ANY_KEY}
        if not is_dict(definition) or "name" not in keys or may_be_wrapped:
            return False
    return bool(definitions)


# What joins requests


def _find_reads(facts: Facts, by_request: dict[Node, Flow]) -> dict[Access, Link]:
    """Return each read of `function_call`, with the requests and own turns that it may read."""
    source_of_message: dict[Value, Hashable] = {}
    for flow in by_request.values():
        for turn in flow.own_turns:
            source_of_message[turn] = turn
    for flow in by_request.values():
        [request] = flow.requests
        for part in facts.parts_from(request.node):
            if part.kind in MESSAGE_KINDS:
                source_of_message[part] = request.node

    receivers: list[Node] = []
    for message in source_of_message:
        receivers += facts.expressions_of(message)

    sources_by_read: dict[Access, Link] = {}
    for receiver in dict.fromkeys(receivers):
        # The read is one node up in `m.function_call`, and two in `m.get("function_call")`.
        for ancestor in islice(facts.code.ancestors(receiver), 3):
            read = as_access(ancestor)
            if read is None or read.receiver is not receiver or read.key != "function_call":
                continue
            if not facts.code.is_store(ancestor):
                messages = [value for value in facts.values(receiver) if value in source_of_message]
                sources_by_read[read] = [source_of_message[message] for message in messages]
    return sources_by_read


def _find_links(
    facts: Facts, by_request: dict[Node, Flow], with_calls: set[Node]
) -> Iterator[Link]:
    for request_node, flow in by_request.items():
        keys = [*flow.functions_keys, *flow.choice_keys, *flow.unwrapped_tools_keys]
        earlier_requests = [turn.origin for turn in flow.received_turns]
        yield [request_node, *keys, *flow.own_messages, *earlier_requests]
        yield from _link_by_finish_reason(facts, flow, with_calls)

    # A message that the program writes belongs to the reply that was last used before it.
    reply_uses = _ReplyUses(facts, by_request.values())
    own_messages = []
    for flow in by_request.values():
        own_messages += flow.own_messages
    for message in dict.fromkeys(own_messages):
        yield [message, *reply_uses.find_requests_before(message.node)]


def _link_by_finish_reason(facts: Facts, flow: Flow, with_calls: set[Node]) -> Iterator[Link]:
    """Link the requests whose finish reasons meet in one expression."""
    for part in flow.reply_parts:
        if part.kind != "finish":
            continue
        for node in facts.expressions_of(part):
            yield [other.origin for other in facts.parts(node) if other.origin in with_calls]


class _ReplyUse(NamedTuple):
    order: int
    request: Node


class _ReplyUses:
    """Where each function or module uses a piece of a reply, in the order of the source."""

    def __init__(self, facts: Facts, flows: Iterable[Flow]) -> None:
        self._facts = facts
        self._by_frame: dict[Node, list[_ReplyUse]] = {}
        for flow in flows:
            for part in flow.reply_parts:
                for node in facts.expressions_of(part):
                    uses = self._by_frame.setdefault(facts.code.frame(node), [])
                    uses.append(_ReplyUse(facts.code.order(node), flow.first_request))
        for uses in self._by_frame.values():
            uses.sort(key=lambda use: use.order)

    def find_requests_before(self, node: Node) -> list[Node]:
        """Return the request whose reply is last used before a node.

        If the node's function has used none by then, do the same for each call of that function.
        """
        requests = []
        for place in reachable_from([node], self._callers_to_search):
            request = self._last_request_used(place)
            if request is not None:
                requests.append(request)
        return requests

    def _callers_to_search(self, node: Node) -> Sequence[Node]:
        if self._last_request_used(node) is not None:
            return ()
        return self._facts.callers(self._facts.code.frame(node))

    def _last_request_used(self, node: Node) -> Node | None:
        """Look in the node's own function, up to the end of the node."""
        code = self._facts.code
        uses = self._by_frame.get(code.frame(node), [])
        end = code.order(code.subtree(node)[-1]) + 1
        count_before = bisect_left(uses, end, key=lambda use: use.order)
        if count_before == 0:
            return None
        return uses[count_before - 1].request
