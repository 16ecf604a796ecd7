"""A scripted reply as the Realtime API's `response.done` event."""

from __future__ import annotations

from .._wire.reply import Json
from ._addressing import addressed
from ._script import Reply

_STATUSES = {
    "length": "incomplete",
    "content_filter": "incomplete",
    "cancelled": "cancelled",
    "error": "failed",
}


def done(session: Json, reply: Reply, number: int) -> Json:
    output: list[Json] = []
    if text := reply.refusal or reply.text:
        content = [{"type": "output_text", "text": text}]
        output.append({"type": "message", "role": "assistant", "content": content})
    for call in addressed(session, reply, number):
        names = {"call_id": call.id, "name": call.name}
        output.append({"type": "function_call", **names, "arguments": call.arguments})
    common = {"object": "realtime.item", "status": "completed"}
    response = {
        "id": f"resp_{number}",
        "object": "realtime.response",
        "status": _STATUSES.get(reply.finish_reason or "", "completed"),
        "output": [{"id": f"item_{number}_{i}", **common, **item} for i, item in enumerate(output)],
        "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
    }
    return {"type": "response.done", "event_id": f"event_{number}", "response": response}
