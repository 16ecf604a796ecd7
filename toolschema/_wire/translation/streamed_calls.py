"""The calls in a Responses stream, as Chat Completions fragments."""

from __future__ import annotations

from collections.abc import Iterator

from ..fragments import Forwarder
from ..mending import Calls, Ids, bare_name, is_batch, is_whole
from ..plain import plain
from ..reply import Json
from ..responses.streamed_item import StreamedItem
from .reply import CALL_TYPES, calls_of

_PAYLOADS = {"function": "arguments", "custom": "input"}


class CallDeltas:
    """Says one call after another, each as far as no later event can change it."""

    def __init__(self) -> None:
        self.count = 0
        self._calls = Calls(Ids())
        self._closed: set[StreamedItem] = set()
        self._ids: set[str] = set()
        self._open: Forwarder | None = None
        self._open_item: StreamedItem | None = None

    def fragments(self, items: list[StreamedItem], finished: bool | None = None) -> Iterator[Json]:
        """`finished` is None until the stream has ended."""
        waiting = [held for held in items if held.type in CALL_TYPES and held not in self._closed]
        for held in sorted(waiting, key=lambda each: each is not self._open_item):
            item = held.whole(finished is not False) if held.done or finished is not None else {}
            if finished is None and not (
                item.get("input") or is_whole(item.get("arguments") or "")
            ):
                yield from self._ahead(held)
                return
            self._closed.add(held)
            for call in calls_of(plain(item), self._calls):
                yield from self._close(call)

    def _ahead(self, held: StreamedItem) -> Iterator[Json]:
        call_id, name = held.added.get("call_id"), held.added.get("name")
        # With an id that was seen, it may yet prove to be a repeat.
        is_new = isinstance(call_id, str) and call_id.strip() and call_id not in self._ids
        if not self._open:
            if held.type != "function_call" or not (is_new and name) or is_batch(name):
                return
            self._open_item = held
            function = {"name": bare_name(name)}
            yield self._opening({"id": call_id, "type": "function", "function": function})
        if self._open and (text := self._open.ahead(held.pieces())):
            yield {"index": self.count - 1, "function": {"arguments": text}}

    def _close(self, call: Json) -> Iterator[Json]:
        kind, key = call["type"], _PAYLOADS[call["type"]]
        if not self._open:
            yield self._opening(call)
        if self._open and (text := self._open.rest(call[kind][key])):
            yield {"index": self.count - 1, kind: {key: text}}
        self._open = self._open_item = None

    def _opening(self, call: Json) -> Json:
        kind = call["type"]
        self._open, self.count = Forwarder(), self.count + 1
        self._ids.add(call["id"])
        return {"index": self.count - 1, **call, kind: {**call[kind], _PAYLOADS[kind]: ""}}
