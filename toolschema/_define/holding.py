"""Find the callables that a wrapper holds, and so may call. None of its code is run."""

from __future__ import annotations

from functools import partial
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any

from .layers import attributes, closure, layers, overridden


def reach(chain: list[Any]) -> list[list[Any]]:
    """Return a callable's layers, then those of all that it overrides or holds, at any remove."""
    found, seen = [chain], set(map(id, chain))
    for current in found:  # which grows on the way
        held = (layers(value) for layer in current for value in held_by(layer))
        for other in (*overridden(current), *held):
            if id(other[0]) not in seen:
                seen.update(map(id, other))
                found.append(other)
    return found


def held_by(layer: Any) -> list[Any]:
    kind = type(layer)
    if kind is FunctionType:
        defaults = [*(layer.__defaults__ or ()), *(layer.__kwdefaults__ or {}).values()]
        values = [*closure(layer), *defaults]
        values += [member for value in values for member in _members_used(value, layer)]
    elif kind is MethodType:
        values = _members_used(layer.__self__, layer.__func__)
    elif issubclass(kind, partial):
        values = [*layer.args, *layer.keywords.values()]
    else:
        values = [] if issubclass(kind, type) else list(attributes(layer).values())
    return [value for value in values if callable(value) and not issubclass(type(value), type)]


def _members_used(holder: Any, function: Any) -> list[Any]:
    """Return the values stored on an object under names that the function's code mentions."""
    stored, members = attributes(holder), []
    for name in getattr(getattr(layers(function)[-1], "__code__", None), "co_names", ()):
        if name in stored:
            members.append(stored[name])
        elif isinstance(getattr(type(holder), name, None), MemberDescriptorType):  # a slot
            members.append(getattr(holder, name, None))
    return members
