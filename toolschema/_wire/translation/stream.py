"""Responses events as Chat Completions chunks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..reply import Json
from ..responses.stream import ResponsesStream
from .reply import check, failure, finish_reason, head_of, message_of, phase_of, tier_of, usage_of
from .streamed_calls import CallDeltas

_TEXT_DELTAS = {"output_text.delta": "content", "refusal.delta": "refusal"}


class Deltas:
    """Converts the events that answer one Responses `request`."""

    def __init__(self, request: Json, wants_usage: bool) -> None:
        self._request = request
        self._wants_usage = wants_usage
        self._head: Json = {}
        self._sent: dict[str, list[str]] = {"content": [], "refusal": []}
        self._stream = ResponsesStream()
        self._calls = CallDeltas()
        self._has_begun = self._has_ended = False

    def add(self, event: Json) -> list[Json]:
        """Return the chunks that say what this event says."""
        kind = event.get("type", "").removeprefix("response.")
        response = event.get("response", {})
        self._head = self._head or head_of(response, self._request)
        if kind == "error":
            flat = {key: event.get(key) for key in ("message", "code", "param")}
            raise failure(event.get("error") or flat, "The stream reported an error.")
        if self._has_ended:
            return []
        is_answer = bool(self._stream.add(event))
        if kind in ("completed", "incomplete", "failed", "cancelled"):
            return list(self._end({"status": kind, **response}))
        if kind == "output_text.delta" and not is_answer:
            return []  # commentary, which waits to see whether an answer follows
        if kind in _TEXT_DELTAS:
            return list(self._text(_TEXT_DELTAS[kind], event.get("delta"), event.get("logprobs")))
        return self._fragments()

    def check_ended(self) -> None:
        if not self._has_ended:
            raise failure(None, "The stream ended before the response was finished.")

    def phase(self) -> str | None:
        """Return the phase of the text so far."""
        return phase_of(self._said())

    def _said(self) -> Json:
        messages = [held for held in self._stream.items if held.type == "message"]
        return {"output": [held.whole(finished=True) for held in messages]}

    def _fragments(self, finished: bool | None = None) -> list[Json]:
        is_first = self._calls.count == 0
        fragments = list(self._calls.fragments(self._stream.items, finished))
        chunks: list[Json] = []
        if fragments and is_first and not self._sent["content"]:  # any commentary goes before it
            chunks += self._text("content", message_of(self._said())["content"])
        return chunks + [self._chunk({"tool_calls": [fragment]}) for fragment in fragments]

    def _text(self, key: str, piece: str | None, tokens: Any = None) -> Iterator[Json]:
        if not piece:
            return
        if not self._has_begun:
            yield self._chunk({key: ""})
        self._sent[key].append(piece)
        scores = {"logprobs": {"content": tokens, "refusal": None}} if tokens else {}
        yield self._chunk({key: piece}, **scores)

    def _end(self, response: Json) -> Iterator[Json]:
        check(response)
        self._has_ended = True
        self._head |= tier_of(response)  # the first event has only the one that was asked for
        message = message_of(self._stream.whole())
        for key, sent in self._sent.items():
            yield from self._text(key, _unsent(message.get(key) or "", sent))
        yield from self._fragments(finished=response["status"] != "incomplete")
        if not self._has_begun:
            yield self._chunk({"content": ""})
        if "annotations" in message:
            yield self._chunk({"annotations": message["annotations"]})
        last = self._chunk(
            {}, finish_reason=finish_reason(response, self._request, self._calls.count > 0)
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
