"""The bridge for raw HTTP: requests, httpx, aiohttp and urllib.

    bridge(requests.post)(url, json={"messages": [...], "functions": [...]}).json()

The request's body is found among the arguments and converted. The response is wrapped, so that
its body is converted however it is read.
"""

from __future__ import annotations

import copy
import inspect
import io
import json
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

from .bodies import (
    AsyncBodyFile,
    BodyFile,
    LineReader,
    PieceReader,
    convert_body,
    decode_json,
    encode_like,
)
from .core import aconvert_stream, chat_request, convert_stream, is_azure, when_ready
from .quirks import NewReaders, Readers, convert_reply, mend_history

_LENGTH = ("content-length", b"content-length")


def send_over_http(call: partial[Any], name: str | None, limit_calls: bool) -> Any:
    """Make an HTTP call, converted if it has a chat request. `name` is the bridge's `model`."""
    arguments: dict[Any, Any] = {**dict(enumerate(call.args)), **call.keywords}
    for place, argument in arguments.items():
        is_urllib = hasattr(argument, "full_url")
        payload = argument.data if is_urllib else argument
        legacy = _chat_request_in(payload)
        if legacy is None:
            continue
        legacy = {**legacy, "messages": mend_history(legacy["messages"])}
        body = chat_request(legacy, None if is_azure(call) else name, limit_calls)
        arguments = {key: _without_length(value) for key, value in arguments.items()}
        if is_urllib:
            arguments[place].data = encode_like(payload, body)
        else:
            arguments[place] = encode_like(payload, body)
        positional = [arguments.pop(position) for position in range(len(call.args))]
        outcome = call.func(*positional, **arguments)
        new_readers = partial(Readers, legacy, body)
        if isinstance(outcome, dict):  # the program's own function has decoded the body
            return new_readers().whole(outcome)
        return wrap_response(new_readers, outcome) if new_readers() else outcome
    return call()


def _without_length(argument: Any) -> Any:
    """Copy headers, less a length that was the old body's. The client works out the new one."""
    if hasattr(argument, "full_url"):
        request = copy.copy(argument)
        request.headers = dict(_without_length(argument.headers))
        request.unredirected_hdrs = dict(_without_length(argument.unredirected_hdrs))
        return request
    if isinstance(argument, Mapping) and any(map(_is_length, argument)):
        return {key: value for key, value in argument.items() if not _is_length(key)}
    if isinstance(argument, list):
        return [pair for pair in argument if not (isinstance(pair, tuple) and _is_length(pair[0]))]
    return argument


def _is_length(header: Any) -> bool:
    return isinstance(header, (str, bytes)) and header.lower() in _LENGTH


def _chat_request_in(payload: Any) -> dict[str, Any] | None:
    if isinstance(payload, (str, bytes)):
        try:
            payload = json.loads(payload)
        except ValueError:
            return None
    return payload if isinstance(payload, dict) and "messages" in payload else None


# Responses

_FILE_METHODS = ("read", "read1", "readinto", "readline", "readlines", "peek")
_WHOLE_BODY_METHODS = ("text", "read", "aread")
_PIECE_METHODS = ("iter_content", "iter_bytes", "iter_text", "stream", "aiter_bytes", "aiter_text")
_LINE_METHODS = ("iter_lines", "aiter_lines")
_READING_METHODS = (*_WHOLE_BODY_METHODS, *_PIECE_METHODS, *_LINE_METHODS, "parse")


def wrap_response(new_readers: NewReaders, outcome: Any) -> Any:
    """Return a stand-in for an HTTP response, now or once it has been awaited."""
    wrap = partial(_Response, new_readers)
    return when_ready(outcome, wrap) if inspect.iscoroutine(outcome) else wrap(outcome)


class _Response:
    """Stands in for an HTTP response, or for a context manager that gives one."""

    def __init__(self, new_readers: NewReaders, source: Any) -> None:
        # Not by assignment, which `__setattr__` passes on to the source.
        vars(self).update(_new_readers=new_readers, _source=source)

    @cached_property
    def _file(self) -> io.BufferedReader[BodyFile]:
        return io.BufferedReader(BodyFile(self._new_readers, self._source))

    @cached_property
    def _async_file(self) -> AsyncBodyFile:
        return AsyncBodyFile(self._new_readers, self._source.content)

    def _has_pieces(self) -> bool:
        return any(hasattr(type(self._source), name) for name in ("iter_content", "iter_text"))

    def __getattr__(self, name: str) -> Any:
        if name in ("raw", "iter_raw", "aiter_raw"):
            # These bytes may be compressed, and unconverted they would hide the call.
            raise AttributeError(f"A bridged response has no {name}. Read its decoded body.")
        value = getattr(self._source, name)
        if name in _FILE_METHODS and hasattr(self._source, "readline"):  # urllib
            return getattr(self._file, name)
        if callable(value):
            return self._wrap_method(name, value)
        if name == "content" and hasattr(value, "iter_any"):  # aiohttp
            return self._async_file
        if name == "http_response":  # the SDK's raw response
            return _Response(self._new_readers, value)
        if name in ("text", "content", "data"):
            return convert_body(self._new_readers, value)
        return value

    def _wrap_method(self, name: str, method: Callable[..., Any]) -> Any:
        if name in _LINE_METHODS and self._has_pieces():
            # These clients also end a line at U+2028, which JSON may hold. So they are made to
            # split the converted pieces, in which it is escaped.
            return partial(getattr(type(self._source), name), self)
        if name == "json":
            return partial(decode_json, self._new_readers, method)
        if name == "raise_for_status":  # httpx returns the response, and the others None
            return lambda: method() and self
        if name in _READING_METHODS:
            return lambda *args, **kwargs: self._convert_result(name, method(*args, **kwargs))
        return method

    def _convert_result(self, name: str, result: Any) -> Any:
        """Convert what one of the `_READING_METHODS` returned."""
        if name == "parse":
            return convert_reply(self._new_readers, result)
        if name in _WHOLE_BODY_METHODS:
            return convert_body(self._new_readers, result)
        reader_class = LineReader if name in _LINE_METHODS else PieceReader
        if hasattr(result, "__aiter__"):
            return aconvert_stream(reader_class(self._new_readers), result)
        return convert_stream(reader_class(self._new_readers), result)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._source, name, value)

    def __repr__(self) -> str:
        return repr(self._source)

    def __bool__(self) -> bool:
        return bool(self._source)

    def __iter__(self) -> Iterator[Any]:
        is_file = hasattr(self._source, "readline")  # requests gives pieces, and urllib lines
        return (
            self._file if is_file else convert_stream(PieceReader(self._new_readers), self._source)
        )

    def __await__(self) -> Any:
        return when_ready(self._source, partial(_Response, self._new_readers)).__await__()

    def __enter__(self) -> _Response:
        return _Response(self._new_readers, self._source.__enter__())

    def __exit__(self, *details: object) -> Any:
        return self._source.__exit__(*details)

    async def __aenter__(self) -> _Response:
        return _Response(self._new_readers, await self._source.__aenter__())

    async def __aexit__(self, *details: object) -> Any:
        return await self._source.__aexit__(*details)
