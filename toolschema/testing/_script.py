"""What the scripted model says."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from .._define.toolbox import flat_name
from .._wire.reply import Json

CREATED = 1_700_000_000
FAILURE = "A scripted failure."
_PIECE = 6


@dataclass(frozen=True)
class ScriptedCall:
    """A call. `arguments` is sent as it is, so it may be broken JSON, or free text."""

    name: str
    arguments: str = "{}"
    id: str | None = None


class KeywordCall(ScriptedCall):
    """From `call`. To a free-text tool, its one argument is sent as the text."""

    __hash__ = ScriptedCall.__hash__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ScriptedCall) and vars(self) == vars(other)


def call(name: str, /, **arguments: Any) -> ScriptedCall:
    """Script a call to a tool. One in a namespace is named as in "crm.delete"."""
    return KeywordCall(name, json.dumps(arguments, ensure_ascii=False))


@dataclass(frozen=True)
class Reply:
    """A reply in full.

    Attributes:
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


def pieces(text: str | None) -> list[str]:
    """Cut text up for a stream."""
    return [text[start : start + _PIECE] for start in range(0, len(text), _PIECE)] if text else []


# Give scripted calls the form in which a request offered their tools, so one script fits all.


class Addressed(NamedTuple):
    id: str
    name: str
    arguments: str
    namespace: str | None
    is_text: bool


def offers(request: Json) -> Iterator[tuple[str | None, Json]]:
    """Yield each tool's namespace and its flat definition."""
    for tool in request.get("tools") or ():
        if tool.get("type") == "namespace":
            yield from ((tool["name"], member) for member in tool["tools"])
        else:
            yield None, {**tool, **tool.get(tool.get("type"), {})}


def addressed(request: Json, reply: Reply, number: int) -> list[Addressed]:
    kinds = {(group, tool.get("name")): tool.get("type") for group, tool in offers(request)}
    found = []
    for position, call in enumerate(reply.calls):
        group, name, arguments = None, call.name, call.arguments
        if "." in name and any(namespace for namespace, _ in kinds):
            group, name = name.split(".", 1)
        elif "." in name and (None, flat := flat_name(*name.split(".", 1))) in kinds:
            name = flat
        is_text = kinds.get((group, name)) == "custom"
        if is_text and isinstance(call, KeywordCall):
            values = list(json.loads(arguments).values())
            arguments = values[0] if list(map(type, values)) == [str] else arguments
        call_id = f"call_{number}_{position}" if call.id is None else call.id
        found.append(Addressed(call_id, name, arguments, group, is_text))
    return found
