"""A callable's name and guards, gathered from every layer so that none can be shed."""

from __future__ import annotations

from functools import partial
from types import MethodType
from typing import Any

from . import registry
from .layers import Confirm, Mark, is_marked, layers_of, overridden, own_mark, reach


def relatives(chain: list[Any]) -> list[list[Any]]:
    """Return the layers of the other callables whose guards this one inherits."""
    return [*overridden(chain), *held_tools(chain), *hidden_tools(chain)]


def held_tools(chain: list[Any]) -> list[list[Any]]:
    return [other for other in reach(chain)[1:] if is_marked(other[0])]


def hidden_tools(chain: list[Any]) -> list[list[Any]]:
    return [layers_of(tool) for layer in chain for tool in registry.hidden_behind(layer)]


def settings_of(chain: list[Any]) -> Mark:
    """Merge the marks: the outermost choice wins, and any `confirm` holds."""
    own = _own_marks(chain)
    guards = own + _marks(relatives(chain))
    shape = next((m for m in own if m.parameters is not None or m.format), Mark())
    return Mark(
        name=_first(own, "name"),
        description=_first(own, "description"),
        strict=_first(own, "strict"),
        # A tool with a mark of its own may do more than the one that it holds, and take longer.
        timeout=_first(
            _marks([chain, *overridden(chain)]) if is_marked(chain[0]) else guards, "timeout"
        ),
        confirm=_confirm(guards, _marks([chain, *overridden(chain)])),
        parameters=shape.parameters,
        format=shape.format,
        local_names={k: v for m in reversed(guards) for k, v in (m.local_names or {}).items()},
    )


def _confirm(marks: list[Mark], same_arguments: list[Mark]) -> Confirm:
    """A held tool's rule cannot judge its holder's arguments, so the holder always asks."""
    rules: list[Any] = []
    for mark in marks:
        if callable(mark.confirm) and any(mark is other for other in same_arguments):
            rules += [] if mark.confirm in rules else [mark.confirm]
        elif mark.confirm:
            return True
    return tuple(rules) or False


def _own_marks(chain: list[Any]) -> list[Mark]:
    return _marks([chain] if isinstance(chain[-1], type) else [chain, *overridden(chain)])


def _marks(chains: list[list[Any]]) -> list[Mark]:
    return [mark for chain in chains for layer in chain if (mark := own_mark(layer))]


def _first(marks: list[Mark], field: str) -> Any:
    return next((value for mark in marks if (value := getattr(mark, field)) is not None), None)


def name_of(fn: Any) -> str:
    chain = layers_of(fn)
    name = _first(_own_marks(chain), "name")
    return _python_name(chain) if name is None else name


def _python_name(chain: list[Any]) -> str:
    for layer, inner in zip(chain, [*chain[1:], None], strict=True):
        name = getattr(layer, "__name__", None)
        if isinstance(inner, MethodType) and inner.__self__ is layer:  # a callable object
            return str(name or type(layer).__name__)
        # A wrapper's name counts only if it was given on purpose.
        on_purpose = isinstance(layer, partial) or hasattr(layer, "__wrapped__")
        if name and (inner is None or (on_purpose and name != getattr(inner, "__name__", None))):
            return str(name)
    return type(chain[-1]).__name__


def label(fn: Any) -> str:
    """Name a callable for its author."""
    inner = layers_of(fn)[-1]
    name = getattr(inner, "__qualname__", type(inner).__qualname__)
    code = getattr(inner, "__code__", None)
    where = f" (line {code.co_firstlineno})" if code else ""
    return f"{getattr(inner, '__module__', None) or '?'}.{name}{where}"
