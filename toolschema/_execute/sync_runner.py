"""Run jobs for a caller that blocks.

A job runs on the caller's thread, unless it has a timeout or runs beside others. Then it gets a
`_Worker`. Callbacks always stay on the caller's thread.
"""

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

from .callbacks import Callback, refuse_async
from .jobs import Job, Misuse, needs_awaiting
from .options import Options

CLEAN_UP_SECONDS = 0.05
"""How long a cancelled tool may take to wind up."""


def run_jobs(jobs: list[Job], options: Options) -> Generator[Job, None, None]:
    """Run the jobs, yielding each just before it starts and again once it has its result.

    A job that has its result already, such as a refused one, is yielded once.
    """
    if options.on_result and jobs:
        refuse_async(options.on_result)
    if options.max_parallel > 1 and len(jobs) > 1:
        yield from _run_on_threads(jobs, options)
        return
    for job in jobs:
        if job.result is None:
            if job.tool.guards.timeout:
                yield from _run_on_threads([job], options)
                continue
            yield job
            run_job_here(job, options.around)
        yield job


def run_job_here(job: Job, around: Callback) -> None:
    """Run one job on the caller's thread, with no timeout."""
    _run_job(job, around, _wait_here)


def _run_on_threads(jobs: list[Job], options: Options) -> Generator[Job, None, None]:
    """Like `run_jobs`, with a thread for each job and at most `max_parallel` at once."""
    waiting = deque(jobs)
    running: list[_Worker] = []
    done: SimpleQueue[_Worker] = SimpleQueue()
    try:
        while waiting or running:
            if waiting and len(running) < options.max_parallel:
                job = waiting.popleft()
                yield job
                if job.result is None:
                    worker = _Worker(job)
                    running.append(worker)
                    if job.tool.guards.timeout:
                        worker.deadline = perf_counter() + job.tool.guards.timeout
                    worker.start(done, partial(_run_job, job, options.around, worker.wait))
                continue
            worker = _wait_for_next(running, done)
            if worker not in running:  # it had timed out, and has only now ended
                continue
            running.remove(worker)
            if worker.job.result is None and worker.error:
                raise worker.error
            yield worker.job
    finally:
        for worker in running:
            worker.job.is_abandoned = True
            worker.cancel()
        for worker in running:
            worker.stop()


def _wait_for_next(running: list[_Worker], done: SimpleQueue[_Worker]) -> _Worker:
    """Return the next worker to end, or to reach its deadline, which times its job out."""
    due = min(running, key=lambda worker: worker.deadline)
    while True:
        seconds_left = due.deadline - perf_counter()
        # In short waits, because Windows delivers Ctrl-C only between them.
        with suppress(Empty):
            return done.get(timeout=min(max(seconds_left, 0), 0.5))
        if seconds_left <= 0:
            due.job.time_out(was_stopped=due.stop())
            return due


def _run_job(job: Job, around: Callback, wait: Callable[[Job, Any], Any]) -> None:
    """Call the tool and set the result. `wait` blocks for a value that needs awaiting."""
    try:
        if around is None:
            value = job.begin()
            if needs_awaiting(value):
                value = wait(job, value)
            job.succeed(value)
        elif job.tool.is_async:
            wait(job, _run_within_on_task(job, around))
        else:
            run_within(around(job.lend_call()), job, partial(wait, job))
    except Exception as error:
        job.fail(error)


async def _run_within_on_task(job: Job, around: Callable[[Any], Any]) -> None:
    """Enter `around` on an async tool's own task, where the tool sees what it sets."""
    await arun_within(around(job.lend_call()), job, job.begin)


def _wait_here(job: Job, value: Any) -> Any:
    """Await on this thread, or on another if an event loop already runs here."""
    worker = _Worker(job)
    if not _is_loop_running():
        return worker.wait(job, value)
    done: SimpleQueue[_Worker] = SimpleQueue()
    values = []
    worker.start(done, lambda: values.append(worker.wait(job, value)))
    try:
        done.get()
    except BaseException:
        job.is_abandoned = True
        worker.cancel()
        raise
    if worker.error:
        raise worker.error
    return values[0]


def _is_loop_running() -> bool:
    if "asyncio" not in sys.modules:
        return False
    try:
        sys.modules["asyncio"].get_running_loop()
    except RuntimeError:
        return False
    return True


class _Worker:
    """Gives a job a thread (`start`), an event loop (`wait`) or both, and can cancel the wait."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.deadline = float("inf")
        self.error: BaseException | None = None
        self._cancel: Callable[[], object] | None = None
        self._is_cancelled = False
        self._ended = Event()

    def start(self, done: SimpleQueue[_Worker], perform: Callable[[], None]) -> None:
        """Call `perform` on a new thread, and put this worker in `done` when it ends."""

        def work() -> None:
            try:
                perform()
            except BaseException as error:
                self.error = error
            self._ended.set()
            done.put(self)

        start_thread(work)

    def wait(self, job: Job, value: Any) -> Any:
        """Await a value on an event loop of its own, in a task that `cancel` can reach."""
        import asyncio

        async def cancellable() -> Any:
            loop = asyncio.get_running_loop()
            task = asyncio.current_task()
            assert task is not None
            self._cancel = lambda: loop.call_soon_threadsafe(task.cancel)
            if self._is_cancelled:
                task.cancel()
            return await job.await_value(value)

        return asyncio.run(cancellable())

    def stop(self) -> bool:
        """Cancel, and return whether that worked: async code that blocks does not notice."""
        self.cancel()
        return self._cancel is not None and self._ended.wait(CLEAN_UP_SECONDS)

    def cancel(self) -> None:
        self._is_cancelled = True
        if self._cancel:
            with suppress(RuntimeError):  # its loop has closed already
                self._cancel()


def start_thread(function: Callable[[], None]) -> None:
    """Call a function on a new thread, with a copy of the caller's context variables."""
    # A daemon, unlike a pool's thread, cannot hold up the interpreter's exit.
    Thread(target=copy_context().run, args=(function,), name="toolschema", daemon=True).start()


# Running inside the context manager from `around`, for both runners
#
# The value is serialised inside it, where lazy rows can still be read. It becomes the result only
# after a clean exit, so that a commit that fails is not reported as a success.


def run_within(manager: Any, job: Job, wait: Callable[[Any], Any]) -> None:
    """Run a job inside a sync manager. `wait` blocks for a value that needs awaiting."""
    if not is_sync_manager(manager):
        raise _unusable_manager_error(manager)
    failures: list[BaseException] = []
    with manager, _record_failure(failures):
        value = job.begin()
        if needs_awaiting(value):
            value = wait(value)
        succeed = job.prepare_success(value)
    if failures:  # the manager has suppressed it
        raise failures[0]
    succeed()


async def arun_within(manager: Any, job: Job, begin: Callable[[], Any]) -> None:
    """Run a job inside a manager of either kind. `begin` calls the tool."""
    while not _is_async(manager) and hasattr(type(manager), "__await__"):
        manager = await manager
    failures: list[BaseException] = []
    async with AsyncExitStack() as stack:
        if _is_async(manager):
            await stack.enter_async_context(manager)
        elif is_sync_manager(manager):
            stack.enter_context(manager)
        else:
            raise _unusable_manager_error(manager)
        with _record_failure(failures):
            succeed = job.prepare_success(await job.await_value(begin()))
    if failures:  # the manager has suppressed it
        raise failures[0]
    succeed()


@contextmanager
def _record_failure(failures: list[BaseException]) -> Iterator[None]:
    """Keep the block's exception, which an `around` such as `suppress(Exception)` would hide."""
    try:
        yield
    except BaseException as error:
        failures.append(error)
        raise


def is_sync_manager(manager: Any) -> bool:
    """Whether a plain `with` can enter it."""
    return hasattr(type(manager), "__enter__")


def _is_async(manager: Any) -> bool:
    return hasattr(type(manager), "__aenter__")


def _unusable_manager_error(manager: Any) -> Misuse:
    if _is_async(manager) or hasattr(type(manager), "__await__"):
        if hasattr(manager, "cr_frame"):  # a coroutine, which would warn that it was never awaited
            manager.close()
        return Misuse(
            "around is async, but this tool and its caller are not. "
            "Use adispatch, ainvoke or arun. The tool has not run."
        )
    return Misuse(
        f"around must return a context manager, not {type(manager).__name__}. Decorate it with "
        "@contextmanager, or return nullcontext() to do nothing. The tool has not run."
    )
