"""Objects that stand for a string, or for some other object that they make on first use."""

from __future__ import annotations

from collections import UserString
from typing import Any

_STRING_METHODS = ("encode", "lower", "startswith")
# Where wrapt, Django and ProxyTypes keep the real object.
_TARGETS = ("__wrapped__", "_wrapped", "__subject__")


def unproxied(value: Any) -> Any:
    """Return the object behind a proxy. A proxy is known by claiming that object's class."""
    claimed = getattr(value, "__class__", type(value))
    if claimed is type(value):
        return value
    if hasattr(value, "_get_current_object"):
        return value._get_current_object()  # Werkzeug and Celery
    for name in _TARGETS:
        target = getattr(value, name, None)
        if target is not None and target.__class__ is claimed:
            return unproxied(target)
    return value


def as_text(value: Any) -> str | None:
    """Return the text of a string, or of what acts as one, such as a lazy translation."""
    if issubclass(type(value), str):
        return str.__str__(value)
    if isinstance(value, (str, UserString)):
        return str(value)
    if _has_no_text(value) or not hasattr(type(value), "__len__"):
        return None
    # Not hasattr: a dict with attribute access gives None for any name.
    if not hasattr(type(value), "keys") and all(_has_method(value, n) for n in _STRING_METHODS):
        return str(value)
    return None


def _has_no_text(value: Any) -> bool:
    method: object = type(value).__str__
    return method is object.__str__


def _has_method(value: Any, name: str) -> bool:
    try:
        return callable(getattr(value, name, None))
    except Exception:  # its own `__getattr__` may raise anything
        return False


def items_or_text(value: Any) -> list[Any] | str:
    """Return the items of a sized object, or its text if they are only the letters of that."""
    items = list(value)
    if _has_no_text(value) or not all(_is_letter(x, value) for x in items):
        return items
    text = str(value)
    return text if text == "".join(map(str, items)) else items


def _is_letter(item: Any, whole: Any) -> bool:
    return isinstance(item, (str, UserString, type(whole))) and len(item) == 1
