"""Run the calls in a reply, or one call by name: `dispatch`, `parse`, `invoke` and async twins."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from typing import Any

from ._define.toolbox import Toolbox, Tools, require_tools
from ._execute.approval import Decided, Decisions, apply_decisions, approve_jobs, make_pause
from ._execute.jobs import Job, edits_of
from ._execute.options import (
    MAX_RESULT_CHARS,
    Around,
    Context,
    OnArguments,
    OnCall,
    OnResult,
    OnText,
    Options,
    prepare_jobs,
)
from ._execute.receiving import Receiver
from ._execute.steps import ASYNC_STEPS, SYNC_STEPS, Steps, run_blocking
from ._execute.sync_runner import run_job_here
from ._execute.validating import validate_calls, validate_job
from ._limits import sendable_text
from ._records import Call, Result, Turn
from ._wire.mending import mend_arguments
from ._wire.reply import ModelReply
from ._wire.turns import reply_with_call, write_turn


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

    A call that is invalid, declined or fails raises nothing. Its result tells the model why.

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

    Returns:
        The `Turn`. Append its `messages` to the history.

    Raises:
        ApprovalRequired: A call needs approval, and neither `decisions` nor `approve` answers.
        DefinitionError: A tool is badly defined, or `context` lacks a value.
        TypeError: `response` is not a reply, or it or a callback is async.
        ValueError: `response` is an error or a used stream, or lacks a call that `decisions` names.

    Example:
        >>> from toolschema import dispatch, schemas
        >>> from toolschema.testing import ScriptedServer, call
        >>> def add(a: int, b: int) -> int:
        ...     return a + b
        >>> messages = [{"role": "user", "content": "What is 2 + 3?"}]
        >>> with ScriptedServer(call("add", a=2, b=3)) as server:
        ...     response = server.client().chat.completions.create(
        ...         model="gpt-6-luna", messages=messages, tools=schemas([add])
        ...     )
        >>> turn = dispatch(response, [add])
        >>> turn.results[0].value
        5
        >>> messages += turn.messages
        >>> [message["role"] for message in messages]
        ['user', 'assistant', 'tool']
    """
    box = Toolbox(tools)
    options = Options(context, approve, on_call, on_result, max_result_chars, around, max_parallel)
    return run_blocking(
        _dispatch(response, box, on_text, on_arguments, decisions, options, SYNC_STEPS)
    )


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
    """Like `dispatch`, on the event loop. Blocking tools run on threads.

    It takes the arguments of `dispatch`, and the stream and the callbacks may be async.

    Returns:
        The `Turn`. Append its `messages` to the history.

    Raises:
        ApprovalRequired: A call needs approval, and neither `decisions` nor `approve` answers.
        DefinitionError: A tool is badly defined, or `context` lacks a value.
        TypeError: `response` is not a reply.
        ValueError: `response` is an error or a used stream, or lacks a call that `decisions` names.

    Example:
        >>> import asyncio
        >>> from toolschema import adispatch
        >>> async def add(a: int, b: int) -> int:
        ...     return a + b
        >>> function = {"name": "add", "arguments": '{"a": 2, "b": 3}'}
        >>> calls = [{"id": "call_1", "type": "function", "function": function}]
        >>> turn = asyncio.run(adispatch({"role": "assistant", "tool_calls": calls}, [add]))
        >>> turn.messages[-1]
        {'role': 'tool', 'tool_call_id': 'call_1', 'content': '5'}
    """
    box = Toolbox(tools)
    options = Options(context, approve, on_call, on_result, max_result_chars, around, max_parallel)
    return await _dispatch(response, box, on_text, on_arguments, decisions, options, ASYNC_STEPS)


async def _dispatch(
    response: object,
    tools: Toolbox,
    on_text: OnText,
    on_arguments: OnArguments,
    decisions: Decisions | None,
    options: Options,
    steps: Steps,
) -> Turn:
    reply = await Receiver(tools, on_text, on_arguments, steps).receive(response)
    reply.claim(tools.takes_text)  # a free-text call is ours only if it names one of these tools
    jobs = validate_calls(reply, tools, options.max_result_chars)
    decided = apply_decisions(jobs, decisions, response)
    await _approve_and_run(jobs, decided, reply, options, steps)
    return write_turn(reply, [job.outcome() for job in jobs], edits_of(jobs))


async def _approve_and_run(
    jobs: list[Job], decided: Decided, reply: ModelReply | None, options: Options, steps: Steps
) -> None:
    """Give every job its result, or raise `ApprovalRequired` and run none."""
    may_need_approval = prepare_jobs(jobs, options)
    if may_need_approval or decided:
        waiting = await approve_jobs(jobs, decided, options.approve, steps)
        if waiting:
            if reply is None:  # `invoke` has no reply to store
                reply = reply_with_call(waiting[0].call, waiting[0].is_text)
            raise make_pause(waiting, jobs, decided, reply)
    try:
        await steps.run_jobs(jobs, options, None)
    except BaseException:
        await steps.report_late_results(jobs, options)
        raise


def parse(response: object, tools: Tools) -> list[Call]:
    """Validate the calls in a reply, without running any.

    Args:
        response: A reply, message or blocking stream from any of the APIs.
        tools: The tools to validate against.

    Returns:
        A `Call` for each, in order. One that could not run has an `error`.

    Raises:
        DefinitionError: A tool that the reply calls is badly defined.
        TypeError: `response` is not a reply.
        ValueError: `response` is an error or a used stream.

    Example:
        >>> from datetime import date
        >>> from toolschema import parse
        >>> def book(day: date) -> None: ...
        >>> function = {"name": "book", "arguments": '{"day": "2030-05-17"}'}
        >>> calls = [{"id": "call_1", "type": "function", "function": function}]
        >>> [call] = parse({"role": "assistant", "tool_calls": calls}, [book])
        >>> call.arguments, call.error
        ({'day': datetime.date(2030, 5, 17)}, None)
    """
    box = Toolbox(require_tools(tools))
    receiver = Receiver(box, on_text=None, on_arguments=None, steps=SYNC_STEPS)
    reply = run_blocking(receiver.receive(response))
    reply.claim(box.takes_text)
    return [job.call for job in validate_calls(reply, box, MAX_RESULT_CHARS)]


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

    Args:
        name: The tool's name.
        arguments: A dict, JSON text, or a free-text tool's input.
        tools: What may run.
        context: The values behind `Injected` parameters, as keys or attributes.
        approve: Asked if the call needs approval, as in `dispatch`.
        on_call: Gets the call just before it runs.
        on_result: Gets the result.
        max_result_chars: Longer content is cut, with a note.
        call_id: What `Injected[Call]` sees, and random by default. Pass a stable one if the call
            may be retried.
        around: Gets the call, and returns a context manager in which the tool runs.

    Returns:
        The `Result`. If the call was invalid, was declined or failed, it has an `error`.

    Raises:
        ApprovalRequired: The call needs approval, and there is no `approve`.
        DefinitionError: A tool is badly defined, or `context` lacks a value.
        TypeError: `arguments` cannot be written as JSON, or a callback is async.

    Example:
        >>> from toolschema import invoke
        >>> def add(a: int, b: int) -> int:
        ...     return a + b
        >>> invoke("add", {"a": 2, "b": 3}, [add]).value
        5
        >>> invoke("add", {"a": 2}, [add]).error.kind
        'invalid_arguments'
    """
    job = _validate_one_call(name, arguments, tools, call_id, max_result_chars)
    # A limit below 1 goes the long way, where `prepare_jobs` raises for it.
    has_options = on_call or on_result or around is not None or max_result_chars < 1
    # A job that has a result already was refused, and may have no tool.
    if has_options or job.result or _has_guards(job):
        options = Options(context, approve, on_call, on_result, max_result_chars, around)
        run_blocking(_approve_and_run([job], {}, None, options, SYNC_STEPS))
    else:  # nothing to check, approve or announce, and coroutines would add a quarter to the time
        run_job_here(job, around=None)
        return job.report_result()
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
    """Like `invoke`, on the event loop. A blocking tool runs on a thread.

    It takes the arguments of `invoke`, and the callbacks may be async.

    Returns:
        The `Result`. If the call was invalid, was declined or failed, it has an `error`.

    Raises:
        ApprovalRequired: The call needs approval, and there is no `approve`.
        DefinitionError: A tool is badly defined, or `context` lacks a value.
        TypeError: `arguments` cannot be written as JSON.
    """
    job = _validate_one_call(name, arguments, tools, call_id, max_result_chars)
    options = Options(context, approve, on_call, on_result, max_result_chars, around)
    await _approve_and_run([job], {}, None, options, ASYNC_STEPS)
    return job.outcome()


def _validate_one_call(
    name: str, arguments: Any, tools: Tools, call_id: str | None, max_result_chars: int
) -> Job:
    """Return the job for the arguments of `invoke`, as if a model had sent them in a call."""
    box = Toolbox(require_tools(tools))
    is_text = isinstance(arguments, (str, bytes))  # ignored unless the tool takes free text
    if type(arguments) is str and arguments[:1] == "{" and arguments.isascii():
        raw = arguments  # the common case, with nothing to mend
    elif is_text and box.takes_text(name):
        raw = sendable_text(_as_text(arguments))
    else:
        raw = mend_arguments(_as_text(arguments))
    call = Call(call_id or os.urandom(12).hex(), name, raw, {})
    job = Job(call, max_result_chars, is_text)
    validate_job(job, box)
    return job


def _has_guards(job: Job) -> bool:
    guards = job.tool.guards
    return bool(guards.confirm or guards.timeout or guards.injected)


def _as_text(arguments: Any) -> str:
    """Return `invoke`'s arguments as a model would have sent them."""
    if isinstance(arguments, str):
        return arguments
    if isinstance(arguments, bytes):
        return arguments.decode(errors="replace")
    import pydantic_core

    try:
        data = dict(arguments) if isinstance(arguments, Mapping) else arguments
        return pydantic_core.to_json(data).decode()
    except ValueError as error:
        try:
            return json.dumps(arguments)  # too deep, or broken text: validation will say which
        except (TypeError, ValueError, RecursionError):
            raise TypeError(f"arguments must be JSON text or JSON-like data: {error}") from None
