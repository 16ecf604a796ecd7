"""Put Responses API events together into a response.

An event names its output item by `item_id` and `output_index`, which servers leave out or reuse.
`ResponsesStream` finds the item that an event is about, and `StreamedItem` works out what it holds.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ..fragments import PREAMBLE, Prose, join_arguments, piece_of
from ..mending import is_empty, is_json_object, is_whole, mend_arguments, same_arguments_key
from ..plain import fields_of, plain
from ..reply import BROKE_OFF, Json, PartialCall


def assembler_for(event: Any) -> ResponsesStream | None:
    return ResponsesStream() if _type_of(event).startswith("response.") else None


class ResponsesStream:
    """The `Assembler` for the Responses API."""

    def __init__(self) -> None:
        self.items: list[StreamedItem] = []
        self._id: Any = None
        self._final: Json | None = None
        self._by_key: dict[tuple[str, str], StreamedItem] = {}
        self._prose = Prose()

    def add(self, event: Any) -> str | None:
        data = fields_of(event)
        # "response.output_text.delta" is of the kind "output_text", at the stage "delta".
        kind, _, stage = _type_of(event).removeprefix("response.").partition(".")
        is_cancelled = fields_of(data.get("response")).get("status") == "cancelled"
        if kind in ("completed", "incomplete", "failed") or is_cancelled:
            self._final = {"status": kind, **(plain(data.get("response")) or {})}
            self._add_final_output(self._final.get("output") or ())
        elif kind == "created":
            self._id = fields_of(data.get("response")).get("id")
        elif kind == "output_item":
            self._add_item(data, is_done=stage == "done")
        elif kind in TEXT_EVENTS and stage in ("delta", "done"):
            streamed = self._find_or_open(TEXT_EVENTS[kind].item_type, data)
            streamed.add_text(kind, data, is_done=stage == "done")
            if kind == "output_text" and streamed.added.get("phase") != PREAMBLE:
                return self._prose.add(piece_of(data.get("delta")))
        return None

    def calls(self) -> list[PartialCall]:
        found = []
        for streamed in self.items:
            if streamed.type not in ("function_call", "custom_tool_call"):
                continue
            item = streamed.added
            if piece_of(item.get("arguments")) not in ("", "{}"):
                continue  # they may be a placeholder, or the start of the deltas
            call = PartialCall(
                key=streamed,
                id=item.get("call_id"),
                name=item.get("name"),
                pieces=streamed.pieces(),
                namespace=item.get("namespace"),
                is_exact=streamed.type == "custom_tool_call",
            )
            found.append(call)
        return found

    def absorb_error(self, error: Exception, source: Any) -> bool:
        # The SDK's helper withholds the last event if it cannot parse a strict tool's arguments.
        if isinstance(error, ValueError) and hasattr(source, "until_done"):
            self._final = {"id": self._id}
            return True
        return False

    def assemble(self) -> Json:
        head = self._final or {"id": self._id, "status": BROKE_OFF}
        finished = head.get("status") not in ("incomplete", BROKE_OFF)
        return {**head, "output": [item.assemble(finished=finished) for item in self.items]}

    def _add_item(self, event: Mapping[str, Any], *, is_done: bool) -> None:
        item = plain(event.get("item")) or {}
        keys = _keys_of(event, item)
        streamed = self._find(item.get("type"), keys)
        if streamed is None or not _is_same_item(streamed, item, keys, is_done):
            streamed = self._open(item, keys)
        else:
            self._register(streamed, keys)
        if is_done:
            streamed.done = item

    def _find_or_open(self, item_type: str, event: Mapping[str, Any]) -> StreamedItem:
        """Return the item of a text event. Some servers never announce it."""
        keys = _keys_of(event, item={})
        if streamed := self._find(item_type, keys):
            return streamed
        item = {"type": item_type, "id": event.get("item_id")}
        if item_type == "message":
            item["role"] = "assistant"
        return self._open(plain(item), keys)

    def _find(self, item_type: Any, keys: dict[str, str]) -> StreamedItem | None:
        """Return the item that has most of these keys, or failing that the one that is open."""
        candidates = [self._by_key[key] for key in keys.items() if key in self._by_key]
        if not candidates and self.items:
            last = self.items[-1]
            is_another = any(name in last.keys for name in keys)  # it has another id or index
            if not last.done and not is_another:
                candidates = [last]
        return _best_match([each for each in candidates if each.type == item_type], keys)

    def _open(self, item: Json, keys: dict[str, str]) -> StreamedItem:
        streamed = StreamedItem(item)
        self.items.append(streamed)
        self._prose.note_item(streamed.type)
        self._register(streamed, keys)
        return streamed

    def _register(self, streamed: StreamedItem, keys: dict[str, str]) -> None:
        streamed.keys.update(keys)
        for key in keys.items():
            self._by_key[key] = streamed

    def _add_final_output(self, output: Any) -> None:
        """Join the items of the last event to those that were streamed. Either may lack some."""
        unmatched = list(self.items)
        items = []
        for item in output:
            if not isinstance(item, dict):
                continue
            streamed = _match_final_item(item, unmatched)
            if streamed is None:
                streamed = StreamedItem(item)
            else:
                unmatched.remove(streamed)
            streamed.final = item
            items.append(streamed)
        for streamed in unmatched:
            items.insert(self.items.index(streamed), streamed)
        self.items = items


def _is_same_item(streamed: StreamedItem, item: Json, keys: dict[str, str], is_done: bool) -> bool:
    """Whether an item event is about `streamed`. Even an id may be shared by several calls."""
    known = streamed.done or streamed.added
    for key in ("call_id", "name"):
        if known.get(key) and item.get(key) and known[key] != item[key]:
            return False
    if is_done and not streamed.done:
        return True

    # It is opened or closed for a second time: either a repeat, or another item.
    shared_ids = streamed.keys.keys() & keys.keys() & {"id", "call_id"}
    if not shared_ids or any(streamed.keys[name] != keys[name] for name in shared_ids):
        return False
    if streamed.type != "function_call":
        return True
    if is_done:
        return is_empty(item.get("arguments")) or _arguments_key(item) == _arguments_key(known)
    return not streamed.done and streamed.keys.get("index") == keys.get("index")


def _arguments_key(item: Json) -> str:
    return same_arguments_key(mend_arguments(item.get("arguments")))


def _match_final_item(item: Json, unmatched: list[StreamedItem]) -> StreamedItem | None:
    """Return the streamed item that an item of the final response stands for."""
    keys = _keys_of(event={}, item=item)
    same_type = [each for each in unmatched if each.type == item.get("type")]
    if sharing_keys := [each for each in same_type if each.keys.items() & keys.items()]:
        return _best_match(sharing_keys, keys)
    # Some servers make up new ids for the final response, and then only the order is left.
    for streamed in same_type:
        known = streamed.done or streamed.added
        if "name" not in known or known["name"] == item.get("name"):
            return streamed
    return None


def _best_match(items: list[StreamedItem], keys: dict[str, str]) -> StreamedItem | None:
    return max(items, key=lambda item: len(item.keys.items() & keys.items()), default=None)


def _keys_of(event: Mapping[str, Any], item: Json) -> dict[str, str]:
    """Return what identifies an item, the most telling first."""
    keys = {
        "id": event.get("item_id") or item.get("id") or item.get("call_id"),
        "call_id": item.get("call_id"),
        "index": event.get("output_index"),
    }
    return {name: str(key) for name, key in keys.items() if key not in (None, "")}


def _type_of(event: Any) -> str:
    return str(plain(fields_of(event).get("type")))  # LiteLLM's is an enum


# One output item of a Responses stream, from all that the stream has said about it.
#
# A stream gives a call's arguments up to five times, and a server may skip any of them:
#
#     response.output_item.added                  the item, usually with no arguments yet
#     response.function_call_arguments.delta      each piece
#     response.function_call_arguments.done       the whole text
#     response.output_item.done                   the whole item
#     response.completed                          the item again, in the final response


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
