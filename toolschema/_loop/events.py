"""The loop as an iterator. It stands still from each event until the reader asks for the next."""

from __future__ import annotations

from collections.abc import AsyncGenerator, Generator
from contextlib import closing
from types import coroutine
from typing import Any, Generic

from .._agents import Event, Output, Run, attach_run
from .loop import Loop


class Events(Generic[Output]):
    """What `stream` returns: an iterator of a run's `Event`s.

    Nothing is sent until the first event is asked for. Leaving a `with` block, or `close()`, ends
    the run at once.

    Attributes:
        run: The `Run` so far. Its `stop` is "closed" unless the run has come to its end.
    """

    def __init__(self, loop: Loop) -> None:
        self.run: Run[Output] = loop.run
        self.run.stop = "closed"  # unless it gets to its end
        self._events = _yield_events(loop)

    def __iter__(self) -> Events[Output]:
        return self

    def __next__(self) -> Event:
        return next(self._events)

    def __enter__(self) -> Events[Output]:
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    def close(self) -> None:
        """End the run: close the connection, and cancel the async tools that are running."""
        self._events.close()


class AsyncEvents(Generic[Output]):
    """What `astream` returns: `Events`, with `async for`, `async with` and `aclose()`.

    Attributes:
        run: The `Run` so far.
    """

    def __init__(self, loop: Loop) -> None:
        self.run: Run[Output] = loop.run
        self.run.stop = "closed"
        self._events = _yield_events_async(loop)

    def __aiter__(self) -> AsyncEvents[Output]:
        return self

    async def __anext__(self) -> Event:
        return await anext(self._events)

    async def __aenter__(self) -> AsyncEvents[Output]:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        """End the run as `Events.close` does, and wait until it has wound up."""
        await self._events.aclose()


@coroutine
def _suspend(event: Event) -> Generator[Event, None, None]:
    """Pause the loop, and hand the event to whoever is stepping it with `send`."""
    yield event


def _yield_events(loop: Loop) -> Generator[Event, None, None]:
    """Step the loop on the reader's own thread. Its events are all that it ever waits for."""
    loop.emit = _suspend
    with closing(loop.run_to_end()) as running:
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


async def _yield_events_async(loop: Loop) -> AsyncGenerator[Event, None]:
    """Run the loop as a task, which is cancelled just once and so can wind up in peace.

    A web framework's cancel scope interrupts every await of the reader's own task.
    """
    import asyncio

    offered: asyncio.Queue[Event | None] = asyncio.Queue()  # None marks the end
    wanted = asyncio.Event()
    has_left = False

    async def emit(event: Event) -> None:
        if not has_left:
            wanted.clear()
            offered.put_nowait(event)
            await wanted.wait()

    loop.emit = emit
    task = asyncio.create_task(loop.run_to_end())
    task.add_done_callback(lambda _: offered.put_nowait(None))
    try:
        while event := await offered.get():
            yield event
            wanted.set()
    except BaseException as error:  # the reader has closed the stream, or was cancelled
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
        raise attach_run(interrupt or error, loop.run) from None
    task.result()
    yield Event("done", loop.run.agent, loop.run)
