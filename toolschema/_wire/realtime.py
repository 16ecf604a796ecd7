"""The Realtime API, for definitions and `dispatch`. A reply is a `response.done` event."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .functions.definitions import natural
from .mending import Calls, Ids, sendable_function
from .parts import base64_in, text_in, written
from .plain import fields, plain
from .reply import BROKE_OFF, Answer, Json, Reply

if TYPE_CHECKING:
    from .._define.tool import Tool
    from .._records import Part

logger = logging.getLogger("toolschema")

TITLE = "Realtime API"
_OBJECT = "realtime.response"
_ONE_AT_A_TIME = "A Realtime connection has many replies. Dispatch each response.done event."


def definitions(tools: Sequence[Tool]) -> list[Json]:
    return [{"type": "function", **natural(tool, "parameters")} for tool in tools]


def choice(tool: Tool) -> Json:
    return {"type": "function", "name": tool.name}


def recognise(data: Any) -> Json | None:
    top = fields(data)
    if top.get("type") == "response.done":
        top = fields(top.get("response"))
    elif top.get("object") != _OBJECT:
        return None
    kept = {key: plain(top.get(key)) for key in ("id", "status", "status_details", "usage")}
    return {**kept, "object": _OBJECT, "output": plain(top.get("output") or [])}


def read(body: Json, ids: Ids) -> Reply:
    # An interrupted call may look whole, but the user has spoken over it.
    truncated = body["status"] != "completed"
    if body["status"] == "failed":
        logger.warning("The Realtime response failed: %.500r", body["status_details"])
    items, calls, said = [], Calls(ids), ""
    for item in map(fields, body["output"]):
        if item.get("type") == "function_call":
            for call in calls.add(dict(item), item, item.get("call_id")):
                call.cut = truncated or item.get("status") in ("incomplete", "in_progress")
                items.append({**sendable_function(call, item), "call_id": call.id})
        else:
            items.append(dict(item))
            for part in map(fields, item.get("content") or ()):
                said += part.get("text") or part.get("transcript") or ""
    return Reply(
        body, items, calls.found, [], ids.given, said or None, None, truncated, write_results
    )


def write_results(answers: Sequence[Answer]) -> list[Json]:
    """Return items for `conversation.item.create`. An output is only text, so files follow."""
    items: list[Json] = []
    attached: list[Json] = []
    for answer in answers:
        text, forms = written(answer, _content)
        items.append({"type": "function_call_output", "call_id": answer.id, "output": text})
        for part, form in forms:
            attached += [{"type": "input_text", "text": f"{part.name}, from {answer.id}:"}, form]
    return [*items, {"type": "message", "role": "user", "content": attached}] if attached else items


def _content(part: Part) -> Json | None:
    if part.media_type in ("image/png", "image/jpeg") and base64_in(part):
        return {"type": "input_image", "image_url": part.url}
    return {"type": "input_text", "text": text} if (text := text_in(part)) else None


def assembler(event: Any) -> _Events | None:
    data = fields(event)
    kind = str(data.get("type"))
    if kind in ("session.created", "session.updated"):  # reading on would never end
        raise TypeError(_ONE_AT_A_TIME)
    is_ours = "event_id" in data and "." in kind and "sequence_number" not in data
    return _Events() if is_ours or fields(data.get("response")).get("object") == _OBJECT else None


class _Events:
    """The events of one response. Only the last says whether its calls may run."""

    def __init__(self) -> None:
        self._done: Json | None = None

    def add(self, event: Any) -> str | None:
        data = fields(event)
        if data.get("type") == "response.done":
            if self._done:
                raise TypeError(_ONE_AT_A_TIME)
            self._done = recognise(event)
        is_text = str(data.get("type")).endswith(("text.delta", "audio_transcript.delta"))
        return data.get("delta") if is_text else None

    def absorb(self, error: Exception, source: Any) -> bool:
        return False

    def whole(self) -> Json:
        return self._done or {"object": _OBJECT, "status": BROKE_OFF}
