"""See through partials, bound methods and decorators to the function underneath.

Each of those is a *layer*, and a callable's *chain* is the list of its layers, outermost first:

    partial(shop.refund, "A1")    has the chain    [the partial, shop.refund, Shop.refund]

`@tool` leaves a `Mark` on a layer. A function *holds* the callables in its closure, its defaults
and its object's attributes, and so may call them. They are found without running any of them.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from types import FunctionType, MemberDescriptorType, MethodType
from typing import Any, Literal, NamedTuple

MARK = "__toolschema__"
# The flags of a function's code for *args and **kwargs. `inspect` is too slow to import here.
_VARARGS = 0x04
_VARKEYWORDS = 0x08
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


def layers_of(target: Any) -> list[Any]:
    """Return `target` and everything that it wraps, outermost first."""
    found = [target]
    while len(found) < _MAX_LAYERS:
        inner = _inner_of(found[-1])
        if inner is None or any(inner is layer for layer in found):
            break
        found.append(inner)
    return found


def is_marked(target: object) -> bool:
    """Whether `@tool` has marked any of its layers."""
    return any(map(own_mark_of, layers_of(target)))


def own_mark_of(target: object) -> Mark | None:
    """Return the mark on this very object, and not on its class or on what it wraps."""
    mark = attributes_of(target).get(MARK)
    return mark if isinstance(mark, Mark) else None


def _inner_of(layer: Any) -> Any:
    """Return what a layer wraps, or None.

    It asks `type(layer)`, since `isinstance` would wake a lazy proxy.
    """
    if issubclass(type(layer), (MethodType, classmethod, staticmethod)):
        return layer.__func__
    if issubclass(type(layer), partial):
        return layer.func
    if issubclass(type(layer), type) or not callable(layer):
        return None
    if "__wrapped__" in attributes_of(layer) or hasattr(type(layer), "__wrapped__"):
        return attributes_of(layer).get("__wrapped__") or getattr(layer, "__wrapped__", None)
    if type(layer) is FunctionType:
        return _find_forwarding_target(layer, layer, named=1)
    call = type(layer).__call__
    if not isinstance(call, FunctionType):
        return None
    return _find_forwarding_target(layer, call, named=2) or MethodType(call, layer)


def _find_forwarding_target(holder: object, function: FunctionType, named: int) -> Any:
    """Find what a decorator written without `functools.wraps` passes its arguments to.

    That is a function such as `wrapper(*args, **kwargs)`, with at most `named` other parameters.
    """
    code = function.__code__
    stars = code.co_flags & (_VARARGS | _VARKEYWORDS)
    if not stars or code.co_argcount + code.co_kwonlyargcount > named:
        return None
    candidates = _find_marked(holder)
    if not candidates and stars == _VARARGS | _VARKEYWORDS:
        candidates = [
            value for value in _stored_callables_of(holder) if isinstance(value, FunctionType)
        ]
    return candidates[0] if len(candidates) == 1 else None


def _find_marked(holder: object, depth: int = 3) -> list[Any]:
    """Return the stored callables that are marked, or that store a marked one in their turn."""
    found = []
    for value in _stored_callables_of(holder):
        if own_mark_of(value) or (depth > 0 and _find_marked(value, depth - 1)):
            found.append(value)
    return found


def _stored_callables_of(holder: object) -> list[Any]:
    """Return the callables in a function's closure, or in an object's attributes."""
    values = _closure_of(holder) if type(holder) is FunctionType else attributes_of(holder).values()
    return [v for v in values if callable(v) and v is not holder and not isinstance(v, type)]


# What a callable overrides or holds


def find_overridden(chain: list[Any]) -> list[list[Any]]:
    """Return the chain of each marked base class, and of each method that this one overrides."""
    found = []
    for layer in chain:
        if isinstance(layer, type):
            found += [[base] for base in layer.__mro__[1:] if own_mark_of(base)]
        elif isinstance(layer, MethodType):
            found += [layers_of(function) for function in _versions_of(layer)]
    return found


def find_reachable(chain: list[Any]) -> list[list[Any]]:
    """Return a chain, then the chains of all that it overrides or holds, at any remove."""
    found = [chain]
    seen = set(map(id, chain))
    for current in found:  # which grows on the way
        others = find_overridden(current)
        for layer in current:
            others += [layers_of(value) for value in find_held(layer)]
        for other in others:
            if id(other[0]) not in seen:
                seen.update(map(id, other))
                found.append(other)
    return found


def find_held(layer: Any) -> list[Any]:
    """Return the callables that one layer holds."""
    kind = type(layer)
    if kind is FunctionType:
        defaults = [*(layer.__defaults__ or ()), *(layer.__kwdefaults__ or {}).values()]
        variables = [*_closure_of(layer), *defaults]
        values = list(variables)
        for variable in variables:
            values += _find_used_members(variable, layer)
    elif kind is MethodType:
        values = _find_used_members(layer.__self__, layer.__func__)
    elif issubclass(kind, partial):
        values = [*layer.args, *layer.keywords.values()]
    elif issubclass(kind, type):
        values = []
    else:
        values = list(attributes_of(layer).values())
    return [value for value in values if callable(value) and not issubclass(type(value), type)]


def _find_used_members(holder: Any, function: Any) -> list[Any]:
    """Return the values stored on an object under names that the function's code mentions."""
    stored = attributes_of(holder)
    code = getattr(layers_of(function)[-1], "__code__", None)
    members = []
    for name in getattr(code, "co_names", ()):
        if name in stored:
            members.append(stored[name])
        elif isinstance(getattr(type(holder), name, None), MemberDescriptorType):  # a slot
            members.append(getattr(holder, name, None))
    return members


def _versions_of(method: MethodType) -> list[Any]:
    """Return the method's function, and what each base class has under the same name."""
    members: list[tuple[str, Any]] = []
    for base in class_of(method).__mro__:
        members += vars(base).items()
    names = {name for name, member in members if _function_of(member) is method.__func__}
    return [_function_of(member) for name, member in members if name in names]


def _function_of(member: object) -> object:
    return member.__func__ if isinstance(member, (classmethod, staticmethod)) else member


def class_of(method: MethodType) -> type:
    return method.__self__ if isinstance(method.__self__, type) else type(method.__self__)


def attributes_of(target: object) -> Any:
    """Return what is stored on the object itself, which may be nothing."""
    try:
        return vars(target)
    except Exception:  # slots, or a lazy proxy with nothing behind it
        return {}


def _closure_of(function: FunctionType) -> list[Any]:
    values = []
    for cell in function.__closure__ or ():
        try:
            values.append(cell.cell_contents)
        except ValueError:  # not assigned yet
            continue
    return values
