"""Assemble Responses API events into a response."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..fragments import PREAMBLE, Prose, objects_in, piece_of
from ..mending import is_json_object, is_whole, mend_arguments, same_arguments_key
from ..plain import fields_of, plain
from ..reply import BROKE_OFF, Json, PartialCall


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
        data = fields_of(event)
        kind, _, stage = _type_of(event).removeprefix("response.").partition(".")
        is_withdrawn = fields_of(data.get("response")).get("status") == "cancelled"
        if kind in ("completed", "incomplete", "failed") or is_withdrawn:
            self._final = {"status": kind, **(plain(data.get("response")) or {})}
            self._list(self._final.get("output") or ())
        elif kind == "created":
            self._id = fields_of(data.get("response")).get("id")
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
    return same_arguments_key(mend_arguments(item.get("arguments")))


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
    return str(plain(fields_of(event).get("type")))  # LiteLLM's is an enum


def _keys(event: Mapping[str, Any], item: Json) -> dict[str, str]:
    """Return what identifies an item, the most telling first."""
    keys = {
        "id": event.get("item_id") or item.get("id") or item.get("call_id"),
        "call_id": item.get("call_id"),
        "index": event.get("output_index"),
    }
    return {name: str(key) for name, key in keys.items() if key not in (None, "")}


# One output item, from all that a stream has said about it.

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
        said = [text for text in texts if mend_arguments(text) != "{}"]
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
