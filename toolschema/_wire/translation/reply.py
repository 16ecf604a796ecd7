"""Translate a response into a chat completion, whole or streamed. Its items become one message."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from ..failures import failure_of
from ..fragments import PREAMBLE, ArgumentForwarder, piece_of
from ..mending import Calls, Ids, bare_name, is_batch, is_blank, is_whole
from ..plain import plain
from ..reply import Json
from ..responses.stream import ResponsesStream, StreamedItem

CALL_TYPES = ("function_call", "custom_tool_call")
_COUNTS = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}


def completion_of(response: Json, request: Json) -> Json:
    """Convert the response to a Responses `request`."""
    check_status(response)
    message = message_of(response)
    finish = finish_reason_of(response, request, has_calls="tool_calls" in message)
    choice = {"index": 0, "message": message, "finish_reason": finish, "logprobs": None}
    logprobs = []
    for part in _answer_parts(response):
        logprobs += part.get("logprobs", ())
    if logprobs:
        choice["logprobs"] = {"content": logprobs, "refusal": None}
    completion = {**head_of(response, request), "object": "chat.completion", "choices": [choice]}
    if verdicts := response.get("moderation"):
        completion["moderation"] = {
            side: _convert_moderation(each) for side, each in verdicts.items()
        }
    return {**completion, "usage": usage_of(response)}


def check_status(response: Json) -> None:
    status = response.get("status") or "completed"
    if response.get("error") or status not in ("completed", "incomplete"):
        raise exception_for(response.get("error"), f"The response's status is {status!r}.")


def exception_for(error: Any, default_text: str) -> Exception:
    """Return the exception for a failure inside a reply whose HTTP status was 200."""
    details = error if isinstance(error, dict) else {"message": error and str(error)}
    text = str(details.get("message") or default_text)
    return failure_of(text, {**details, "message": text})


def head_of(response: Json, request: Json) -> Json:
    """Return the fields that a completion and each of its chunks begin with."""
    head = {
        "id": response.get("id", ""),
        "created": int(response.get("created_at") or time.time()),
        "model": response.get("model") or request.get("model"),
    }
    return head | tier_of(response)


def tier_of(response: Json) -> Json:
    return {"service_tier": response["service_tier"]} if "service_tier" in response else {}


def message_of(response: Json) -> Json:
    text = ""
    refusal = ""
    citations = []
    for part in _answer_parts(response):
        for mark in part.get("annotations", ()):
            if mark["type"] == "url_citation":
                citations.append(_convert_citation(mark, offset=len(text)))
        text += part.get("text", "")
        refusal += part.get("refusal", "")
    gathered = Calls(Ids())
    calls = []
    for item in response.get("output", ()):
        if item["type"] in CALL_TYPES:
            calls += calls_of(item, gathered)

    message: Json = {"role": "assistant", "content": text}
    if not text and (calls or refusal):
        message["content"] = None
    if refusal:
        message["refusal"] = refusal
    if citations:
        message["annotations"] = citations
    if calls:
        message["tool_calls"] = calls
    return message


def calls_of(item: Json, gathered: Calls) -> list[Json]:
    """Return the calls behind an item, as `dispatch` reads them. Broken arguments stay so."""
    call_id = item.get("call_id") or item.get("id")
    if item["type"] != "function_call":
        custom = {"name": item.get("name"), "input": piece_of(item.get("input"))}
        return [{"id": call_id, "type": "custom", "custom": custom}]
    if is_blank(item):
        return []
    is_cut = item.get("status") == "incomplete"
    entries = []
    for call in gathered.add(item, item, call_id):
        # Arguments that never came must not read as a call on the defaults.
        arguments = "" if is_cut and call.arguments == "{}" else call.arguments
        function = {"name": call.name, "arguments": arguments}
        entries.append({"id": call.id, "type": "function", "function": function})
    return entries


def finish_reason_of(response: Json, request: Json, has_calls: bool) -> str:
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
    for responses_key, chat_key in _COUNTS.items():
        counts[chat_key] = usage.get(responses_key)
        if details := usage.get(f"{responses_key}_details"):
            counts[f"{chat_key}_details"] = details
    return counts


def phase_of(response: Json) -> str | None:
    """Return the phase of the text that `message_of` gives."""
    messages = _answer_messages(response)
    return messages[-1].get("phase") if messages else None


def _answer_messages(response: Json) -> list[Json]:
    """Return the messages of the answer. Commentary counts only if nothing else is said."""
    messages = [item for item in response.get("output", ()) if item["type"] == "message"]
    answers = [item for item in messages if item.get("phase") != PREAMBLE]
    for answer in answers:
        if any(part.get("text") or part.get("refusal") for part in answer.get("content", ())):
            return answers
    return messages


def _answer_parts(response: Json) -> list[Json]:
    parts = []
    for message in _answer_messages(response):
        parts += message.get("content", ())
    return parts


def _convert_citation(mark: Json, offset: int) -> Json:
    span = {key: mark[key] + offset for key in ("start_index", "end_index")}
    cited = {**span, "title": mark.get("title"), "url": mark.get("url")}
    return {"type": "url_citation", "url_citation": cited}


def _convert_moderation(verdict: Json) -> Any:
    if verdict.get("type") != "moderation_result":
        return verdict
    return {"type": "moderation_results", "model": verdict.get("model"), "results": [verdict]}


# Streams, in which events become chunks:
#
#     {"type": "response.output_text.delta", "delta": "Hi"}
#     {"object": "chat.completion.chunk", "choices": [{"delta": {"content": "Hi"}}]}
#
# A chunk cannot be taken back, so whatever a later event could still change is held until then.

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
