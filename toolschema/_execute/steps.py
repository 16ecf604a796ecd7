"""All that differs between a sync and an async caller.

Code that both share is a coroutine that awaits only `Steps`. The sync steps block and never
suspend it, so `run_blocking` takes it to its end with no event loop and no thread.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine, Iterable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from inspect import isawaitable, iscoroutine, iscoroutinefunction, unwrap
from typing import Any, TypeVar

from .._wire import streams
from .callbacks import Callback, anotify, notify, refuse_async
from .jobs import Job, unreported_jobs
from .options import Options
from .sync_runner import run_jobs

T = TypeVar("T")
Take = Callable[[Any], Awaitable[None]]
Announce = Callable[[Job], Awaitable[None]]

_ASYNC_CLIENT = "The client is async. Use `await arun(...)`, astream, or an openai.OpenAI client."
_SHARED_PACKAGES = ("toolschema", "toolschema._execute")


@dataclass(frozen=True, slots=True)
class Steps:
    """The operations that block for a sync caller, and are awaited for an async one."""

    check: Callable[[partial[Any], Iterable[Any]], None]
    """Raise if this request could not be sent, or these callbacks called, by these steps."""
    send: Callable[[partial[Any]], Awaitable[Any]]
    """Make a request, and return its reply or stream."""
    drain: Callable[[Any, streams.AnyAssembler, Take], Awaitable[None]]
    """Give each event of a stream to a function, and close the stream."""
    run_jobs: Callable[[list[Job], Options, Announce | None], Awaitable[None]]
    """Run jobs, and announce each as it starts and ends: by default with `Options.announce`."""
    notify: Callable[[Callback, Any], Awaitable[Any]]
    """Call one of the caller's functions with a value, and return its answer."""

    async def report_late_results(self, jobs: list[Job], options: Options) -> None:
        """Give `on_result` the results that an exception has kept from it."""
        for job in unreported_jobs(jobs):
            await self.notify(options.announce, job)


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine that was given `SYNC_STEPS`, as if it were a plain function."""
    try:
        while True:
            coroutine.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
    except RuntimeError as error:
        replaced = _stop_iteration_behind(error)
        if replaced is None:
            raise
    raise replaced


def _stop_iteration_behind(error: RuntimeError) -> StopIteration | None:
    """Return the caller's exception, if one of our coroutines has replaced it with this one.

    `on_call=lambda call: next(slots)` may raise StopIteration. Python turns that into a
    RuntimeError in the first coroutine that it leaves, which heads its traceback.
    """
    cause = error.__cause__
    if not isinstance(cause, StopIteration) or cause.__traceback__ is None:
        return None
    if "run" in vars(error):  # the caller needs `error.run`, which the StopIteration lacks
        return None
    module_globals = cause.__traceback__.tb_frame.f_globals
    return cause if module_globals.get("__package__") in _SHARED_PACKAGES else None


# Sync steps


def _check_sync(create: partial[Any], callbacks: Iterable[Any]) -> None:
    if iscoroutinefunction(unwrap(create.func)):
        raise TypeError(_ASYNC_CLIENT)
    refuse_async(*callbacks)


async def _send_sync(create: Callable[[], Any]) -> Any:
    response = create()
    if iscoroutine(response):
        response.close()
        raise TypeError(_ASYNC_CLIENT)
    return response


async def _drain_sync(source: Any, assembler: streams.AnyAssembler, take: Take) -> None:
    with closing(streams.events_of(source, assembler)) as events:
        for event in events:
            await take(event)


async def _run_jobs_sync(jobs: list[Job], options: Options, announce: Announce | None) -> None:
    is_watched = options.on_call or options.on_result
    progress = run_jobs(jobs, options)
    try:
        for job in progress:
            if announce:
                await announce(job)
            elif is_watched or (job.result and job.result.error):  # a failure may be logged
                notify(options.announce, job)
    except BaseException:
        progress.close()  # which cancels what is still running
        raise


async def _notify_sync(callback: Callback, value: Any) -> Any:
    return notify(callback, value)


SYNC_STEPS = Steps(_check_sync, _send_sync, _drain_sync, _run_jobs_sync, _notify_sync)


# Async steps


def _check_async(create: partial[Any], callbacks: Iterable[Any]) -> None:
    """An async caller may use clients and callbacks of either kind."""


async def _send_async(create: Callable[[], Any]) -> Any:
    response = create()
    return await response if isawaitable(response) else response


async def _run_jobs_async(jobs: list[Job], options: Options, announce: Announce | None) -> None:
    from .async_runner import arun_jobs  # asyncio is slow to import

    await arun_jobs(jobs, options, announce or options.announce)


ASYNC_STEPS = Steps(_check_async, _send_async, streams.adrain, _run_jobs_async, anotify)
