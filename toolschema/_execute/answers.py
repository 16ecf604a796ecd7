"""A result that someone gave a call without running it, and its form in a stored reply."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from typing import Any

from .._agents import Agent
from .._errors import ToolError
from .._limits import sendable_text
from .._records import Part, Result
from .jobs import Job, needs_awaiting, tool_error
from .serialising import content_of


@dataclass(frozen=True, slots=True)
class GivenResult:
    value: Any
    content: str
    error: ToolError | None = None
    parts: tuple[Part, ...] = ()

    def give_to(self, job: Job) -> None:
        job.answer(self.value, self.content, self.error, self.parts)


def given_result(value: Any, job: Job) -> GivenResult:
    """Write the value of an `Answer` as if the job's tool had returned or raised it."""
    if isinstance(value, Result):
        return GivenResult(value.value, value.content, value.error, value.parts)
    if needs_awaiting(value):
        raise TypeError("Answer takes a finished value. Await it first. Nothing has run.")
    if not isinstance(value, BaseException):  # a task's CancelledError is no Exception
        try:
            value = job.collected(value)
            content, parts = content_of(value, job.drain, job.limit)
            return GivenResult(value, content, None, parts)
        except ToolError as error:  # such as a file that is too large
            value = error
    failure = tool_error(value, job.call.name)
    return GivenResult(None, sendable_text(f"Error: {failure}"), failure)


def store_result(result: GivenResult) -> dict[str, Any]:
    if isinstance(result.value, Agent):
        raise TypeError(
            "An Answer that hands off cannot be stored. Give it together with the decisions on "
            "all other waiting calls. Nothing has run."
        )
    stored: dict[str, Any] = {"content": result.content}
    if result.error:
        stored["error"] = result.error.kind
    elif not isinstance(result.value, str):
        stored["is_json"] = True
    if result.parts:
        stored["parts"] = [asdict(part) for part in result.parts]
    return stored


def restore_result(stored: dict[str, Any]) -> GivenResult:
    """The content is what it was. The value is its JSON form, since objects are not stored."""
    content = stored["content"]
    parts = tuple(Part(**part) for part in stored.get("parts", ()))
    if kind := stored.get("error"):
        return GivenResult(None, content, ToolError(content.removeprefix("Error: "), kind), parts)
    try:
        value = json.loads(content) if stored.get("is_json") else content
    except ValueError:  # a file's name, or content that was cut
        value = content
    return GivenResult(value, content, None, parts)
