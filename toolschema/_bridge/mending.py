"""Mends a whole reply, so that it holds the one call that the model meant.

Calls are read by the code that `dispatch` uses, so the two take the same quirks.
"""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from .._wire.chat.messages import CUT_SHORT, chosen, read
from .._wire.chat.stream import StreamedChoice
from .._wire.fragments import Forwarder
from .._wire.mending import LONGEST_PLAIN_ID, Ids, bare_name, is_batch
from .._wire.plain import fields_of, plain
from .._wire.reply import Json
from .core import ABSENT, change, put

ATTACHED = "attached"
"""Where a `function_call` holds what the server put on the call and wants back: its signature."""


def mend_reply(reply: Any) -> Any:
    """Change it in place: the reply is new, and nobody else has seen it."""
    choices = fields_of(reply).get("choices") or []
    whole = chosen(choices) if choices else {}
    if choices and whole.get("message") is not fields_of(choices[0]).get("message"):
        del choices[1:]  # they were parts of one reply
        change(choices[0], "message", **whole["message"])
        put(choices[0], "finish_reason", whole["finish_reason"])
    for choice in choices:
        function = function_call(fields_of(choice))
        if function:
            put(choice, "finish_reason", finish_of_call(fields_of(choice).get("finish_reason")))
        if function or has_call_keys(fields_of(choice).get("message")):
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
    return any(fields_of(message).get(key) is not None for key in ("tool_calls", "function_call"))


# Mends a stream, so that it holds the one call that the model meant, and one finish reason.


class _Call:
    """One choice's call, said as far as no later fragment can change it."""

    def __init__(self) -> None:
        self.choice = StreamedChoice()
        self.template: Any = None
        """A chunk of this choice alone, from which others are made."""
        self.is_open = self.is_finished = False
        self._opened_empty: bool | None = None
        self._attached: Any = None
        self._arguments = Forwarder()

    def ahead(self) -> list[Json]:
        """Return the `function_call` deltas that can go out now."""
        slots = self.choice.slots()
        if slots and self._opened_empty is None:
            self._opened_empty = not slots[0].pieces
        if len(slots) != 1 or not slots[0].name or is_batch(slots[0].name):
            return []
        if not (text := self._arguments.ahead(slots[0].pieces)):
            return []
        extras = {} if self.is_open else attached(slots[0].with_arguments(""))
        return self._deltas({"name": bare_name(slots[0].name), "arguments": text, **extras})

    def rest(self) -> list[Json]:
        function = function_call(self.choice.whole())
        if function is None:
            return []
        return self._deltas({**function, "arguments": self._arguments.rest(function["arguments"])})

    def _deltas(self, function: Json) -> list[Json]:
        if function.get(ATTACHED) == self._attached:
            function.pop(ATTACHED, None)
        self._attached = function.get(ATTACHED, self._attached)
        if self.is_open:
            del function["name"]
            return [function] if any(function.values()) else []
        self.is_open = True
        if self._opened_empty and function["arguments"]:  # code may read only the name here
            return [{**function, "arguments": ""}, {"arguments": function["arguments"]}]
        return [function]


class ChunkMender:
    def __init__(self) -> None:
        self._calls: dict[str, _Call] = {}

    def add(self, chunk: Any) -> list[Any]:
        """Return the chunks that are ready to pass on."""
        choices = fields_of(chunk).get("choices") or []
        had_fragments = any(_has_fragments(choice) for choice in choices)
        before = [made for choice in choices for made in self._convert(chunk, choice)]
        is_kept = any(map(_says_something, choices)) or "error" in fields_of(chunk)
        is_spent = had_fragments and not is_kept and not fields_of(chunk).get("usage")
        return before if is_spent else [*before, chunk]

    def rest(self) -> list[Any]:
        """Return what a stream with no finish reason has left unsaid."""
        unfinished = [call for call in self._calls.values() if not call.is_finished]
        for call in unfinished:
            call.is_finished = True
        return [_chunk(call, function) for call in unfinished for function in call.rest()]

    def _convert(self, chunk: Any, choice: Any) -> list[Any]:
        """Change a choice in place, and return the chunks that must go before its own."""
        data = fields_of(choice)
        if (index := str(data.get("index") or 0)) not in self._calls:
            self._calls[index] = _Call()
        call, finish = self._calls[index], data.get("finish_reason")
        has_fragments = _has_fragments(choice)
        call.choice.add(data)
        if has_fragments and call.template is None:
            call.template = _blank_copy(chunk, choice)
        is_repeat = call.is_finished and (call.is_open or not has_fragments)
        if finish or (call.is_finished and has_fragments):
            functions = call.rest()
        else:
            functions = call.ahead() if has_fragments else []
        if finish:
            call.is_finished = True
            has_call = any(each.is_open for each in self._calls.values())
            # Legacy code runs the call when it sees the finish reason, so it must see only one.
            reason = finish_of_call(finish) if has_call else finish
            put(choice, "finish_reason", None if is_repeat else reason)
        own = functions.pop() if has_fragments and functions else ABSENT
        if has_call_keys(data.get("delta")):
            change(choice, "delta", tool_calls=ABSENT, function_call=own)
        return [_chunk(call, function) for function in functions]


def _has_fragments(choice: Any) -> bool:
    delta = fields_of(fields_of(choice).get("delta"))
    return bool(delta.get("tool_calls") or delta.get("function_call"))


def _says_something(choice: Any) -> bool:
    delta = fields_of(fields_of(choice).get("delta"))
    said = (value for key, value in delta.items() if key != "role" and not key.startswith("_"))
    return bool(fields_of(choice).get("finish_reason")) or any(said)


def _blank_copy(chunk: Any, choice: Any) -> Any:
    blank, only = deepcopy(chunk), deepcopy(choice)
    change(only, "delta", **dict.fromkeys(fields_of(fields_of(only)["delta"]), ABSENT))
    put(only, "finish_reason", None)
    put(blank, "choices", [only])
    if fields_of(blank).get("usage"):
        put(blank, "usage", None)
    return blank


def _chunk(call: _Call, function: Json) -> Any:
    chunk = deepcopy(call.template)
    choice = fields_of(chunk)["choices"][0]
    change(choice, "delta", function_call=function)
    return chunk
