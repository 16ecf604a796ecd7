"""Run an agent: `run`, `arun`, `stream` and `astream` give the same arguments to the same loop."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ._agents import Agent, Output, Run
from ._execute.approval import Decisions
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
from ._execute.steps import ASYNC_STEPS, SYNC_STEPS, run_blocking
from ._loop.events import AsyncEvents, Events
from ._loop.loop import Loop, OnTurn, Settings
from ._loop.requests import OnRequest
from ._wire import LoopApi


def run(
    client: Any,
    agent: Agent[Output],
    messages: Iterable[Any],
    *,
    api: LoopApi = "chat",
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

    If an exception ends the run, `Run.from_error(error)` has the messages so far.

    Args:
        client: An `openai.OpenAI`, or anything of its shape.
        agent: The agent that is asked first.
        messages: The history. It is not changed, and calls found in it are never run.
        api: "chat" for Chat Completions, or "responses".
        model: Overrides every agent's model.
        max_turns: The most requests to make.
        on_request: Gets each request's keywords just before it is sent, and may change them in
            place. The run's history is not changed.
        on_turn: Gets the agent that was asked and its `Turn`, once a reply has been answered.
        resume: The `pending.reply` of a run that stopped for approval. It knows its API and model.
        context: The values behind `Injected` parameters. An agent's functions get it too.
        approve: Asked about each call that needs approval, as in `dispatch`. Without it, such a
            call stops the run with "approval".
        on_text: Gets the model's text, piece by piece. It turns streaming on.
        on_arguments: Gets a call's id, its name and its argument text in the same way.
        on_call: Gets each call just before it runs.
        on_result: Gets each result the moment it exists.
        max_parallel: How many calls may run at once.
        max_result_chars: Longer content is cut, with a note.
        decisions: Answers for the calls of `resume`, by id. Any later call is asked about afresh.
        around: Gets each call, and returns a context manager in which the tool runs.

    Returns:
        The `Run`. Its `stop` says why it ended, and its `messages` go after the history.

    Raises:
        DefinitionError: A tool or an agent is badly defined, no model is named, or `context` lacks
            a value.
        TypeError: `messages` is text or a lone message, `resume` is not a stored reply, or the
            client or a callback is async.
        ValueError: A call in the history has no result, or `resume` or `decisions` does not fit.
        openai.APIError: A request failed.

    Example:
        >>> from toolschema import Agent, run
        >>> from toolschema.testing import ScriptedServer, call
        >>> def add(a: int, b: int) -> int:
        ...     return a + b
        >>> agent = Agent("Tutor", "Use your tools.", [add], model="gpt-6-luna")
        >>> messages = [{"role": "user", "content": "What is 2 + 3?"}]
        >>> with ScriptedServer(call("add", a=2, b=3), "It is 5.") as server:
        ...     outcome = run(server.client(), agent, messages)
        >>> outcome.stop, outcome.text
        ('done', 'It is 5.')
        >>> [message["role"] for message in outcome.messages]
        ['assistant', 'tool', 'assistant']
    """
    settings = Settings(
        api, model, max_turns, on_request, on_turn, on_text, on_arguments, resume, decisions
    )
    options = Options(context, approve, on_call, on_result, max_result_chars, around, max_parallel)
    return run_blocking(Loop(client, agent, messages, settings, options, SYNC_STEPS).run_to_end())


async def arun(
    client: Any,
    agent: Agent[Output],
    messages: Iterable[Any],
    *,
    api: LoopApi = "chat",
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
    """Like `run`, with an `openai.AsyncOpenAI`.

    It takes the arguments of `run`, and raises as that does. Callbacks and an agent's functions
    may be async.

    Returns:
        The `Run`. Its `stop` says why it ended, and its `messages` go after the history.
    """
    settings = Settings(
        api, model, max_turns, on_request, on_turn, on_text, on_arguments, resume, decisions
    )
    options = Options(context, approve, on_call, on_result, max_result_chars, around, max_parallel)
    return await Loop(client, agent, messages, settings, options, ASYNC_STEPS).run_to_end()


def stream(
    client: Any,
    agent: Agent[Output],
    messages: Iterable[Any],
    *,
    api: LoopApi = "chat",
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
    """Like `run`, as an iterator of what happens.

    It takes the arguments of `run`. What would end that run is raised while you iterate.

    Returns:
        The `Events`, of which the last is "done". To leave early, use them in a `with` block.
        Their `run` attribute then holds what had finished.

    Example:
        >>> from toolschema import Agent, stream
        >>> from toolschema.testing import ScriptedServer, call
        >>> def add(a: int, b: int) -> int:
        ...     return a + b
        >>> agent = Agent("Tutor", "Use your tools.", [add], model="gpt-6-luna")
        >>> messages = [{"role": "user", "content": "What is 2 + 3?"}]
        >>> with ScriptedServer(call("add", a=2, b=3), "Five.") as server:
        ...     with stream(server.client(), agent, messages) as events:
        ...         print([event.kind for event in events])
        ['call', 'result', 'text', 'done']
        >>> events.run.text
        'Five.'
    """
    settings = Settings(
        api, model, max_turns, on_request, on_turn, on_text, on_arguments, resume, decisions
    )
    options = Options(context, approve, on_call, on_result, max_result_chars, around, max_parallel)
    return Events(Loop(client, agent, messages, settings, options, SYNC_STEPS))


def astream(
    client: Any,
    agent: Agent[Output],
    messages: Iterable[Any],
    *,
    api: LoopApi = "chat",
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
    """Like `arun`, as an async iterator of what happens.

    It takes the arguments of `run`. What would end that run is raised while you iterate.

    Returns:
        An `AsyncIterator[Event]` that has `run` as `Events` does. To leave early, use it in an
        `async with` block, or await its `aclose()`.
    """
    settings = Settings(
        api, model, max_turns, on_request, on_turn, on_text, on_arguments, resume, decisions
    )
    options = Options(context, approve, on_call, on_result, max_result_chars, around, max_parallel)
    return AsyncEvents(Loop(client, agent, messages, settings, options, ASYNC_STEPS))
