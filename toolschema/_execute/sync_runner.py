"""Run jobs for a caller that blocks. Callbacks stay on the caller's thread."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from threading import Event, Thread
from time import perf_counter
from typing import Any

from .callbacks import Callback, notify, refuse_async
from .jobs import Job, Misuse, needs_awaiting, unreported
from .options import Options

CLEAN_UP_SECONDS = 0.05
"""How long a cancelled tool may take to wind up."""


def in_background(function: Callable[[], None]) -> None:
    # A daemon, unlike a pool's thread, cannot hold up the interpreter's exit.
    Thread(target=copy_context().run, args=(function,), name="toolschema", daemon=True).start()


def run_jobs(jobs: list[Job], options: Options) -> None:
    steps, is_watched = progress(jobs, options), options.on_call or options.on_result
    try:
        for job in steps:
            if is_watched or (job.result and job.result.error):  # a failure may be logged
                notify(options.announce, job)
    except BaseException:
        steps.close()
        for job in unreported(jobs):
            notify(options.announce, job)
        raise


def progress(jobs: list[Job], options: Options) -> Generator[Job, None, None]:
    """Run the jobs, yielding each just before it starts and again once it has its result."""
    if options.on_result and jobs:
        refuse_async(options.on_result)
    if options.max_parallel > 1 and len(jobs) > 1:
        yield from _on_threads(jobs, options)
        return
    for job in jobs:
        if job.result is None:
            if job.tool.guards.timeout:
                yield from _on_threads([job], options)
                continue
            yield job
            _perform(job, options.around, _wait_here)
        yield job


def _perform(job: Job, around: Callback, wait: Callable[[Job, Any], Any]) -> None:
    try:
        if around is None:
            value = job.begin()
            job.succeed(wait(job, value) if needs_awaiting(value) else value)
        elif job.tool.is_async:
            wait(job, _on_task(job, around))
        else:
            run_within(around(job.lend_call()), job, partial(wait, job))
    except Exception as error:
        job.fail(error)


async def _on_task(job: Job, around: Callable[[Any], Any]) -> None:
    await arun_within(around(job.lend_call()), job, job.begin)


def _wait_here(job: Job, value: Any) -> Any:
    """Await on this thread, or on another if an event loop already runs here."""
    worker = _Worker(job)
    if not _loop_is_running():
        return worker.wait(job, value)
    done: SimpleQueue[_Worker] = SimpleQueue()
    values = []
    worker.start(done, lambda: values.append(worker.wait(job, value)))
    try:
        done.get()
    except BaseException:
        job.abandoned = True
        worker.cancel()
        raise
    if worker.raised:
        raise worker.raised
    return values[0]


class _Worker:
    """A job away from the caller's control, with the means to cancel its async part."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.deadline = float("inf")
        self.raised: BaseException | None = None
        self._cancel: Callable[[], object] | None = None
        self._cancelled = False
        self._ended = Event()

    def start(self, done: SimpleQueue[_Worker], perform: Callable[[], None]) -> None:
        def work() -> None:
            try:
                perform()
            except BaseException as error:
                self.raised = error
            self._ended.set()
            done.put(self)

        in_background(work)

    def wait(self, job: Job, value: Any) -> Any:
        import asyncio

        async def cancellable() -> Any:
            loop, task = asyncio.get_running_loop(), asyncio.current_task()
            assert task is not None
            self._cancel = lambda: loop.call_soon_threadsafe(task.cancel)
            if self._cancelled:
                task.cancel()
            return await job.awaited(value)

        return asyncio.run(cancellable())

    def stop(self) -> bool:
        """Cancel, and return whether that worked: async code that blocks does not notice."""
        self.cancel()
        return self._cancel is not None and self._ended.wait(CLEAN_UP_SECONDS)

    def cancel(self) -> None:
        self._cancelled = True
        if self._cancel:
            with suppress(RuntimeError):  # its loop has closed already
                self._cancel()


def _loop_is_running() -> bool:
    if "asyncio" not in sys.modules:
        return False
    try:
        sys.modules["asyncio"].get_running_loop()
    except RuntimeError:
        return False
    return True


def _on_threads(jobs: list[Job], options: Options) -> Generator[Job, None, None]:
    waiting = deque(jobs)
    running: list[_Worker] = []
    done: SimpleQueue[_Worker] = SimpleQueue()
    try:
        while waiting or running:
            if waiting and len(running) < options.max_parallel:
                yield (job := waiting.popleft())
                if job.result is None:
                    running.append(worker := _Worker(job))
                    worker.deadline = perf_counter() + (job.tool.guards.timeout or float("inf"))
                    worker.start(done, partial(_perform, job, options.around, worker.wait))
            elif (worker := _next_to_end(running, done)) in running:  # not one that timed out
                running.remove(worker)
                if worker.job.result is None and worker.raised:
                    raise worker.raised
                yield worker.job
    finally:
        for worker in running:
            worker.job.abandoned = True
            worker.cancel()
        for worker in running:
            worker.stop()


def _next_to_end(running: list[_Worker], done: SimpleQueue[_Worker]) -> _Worker:
    due = min(running, key=lambda worker: worker.deadline)
    while True:
        left = due.deadline - perf_counter()
        # In short waits, because Windows delivers Ctrl-C only between them.
        with suppress(Empty):
            return done.get(timeout=min(max(left, 0), 0.5))
        if left <= 0:
            due.job.time_out(stopped=due.stop())
            return due


# Run a job inside the caller's context manager.
#
# The value is written out inside it, where lazy rows can still be read. It becomes the result only
# after a clean exit, so that a commit that fails is not reported as a success.


def is_blocking(manager: Any) -> bool:
    return hasattr(type(manager), "__enter__")


def run_within(manager: Any, job: Job, wait: Callable[[Any], Any]) -> None:
    """`wait` blocks for a value that needs awaiting."""
    if not is_blocking(manager):
        raise _unusable(manager)
    with _never_swallowed() as noted, manager, noted():
        value = job.begin()
        finish = job.written(wait(value) if needs_awaiting(value) else value)
    finish()


async def arun_within(manager: Any, job: Job, begin: Callable[[], Any]) -> None:
    """`begin` calls the tool, and returns what may need awaiting."""
    while not _is_async(manager) and hasattr(type(manager), "__await__"):
        manager = await manager
    with _never_swallowed() as noted:
        async with AsyncExitStack() as stack:
            if _is_async(manager):
                await stack.enter_async_context(manager)
            elif is_blocking(manager):
                stack.enter_context(manager)
            else:
                raise _unusable(manager)
            with noted():
                finish = job.written(await job.awaited(begin()))
    finish()


@contextmanager
def _never_swallowed() -> Iterator[Callable[[], Any]]:
    """Raise what the inner block raised, even if a manager in between suppressed it."""
    failures: list[BaseException] = []

    @contextmanager
    def noted() -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            failures.append(error)
            raise

    yield noted
    if failures:
        raise failures[0]


def _is_async(manager: Any) -> bool:
    return hasattr(type(manager), "__aenter__")


def _unusable(manager: Any) -> Misuse:
    if _is_async(manager) or hasattr(type(manager), "__await__"):
        if hasattr(manager, "cr_frame"):
            manager.close()
        return Misuse(
            "around is async, but this tool and its caller are not. "
            "Use adispatch, ainvoke or arun. The tool has not run."
        )
    return Misuse(
        f"around must return a context manager, not {type(manager).__name__}. Decorate it with "
        "@contextmanager, or return nullcontext() to do nothing. The tool has not run."
    )
