"""What the caller asks of a batch of calls, and what must hold before any of them runs."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from .jobs import Job

Callback = Callable[[Any], Any] | None


@dataclass(slots=True)
class Options:
    context: Mapping[str, Any] | None
    approve: Callback
    on_call: Callback
    on_result: Callback
    max_parallel: int
    max_result_chars: int


def prepare(jobs: list[Job], options: Options) -> list[Job]:
    """Supply the injected values, and return the jobs that need approval."""
    if options.max_parallel < 1 or options.max_result_chars < 1:
        raise ValueError("max_parallel and max_result_chars must be at least 1.")
    waiting = []
    for job in jobs:
        if job.result is None:
            if job.tool.guards.injected:
                job.inject(options.context)
            if job.tool.guards.confirm:
                waiting.append(job)
    return waiting
