"""The public ways to run calls. Each reads, plans, approves, runs and answers."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from ._define.toolbox import Toolbox, Tools, require_tools
from ._execute.approval import Decided, Decisions, decisions_for, pause, undecided
from ._execute.callbacks import anotify, at_once, notify, outcome_of
from ._execute.jobs import Job, edits_of, jobs_of
from ._execute.options import (
    MAX_RESULT_CHARS,
    Around,
    Context,
    OnArguments,
    OnCall,
    OnResult,
    OnText,
    Options,
    prepare,
)
from ._execute.receiving import Receiver
from ._execute.sync_runner import run_jobs
from ._limits import sendable_text
from ._records import Call, Result, Turn
from ._wire import streams
from ._wire.mending import mend_arguments
from ._wire.reply import ModelReply
from ._wire.turns import read_whole_reply, reply_with_call, write_turn


def dispatch(
    response: object,
    tools: Tools | None = None,
    *,
    context: Context = None,
    approve: OnCall = None,
    on_text: OnText = None,
    on_arguments: OnArguments = None,
    on_call: OnCall = None,
    on_result: OnResult = None,
    max_parallel: int = 1,
    max_result_chars: int = MAX_RESULT_CHARS,
    decisions: Decisions | None = None,
    around: Around = None,
) -> Turn:
    """Validate and run the calls in a reply.

    Args:
        response: A reply, message or stream from any of the APIs.
        tools: What may run. The default is every module-level `@tool` imported so far.
        context: The values behind `Injected` parameters, as keys or attributes.
        approve: Asked about each call that needs approval, before any runs. It returns True, a
            reason to decline, an `Edit` or an `Answer`.
        on_text: Gets the reply's text, piece by piece if it is streamed.
        on_arguments: Gets a call's id, its name and its argument text in the same way, for display.
        on_call: Gets each call just before it runs.
        on_result: Gets each result the moment it exists.
        max_parallel: How many calls may run at once.
        max_result_chars: Longer content is cut, with a note.
        decisions: What `approve` would return, by call id. It answers this one reply.
        around: Gets each call, and returns a context manager in which the tool runs.

    Raises:
        ApprovalRequired: A call needs approval, and neither `decisions` nor `approve` answers.
        DefinitionError: A tool is badly defined, or `context` lacks a value.
    """
    box = Toolbox(tools)
    options = Options(context, approve, on_call, on_result, max_parallel, max_result_chars, around)
    reply = _receive(response, box, on_text, on_arguments)
    jobs = jobs_of(reply, box, max_result_chars)
    _run(jobs, options, decisions_for(jobs, decisions, response), reply)
    return write_turn(reply, [job.outcome() for job in jobs], edits_of(jobs))


async def adispatch(
    response: object,
    tools: Tools | None = None,
    *,
    context: Context = None,
    approve: OnCall = None,
    on_text: OnText = None,
    on_arguments: OnArguments = None,
    on_call: OnCall = None,
    on_result: OnResult = None,
    max_parallel: int = 1,
    max_result_chars: int = MAX_RESULT_CHARS,
    decisions: Decisions | None = None,
    around: Around = None,
) -> Turn:
    """Like `dispatch`, with async streams and callbacks, and blocking tools off the event loop."""
    box = Toolbox(tools)
    options = Options(context, approve, on_call, on_result, max_parallel, max_result_chars, around)
    reply = await _areceive(response, box, on_text, on_arguments)
    jobs = jobs_of(reply, box, max_result_chars)
    await _arun(jobs, options, decisions_for(jobs, decisions, response), reply)
    return write_turn(reply, [job.outcome() for job in jobs], edits_of(jobs))


def parse(response: object, tools: Tools) -> list[Call]:
    """Return a reply's validated calls, without running any."""
    box = Toolbox(require_tools(tools))
    reply = _receive(response, box, None, None)
    return [job.call for job in jobs_of(reply, box, MAX_RESULT_CHARS)]


def invoke(
    name: str,
    arguments: Mapping[str, Any] | str | bytes | None,
    tools: Tools,
    *,
    context: Context = None,
    approve: OnCall = None,
    on_call: OnCall = None,
    on_result: OnResult = None,
    max_result_chars: int = MAX_RESULT_CHARS,
    call_id: str | None = None,
    around: Around = None,
) -> Result:
    """Run one call by name, through the same checks as `dispatch`.

    `call_id` is what `Injected[Call]` sees; pass a stable one if the call may be retried.
    """
    job = _one_job(name, arguments, tools, call_id, max_result_chars)
    _run([job], Options(context, approve, on_call, on_result, 1, max_result_chars, around), {})
    return job.outcome()


async def ainvoke(
    name: str,
    arguments: Mapping[str, Any] | str | bytes | None,
    tools: Tools,
    *,
    context: Context = None,
    approve: OnCall = None,
    on_call: OnCall = None,
    on_result: OnResult = None,
    max_result_chars: int = MAX_RESULT_CHARS,
    call_id: str | None = None,
    around: Around = None,
) -> Result:
    """Like `invoke`, on the event loop."""
    job = _one_job(name, arguments, tools, call_id, max_result_chars)
    await _arun(
        [job], Options(context, approve, on_call, on_result, 1, max_result_chars, around), {}
    )
    return job.outcome()


def _receive(
    response: Any, tools: Toolbox, on_text: OnText, on_arguments: OnArguments
) -> ModelReply:
    receiver = Receiver(tools, bool(on_arguments))
    if (reply := read_whole_reply(response)) is None:
        with closing(streams.events_of(response, receiver.assembler)) as events:
            for event in events:
                for callback, text in receiver.add(event).notices(on_text, on_arguments):
                    notify(callback, text)
        reply = receiver.reply(response)
    for callback, text in receiver.finish(reply).notices(on_text, on_arguments):
        notify(callback, text)
    return reply


async def _areceive(
    response: Any, tools: Toolbox, on_text: OnText, on_arguments: OnArguments
) -> ModelReply:
    receiver = Receiver(tools, bool(on_arguments))

    async def take(event: Any) -> None:
        for callback, text in receiver.add(event).notices(on_text, on_arguments):
            await anotify(callback, text)

    if (reply := read_whole_reply(response)) is None:
        await streams.adrain(response, receiver.assembler, take)
        reply = receiver.reply(response)
    for callback, text in receiver.finish(reply).notices(on_text, on_arguments):
        await anotify(callback, text)
    return reply


def _run(
    jobs: list[Job], options: Options, decided: Decided, reply: ModelReply | None = None
) -> None:
    if prepare(jobs, options) or decided:
        waiting = outcome_of(undecided(jobs, decided, options.approve, at_once(notify)))
        _pause_for(waiting, jobs, decided, reply)
    run_jobs(jobs, options)


async def _arun(
    jobs: list[Job], options: Options, decided: Decided, reply: ModelReply | None = None
) -> None:
    from ._execute.async_runner import arun_jobs  # asyncio is slow to import

    if prepare(jobs, options) or decided:
        _pause_for(await undecided(jobs, decided, options.approve, anotify), jobs, decided, reply)
    await arun_jobs(jobs, options, options.announce)


def _pause_for(
    waiting: list[Job], jobs: list[Job], decided: Decided, reply: ModelReply | None
) -> None:
    if waiting:
        raise pause(
            waiting, jobs, decided, reply or reply_with_call(waiting[0].call, waiting[0].is_text)
        )


def _one_job(name: str, arguments: Any, tools: Tools, call_id: str | None, limit: int) -> Job:
    box = Toolbox(require_tools(tools))
    is_text = isinstance(arguments, (str, bytes))  # which counts only for a free-text tool
    if not (type(arguments) is str and arguments[:1] == "{" and arguments.isascii()):
        mend = sendable_text if is_text and box.takes_text(name) else mend_arguments
        arguments = mend(_as_text(arguments))
    call = Call(call_id or os.urandom(12).hex(), name, arguments, {})
    return Job(box, call, limit, False, is_text)


def _as_text(arguments: Any) -> str:
    if isinstance(arguments, (str, bytes)):
        return arguments if isinstance(arguments, str) else arguments.decode(errors="replace")
    import pydantic_core

    try:
        return pydantic_core.to_json(
            dict(arguments) if isinstance(arguments, Mapping) else arguments
        ).decode()
    except ValueError as error:
        try:
            return json.dumps(arguments)  # too deep, or broken text: validation will say which
        except (TypeError, ValueError, RecursionError):
            raise TypeError(f"arguments must be JSON text or JSON-like data: {error}") from None
