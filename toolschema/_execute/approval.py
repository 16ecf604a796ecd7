"""Which calls may run, and how: by a decision already made, by the tool's rule, or by asking."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from .._agents import Agent
from .._errors import ApprovalRequired, ToolError
from .._limits import sendable_text
from .._records import Answer, Edit, Part, Result
from .._wire.reply import ModelReply
from .._wire.stored import store_reply, stored_notes
from .callbacks import Callback, Notify
from .jobs import Job, logger, needs_awaiting, tool_error
from .serialising import content_of

Decisions = Mapping[str, bool | str | Edit | Answer]


@dataclass(frozen=True, slots=True)
class Decision:
    """What has been decided about one call. An edit is kept on its job."""

    verdict: bool | str | None = None
    """True, False or a reason to decline. None while nobody has decided."""
    answer: GivenResult | None = None
    """The result that the call gets, in place of running, once the verdict is True."""


Decided = dict[str, Decision]
_OPEN = Decision()


def decisions_for(jobs: list[Job], given: Decisions | None, reply: Any) -> Decided:
    """Check the caller's answers, add those given before this reply paused again, and apply all."""
    earlier = stored_notes(reply).get("decided", {})
    if given is None and not earlier:
        return {}
    # Without `decisions`, the notes may be a server's, which cannot approve.
    notes_may_approve = given is not None
    given = _checked({} if given is None else given, jobs)
    decided = {}
    for job in jobs:
        call_id, decision = job.call.id, _OPEN
        if call_id in earlier:
            decision = _restore(earlier[call_id], job)
        if decision.verdict is True and not notes_may_approve:
            decision = replace(decision, verdict=None)
        if call_id in given:
            decision = _decide(job, given[call_id], decision)
        if call_id in earlier or call_id in given:
            decided[call_id] = decision
            _apply(decision, job)
    return decided


def _checked(given: Decisions, jobs: list[Job]) -> Decisions:
    if not isinstance(given, Mapping):
        raise TypeError(
            "decisions must map call ids to True, a reason, an Edit or an Answer, "
            f"not be {given!r:.80}."
        )
    ids = [job.call.id for job in jobs]
    if strays := [call_id for call_id in given if call_id not in ids]:
        raise ValueError(
            f"decisions answers {strays[0]!r:.80}, but this reply's calls are {ids!r:.400}. "
            "Use the ids in the pending calls of the same reply. Nothing has run."
        )
    return given


def _decide(job: Job, said: object, earlier: Decision) -> Decision:
    """Read what the caller said. True approves the call as it stands, with any edit or answer."""
    if said is True:
        return replace(earlier, verdict=True)
    if not isinstance(said, (Edit, Answer)):
        return Decision(said if isinstance(said, str) else False)
    if not job.has_tool:  # cut off or unknown, which no decision changes
        return Decision(False)
    if isinstance(said, Answer):
        return Decision(True, given_result(said.value, job))

    from .edits import edited_text

    job.edit(edited_text(job, said.arguments))
    return Decision(True)


def _apply(decision: Decision, job: Job) -> None:
    if decision.verdict is True:
        if decision.answer:
            decision.answer.give_to(job)
    elif decision.verdict is not None and job.result is None:
        job.decline(decision.verdict)


async def undecided(
    jobs: list[Job], decided: Decided, approve: Callback, notify: Notify
) -> list[Job]:
    """Ask `approve` about the jobs that need it, or else return them: they wait for someone."""
    waiting = []
    for job in jobs:
        decision = decided.get(job.call.id, _OPEN)
        if job.result is not None or decision.verdict is not None:
            continue
        # A stored answer means that the work is done, so it must not run for want of a guard.
        if decision.answer or await _needs_approval(job, notify):
            waiting.append(job)
    if approve is None:
        return waiting
    for job in waiting:
        _apply(await _ask(job, approve, notify, decided.get(job.call.id, _OPEN)), job)
    return []


async def _ask(job: Job, approve: Callback, notify: Notify, earlier: Decision) -> Decision:
    """To change the call and return True is the same as to return an `Edit`."""
    from .edits import as_data, edited_text, is_same

    call = job.copy_of_call()
    seen = as_data(call.arguments)
    said = await notify(approve, call)
    if said is True and not is_same(seen, as_data(call.arguments)):
        said = Edit(call.arguments)
    elif said is True and call.raw != job.call.raw:
        said = Edit(call.raw)
    if not isinstance(said, Edit):
        return _decide(job, said, earlier)
    job.edit(edited_text(job, said.arguments, seen))
    return Decision(True)


async def _needs_approval(job: Job, notify: Notify) -> bool:
    confirm = job.tool.guards.confirm
    if not confirm or confirm is True:
        return bool(confirm)
    try:
        for rule in confirm if isinstance(confirm, tuple) else (confirm,):
            if await notify(rule, job.copy_of_call()) is not False:
                return True
    except Exception:
        logger.exception(
            "The confirm rule of %s raised, so the call needs approval.", job.tool.name
        )
        return True
    return False


def pause(
    waiting: list[Job], jobs: list[Job], decided: Decided, reply: ModelReply, /, **notes: Any
) -> ApprovalRequired:
    """Return the pause for the `waiting` ones among a reply's `jobs`."""
    for job in jobs:
        if (note := _store(decided.get(job.call.id, _OPEN), job)) is not None:
            notes.setdefault("decided", {})[job.call.id] = note
    return ApprovalRequired([job.call for job in waiting], store_reply(reply, **notes))


def _store(decision: Decision, job: Job) -> Any:
    """Return the verdict alone, or an object that has an edit or an answer beside it.

    A release that knows neither takes the object for a decline, and so runs nothing wrong.
    """
    note: dict[str, Any] = {}
    if job.edited_raw is not None:
        note["arguments"] = job.json_text
    if decision.answer:
        note["answer"] = store_result(decision.answer)
    return {"verdict": decision.verdict, **note} if note else decision.verdict


def _restore(note: Any, job: Job) -> Decision:
    if not isinstance(note, dict):
        return Decision(note if isinstance(note, str) else note is True)
    if not job.has_tool:
        return Decision(False)
    if "arguments" in note:
        job.edit(note["arguments"])
    if "answer" not in note:
        return Decision(note.get("verdict"))

    return Decision(note.get("verdict"), restore_result(note["answer"]))


# A result that someone gave a call without running it, and its form in a stored reply.


@dataclass(frozen=True, slots=True)
class GivenResult:
    value: Any
    content: str
    error: ToolError | None = None
    parts: tuple[Part, ...] = ()

    def give_to(self, job: Job) -> None:
        job.answer(self.value, self.content, self.error, self.parts)


def given_result(value: Any, job: Job) -> GivenResult:
    """Write the value of an `Answer` as if the job's tool had returned or raised it."""
    if isinstance(value, Result):
        return GivenResult(value.value, value.content, value.error, value.parts)
    if needs_awaiting(value):
        raise TypeError("Answer takes a finished value. Await it first. Nothing has run.")
    if not isinstance(value, BaseException):  # a task's CancelledError is no Exception
        try:
            value = job.collected(value)
            content, parts = content_of(value, job.drain, job.limit)
            return GivenResult(value, content, None, parts)
        except ToolError as error:  # such as a file that is too large
            value = error
    failure = tool_error(value, job.call.name)
    return GivenResult(None, sendable_text(f"Error: {failure}"), failure)


def store_result(result: GivenResult) -> dict[str, Any]:
    if isinstance(result.value, Agent):
        raise TypeError(
            "An Answer that hands off cannot be stored. Give it together with the decisions on "
            "all other waiting calls. Nothing has run."
        )
    stored: dict[str, Any] = {"content": result.content}
    if result.error:
        stored["error"] = result.error.kind
    elif not isinstance(result.value, str):
        stored["is_json"] = True
    if result.parts:
        stored["parts"] = [asdict(part) for part in result.parts]
    return stored


def restore_result(stored: dict[str, Any]) -> GivenResult:
    """The content is what it was. The value is its JSON form, since objects are not stored."""
    content = stored["content"]
    parts = tuple(Part(**part) for part in stored.get("parts", ()))
    if kind := stored.get("error"):
        return GivenResult(None, content, ToolError(content.removeprefix("Error: "), kind), parts)
    try:
        value = json.loads(content) if stored.get("is_json") else content
    except ValueError:  # a file's name, or content that was cut
        value = content
    return GivenResult(value, content, None, parts)
