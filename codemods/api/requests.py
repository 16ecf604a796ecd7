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

# The arguments of HTTP functions. None stands for any that is passed by position.
_BODY_KEYWORDS = (None, "json", "data", "content", "body")
_URL_KEYWORDS = (None, "url")
# A call that may be to several kinds of client counts as the first of them here.
_CLIENT_PRECEDENCE: tuple[ClientKind, ...] = (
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
    """A place in the code that sends a request."""

    node: cst.Call
    """The call that returns the reply."""
    client_kind: ClientKind
    targets: Sequence[Target]
    """What its carriers may run, with their arguments."""
    carriers: Sequence[Node]
    """The calls that are given the request: `node`, and any that prepare it."""
    bodies: Sequence[Value]
    """What holds its keys: the call's keyword arguments, or the dicts that it posts."""
    histories: Sequence[Value]
    """What its `messages` may be."""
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
    facts: Facts, classify: Callable[[Unknown], ClientKind | None] = client_kind_of
) -> list[Request]:
    """Return the requests in source order. `classify` tells which functions may send one."""
    connection_requests = _find_connection_requests(facts)
    # Of `connection.request(...)` and `connection.getresponse()`, the second stands for both.
    skipped: set[Node] = set()
    for calls in connection_requests.values():
        skipped.update(calls)

    requests = []
    for call, targets in facts.calls():
        if not isinstance(call, cst.Call) or call in skipped:
            continue
        sending_targets: list[Target] = []
        clients: list[ClientKind] = []
        earlier_calls: list[Node] = []
        for target in targets:
            if not isinstance(target.callee, Unknown):
                continue
            client = classify(target.callee)
            if client:
                sending_targets.append(target)
                clients.append(client)
                earlier_calls += connection_requests.get(target.callee, ())
        if not sending_targets:
            continue
        client = min(clients, key=_CLIENT_PRECEDENCE.index)
        if client != "http":
            requests.append(_make_library_request(facts, call, client, sending_targets))
        elif request := _make_http_request(facts, call, sending_targets, earlier_calls):
            requests.append(request)

    code = facts.code
    return sorted(requests, key=lambda request: (code.path(request.node), code.order(request.node)))


def _find_connection_requests(facts: Facts) -> dict[Unknown, list[Node]]:
    """Return the calls of `connection.request`, by the `getresponse` that gets their replies.

    This is how `http.client` sends a request:

        connection.request("POST", "/v1/chat/completions", body)
        response = connection.getresponse()
    """
    calls: dict[Unknown, list[Node]] = {}
    for call, targets in facts.calls():
        for target in targets:
            match target.callee:
                case Unknown(path=("http", "client", *_, "request") as path):
                    connection = Unknown(path[:-1])
                    calls.setdefault(connection.with_step("getresponse"), []).append(call)
    return calls


def _make_library_request(
    facts: Facts, call: cst.Call, client: ClientKind, targets: list[Target]
) -> Request:
    """Describe a call to an SDK or to LiteLLM, whose keyword arguments are the request's keys."""
    body = Container(call, "keywords")
    histories = facts.lookup(body, "messages")
    if client == "litellm":  # completion(model, messages)
        for target in targets:
            if len(target.args) > 1 and not target.args[1].keyword:
                histories += target.args[1].values
    is_followed = client != "helper"
    return Request(
        call,
        client,
        targets=targets,
        carriers=[call],
        bodies=[body],
        histories=histories,
        sender=_only_sender(targets) if is_followed else None,
        is_bridged=all(bridge_of(target) for target in targets),
        is_followed=is_followed,
    )


def _make_http_request(
    facts: Facts, call: cst.Call, sending_targets: list[Target], earlier_calls: list[Node]
) -> Request | None:
    """Describe an HTTP call, or return None if it is not seen to post `messages` to the API.

    For a `connection.getresponse()`, `earlier_calls` are those of `connection.request`.
    """
    preparations = [*earlier_calls, *_find_request_constructors(sending_targets)]
    targets = list(sending_targets)
    for preparation in preparations:
        targets += facts.targets(preparation)

    bodies = []
    histories: list[Value] = []
    for value in dict.fromkeys(_argument_values(targets, _BODY_KEYWORDS)):
        if is_dict(value) and "messages" in facts.keys(value):
            bodies.append(value)
            histories += facts.lookup(value, "messages")
    if not bodies or not _goes_to_the_api(facts, call, targets):
        return None

    is_result_used = not isinstance(facts.code.parent(call), cst.Expr)
    sender = None
    if is_result_used and not earlier_calls:
        sender = _only_sender(sending_targets)
    return Request(
        call,
        "http",
        targets=targets,
        carriers=[call, *preparations],
        bodies=bodies,
        histories=histories,
        sender=sender,
        is_bridged=all(bridge_of(target) for target in sending_targets),
        is_followed=is_result_used,
    )


def _only_sender(targets: list[Target]) -> cst.BaseExpression | None:
    """Return the expression that names the function, if all unbridged targets have the same one."""
    senders = {target.sender for target in targets if not bridge_of(target)}
    if len(senders) != 1:
        return None
    return senders.pop()


def _find_request_constructors(targets: list[Target]) -> list[cst.Call]:
    """Return the inner call of `urlopen(Request(url, body))`."""
    constructors = []
    for target in targets:
        for arg in target.args:
            for value in arg.values:
                if not isinstance(value, Unknown) or value.names[-1:] != ("Request",):
                    continue
                last_step = value.path[-1]
                if isinstance(last_step, cst.Call):
                    constructors.append(last_step)
    return constructors


def _argument_values(targets: list[Target], keywords: Sequence[str | None]) -> list[Value]:
    """Return the values passed under these keywords. For `json.dumps(body)`, that is `body`."""
    values: list[Value] = []
    for target in targets:
        for arg in target.args:
            if arg.keyword in keywords:
                values += map(source_of, arg.values)
    return values


def _goes_to_the_api(facts: Facts, call: cst.Call, targets: list[Target]) -> bool:
    """Whether an HTTP call is shown to go to Chat Completions, by its address or its reply."""
    paths = []
    for value in _argument_values(targets, _URL_KEYWORDS):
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
