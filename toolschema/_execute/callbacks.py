"""Call the caller's functions, in a way that lets sync and async callers share their code."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Coroutine
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import is_dataclass
from inspect import iscoroutinefunction
from typing import Any, TypeVar

from .objects import SCALARS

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


# Copies to hand to the caller's callbacks, so that what they change stays with them.


def deep_copy(value: Any, holders: tuple[int, ...] = ()) -> Any:
    """Copy all that can be copied. A lock or an open file, say, is shared."""
    if type(value) in SCALARS:
        return value
    with suppress(Exception):
        return deepcopy(value)
    with suppress(Exception):
        if id(value) not in holders:  # the objects that this one is inside
            return _copy_by_members(value, (*holders, id(value)))
    return value


def _copy_by_members(value: Any, holders: tuple[int, ...]) -> Any:
    """One member that cannot be copied must not leave the others shared."""
    if isinstance(value, dict):
        return {key: deep_copy(item, holders) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(deep_copy(item, holders) for item in value)
    if is_dataclass(value):
        names = list(value.__dataclass_fields__)
    else:
        names = list(getattr(type(value), "__pydantic_fields__", ()))
    if not names:
        return value
    twin = copy(value)
    for name in names:  # past `frozen` and `validate_assignment`
        object.__setattr__(twin, name, deep_copy(getattr(value, name), holders))
    return twin


def copy_containers(value: Any) -> Any:
    """Copy dicts and lists, and share the objects in them, which may be clients or loggers."""
    if isinstance(value, dict):
        return {key: copy_containers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [copy_containers(item) for item in value]
    return value
