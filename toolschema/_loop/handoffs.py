"""Of a reply's handoffs the first wins, in the order of the calls and not of their results."""

from __future__ import annotations

from itertools import takewhile

from .._agents import Agent
from .._execute.jobs import Job
from .._records import Result


def hand_off(results: list[Result]) -> Agent | None:
    """Return the agent that takes over, and write what the model is told about each."""
    chosen = None
    for result in results:
        if isinstance(result.value, Agent):
            chosen = chosen or result.value
            result.content = f"Transferred to {chosen.name}."
            if result.value is not chosen:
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
        """Return the jobs whose results can be shown now."""
        ready = []
        if isinstance(finished.outcome().value, Agent):
            self._held.add(finished)
        else:
            ready.append(finished)
        if self._held:
            settled = list(takewhile(lambda job: job.result, self._jobs))
            hand_off([job.outcome() for job in settled])
            ready += [job for job in settled if job in self._held]
            self._held.difference_update(ready)
        return ready
