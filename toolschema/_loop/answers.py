"""A typed final answer, which is published and read as a tool's arguments are."""

from __future__ import annotations

import re
from dataclasses import is_dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

from .._define.cache import tool_of
from .._define.settings import name_of
from .._errors import DefinitionError, ToolError
from .._execute.jobs import logger
from .._limits import sendable_text
from .._wire.mending import sendable_name

if TYPE_CHECKING:
    from .._define.tool import Tool

_FENCE = re.compile(r"(?m)^[ \t]*(?:`{3,}|~{3,})[ \t]*[\w-]*|(?<=\})`{3,}(?=[ \t\r]*$)")
_ONE_LINE = re.compile(r"`{3}\w*[ \t]*(\{.*\})[ \t]*`{3}")


class Shape(NamedTuple):
    maker: Any
    tool: Tool

    def read(self, text: str, answer_tool: str | None = None) -> Any:
        """Return the instance, or raise a `ToolError` that asks the model for a better answer."""
        try:
            return self.tool.call(self.maker, self.tool.parse(self.maker, _unfenced(text)))
        except ToolError as error:
            problems = str(error).removeprefix(f"Invalid arguments for {self.tool.name}: ")
            problems = problems.removeprefix("correct these and call again.\n")
            for plural, singular in (("they are", "It is"), ("they must", "It must")):
                if problems.startswith(plural):
                    problems = singular + problems.removeprefix(plural)
        except Exception as error:  # the author's validators may raise anything
            logger.exception("Validating the answer %s raised an exception.", self.tool.name)
            problems = f"Validation failed with {type(error).__name__}."  # its text may be secret
        request = f"Your answer is not a valid {self.tool.name}. Answer again, with only the JSON."
        if answer_tool:
            raise ToolError(f"Give your answer by calling {answer_tool}.", "invalid_arguments")
        raise ToolError(sendable_text(f"{request}\n{problems}"), "invalid_arguments")


def _unfenced(text: str) -> str:
    """Return what is in the text's code fence, if it has just one and is not JSON itself."""
    if text.lstrip().startswith("{"):
        return text
    if whole := _ONE_LINE.fullmatch(text.strip()):
        return whole[1]
    # No line of JSON can begin with a fence, since a string holds no line break.
    parts = _FENCE.split(text)
    return parts[1] if len(parts) == 3 else text


def shape_of(output: Any) -> Shape:
    from typing_extensions import is_typeddict

    has_fields = hasattr(output, "model_fields") or is_dataclass(output) or is_typeddict(output)
    if not (isinstance(output, type) and has_fields):
        raise DefinitionError(
            f"output must be a pydantic model, a dataclass or a TypedDict, not {output!r:.80}. "
            "Put any other type in a field of one."
        )
    name = name_of(output)
    maker = output if sendable_name(name) == name else _renamed(output, sendable_name(name))
    return Shape(maker, tool_of(maker))


@lru_cache(maxsize=128)
def _renamed(output: type, name: str) -> Any:
    """The API takes no name such as `Page[Order]`."""
    maker = partial(output)
    vars(maker)["__name__"] = name
    return maker
