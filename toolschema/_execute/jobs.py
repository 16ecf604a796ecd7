"""One call's way from text to result: checked, approved, called and answered."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

from .._define.toolbox import Toolbox
from .._errors import DefinitionError, ToolError, suggestion
from .._limits import NAME, sendable_text
from .._records import UNKNOWN_OUTCOME, Call, Part, Result
from .._wire.mending import is_json_object
from .._wire.reply import ModelReply
from .callbacks import deep_copy
from .objects import SCALARS, is_file, unproxied
from .serialising import content_of, shortened

if TYPE_CHECKING:
    from .._define.tool import Tool

logger = logging.getLogger("toolschema")

_PLAIN = SCALARS | {dict, list}
_ABSENT = object()
_NOT_STARTED = "Error: The run was interrupted before this call started, so it did not run."


class Job:
    """A validated call. Once it has begun, `result` is set once, by whoever finishes first."""

    __slots__ = (
        "_true_call",
        "abandoned",
        "call",
        "edited_raw",
        "fn",
        "has_tool",
        "injected",
        "is_text",
        "json_text",
        "limit",
        "reported",
        "result",
        "started",
        "tool",
        "values",
    )
    tool: Tool

    def __init__(
        self, tools: Toolbox, call: Call, limit: int, cut: bool = False, is_text: bool = False
    ) -> None:
        self.call = call
        self._true_call: Call | None = None
        """What `call` said before it was lent to a callback."""
        self.is_text = is_text
        self.limit = limit
        self.result: Result | None = None
        self.started = 0.0
        self.abandoned = False
        """Nobody waits for it any more, so it does not begin, and its iterators are left unread."""
        self.reported = self.has_tool = False
        self.edited_raw: str | None = None
        self.injected: dict[str, Any] | None = None
        if cut:
            self.refuse(_cut_off())
        elif (found := tools.find(call.name, call.namespace)) is None:
            self.refuse(_unknown_tool(call, tools))
        else:
            self.fn, self.tool = found
            self.has_tool = True
            if self.tool.group:
                call.namespace = self.tool.group.name
            call.name = self.tool.name_in_calls
            form = self.tool.free_text if is_text else None
            self._validate(form.as_arguments(call.raw) if form else call.raw)

    def _validate(self, json_text: str) -> None:
        self.json_text = json_text
        try:
            self.values = values = self.tool.parse(self.fn, json_text)
            self.call.arguments = values if type(values) is dict else dict(iter(values))
        except Exception as error:  # the author's validators may raise anything
            self.refuse(error)

    def edit(self, json_text: str) -> None:
        """Start again with other arguments, before it has begun."""
        self.result = None
        self.call.raw, self.call.arguments, self.call.error = json_text, {}, None
        if self.is_text and (form := self.tool.free_text) and is_json_object(json_text):
            text = json.loads(json_text).get(form.key)
            self.call.raw = text if isinstance(text, str) else json_text
        self.edited_raw = self.call.raw
        self._validate(json_text)

    def answer(
        self, value: Any, content: str, error: ToolError | None, parts: tuple[Part, ...] = ()
    ) -> None:
        """Take a result that did not come from running the tool here."""
        self.result = self.call.error = None
        self._finish(value, content, error, parts)

    def copy_of_call(self) -> Call:
        """Return the call for whoever decides on it, and must not change it unnoticed."""
        return replace(self.call, arguments=deep_copy(self.call.arguments))

    def lend_call(self) -> Call:
        """Return the call for whoever watches it run. What they change in it is undone.

        It is the object that the result will hold, so that a start can be paired with its end.
        """
        self._true_call = self._true_call or replace(self.call)
        self._restore_call()
        self.call.arguments = deep_copy(self.call.arguments)
        return self.call

    def _restore_call(self) -> None:
        if true_call := self._true_call:
            for field in fields(Call):
                setattr(self.call, field.name, getattr(true_call, field.name))

    def inject(self, context: Any) -> None:
        self.injected = injected_values(self.tool, self.call, context)

    def decline(self, verdict: object) -> None:
        reason = f" Reason: {verdict}" if verdict and isinstance(verdict, str) else ""
        self.refuse(ToolError(f"The call was declined and did not run.{reason}", "declined"))

    def begin(self) -> Any:
        """Call the tool and return its value, which may still need awaiting."""
        self.started = perf_counter()
        if self.abandoned:  # checked after the line above, which `outcome` reads
            raise _Unwanted("Nobody waits for this call any more.")
        if self.injected and self._true_call:  # the tool may take the call itself
            self.lend_call()
        values = {**self.values, **self.injected} if self.injected else self.values
        value = self.tool.call(self.fn, values)
        return value if type(value) in _PLAIN else self.collected(unproxied(value))

    def collected(self, value: Any) -> Any:
        """Run a generator to its end, since that is where its work and its errors are."""
        return self.drain(value) if isinstance(value, Iterator) and not is_file(value) else value

    def drain(self, items: Iterator[Any]) -> list[Any]:
        found = []
        for item in items:
            self._check_wanted()
            found.append(item)
        return found

    def _check_wanted(self) -> None:
        if self.result or self.abandoned:  # an endless iterator would fill memory
            raise _Unwanted("Nobody waits for this call any more.")

    async def awaited(self, value: Any) -> Any:
        while hasattr(type(value), "__await__"):
            value = unproxied(await value)
        if not hasattr(type(value), "__anext__"):
            return self.collected(value)
        found = []
        async for item in value:
            self._check_wanted()
            found.append(item)
        return found

    def succeed(self, value: Any) -> None:
        """Raises whatever an iterator inside the value raises."""
        content, parts = content_of(value, self.drain, self.limit)
        self._finish(value, content, None, parts)

    def written(self, value: Any) -> Callable[[], None]:
        """Like `succeed`, but return the last step for later. Raises if it comes too late."""
        content, parts = content_of(value, self.drain, self.limit)
        if self.result and self.result.error:
            raise self.result.error
        self._check_wanted()
        return partial(self._finish, value, content, None, parts)

    def refuse(self, error: Exception) -> None:
        """Fail before the tool has run."""
        self.fail(error)
        self.call.error = self.result and self.result.error  # type: ignore[assignment]

    def fail(self, error: Exception) -> None:
        if isinstance(error, _Unwanted):
            return
        if isinstance(error, Misuse):
            raise TypeError(*error.args) from None
        failure = tool_error(error, (self._true_call or self.call).name)
        self._finish(None, sendable_text(f"Error: {failure}"), failure)

    def time_out(self, stopped: bool) -> None:
        fate = "It could not be stopped and may still complete."
        if stopped:  # which does not reach a thread, a process or a server that it has set to work
            fate = "It was told to stop, but its work may have taken effect or may still go on."
        seconds = self.tool.guards.timeout
        self.fail(ToolError(f"The tool timed out after {seconds:g} s. {fate}", "timeout"))

    def report(self) -> Result:
        """Return the result for those who watch, and log a call that was stopped."""
        result, self.reported = self.outcome(), True
        if result.error and (self.call.error or result.error.kind == "timeout"):
            _log_stopped(self.call, result.error.kind)
        return result

    def outcome(self) -> Result:
        """Return the result. If there is none, give the job up and say how far it had come."""
        if self.result:
            return self.result
        self.abandoned = True  # first, so that a thread cannot begin it after the check below
        self._restore_call()
        text = UNKNOWN_OUTCOME if self.started else _NOT_STARTED
        return Result(self.call, None, text, ToolError(text))

    def _finish(
        self, value: Any, content: str, error: ToolError | None, parts: tuple[Part, ...] = ()
    ) -> None:
        if len(content) > self.limit:
            content = shortened(content, self.limit)
        if self.result is None:
            self._restore_call()
            seconds = perf_counter() - self.started if self.started else 0.0
            self.result = Result(self.call, value, content, error, seconds, parts)


class _Unwanted(Exception):
    """Ends the reading of a value that would come too late."""


class Misuse(Exception):
    """The caller's mistake, found where the tool runs. It is raised, not told to the model."""


def tool_error(error: BaseException, name: str) -> ToolError:
    """Return what the model may be told of an exception, and log one that it may not."""
    if isinstance(error, ToolError):
        return error
    logger.error("The tool %s raised an exception.", name, exc_info=error)
    # Only the type, because an exception's text may hold secrets.
    crash = ToolError(f"The tool failed with {type(error).__name__}.", "crashed")
    crash.__cause__ = error
    return crash


def jobs_of(
    reply: ModelReply, tools: Toolbox, limit: int, allowed: Toolbox | None = None
) -> list[Job]:
    """A call to one of `tools` is ours to answer, even if it is not among the `allowed`."""
    reply.claim(tools.takes_text)
    tools = allowed or tools
    jobs = []
    for sent in reply.calls:
        raw = sent.arguments
        if reply.real_arguments and (found := tools.find(sent.name, sent.namespace)):
            raw = reply.real_arguments(sent, found[1])
        call = Call(sent.id, sent.name, raw, {}, None, sent.namespace)
        jobs.append(Job(tools, call, limit, sent.cut, sent.is_text))
    return jobs


def edits_of(jobs: list[Job]) -> dict[int, str]:
    """Return the arguments of the edited jobs, by position."""
    return {at: job.edited_raw for at, job in enumerate(jobs) if job.edited_raw is not None}


def unreported(jobs: list[Job]) -> list[Job]:
    """Return the jobs that finished while a batch was being interrupted."""
    return [job for job in jobs if job.result and not (job.reported or job.call.error)]


def injected_values(tool: Tool, call: Call, context: Any) -> dict[str, Any]:
    supplied = {}
    for name, source in tool.guards.injected.items():
        if source != "call" and (value := _look_up(context, name)) is not _ABSENT:
            supplied[name] = value
        elif source != "context":
            supplied[name] = call
        else:
            raise DefinitionError(
                f"The tool {call.name} has the injected parameter {name!r}, which the "
                f"context lacks. Add it: context={{{name!r}: ...}}, or an attribute of that "
                "name. Nothing has run."
            )
    return supplied


def _look_up(context: Any, name: str) -> Any:
    has_keys = hasattr(context, "__getitem__") and hasattr(context, "__contains__")
    if has_keys and not isinstance(context, Sequence) and name in context:
        return context[name]
    if context is None or isinstance(context, Mapping):  # whose `items` is no value of the caller's
        return _ABSENT
    return getattr(context, name, _ABSENT)


def _log_stopped(call: Call, kind: str) -> None:
    # Neither the error's text nor a garbled name, since both may quote the arguments.
    name = call.name if NAME.fullmatch(call.name) else "an illegal name"
    fate = {"declined": "was declined", "timeout": "timed out"}.get(kind, f"was refused: {kind}")
    level = logging.INFO if kind == "declined" else logging.WARNING
    logger.log(level, "The call %.80r to %s %s.", call.id, name, fate)


def needs_awaiting(value: Any) -> bool:
    kind = type(value)
    return kind not in _PLAIN and (hasattr(kind, "__await__") or hasattr(kind, "__anext__"))


def _cut_off() -> ToolError:
    return ToolError(
        "The reply was cut off or filtered, so this call did not run. "
        "Call again, with shorter arguments if you can.",
        "truncated",
    )


def _unknown_tool(call: Call, tools: Toolbox) -> ToolError:
    name, known = call.name, tools.names()
    if call.namespace and tools.namespaces:  # so the model knows them by their groups
        dotted = {
            here: f"{group}.{own}"
            for group, names in tools.namespaces.items()
            for own, here in names.items()
        }
        name, known = f"{call.namespace}.{name}", [dotted.get(here, here) for here in known]
    available = f"The tools are: {', '.join(known)}." if known else "No tools are available."
    text = f"There is no tool named {name[:100]!r}.{suggestion(name, known)} {available}"
    return ToolError(text, "unknown_tool")
