"""Find the calls that send a Chat Completions request, and what they send."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import libcst as cst

from ..python.facts import Facts
from ..python.syntax import Node
from ..python.values import Container, Target, Unknown, Value, is_dict, source_of, string_of
from .shapes import Client, client_of

_BODY_KEYWORDS = (None, "json", "data", "content", "body")
_LEAST_KNOWN_FIRST: tuple[Client, ...] = (
    "responses",
    "helper",
    "sdk",
    "litellm",
    "old-sdk",
    "http",
)
_ADDRESS = re.compile(r"(\S*/[a-z][^\s?]*?)/?(\?\S*)?")


@dataclass(frozen=True, eq=False)
class Request:
    node: cst.Call
    """The call that returns the reply."""
    client: Client
    targets: Sequence[Target]
    """The calls that are given the request: this one, or one that prepares it."""
    carriers: Sequence[Node]
    bodies: Sequence[Value]
    histories: Sequence[Value]
    sender: cst.BaseExpression | None
    """The expression that `bridge` would wrap, if it can."""
    is_bridged: bool
    is_followed: bool
    """Whether the tracer knows what the call returns."""


def bridge_of(target: Target) -> cst.Call | None:
    """Return the call of `toolschema.bridge` that a request goes through."""
    return next((each.node for each in target.adapters if each.adapter == "bridge"), None)


def find_requests(
    facts: Facts, client_of: Callable[[Unknown], Client | None] = client_of
) -> list[Request]:
    found: list[Request] = []
    sent_on: dict[Unknown, list[Node]] = {}
    for call, targets in facts.calls():
        for callee in (t.callee for t in targets if isinstance(t.callee, Unknown)):
            if callee.path[:2] == ("http", "client") and callee.path[-1] == "request":
                sent_on.setdefault(Unknown(callee.path[:-1]).then("getresponse"), []).append(call)
    two_step = {call for calls in sent_on.values() for call in calls}
    for call, targets in facts.calls():
        own = [t for t in targets if isinstance(t.callee, Unknown) and client_of(t.callee)]
        if own and isinstance(call, cst.Call) and call not in two_step:
            earlier = [
                c for t in own if isinstance(t.callee, Unknown) for c in sent_on.get(t.callee, ())
            ]
            clients = [client_of(t.callee) for t in own if isinstance(t.callee, Unknown)]
            client = next(each for each in _LEAST_KNOWN_FIRST if each in clients)
            found += _request(facts, call, client, own, earlier)
    return sorted(found, key=lambda r: (facts.code.path(r.node), facts.code.order(r.node)))


def _request(
    facts: Facts, call: cst.Call, client: Client, own: list[Target], earlier: list[Node]
) -> Iterator[Request]:
    senders = {target.sender for target in own if not bridge_of(target)}
    bodies: list[Value] = [Container(call, "keywords")]
    carriers: list[Node] = [call, *earlier]
    if client == "http":
        prepared = (v for target in own for arg in target.args for v in arg.values)
        carriers += [
            step
            for value in prepared
            if isinstance(value, Unknown) and value.names[-1:] == ("Request",)
            if isinstance(step := value.path[-1], cst.Call)
        ]
        own = [*own, *(t for carrier in carriers[1:] for t in facts.targets(carrier))]
        if not (bodies := _posted(facts, own)):
            return
    histories = [history for body in bodies for history in facts.lookup(body, "messages")]
    for target in own if client == "litellm" else ():
        histories += [v for arg in target.args[1:2] if not arg.keyword for v in arg.values]
    is_unread = client == "http" and isinstance(facts.code.parent(call), cst.Expr)
    is_followed = client != "helper" and not is_unread
    sender = next(iter(senders)) if len(senders) == 1 and is_followed and not earlier else None
    yield Request(call, client, own, carriers, bodies, histories, sender, not senders, is_followed)


def _posted(facts: Facts, targets: list[Target]) -> list[Value]:
    """Return the dicts that an HTTP call posts to a Chat Completions address."""
    given = [(arg.keyword, source_of(v)) for t in targets for arg in t.args for v in arg.values]
    bodies = [
        value
        for keyword, value in given
        if keyword in _BODY_KEYWORDS and is_dict(value) and "messages" in facts.keys(value)
    ]
    texts = (string_of(value) or "" for keyword, value in given if keyword in (None, "url"))
    addresses = [found[1] for found in map(_ADDRESS.fullmatch, texts) if found]
    # The program's own back end may take the same keys, and would not be migrated with it.
    is_elsewhere = addresses and not any(a.endswith(("completions", "/v1")) for a in addresses)
    return [] if is_elsewhere else list(dict.fromkeys(bodies))
