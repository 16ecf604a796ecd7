"""Put Responses API events together into a response.

An event names its output item by `item_id` and `output_index`, which servers leave out or reuse.
This file finds the item that each event is about, and `StreamedItem` works out what it holds.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fragments import PREAMBLE, Prose, piece_of
from ..mending import is_empty, mend_arguments, same_arguments_key
from ..plain import fields_of, plain
from ..reply import BROKE_OFF, Json, PartialCall
from .streamed_item import TEXT_EVENTS, StreamedItem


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
