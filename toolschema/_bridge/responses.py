"""The bridge to the Responses API: Chat Completions types for the caller, items on the wire."""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._wire.failures import failure_in_stream
from .._wire.plain import fields_of, plain
from .._wire.reply import Json
from .._wire.translation.reply import ChunkWriter, completion_of, phase_of
from .._wire.translation.request import TRANSLATED_KEYS, convert_request, with_origin
from . import core
from .memory import keep_phase, keep_reasoning, restore_phases, restore_reasoning
from .quirks import Readers, is_raw, is_stream, mend_history


def send_to_responses(call: partial[Any], name: str | None, limit_calls: bool) -> Any:
    """Make a Chat Completions call on the Responses API. `name` is the bridge's `model`."""
    is_deployment = core.is_azure(call)
    asked = _gather_keywords(call.keywords)
    chat = core.replace_model(asked, None if is_deployment else name)
    server = str(getattr(core.client_of(call.func), "base_url", ""))
    author = (server, chat.get("model"))
    messages = chat["messages"]
    if not isinstance(messages, (str, Mapping)):  # which mending refuses
        messages = restore_reasoning(messages, author)
    chat = core.modern_request({**chat, "messages": mend_history(messages)}, limit_calls)
    if not is_deployment:
        chat = core.adapt_keys(chat, asked.get("model"), on_chat=False)
    restore_phases(author, chat["messages"])
    body, dropped = convert_request(chat)
    for key in dropped:
        core.warn_dropped(key, "The Responses API")
    return _Exchange(asked, body, author).convert(call.func(**body))


def _gather_keywords(kwargs: Json) -> Json:
    """Return the keys that have a value, with those to be translated taken out of `extra_body`."""
    body = dict(kwargs)
    extra = dict(kwargs.get("extra_body") or {})
    for key in TRANSLATED_KEYS:
        if key in extra:
            body[key] = extra.pop(key)
    body["extra_body"] = extra or None
    has_value = core.values_in(body)
    # A timeout of None is a value: it means no limit.
    return {key: value for key, value in body.items() if key in has_value or key == "timeout"}


@dataclass
class _Exchange:
    """One request, as the caller `asked` it and as it was sent, and the conversion of its reply."""

    asked: Json
    request: Json
    author: object

    def convert(self, outcome: Any) -> Any:
        if inspect.isawaitable(outcome):
            return core.when_ready(outcome, self.convert)
        if is_raw(outcome):
            return _RawResponse(outcome, self.convert)
        if fields_of(outcome).keys() & {"output", "status", "error"}:
            return self._convert_response(outcome)
        if is_stream(outcome):
            return _Stream(outcome, _EventReader(self))
        raise TypeError(
            f'bridge(..., api="responses") expected a response or a stream, but got '
            f"{type(outcome).__name__}. Give it client.responses.create."
        )

    def _convert_response(self, outcome: Any) -> Any:
        from openai.types.chat import ChatCompletion

        response = plain(outcome)
        data = completion_of(response, self.request)
        turn = with_origin(copy.deepcopy(data["choices"][0]["message"]), response.get("output", []))
        readers = Readers(self.asked, self.request)
        completion = ChatCompletion.construct(**readers.whole(data))
        keep_phase(self.author, completion.choices[0].message.content, phase_of(response))
        # The items of a reply that was cut at `stop` would bring the rest of its text back.
        if response.get("status") != "incomplete" and not readers.has_stopped:
            keep_reasoning(completion.choices[0].message, self.author, turn)
        if hasattr(completion, "__pydantic_extra__"):  # pydantic 1 would put it in every dump
            completion._request_id = getattr(outcome, "_request_id", None)
        return completion


class _EventReader:
    """A reader that turns one stream's events into the SDK's chunks."""

    def __init__(self, exchange: _Exchange) -> None:
        from openai.types.chat import ChatCompletionChunk

        wants_usage = bool(exchange.asked.get("stream_options", {}).get("include_usage"))
        self._writer = ChunkWriter(exchange.request, wants_usage)
        self._readers = Readers(exchange.asked, exchange.request)
        self._chunk_class = ChatCompletionChunk
        self._author = exchange.author
        self._pieces: list[str] = []

    def add(self, event: Any) -> list[Any]:
        chunks = []
        for chunk in self._writer.add(plain(event, partial=True)):
            chunks += self._readers.add(chunk)
        return self._build_chunks(chunks)

    def rest(self) -> list[Any]:
        self._writer.check_ended()
        return self._build_chunks(self._readers.rest())

    def _build_chunks(self, chunks: list[Json]) -> list[Any]:
        """Return the SDK's objects, and at the end remember the phase of the text."""
        for chunk in chunks:
            for choice in chunk["choices"]:
                self._pieces.append(choice["delta"].get("content") or "")
                if choice["finish_reason"]:
                    keep_phase(self._author, "".join(self._pieces), self._writer.phase())
        return [self._chunk_class.construct(**chunk) for chunk in chunks]


class _Stream(core.ConvertedReply):
    """Raises the error for the cause, where the SDK raises a bare `APIError` at an error event."""

    def __next__(self) -> Any:
        with _classify_errors():
            return super().__next__()

    async def __anext__(self) -> Any:
        with _classify_errors():
            return await super().__anext__()


@contextmanager
def _classify_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if failure := failure_in_stream(error, is_responses=True):
            raise failure from error
        raise


class _RawResponse:
    """Stands in for what the SDK's `with_raw_response` and `with_streaming_response` give."""

    def __init__(self, source: Any, convert: Callable[[Any], Any]) -> None:
        self._source = source
        self._convert = convert

    def parse(self) -> Any:
        return self._convert(self._source.parse())

    def __getattr__(self, name: str) -> Any:
        if name in ("text", "content", "json", "read") or "iter_" in name:
            raise AttributeError(
                f"`{name}` would give the body in the Responses API's format. Use parse()."
            )
        return getattr(self._source, name)

    def __enter__(self) -> _RawResponse:
        return _RawResponse(self._source.__enter__(), self._convert)

    def __exit__(self, *details: object) -> Any:
        return self._source.__exit__(*details)

    async def __aenter__(self) -> _RawResponse:
        return _RawResponse(await self._source.__aenter__(), self._convert)

    async def __aexit__(self, *details: object) -> Any:
        return await self._source.__aexit__(*details)
