"""See through partials, bound methods and decorators to the function underneath."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any, Literal, NamedTuple

MARK = "__toolschema__"
_VARARGS, _VARKEYWORDS = 0x04, 0x08  # code flags; `inspect` is too slow to import here
_MAX_LAYERS = 50

Confirm = bool | Callable[[Any], object] | tuple[Callable[[Any], object], ...]
"""Whether a call needs approval, or the rules that say so. Merged marks may have several."""

Format = Literal["text"] | tuple[Literal["lark", "regex"], str]


class Mark(NamedTuple):
    """What `@tool` was told."""

    name: str | None = None
    description: str | None = None
    strict: bool | None = None
    timeout: float | None = None
    confirm: Confirm = False
    parameters: dict[str, Any] | None = None
    format: Format | None = None
    local_names: dict[str, Any] | None = None


def own_mark(target: object) -> Mark | None:
    mark = attributes(target).get(MARK)
    return mark if isinstance(mark, Mark) else None


def layers_of(target: Any) -> list[Any]:
    """Return `target` and everything that it wraps, outermost first."""
    found = [target]
    while len(found) < _MAX_LAYERS and (inner := _inner(found[-1])) is not None:
        if any(inner is layer for layer in found):
            break
        found.append(inner)
    return found


def is_marked(target: object) -> bool:
    return any(map(own_mark, layers_of(target)))


def class_of(method: MethodType) -> type:
    return method.__self__ if isinstance(method.__self__, type) else type(method.__self__)


def overridden(chain: list[Any]) -> list[list[Any]]:
    """Return the layers of each base-class member that this callable overrides."""
    found = []
    for layer in chain:
        if isinstance(layer, type):
            found += [[base] for base in layer.__mro__[1:] if own_mark(base)]
        elif isinstance(layer, MethodType):
            members = [item for base in class_of(layer).__mro__ for item in vars(base).items()]
            names = {name for name, member in members if _unbound(member) is layer.__func__}
            found += [layers_of(_unbound(member)) for name, member in members if name in names]
    return found


def _held_tools(target: object, depth: int = 3) -> list[Any]:
    """Return the marked callables that a closure or an object holds, and so may call."""
    return [v for v in _held(target) if own_mark(v) or (depth and _held_tools(v, depth - 1))]


def _unbound(member: object) -> object:
    return member.__func__ if isinstance(member, (classmethod, staticmethod)) else member


def attributes(target: object) -> Any:
    try:
        return vars(target)
    except Exception:  # slots, or a lazy proxy with nothing behind it
        return {}


def _inner(layer: Any) -> Any:
    if issubclass(type(layer), (MethodType, classmethod, staticmethod)):
        return layer.__func__
    if issubclass(type(layer), partial):
        return layer.func
    if issubclass(type(layer), type) or not callable(layer):
        return None
    if "__wrapped__" in attributes(layer) or hasattr(type(layer), "__wrapped__"):
        return attributes(layer).get("__wrapped__") or getattr(layer, "__wrapped__", None)
    if type(layer) is FunctionType:
        return _forwarded_to(layer, layer, named=1)
    call = type(layer).__call__
    if not isinstance(call, FunctionType):
        return None
    return _forwarded_to(layer, call, named=2) or MethodType(call, layer)


def _forwarded_to(holder: object, function: FunctionType, named: int) -> Any:
    """Find what a decorator written without `functools.wraps` passes its arguments to."""
    code = function.__code__
    stars = code.co_flags & (_VARARGS | _VARKEYWORDS)
    if not stars or code.co_argcount + code.co_kwonlyargcount > named:
        return None
    candidates = _held_tools(holder)
    if not candidates and stars == _VARARGS | _VARKEYWORDS:
        candidates = [value for value in _held(holder) if isinstance(value, FunctionType)]
    return candidates[0] if len(candidates) == 1 else None


def _held(holder: object) -> list[Any]:
    values = closure(holder) if type(holder) is FunctionType else attributes(holder).values()
    return [v for v in values if callable(v) and v is not holder and not isinstance(v, type)]


def closure(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:  # not assigned yet
            continue
    return values


# Find the callables that a wrapper holds, and so may call. None of its code is run.


def reach(chain: list[Any]) -> list[list[Any]]:
    """Return a callable's layers, then those of all that it overrides or holds, at any remove."""
    found, seen = [chain], set(map(id, chain))
    for current in found:  # which grows on the way
        held = (layers_of(value) for layer in current for value in held_by(layer))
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
    for name in getattr(getattr(layers_of(function)[-1], "__code__", None), "co_names", ()):
        if name in stored:
            members.append(stored[name])
        elif isinstance(getattr(type(holder), name, None), MemberDescriptorType):  # a slot
            members.append(getattr(holder, name, None))
    return members
