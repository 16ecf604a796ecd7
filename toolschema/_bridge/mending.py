"""Mend a reply or a stream for legacy code, so that it holds the one call that the model meant.

Calls are read by the code that `dispatch` uses, so the two take the same quirks.
"""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from .._wire.chat.messages import CUT_SHORT, pick_choice, read
from .._wire.chat.stream import StreamedChoice
from .._wire.fragments import ArgumentForwarder
from .._wire.mending import LONGEST_PLAIN_ID, Ids, bare_name, is_batch
from .._wire.plain import fields_of, plain
from .._wire.reply import Json
from .core import ABSENT, set_field, set_part

ATTACHED = "attached"
"""Where a `function_call` holds what the server put on the call and wants back: its signature."""


def mend_reply(reply: Any) -> Any:
    """Change it in place: the reply is new, and nobody else has seen it."""
    choices = fields_of(reply).get("choices") or []
    if choices:
        _join_split_choices(choices)
    for choice in choices:
        function = _read_only_call(fields_of(choice))
        if function:
            finish = _finish_for_call(fields_of(choice).get("finish_reason"))
            set_field(choice, "finish_reason", finish)
        if function or _has_call_keys(fields_of(choice).get("message")):
            set_part(choice, "message", tool_calls=ABSENT, function_call=function or ABSENT)
    return reply


def _join_split_choices(choices: list[Any]) -> None:
    """Make one choice of a reply whose text and calls came in separate ones."""
    joined = pick_choice(choices)
    if joined.get("message") is not fields_of(choices[0]).get("message"):
        del choices[1:]
        set_part(choices[0], "message", **joined["message"])
        set_field(choices[0], "finish_reason", joined["finish_reason"])


def _read_only_call(choice: Mapping[str, Any]) -> Json | None:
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
    extras = {} if call.kind == "legacy" else _attached_to(call.source)
    return {"name": call.name, "arguments": arguments, **extras}


def _attached_to(entry: Json) -> Json:
    """Return the extra key for a `function_call` whose entry had more than the usual fields."""
    known = ("id", "type", "index", "function")
    kept = {key: value for key, value in entry.items() if value and key not in known}
    if len(str(entry.get("id"))) > LONGEST_PLAIN_ID:
        kept["id"] = entry["id"]
    return {ATTACHED: kept} if kept else {}


def restore_attached(messages: list[Json]) -> list[Json]:
    """Put back on each call what the server had attached to it."""
    for message in messages:
        for call in message.get("tool_calls") or ():
            kept = dict(call.get("function", {}).pop(ATTACHED, None) or {})
            call.update({**kept, **call, "id": call["id"] or kept.get("id", "")})
    return messages


def _finish_for_call(finish: Any) -> Any:
    """Return OpenAI's word for the end of a reply with a call. Some servers have their own."""
    return finish if finish in (*CUT_SHORT, "stop") else "tool_calls"


def _has_call_keys(message: Any) -> bool:
    return any(fields_of(message).get(key) is not None for key in ("tool_calls", "function_call"))


# Streams


class ChunkMender:
    """A reader that turns `tool_calls` fragments into `function_call` deltas."""

    def __init__(self) -> None:
        self._writers: dict[str, _CallWriter] = {}  # by the index of the choice

    def add(self, chunk: Any) -> list[Any]:
        """Return the chunks that are ready to pass on."""
        fields = fields_of(chunk)
        choices = fields.get("choices") or []
        had_fragments = any(map(_has_fragments, choices))
        ready = []
        for choice in choices:
            ready += self._convert_choice(chunk, choice)
        # A chunk that had nothing but fragments, which are now held back, is left out.
        has_more = any(map(_has_content, choices)) or "error" in fields or fields.get("usage")
        if has_more or not had_fragments:
            ready.append(chunk)
        return ready

    def rest(self) -> list[Any]:
        """Return what a stream with no finish reason has left unsaid."""
        chunks: list[Any] = []
        for writer in self._writers.values():
            if not writer.is_finished:
                writer.is_finished = True
                chunks += map(writer.write_chunk, writer.take_rest())
        return chunks

    def _convert_choice(self, chunk: Any, choice: Any) -> list[Any]:
        """Change a choice in place, and return the chunks that must go before its own."""
        data = fields_of(choice)
        index = str(data.get("index") or 0)
        if index not in self._writers:
            self._writers[index] = _CallWriter()
        writer = self._writers[index]
        finish = data.get("finish_reason")
        has_fragments = _has_fragments(choice)
        writer.choice.add(data)
        if has_fragments and writer.template is None:
            writer.template = _copy_without_content(chunk, choice)

        is_repeated_finish = writer.is_finished and (writer.is_open or not has_fragments)
        deltas = []
        if finish or (writer.is_finished and has_fragments):
            deltas = writer.take_rest()
        elif has_fragments:
            deltas = writer.take_ready()
        if finish:
            writer.is_finished = True
            if is_repeated_finish:  # legacy code runs the call at each finish reason that it sees
                finish = None
            elif any(each.is_open for each in self._writers.values()):
                finish = _finish_for_call(finish)
            set_field(choice, "finish_reason", finish)

        # The last delta goes in this chunk, in place of its fragments.
        last = deltas.pop() if has_fragments and deltas else ABSENT
        if _has_call_keys(data.get("delta")):
            set_part(choice, "delta", tool_calls=ABSENT, function_call=last)
        return [writer.write_chunk(delta) for delta in deltas]


class _CallWriter:
    """Writes one choice's call as `function_call` deltas, as far as no fragment can change it."""

    def __init__(self) -> None:
        self.choice = StreamedChoice()
        self.template: Any = None
        """A chunk of this choice alone, from which others are made."""
        self.is_open = False
        """Whether the call's name has gone out."""
        self.is_finished = False
        self._opened_empty: bool | None = None
        self._attached: Any = None
        self._forwarder = ArgumentForwarder()

    def take_ready(self) -> list[Json]:
        """Return the deltas that can go out now."""
        calls = self.choice.function_calls()
        if not calls:
            return []
        call = calls[0]
        if self._opened_empty is None:
            self._opened_empty = not call.pieces
        if len(calls) > 1 or not call.name or is_batch(call.name):
            return []
        text = self._forwarder.take_ready(call.pieces)
        if not text:
            return []
        function = {"name": bare_name(call.name), "arguments": text}
        if not self.is_open:
            function.update(_attached_to(call.write_entry("")))
        return self._write_deltas(function)

    def take_rest(self) -> list[Json]:
        """Return the deltas that complete the call, once the choice has ended."""
        function = _read_only_call(self.choice.assemble())
        if function is None:
            return []
        function["arguments"] = self._forwarder.take_rest(function["arguments"])
        return self._write_deltas(function)

    def write_chunk(self, delta: Json) -> Any:
        chunk = deepcopy(self.template)
        set_part(fields_of(chunk)["choices"][0], "delta", function_call=delta)
        return chunk

    def _write_deltas(self, function: Json) -> list[Json]:
        """Leave out the name and the signature, if they have gone out already."""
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


def _has_fragments(choice: Any) -> bool:
    delta = fields_of(fields_of(choice).get("delta"))
    return bool(delta.get("tool_calls") or delta.get("function_call"))


def _has_content(choice: Any) -> bool:
    delta = fields_of(fields_of(choice).get("delta"))
    said = (value for key, value in delta.items() if key != "role" and not key.startswith("_"))
    return bool(fields_of(choice).get("finish_reason")) or any(said)


def _copy_without_content(chunk: Any, choice: Any) -> Any:
    """Return a chunk of the same type that has only this choice, with an empty delta."""
    blank = deepcopy(chunk)
    only = deepcopy(choice)
    set_part(only, "delta", **dict.fromkeys(fields_of(fields_of(only)["delta"]), ABSENT))
    set_field(only, "finish_reason", None)
    set_field(blank, "choices", [only])
    if fields_of(blank).get("usage"):
        set_field(blank, "usage", None)
    return blank
