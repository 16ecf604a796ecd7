"""Approve calls: by a decision already made, by the tool's `confirm` rule, or by asking.

If nobody can be asked, the reply is stored with the decisions made so far, as plain JSON:

    "decided": {
        "call_1": true,
        "call_2": "Too expensive",
        "call_3": {"verdict": true, "arguments": "{\\"euros\\": 5}"},
        "call_4": {"verdict": true, "answer": {"content": "Done by hand"}}
    }
"""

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
from .callbacks import Callback
from .jobs import Job, as_tool_error, logger, needs_awaiting
from .serialising import serialise_value
from .steps import Steps

Decisions = Mapping[str, bool | str | Edit | Answer]
"""What the caller says about calls, by id."""


@dataclass(frozen=True, slots=True)
class GivenResult:
    """The result that an `Answer` gives a call, which then does not run."""

    value: Any
    content: str
    error: ToolError | None = None
    parts: tuple[Part, ...] = ()


@dataclass(frozen=True, slots=True)
class Decision:
    """What has been decided about one call. An edit is kept on its job."""

    verdict: bool | str | None = None
    """True, False or a reason to decline. None while nobody has decided."""
    answer: GivenResult | None = None
    """The result that the call gets, in place of running, once the verdict is True."""


Decided = dict[str, Decision]
"""The decisions that have been applied to a reply's jobs, by call id."""

_UNDECIDED = Decision()


def apply_decisions(jobs: list[Job], given: Decisions | None, response: Any) -> Decided:
    """Apply the caller's decisions, and those stored in a `response` that has paused before."""
    stored = stored_notes(response).get("decided", {})
    if given is None and not stored:
        return {}
    # A server could forge our notes in its reply. So a stored approval counts only if the caller
    # passes `decisions`, even an empty one, which shows that this is a reply that it has stored.
    stored_may_approve = given is not None
    if given is None:
        given = {}
    _check_decisions(given, jobs)

    decided = {}
    for job in jobs:
        call_id = job.call.id
        if call_id not in stored and call_id not in given:
            continue
        decision = _UNDECIDED
        if call_id in stored:
            decision = _restore_decision(stored[call_id], job)
        if decision.verdict is True and not stored_may_approve:
            decision = replace(decision, verdict=None)
        if call_id in given:
            decision = _read_decision(job, given[call_id], decision)
        _apply_decision(decision, job)
        decided[call_id] = decision
    return decided


async def approve_jobs(
    jobs: list[Job], decided: Decided, approve: Callback, steps: Steps
) -> list[Job]:
    """Ask `approve` about the jobs that need it. Without one, return them: they have to wait."""
    waiting = []
    for job in jobs:
        decision = decided.get(job.call.id, _UNDECIDED)
        if job.result is not None or decision.verdict is not None:
            continue
        # An `Answer` whose stored approval did not count waits even if the tool has no `confirm`.
        # Otherwise the tool would run, and repeat work that is done.
        if decision.answer or await _needs_approval(job, steps):
            waiting.append(job)
    if approve is None:
        return waiting
    if waiting and bool(approve) and not callable(approve):  # `approve=False` declines them
        raise TypeError(
            "approve must be a function that gets the call, such as lambda call: True, "
            f"not {approve!r:.80}. Nothing has run."
        )
    for job in waiting:
        earlier = decided.get(job.call.id, _UNDECIDED)
        _apply_decision(await _ask_about(job, earlier, approve, steps), job)
    return []


def make_pause(
    waiting: list[Job], jobs: list[Job], decided: Decided, reply: ModelReply, /, **notes: Any
) -> ApprovalRequired:
    """Store a reply, some of whose `jobs` are `waiting`, with its decisions and other notes."""
    for job in jobs:
        note = _store_decision(decided.get(job.call.id, _UNDECIDED), job)
        if note is not None:
            notes.setdefault("decided", {})[job.call.id] = note
    return ApprovalRequired([job.call for job in waiting], store_reply(reply, **notes))


async def _needs_approval(job: Job, steps: Steps) -> bool:
    """Whether the tool's `confirm` is True, or any of its rules returns other than False."""
    confirm = job.tool.guards.confirm
    if not confirm:
        return False
    if confirm is True:
        return True
    rules = confirm if isinstance(confirm, tuple) else (confirm,)
    try:
        for rule in rules:
            if await steps.notify(rule, job.copy_call()) is not False:
                return True
    except Exception:
        logger.exception(
            "The confirm rule of %s raised, so the call needs approval.", job.tool.name
        )
        return True
    return False


async def _ask_about(job: Job, earlier: Decision, approve: Callback, steps: Steps) -> Decision:
    """Ask `approve`. To change the call and return True is the same as to return an `Edit`."""
    from .edits import as_data, edit_as_json, is_same

    call = job.copy_call()
    seen = as_data(call.arguments)
    said = await steps.notify(approve, call)
    if said is True and not is_same(seen, as_data(call.arguments)):
        said = Edit(call.arguments)
    elif said is True and call.raw != job.call.raw:
        said = Edit(call.raw)
    if not isinstance(said, Edit):
        return _read_decision(job, said, earlier)
    job.edit(edit_as_json(job, said.arguments, seen))
    return Decision(verdict=True)


def _check_decisions(given: Decisions, jobs: list[Job]) -> None:
    if not isinstance(given, Mapping):
        raise TypeError(
            "decisions must map call ids to True, a reason, an Edit or an Answer, "
            f"not be {given!r:.80}."
        )
    ids = [job.call.id for job in jobs]
    for call_id in given:
        if call_id not in ids:
            raise ValueError(
                f"decisions answers {call_id!r:.80}, but this reply's calls are {ids!r:.400}. "
                "Use the ids in the pending calls of the same reply. Nothing has run."
            )


def _read_decision(job: Job, said: object, earlier: Decision) -> Decision:
    """Read what the caller said. True approves the call as it stands, with any edit or answer."""
    if said is True:
        return replace(earlier, verdict=True)
    if isinstance(said, str):
        return Decision(verdict=said)
    if not isinstance(said, (Edit, Answer)):
        return Decision(verdict=False)
    if not job.has_tool:  # cut off or unknown, which no decision changes
        return Decision(verdict=False)
    if isinstance(said, Answer):
        return Decision(verdict=True, answer=_read_answer(said.value, job))

    from .edits import edit_as_json

    job.edit(edit_as_json(job, said.arguments))
    return Decision(verdict=True)


def _read_answer(value: Any, job: Job) -> GivenResult:
    """Serialise the value of an `Answer` as if the job's tool had returned or raised it."""
    if isinstance(value, Result):
        return GivenResult(value.value, value.content, value.error, value.parts)
    if needs_awaiting(value):
        raise TypeError("Answer takes a finished value. Await it first. Nothing has run.")
    if not isinstance(value, BaseException):  # a task's CancelledError is no Exception
        try:
            value = job.collect_items(value)
            content, parts = serialise_value(value, job.read_iterator, job.max_result_chars)
            return GivenResult(value, content, None, parts)
        except ToolError as error:  # such as a file that is too large
            value = error
    failure = as_tool_error(value, job.call.name)
    return GivenResult(None, sendable_text(f"Error: {failure}"), failure)


def _apply_decision(decision: Decision, job: Job) -> None:
    if decision.verdict is True:
        if answer := decision.answer:
            job.answer(answer.value, answer.content, answer.error, answer.parts)
    elif decision.verdict is not None and job.result is None:
        job.decline(decision.verdict)


# Decisions in a stored reply


def _store_decision(decision: Decision, job: Job) -> Any:
    """Return the verdict alone, or an object that has an edit or an answer beside it.

    A release from before `Edit` and `Answer` takes the object for a decline, and skips the call.
    """
    if job.edited_raw is None and not decision.answer:
        return decision.verdict
    note: dict[str, Any] = {"verdict": decision.verdict}
    if job.edited_raw is not None:
        note["arguments"] = job.json_text
    if decision.answer:
        note["answer"] = _store_answer(decision.answer)
    return note


def _restore_decision(note: Any, job: Job) -> Decision:
    """Read what `_store_decision` wrote, and make its edit again."""
    if isinstance(note, str):
        return Decision(verdict=note)
    if not isinstance(note, dict):
        return Decision(verdict=note is True)
    if not job.has_tool:
        return Decision(verdict=False)
    if "arguments" in note:
        job.edit(note["arguments"])
    answer = _restore_answer(note["answer"]) if "answer" in note else None
    return Decision(note.get("verdict"), answer)


def _store_answer(result: GivenResult) -> dict[str, Any]:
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


def _restore_answer(stored: dict[str, Any]) -> GivenResult:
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
