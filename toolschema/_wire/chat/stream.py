"""Assemble Chat Completions chunks into a completion."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fragments import objects_in, piece_of
from ..mending import check_count, mend_arguments, same_arguments_key
from ..plain import fields_of, plain, text_of
from ..reply import BROKE_OFF, Json, PartialCall
from .messages import CUT_SHORT, UNFINISHED, is_other_kind

# The SDK's `.stream()` helper raises these instead of yielding the last chunk.
_CUT_BY = {"LengthFinishReasonError": "length", "ContentFilterFinishReasonError": "content_filter"}


def assembler(event: Any) -> ChatStream | None:
    choices = _chunk_in(event).get("choices")
    is_chunk = isinstance(choices, list) and not any(fields_of(c).get("message") for c in choices)
    return ChatStream() if is_chunk else None


def _chunk_in(event: Any) -> Mapping[str, Any]:
    data = fields_of(event)
    return fields_of(data.get("chunk")) if data.get("type") == "chunk" else data  # the SDK's helper


class StreamedChoice:
    def __init__(self) -> None:
        self.finish: Any = None
        self.calls = CallFragments()
        self._message: Json = {"role": "assistant"}
        self._legacy = Slot()

    def add(self, choice: Mapping[str, Any]) -> str | None:
        if self.finish not in CUT_SHORT:
            self.finish = choice.get("finish_reason") or self.finish
        delta = plain(fields_of(choice.get("delta")), partial=True)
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
        for choice in map(fields_of, chunk.get("choices") or ()):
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
        usage = fields_of(chunk.get("usage"))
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
            if custom := fields_of(slot.entry.get("custom")):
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
    delta = fields_of(fields_of(choice).get("delta"))
    return any(value for key, value in delta.items() if key != "role")


# Sort the fragments of one streamed message into calls.


class Slot:
    """The fragments that were sent as one call."""

    def __init__(self) -> None:
        self.entry: Json = {}
        self.name = ""
        self.pieces: list[str] = []

    @property
    def id(self) -> object:
        return self.entry.get("id")

    def add(self, fragment: Json) -> None:
        function = dict(fields_of(fragment.pop("function", None)))
        name, piece = function.pop("name", None), piece_of(function.pop("arguments", None))
        if isinstance(name, str) and name != self.name:
            self.name = name if name.startswith(self.name) else self.name + name
        if piece:
            self.pieces.append(piece)
        if self.id:
            fragment.pop("id", None)
        merge(self.entry, {**fragment, "function": function} if function else fragment)

    def is_followed_by(self, fragment: Json) -> bool:
        """Whether a fragment that points at this slot really starts another call."""
        name, new_id = _name_in(fragment), fragment.get("id")
        own_name = self.name or _name_in(self.entry)
        if not (name and own_name):
            return False
        if new_id and self.id and new_id != self.id:
            return True
        # Under the same name, only the finished arguments can tell how many calls there are.
        arguments = fields_of(fragment.get("function")).get("arguments")
        opens = isinstance(arguments, dict) or piece_of(arguments).lstrip().startswith("{")
        return name != own_name and (bool(self.pieces) or opens)

    def with_arguments(self, arguments: str, is_first: bool = True) -> Json:
        # What a server attached to one call, such as a signature, must not be copied to another.
        entry = {k: joined(v) for k, v in self.entry.items() if is_first or k in ("id", "type")}
        if self.name or not is_other_kind(entry):
            function = {"name": self.name, "arguments": arguments}
            entry["function"] = {**fields_of(entry.get("function")), **function}
        return entry


def _name_in(fragment: Json) -> object:
    return fields_of(fragment.get("function")).get("name") or fields_of(fragment.get("custom")).get(
        "name"
    )


class CallFragments:
    def __init__(self) -> None:
        self.slots: list[Slot] = []
        self._by_index: dict[str, Slot] = {}
        self._by_id: dict[str, Slot] = {}
        self._side_by_side = False

    def add(self, fragment: Json) -> None:
        index, call_id = fragment.pop("index", None), fragment.get("id")
        named = _name_in(fragment)
        last = self.slots[-1] if self.slots else None
        slot = last if index is None else self._by_index.get(str(index))
        known = self._by_id.get(str(call_id)) if call_id else None
        if known and (slot.id != call_id if slot else not named):
            slot = known
        elif slot is None and not (named or call_id):  # the index moved, but not the call
            slot = last
        if slot is None or slot.is_followed_by(fragment):
            slot = Slot()
            self.slots.append(slot)
            check_count(len(self.slots))
        self._by_index[str(index)] = slot
        if call_id:
            self._by_id[str(call_id)] = slot
        self._side_by_side |= slot is not self.slots[-1]
        slot.add(fragment)

    def entries(self, finished: bool) -> list[Json]:
        slots = [s for s in self.slots if s.name or s.pieces or s.entry.keys() & {"id", "custom"}]
        # Slots with one id and one name may be one call whose index moved.
        groups: dict[object, list[Slot]] = {}
        for slot in slots:
            is_function = slot.id and "custom" not in slot.entry
            groups.setdefault((str(slot.id), slot.name) if is_function else slot, []).append(slot)
        meant: dict[Slot, list[str]] = {}
        for group in groups.values():
            meant |= zip(group, _arguments(group, finished), strict=True)
        entries = [
            slot.with_arguments(text, is_first=position == 0)
            for slot in slots
            for position, text in enumerate(meant[slot])
        ]
        if self._side_by_side and not finished:  # then it is not only the last that was cut
            return [{**e, UNFINISHED: True} if "custom" in e else e for e in entries]
        return entries


def _arguments(group: list[Slot], finished: bool) -> list[list[str]]:
    """Return the arguments of the calls in each slot."""
    found = [objects_in(slot.pieces, finished) for slot in group]
    if None in found and len(group) > 1:
        together = objects_in([piece for slot in group for piece in slot.pieces], finished)
        if together:
            return [together, *([] for _ in group[1:])]
    each = [texts or ["".join(slot.pieces)] for slot, texts in zip(group, found, strict=True)]
    if len(group) == 1:
        return each
    real = [[t for t in texts if same_arguments_key(mend_arguments(t)) != "{}"] for texts in each]
    return real if any(real) else each


# Add up a message's deltas, whatever fields a provider has put in them.

# Servers may repeat these whole in every delta. All other text arrives in pieces.
_WHOLE = frozenset({"role", "id", "type", "name", "format", "thought_signature", "channel"})
# A list item with one of these is a block of text or reasoning, which later items continue.
_PROSE = ("text", "thinking", "summary")


class _Pieces(list[str]):
    """Text that is joined once at the end, which keeps assembly linear."""


def merge(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        held = whole.get(key)
        if isinstance(value, str) and type(held) is list:  # text, after blocks of reasoning
            _extend(held, _as_parts(value))
        elif isinstance(value, str) and key not in _WHOLE:
            if not isinstance(held, _Pieces):
                held = whole[key] = _Pieces()
            if not (key == "signature" and value == "".join(held)):
                held.append(value)
        elif isinstance(value, dict):
            if not isinstance(held, dict):
                held = whole[key] = {}
            merge(held, value)
        elif isinstance(value, list):
            if type(held) is not list:
                text, held = joined(held), []
                whole[key] = held
                _extend(held, _as_parts(text))
            _extend(held, value)
        elif value != "" or held is None:
            whole[key] = value


def _as_parts(text: Any) -> list[Json]:
    return [{"type": "text", "text": text}] if text and isinstance(text, str) else []


def _extend(held: list[Any], items: list[Any]) -> None:
    for position, item in enumerate(items):
        if not isinstance(item, dict):
            held.append(item)
            continue
        # Blocks with an index may be streamed side by side. The others follow one another.
        earlier = held if "index" in item else held[-1:] if position == 0 else []
        block = next((b for b in reversed(earlier) if _is_same_block(b, item)), None)
        if block is None or not _continues(block, item):
            held.append(block := {})
        elif item.get("signature") and item.get("thinking") == joined(block.get("thinking", "")):
            item = {**item, "thinking": ""}  # LiteLLM says it all again with the signature
        merge(block, item)


def _is_same_block(block: Any, item: Json) -> bool:
    return isinstance(block, dict) and all(
        block[key] == item[key] for key in ("index", "type", "id") if key in block and key in item
    )


def _continues(block: Json, item: Json) -> bool:
    if "data" in item:  # encrypted, and so sent whole, unless an id ties its pieces together
        return bool(item.get("id")) and joined(block.get("data")) != item["data"]
    if any(item.get(key) for key in _PROSE):
        return not joined(block.get("signature"))  # a signature closes its block
    return not item.keys().isdisjoint(("index", "signature", *_PROSE))


def joined(value: Any) -> Any:
    if isinstance(value, _Pieces):
        return "".join(value)
    if isinstance(value, dict):
        return {key: joined(item) for key, item in value.items()}
    return [joined(item) for item in value] if isinstance(value, list) else value
