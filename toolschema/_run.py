"""`run` and `arun`: the loop, with the steps that each takes."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from inspect import isawaitable, iscoroutine, iscoroutinefunction, unwrap
from typing import Any

from ._agents import Agent, Run
from ._dispatch import MAX_RESULT_CHARS, Context, OnCall, OnResult, OnText, areceive, receive
from ._execute.options import Options
from ._execute.sync_runner import ASYNC_CALLBACK, notify, run_jobs
from ._loop import Loop, OnTurn, Steps
from ._wire import Api, loop_dialect

_ASYNC_CLIENT = "The client is async. Use `await arun(...)`, or an openai.OpenAI client."


def _at_once(function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    async def step(*args: Any) -> Any:
        return function(*args)

    return step


def _check_sync(callbacks: Iterable[Any], create: partial[Any]) -> None:
    if iscoroutinefunction(unwrap(create.func)):
        raise TypeError(_ASYNC_CLIENT)
    if any(map(iscoroutinefunction, callbacks)):
        raise TypeError(ASYNC_CALLBACK)


def _send(create: Callable[[], Any]) -> Any:
    if iscoroutine(response := create()):
        response.close()
        raise TypeError(_ASYNC_CLIENT)
    return response


async def _asend(create: Callable[[], Any]) -> Any:
    response = create()
    return await response if isawaitable(response) else response


def _history(messages: Iterable[Any]) -> list[Any]:
    if isinstance(messages, (str, Mapping)):
        raise TypeError('messages must be a list, such as [{"role": "user", "content": "Hi"}].')
    return list(messages)


def run(
    client: Any,
    agent: Agent,
    messages: Iterable[Any],
    *,
    api: Api = "chat",
    model: str | None = None,
    max_turns: int = 20,
    on_turn: OnTurn = None,
    resume: Mapping[str, Any] | None = None,
    context: Context = None,
    approve: OnCall = None,
    on_text: OnText = None,
    on_call: OnCall = None,
    on_result: OnResult = None,
    max_parallel: int = 1,
    max_result_chars: int = MAX_RESULT_CHARS,
) -> Run:
    """Ask the model and run its calls until it answers.

    An exception that ends the run has a `run` attribute, which holds the messages so far.

    Args:
        client: An `openai.OpenAI`, or anything of its shape.
        messages: The history. It is not changed, and calls found in it are never run.
        model: Overrides every agent's model.
        max_turns: The most requests to make.
        on_turn: Gets the agent that was asked and its `Turn`, after each reply.
        resume: The `pending.reply` of a run that stopped for approval. It knows its API and model.
        on_text: Turns streaming on. It and the other options are those of `dispatch`.
    """
    options = Options(context, approve, on_call, on_result, max_parallel, max_result_chars)
    check = partial(_check_sync, (on_turn, on_text, on_call, on_result))
    steps = Steps(check, _at_once(_send), _at_once(receive), _at_once(run_jobs), _at_once(notify))
    history, dialect = _history(messages), loop_dialect(api)
    loop = Loop(
        client, history, dialect, model, max_turns, on_turn, on_text, options, steps, Run(agent)
    )
    with suppress(StopIteration):
        loop.go(resume, api_is_stated=api != "chat").send(None)
    return loop.run


async def arun(
    client: Any,
    agent: Agent,
    messages: Iterable[Any],
    *,
    api: Api = "chat",
    model: str | None = None,
    max_turns: int = 20,
    on_turn: OnTurn = None,
    resume: Mapping[str, Any] | None = None,
    context: Context = None,
    approve: OnCall = None,
    on_text: OnText = None,
    on_call: OnCall = None,
    on_result: OnResult = None,
    max_parallel: int = 1,
    max_result_chars: int = MAX_RESULT_CHARS,
) -> Run:
    """Like `run`, with an `openai.AsyncOpenAI` and async callbacks."""
    from ._execute.async_runner import anotify, arun_jobs

    options = Options(context, approve, on_call, on_result, max_parallel, max_result_chars)
    steps = Steps(lambda create: None, _asend, areceive, arun_jobs, anotify)
    history, dialect = _history(messages), loop_dialect(api)
    loop = Loop(
        client, history, dialect, model, max_turns, on_turn, on_text, options, steps, Run(agent)
    )
    return await loop.go(resume, api_is_stated=api != "chat")
