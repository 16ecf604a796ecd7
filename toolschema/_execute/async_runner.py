"""Run jobs on the caller's event loop, with blocking tools on threads."""

from __future__ import annotations

import asyncio
from collections import deque
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import partial
from typing import Any

from .callbacks import Callback, anotify
from .jobs import Job, needs_awaiting, unreported_jobs
from .options import Options
from .sync_runner import CLEAN_UP_SECONDS, arun_within, is_sync_manager, run_within, start_thread


async def arun_jobs(jobs: list[Job], options: Options, announce: Callable[[Job], Any]) -> None:
    """Run the jobs, at most `max_parallel` at once.

    `announce` gets each job just before it starts, and again once it has its result.
    """
    waiting = deque(jobs)
    running: dict[asyncio.Task[None], Job] = {}
    try:
        while waiting or running:
            if waiting and len(running) < options.max_parallel:
                job = waiting.popleft()
                if job.result:
                    await _report_result(announce, job)
                else:
                    await anotify(announce, job)
                    running[asyncio.create_task(_run_job(job, options.around))] = job
                continue
            await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            finished = [task for task in running if task.done()]
            for task in finished:
                job = running.pop(task)
                task.result()
                await _report_result(announce, job)
    finally:
        for task, job in running.items():
            job.is_abandoned = True
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        for job in unreported_jobs(list(running.values())):
            await _report_result(announce, job)


async def _report_result(announce: Callable[[Job], Any], job: Job) -> None:
    """Let the callback finish even under cancellation: it may hold the only record of the call."""
    outcome = announce(job)
    if hasattr(type(outcome), "__await__"):
        task = asyncio.ensure_future(outcome)
        try:
            await asyncio.shield(task)
        finally:
            await task


async def _run_job(job: Job, around: Callback) -> None:
    """Run one job until it has its result, or its time is up."""
    attempt = _Attempt(job, around)
    if job.tool.guards.timeout is None:
        await attempt.perform()
        return
    # Not wait_for, which waits for as long as a tool resists cancellation.
    task = asyncio.create_task(attempt.perform())
    try:
        await asyncio.wait([task], timeout=job.tool.guards.timeout)
    except BaseException:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise
    if task.done():
        task.result()
    else:
        job.time_out(was_stopped=not attempt.is_blocked)
        task.cancel()
        await asyncio.wait([task], timeout=CLEAN_UP_SECONDS)


class _Attempt:
    """One job on the event loop, and on a thread for as long as it may block."""

    def __init__(self, job: Job, around: Callback) -> None:
        self.is_blocked = not job.tool.is_async
        """Whether it is at a stage that cancelling does not stop."""
        self._job = job
        self._around = around
        self._loop = asyncio.get_running_loop()
        self._awaiting: Future[Any] | None = None
        self._is_cancelled = False

    async def perform(self) -> None:
        """Call the tool, inside `around` if there is one, and set the result."""
        job = self._job
        around = self._around
        try:
            if around is None:
                if self.is_blocked:
                    value = await self._call_on_thread(self._begin)
                else:
                    value = job.begin()
                if job.result is None:
                    job.succeed(await job.await_value(value))
            elif not self.is_blocked:
                await arun_within(around(job.lend_call()), job, job.begin)
            else:
                manager = await self._call_on_thread(partial(self._begin_within, around))
                if job.result is None:  # an async manager, which only the loop can enter
                    await arun_within(manager, job, partial(self._call_on_thread, job.begin))
        except Exception as error:
            job.fail(error)

    def _begin(self) -> Any:
        """On a thread: finish the job, or return the value that the loop must await."""
        # The result is set on the thread, so that a cancellation just after it cannot lose it.
        try:
            value = self._job.begin()
            if needs_awaiting(value):
                return value
            self._job.succeed(value)
        except Exception as error:
            self._job.fail(error)
        return None

    def _begin_within(self, around: Callable[[Any], Any]) -> Any:
        """On a thread: finish the job inside `around`, or return a manager that is async."""
        try:
            manager = around(self._job.lend_call())
            if not is_sync_manager(manager):
                return manager
            run_within(manager, self._job, self._wait_on_loop)
        except Exception as error:
            self._job.fail(error)
        return None

    def _wait_on_loop(self, value: Any) -> Any:
        """Have the loop await what a sync wrapper returned, while this thread holds `around`."""
        self._awaiting = asyncio.run_coroutine_threadsafe(self._job.await_value(value), self._loop)
        self.is_blocked = False
        if self._is_cancelled:
            self._awaiting.cancel()
        try:
            return self._awaiting.result()
        except CancelledError:
            raise asyncio.CancelledError from None

    async def _call_on_thread(self, function: Callable[[], Any]) -> Any:
        """Like `asyncio.to_thread`, on a thread that neither the loop nor the exit waits for."""
        ended = asyncio.Event()
        values: list[Any] = []
        errors: list[BaseException] = []

        def work() -> None:
            try:
                values.append(function())
            except BaseException as error:
                errors.append(error)
            with suppress(RuntimeError):  # the loop has closed, long after a timeout
                self._loop.call_soon_threadsafe(ended.set)

        self.is_blocked = True
        start_thread(work)
        try:
            await ended.wait()
        except BaseException:
            self._is_cancelled = True
            if self._awaiting:
                self._awaiting.cancel()
            raise
        self.is_blocked = False
        if errors:
            raise errors[0]
        return values[0]
