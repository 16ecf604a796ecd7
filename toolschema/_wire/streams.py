"""Read a sync or async stream of any API, and put its events together into a whole reply.

`events_of` or `adrain` takes the events out of the stream, and `AnyAssembler` gathers them.
"""

from __future__ import annotations

from collections.abc import AsyncIterator, Awaitable, Callable, Generator, Iterable, Mapping
from contextlib import AsyncExitStack, ExitStack
from typing import Any

from .._limits import ends_in_half_character, sendable_text
from . import DIALECTS, Assembler
from .failures import failure_in_stream, raise_if_error
from .mending import SpareIds
from .plain import fields_of
from .reply import ModelReply
from .responses.stream import ResponsesStream
from .turns import not_a_reply, read_whole_reply

_NO_EVENT = object()


def events_of(source: Any, assembler: AnyAssembler) -> Generator[Any, None, None]:
    """Yield a blocking stream's events, for the caller to add. Closing this closes the stream."""
    if not is_stream(source):
        if is_async_stream(source):
            raise TypeError("Received an async stream. Use `await adispatch(...)` for it.")
        raise not_a_reply(source)
    with ExitStack() as stack:
        stream = source
        if not isinstance(source, Iterable):  # what the SDK's `.stream()` returns
            stream = stack.enter_context(source)
        elif hasattr(source, "close"):
            stack.callback(source.close)
        events = iter(stream)
        while True:
            try:
                event = next(events, _NO_EVENT)
            except Exception as error:
                assembler.absorb_or_raise(error, stream)
                break
            if event is _NO_EVENT:
                break
            yield event


async def adrain(
    source: Any, assembler: AnyAssembler, take: Callable[[Any], Awaitable[None]]
) -> None:
    """Give `take` the events of an async or a blocking stream, for it to add."""
    import asyncio

    if not (is_async_stream(source) or is_stream(source)):
        raise not_a_reply(source)
    async with AsyncExitStack() as stack:
        stream = source
        if hasattr(source, "__aenter__"):
            stream = await stack.enter_async_context(source)
        elif hasattr(source, "__enter__"):
            stream = await asyncio.to_thread(stack.enter_context, source)
        events: Any = aiter(stream) if hasattr(stream, "__aiter__") else _read_in_thread(stream)
        if hasattr(events, "aclose"):
            stack.push_async_callback(events.aclose)
        while True:
            try:
                event = await anext(events, _NO_EVENT)
            except Exception as error:
                assembler.absorb_or_raise(error, stream)
                break
            if event is _NO_EVENT:
                break
            await take(event)


async def _read_in_thread(stream: Iterable[Any]) -> AsyncIterator[Any]:
    """Read a blocking stream without blocking the event loop."""
    import asyncio

    if isinstance(stream, (list, tuple)):  # which cannot block
        for event in stream:
            yield event
        return
    events = iter(stream)
    while (event := await asyncio.to_thread(next, events, _NO_EVENT)) is not _NO_EVENT:
        yield event


def is_stream(source: Any) -> bool:
    # pydantic models can be iterated too.
    if isinstance(source, (str, bytes, Mapping)) or hasattr(source, "model_dump"):
        return False
    return isinstance(source, Iterable) or type(source).__name__.endswith("StreamManager")


def is_async_stream(source: Any) -> bool:
    return hasattr(source, "__aiter__") or hasattr(source, "__aenter__")


class AnyAssembler:
    """Waits for an event that some dialect knows, and hands the stream to its assembler."""

    def __init__(self, is_responses: bool = False) -> None:
        self.stream: Assembler | None = None
        self._is_responses = is_responses
        self._has_text = False
        self._first_event: Any = _NO_EVENT  # for the error, if no dialect knows any event
        self._text = SurrogateBuffer()

    def add(self, event: Any) -> str:
        """Take an event, and return the text for the user that it holds."""
        raise_if_error(fields_of(event), is_responses=self._is_responses)
        if self._first_event is _NO_EVENT:
            self._first_event = event
        if self.stream is None:
            self.stream = _find_assembler(event)
            if isinstance(self.stream, ResponsesStream):
                self._is_responses = True
        piece = self.stream.add(event) if self.stream else None
        text = self._text.add(piece or "")
        if text:
            self._has_text = True
        return text

    def remaining_text(self, reply: ModelReply) -> str:
        """Return the text of a reply that gave none on the way, such as a lone preamble."""
        if self._has_text:
            return ""
        return reply.text or ""

    def absorb_or_raise(self, error: Exception, source: Any) -> None:
        """Raise what the stream raised, unless it only says how the reply ended."""
        if self.stream and self.stream.absorb_error(error, source):
            return
        if failure := failure_in_stream(error, self._is_responses):
            raise failure from error
        raise error

    def reply(
        self, source: Any, taken_ids: Iterable[str] = (), spare_ids: SpareIds | None = None
    ) -> ModelReply:
        """Return the reply that the events of `source` have made."""
        if self.stream is not None:
            reply = read_whole_reply(self.stream.assemble(), taken_ids, spare_ids)
            if reply is not None:
                return reply
        if self._first_event is not _NO_EVENT:
            raise not_a_reply(self._first_event, within=source)
        raise ValueError(
            f"The {type(source).__name__} is empty. A stream can be read only once: "
            "pass it unread, and use on_text to show its text."
        )


def _find_assembler(event: Any) -> Assembler | None:
    for dialect in DIALECTS.values():
        if assembler := dialect.assembler_for(event):
            return assembler
    return None


class SurrogateBuffer:
    """Holds back the first half of a character that a stream has split."""

    def __init__(self) -> None:
        self._half = ""

    def add(self, piece: str) -> str:
        """Return the whole characters that have arrived with this piece."""
        text = self._half + piece
        self._half = ""
        if ends_in_half_character(text):
            text, self._half = text[:-1], text[-1]
        return sendable_text(text)
