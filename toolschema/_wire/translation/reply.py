"""A response as a chat completion."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from ..failures import failure_of
from ..fragments import PREAMBLE, Forwarder, piece_of
from ..mending import Calls, Ids, bare_name, is_batch, is_blank, is_whole
from ..plain import plain
from ..reply import Json
from ..responses.stream import ResponsesStream, StreamedItem

CALL_TYPES = ("function_call", "custom_tool_call")
_COUNTS = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}


def check(response: Json) -> None:
    status = response.get("status") or "completed"
    if response.get("error") or status not in ("completed", "incomplete"):
        raise failure(response.get("error"), f"The response's status is {status!r}.")


def failure(error: Any, default_text: str) -> Exception:
    """Return the exception for a failure inside a reply whose HTTP status was 200."""
    details = error if isinstance(error, dict) else {"message": error and str(error)}
    text = str(details.get("message") or default_text)
    return failure_of(text, {**details, "message": text})


def completion_of(response: Json, request: Json) -> Json:
    """Convert the response to a Responses `request`."""
    check(response)
    message = message_of(response)
    finish = finish_reason(response, request, "tool_calls" in message)
    choice = {"index": 0, "message": message, "finish_reason": finish, "logprobs": None}
    if tokens := [token for part in _parts(response) for token in part.get("logprobs", ())]:
        choice["logprobs"] = {"content": tokens, "refusal": None}
    completion = {**head_of(response, request), "object": "chat.completion", "choices": [choice]}
    if verdicts := response.get("moderation"):
        completion["moderation"] = {side: _verdicts(each) for side, each in verdicts.items()}
    return {**completion, "usage": usage_of(response)}


def head_of(response: Json, request: Json) -> Json:
    head = {
        "id": response.get("id", ""),
        "created": int(response.get("created_at") or time.time()),
        "model": response.get("model") or request.get("model"),
    }
    return head | tier_of(response)


def tier_of(response: Json) -> Json:
    return {key: response[key] for key in ("service_tier",) if key in response}


def message_of(response: Json) -> Json:
    text, refusal, citations = "", "", []
    for part in _parts(response):
        marks = [mark for mark in part.get("annotations", ()) if mark["type"] == "url_citation"]
        citations += [_citation(mark, len(text)) for mark in marks]
        text += part.get("text", "")
        refusal += part.get("refusal", "")
    gathered = Calls(Ids())
    items = [item for item in response.get("output", ()) if item["type"] in CALL_TYPES]
    calls = [call for item in items for call in calls_of(item, gathered)]
    content = text or (None if calls or refusal else "")
    message = {"role": "assistant", "content": content}
    optional = {"refusal": refusal, "annotations": citations, "tool_calls": calls}
    return message | {key: value for key, value in optional.items() if value}


def calls_of(item: Json, gathered: Calls) -> list[Json]:
    """Return the calls behind an item, as `dispatch` reads them. Broken arguments stay so."""
    call_id = item.get("call_id") or item.get("id")
    if item["type"] != "function_call":
        custom = {"name": item.get("name"), "input": piece_of(item.get("input"))}
        return [{"id": call_id, "type": "custom", "custom": custom}]
    is_cut = item.get("status") == "incomplete"
    entries = []
    for call in () if is_blank(item) else gathered.add(item, item, call_id):
        # Arguments that never came must not read as a call on the defaults.
        arguments = "" if is_cut and call.arguments == "{}" else call.arguments
        function = {"name": call.name, "arguments": arguments}
        entries.append({"id": call.id, "type": "function", "function": function})
    return entries


def finish_reason(response: Json, request: Json, has_calls: bool) -> str:
    if response.get("status") == "incomplete":
        reason = response.get("incomplete_details", {}).get("reason")
        return "content_filter" if reason == "content_filter" else "length"
    cap = request.get("max_output_tokens")
    if cap and response.get("usage", {}).get("output_tokens") == cap:
        return "length"  # llama.cpp says that a cut reply is completed
    choice = request.get("tool_choice")
    is_forced = isinstance(choice, dict) and "name" in choice  # which Chat ends with "stop"
    return "tool_calls" if has_calls and not is_forced else "stop"


def usage_of(response: Json) -> Json | None:
    if not (usage := response.get("usage")):
        return None
    counts = {"total_tokens": usage.get("total_tokens")}
    for theirs, ours in _COUNTS.items():
        counts[ours] = usage.get(theirs)
        if details := usage.get(f"{theirs}_details"):
            counts[f"{ours}_details"] = details
    return counts


def phase_of(response: Json) -> str | None:
    """Return the phase of the text that `message_of` gives."""
    spoken = _spoken(response)
    return spoken[-1].get("phase") if spoken else None


def _spoken(response: Json) -> list[Json]:
    """Return the messages of the answer. Commentary counts only if nothing else is said."""
    messages = [item for item in response.get("output", ()) if item["type"] == "message"]
    answers = [item for item in messages if item.get("phase") != PREAMBLE]
    for answer in answers:
        if any(part.get("text") or part.get("refusal") for part in answer.get("content", ())):
            return answers
    return messages


def _parts(response: Json) -> list[Json]:
    return [part for message in _spoken(response) for part in message.get("content", ())]


def _citation(mark: Json, offset: int) -> Json:
    span = {key: mark[key] + offset for key in ("start_index", "end_index")}
    cited = {**span, "title": mark.get("title"), "url": mark.get("url")}
    return {"type": "url_citation", "url_citation": cited}


def _verdicts(verdict: Json) -> Any:
    if verdict.get("type") != "moderation_result":
        return verdict
    return {"type": "moderation_results", "model": verdict.get("model"), "results": [verdict]}


# Responses events as Chat Completions chunks.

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


# The calls in a Responses stream, as Chat Completions fragments.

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
