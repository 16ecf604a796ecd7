"""`Agent`, and what running one gives: a `Run` and its `Event`s."""

from __future__ import annotations

import sys
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal

from ._define.choosers import is_tool_chooser
from ._define.toolbox import Tools
from ._errors import ApprovalRequired

if TYPE_CHECKING:
    from typing_extensions import TypeVar

    Output = TypeVar("Output", covariant=True, default=Any)
else:  # only a type checker needs the default
    from typing import TypeVar

    Output = TypeVar("Output", covariant=True)

Stop = Literal[
    "done", "max_turns", "approval", "truncated", "refused", "unanswered", "error", "closed"
]
EventKind = Literal["text", "reasoning", "call", "result", "handoff", "done"]


class Agent(Generic[Output]):
    """Instructions and the tools that go with them. A tool that returns one hands off to it.

    Args:
        name: Shown to the model in a handoff.
        instructions: Text, or a function of the context that is evaluated for each request.
        tools: The only tools that can run while this agent is active, or such a function.
        model: Used unless `run` is given one.
        options: Further keywords for each request, such as `temperature`.
        output: A pydantic model, dataclass or TypedDict that the final answer must fit.
        output_via: "tool" asks for that answer as a tool call, for hosts on which a response
            format keeps the model from calling tools.
        strict: False sends natural schemas for every tool and for the answer.

    Raises:
        TypeError: `tools` is neither a collection nor a function of the context.
        ValueError: `output_via` is neither "format" nor "tool".

    Example:
        >>> from toolschema import Agent, run
        >>> from toolschema.testing import ScriptedServer, call
        >>> billing = Agent("Billing", "Answer questions about invoices.")
        >>> def to_billing() -> Agent:
        ...     return billing
        >>> desk = Agent("Desk", "Help, or transfer.", [to_billing], model="gpt-6-luna")
        >>> messages = [{"role": "user", "content": "Is my invoice paid?"}]
        >>> with ScriptedServer(call("to_billing"), "It is.") as server:
        ...     run(server.client(), desk, messages).agent
        Agent('Billing')
    """

    # For an agent that an earlier release pickled.
    output_via: Literal["format", "tool"] = "format"
    strict: bool | None = None

    # Not a dataclass, which `dispatch` would serialise for the model, instructions and all.
    def __init__(
        self,
        name: str,
        instructions: str | Callable[[Any], str | Awaitable[str]] = "",
        tools: Tools | Callable[[Any], Tools | Awaitable[Tools]] = (),
        model: str | None = None,
        options: Mapping[str, Any] | None = None,
        output: type[Output] | None = None,
        *,
        output_via: Literal["format", "tool"] = "format",
        strict: bool | None = None,
    ) -> None:
        if output_via not in ("format", "tool"):
            raise ValueError(f"output_via must be 'format' or 'tool', not {output_via!r:.80}.")
        self.name: str = name
        self.instructions: str | Callable[[Any], str | Awaitable[str]] = instructions
        self.tools: Any = tools if is_tool_chooser(tools) else copy_tools(tools, "tools must be")
        self.model: str | None = model
        self.options: dict[str, Any] = dict(options or {})
        self.output: type[Output] | None = output
        self.output_via = output_via
        self.strict = strict

    def __repr__(self) -> str:
        return f"Agent({self.name!r})"


@dataclass
class Run(Generic[Output]):
    """What a run did, and how it ended.

    Attributes:
        agent: The agent that is now active.
        messages: The new messages, in which every call to one of our tools has its result.
        text: The text of the last reply.
        usage: The replies' token counts, summed.
        pending: The calls that wait and the reply to resume with, if `stop` is "approval".
        stop: Why it ended: "done", "max_turns", "approval", "truncated", "refused",
            "unanswered" (a call is left for you to answer), "error" or "closed" (a stream's
            reader left).
        output: The typed answer, if the last agent has an `output` and `stop` is "done".
    """

    agent: Agent
    messages: list[Any] = field(default_factory=list)
    text: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    pending: ApprovalRequired | None = None
    stop: Stop = "max_turns"
    output: Output | None = None

    @staticmethod
    def from_error(error: BaseException) -> Run | None:
        """Return the run that an exception ended, so that no finished call is lost.

        Args:
            error: What `run`, `arun`, `stream` or `astream` raised, or an exception that was
                raised from that, as the `TimeoutError` of `asyncio.wait_for` is.

        Returns:
            The `Run` so far, or None if the exception ended none.

        Example:
            >>> import openai
            >>> from toolschema import Agent, Run, run
            >>> from toolschema.testing import Reply, ScriptedServer, call
            >>> def pay() -> str:
            ...     return "Paid."
            >>> agent = Agent("Clerk", tools=[pay], model="gpt-6-luna")
            >>> with ScriptedServer(call("pay"), Reply(status=500)) as server:
            ...     try:
            ...         run(server.client(), agent, [{"role": "user", "content": "Pay it."}])
            ...     except openai.APIError as error:
            ...         so_far = Run.from_error(error)
            >>> so_far.stop, so_far.messages[-1]["content"]
            ('error', 'Paid.')
        """
        seen = set()
        current: BaseException | None = error
        while current is not None and id(current) not in seen:
            seen.add(id(current))
            run = getattr(current, "run", None)
            if isinstance(run, Run):
                return run
            current = _cause_of(current)
        return None


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a streamed run.

    Attributes:
        kind: "text", "reasoning", "call", "result", "handoff" or "done".
        agent: The agent that was active.
        data: By kind: a piece of text or reasoning, a `Call`, a `Result`, the new `Agent`, or
            the `Run`.
    """

    kind: EventKind
    agent: Agent
    data: Any


def copy_tools(tools: Any, demand: str) -> Any:
    """Return a collection of tools as a new list or dict. `demand` begins the error otherwise."""
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise TypeError(f"{demand} a list, such as [get_weather], not {tools!r:.80}.")
    return dict(tools) if isinstance(tools, Mapping) else list(tools)


def attach_run(error: BaseException, run: Run) -> BaseException:
    """Set `error.run`, and return the exception to raise.

    That is a copy if `error` has another run already: runs that await one future get one
    exception object, and each needs its own.
    """
    if vars(error).get("run", run) is not run:
        error = _copy_error(error)
    vars(error)["run"] = run
    return error


def _copy_error(error: BaseException) -> BaseException:
    try:
        twin = copy(error)
    except Exception:  # its constructor takes other arguments, as those of the SDK do
        twin = error
        with suppress(TypeError):
            twin = type(error).__new__(type(error), *error.args)
    twin.args = error.args
    vars(twin).update(vars(error))
    return twin.with_traceback(error.__traceback__)


def _cause_of(error: BaseException) -> BaseException | None:
    """Return the exception that this one was raised from."""
    asyncio = sys.modules.get("asyncio")
    # On Python 3.10, a cancelled task raises a new error, with the first as its context.
    if asyncio and type(error) is type(error.__context__) is asyncio.CancelledError:
        return error.__context__
    return error.__cause__
