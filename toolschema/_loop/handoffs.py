"""Handoffs: a tool that returns an `Agent` makes it the active one.

Of a reply's handoffs the first wins, in the order of the calls and not of their results.
"""

from __future__ import annotations

from itertools import takewhile

from .._agents import Agent
from .._execute.jobs import Job
from .._records import Result


def settle_handoffs(results: list[Result]) -> Agent | None:
    """Return the agent that takes over, and write what the model is told about each."""
    chosen = None
    for result in results:
        if not isinstance(result.value, Agent):
            continue
        chosen = chosen or result.value
        if result.value is chosen:
            result.content = f"Transferred to {chosen.name}."
        else:
            result.content = (
                f"Not transferred to {result.value.name}: "
                f"an earlier call already transferred to {chosen.name}."
            )
    return chosen


class Handoffs:
    """Holds a handoff's result back for as long as an earlier call might still win."""

    def __init__(self, jobs: list[Job]) -> None:
        self._jobs = jobs
        self._held: set[Job] = set()

    def release(self, finished: Job) -> list[Job]:
        """Take a job that has just finished, and return those whose results can be shown now."""
        ready = []
        if isinstance(finished.outcome().value, Agent):
            self._held.add(finished)
        else:
            ready.append(finished)
        if self._held:
            settled = list(takewhile(lambda job: job.result, self._jobs))
            settle_handoffs([job.outcome() for job in settled])
            ready += [job for job in settled if job in self._held]
            self._held.difference_update(ready)
        return ready
