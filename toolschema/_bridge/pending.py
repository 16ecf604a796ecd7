"""Converts what has yet to arrive: the result of an await, or the chunks of a stream."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Iterator
from typing import Any, Protocol


async def when_ready(pending: Awaitable[Any], convert: Callable[[Any], Any]) -> Any:
    return convert(await pending)


def is_stream(outcome: Any) -> bool:
    return hasattr(outcome, "__aiter__") or hasattr(outcome, "__next__")


class Converter(Protocol):
    def add(self, chunk: Any, /) -> list[Any]: ...
    def rest(self) -> list[Any]: ...


def converted(converter: Converter, source: Iterable[Any]) -> Iterator[Any]:
    for part in source:
        yield from converter.add(part)
    yield from converter.rest()


async def aconverted(converter: Converter, source: Any) -> AsyncIterator[Any]:
    async for part in source:
        for ready in converter.add(part):
            yield ready
    for ready in converter.rest():
        yield ready


class Stream:
    """Stands in for a sync or async stream, and keeps its other attributes."""

    def __init__(self, source: Any, converter: Converter) -> None:
        self._source = source
        self._sync = converted(converter, source)
        self._async = aconverted(converter, source)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._source, name)

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Any:
        return next(self._sync)

    def __aiter__(self) -> Stream:
        return self

    async def __anext__(self) -> Any:
        return await anext(self._async)

    def __enter__(self) -> Stream:
        self._source.__enter__()
        return self

    def __exit__(self, *details: object) -> Any:
        return self._source.__exit__(*details)

    async def __aenter__(self) -> Stream:
        await self._source.__aenter__()
        return self

    async def __aexit__(self, *details: object) -> Any:
        return await self._source.__aexit__(*details)
