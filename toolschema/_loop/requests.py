"""Build each request of a run, and remember which tools its reply may call."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .._agents import Agent, copy_tools
from .._define.choosers import check_context
from .._define.toolbox import Toolbox
from .._errors import DefinitionError
from .._execute.callbacks import copy_containers, deep_copy
from .._execute.steps import Steps
from .._wire import LoopDialect
from .._wire.definitions import with_strictness
from .._wire.reply import Request
from .output import AnswerTool, AnswerType, answer_type_of

OnRequest = Callable[[dict[str, Any]], object] | None


class Requests:
    """Builds one run's requests. A request is the client's method with its keywords, uncalled.

    Attributes:
        dialect: The API that the run speaks.
        model: The model that overrides every agent's.
        last_model: The model of the last request.
        asked: The agents that have had a request. Only the first may force a call.
        answer_type: The type of the active agent's answer, if it has one.
        answer_tool: The tool through which that answer is given, under `output_via="tool"`.
        withheld: The tools that `on_request` took out of the last request.
    """

    def __init__(
        self,
        client: Any,
        dialect: LoopDialect,
        model: str | None,
        context: Any,
        on_request: OnRequest,
        steps: Steps,
    ) -> None:
        self.dialect = dialect
        self.model = model
        self.last_model: str | None = None
        self.asked: set[Agent] = set()
        self.answer_type: AnswerType | None = None
        self.answer_tool: AnswerTool | None = None
        self.withheld: list[str] = []
        self._client = client
        self._context = {} if context is None else context
        self._on_request = on_request
        self._steps = steps

    async def choose_tools(self, agent: Agent) -> Toolbox:
        """Return the agent's tools for the next request, and settle how it is to answer."""
        tools = agent.tools
        if callable(tools):
            check_context(tools, self._context)
            chosen = await self._steps.notify(tools, self._context)
            # Checked, since None would mean every tool that is registered.
            tools = copy_tools(chosen, f"The tools function of {agent!r} must return")
        box = Toolbox(tools)
        self.answer_type = None if agent.output is None else answer_type_of(agent.output)
        self.answer_tool = None
        if self.answer_type and agent.output_via == "tool":
            self.answer_tool = AnswerTool(self.answer_type, box)
        return box

    async def build(
        self, agent: Agent, tools: Toolbox, history: list[Any], *, stream: bool
    ) -> partial[Any]:
        # After a handoff to an agent that names no model, the last one goes on.
        model = self.model or agent.model or agent.options.get("model") or self.last_model
        if not model:
            raise DefinitionError(f"{agent!r} has no model. Pass model=... to it or to run.")
        self.last_model = model

        offered = tools.tools()
        output = None
        if self.answer_tool:
            offered.append(self.answer_tool.make_tool())
        elif self.answer_type:
            output = with_strictness(self.answer_type.tool, agent.strict)
        if isinstance(agent.instructions, str):
            instructions = agent.instructions
        else:
            instructions = await self._steps.notify(agent.instructions, self._context)
        options = {**agent.options, "model": model}
        if self._on_request:  # which may change anything that it is given
            history = [deep_copy(message) for message in history]
            options = copy_containers(options)

        request = Request(
            instructions=instructions,
            history=history,
            tools=[with_strictness(tool, agent.strict) for tool in offered],
            options=options,
            stream=stream,
            may_force=agent not in self.asked,
            output=output,
            answer_tool=self.answer_tool.name if self.answer_tool else None,
        )
        self.asked.add(agent)
        return self.dialect.request(self._client, request)

    async def revise(self, request: partial[Any], tools: Toolbox) -> partial[Any]:
        """Let `on_request` change the request, and note which tools it no longer offers."""
        self.withheld = []
        if self._on_request is None:
            return request
        keywords = dict(request.keywords)
        await self._steps.notify(self._on_request, keywords)
        if "tools" in request.keywords and not keywords.get("tools"):
            for key in ("tools", "tool_choice", "parallel_tool_calls"):  # the API would refuse them
                keywords.pop(key, None)
        kept = tools.only(self.dialect.offered_tools(keywords))
        chosen = self.dialect.allowed_tools(keywords)
        if chosen is not None:
            kept = kept.only(chosen)
        self.withheld = sorted(set(tools.names()) - set(kept.names()))
        return partial(request.func, **keywords)

    def narrow_tools(self, agent: Agent, tools: Toolbox) -> Toolbox:
        """Return what the last request allowed, since a server may let the model call others."""
        chosen = self.dialect.allowed_tools(agent.options)
        if chosen is not None:
            tools = tools.only(chosen)
        if self.withheld:
            tools = tools.without(self.withheld)
        if self.answer_tool:
            tools = self.answer_tool.add_to(tools)
        return tools
