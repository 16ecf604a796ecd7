"""The bridge for raw HTTP: requests, httpx, aiohttp and urllib."""

from __future__ import annotations

import copy
import inspect
import io
import json
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from typing import Any

from .bodies import AsyncBodyFile, BodyFile, Lines, Pieces, converted_body, decoded, encoded_like
from .core import aconverted, chat_request, converted, is_azure, when_ready
from .quirks import NewReaders, Readers, convert, mend_history

_LENGTH = ("content-length", b"content-length")


def bridged_http_call(call: partial[Any], name: str | None, limit_calls: bool) -> Any:
    arguments: dict[Any, Any] = {**dict(enumerate(call.args)), **call.keywords}
    for place, argument in arguments.items():
        is_urllib = hasattr(argument, "full_url")
        payload = argument.data if is_urllib else argument
        if (legacy := _chat_body(payload)) is None:
            continue
        legacy = {**legacy, "messages": mend_history(legacy["messages"])}
        body = chat_request(legacy, None if is_azure(call) else name, limit_calls)
        arguments = {key: _without_length(value) for key, value in arguments.items()}
        if is_urllib:
            arguments[place].data = encoded_like(payload, body)
        else:
            arguments[place] = encoded_like(payload, body)
        positional = [arguments.pop(position) for position in range(len(call.args))]
        outcome = call.func(*positional, **arguments)
        new_readers = partial(Readers, legacy, body)
        if isinstance(outcome, dict):  # the program's own function has decoded the body
            return new_readers().whole(outcome)
        return converted_response(new_readers, outcome) if new_readers() else outcome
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


def _chat_body(payload: Any) -> dict[str, Any] | None:
    if isinstance(payload, (str, bytes)):
        try:
            payload = json.loads(payload)
        except ValueError:
            return None
    return payload if isinstance(payload, dict) and "messages" in payload else None


# An HTTP response whose body is converted, however it is read.

_FILE_METHODS = ("read", "read1", "readinto", "readline", "readlines", "peek")
# What converts the result of each of a response's methods.
_CONVERTERS: dict[str, Callable[[NewReaders, Any], Any]] = {
    **dict.fromkeys(("text", "read", "aread"), converted_body),
    **dict.fromkeys(
        ("iter_content", "iter_bytes", "iter_text", "stream", "aiter_bytes", "aiter_text"),
        lambda new_readers, source: _each(Pieces(new_readers), source),
    ),
    **dict.fromkeys(
        ("iter_lines", "aiter_lines"), lambda new_readers, source: _each(Lines(new_readers), source)
    ),
    "parse": convert,
}


def _each(converter: Lines | Pieces, source: Any) -> Any:
    return (aconverted if hasattr(source, "__aiter__") else converted)(converter, source)


def converted_response(new_readers: NewReaders, outcome: Any) -> Any:
    wrap = partial(_Response, new_readers)
    return when_ready(outcome, wrap) if inspect.iscoroutine(outcome) else wrap(outcome)


class _Response:
    """Stands in for an HTTP response, or for a context manager that gives one."""

    def __init__(self, new_readers: NewReaders, source: Any) -> None:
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
        if name in _FILE_METHODS and hasattr(self._source, "readline"):
            return getattr(self._file, name)
        if not callable(value):
            if name == "content" and hasattr(value, "iter_any"):
                return self._async_file
            if name == "http_response":
                return _Response(self._new_readers, value)
            is_body = name in ("text", "content", "data")
            return converted_body(self._new_readers, value) if is_body else value
        if name in ("iter_lines", "aiter_lines") and self._has_pieces():
            # These clients also end a line at U+2028, which JSON may hold. So they are made to
            # split the converted pieces, in which it is escaped.
            return partial(getattr(type(self._source), name), self)
        if name == "json":
            return partial(decoded, self._new_readers, value)
        if name == "raise_for_status":
            return lambda: value() and self
        if name in _CONVERTERS:
            return lambda *args, **kwargs: _CONVERTERS[name](
                self._new_readers, value(*args, **kwargs)
            )
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._source, name, value)

    def __repr__(self) -> str:
        return repr(self._source)

    def __bool__(self) -> bool:
        return bool(self._source)

    def __iter__(self) -> Iterator[Any]:
        is_file = hasattr(self._source, "readline")  # requests gives pieces, and urllib lines
        return self._file if is_file else converted(Pieces(self._new_readers), self._source)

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
