"""The loop as an iterator. It stands still from each event until the reader asks for the next."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator
from contextlib import closing
from types import coroutine
from typing import Any, Generic

from .._agents import Event, Output, Run, with_run
from .loop import Loop


class Events(Generic[Output]):
    """What `stream` returns. `with` or `close()` ends the run at once, and `run` is what it did."""

    def __init__(self, loop: Loop) -> None:
        self.run: Run[Output] = loop.run
        self.run.stop = "closed"  # unless it gets to its end
        self._events = _events(loop)

    def __iter__(self) -> Events[Output]:
        return self

    def __next__(self) -> Event:
        return next(self._events)

    def __enter__(self) -> Events[Output]:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        self._events.close()


class AsyncEvents(Generic[Output]):
    """What `astream` returns: `Events`, with `async with` and `aclose()`."""

    def __init__(self, loop: Loop) -> None:
        self.run: Run[Output] = loop.run
        self.run.stop = "closed"
        self._events = _async_events(loop)

    def __aiter__(self) -> AsyncEvents[Output]:
        return self

    async def __anext__(self) -> Event:
        return await anext(self._events)

    async def __aenter__(self) -> AsyncEvents[Output]:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        await self._events.aclose()


@coroutine
def _suspend(event: Event) -> Generator[Event, None, None]:
    yield event


def _events(loop: Loop) -> Generator[Event, None, None]:
    """Step the loop on the reader's own thread. Its events are all that it ever waits for."""
    loop.emit = _suspend
    with closing(loop.go()) as running:
        while True:
            try:
                event: Any = running.send(None)
            except StopIteration:
                break
            try:
                yield event
            except GeneratorExit:
                running.close()
                loop.run.stop = "closed"
                raise
    yield Event("done", loop.run.agent, loop.run)


async def _async_events(loop: Loop) -> AsyncGenerator[Event, None]:
    """Run the loop as a task, which is cancelled just once and so can wind up in peace.

    A web framework's cancel scope interrupts every await of the reader's own task.
    """
    import asyncio

    offered: asyncio.Queue[Event | None] = asyncio.Queue()
    wanted, has_left = asyncio.Event(), False

    async def emit(event: Event) -> None:
        if not has_left:
            wanted.clear()
            offered.put_nowait(event)
            await wanted.wait()

    loop.emit = emit
    task = asyncio.create_task(loop.go())
    task.add_done_callback(lambda _: offered.put_nowait(None))
    try:
        while event := await offered.get():
            yield event
            wanted.set()
    except BaseException as error:
        has_left = True
        was_running = task.cancel()
        wanted.set()
        interrupt = None
        while not task.done():
            try:
                await asyncio.wait([task])
            except asyncio.CancelledError as again:
                interrupt = again
        if not task.cancelled():
            task.result()
        elif was_running:
            loop.run.stop = "closed"
        raise with_run(interrupt or error, loop.run) from None
    task.result()
    yield Event("done", loop.run.agent, loop.run)
