"""Translate the events of a Responses stream into Chat Completions chunks.

    {"type": "response.output_text.delta", "delta": "Hi"}
    {"object": "chat.completion.chunk", "choices": [{"delta": {"content": "Hi"}}]}

A chunk cannot be taken back, so whatever a later event could still change is held until then.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..fragments import ArgumentForwarder
from ..mending import Calls, Ids, bare_name, is_batch, is_whole
from ..plain import plain
from ..reply import Json
from ..responses.stream import ResponsesStream
from ..responses.streamed_item import StreamedItem
from .reply import (
    CALL_TYPES,
    calls_of,
    check_status,
    exception_for,
    finish_reason_of,
    head_of,
    message_of,
    phase_of,
    tier_of,
    usage_of,
)

_TEXT_KEYS = {"output_text.delta": "content", "refusal.delta": "refusal"}
_ARGUMENT_KEYS = {"function": "arguments", "custom": "input"}


class ChunkWriter:
    """Converts the events that answer one Responses `request`."""

    def __init__(self, request: Json, wants_usage: bool) -> None:
        self._request = request
        self._wants_usage = wants_usage
        self._head: Json = {}
        self._sent: dict[str, list[str]] = {"content": [], "refusal": []}
        self._stream = ResponsesStream()
        self._calls = _FragmentWriter()
        self._has_begun = False
        self._has_ended = False

    def add(self, event: Json) -> list[Json]:
        """Return the chunks that say what this event says."""
        kind = event.get("type", "").removeprefix("response.")
        response = event.get("response", {})
        self._head = self._head or head_of(response, self._request)
        if kind == "error":
            flat = {key: event.get(key) for key in ("message", "code", "param")}
            raise exception_for(event.get("error") or flat, "The stream reported an error.")
        if self._has_ended:
            return []
        is_answer = bool(self._stream.add(event))
        if kind in ("completed", "incomplete", "failed", "cancelled"):
            return list(self._write_end({"status": kind, **response}))
        if kind == "output_text.delta" and not is_answer:
            return []  # commentary, which waits to see whether an answer follows
        if kind in _TEXT_KEYS:
            return self._write_text(_TEXT_KEYS[kind], event.get("delta"), event.get("logprobs"))
        return self._write_calls(self._calls.take_ready(self._stream.items))

    def check_ended(self) -> None:
        if not self._has_ended:
            raise exception_for(None, "The stream ended before the response was finished.")

    def phase(self) -> str | None:
        """Return the phase of the text so far."""
        return phase_of(self._messages_so_far())

    def _messages_so_far(self) -> Json:
        """Return a response that holds just the messages."""
        messages = [item for item in self._stream.items if item.type == "message"]
        return {"output": [item.assemble(finished=True) for item in messages]}

    def _write_calls(self, fragments: Iterator[Json]) -> list[Json]:
        is_first = self._calls.count == 0
        deltas = [{"tool_calls": [fragment]} for fragment in fragments]
        chunks = []
        if deltas and is_first and not self._sent["content"]:  # any commentary goes before it
            chunks += self._write_text("content", message_of(self._messages_so_far())["content"])
        return chunks + [self._write_chunk(delta) for delta in deltas]

    def _write_text(self, key: str, piece: str | None, logprobs: Any = None) -> list[Json]:
        if not piece:
            return []
        chunks = []
        if not self._has_begun:
            chunks.append(self._write_chunk({key: ""}))
        self._sent[key].append(piece)
        chunk = self._write_chunk({key: piece})
        if logprobs:
            chunk["choices"][0]["logprobs"] = {"content": logprobs, "refusal": None}
        return [*chunks, chunk]

    def _write_end(self, response: Json) -> Iterator[Json]:
        """Yield all that was held back, then the finish reason and the usage."""
        check_status(response)
        self._has_ended = True
        self._head |= tier_of(response)  # the first event has only the one that was asked for
        message = message_of(self._stream.assemble())
        for key, pieces in self._sent.items():
            text = message.get(key) or ""
            sent = "".join(pieces)
            if text.startswith(sent):
                yield from self._write_text(key, text.removeprefix(sent))
        finished = response["status"] != "incomplete"
        yield from self._write_calls(self._calls.take_rest(self._stream.items, finished))
        if not self._has_begun:
            yield self._write_chunk({"content": ""})
        if "annotations" in message:
            yield self._write_chunk({"annotations": message["annotations"]})
        finish = finish_reason_of(response, self._request, has_calls=self._calls.count > 0)
        last = self._write_chunk({}, finish)
        yield last
        if self._wants_usage:
            yield {**last, "choices": [], "usage": usage_of(response)}

    def _write_chunk(self, delta: Json, finish: str | None = None) -> Json:
        if not self._has_begun:
            self._has_begun = True
            delta = {"role": "assistant", "content": None, **delta}
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        chunk = {**self._head, "object": "chat.completion.chunk", "choices": [choice]}
        if self._wants_usage:
            chunk["usage"] = None
        return chunk


class _FragmentWriter:
    """Writes the `tool_calls` fragments of one call after another, never side by side."""

    def __init__(self) -> None:
        self.count = 0
        self._calls = Calls(Ids())
        self._ids: set[str] = set()
        self._closed: set[StreamedItem] = set()
        # The call that has been opened and not yet closed, if there is one.
        self._open_item: StreamedItem | None = None
        self._forwarder: ArgumentForwarder | None = None

    def take_ready(self, items: list[StreamedItem]) -> Iterator[Json]:
        """Yield the calls that are complete, and as much of the next as is certain."""
        for streamed in self._find_waiting(items):
            item = streamed.assemble(finished=True) if streamed.done else {}
            if not (item.get("input") or is_whole(item.get("arguments") or "")):
                yield from self._write_start(streamed)
                return
            yield from self._write_rest(streamed, item)

    def take_rest(self, items: list[StreamedItem], finished: bool) -> Iterator[Json]:
        """Yield all that is left, once the stream has ended."""
        for streamed in self._find_waiting(items):
            yield from self._write_rest(streamed, streamed.assemble(finished=finished))

    def _find_waiting(self, items: list[StreamedItem]) -> list[StreamedItem]:
        """Return the calls that have not been closed, with the open one first."""
        waiting = [item for item in items if item.type in CALL_TYPES and item not in self._closed]
        return sorted(waiting, key=lambda item: item is not self._open_item)

    def _write_start(self, streamed: StreamedItem) -> Iterator[Json]:
        if self._forwarder is None:
            call_id = streamed.added.get("call_id")
            name = streamed.added.get("name")
            # With an id that was seen, it may yet prove to be a repeat.
            is_new = isinstance(call_id, str) and call_id.strip() and call_id not in self._ids
            if streamed.type != "function_call" or not (is_new and name) or is_batch(name):
                return
            self._open_item = streamed
            self._forwarder = ArgumentForwarder()
            function = {"name": bare_name(name)}
            yield self._write_opening({"id": call_id, "type": "function", "function": function})
        if text := self._forwarder.take_ready(streamed.pieces()):
            yield {"index": self.count - 1, "function": {"arguments": text}}

    def _write_rest(self, streamed: StreamedItem, item: Json) -> Iterator[Json]:
        self._closed.add(streamed)
        for call in calls_of(plain(item), self._calls):
            if self._forwarder is None:
                self._forwarder = ArgumentForwarder()
                yield self._write_opening(call)
            kind = call["type"]
            key = _ARGUMENT_KEYS[kind]
            if text := self._forwarder.take_rest(call[kind][key]):
                yield {"index": self.count - 1, kind: {key: text}}
            self._open_item = None
            self._forwarder = None

    def _write_opening(self, call: Json) -> Json:
        """Return a call's first fragment, which has its id and name, and no arguments."""
        self.count += 1
        self._ids.add(call["id"])
        kind = call["type"]
        return {"index": self.count - 1, **call, kind: {**call[kind], _ARGUMENT_KEYS[kind]: ""}}
