"""The bridge for raw HTTP: requests, httpx, aiohttp and urllib."""

from __future__ import annotations

import copy
import inspect
import io
import json
from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import Any

from .bodies import (
    AsyncFile,
    File,
    Lines,
    Pieces,
    aconverted,
    converted,
    decoded,
    encoded_like,
    whole,
)
from .replies import legacy_outcome, when_ready
from .requests import chat_request

_FILE_METHODS = ("read", "read1", "readinto", "readline", "readlines", "peek")
# What converts the result of each of a response's methods.
_CONVERTERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("text", "read", "aread"), whole),
    **dict.fromkeys(
        ("iter_content", "iter_bytes", "iter_text", "stream"), partial(converted, Pieces)
    ),
    **dict.fromkeys(("aiter_bytes", "aiter_text"), partial(aconverted, Pieces)),
    "iter_lines": partial(converted, Lines),
    "aiter_lines": partial(aconverted, Lines),
    "parse": legacy_outcome,
}


def bridged_http_call(
    send: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    name: str | None,
    limit_calls: bool,
) -> Any:
    arguments: dict[Any, Any] = {**dict(enumerate(args)), **kwargs}
    for place, argument in arguments.items():
        is_urllib = hasattr(argument, "full_url")
        payload = argument.data if is_urllib else argument
        if (legacy := _chat_body(payload)) is None:
            continue
        body, expects_legacy = chat_request(legacy, name, limit_calls)
        arguments[place] = encoded_like(payload, body)
        if is_urllib:
            request = copy.copy(argument)
            request.headers = dict(argument.headers)
            request.unredirected_hdrs = dict(argument.unredirected_hdrs)
            request.data, arguments[place] = arguments[place], request
        positional = [arguments.pop(position) for position in range(len(args))]
        outcome = send(*positional, **arguments)
        return legacy_response(outcome) if expects_legacy else outcome
    return send(*args, **kwargs)


def _chat_body(payload: Any) -> dict[str, Any] | None:
    if isinstance(payload, (str, bytes)):
        try:
            payload = json.loads(payload)
        except ValueError:
            return None
    return payload if isinstance(payload, dict) and "messages" in payload else None


def legacy_response(outcome: Any) -> Any:
    return when_ready(outcome, _Response) if inspect.iscoroutine(outcome) else _Response(outcome)


class _Response:
    """Stands in for an HTTP response, or for a context manager that gives one."""

    def __init__(self, source: Any) -> None:
        vars(self)["_source"] = source

    @cached_property
    def _file(self) -> io.BufferedReader[File]:
        return io.BufferedReader(File(self._source))

    @cached_property
    def _async_file(self) -> AsyncFile:
        return AsyncFile(self._source.content)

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
            return whole(value) if name in ("text", "content", "data") else value
        if name == "json":
            return partial(decoded, value)
        if name == "raise_for_status":
            return lambda: value() and self
        if name in _CONVERTERS:
            return lambda *args, **kwargs: _CONVERTERS[name](value(*args, **kwargs))
        return value

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._source, name, value)

    def __repr__(self) -> str:
        return repr(self._source)

    def __bool__(self) -> bool:
        return bool(self._source)

    def __iter__(self) -> Iterator[Any]:
        is_file = hasattr(self._source, "readline")  # requests gives pieces, and urllib lines
        return self._file if is_file else converted(Pieces, self._source)

    def __await__(self) -> Any:
        return when_ready(self._source, _Response).__await__()

    def __enter__(self) -> _Response:
        return _Response(self._source.__enter__())

    def __exit__(self, *details: object) -> Any:
        return self._source.__exit__(*details)

    async def __aenter__(self) -> _Response:
        return _Response(await self._source.__aenter__())

    async def __aexit__(self, *details: object) -> Any:
        return await self._source.__aexit__(*details)
