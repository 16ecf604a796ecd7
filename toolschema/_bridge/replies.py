"""Mends a whole reply, so that it holds the one call that the model meant.

Calls are read by the code that `dispatch` uses, so the two take the same quirks.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._wire.chat.replies import CUT_SHORT, chosen, read
from .._wire.mending import LONGEST_PLAIN_ID, Ids
from .._wire.plain import fields, plain
from .._wire.reply import Json
from .core import ABSENT, change, put

ATTACHED = "attached"
"""Where a `function_call` holds what the server put on the call and wants back: its signature."""


def mend_reply(reply: Any) -> Any:
    """Change it in place: the reply is new, and nobody else has seen it."""
    choices = fields(reply).get("choices") or []
    whole = chosen(choices) if choices else {}
    if choices and whole.get("message") is not fields(choices[0]).get("message"):
        del choices[1:]  # they were parts of one reply
        change(choices[0], "message", **whole["message"])
        put(choices[0], "finish_reason", whole["finish_reason"])
    for choice in choices:
        function = function_call(fields(choice))
        if function:
            put(choice, "finish_reason", finish_of_call(fields(choice).get("finish_reason")))
        if function or has_call_keys(fields(choice).get("message")):
            change(choice, "message", tool_calls=ABSENT, function_call=function or ABSENT)
    return reply


def function_call(choice: Mapping[str, Any]) -> Json | None:
    """Return the one call of a whole choice. Broken arguments are the caller's to deal with."""
    message = plain(choice.get("message")) or {}
    only = {"message": message, "finish_reason": plain(choice.get("finish_reason"))}
    calls = read({"choices": [only]}, Ids()).calls
    if len(calls) > 1:
        raise RuntimeError(
            f"The model made several calls in one reply ({', '.join(c.name for c in calls)}), but "
            "legacy code can take only one. The server does not honour parallel_tool_calls=False: "
            "move this request to `tools` and answer every call."
        )
    if not calls:
        return None
    call = calls[0]
    # Arguments that never came must not read as a call on the defaults.
    arguments = "" if call.cut and call.arguments == "{}" else call.arguments
    extras = {} if call.kind == "legacy" else attached(call.source)
    return {"name": call.name, "arguments": arguments, **extras}


def attached(entry: Json) -> Json:
    known = ("id", "type", "index", "function")
    kept = {key: value for key, value in entry.items() if value and key not in known}
    if len(str(entry.get("id"))) > LONGEST_PLAIN_ID:
        kept["id"] = entry["id"]
    return {ATTACHED: kept} if kept else {}


def restore_attached(messages: list[Json]) -> list[Json]:
    """Put back on each call what `attached` took from it."""
    for message in messages:
        for call in message.get("tool_calls") or ():
            kept = dict(call.get("function", {}).pop(ATTACHED, None) or {})
            call.update({**kept, **call, "id": call["id"] or kept.get("id", "")})
    return messages


def finish_of_call(finish: Any) -> Any:
    """Return OpenAI's word for the end of a reply with a call. Some servers have their own."""
    return finish if finish in (*CUT_SHORT, "stop") else "tool_calls"


def has_call_keys(message: Any) -> bool:
    return any(fields(message).get(key) is not None for key in ("tool_calls", "function_call"))
