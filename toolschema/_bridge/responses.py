"""The bridge to the Responses API: Chat Completions types for the caller, items on the wire."""

from __future__ import annotations

import copy
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from .._wire.plain import fields, plain
from .._wire.reply import Json
from .._wire.translation.history import with_origin
from .._wire.translation.reply import Failed, completion_of
from .._wire.translation.request import KEYS, responses_request
from .._wire.translation.stream import Deltas
from . import reasoning
from .adapting import adapted, is_given, renamed, warn_dropped
from .chunks import Chunks
from .outcomes import is_raw
from .pending import Stream, is_stream, when_ready
from .replies import legacy_reply
from .requests import is_forced, modern_request
from .senders import base_url, is_azure


def bridged_responses_call(
    create: Callable[..., Any], kwargs: Json, name: str | None, limit_calls: bool
) -> Any:
    is_deployment = is_azure(create, (), kwargs)
    chat = renamed(_flattened(kwargs), None if is_deployment else name)
    author = base_url(create), chat.get("model")
    if not isinstance(chat["messages"], (str, Mapping)):  # which pairing refuses
        chat["messages"] = reasoning.restored(chat["messages"], author)
    chat, expects_legacy = modern_request(chat, limit_calls)
    if not is_deployment:
        chat = adapted(chat, kwargs.get("model"), on_chat=False)
    body, dropped = responses_request(chat)
    for key in dropped:
        warn_dropped(key, "The Responses API")
    wants_usage = bool(chat.get("stream_options", {}).get("include_usage"))
    return _Exchange(body, author, expects_legacy, wants_usage).convert(create(**body))


def _flattened(kwargs: Json) -> Json:
    """Return the keys that have a value, with those to be translated taken out of `extra_body`."""
    body, extra = dict(kwargs), dict(kwargs.get("extra_body") or {})
    body |= {key: extra.pop(key) for key in KEYS if key in extra}
    body["extra_body"] = extra or None
    # A timeout of None is a value: it means no limit.
    return {key: value for key, value in body.items() if is_given(value) or key == "timeout"}


@dataclass
class _Exchange:
    """What was asked, which decides the form of the answer."""

    request: Json
    author: object
    expects_legacy: bool
    wants_usage: bool

    def convert(self, outcome: Any) -> Any:
        if inspect.isawaitable(outcome):
            return when_ready(outcome, self.convert)
        if is_raw(outcome):
            return _Raw(outcome, self.convert)
        if fields(outcome).keys() & {"output", "status", "error"}:
            return self._completion(outcome)
        if is_stream(outcome):
            return Stream(outcome, _Events(self))
        raise TypeError(
            f'bridge(..., api="responses") expected a response or a stream, but got '
            f"{type(outcome).__name__}. Give it client.responses.create."
        )

    def _completion(self, outcome: Any) -> Any:
        from openai.types.chat import ChatCompletion

        response = plain(outcome)
        with _as_sdk_error():
            data = completion_of(response, self.request)
        turn = with_origin(copy.deepcopy(data["choices"][0]["message"]), response.get("output", []))
        completion = ChatCompletion.construct(
            **(legacy_reply(data, is_forced(self.request)) if self.expects_legacy else data)
        )
        if response.get("status") != "incomplete":
            reasoning.keep(completion.choices[0].message, self.author, turn)
        if hasattr(completion, "__pydantic_extra__"):  # pydantic 1 would put it in every dump
            completion._request_id = getattr(outcome, "_request_id", None)
        return completion


class _Events:
    """Converts one stream's events to the SDK's chunks."""

    def __init__(self, exchange: _Exchange) -> None:
        self._deltas = Deltas(exchange.request, exchange.wants_usage)
        self._legacy = Chunks(is_forced(exchange.request)) if exchange.expects_legacy else None

    def add(self, event: Any) -> list[Any]:
        from openai.types.chat import ChatCompletionChunk

        with _as_sdk_error():
            chunks = self._deltas.add(plain(event, partial=True))
        if self._legacy:
            chunks = [ready for chunk in chunks for ready in self._legacy.add(chunk)]
        return [ChatCompletionChunk.construct(**chunk) for chunk in chunks]

    def rest(self) -> list[Any]:
        with _as_sdk_error():
            return self._deltas.rest()


class _Raw:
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

    def __enter__(self) -> _Raw:
        return _Raw(self._source.__enter__(), self._convert)

    def __exit__(self, *details: object) -> Any:
        return self._source.__exit__(*details)

    async def __aenter__(self) -> _Raw:
        return _Raw(await self._source.__aenter__(), self._convert)

    async def __aexit__(self, *details: object) -> Any:
        return await self._source.__aexit__(*details)


@contextmanager
def _as_sdk_error() -> Iterator[None]:
    """Raise what the SDK would have, had the failure come as an HTTP status."""
    try:
        yield
    except Failed as failure:
        import openai

        code = str(failure.error.get("code") or "server_error")
        kind: type[openai.APIStatusError]
        if "rate_limit" in code or "quota" in code:
            kind, status = openai.RateLimitError, 429
        elif "server" in code or "timeout" in code:
            kind, status = openai.InternalServerError, 500
        else:
            kind, status = openai.BadRequestError, 400
        http = importlib.import_module("httpx2" if "httpx2" in sys.modules else "httpx")
        request = http.Request("POST", "/responses")
        response = http.Response(status, json={"error": failure.error}, request=request)
        message = str(failure.error.get("message"))
        raise kind(message, response=response, body=failure.error) from None
