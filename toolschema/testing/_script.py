"""What the scripted model says."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ScriptedCall:
    """A call. `arguments` is sent as it is, so it may be broken JSON."""

    name: str
    arguments: str = "{}"
    id: str | None = None


def call(name: str, /, **arguments: Any) -> ScriptedCall:
    """Script a call to a tool."""
    return ScriptedCall(name, json.dumps(arguments, ensure_ascii=False))


@dataclass(frozen=True)
class Reply:
    """A reply in full.

    Attributes:
        finish_reason: "length" or "content_filter" cuts it short, on either API. On Responses,
            "error" makes it fail after the HTTP status has been sent.
        status: An HTTP error to send instead, with `text` as its message.
        reasoning: On Responses, the summary of a reasoning item that comes first. A later request
            must then hold the reply with all of its item ids, or with none.
    """

    text: str | None = None
    calls: Sequence[ScriptedCall] = ()
    refusal: str | None = None
    finish_reason: str | None = None
    status: int = 200
    reasoning: str | None = None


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
