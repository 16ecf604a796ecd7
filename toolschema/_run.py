"""The public ways to run an agent. Each takes the same arguments to the same loop."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from ._agents import Agent, Output, Run
from ._execute.approval import Decisions
from ._execute.callbacks import outcome_of
from ._execute.options import (
    MAX_RESULT_CHARS,
    Around,
    Context,
    OnArguments,
    OnCall,
    OnResult,
    OnText,
    Options,
)
from ._loop.events import AsyncEvents, Events
from ._loop.loop import Loop, OnRequest, OnTurn
from ._loop.steps import Steps, async_steps, sync_steps
from ._wire import Api, loop_dialect

_LOOP_ARGUMENTS = (
    "client",
    "model",
    "max_turns",
    "on_request",
    "on_turn",
    "on_text",
    "on_arguments",
    "resume",
    "decisions",
)


def run(
    client: Any,
    agent: Agent[Output],
    messages: Iterable[Any],
    *,
    api: Api = "chat",
    model: str | None = None,
    max_turns: int = 20,
    on_request: OnRequest = None,
    on_turn: OnTurn = None,
    resume: Mapping[str, Any] | None = None,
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
) -> Run[Output]:
    """Ask the model and run its calls until it answers.

    An exception that ends the run has a `run` attribute, which holds the messages so far.

    Args:
        client: An `openai.OpenAI`, or anything of its shape.
        messages: The history. It is not changed, and calls found in it are never run.
        model: Overrides every agent's model.
        max_turns: The most requests to make.
        on_request: Gets each request's keywords just before it is sent, and may change them in
            place. The run's history is not changed.
        on_turn: Gets the agent that was asked and its `Turn`, after each reply.
        resume: The `pending.reply` of a run that stopped for approval. It knows its API and model.
        decisions: Answers for the calls of that one reply. Any later call is asked about afresh.
        on_text: Turns streaming on, as does `on_arguments`. They and the other options are those
            of `dispatch`.
    """
    return outcome_of(_loop(sync_steps(), **locals()).go())


async def arun(
    client: Any,
    agent: Agent[Output],
    messages: Iterable[Any],
    *,
    api: Api = "chat",
    model: str | None = None,
    max_turns: int = 20,
    on_request: OnRequest = None,
    on_turn: OnTurn = None,
    resume: Mapping[str, Any] | None = None,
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
) -> Run[Output]:
    """Like `run`, with an `openai.AsyncOpenAI`. Callbacks and an agent's functions may be async."""
    return await _loop(async_steps(), **locals()).go()


def stream(
    client: Any,
    agent: Agent[Output],
    messages: Iterable[Any],
    *,
    api: Api = "chat",
    model: str | None = None,
    max_turns: int = 20,
    on_request: OnRequest = None,
    on_turn: OnTurn = None,
    resume: Mapping[str, Any] | None = None,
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
) -> Events[Output]:
    """Like `run`, as an iterator of `Event`s, of which the last is "done".

    To leave early, use it in a `with` block. Its `run` attribute then holds what had finished.
    """
    return Events(_loop(sync_steps(), **locals()))


def astream(
    client: Any,
    agent: Agent[Output],
    messages: Iterable[Any],
    *,
    api: Api = "chat",
    model: str | None = None,
    max_turns: int = 20,
    on_request: OnRequest = None,
    on_turn: OnTurn = None,
    resume: Mapping[str, Any] | None = None,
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
) -> AsyncEvents[Output]:
    """Like `arun`, as an async iterator of `Event`s. To leave early, use `async with`."""
    return AsyncEvents(_loop(async_steps(), **locals()))


def _loop(steps: Steps, agent: Agent, messages: Iterable[Any], api: str, **given: Any) -> Loop:
    if isinstance(messages, (str, Mapping)):
        raise TypeError('messages must be a list, such as [{"role": "user", "content": "Hi"}].')
    return Loop(
        history=list(messages),
        dialect=loop_dialect(api),
        api_is_stated=api != "chat",
        options=Options(**{field.name: given[field.name] for field in fields(Options)}),
        steps=steps,
        run=Run(agent),
        **{name: given[name] for name in _LOOP_ARGUMENTS},
    )
