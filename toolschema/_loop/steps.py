"""All that differs between the sync and the async loop. With sync steps it never has to wait."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable
from contextlib import closing
from functools import partial
from inspect import isawaitable, iscoroutine, iscoroutinefunction, unwrap
from typing import Any, NamedTuple

from .._execute.callbacks import Notify, anotify, at_once, notify, refuse_async
from .._execute.jobs import Job
from .._execute.options import Options
from .._execute.sync_runner import progress
from .._wire import streams

_ASYNC_CLIENT = "The client is async. Use `await arun(...)`, astream, or an openai.OpenAI client."

Take = Callable[[Any], Awaitable[None]]


class Steps(NamedTuple):
    check: Callable[[partial[Any], Iterable[Any]], None]
    """Raises if this request could not be sent, or these callbacks called, this way."""
    send: Callable[[partial[Any]], Awaitable[Any]]
    drain: Callable[[Any, streams.AnyAssembler, Take], Awaitable[None]]
    run_jobs: Callable[[list[Job], Options, Take], Awaitable[None]]
    notify: Notify


def sync_steps() -> Steps:
    return Steps(_check_sync, at_once(_send), _drain, _run_jobs, at_once(notify))


def async_steps() -> Steps:
    from .._execute.async_runner import arun_jobs  # asyncio is slow to import

    return Steps(lambda create, callbacks: None, _asend, streams.adrain, arun_jobs, anotify)


def _check_sync(create: partial[Any], callbacks: Iterable[Any]) -> None:
    if iscoroutinefunction(unwrap(create.func)):
        raise TypeError(_ASYNC_CLIENT)
    refuse_async(*callbacks)


def _send(create: Callable[[], Any]) -> Any:
    if iscoroutine(response := create()):
        response.close()
        raise TypeError(_ASYNC_CLIENT)
    return response


async def _asend(create: Callable[[], Any]) -> Any:
    response = create()
    return await response if isawaitable(response) else response


async def _drain(source: Any, assembler: streams.AnyAssembler, take: Take) -> None:
    with closing(streams.events_of(source, assembler)) as events:
        for event in events:
            await take(event)


async def _run_jobs(jobs: list[Job], options: Options, announce: Take) -> None:
    with closing(progress(jobs, options)) as changed:
        for job in changed:
            await announce(job)
