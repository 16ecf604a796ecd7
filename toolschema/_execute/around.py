"""Run a job inside the caller's context manager.

The value is written out inside it, where lazy rows can still be read. It becomes the result only
after a clean exit, so that a commit that fails is not reported as a success.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import Any

from .jobs import Job, Misuse, needs_awaiting


def is_blocking(manager: Any) -> bool:
    return hasattr(type(manager), "__enter__")


def run_within(manager: Any, job: Job, wait: Callable[[Any], Any]) -> None:
    """`wait` blocks for a value that needs awaiting."""
    if not is_blocking(manager):
        raise _unusable(manager)
    with _never_swallowed() as noted, manager, noted():
        value = job.begin()
        finish = job.written(wait(value) if needs_awaiting(value) else value)
    finish()


async def arun_within(manager: Any, job: Job, begin: Callable[[], Any]) -> None:
    """`begin` calls the tool, and returns what may need awaiting."""
    while not _is_async(manager) and hasattr(type(manager), "__await__"):
        manager = await manager
    with _never_swallowed() as noted:
        async with AsyncExitStack() as stack:
            if _is_async(manager):
                await stack.enter_async_context(manager)
            elif is_blocking(manager):
                stack.enter_context(manager)
            else:
                raise _unusable(manager)
            with noted():
                finish = job.written(await job.awaited(begin()))
    finish()


@contextmanager
def _never_swallowed() -> Iterator[Callable[[], Any]]:
    """Raise what the inner block raised, even if a manager in between suppressed it."""
    failures: list[BaseException] = []

    @contextmanager
    def noted() -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            failures.append(error)
            raise

    yield noted
    if failures:
        raise failures[0]


def _is_async(manager: Any) -> bool:
    return hasattr(type(manager), "__aenter__")


def _unusable(manager: Any) -> Misuse:
    if _is_async(manager) or hasattr(type(manager), "__await__"):
        if hasattr(manager, "cr_frame"):
            manager.close()
        return Misuse(
            "around is async, but this tool and its caller are not. "
            "Use adispatch, ainvoke or arun. The tool has not run."
        )
    return Misuse(
        f"around must return a context manager, not {type(manager).__name__}. Decorate it with "
        "@contextmanager, or return nullcontext() to do nothing. The tool has not run."
    )
