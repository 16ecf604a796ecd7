"""Call the caller's functions, and copy what they are given so that their changes stay theirs."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import is_dataclass
from inspect import iscoroutinefunction
from typing import Any

from .objects import SCALARS

Callback = Callable[[Any], Any] | None

_IS_ASYNC = "A callback is async. Use adispatch, ainvoke or arun, which await it."


def refuse_async(*callbacks: Any) -> None:
    """Raise before a tool runs. What only returns an awaitable is found when it is called."""
    if any(map(iscoroutinefunction, callbacks)):
        raise TypeError(_IS_ASYNC)


def notify(callback: Callback, value: Any) -> Any:
    """Call a callback for a sync caller, and return its answer."""
    answer = callback(value) if callback else None
    if answer is not None and hasattr(type(answer), "__await__"):
        if hasattr(answer, "close"):  # or Python warns that it was never awaited
            answer.close()
        raise TypeError(_IS_ASYNC)
    return answer


async def anotify(callback: Callback, value: Any) -> Any:
    """Call a callback of either kind for an async caller, and return its answer."""
    answer: Any = callback(value) if callback else None
    return await answer if hasattr(type(answer), "__await__") else answer


def deep_copy(value: Any, holders: tuple[int, ...] = ()) -> Any:
    """Copy all that can be copied. A lock or an open file, say, is shared.

    `holders` has the ids of the objects that this one is inside.
    """
    if type(value) in SCALARS:
        return value
    with suppress(Exception):
        return deepcopy(value)
    with suppress(Exception):
        if id(value) not in holders:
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
