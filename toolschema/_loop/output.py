"""A typed final answer, as `Agent(output=Report)` asks for.

The type is built into a `Tool`, so its schema is published and its JSON is read just as a tool's
arguments are. The model gives it as text, or with `output_via="tool"` by calling `AnswerTool`.
"""

from __future__ import annotations

import re
from dataclasses import is_dataclass, replace
from functools import lru_cache, partial
from typing import Any, NamedTuple

from .._agents import Agent
from .._define.cache import tool_of
from .._define.settings import name_of
from .._define.tool import InvalidArguments, Tool
from .._define.toolbox import Toolbox
from .._errors import DefinitionError, ToolError
from .._execute.jobs import Job, logger
from .._limits import make_distinct_name, sendable_text
from .._wire.mending import sendable_name

_FENCE = re.compile(r"(?m)^[ \t]*(?:`{3,}|~{3,})[ \t]*[\w-]*|(?<=\})`{3,}(?=[ \t\r]*$)")
_ONE_LINE = re.compile(r"`{3}\w*[ \t]*(\{.*\})[ \t]*`{3}")


def answer_type_of(output: Any) -> AnswerType:
    """Return the `AnswerType` of an agent's `output`, or raise a `DefinitionError`."""
    from typing_extensions import is_typeddict

    has_fields = hasattr(output, "model_fields") or is_dataclass(output) or is_typeddict(output)
    if not (isinstance(output, type) and has_fields):
        raise DefinitionError(
            f"output must be a pydantic model, a dataclass or a TypedDict, not {output!r:.80}. "
            "Put any other type in a field of one."
        )
    name = name_of(output)
    maker = output if sendable_name(name) == name else _rename_type(output, sendable_name(name))
    return AnswerType(maker, tool_of(maker))


class AnswerType(NamedTuple):
    """The type of an agent's answer."""

    maker: Any
    """The class, or a partial of it that has a name which the API takes."""
    tool: Tool

    def read(self, text: str, answer_tool: str | None = None) -> Any:
        """Return the instance, or raise a `ToolError` that asks the model for a better answer."""
        try:
            values = self.tool.read_arguments(self.maker, _strip_fence(text))
            return self.tool.call(self.maker, values)
        except InvalidArguments as error:
            problems = error.for_answer
        except ToolError as error:  # from the author's validator, and meant for the model
            problems = str(error)
        except Exception as error:  # the author's validators may raise anything
            logger.exception("Validating the answer %s raised an exception.", self.tool.name)
            problems = f"Validation failed with {type(error).__name__}."  # its text may be secret
        if answer_tool:
            raise ToolError(f"Give your answer by calling {answer_tool}.", "invalid_arguments")
        request = f"Your answer is not a valid {self.tool.name}. Answer again, with only the JSON."
        raise ToolError(sendable_text(f"{request}\n{problems}"), "invalid_arguments")


def _strip_fence(text: str) -> str:
    """Return what is in the text's code fence, if it has just one and is not JSON itself."""
    if text.lstrip().startswith("{"):
        return text
    if whole := _ONE_LINE.fullmatch(text.strip()):
        return whole[1]
    # No line of JSON can begin with a fence, since a string holds no line break.
    parts = _FENCE.split(text)
    return parts[1] if len(parts) == 3 else text


@lru_cache(maxsize=128)
def _rename_type(output: type, name: str) -> Any:
    """The API takes no name such as `Page[Order]`."""
    maker = partial(output)
    vars(maker)["__name__"] = name
    return maker


# The answer as a tool call

_PURPOSE = "Call this to give your final answer, once you have the results of all other calls."


class AnswerTool:
    """The tool by which the model gives its answer, named after the type.

    Its calls are not approved, wrapped or announced.
    """

    def __init__(self, answer_type: AnswerType, tools: Toolbox) -> None:
        self.name = answer_type.tool.name
        if self.name in tools.names():
            self.name = make_distinct_name(self.name, tools.names())
        self._answer_type = answer_type

    def make_tool(self) -> Tool:
        """Return the record to put in a request."""
        tool = self._answer_type.tool
        return replace(
            tool, name=self.name, description=f"{_PURPOSE}\n\n{tool.description}".strip()
        )

    def add_to(self, tools: Toolbox) -> Toolbox:
        """Return a toolbox of these tools and this one."""
        return Toolbox([tools, {self.name: self._answer_type.maker}])

    def is_called_by(self, job: Job) -> bool:
        return job.call.name == self.name and not (job.has_tool and job.tool.group)

    def take_answer(self, jobs: list[Job]) -> Any:
        """Settle the calls to this tool once the others have run. Return the answer, or None."""
        others = [job.outcome() for job in jobs if not self.is_called_by(job)]
        answer = None
        obstacle = None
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
