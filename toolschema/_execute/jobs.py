"""One call's way from text to result: checked, approved, called and answered."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from time import perf_counter
from typing import TYPE_CHECKING, Any

from .._define.toolbox import Toolbox
from .._errors import DefinitionError, ToolError, suggestion
from .._limits import NAME, sendable_text
from .._records import UNKNOWN_OUTCOME, Call, Part, Result
from .._wire.reply import Reply
from .objects import SCALARS, is_file
from .serialising import content_of, shortened

if TYPE_CHECKING:
    from .._define.tool import Tool

logger = logging.getLogger("toolschema")

_PLAIN = SCALARS | {dict, list}
_ABSENT = object()


class Job:
    """A validated call. `result` is set once, by whoever finishes first."""

    __slots__ = (
        "abandoned",
        "call",
        "fn",
        "is_text",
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
        self.is_text = is_text
        self.limit = limit
        self.result: Result | None = None
        self.started = 0.0
        self.abandoned = False
        """Nobody waits for it any more, so its iterators are read no further."""
        self.reported = False
        if cut:
            self.refuse(_cut_off())
        elif (found := tools.find(call.name, call.namespace)) is None:
            self.refuse(_unknown_tool(call, tools))
        else:
            self.fn, self.tool = found
            if self.tool.group:
                call.name, call.namespace = self.tool.name_in_group, self.tool.group.name
            form = self.tool.free_text if is_text else None
            try:
                raw = form.as_arguments(call.raw) if form else call.raw
                self.values = values = self.tool.parse(self.fn, raw)
                call.arguments = values if type(values) is dict else dict(iter(values))
            except Exception as error:  # the author's validators may raise anything
                self.refuse(error)

    def inject(self, context: Any) -> None:
        self.values = {**self.values, **injected_values(self.tool, self.call, context)}

    def decide(self, verdict: object) -> None:
        if verdict is not True:
            reason = f" Reason: {verdict}" if verdict and isinstance(verdict, str) else ""
            self.refuse(ToolError(f"The call was declined and did not run.{reason}", "declined"))

    def begin(self) -> Any:
        """Call the tool and return its value, which may still need awaiting."""
        self.started = perf_counter()
        value = self.tool.call(self.fn, self.values)
        return value if type(value) in _PLAIN else self._collected(value)

    def _collected(self, value: Any) -> Any:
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
            value = await value
        if not hasattr(type(value), "__anext__"):
            return self._collected(value)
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
        if not isinstance(error, ToolError):
            logger.error("The tool %s raised an exception.", self.call.name, exc_info=error)
            # Only the type, because an exception's text may hold secrets.
            crash = ToolError(f"The tool failed with {type(error).__name__}.", "crashed")
            crash.__cause__, error = error, crash
        self._finish(None, sendable_text(f"Error: {error}"), error)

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
        """Return the result, or one that says that there is none."""
        return self.result or Result(self.call, None, UNKNOWN_OUTCOME, ToolError(UNKNOWN_OUTCOME))

    def _finish(
        self, value: Any, content: str, error: ToolError | None, parts: tuple[Part, ...] = ()
    ) -> None:
        if len(content) > self.limit:
            content = shortened(content, self.limit)
        if self.result is None:
            seconds = perf_counter() - self.started if self.started else 0.0
            self.result = Result(self.call, value, content, error, seconds, parts)


class _Unwanted(Exception):
    """Ends the reading of a value that would come too late."""


class Misuse(Exception):
    """The caller's mistake, found where the tool runs. It is raised, not told to the model."""


def jobs_of(reply: Reply, tools: Toolbox, limit: int, allowed: Toolbox | None = None) -> list[Job]:
    """A call to one of `tools` is ours to answer, even if it is not among the `allowed`."""
    reply.claim(tools.takes_text)
    tools = allowed or tools
    return [
        Job(tools, Call(c.id, c.name, c.arguments, {}, None, c.namespace), limit, c.cut, c.is_text)
        for c in reply.calls
    ]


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
