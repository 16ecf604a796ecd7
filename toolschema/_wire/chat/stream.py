"""Put Chat Completions chunks together into a completion.

A call arrives in fragments, which should be tied together by their index:

    {"index": 0, "id": "call_1", "function": {"name": "add", "arguments": ""}}
    {"index": 0, "function": {"arguments": '{"n": 1}'}}

Servers leave out, reuse or shift indexes and ids, so `CallFragments` weighs both, and the name.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fragments import join_arguments, piece_of
from ..mending import check_count, is_empty
from ..plain import fields_of, plain, text_of
from ..reply import BROKE_OFF, Json, PartialCall
from .deltas import join_pieces, merge_delta
from .messages import CUT_SHORT, UNFINISHED, is_other_kind

# The SDK's `.stream()` helper raises these instead of yielding the last chunk.
_CUT_BY = {"LengthFinishReasonError": "length", "ContentFilterFinishReasonError": "content_filter"}


def assembler_for(event: Any) -> ChatStream | None:
    choices = _chunk_in(event).get("choices")
    if not isinstance(choices, list):
        return None
    is_completion = any(fields_of(choice).get("message") for choice in choices)
    return None if is_completion else ChatStream()


def _chunk_in(event: Any) -> Mapping[str, Any]:
    data = fields_of(event)
    if data.get("type") == "chunk":  # the SDK's `.stream()` helper wraps each one
        return fields_of(data.get("chunk"))
    return data


class ChatStream:
    """The `Assembler` for Chat Completions."""

    def __init__(self) -> None:
        self._head: Json = {}
        self._choices = {"0": StreamedChoice()}
        self._has_had_content = False
        self._has_running_count = False
        self._is_ended_by_usage = False

    def add(self, event: Any) -> str | None:
        chunk = _chunk_in(event)
        for key in ("id", "usage"):
            if chunk.get(key):
                self._head[key] = chunk[key]
        text = ""
        for choice in map(fields_of, chunk.get("choices") or ()):
            index = str(choice.get("index") or 0)
            if index not in self._choices:
                self._choices[index] = StreamedChoice()
            piece = self._choices[index].add(choice)
            if piece and index == "0":
                text += piece
        self._note_usage(chunk)
        return text

    def _note_usage(self, chunk: Mapping[str, Any]) -> None:
        """Some servers end a stream with its usage, and never send a finish reason.

        Others put a running count in every chunk, and there it does not mark the end.
        """
        choices = chunk.get("choices") or ()
        has_content = any(map(_has_content, choices))
        usage = fields_of(chunk.get("usage"))
        if not (usage.get("completion_tokens") or usage.get("total_tokens")):
            if has_content:
                self._is_ended_by_usage = False
        elif not choices:
            self._is_ended_by_usage = self._has_had_content
        else:
            # A count that comes before the reply is over can only be a running one.
            goes_on_after_usage = has_content and self._is_ended_by_usage
            awaits_arguments = has_content and not all(call.pieces for call in self.calls())
            if not self._has_had_content or goes_on_after_usage or awaits_arguments:
                self._has_running_count = True
            self._is_ended_by_usage = not self._has_running_count
        if has_content:
            self._has_had_content = True

    def calls(self) -> list[PartialCall]:
        first = self._choices["0"]
        found = []
        for call in first.function_calls():
            found.append(PartialCall(call, call.id, call.name, call.pieces))
        for call in first.fragments.calls:
            if custom := fields_of(call.entry.get("custom")):
                pieces = custom.get("input") or []
                found.append(PartialCall(call, call.id, custom.get("name"), pieces, is_exact=True))
        return found

    def absorb_error(self, error: Exception, source: Any) -> bool:
        first = self._choices["0"]
        if reason := _CUT_BY.get(type(error).__name__):
            first.finish = reason
            return True
        if isinstance(error, ValueError) and hasattr(source, "until_done"):
            # The SDK's helper could not parse a strict tool's arguments, and withheld a chunk.
            snapshot = source.current_completion_snapshot.choices[0]
            first.finish = snapshot.finish_reason or "length"
            first.fragments = CallFragments()
            for index, entry in enumerate(plain(snapshot.message.tool_calls or [])):
                first.fragments.add({**entry, "index": index})
            return True
        return False

    def assemble(self) -> Json:
        choices = list(self._choices.values())
        if self._is_ended_by_usage and not any(each.finish or each.is_cut() for each in choices):
            has_calls = any(each.function_calls() or each.fragments.calls for each in choices)
            for choice in choices:
                choice.finish = "tool_calls" if has_calls else "stop"
        return {**self._head, "choices": [choice.assemble() for choice in choices]}


def _has_content(choice: Any) -> bool:
    delta = fields_of(fields_of(choice).get("delta"))
    return any(value for key, value in delta.items() if key != "role")


class StreamedChoice:
    """One choice of a completion, from its deltas so far."""

    def __init__(self) -> None:
        self.finish: Any = None
        self.fragments = CallFragments()
        self._message: Json = {"role": "assistant"}
        self._legacy_call = StreamedCall()

    def add(self, choice: Mapping[str, Any]) -> str | None:
        """Take this choice's part of a chunk, and return its text."""
        if self.finish not in CUT_SHORT:  # a later "stop" does not undo a "length"
            self.finish = choice.get("finish_reason") or self.finish
        delta = plain(fields_of(choice.get("delta")), partial=True)
        fragments = delta.pop("tool_calls", None)
        if not isinstance(fragments, list):
            fragments = [fragments]
        for fragment in fragments:
            if isinstance(fragment, dict):
                self.fragments.add(fragment)
        if function_call := delta.pop("function_call", None):
            self._legacy_call.add({"function": function_call})
        merge_delta(self._message, delta)
        return text_of(delta.get("content"))

    def function_calls(self) -> list[StreamedCall]:
        """Return the calls to functions so far, whether in `tool_calls` or `function_call`."""
        calls = [*self.fragments.calls, self._legacy_call]
        return [call for call in calls if call.has_function()]

    def is_cut(self) -> bool:
        """Whether the arguments of a call stop in the middle."""
        calls = self.function_calls()
        return any(join_arguments(call.pieces, finished=True) is None for call in calls)

    def assemble(self) -> Json:
        finished = bool(self.finish) and self.finish not in CUT_SHORT
        message = join_pieces(self._message)
        message["tool_calls"] = self.fragments.write_entries(finished)
        legacy = self._legacy_call
        if legacy.has_function():
            texts = join_arguments(legacy.pieces, finished=finished) or legacy.pieces
            message["function_call"] = legacy.write_entry("".join(texts))["function"]
        return {"message": message, "finish_reason": self.finish or BROKE_OFF}


class CallFragments:
    """Sorts the fragments of one message's `tool_calls` into calls."""

    def __init__(self) -> None:
        self.calls: list[StreamedCall] = []
        self._by_index: dict[str, StreamedCall] = {}
        self._by_id: dict[str, StreamedCall] = {}
        self._is_interleaved = False

    def add(self, fragment: Json) -> None:
        index = fragment.pop("index", None)
        call = self._find_call(fragment, index)
        if call is None or call.is_followed_by(fragment):
            call = StreamedCall()
            self.calls.append(call)
            check_count(len(self.calls))
        self._by_index[str(index)] = call
        if fragment.get("id"):
            self._by_id[str(fragment["id"])] = call
        if call is not self.calls[-1]:
            self._is_interleaved = True
        call.add(fragment)

    def _find_call(self, fragment: Json, index: Any) -> StreamedCall | None:
        """Return the call that a fragment points at. A known id outweighs the index."""
        call_id = fragment.get("id")
        last = self.calls[-1] if self.calls else None
        by_index = last if index is None else self._by_index.get(str(index))
        by_id = self._by_id.get(str(call_id)) if call_id else None
        if by_index is not None:
            return by_id if by_id and by_index.id != call_id else by_index
        if _name_in(fragment):  # a new index with a name opens a call, even under a used id
            return None
        return by_id if call_id else last  # the index moved, but not the call

    def write_entries(self, finished: bool) -> list[Json]:
        """Return the message's `tool_calls`."""
        calls = []
        # Calls with one id and one name may be one call whose index moved.
        groups: dict[object, list[StreamedCall]] = {}
        for call in self.calls:
            if call.has_function() or "id" in call.entry or "custom" in call.entry:
                calls.append(call)
                may_be_split = call.id and "custom" not in call.entry
                key = (str(call.id), call.name) if may_be_split else call
                groups.setdefault(key, []).append(call)
        arguments: dict[StreamedCall, list[str]] = {}
        for group in groups.values():
            arguments.update(_join_group(group, finished))

        entries = []
        for call in calls:
            for position, text in enumerate(arguments[call]):
                entry = call.write_entry(text, is_first=position == 0)
                # When calls come side by side, an early end may cut any of them.
                if self._is_interleaved and not finished and "custom" in entry:
                    entry[UNFINISHED] = True
                entries.append(entry)
        return entries


def _join_group(group: list[StreamedCall], finished: bool) -> dict[StreamedCall, list[str]]:
    """Return the arguments of the real calls behind each of those that share an id and a name."""
    arguments = {}
    is_any_broken = False
    for call in group:
        texts = join_arguments(call.pieces, finished=finished)
        if texts is None:
            is_any_broken = True
        arguments[call] = texts or ["".join(call.pieces)]
    if len(group) == 1:
        return arguments

    if is_any_broken:  # as when '{"n"' came under index 0, and ': 1}' under index 1
        pieces = []
        for call in group:
            pieces += call.pieces
        if texts := join_arguments(pieces, finished=finished):
            arguments = {call: [] for call in group}
            arguments[group[0]] = texts
            return arguments

    # Beside a call that has arguments, an empty one was only its placeholder.
    not_empty = {}
    for call in group:
        not_empty[call] = [text for text in arguments[call] if not is_empty(text)]
    return not_empty if any(not_empty.values()) else arguments


class StreamedCall:
    """The fragments that were sent as one call. They may turn out to hold several.

    Attributes:
        name: The function's name.
        pieces: The function's arguments, as they came.
        entry: All else that the fragments had, such as the id or a free-text call.
    """

    def __init__(self) -> None:
        self.entry: Json = {}
        self.name = ""
        self.pieces: list[str] = []

    @property
    def id(self) -> object:
        return self.entry.get("id")

    def has_function(self) -> bool:
        return bool(self.name or self.pieces)

    def add(self, fragment: Json) -> None:
        function = dict(fields_of(fragment.pop("function", None)))
        name = function.pop("name", None)
        if isinstance(name, str):
            # After "get_", one server sends "time" and another "get_time".
            self.name = name if name.startswith(self.name) else self.name + name
        if piece := piece_of(function.pop("arguments", None)):
            self.pieces.append(piece)
        if self.id:
            fragment.pop("id", None)
        if function:
            fragment["function"] = function
        merge_delta(self.entry, fragment)

    def is_followed_by(self, fragment: Json) -> bool:
        """Whether a fragment that points at this call really starts another."""
        name = _name_in(fragment)
        own_name = self.name or _name_in(self.entry)
        if not (name and own_name):
            return False
        if fragment.get("id") and self.id and fragment["id"] != self.id:
            return True
        # Under the same name, only the finished arguments can tell how many calls there are.
        arguments = fields_of(fragment.get("function")).get("arguments")
        opens = isinstance(arguments, dict) or piece_of(arguments).lstrip().startswith("{")
        return name != own_name and (bool(self.pieces) or opens)

    def write_entry(self, arguments: str, *, is_first: bool = True) -> Json:
        """Return an entry of `tool_calls` for one of the real calls that this one holds."""
        entry = {}
        for key, value in self.entry.items():
            # What a server attached to one call, such as a signature, is not copied to another.
            if is_first or key in ("id", "type"):
                entry[key] = join_pieces(value)
        if self.name or not is_other_kind(entry):
            function = {"name": self.name, "arguments": arguments}
            entry["function"] = {**fields_of(entry.get("function")), **function}
        return entry


def _name_in(fragment: Json) -> object:
    function = fields_of(fragment.get("function"))
    return function.get("name") or fields_of(fragment.get("custom")).get("name")
