"""What the caller asks of a batch of calls, and what must hold before any of them runs."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from typing import Any

from .._records import Call, Result
from .callbacks import Callback
from .jobs import Job

MAX_RESULT_CHARS = 200_000

Context = object
_Manager = AbstractContextManager[object] | AbstractAsyncContextManager[object]
Around = Callable[[Call], _Manager | Awaitable[_Manager]] | None
OnCall = Callable[[Call], object] | None
OnResult = Callable[[Result], object] | None
OnText = Callable[[str], object] | None
OnArguments = Callable[[str, str, str], object] | None


@dataclass(slots=True)
class Options:
    context: Any
    approve: Callback
    on_call: Callback
    on_result: Callback
    max_parallel: int
    max_result_chars: int
    around: Callback

    def announce(self, job: Job) -> Any:
        """Tell the callbacks of a job's start or end. What they return may need awaiting."""
        if job.result is None:
            return self.on_call(job.lend_call()) if self.on_call else None
        result = job.report()
        return self.on_result(result) if self.on_result else None


def prepare(jobs: list[Job], options: Options) -> bool:
    """Supply the injected values, and return whether any job may need approval."""
    if options.max_parallel < 1 or options.max_result_chars < 1:
        raise ValueError("max_parallel and max_result_chars must be at least 1.")
    if options.around is not None and not callable(options.around):
        raise TypeError(
            "around must be a function that returns a context manager for each call, such as "
            f"lambda call: session.begin(), not {options.around!r:.80}."
        )
    is_guarded = False
    for job in jobs:
        if job.result is None:
            if job.tool.guards.injected:
                job.inject(options.context)
            if job.tool.guards.confirm:
                is_guarded = True
    return is_guarded
