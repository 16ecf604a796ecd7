"""Drain a sync or async stream of any API into a whole reply."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping
from contextlib import AsyncExitStack, ExitStack
from typing import Any

from .._limits import ends_in_half, sendable_text
from . import DIALECTS
from .plain import fields
from .protocols import Assembler
from .reading import not_a_reply, raise_if_error
from .reply import Json


class _Assembler:
    """Waits for an event that some API knows, and hands the stream to that API."""

    def __init__(self) -> None:
        self.stream: Assembler | None = None
        self.unknown: list[Any] = []
        self._half = ""

    def add(self, event: Any) -> str:
        raise_if_error(fields(event))
        if self.stream is None:
            offers = (dialect.assembler(event) for dialect in DIALECTS.values())
            self.stream = next(filter(None, offers), None)
            self.unknown = self.unknown or [event]
        text, self._half = self._half + ((self.stream and self.stream.add(event)) or ""), ""
        if ends_in_half(text):
            text, self._half = text[:-1], text[-1]
        return sendable_text(text)

    def absorb(self, error: Exception, source: Any) -> None:
        if not (self.stream and self.stream.absorb(error, source)):
            raise error

    def whole(self, source: Any) -> Json:
        if self.stream is not None:
            return self.stream.whole()
        if self.unknown:
            raise not_a_reply(self.unknown[0], within=source)
        raise ValueError(
            f"The {type(source).__name__} is empty. A stream can be read only once: "
            "pass it unread, and use on_text to show its text."
        )


def is_async_stream(source: Any) -> bool:
    return hasattr(source, "__aiter__") or hasattr(source, "__aenter__")


def is_stream(source: Any) -> bool:
    # pydantic models can be iterated too.
    if isinstance(source, (str, bytes, Mapping)) or hasattr(source, "model_dump"):
        return False
    return isinstance(source, Iterable) or type(source).__name__.endswith("StreamManager")


def drain(source: Any, on_text: Callable[[str], object]) -> Json:
    assembler = _Assembler()
    with ExitStack() as stack:
        events = source
        if not isinstance(source, Iterable):
            events = stack.enter_context(source)
        elif hasattr(source, "close"):
            stack.callback(source.close)
        events, helper = iter(events), events
        while True:
            try:
                event = next(events, ...)
            except Exception as error:
                assembler.absorb(error, helper)
                break
            if event is ...:
                break
            if text := assembler.add(event):
                on_text(text)
    return assembler.whole(source)


async def adrain(source: Any, on_text: Callable[[str], Awaitable[object]]) -> Json:
    import asyncio

    assembler = _Assembler()
    async with AsyncExitStack() as stack:
        helper = source
        if hasattr(source, "__aenter__"):
            helper = await stack.enter_async_context(source)
        elif hasattr(source, "__enter__"):
            helper = await asyncio.to_thread(stack.enter_context, source)
        events: Any = aiter(helper) if hasattr(helper, "__aiter__") else _off_loop(helper)
        if hasattr(events, "aclose"):
            stack.push_async_callback(events.aclose)
        while True:
            try:
                event = await anext(events, ...)
            except Exception as error:
                assembler.absorb(error, helper)
                break
            if event is ...:
                break
            if text := assembler.add(event):
                await on_text(text)
    return assembler.whole(source)


async def _off_loop(source: Iterable[Any]) -> AsyncIterator[Any]:
    """Read a blocking stream without blocking the event loop."""
    import asyncio

    events, in_memory = iter(source), isinstance(source, (list, tuple))
    while (
        event := next(events, ...) if in_memory else await asyncio.to_thread(next, events, ...)
    ) is not ...:
        yield event
