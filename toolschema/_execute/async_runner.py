"""Run jobs on the caller's event loop, with blocking tools on threads."""

from __future__ import annotations

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from .jobs import Job, needs_awaiting
from .options import Callback, Options
from .sync_runner import CLEAN_UP_SECONDS, in_background


async def anotify(callback: Callback, value: Any) -> Any:
    outcome = callback(value) if callback else None
    return await outcome if hasattr(type(outcome), "__await__") else outcome  # type: ignore[misc]


async def arun_jobs(jobs: list[Job], options: Options) -> None:
    width, on_call, on_result = options.max_parallel, options.on_call, options.on_result
    waiting = deque(jobs)
    running: dict[asyncio.Task[None], Job] = {}
    try:
        while waiting or running:
            if waiting and len(running) < width:
                job = waiting.popleft()
                if job.result:
                    await _report(on_result, job)
                else:
                    await anotify(on_call, job.call)
                    running[asyncio.create_task(_run(job))] = job
                continue
            await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
            for task in [task for task in running if task.done()]:
                job = running.pop(task)
                task.result()
                await _report(on_result, job)
    finally:
        for task, job in running.items():
            job.abandoned = True
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        for job in running.values():
            if job.result:
                await _report(on_result, job)


async def _report(on_result: Callback, job: Job) -> None:
    """Let the callback finish even under cancellation: it may hold the only record of the call."""
    outcome: Any = on_result(job.result) if on_result else None
    if hasattr(type(outcome), "__await__"):
        task = asyncio.ensure_future(outcome)
        try:
            await asyncio.shield(task)
        finally:
            await task


async def _run(job: Job) -> None:
    on_thread = [not job.tool.is_async]
    if job.tool.guards.timeout is None:
        await _perform(job, on_thread)
        return
    # Not wait_for, which waits for as long as a tool resists cancellation.
    task = asyncio.create_task(_perform(job, on_thread))
    try:
        await asyncio.wait([task], timeout=job.tool.guards.timeout)
    except BaseException:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)
        raise
    if task.done():
        task.result()
    else:
        job.time_out(stopped=not on_thread[0])
        task.cancel()
        await asyncio.wait([task], timeout=CLEAN_UP_SECONDS)


async def _perform(job: Job, on_thread: list[bool]) -> None:
    try:
        value = await _begin_on_thread(job) if on_thread[0] else job.begin()
        on_thread[0] = False
        if job.result is None:
            job.succeed(await job.awaited(value))
    except Exception as error:
        job.fail(error)


async def _begin_on_thread(job: Job) -> Any:
    loop = asyncio.get_running_loop()
    ended = asyncio.Event()
    values: list[Any] = []
    interrupts: list[BaseException] = []

    def work() -> None:
        # The result is set here, so that a cancellation just after it cannot lose it.
        try:
            values.append(value := job.begin())
            if not needs_awaiting(value):
                job.succeed(value)
        except Exception as error:
            job.fail(error)
        except BaseException as interrupt:
            interrupts.append(interrupt)
        with suppress(RuntimeError):  # the loop has closed, long after a timeout
            loop.call_soon_threadsafe(ended.set)

    in_background(work)
    await ended.wait()
    if interrupts:
        raise interrupts[0]
    return values[0] if values else None
