"""Assemble Responses API events into a response."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fragments import piece_of
from ..mending import arguments_text, same_arguments_key
from ..plain import fields, plain
from ..prose import PREAMBLE, Prose
from ..reply import BROKE_OFF, Json, PartialCall
from .streamed_item import INPUTS, TEXTS, StreamedItem


def assembler(event: Any) -> ResponsesStream | None:
    return ResponsesStream() if _type_of(event).startswith("response.") else None


class ResponsesStream:
    def __init__(self) -> None:
        self._id: Any = None
        self._final: Json | None = None
        self.items: list[StreamedItem] = []
        self._by_key: dict[tuple[str, str], StreamedItem] = {}
        self._prose = Prose()

    def add(self, event: Any) -> str | None:
        data = fields(event)
        kind, _, stage = _type_of(event).removeprefix("response.").partition(".")
        is_withdrawn = fields(data.get("response")).get("status") == "cancelled"
        if kind in ("completed", "incomplete", "failed") or is_withdrawn:
            self._final = {"status": kind, **(plain(data.get("response")) or {})}
            self._list(self._final.get("output") or ())
        elif kind == "created":
            self._id = fields(data.get("response")).get("id")
        elif kind == "output_item":
            self._add_item(data, plain(data.get("item")) or {}, stage == "done")
        elif (form := INPUTS.get(kind) or TEXTS.get(kind)) and stage in ("delta", "done"):
            keys = _keys(data, {})
            blank = {"type": form[0], "id": data.get("item_id")}
            blank |= {"role": "assistant"} if form[0] == "message" else {}
            held = self._find(form[0], keys) or self._open(plain(blank), keys)
            held.add_text(kind, stage == "done", data)
            if kind == "output_text" and held.added.get("phase") != PREAMBLE:
                return self._prose.add(piece_of(data.get("delta")))
        return None

    def calls(self) -> list[PartialCall]:
        found = []
        for held in self.items:
            item, is_text = held.added, held.type == "custom_tool_call"
            # Arguments in the opening event may be a placeholder, or the start of the deltas.
            has_opening = piece_of(item.get("arguments")) not in ("", "{}")
            if (is_text or held.type == "function_call") and not has_opening:
                names = item.get("call_id"), item.get("name")
                found.append(
                    PartialCall(held, *names, held.pieces(), item.get("namespace"), is_text)
                )
        return found

    def absorb(self, error: Exception, source: Any) -> bool:
        # The SDK's helper withholds the last event if it cannot parse a strict tool's arguments.
        if isinstance(error, ValueError) and hasattr(source, "until_done"):
            self._final = {"id": self._id}
            return True
        return False

    def _add_item(self, event: Mapping[str, Any], item: Json, is_done: bool) -> None:
        keys = _keys(event, item)
        held = self._find(item.get("type"), keys)
        if held is None or not _is_same(held, item, keys, is_done):
            held = self._open(item, keys)
        self._note(held, keys)
        if is_done:
            held.done = item

    def _open(self, item: Json, keys: dict[str, str]) -> StreamedItem:
        self.items.append(held := StreamedItem(item))
        self._prose.pass_over(held.type)
        self._note(held, keys)
        return held

    def _note(self, held: StreamedItem, keys: dict[str, str]) -> None:
        held.keys |= keys
        self._by_key.update(dict.fromkeys(keys.items(), held))

    def _find(self, kind: Any, keys: dict[str, str]) -> StreamedItem | None:
        """Servers leave out or reuse one key or another, so take the item that most agree on."""
        named = [self._by_key[key] for key in keys.items() if key in self._by_key]
        # Failing that, the open item, unless its own keys say that it is another.
        last = [i for i in self.items[-1:] if not i.done and i.keys.keys().isdisjoint(keys)]
        candidates = [held for held in named or last if held.type == kind]
        return max(candidates, key=lambda i: len(i.keys.items() & keys.items()), default=None)

    def _list(self, output: Any) -> None:
        """Join the items of the last event to those that were streamed. Either may lack some."""
        unmatched, order = list(self.items), []
        for item in output:
            if isinstance(item, dict):
                order.append(_match(item, unmatched) or StreamedItem(item))
                order[-1].listed = item
        for held in unmatched:
            order.insert(self.items.index(held), held)
        self.items = order

    def whole(self) -> Json:
        head = self._final or {"id": self._id, "status": BROKE_OFF}
        finished = head.get("status") not in ("incomplete", BROKE_OFF)
        return {**head, "output": [held.whole(finished) for held in self.items]}


def _is_same(held: StreamedItem, item: Json, keys: dict[str, str], is_done: bool) -> bool:
    """Whether an item event is about `held`. Even an id may be shared by several calls."""
    known = held.done or held.added
    if any(known.get(k) and item.get(k) and known[k] != item[k] for k in ("call_id", "name")):
        return False
    if is_done and not held.done:
        return True
    shared = held.keys.keys() & keys.keys()
    if not (shared - {"index"}) or any(held.keys[key] != keys[key] for key in shared - {"index"}):
        return False
    if held.type != "function_call":
        return True
    if is_done:
        return _arguments(item) in (_arguments(known), "{}")
    return not held.done and held.keys.get("index") == keys.get("index")


def _arguments(item: Json) -> str:
    return same_arguments_key(arguments_text(item.get("arguments")))


def _match(item: Json, unmatched: list[StreamedItem]) -> StreamedItem | None:
    """Take out the streamed item that a listed one stands for."""
    keys = _keys({}, item).items()
    alike = [held for held in unmatched if held.type == item.get("type")]
    named = [held for held in alike if held.keys.items() & keys]
    # Some servers make up new ids for the list, and then only the order is left.
    name = item.get("name")
    by_order = (held for held in alike if (held.done or held.added).get("name", name) == name)
    found = max(named, key=lambda i: len(i.keys.items() & keys), default=next(by_order, None))
    if found:
        unmatched.remove(found)
    return found


def _type_of(event: Any) -> str:
    return str(plain(fields(event).get("type")))  # LiteLLM's is an enum


def _keys(event: Mapping[str, Any], item: Json) -> dict[str, str]:
    """Return what identifies an item, the most telling first."""
    keys = {
        "id": event.get("item_id") or item.get("id") or item.get("call_id"),
        "call_id": item.get("call_id"),
        "index": event.get("output_index"),
    }
    return {name: str(key) for name, key in keys.items() if key not in (None, "")}
