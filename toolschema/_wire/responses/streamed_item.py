"""One output item, from all that a stream has said about it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fragments import objects_in, piece_of
from ..mending import arguments_text, is_json_object, is_whole
from ..reply import Json

# For each kind of text event: its item's type, the list that holds it, and the part's type and key.
TEXTS = {
    "output_text": ("message", "content", "output_text", "text"),
    "refusal": ("message", "content", "refusal", "refusal"),
    "reasoning_text": ("reasoning", "content", "reasoning_text", "text"),
    "reasoning_summary_text": ("reasoning", "summary", "summary_text", "text"),
}
# For each kind of input event: its item's type, and the key of the text.
INPUTS = {
    "function_call_arguments": ("function_call", "arguments"),
    "custom_tool_call_input": ("custom_tool_call", "input"),
}


class StreamedItem:
    """A server may leave a value out of any event, so none of them is taken for the whole."""

    def __init__(self, added: Json) -> None:
        self.type = added.get("type")
        self.keys: dict[str, str] = {}
        self.added = added
        self.done: Json = {}
        self.listed: Json = {}
        """As the last event's response has it."""
        self._pieces: dict[tuple[str, str], list[str]] = {}
        self._stated: dict[tuple[str, str], str] = {}

    def add_text(self, kind: str, is_done: bool, event: Mapping[str, Any]) -> None:
        place = (kind, str(event.get("summary_index") or event.get("content_index") or 0))
        pieces = self._pieces.setdefault(place, [])
        if is_done:
            self._stated[place] = piece_of(event.get((INPUTS.get(kind) or TEXTS[kind])[-1]))
        else:
            pieces.append(piece_of(event.get("delta")))

    def pieces(self) -> list[str]:
        """Return the deltas of a call's arguments."""
        return next(iter(self._pieces.values()), [])

    def whole(self, finished: bool) -> Json:
        # `done` wins, because only it is sure to hold all of `encrypted_content`.
        item = {**self.listed, **self.done} or dict(self.added)
        for key in item.keys() | self.added.keys() & {"id", "call_id", "name", "namespace"}:
            item[key] = item.get(key) or self.listed.get(key) or self.added.get(key, item.get(key))
        if self.type == "function_call":
            return self._call(item, finished)
        is_closed = self.done or self.listed
        for key, value in self._streamed().items():
            item[key] = (is_closed and item.get(key)) or value
        if self.type == "custom_tool_call" and not is_closed:
            item["status"] = "completed" if finished else "incomplete"
        if self.type == "custom_tool_call" and self.listed.get("status") == "incomplete":
            item["status"] = "incomplete"
        if self.type == "message" and not is_closed:
            item.setdefault("content", [])
            item["status"] = "completed" if finished else "incomplete"
        return item

    def _streamed(self) -> Json:
        found: Json = {}
        for place, pieces in self._pieces.items():
            kind, text = place[0], self._stated.get(place) or "".join(pieces)
            if kind in INPUTS:
                found[INPUTS[kind][1]] = text
            else:
                _, holder, part_type, key = TEXTS[kind]
                more: Json = {"annotations": []} if kind == "output_text" else {}
                found.setdefault(holder, []).append({"type": part_type, key: text, **more})
        return found

    def _call(self, item: Json, finished: bool) -> Json:
        opening = piece_of(self.added.get("arguments"))
        deltas = self.pieces()
        stated = [self.done.get("arguments"), *self._stated.values(), self.listed.get("arguments")]
        is_closed = bool(self.done or self._stated or self.listed)
        sources = [*([piece_of(text)] for text in stated), [opening, *deltas], deltas]
        texts = [_one_call(pieces, finished or is_closed) for pieces in sources]
        said = [text for text in texts if arguments_text(text) != "{}"]
        arguments = next((text for text in said if is_whole(text)), said[0] if said else "{}")
        if any(state.get("status") == "incomplete" for state in (self.done, self.listed)):
            is_complete = False
        elif is_closed:
            is_complete = finished or is_whole(arguments) or any(map(is_json_object, stated))
        else:
            is_complete = is_whole(arguments) or (finished and any(texts) and not said)
        if self.done and is_complete and "status" not in item:
            return {**item, "arguments": arguments}
        return {
            **item,
            "arguments": arguments,
            "status": "completed" if is_complete else "incomplete",
        }


def _one_call(pieces: list[str], finished: bool) -> str:
    found = objects_in(pieces, finished)
    return found[0] if found and len(found) == 1 else "".join(pieces)
