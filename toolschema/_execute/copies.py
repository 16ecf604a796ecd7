"""Copies to hand to the caller's callbacks, so that what they change stays with them."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from .objects import SCALARS


def deep_copy(value: Any) -> Any:
    """Copy all that can be copied. A lock or an open file, say, is shared."""
    if type(value) in SCALARS:
        return value
    try:
        return deepcopy(value)
    except Exception:
        return copy_containers(value) if isinstance(value, (dict, list)) else value


def copy_containers(value: Any) -> Any:
    """Copy dicts and lists, and share the objects in them, which may be clients or loggers."""
    if isinstance(value, dict):
        return {key: copy_containers(item) for key, item in value.items()}
    if isinstance(value, list):
        return [copy_containers(item) for item in value]
    return value
