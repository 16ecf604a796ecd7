"""The caller's options for running a batch of calls, with the values that `context` injects."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .._errors import DefinitionError
from .._records import Call, Result
from .callbacks import Callback
from .jobs import Job

if TYPE_CHECKING:
    from .._define.tool import Tool

MAX_RESULT_CHARS = 200_000

Context = object
_Manager = AbstractContextManager[object] | AbstractAsyncContextManager[object]
Around = Callable[[Call], _Manager | Awaitable[_Manager]] | None
OnCall = Callable[[Call], object] | None
OnResult = Callable[[Result], object] | None
OnText = Callable[[str], object] | None
OnArguments = Callable[[str, str, str], object] | None

_ABSENT = object()


@dataclass(slots=True)
class Options:
    """The arguments of `dispatch` that say how calls are approved and run."""

    context: Any
    approve: Callback
    on_call: Callback
    on_result: Callback
    max_result_chars: int
    around: Callback
    max_parallel: int = 1

    def announce(self, job: Job) -> Any:
        """Tell the callbacks of a job's start or end. What they return may need awaiting."""
        if job.result is None:
            return self.on_call(job.lend_call()) if self.on_call else None
        result = job.report_result()
        return self.on_result(result) if self.on_result else None


def prepare_jobs(jobs: list[Job], options: Options) -> bool:
    """Check the options and inject values, so that a mistake is raised before any job runs.

    Return whether any of the jobs may need approval.
    """
    if options.max_parallel < 1 or options.max_result_chars < 1:
        raise ValueError("max_parallel and max_result_chars must be at least 1.")
    if options.around is not None and not callable(options.around):
        raise TypeError(
            "around must be a function that returns a context manager for each call, such as "
            f"lambda call: session.begin(), not {options.around!r:.80}."
        )
    may_need_approval = False
    for job in jobs:
        if job.result is None:
            guards = job.tool.guards
            if guards.injected:
                job.injected = injected_values_of(job.tool, job.call, options.context)
            if guards.confirm:
                may_need_approval = True
    return may_need_approval


def injected_values_of(tool: Tool, call: Call, context: Any) -> dict[str, Any]:
    """Return a value for each `Injected` parameter: from the context, or the call itself."""
    values = {}
    for name, supplier in tool.guards.injected.items():
        value = call if supplier == "call" else _look_up(context, name)
        if value is _ABSENT and supplier == "either":
            value = call
        if value is _ABSENT:
            raise DefinitionError(
                f"The tool {call.name} has the injected parameter {name!r}, which the "
                f"context lacks. Add it: context={{{name!r}: ...}}, or an attribute of that "
                "name. Nothing has run."
            )
        values[name] = value
    return values


def _look_up(context: Any, name: str) -> Any:
    """Return `context[name]`, or else `context.name`, or else `_ABSENT`."""
    has_keys = hasattr(context, "__getitem__") and hasattr(context, "__contains__")
    if has_keys and not isinstance(context, Sequence) and name in context:
        return context[name]
    if context is None or isinstance(context, Mapping):  # whose `items` is no value of the caller's
        return _ABSENT
    return getattr(context, name, _ABSENT)
