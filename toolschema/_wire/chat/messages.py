"""Read a Chat Completions reply, and write the messages that answer it.

    {"role": "assistant", "tool_calls": [ENTRY, ...]}
    {"role": "tool", "tool_call_id": "call_1", "content": "3"}

An entry is `{"id": "call_1", "type": "function", "function": {"name": ..., "arguments": ...}}`,
or for free text has `"custom": {"name": ..., "input": ...}`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..mending import (
    Calls,
    Ids,
    is_blank,
    is_whole,
    mend_arguments,
    sendable_function,
    sendable_name,
)
from ..plain import fields_of, holds_calls, list_or_empty, plain, text_of
from ..reply import (
    BROKE_OFF,
    PDF,
    CallResult,
    Json,
    ModelReply,
    RawCall,
    base64_in,
    is_image,
    text_in,
    write_parts,
)

if TYPE_CHECKING:
    from ..._records import Call, Part

MAX_ID = 40
"""The longest call id that OpenAI takes. Other servers issue longer ones, and want them back."""

CUT_SHORT = (
    "content_filter", "length", "max_tokens", "model_length", "error", "abort",
    "insufficient_system_resource", BROKE_OFF,
)  # fmt: skip
"""The finish reasons of a reply that is not whole, the gravest first."""

UNFINISHED = "toolschema_unfinished"
"""The key with which an assembler marks a free-text call that may lack its end."""

# No standard names the reasoning, and some servers send the same words under two of these.
_REASONING_KEYS = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")


def recognise(data: Any) -> Json | None:
    """Return a completion, a choice or a message as a plain completion with one choice."""
    top = fields_of(data)
    choices = top.get("choices")
    completion: Mapping[str, Any] = {}
    if isinstance(choices, (list, tuple)) and choices:
        completion = top
        choice = pick_choice(choices)
    elif "message" in top:
        choice = top
    elif _is_assistant_message(top):
        choice = {"message": data}
    else:
        return None
    message = plain(choice.get("message"))
    if not isinstance(message, dict) or holds_calls(message.get("content")):
        return None
    return {
        "id": completion.get("id"),
        "choices": [{"message": message, "finish_reason": plain(choice.get("finish_reason"))}],
        "usage": plain(completion.get("usage")),
    }


def _is_assistant_message(data: Mapping[str, Any]) -> bool:
    if data.get("type") is not None:  # a Responses item, or an Anthropic message
        return False
    if "role" in data:
        return bool(data["role"] == "assistant")
    return "tool_calls" in data or "function_call" in data


def pick_choice(choices: Sequence[Any]) -> Mapping[str, Any]:
    """Return the first choice, with the calls that some servers put in choices of their own.

    Choices are otherwise alternatives, of which only one may run.
    """
    first = fields_of(choices[0])
    if len(choices) == 1 or _entries_of(first):
        return first
    if first.get("finish_reason") not in ("tool_calls", BROKE_OFF, None):
        return first
    others = [choice for choice in map(fields_of, choices[1:]) if _entries_of(choice)]
    if not others:
        return first

    message: Json = {}
    for choice in reversed([first, *others]):  # so that the earliest value wins
        for key, value in plain(fields_of(choice.get("message"))).items():
            if value:
                message[key] = value
    message["tool_calls"] = []
    for choice in others:
        message["tool_calls"] += _entries_of(choice)
    finishes = [choice.get("finish_reason") for choice in others]
    gravest = next((reason for reason in CUT_SHORT if reason in finishes), None)
    return {"message": message, "finish_reason": gravest or finishes[-1]}


def _entries_of(choice: Mapping[str, Any]) -> list[Any]:
    entries = fields_of(choice.get("message")).get("tool_calls")
    if isinstance(entries, dict):  # one call, without its list
        return [entries]
    return list_or_empty(entries)


def read(body: Json, ids: Ids) -> ModelReply:
    """Find a reply's calls, and rebuild its message so that the API takes it back."""
    choice = body["choices"][0]
    finish = choice["finish_reason"]
    message = {**choice["message"], "role": "assistant"}
    message.pop("tool_calls", None)
    function_call = message.pop("function_call", None)

    reader = _EntryReader(ids, finish)
    for entry in _entries_of(choice):
        if entry and isinstance(entry, dict):
            reader.add(entry)
    calls = reader.calls.functions
    all_calls = reader.calls.all_calls
    if reader.entries:
        message["tool_calls"] = reader.entries
    elif isinstance(function_call, dict) and not is_blank(function_call):
        call = _read_legacy_call(function_call, ids, finish)
        message["function_call"] = call.in_history
        calls = all_calls = [call]

    _mark_cut_calls(all_calls, finish)
    _tidy_message(message)
    return ModelReply(
        body=body,
        messages=[message],
        calls=calls,
        foreign=reader.foreign,
        ids=ids.given,
        text=text_of(message.get("content")),
        refusal=message.get("refusal"),
        truncated=finish in CUT_SHORT,
        write_results=write_results,
        all_calls=all_calls,
    )


class _EntryReader:
    """Reads the entries of `tool_calls` into calls, and into mended entries for the history."""

    def __init__(self, ids: Ids, finish: Any) -> None:
        self.calls = Calls(ids)
        self.entries: list[Json] = []
        self.foreign: list[str] = []
        self._ids = ids
        self._finish = finish

    def add(self, entry: Json) -> None:
        if not is_other_kind(entry):
            self._add_function(entry)
        elif fields_of(entry.get("custom")):
            self._add_free_text(entry)
        else:  # a kind of tool that only the caller knows
            call_id = self._ids.take(entry.get("id"))
            self.foreign.append(call_id)
            self._keep(entry, {"id": call_id})

    def _add_function(self, entry: Json) -> None:
        function = fields_of(entry.get("function"))
        # Some servers put an empty call on every plain answer. It is dropped, unless it has an id
        # and the finish reason says that a tool was called.
        is_meant_as_call = entry.get("id") and self._finish == "tool_calls"
        if is_blank(function) and not is_meant_as_call:
            self._ids.skip()
            return
        for call in self.calls.add(entry, function, entry.get("id")):
            call.cut = _may_be_cut(function, self._finish)
            call.in_history = sendable_function(call, function)
            self._keep(entry, {"id": call.id, "type": "function", "function": call.in_history})

    def _add_free_text(self, entry: Json) -> None:
        custom = fields_of(entry["custom"])
        call_id = self._ids.take(entry.get("id"))
        call = self.calls.add_text(entry, custom, entry.get("id"))
        if call is None:
            return
        call.id = call_id
        # Unlike JSON, text does not show whether it is whole.
        never_began = self._finish in CUT_SHORT and not call.arguments
        call.cut = never_began or self._finish == BROKE_OFF or UNFINISHED in entry
        call.in_history = {**custom, "name": sendable_name(call.name), "input": call.arguments}
        self.foreign.append(call_id)
        self._keep(entry, {"id": call_id, "type": "custom", "custom": call.in_history})

    def _keep(self, entry: Json, changes: Json) -> None:
        """Add an entry to the history with any keys of the server's own, such as a signature."""
        kept = {**entry, **changes}
        kept.pop("index", None)
        kept.pop(UNFINISHED, None)
        self.entries.append(kept)


def _read_legacy_call(function_call: Json, ids: Ids, finish: Any) -> RawCall:
    call, *others = Calls(ids).add(function_call, function_call, server_id=None)
    if others:  # a batch, but this form has no place for several calls
        call = RawCall(call.id, function_call["name"], "{}", function_call, server_id=None)
    call.kind = "legacy"
    call.cut = _may_be_cut(function_call, finish)
    call.in_history = sendable_function(call, function_call)
    return call


def is_other_kind(entry: Mapping[str, Any]) -> bool:
    """Whether this is a call to something other than a function, such as a custom tool."""
    if entry.get("function"):
        return False
    return "custom" in entry or (entry.get("type") or "function") != "function"


def _may_be_cut(function: Mapping[str, Any], finish: Any) -> bool:
    """Whether the reply may have ended before these arguments did.

    Calls may be streamed side by side, so it is not only the last that an early end can cut.
    """
    if finish == BROKE_OFF:
        return not is_whole(mend_arguments(function.get("arguments")))
    return finish in CUT_SHORT and function.get("arguments") in (None, "")


def _mark_cut_calls(calls: list[RawCall], finish: Any) -> None:
    """Mark the calls that the finish reason puts in doubt, however whole they look."""
    if finish == "content_filter":
        for call in calls:
            call.cut = True
    elif calls and finish in CUT_SHORT and finish != BROKE_OFF:
        calls[-1].cut = True


def _tidy_message(message: Json) -> None:
    """Settle the empty values on which streamed and whole replies differ."""
    for key in ("content", "refusal", "annotations"):
        if key in message and not message[key]:
            del message[key]
    if "tool_calls" not in message and "function_call" not in message:
        message.setdefault("content", "")
    audio = message.get("audio")
    if isinstance(audio, dict) and "id" in audio:
        message["audio"] = {"id": audio["id"]}


def final_text(reply: ModelReply) -> str:
    return reply.text or ""


def reasoning_in(data: Any, has_begun: bool) -> str:
    for choice in map(fields_of, fields_of(data).get("choices") or ()):
        if not choice.get("index"):
            return _reasoning_of(fields_of(choice.get("delta") or choice.get("message")))
    return ""


def _reasoning_of(message: Mapping[str, Any]) -> str:
    for key in _REASONING_KEYS:
        if words := _words_in(message.get(key)):
            return words
    parts = list_or_empty(message.get("content"))
    return _words_in([fields_of(part).get("thinking") for part in parts])


def _words_in(value: Any) -> str:
    """Return the text of a string, a block of reasoning, or a list of either."""
    if isinstance(value, list):
        return "".join(map(_words_in, value))
    if block := fields_of(value):
        return _words_in(block.get("text") or block.get("thinking") or block.get("summary"))
    return value if isinstance(value, str) else ""


# Writing


def write_results(results: Sequence[CallResult]) -> list[Json]:
    messages: list[Json] = []
    # A result can hold only text, and nothing may stand between results, so files come after.
    attachments: list[Json] = []
    for result in results:
        text, files = write_parts(result, _write_part)
        if result.call.kind == "legacy":
            name = sendable_name(result.call.name)
            messages.append({"role": "function", "name": name, "content": text})
        else:
            messages.append({"role": "tool", "tool_call_id": result.id, "content": text})
        for part, content in files:
            attachments.append({"type": "text", "text": f"{part.name}, from {result.id}:"})
            attachments.append(content)
    if attachments:
        messages.append({"role": "user", "content": attachments})
    return messages


def _write_part(part: Part) -> Json | None:
    if is_image(part):
        return {"type": "image_url", "image_url": {"url": part.url}}
    if part.media_type == PDF and base64_in(part):
        return {"type": "file", "file": {"filename": part.name, "file_data": part.url}}
    if text := text_in(part):
        return {"type": "text", "text": text}
    return None


def write_lone_call(call: Call, *, is_text: bool) -> Json:
    """Return an assistant message that holds just this call."""
    name = f"{call.namespace}.{call.name}" if call.namespace else call.name
    if is_text:
        entry = {"id": call.id, "type": "custom", "custom": {"name": name, "input": call.raw}}
    else:
        entry = {"id": call.id, "function": {"name": name, "arguments": call.raw}}
    return {"role": "assistant", "tool_calls": [entry]}
