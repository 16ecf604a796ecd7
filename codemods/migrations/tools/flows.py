"""Group requests, their readers and their histories into flows, which change as one."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain

from ...api.requests import Request, find_requests
from ...api.shapes import CHANGING, MESSAGES
from ...python.facts import Facts
from ...python.graphs import closure, groups
from ...python.syntax import Access, Node, access
from ...python.values import (
    ITEMS,
    NONE,
    Const,
    Container,
    Entry,
    Instance,
    Part,
    Text,
    Value,
    is_dict,
    is_list,
    string_of,
)

LEGACY_KEYS = ("functions", "function_call")


@dataclass(frozen=True, eq=False)
class Flow:
    """What tracing shows of one flow. What is to be done about it is not kept here."""

    requests: Sequence[Request]
    bodies: Sequence[Value]
    """The dicts and keywords that the requests are put together from."""
    offers: Sequence[Entry]
    """The `functions` keys."""
    choices: Sequence[Entry]
    """The `function_call` keys."""
    tools: Sequence[Entry]
    bare_tools: Sequence[Entry]
    """The `tools` keys whose definitions lack their wrapper."""
    indirect: Sequence[Node]
    """Where `functions` comes from an object's field, or goes in `extra_body`."""
    histories: Sequence[Value]
    """The lists that are sent as `messages`, and those that they are built from."""
    unseen: Sequence[Node]
    """The `messages` arguments whose contents cannot all be seen."""
    results: Sequence[Container]
    """The messages with the role `function`."""
    own_turns: Sequence[Container]
    """The assistant's turns with a `function_call` that the program writes itself."""
    kept_replies: Sequence[Part]
    """The messages that may hold a call, and are put in a history as they came."""
    replies: Sequence[Part]
    """All the pieces of the replies that may hold a call."""
    reads: Sequence[Access] = ()

    @property
    def is_legacy(self) -> bool:
        written = (self.offers, self.choices, self.bare_tools, self.indirect)
        return any((*written, self.results, self.own_turns, self.reads))

    @property
    def has_unseen_keys(self) -> bool:
        """Whether some of its keywords come from code that is not traced."""
        return not all(isinstance(body, (Container, Instance)) for body in self.bodies)

    @property
    def has_calls_in_history(self) -> bool:
        return bool(self.results or self.own_turns or self.kept_replies)

    def changing(self, facts: Facts) -> list[Value]:
        """Return the values that will look different."""
        replies = self.replies if self.offers or self.choices else ()
        parts = [part for part in replies if part.kind in CHANGING]
        calls = [Text(part) for part in replies if (part.kind, part.style) == ("call", "object")]
        bodies = [body for body in self.bodies if {*LEGACY_KEYS} & {*facts.keys(body)}]
        return [*parts, *calls, *bodies, *self.results, *self.own_turns, *self.kept_replies]

    def words(self, facts: Facts) -> list[Node]:
        """Return where it spells `functions` or `function_call` as a key."""
        keys = (*self.offers, *self.choices, *facts.entries(self.own_turns, "function_call"))
        return [entry.key_node for entry in keys] + [read.key_node for read in self.reads]

    def sites(self, facts: Facts) -> list[Node]:
        """Return the requests, and each expression that holds something that will change."""
        holders = facts.holders(self.changing(facts))
        written = [entry.value for entry in (*self.offers, *self.choices)]
        return [*(r.node for r in self.requests), *written, *chain(*map(facts.places, holders))]


def find_flows(facts: Facts) -> list[Flow]:
    requests = find_requests(facts)
    calling: set[Node] = {request.node for request in requests if _may_get_a_call(facts, request)}
    singles: dict[Node, Flow] = {r.node: _describe(facts, r, calling) for r in requests}
    reads = dict(_reads(facts, singles))
    leader = groups(chain(_links(facts, singles, calling), reads.values()))
    together: dict[Hashable, list[Flow]] = {}
    for node, single in singles.items():
        together.setdefault(leader(node), []).append(single)
    read_in: dict[Hashable, list[Access]] = {}
    for read, subjects in reads.items():
        read_in.setdefault(leader(subjects[0]), []).append(read)
    return [
        _with_reads(facts, _merged(flows), read_in.get(key, ())) for key, flows in together.items()
    ]


def _may_get_a_call(facts: Facts, request: Request) -> bool:
    keys = {key for body in request.bodies for key in facts.keys(body)}
    return bool(keys & {*LEGACY_KEYS, "tools", "extra_body", ITEMS})


def _describe(facts: Facts, request: Request, calling: set[Node]) -> Flow:
    bodies = facts.merged(request.bodies)
    extras = [extra for body in request.bodies for extra in facts.stored(body, "extra_body")]
    indirect = [entry.holder for entry in facts.entries(extras, "functions")]
    for body in (body for body in bodies if isinstance(body, Container)):
        is_offered = any(value != NONE for value in facts.stored(body, "functions"))
        if is_offered and not facts.entries([body], "functions"):
            indirect.append(body.node)

    histories = [h for h in facts.merged(request.histories) if not isinstance(h, Const)]
    items = facts.merged(
        item for history in filter(is_list, histories) for item in facts.lookup(history)
    )
    dicts = [item for item in items if isinstance(item, Container) and is_dict(item)]
    results = [d for d in dicts if "function" in map(string_of, facts.stored(d, "role"))]
    own_turns = [d for d in dicts if any(v != NONE for v in facts.stored(d, "function_call"))]
    messages = [item for item in items if isinstance(item, Part) and item.kind in MESSAGES]
    is_seen = (
        bool(histories)
        and all(map(is_list, histories))
        and all(isinstance(item, (Container, Const)) or item in messages for item in items)
        and all(isinstance(role, Const) for d in dicts for role in facts.lookup(d, "role"))
    )
    tools = facts.entries(bodies, "tools")
    sent = [entry.value for entry in facts.entries(bodies, "messages")] or [request.node]
    return Flow(
        [request],
        bodies,
        offers=facts.entries(bodies, "functions"),
        choices=facts.entries(bodies, "function_call"),
        tools=tools,
        bare_tools=[entry for entry in tools if _is_bare(facts, entry)],
        indirect=indirect,
        histories=histories,
        unseen=[] if is_seen else sent,
        results=results,
        own_turns=own_turns,
        kept_replies=[message for message in messages if message.origin in calling],
        replies=facts.parts_from(request.node) if request.node in calling else (),
    )


def _is_bare(facts: Facts, tools: Entry) -> bool:
    lists = [value for value in facts.values(tools.value) if value != NONE]
    items = [item for value in lists for item in facts.lookup(value)]
    return bool(items) and all(
        is_dict(item) and {*facts.keys(item)} & {"name", "type", "function", ITEMS} == {"name"}
        for item in items
    )


def _reads(facts: Facts, singles: dict[Node, Flow]) -> Iterator[tuple[Access, list[Hashable]]]:
    """Yield each read of `function_call`, with the requests and turns that it may be read from."""
    messages: dict[Value, Hashable] = {turn: turn for f in singles.values() for turn in f.own_turns}
    for flow in singles.values():
        parts = facts.parts_from(flow.requests[0].node)
        messages |= {part: part.origin for part in parts if part.kind in MESSAGES}
    for node in dict.fromkeys(chain(*map(facts.places, messages))):
        for above in list(facts.code.ancestors(node))[:3]:
            read = access(above)
            is_read = read and read.receiver is node and not facts.code.is_store(above)
            if read and is_read and read.key == "function_call":
                yield read, [messages[v] for v in facts.values(node) if v in messages]


def _links(
    facts: Facts, singles: dict[Node, Flow], calling: set[Node]
) -> Iterator[Iterable[Hashable]]:
    code = facts.code
    used: dict[Node, list[tuple[int, Node]]] = {}
    for node, flow in singles.items():
        turns = (*flow.results, *flow.own_turns, *(part.origin for part in flow.kept_replies))
        yield node, *flow.offers, *flow.choices, *flow.bare_tools, *turns
        for part in flow.replies:
            for place in facts.places(part):
                used.setdefault(code.frame(place), []).append((code.order(place), node))
                if part.kind == "finish":
                    yield [other.origin for other in facts.parts(place) if other.origin in calling]
    for uses in used.values():
        uses.sort(key=lambda use: use[0])

    # A message that the program writes belongs to the reply that was last read before it.
    def last_read(place: Node) -> list[Node]:
        uses = used.get(code.frame(place), [])
        position = bisect_left(uses, code.order(code.inside(place)[-1]) + 1, key=lambda use: use[0])
        return [uses[position - 1][1]] if position else []

    def callers(place: Node) -> Sequence[Node]:
        return () if last_read(place) else facts.callers(code.frame(place))

    for message in {m: None for flow in singles.values() for m in (*flow.results, *flow.own_turns)}:
        yield message, *chain(*map(last_read, closure([message.node], callers)))


def _merged(flows: list[Flow]) -> Flow:
    columns = ((getattr(flow, field.name) for flow in flows) for field in fields(Flow))
    return Flow(*(list(dict.fromkeys(chain(*column))) for column in columns))


def _with_reads(facts: Facts, flow: Flow, reads: Sequence[Access]) -> Flow:
    """With no legacy request, a read of `function_call` is dead code or a fallback."""
    knows_tools = any(part.kind == "tool_calls" for part in flow.replies)
    matters = flow.is_legacy or ((flow.tools or flow.has_unseen_keys) and not knows_tools)
    return (
        replace(flow, reads=sorted(reads, key=lambda r: facts.code.order(r.node)))
        if matters
        else flow
    )
