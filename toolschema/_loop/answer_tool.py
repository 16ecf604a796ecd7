"""A typed answer that is asked for as a tool call, under `Agent(output_via="tool")`."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from .._agents import Agent
from .._define.legal_names import distinct_name
from .._define.toolbox import Toolbox
from .._errors import ToolError
from .._execute.jobs import Job
from .answers import Shape

if TYPE_CHECKING:
    from .._define.tool import Tool

_PURPOSE = "Call this to give your final answer, once you have the results of all other calls."


class AnswerTool:
    """It is named after the type. Its calls are not approved, wrapped or announced."""

    def __init__(self, shape: Shape, tools: Toolbox) -> None:
        self.name = shape.tool.name
        if self.name in tools.names():
            self.name = distinct_name(self.name, tools.names())
        self._shape = shape

    def offered(self) -> Tool:
        tool = self._shape.tool
        return replace(
            tool, name=self.name, description=f"{_PURPOSE}\n\n{tool.description}".strip()
        )

    def beside(self, tools: Toolbox) -> Toolbox:
        return Toolbox([tools, {self.name: self._shape.maker}])

    def is_called_by(self, job: Job) -> bool:
        return job.call.name == self.name and not (job.has_tool and job.tool.group)

    def take_answer(self, jobs: list[Job]) -> Any:
        """Settle the calls to this tool once the others have run. Return the answer, or None."""
        others = [job.outcome() for job in jobs if not self.is_called_by(job)]
        obstacle, answer = None, None
        if any(isinstance(result.value, Agent) for result in others):
            obstacle = "the conversation was transferred."
        elif any(result.error for result in others):  # it was written as if they would succeed
            obstacle = "another call in this reply failed. Read its result, and answer again."
        for job in jobs:
            if job.result or not self.is_called_by(job):
                continue
            if obstacle:
                job.fail(ToolError(f"This answer was not taken: {obstacle}"))
                continue
            try:
                answer = job.begin()
            except Exception as error:  # from a dataclass's __post_init__
                job.fail(error)
            else:
                job.answer(answer, "The answer was taken.", None)
                obstacle = "an earlier one was."
        return answer
