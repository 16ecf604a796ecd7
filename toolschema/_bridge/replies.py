"""A reply in legacy terms, as the same kind of object that it came as.

Calls are read by the code that `dispatch` uses, so the two take the same quirks.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._wire.chat.replies import CUT_SHORT, chosen, read
from .._wire.mending import LONGEST_PLAIN_ID, Ids
from .._wire.plain import fields, plain
from .._wire.reply import Json

ATTACHED = "attached"
"""Where a `function_call` holds what the server put on the call and wants back: its signature."""


def legacy_reply(reply: Any, forced: bool) -> Any:
    """Convert in place: the reply is new, and nobody else has seen it.

    `forced` says that the request named the function to call.
    """
    choices = fields(reply).get("choices") or []
    whole = chosen(choices) if choices else {}
    if choices and whole.get("message") is not fields(choices[0]).get("message"):
        del choices[1:]  # they were parts of one reply
        put(choices[0], "message", rebuilt(fields(choices[0])["message"], whole["message"]))
        put(choices[0], "finish_reason", whole["finish_reason"])
    for choice in choices:
        message, finish = fields(choice).get("message"), fields(choice).get("finish_reason")
        function = function_call(fields(choice))
        if (legacy := legacy_finish(finish, bool(function), forced)) != finish:
            put(choice, "finish_reason", legacy)
        if function or has_call_keys(message):
            changes: Json = {"tool_calls": ABSENT, "function_call": function or ABSENT}
            if function and not fields(message).get("content"):
                changes["content"] = None  # legacy code tells a call from text by this
            put(choice, "message", rebuilt(message, changes))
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


def legacy_finish(finish: Any, has_call: bool, forced: bool) -> Any:
    if not has_call:
        return "stop" if finish in ("tool_calls", "function_call") else finish
    # Some servers end every call with "stop", which the legacy API kept for a forced one.
    return finish if finish in CUT_SHORT or (forced and finish == "stop") else "function_call"


def has_call_keys(message: Any) -> bool:
    return any(fields(message).get(key) is not None for key in ("tool_calls", "function_call"))


ABSENT = object()


def rebuilt(message: Any, changes: Json) -> Any:
    """Return a message or a delta of the same type, with keys changed or made `ABSENT`."""
    kind: Any = dict if message is None else type(message)
    own = message if isinstance(message, dict) else plain(message, partial=True) or {}
    data = {key: value for key, value in {**own, **changes}.items() if value is not ABSENT}
    if issubclass(kind, dict):
        return kind.construct_from(data) if hasattr(kind, "construct_from") else data  # 0.28
    # The SDK's `construct` builds the nested objects too, and validates nothing.
    return kind.construct(**data) if kind.__module__.startswith("openai.") else kind(**data)


def put(target: Any, key: str, value: Any) -> None:
    if isinstance(target, dict):
        target[key] = value
    else:
        setattr(target, key, value)
