"""Copies to hand to the caller's callbacks, so that what they change stays with them."""

from __future__ import annotations

from contextlib import suppress
from copy import copy, deepcopy
from dataclasses import is_dataclass
from typing import Any

from .objects import SCALARS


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
