"""An agent, and the record of a run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from ._define.toolbox import Tools
from ._errors import ApprovalRequired

Stop = Literal["done", "max_turns", "approval", "truncated", "refused", "unanswered", "error"]


class Agent:
    """Instructions and the tools that go with them. A tool that returns one hands off to it.

    Args:
        name: Shown to the model in a handoff.
        instructions: Text, or a function of the context that is evaluated for each request.
        tools: The only tools that can run while this agent is active.
        model: Used unless `run` is given one.
        options: Further keywords for each request, such as `temperature`.
    """

    # Not a dataclass, which `dispatch` would serialise for the model, instructions and all.
    def __init__(
        self,
        name: str,
        instructions: str | Callable[[Any], str] = "",
        tools: Tools = (),
        model: str | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        if isinstance(tools, str) or not isinstance(tools, Iterable):
            raise TypeError(f"tools must be a list, such as [get_weather], not {tools!r:.80}.")
        self.name = name
        self.instructions = instructions
        self.tools = list(tools)
        self.model = model
        self.options = dict(options or {})

    def __repr__(self) -> str:
        return f"Agent({self.name!r})"


@dataclass
class Run:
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
