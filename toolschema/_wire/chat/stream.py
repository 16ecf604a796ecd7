"""Assemble Chat Completions chunks into a completion."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fragments import objects_in
from ..plain import fields, plain, text_of
from ..reply import BROKE_OFF, Json, PartialCall
from .call_fragments import CallFragments, Slot
from .deltas import joined, merge
from .replies import CUT_SHORT

# The SDK's `.stream()` helper raises these instead of yielding the last chunk.
_CUT_BY = {"LengthFinishReasonError": "length", "ContentFilterFinishReasonError": "content_filter"}


def assembler(event: Any) -> ChatStream | None:
    choices = _chunk_in(event).get("choices")
    is_chunk = isinstance(choices, list) and not any(fields(c).get("message") for c in choices)
    return ChatStream() if is_chunk else None


def _chunk_in(event: Any) -> Mapping[str, Any]:
    data = fields(event)
    return fields(data.get("chunk")) if data.get("type") == "chunk" else data  # the SDK's helper


class StreamedChoice:
    def __init__(self) -> None:
        self.finish: Any = None
        self.calls = CallFragments()
        self._message: Json = {"role": "assistant"}
        self._legacy = Slot()

    def add(self, choice: Mapping[str, Any]) -> str | None:
        if self.finish not in CUT_SHORT:
            self.finish = choice.get("finish_reason") or self.finish
        delta = plain(fields(choice.get("delta")), partial=True)
        sent = delta.pop("tool_calls", None)
        for fragment in sent if isinstance(sent, list) else [sent]:
            if isinstance(fragment, dict):
                self.calls.add(fragment)
        if legacy := delta.pop("function_call", None):
            self._legacy.add({"function": legacy})
        merge(self._message, delta)
        return text_of(delta.get("content"))

    def slots(self) -> list[Slot]:
        """Return the calls so far, in whichever form they come."""
        return [slot for slot in (*self.calls.slots, self._legacy) if slot.name or slot.pieces]

    def is_cut(self) -> bool:
        """Whether the arguments of a call stop in the middle."""
        return any(objects_in(slot.pieces, finished=True) is None for slot in self.slots())

    def whole(self) -> Json:
        finished = bool(self.finish) and self.finish not in CUT_SHORT
        message = {**joined(self._message), "tool_calls": self.calls.entries(finished)}
        if self._legacy.name or self._legacy.pieces:
            found = objects_in(self._legacy.pieces, finished) or self._legacy.pieces
            message["function_call"] = self._legacy.with_arguments("".join(found))["function"]
        return {"message": message, "finish_reason": self.finish or BROKE_OFF}


class ChatStream:
    def __init__(self) -> None:
        self._head: Json = {}
        self._choices = {"0": StreamedChoice()}
        self._has_spoken = False
        self._counts_as_it_goes = False
        self._is_closed = False

    def add(self, event: Any) -> str | None:
        chunk = _chunk_in(event)
        self._head.update({key: chunk[key] for key in ("id", "usage") if chunk.get(key)})
        text = ""
        for choice in map(fields, chunk.get("choices") or ()):
            if (index := str(choice.get("index") or 0)) not in self._choices:
                self._choices[index] = StreamedChoice()
            piece = self._choices[index].add(choice)
            text += piece if piece and index == "0" else ""
        self._note_usage(chunk)
        return text

    def _note_usage(self, chunk: Mapping[str, Any]) -> None:
        """Some servers end a stream with its usage, and never send a finish reason.

        Others put a running count in every chunk, and there it does not mark the end.
        """
        choices = chunk.get("choices") or ()
        speaks = any(map(_says_something, choices))
        usage = fields(chunk.get("usage"))
        if not (usage.get("completion_tokens") or usage.get("total_tokens")):
            self._is_closed &= not speaks
        elif not choices:
            self._is_closed = self._has_spoken
        else:
            self._counts_as_it_goes |= not self._has_spoken or (speaks and self._is_closed)
            has_only_begun = speaks and not all(call.pieces for call in self.calls())
            self._is_closed = not (self._counts_as_it_goes or has_only_begun)
            self._counts_as_it_goes |= has_only_begun
        self._has_spoken |= speaks

    def calls(self) -> list[PartialCall]:
        found = []
        for slot in self._choices["0"].slots():
            found.append(PartialCall(slot, slot.id, slot.name, slot.pieces))
        for slot in self._choices["0"].calls.slots:
            if custom := fields(slot.entry.get("custom")):
                pieces = custom.get("input") or []
                found.append(PartialCall(slot, slot.id, custom.get("name"), pieces, is_exact=True))
        return found

    def absorb(self, error: Exception, source: Any) -> bool:
        first = self._choices["0"]
        if reason := _CUT_BY.get(type(error).__name__):
            first.finish = reason
        elif isinstance(error, ValueError) and hasattr(source, "until_done"):
            # It could not parse a strict tool's arguments. Its snapshot has the withheld chunk.
            seen = source.current_completion_snapshot.choices[0]
            first.finish, first.calls = seen.finish_reason or "length", CallFragments()
            for index, entry in enumerate(plain(seen.message.tool_calls or [])):
                first.calls.add({**entry, "index": index})
        else:
            return False
        return True

    def whole(self) -> Json:
        choices = list(self._choices.values())
        if self._is_closed and not any(choice.finish or choice.is_cut() for choice in choices):
            has_calls = any(choice.slots() or choice.calls.slots for choice in choices)
            for choice in choices:
                choice.finish = "tool_calls" if has_calls else "stop"
        return {**self._head, "choices": [choice.whole() for choice in choices]}


def _says_something(choice: Any) -> bool:
    delta = fields(fields(choice).get("delta"))
    return any(value for key, value in delta.items() if key != "role")
