"""Drain a sync or async stream of any API into a whole reply."""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterable, Mapping
from contextlib import AsyncExitStack, ExitStack
from typing import Any

from .._limits import ends_in_half_character, sendable_text
from . import DIALECTS, Assembler
from .failures import failure_in_stream
from .mending import SpareIds
from .plain import fields_of
from .reply import ModelReply
from .responses.stream import ResponsesStream
from .turns import not_a_reply, raise_if_error, read_whole_reply


class SurrogateBuffer:
    """Holds back the first half of a character that a stream has split."""

    def __init__(self) -> None:
        self._half = ""

    def whole(self, piece: str) -> str:
        text, self._half = self._half + piece, ""
        if ends_in_half_character(text):
            text, self._half = text[:-1], text[-1]
        return sendable_text(text)


class AnyAssembler:
    """Waits for an event that some API knows, and hands the stream to that API."""

    def __init__(self, is_responses: bool = False) -> None:
        self.stream: Assembler | None = None
        self._is_responses = is_responses
        self._has_spoken = False
        self.unknown: list[Any] = []
        self._text = SurrogateBuffer()

    def add(self, event: Any) -> str:
        raise_if_error(fields_of(event), self._is_responses)
        if self.stream is None:
            offers = (dialect.assembler(event) for dialect in DIALECTS.values())
            self.stream = next(filter(None, offers), None)
            self.unknown = self.unknown or [event]
            self._is_responses |= isinstance(self.stream, ResponsesStream)
        text = self._text.whole((self.stream and self.stream.add(event)) or "")
        self._has_spoken |= bool(text)
        return text

    def unsaid(self, reply: ModelReply) -> str:
        """Return the text of a reply that gave none on the way, such as a lone preamble."""
        return "" if self._has_spoken else reply.text or ""

    def absorb(self, error: Exception, source: Any) -> None:
        if self.stream and self.stream.absorb(error, source):
            return
        if failure := failure_in_stream(error, self._is_responses):
            raise failure from error
        raise error

    def reply(
        self, source: Any, taken_ids: Iterable[str] = (), spare_ids: SpareIds | None = None
    ) -> ModelReply:
        if self.stream is not None and (
            reply := read_whole_reply(self.stream.whole(), taken_ids, spare_ids)
        ):
            return reply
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


def events_of(source: Any, assembler: AnyAssembler) -> Generator[Any, None, None]:
    """Yield a blocking stream's events, for the caller to add. Closing this closes the stream."""
    if not is_stream(source):
        if is_async_stream(source):
            raise TypeError("Received an async stream. Use `await adispatch(...)` for it.")
        raise not_a_reply(source)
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
            yield event


async def adrain(
    source: Any, assembler: AnyAssembler, take: Callable[[Any], Awaitable[None]]
) -> None:
    """Give `take` the events of any stream, for it to add."""
    import asyncio

    if not (is_async_stream(source) or is_stream(source)):
        raise not_a_reply(source)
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
            await take(event)


async def _off_loop(source: Iterable[Any]) -> AsyncIterator[Any]:
    """Read a blocking stream without blocking the event loop."""
    import asyncio

    events, in_memory = iter(source), isinstance(source, (list, tuple))
    while (
        event := next(events, ...) if in_memory else await asyncio.to_thread(next, events, ...)
    ) is not ...:
        yield event
