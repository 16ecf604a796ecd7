"""One output item of a Responses stream, from all that the stream has said about it.

A stream gives a call's arguments up to five times, and a server may skip any of them:

    response.output_item.added                  the item, usually with no arguments yet
    response.function_call_arguments.delta      each piece
    response.function_call_arguments.done       the whole text
    response.output_item.done                   the whole item
    response.completed                          the item again, in the final response
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..fragments import join_arguments, piece_of
from ..mending import is_json_object, is_whole, mend_arguments
from ..reply import Json


class TextPlace(NamedTuple):
    """Where the text of one kind of event belongs."""

    item_type: str
    key: str
    """The text's key: in the item or, if it has parts, in a part."""
    parts_key: str = ""
    part_type: str = ""


TEXT_EVENTS = {
    "function_call_arguments": TextPlace("function_call", "arguments"),
    "custom_tool_call_input": TextPlace("custom_tool_call", "input"),
    "output_text": TextPlace("message", "text", "content", "output_text"),
    "refusal": TextPlace("message", "refusal", "content", "refusal"),
    "reasoning_text": TextPlace("reasoning", "text", "content", "reasoning_text"),
    "reasoning_summary_text": TextPlace("reasoning", "text", "summary", "summary_text"),
}


class StreamedItem:
    """Keeps each version of an item, and picks from them when the stream has ended.

    Attributes:
        keys: The ids and the index by which events have referred to it.
        added: The item as it was opened.
        done: As it was closed, or empty.
        final: As the final response has it, or empty.
    """

    def __init__(self, added: Json) -> None:
        self.type = added.get("type")
        self.keys: dict[str, str] = {}
        self.added = added
        self.done: Json = {}
        self.final: Json = {}
        # Both are by the kind of event and the index of the part.
        self._deltas: dict[tuple[str, str], list[str]] = {}
        self._done_texts: dict[tuple[str, str], str] = {}

    def add_text(self, kind: str, event: Mapping[str, Any], *, is_done: bool) -> None:
        """Take the `.delta` or `.done` event of a kind in `TEXT_EVENTS`."""
        index = str(event.get("summary_index") or event.get("content_index") or 0)
        deltas = self._deltas.setdefault((kind, index), [])
        if is_done:
            self._done_texts[kind, index] = piece_of(event.get(TEXT_EVENTS[kind].key))
        else:
            deltas.append(piece_of(event.get("delta")))

    def pieces(self) -> list[str]:
        """Return the deltas of a call's arguments."""
        return next(iter(self._deltas.values()), [])

    def assemble(self, *, finished: bool) -> Json:
        """Return the item. `finished` says whether the response reached its proper end."""
        item = self._merge_versions()
        if self.type == "function_call":
            self._settle_arguments(item, finished)
            return item

        is_closed = bool(self.done or self.final)
        for key, value in self._join_texts().items():
            if not (is_closed and item.get(key)):
                item[key] = value
        if self.type == "message" and not is_closed:
            item.setdefault("content", [])
        if self.type in ("message", "custom_tool_call") and not is_closed:
            item["status"] = "completed" if finished else "incomplete"
        if self.type == "custom_tool_call" and self.final.get("status") == "incomplete":
            item["status"] = "incomplete"
        return item

    def _merge_versions(self) -> Json:
        """Return the closed item, with what it leaves empty taken from the other versions."""
        # `done` wins, because only it is sure to hold all of `encrypted_content`.
        item = {**self.final, **self.done} or dict(self.added)
        for key in ("id", "call_id", "name", "namespace"):
            if key in self.added:
                item.setdefault(key, None)
        for key, value in item.items():
            item[key] = value or self.final.get(key) or self.added.get(key, value)
        return item

    def _join_texts(self) -> Json:
        """Return the item's fields that its text events have filled."""
        fields: Json = {}
        for (kind, index), deltas in self._deltas.items():
            place = TEXT_EVENTS[kind]
            text = self._done_texts.get((kind, index)) or "".join(deltas)
            if not place.parts_key:
                fields[place.key] = text
                continue
            part: Json = {"type": place.part_type, place.key: text}
            if kind == "output_text":
                part["annotations"] = []
            fields.setdefault(place.parts_key, []).append(part)
        return fields

    def _settle_arguments(self, item: Json, finished: bool) -> None:
        """Give a function call its best arguments, and a status that says if they are complete."""
        is_closed = bool(self.done or self._done_texts or self.final)
        closing_texts = [
            self.done.get("arguments"),
            *self._done_texts.values(),
            self.final.get("arguments"),
        ]
        # Each version as a list of pieces, the most trusted first.
        versions = [[piece_of(text)] for text in closing_texts]
        versions.append([piece_of(self.added.get("arguments")), *self.pieces()])
        versions.append(self.pieces())  # in case the deltas repeat what the item opened with
        texts = [_join_one_call(pieces, finished or is_closed) for pieces in versions]
        arguments = _pick_arguments(texts)

        if "incomplete" in (self.done.get("status"), self.final.get("status")):
            is_complete = False
        elif is_whole(arguments):
            is_complete = True
        elif is_closed:  # with "{}", or with broken JSON that validation will explain
            is_complete = finished or any(map(is_json_object, closing_texts))
        else:  # only an explicit "{}" in a finished response shows that nothing more was to come
            is_complete = finished and arguments == "{}" and any(texts)

        item["arguments"] = arguments
        if not is_complete:
            item["status"] = "incomplete"
        elif "status" in item or not self.done:  # one that was closed with no status stays so
            item["status"] = "completed"


def _join_one_call(pieces: list[str], finished: bool) -> str:
    found = join_arguments(pieces, finished=finished)
    return found[0] if found and len(found) == 1 else "".join(pieces)


def _pick_arguments(texts: list[str]) -> str:
    """Return the first text that is whole, or else the first that holds anything, or else `{}`."""
    not_empty = [text for text in texts if mend_arguments(text) != "{}"]
    for text in not_empty:
        if is_whole(text):
            return text
    return not_empty[0] if not_empty else "{}"
