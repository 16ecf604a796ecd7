"""Run jobs for a caller that blocks. Callbacks stay on the caller's thread."""

from __future__ import annotations

import sys
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from queue import Empty, SimpleQueue
from threading import Event, Thread
from time import perf_counter
from typing import Any

from .jobs import Job, needs_awaiting
from .options import Callback, Options

CLEAN_UP_SECONDS = 0.05
"""How long a cancelled tool may take to wind up."""

ASYNC_CALLBACK = "A callback is async. Use adispatch, ainvoke or arun, which await it."


def notify(callback: Callback, value: Any) -> Any:
    outcome = callback(value) if callback else None
    if outcome is not None and hasattr(type(outcome), "__await__"):
        getattr(outcome, "close", lambda: None)()
        raise TypeError(ASYNC_CALLBACK)
    return outcome


def in_background(function: Callable[[], None]) -> None:
    # A daemon, unlike a pool's thread, cannot hold up the interpreter's exit.
    Thread(target=copy_context().run, args=(function,), name="toolschema", daemon=True).start()


def run_jobs(jobs: list[Job], options: Options) -> None:
    if options.max_parallel > 1 and len(jobs) > 1:
        _run_on_threads(jobs, options)
        return
    for job in jobs:
        if job.result is None:
            if job.tool.guards.timeout:
                _run_on_threads([job], options)
                continue
            if options.on_call:
                notify(options.on_call, job.call)
            _run_here(job)
        if options.on_result:
            notify(options.on_result, job.result)


def _run_here(job: Job) -> None:
    try:
        value = job.begin()
        if needs_awaiting(value):
            _Worker(job).finish_awaiting(value)
        else:
            job.succeed(value)
    except Exception as error:
        job.fail(error)


class _Worker:
    """A job away from the caller's control, with the means to cancel its async part."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.deadline = float("inf")
        self.interrupt: BaseException | None = None
        self._cancel: Callable[[], object] | None = None
        self._cancelled = False
        self._ended = Event()

    def start(self, done: SimpleQueue[_Worker], begin: Callable[[], Any]) -> None:
        def work() -> None:
            try:
                value = begin()
                self.job.succeed(self._await(value) if needs_awaiting(value) else value)
            except Exception as error:
                self.job.fail(error)
            except BaseException as interrupt:
                self.interrupt = interrupt
            self._ended.set()
            done.put(self)

        in_background(work)

    def finish_awaiting(self, value: Any) -> None:
        """Await on this thread, or on another if an event loop already runs here."""
        if not _loop_is_running():
            self.job.succeed(self._await(value))
            return
        done: SimpleQueue[_Worker] = SimpleQueue()
        self.start(done, lambda: value)
        try:
            done.get()
        finally:
            self.job.abandoned = True
            self.cancel()
        if self.interrupt:
            raise self.interrupt

    def _await(self, value: Any) -> Any:
        import asyncio

        async def cancellable() -> Any:
            loop, task = asyncio.get_running_loop(), asyncio.current_task()
            assert task is not None
            self._cancel = lambda: loop.call_soon_threadsafe(task.cancel)
            if self._cancelled:
                task.cancel()
            return await self.job.awaited(value)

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


def _run_on_threads(jobs: list[Job], options: Options) -> None:
    width, on_call, on_result = options.max_parallel, options.on_call, options.on_result
    waiting = deque(jobs)
    running: list[_Worker] = []
    done: SimpleQueue[_Worker] = SimpleQueue()
    try:
        while waiting or running:
            if waiting and len(running) < width:
                job = waiting.popleft()
                if job.result:
                    notify(on_result, job.result)
                    continue
                notify(on_call, job.call)
                running.append(worker := _Worker(job))
                worker.deadline = perf_counter() + (job.tool.guards.timeout or float("inf"))
                worker.start(done, job.begin)
            elif (worker := _next_to_end(running, done)) in running:  # not one that timed out
                running.remove(worker)
                if worker.job.result is None and worker.interrupt:
                    raise worker.interrupt
                notify(on_result, worker.job.result)
    finally:
        for worker in running:
            worker.job.abandoned = True
            worker.cancel()
        for worker in running:
            if worker.job.result:
                notify(on_result, worker.job.result)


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
