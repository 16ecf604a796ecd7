"""Find the calls that send a Chat Completions request, and what they send.

    client.chat.completions.create(model=model, messages=history)
    requests.post(BASE + "/chat/completions", json={"messages": history})
    requests.post(os.environ["URL"], json={"messages": history}).json()["choices"]

A program's own back end may take the same keys, and would not be migrated with it. So an HTTP call
counts only if its path shows the API, or, where the path cannot be seen, its reply does.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import libcst as cst

from ..python.facts import Facts
from ..python.syntax import Node
from ..python.values import Container, Target, Unknown, Value, is_dict, source_of, string_of
from .shapes import ClientKind, client_kind_of

_BODY_KEYWORDS = (None, "json", "data", "content", "body")
_LEAST_KNOWN_FIRST: tuple[ClientKind, ...] = (
    "responses",
    "helper",
    "sdk",
    "litellm",
    "old-sdk",
    "http",
)
# Any of the origin, the path and the query may be in another piece of the address.
_ADDRESS = re.compile(r"(https?://[^/\s?]*)?(?P<path>[^\s?]*)(\?\S*)?")
_HAS_A_SEGMENT = re.compile(r"/[a-z]")


@dataclass(frozen=True, eq=False)
class Request:
    node: cst.Call
    """The call that returns the reply."""
    client: ClientKind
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
    for adapter in target.adapters:
        if adapter.adapter == "bridge":
            return adapter.node
    return None


def is_completions_path(text: str) -> bool:
    """Whether an address, or a piece of one, ends as OpenAI's does."""
    address = _ADDRESS.fullmatch(text)
    return address is not None and address["path"].rstrip("/").endswith("/completions")


def find_requests(
    facts: Facts, client_kind_of: Callable[[Unknown], ClientKind | None] = client_kind_of
) -> list[Request]:
    first_steps = _first_steps(facts)
    are_first_steps = {call for calls in first_steps.values() for call in calls}
    found = []
    for call, targets in facts.calls():
        if not isinstance(call, cst.Call) or call in are_first_steps:
            continue
        own: list[Target] = []
        clients: list[ClientKind] = []
        earlier: list[Node] = []
        for target in targets:
            if isinstance(target.callee, Unknown) and (client := client_kind_of(target.callee)):
                own.append(target)
                clients.append(client)
                earlier += first_steps.get(target.callee, ())
        if not own:
            continue
        client = min(clients, key=_LEAST_KNOWN_FIRST.index)
        if client != "http":
            found.append(_library_request(facts, call, client, own))
        elif request := _http_request(facts, call, own, earlier):
            found.append(request)
    return sorted(found, key=lambda r: (facts.code.path(r.node), facts.code.order(r.node)))


def _first_steps(facts: Facts) -> dict[Unknown, list[Node]]:
    """Return the calls of `connection.request`, by the `getresponse` that gets their replies."""
    found: dict[Unknown, list[Node]] = {}
    for call, targets in facts.calls():
        for target in targets:
            match target.callee:
                case Unknown(path=("http", "client", *_, "request") as path):
                    found.setdefault(Unknown(path[:-1]).then("getresponse"), []).append(call)
    return found


def _library_request(
    facts: Facts, call: cst.Call, client: ClientKind, own: list[Target]
) -> Request:
    body = Container(call, "keywords")
    histories = facts.lookup(body, "messages")
    if client == "litellm":  # completion(model, messages)
        for target in own:
            if len(target.args) > 1 and not target.args[1].keyword:
                histories += target.args[1].values
    is_followed = client != "helper"
    return Request(
        call,
        client,
        targets=own,
        carriers=[call],
        bodies=[body],
        histories=histories,
        sender=_only_sender(own) if is_followed else None,
        is_bridged=all(map(bridge_of, own)),
        is_followed=is_followed,
    )


def _http_request(
    facts: Facts, call: cst.Call, own: list[Target], earlier: list[Node]
) -> Request | None:
    preparations = [*earlier, *_request_objects(own)]
    targets = list(own)
    for preparation in preparations:
        targets += facts.targets(preparation)
    bodies = []
    for value in dict.fromkeys(_arguments(targets, _BODY_KEYWORDS)):
        if is_dict(value) and "messages" in facts.keys(value):
            bodies.append(value)
    if not bodies or not _goes_to_the_api(facts, call, targets):
        return None
    is_followed = not isinstance(facts.code.parent(call), cst.Expr)
    return Request(
        call,
        "http",
        targets=targets,
        carriers=[call, *preparations],
        bodies=bodies,
        histories=[history for body in bodies for history in facts.lookup(body, "messages")],
        sender=_only_sender(own) if is_followed and not earlier else None,
        is_bridged=all(map(bridge_of, own)),
        is_followed=is_followed,
    )


def _only_sender(targets: list[Target]) -> cst.BaseExpression | None:
    senders = {target.sender for target in targets if not bridge_of(target)}
    if len(senders) != 1:
        return None
    return senders.pop()


def _request_objects(targets: list[Target]) -> list[cst.Call]:
    """Return the inner call of `urlopen(Request(url, body))`."""
    found = []
    for target in targets:
        for arg in target.args:
            for value in arg.values:
                if not isinstance(value, Unknown) or value.names[-1:] != ("Request",):
                    continue
                if isinstance(last_step := value.path[-1], cst.Call):
                    found.append(last_step)
    return found


def _arguments(targets: list[Target], keywords: Sequence[str | None]) -> list[Value]:
    """Return what the arguments under these keywords are made from. None is by position."""
    values: list[Value] = []
    for target in targets:
        for arg in target.args:
            if arg.keyword in keywords:
                values += map(source_of, arg.values)
    return values


def _goes_to_the_api(facts: Facts, call: cst.Call, targets: list[Target]) -> bool:
    """Whether an HTTP call is shown to go to Chat Completions, by its address or its reply."""
    paths = []
    for value in _arguments(targets, (None, "url")):
        text = string_of(value) or ""
        address = _ADDRESS.fullmatch(text)
        if address is None:
            continue
        if is_completions_path(text):
            return True
        if _HAS_A_SEGMENT.search(address["path"]):
            paths.append(address["path"].rstrip("/"))
    # A base such as `https://gateway.example/v1` leaves the rest of the path unseen.
    if paths and not any(path.endswith("/v1") for path in paths):
        return False
    return any(part.kind == "choices" for part in facts.parts_from(call))
