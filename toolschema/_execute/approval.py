"""Which calls may run: by a decision already made, by the tool's rule, or by asking."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._errors import ApprovalRequired
from .._wire.reply import Reply
from .._wire.stored import notes_of, stored
from .callbacks import Callback, Notify
from .jobs import Job, logger

Decisions = Mapping[str, bool | str]


def decisions_for(jobs: list[Job], given: Decisions | None, reply: Any) -> Decisions:
    """Check the caller's answers, and add those given before this reply paused again."""
    earlier = notes_of(reply).get("decided", {})
    if given is None:  # then the notes may be a server's, which cannot approve
        return {call_id: answer for call_id, answer in earlier.items() if answer is not True}
    if not isinstance(given, Mapping):
        raise TypeError(f"decisions must map call ids to True or a reason, not be {given!r:.80}.")
    ids = [job.call.id for job in jobs]
    if strays := [call_id for call_id in given if call_id not in ids]:
        raise ValueError(
            f"decisions answers {strays[0]!r:.80}, but this reply's calls are {ids!r:.400}. "
            "Use the ids in the pending calls of the same reply. Nothing has run."
        )
    # Reduced to plain JSON, since they may be stored with the reply.
    answers = {**earlier, **given}.items()
    return {key: value if isinstance(value, str) else value is True for key, value in answers}


async def undecided(
    jobs: list[Job], decisions: Decisions, approve: Callback, notify: Notify
) -> list[Job]:
    """Decline what is declined, and return the jobs that still wait for someone."""
    waiting = []
    for job in jobs:
        if job.result is not None:
            continue
        if job.call.id in decisions:
            job.decide(decisions[job.call.id])
        elif await _needs_approval(job, notify):
            waiting.append(job)
    if approve is None:
        return waiting
    for job in waiting:
        job.decide(await notify(approve, job.call))
    return []


async def _needs_approval(job: Job, notify: Notify) -> bool:
    confirm = job.tool.guards.confirm
    if not confirm or confirm is True:
        return bool(confirm)
    try:
        for rule in confirm if isinstance(confirm, tuple) else (confirm,):
            if await notify(rule, job.call) is not False:
                return True
    except Exception:
        logger.exception(
            "The confirm rule of %s raised, so the call needs approval.", job.tool.name
        )
        return True
    return False


def pause(jobs: list[Job], decided: Decisions, reply: Reply, **notes: Any) -> ApprovalRequired:
    notes |= {"decided": decided} if decided else {}
    return ApprovalRequired([job.call for job in jobs], stored(reply, **notes))
