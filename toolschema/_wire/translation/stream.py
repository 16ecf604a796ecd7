"""Responses events as Chat Completions chunks."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .history import Json
from .reply import CALL_TYPES, Failed, call_of, check, finish_reason, head_of, message_of, usage_of

_TEXT_DELTAS = {"output_text.delta": "content", "refusal.delta": "refusal"}
_CALL_EVENTS = ("function_call_arguments.", "custom_tool_call_input.")
_PAYLOADS = {"function": "arguments", "custom": "input"}


@dataclass
class _Call:
    index: int
    kind: str
    sent: list[str] = field(default_factory=list)


class Deltas:
    """Converts the events that answer one Responses `request`."""

    def __init__(self, request: Json, wants_usage: bool) -> None:
        self._request = request
        self._wants_usage = wants_usage
        self._head: Json = {}
        self._sent: dict[str, list[str]] = {"content": [], "refusal": []}
        self._calls: list[_Call] = []
        self._calls_by_key: dict[Any, _Call] = {}
        self._has_begun = self._has_ended = False

    def add(self, event: Json) -> list[Json]:
        """Return the chunks that say what this event says."""
        kind = event.get("type", "").removeprefix("response.")
        response, item = event.get("response", {}), event.get("item", {})
        self._head = self._head or head_of(response, self._request)
        if kind == "error":
            raise Failed({key: event.get(key) for key in ("message", "code", "param")})
        if self._has_ended:
            return []
        if kind in ("completed", "incomplete", "failed", "cancelled"):
            return list(self._end({"status": kind, **response}))
        if kind in _TEXT_DELTAS:
            return list(self._text(_TEXT_DELTAS[kind], event.get("delta"), event.get("logprobs")))
        if kind.startswith(_CALL_EVENTS) and self._calls:
            call = self._find(event) or self._calls[-1]
            piece = event.get("delta") or _unsent(event.get(_PAYLOADS[call.kind], ""), call.sent)
            return list(self._arguments(call, piece))
        if kind.startswith("output_item.") and item.get("type") in CALL_TYPES:
            known = self._find(event) if kind == "output_item.done" else None
            chunks = list(self._call(known, call_of(item)))
            self._calls_by_key |= dict.fromkeys(_keys(event), known or self._calls[-1])
            return chunks
        return []

    def rest(self) -> list[Json]:
        if not self._has_ended:
            raise Failed({"message": "The stream ended before the response was finished."})
        return []

    def _find(self, event: Json) -> _Call | None:
        return next(filter(None, map(self._calls_by_key.get, _keys(event))), None)

    def _text(self, key: str, piece: str | None, tokens: Any = None) -> Iterator[Json]:
        if not piece:
            return
        if not self._has_begun:
            yield self._chunk({key: ""})
        self._sent[key].append(piece)
        scores = {"logprobs": {"content": tokens, "refusal": None}} if tokens else {}
        yield self._chunk({key: piece}, **scores)

    def _call(self, call: _Call | None, whole: Json) -> Iterator[Json]:
        """Say what has not been said of a call, since some servers send no deltas."""
        kind = whole["type"]
        if call is None:
            call = _Call(len(self._calls), kind)
            self._calls.append(call)
            opening = {"index": call.index, **whole, kind: {**whole[kind], _PAYLOADS[kind]: ""}}
            yield self._chunk({"tool_calls": [opening]})
        yield from self._arguments(call, _unsent(whole[kind][_PAYLOADS[kind]], call.sent))

    def _arguments(self, call: _Call, piece: str | None) -> Iterator[Json]:
        if piece:
            call.sent.append(piece)
            fragment = {"index": call.index, call.kind: {_PAYLOADS[call.kind]: piece}}
            yield self._chunk({"tool_calls": [fragment]})

    def _end(self, response: Json) -> Iterator[Json]:
        check(response)
        self._has_ended = True
        message = message_of(response)
        for key, sent in self._sent.items():
            yield from self._text(key, _unsent(message.get(key) or "", sent))
        opened = iter(list(self._calls))
        for whole in message.get("tool_calls", ()):
            yield from self._call(next(opened, None), whole)
        if not self._has_begun:
            yield self._chunk({"content": ""})
        if "annotations" in message:
            yield self._chunk({"annotations": message["annotations"]})
        last = self._chunk(
            {}, finish_reason=finish_reason(response, self._request, bool(self._calls))
        )
        yield last
        if self._wants_usage:
            yield {**last, "choices": [], "usage": usage_of(response)}

    def _chunk(self, delta: Json, **more: Any) -> Json:
        if not self._has_begun:
            self._has_begun = True
            delta = {"role": "assistant", "content": None, **delta}
        choice = {"index": 0, "delta": delta, "finish_reason": None, **more}
        chunk = {**self._head, "object": "chat.completion.chunk", "choices": [choice]}
        return {**chunk, "usage": None} if self._wants_usage else chunk


def _unsent(whole: str, pieces: list[str]) -> str:
    sent = "".join(pieces)
    return whole[len(sent) :] if whole.startswith(sent) else ""


def _keys(event: Json) -> list[Any]:
    """Servers leave out one key or another, so any that is present will do."""
    item = event.get("item", {})
    keys = (item.get("call_id"), item.get("id"), event.get("item_id"), event.get("output_index"))
    return [key for key in keys if key not in (None, "")]
