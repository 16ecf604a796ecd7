"""An agent, and the records of a run."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal

from ._define.choosers import chooses_tools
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
        self.name = name
        self.instructions = instructions
        self.tools: Any = tools if chooses_tools(tools) else listed(tools, "tools must be")
        self.model = model
        self.options = dict(options or {})
        self.output = output
        self.output_via = output_via
        self.strict = strict

    def __repr__(self) -> str:
        return f"Agent({self.name!r})"


def listed(tools: Any, demand: str) -> Any:
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise TypeError(f"{demand} a list, such as [get_weather], not {tools!r:.80}.")
    return dict(tools) if isinstance(tools, Mapping) else list(tools)


@dataclass
class Run(Generic[Output]):
    """How a run ended."""

    agent: Agent
    """The agent that is now active."""
    messages: list[Any] = field(default_factory=list)
    """The new messages, in which every call to one of our tools has its result."""
    text: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)
    """The replies' token counts, summed."""
    pending: ApprovalRequired | None = None
    stop: Stop = "max_turns"
    output: Output | None = None
    """The typed answer, if the last agent has an `output` and `stop` is "done"."""


@dataclass(frozen=True, slots=True)
class Event:
    """Something that happened in a streamed run."""

    kind: EventKind
    agent: Agent
    """The agent that was active."""
    data: Any
    """By kind: a piece of text or reasoning, a `Call`, a `Result`, the new `Agent`, the `Run`."""


# Give an exception the run that it ended.


def with_run(error: BaseException, run: Run) -> BaseException:
    # Runs that await one future get one exception object, and each needs its own.
    own = error if vars(error).get("run", run) is run else _twin(error)
    vars(own)["run"] = run
    return own


def _twin(error: BaseException) -> BaseException:
    try:
        twin = copy(error)
    except Exception:  # its constructor takes other arguments, as those of the SDK do
        twin = error
        with suppress(TypeError):
            twin = type(error).__new__(type(error), *error.args)
    twin.args = error.args
    vars(twin).update(vars(error))
    return twin.with_traceback(error.__traceback__)
