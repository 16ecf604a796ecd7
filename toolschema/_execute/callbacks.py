"""Call the caller's functions, in a way that lets sync and async callers share their code."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from inspect import iscoroutinefunction
from typing import Any, TypeVar

T = TypeVar("T")
Callback = Callable[[Any], Any] | None
Notify = Callable[[Callback, Any], Awaitable[Any]]

_IS_ASYNC = "A callback is async. Use adispatch, ainvoke or arun, which await it."


def refuse_async(*callbacks: Any) -> None:
    """Raise before a tool runs. What only returns an awaitable is found when it is called."""
    if any(map(iscoroutinefunction, callbacks)):
        raise TypeError(_IS_ASYNC)


def notify(callback: Callback, value: Any) -> Any:
    outcome = callback(value) if callback else None
    if outcome is not None and hasattr(type(outcome), "__await__"):
        getattr(outcome, "close", lambda: None)()
        raise TypeError(_IS_ASYNC)
    return outcome


async def anotify(callback: Callback, value: Any) -> Any:
    outcome = callback(value) if callback else None
    return await outcome if hasattr(type(outcome), "__await__") else outcome  # type: ignore[misc]


def at_once(function: Callable[..., Any]) -> Callable[..., Awaitable[Any]]:
    """Make a blocking function a step of code that is shared with async callers."""

    async def step(*args: Any) -> Any:
        return function(*args)

    return step


def outcome_of(coroutine: Coroutine[Any, Any, T]) -> T:
    """Run shared code whose steps all end `at_once`. It needs no event loop."""
    try:
        while True:
            coroutine.send(None)
    except StopIteration as end:
        return end.value  # type: ignore[no-any-return]
