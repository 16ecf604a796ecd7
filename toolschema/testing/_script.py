"""What the scripted model says, and how a scripted call is fitted to a request's tools."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._define.toolbox import flat_name_of
from .._wire.reply import Json

CREATED = 1_700_000_000
FAILURE = "A scripted failure."
_PIECE_LENGTH = 6


@dataclass(frozen=True)
class ScriptedCall:
    """A call for the script, with its arguments as raw text. `call` is the usual way to make one.

    Attributes:
        name: The tool's name. One in a namespace is named as in "crm.delete".
        arguments: It is sent as it is, so it may be broken JSON, or free text.
        id: The call's id. By default the server makes one up.
    """

    name: str
    arguments: str = "{}"
    id: str | None = None


class KeywordCall(ScriptedCall):
    """From `call`. To a free-text tool, its one argument is sent as the text."""

    __hash__ = ScriptedCall.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScriptedCall) and vars(self) == vars(other)


def call(name: str, /, **arguments: Any) -> ScriptedCall:
    """Script a call to a tool.

    Args:
        name: The tool's name. One in a namespace is named as in "crm.delete".
        **arguments: They are sent as JSON. To a free-text tool, the one argument is the text.

    Returns:
        A step for `ScriptedServer`, alone or in a list of calls that come in one reply.

    Raises:
        TypeError: If an argument cannot be written as JSON.

    Example:
        >>> from toolschema.testing import call
        >>> print(call("get_weather", city="Oslo").arguments)
        {"city": "Oslo"}
    """
    return KeywordCall(name, json.dumps(arguments, ensure_ascii=False))


@dataclass(frozen=True)
class Reply:
    """A scripted reply in full, for when plain text or calls are not enough.

    Attributes:
        text: What the model says.
        calls: The calls that it makes.
        refusal: What it says in declining to answer.
        finish_reason: "length" or "content_filter" cuts it short, on any API. On Responses,
            "error" makes it fail after the HTTP status has been sent. Realtime has "cancelled".
        status: An HTTP error to send instead, with `text` as its message.
        reasoning: On Responses, the summary of a reasoning item that comes first. A later request
            must then hold the reply with all of its item ids, or with none. On Anthropic, a
            thinking block, which must come back unchanged.
        commentary: On Responses, a message in the phase "commentary", before `text`.
        error: On Responses, the code of a failure that follows the HTTP status 200, such as
            "rate_limit_exceeded". A stream ends in an `error` event.
    """

    text: str | None = None
    calls: Sequence[ScriptedCall] = ()
    refusal: str | None = None
    finish_reason: str | None = None
    status: int = 200
    reasoning: str | None = None
    commentary: str | None = None
    error: str | None = None


Step = Reply | ScriptedCall | str | Sequence[ScriptedCall]


def as_reply(step: Step) -> Reply:
    if isinstance(step, Reply):
        return step
    if isinstance(step, str):
        return Reply(text=step)
    calls: Any = step if isinstance(step, Sequence) else [step]
    if not all(isinstance(item, ScriptedCall) for item in calls):
        raise TypeError(
            f"A reply is text, call(...), a list of calls or Reply(...), not {step!r:.80}."
        )
    return Reply(calls=calls)


def cut_into_pieces(text: str | None) -> list[str]:
    """Cut text up for a stream."""
    if not text:
        return []
    return [text[start : start + _PIECE_LENGTH] for start in range(0, len(text), _PIECE_LENGTH)]


class AddressedCall(NamedTuple):
    """A scripted call in the form in which a request offered its tool."""

    id: str
    name: str
    arguments: str
    namespace: str | None
    is_text: bool


def address_calls(request: Json, reply: Reply, number: int) -> list[AddressedCall]:
    """Fit a reply's calls to the tools that a request offers, so that one script serves any API."""
    kinds = {
        (namespace, tool.get("name")): tool.get("type") for namespace, tool in tools_of(request)
    }
    has_namespaces = any(namespace for namespace, _ in kinds)
    found = []
    for position, call in enumerate(reply.calls):
        namespace = None
        name = call.name
        if "." in name:
            group, member = name.split(".", 1)
            if has_namespaces:
                namespace, name = group, member
            elif (None, flat_name_of(group, member)) in kinds:
                name = flat_name_of(group, member)
        is_text = kinds.get((namespace, name)) == "custom"
        arguments = _as_free_text(call) if is_text else call.arguments
        call_id = f"call_{number}_{position}" if call.id is None else call.id
        found.append(AddressedCall(call_id, name, arguments, namespace, is_text))
    return found


def _as_free_text(call: ScriptedCall) -> str:
    """Return "SELECT 1" for `call("sql", query="SELECT 1")`."""
    if isinstance(call, KeywordCall):
        values = list(json.loads(call.arguments).values())
        if len(values) == 1 and isinstance(values[0], str):
            return values[0]
    return call.arguments


def tools_of(request: Json) -> Iterator[tuple[str | None, Json]]:
    """Yield each tool's namespace and its flat definition."""
    for tool in request.get("tools") or ():
        if tool.get("type") == "namespace":
            for member in tool["tools"]:
                yield tool["name"], member
        else:
            yield None, {**tool, **tool.get(tool.get("type"), {})}
