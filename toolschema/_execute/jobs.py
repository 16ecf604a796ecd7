"""`Job`: the state of one call, from its arrival to its result."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterator
from dataclasses import fields, replace
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

from .._errors import ToolError
from .._limits import NAME, sendable_text
from .._records import UNKNOWN_OUTCOME, Call, Part, Result
from .._wire.mending import is_json_object
from .callbacks import deep_copy
from .objects import SCALARS, is_file, unwrap_proxy
from .serialising import serialise_value, truncate_content

if TYPE_CHECKING:
    from .._define.tool import Tool

logger = logging.getLogger("toolschema")

_PLAIN_TYPES = SCALARS | {dict, list}
_NOT_STARTED = "Error: The run was interrupted before this call started, so it did not run."


class Job:
    """One call on its way to a result. A job that has a `result` does not run.

    Once it has begun, `result` is set once, by whoever comes first: the tool or its timeout.

    Attributes:
        call: The call, as callbacks and the result show it.
        is_text: Whether the arguments came as free text, and not as JSON.
        has_tool: Whether validation found its tool. Only then are the next three set.
        tool: The tool's record.
        fn: The tool's callable.
        json_text: The arguments that were validated, as JSON.
        values: What validation made of them, if it passed.
        injected: The values of the tool's `Injected` parameters.
        edited_raw: The arguments that a person has put in place of the model's.
        started_at: When the tool was called, or 0.
        is_abandoned: Nobody waits for it, so it does not begin, and its iterators stay unread.
        is_reported: Whether `on_result` has had its turn.
    """

    __slots__ = (
        "_saved_call",
        "call",
        "edited_raw",
        "fn",
        "has_tool",
        "injected",
        "is_abandoned",
        "is_reported",
        "is_text",
        "json_text",
        "max_result_chars",
        "result",
        "started_at",
        "tool",
        "values",
    )
    fn: Any
    tool: Tool

    def __init__(self, call: Call, max_result_chars: int, is_text: bool) -> None:
        self.call = call
        self.max_result_chars = max_result_chars
        self.is_text = is_text
        self.has_tool = False
        self.injected: dict[str, Any] | None = None
        self.edited_raw: str | None = None
        self.started_at = 0.0
        self.is_abandoned = False
        self.is_reported = False
        self.result: Result | None = None
        self._saved_call: Call | None = None  # what `call` said before it was lent

    # Before it runs

    def parse_arguments(self, json_text: str) -> None:
        """Validate the arguments into `values`, or refuse the call."""
        self.json_text = json_text
        try:
            self.values = values = self.tool.parse(self.fn, json_text)
            # A tool that is a pydantic model parses to an instance, which iterates over its fields.
            self.call.arguments = values if type(values) is dict else dict(iter(values))
        except Exception as error:  # the author's validators may raise anything
            self.refuse(error)

    def edit(self, json_text: str) -> None:
        """Start again with other arguments."""
        raw = json_text
        free_text = self.tool.free_text
        if self.is_text and free_text and is_json_object(json_text):
            text = json.loads(json_text).get(free_text.key)
            if isinstance(text, str):
                raw = text
        self.result = None
        self.call.error = None
        self.call.arguments = {}
        self.call.raw = self.edited_raw = raw
        self.parse_arguments(json_text)

    def refuse(self, error: Exception) -> None:
        """Fail before the tool has run."""
        self.fail(error)
        self.call.error = self.result.error if self.result else None

    def decline(self, verdict: bool | str) -> None:
        """Refuse the call for whoever was asked to approve it, with their reason if any."""
        text = "The call was declined and did not run."
        if verdict and isinstance(verdict, str):
            text += f" Reason: {verdict}"
        self.refuse(ToolError(text, "declined"))

    def answer(
        self, value: Any, content: str, error: ToolError | None, parts: tuple[Part, ...] = ()
    ) -> None:
        """Take a result that did not come from running the tool here."""
        self.result = None
        self.call.error = None
        self._set_result(value, content, error, parts)

    # Showing the call to the caller's code

    def copy_call(self) -> Call:
        """Return a copy for `approve` or a `confirm` rule. Changing it does not change the job."""
        return replace(self.call, arguments=deep_copy(self.call.arguments))

    def lend_call(self) -> Call:
        """Return the call for whoever watches it run. What they change in it is undone.

        It is the object that the result will hold, so that a start can be paired with its end.
        """
        if self._saved_call is None:
            self._saved_call = replace(self.call)
        self._restore_call()
        self.call.arguments = deep_copy(self.call.arguments)
        return self.call

    def _restore_call(self) -> None:
        if self._saved_call:
            for field in fields(Call):
                setattr(self.call, field.name, getattr(self._saved_call, field.name))

    # Running

    def begin(self) -> Any:
        """Call the tool and return its value, which may still need awaiting."""
        self.started_at = perf_counter()
        # `outcome`, on another thread, sets `is_abandoned` and then reads `started_at`. Doing the
        # reverse here means that a call that it reports as not started never runs.
        if self.is_abandoned:
            raise _Unwanted("Nobody waits for this call any more.")
        values = self.values
        if self.injected:
            if self._saved_call:  # an `Injected[Call]` must not show what a callback changed
                self.lend_call()
            values = {**values, **self.injected}
        value = self.tool.call(self.fn, values)
        if type(value) in _PLAIN_TYPES:
            return value
        return self.collect_items(unwrap_proxy(value))

    async def await_value(self, value: Any) -> Any:
        """Await what the tool returned, and run any generator, sync or async, to its end."""
        while hasattr(type(value), "__await__"):
            value = unwrap_proxy(await value)
        if not hasattr(type(value), "__anext__"):
            return self.collect_items(value)
        items = []
        async for item in value:
            self._check_wanted()
            items.append(item)
        return items

    def collect_items(self, value: Any) -> Any:
        """Run a generator to its end, since that is where its work and its errors are."""
        if isinstance(value, Iterator) and not is_file(value):
            return self.read_iterator(value)
        return value

    def read_iterator(self, iterator: Iterator[Any]) -> list[Any]:
        """Like `list(iterator)`, but give up once the job has timed out or been abandoned."""
        items = []
        for item in iterator:
            self._check_wanted()
            items.append(item)
        return items

    def _check_wanted(self) -> None:
        if self.result or self.is_abandoned:  # an endless iterator would fill memory
            raise _Unwanted("Nobody waits for this call any more.")

    # Ending

    def succeed(self, value: Any) -> None:
        """Make the tool's value the result. Raises whatever an iterator inside it raises."""
        content, parts = serialise_value(value, self.read_iterator, self.max_result_chars)
        self._set_result(value, content, None, parts)

    def prepare_success(self, value: Any) -> Callable[[], None]:
        """Serialise the value now, and return a function that makes it the result.

        Raises if the value comes too late, so that a transaction around the tool is rolled back.
        """
        content, parts = serialise_value(value, self.read_iterator, self.max_result_chars)
        if self.result and self.result.error:
            raise self.result.error
        self._check_wanted()
        return partial(self._set_result, value, content, None, parts)

    def fail(self, error: Exception) -> None:
        """Make an exception the result."""
        if isinstance(error, _Unwanted):
            return
        if isinstance(error, Misuse):
            raise TypeError(*error.args) from None
        failure = as_tool_error(error, (self._saved_call or self.call).name)
        self._set_result(None, sendable_text(f"Error: {failure}"), failure)

    def time_out(self, *, was_stopped: bool) -> None:
        if was_stopped:  # which does not reach a thread, a process or a server that it set to work
            fate = "It was told to stop, but its work may have taken effect or may still go on."
        else:
            fate = "It could not be stopped and may still complete."
        seconds = self.tool.guards.timeout
        self.fail(ToolError(f"The tool timed out after {seconds:g} s. {fate}", "timeout"))

    def _set_result(
        self, value: Any, content: str, error: ToolError | None, parts: tuple[Part, ...] = ()
    ) -> None:
        if len(content) > self.max_result_chars:
            content = truncate_content(content, self.max_result_chars)
        if self.result is None:
            if self._saved_call:
                self._restore_call()
            seconds = perf_counter() - self.started_at if self.started_at else 0.0
            self.result = Result(self.call, value, content, error, seconds, parts)

    def outcome(self) -> Result:
        """Return the result. If there is none, abandon the job and say how far it had come."""
        if self.result:
            return self.result
        self.is_abandoned = True  # first, so that a thread cannot begin it after the check below
        self._restore_call()
        text = UNKNOWN_OUTCOME if self.started_at else _NOT_STARTED
        return Result(self.call, None, text, ToolError(text))

    def report_result(self) -> Result:
        """Return the result for `on_result`, and log a call that was refused or timed out."""
        result = self.outcome()
        self.is_reported = True
        if result.error and (self.call.error or result.error.kind == "timeout"):
            _log_stopped_call(self.call, result.error.kind)
        return result


class _Unwanted(Exception):
    """Ends the reading of a value that would come too late."""


class Misuse(Exception):
    """The caller's mistake, found where the tool runs. It is raised, not told to the model."""


def edits_of(jobs: list[Job]) -> dict[int, str]:
    """Return the arguments of the edited jobs, by position."""
    edits = {}
    for position, job in enumerate(jobs):
        if job.edited_raw is not None:
            edits[position] = job.edited_raw
    return edits


def unreported_jobs(jobs: list[Job]) -> list[Job]:
    """Return the finished jobs that an interruption kept from `on_result`, but no refused ones."""
    return [job for job in jobs if job.result and not (job.is_reported or job.call.error)]


def needs_awaiting(value: Any) -> bool:
    """Whether a tool's value is an awaitable or an async generator."""
    kind = type(value)
    return kind not in _PLAIN_TYPES and (hasattr(kind, "__await__") or hasattr(kind, "__anext__"))


def as_tool_error(error: BaseException, tool_name: str) -> ToolError:
    """Return what the model may be told of an exception, and log one that it may not."""
    if isinstance(error, ToolError):
        return error
    logger.error("The tool %s raised an exception.", tool_name, exc_info=error)
    # Only the type, because an exception's text may hold secrets.
    crash = ToolError(f"The tool failed with {type(error).__name__}.", "crashed")
    crash.__cause__ = error
    return crash


def _log_stopped_call(call: Call, kind: str) -> None:
    # Neither the error's text nor a garbled name, since both may quote the arguments.
    name = call.name if NAME.fullmatch(call.name) else "an illegal name"
    fate = {"declined": "was declined", "timeout": "timed out"}.get(kind, f"was refused: {kind}")
    level = logging.INFO if kind == "declined" else logging.WARNING
    logger.log(level, "The call %.80r to %s %s.", call.id, name, fate)
