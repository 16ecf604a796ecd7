"""Merge the marks that bear on a callable, so that no wrapper can shed a name or a guard.

    @tool(confirm=True)
    def delete(path: str): ...

`partial(delete, "/tmp/a")` needs approval too. So does a function that holds `delete`, and a
method that overrides one which is marked like it.
"""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from types import MethodType
from typing import Any

from . import registry
from .layers import (
    Confirm,
    Mark,
    find_overridden,
    find_reachable,
    is_marked,
    layers_of,
    own_mark_of,
)


def settings_of(chain: list[Any]) -> Mark:
    """Return one mark for a callable: the outermost choice wins, and any `confirm` holds."""
    own = _own_marks_of(chain)
    overridden = find_overridden(chain)
    with_same_arguments = _marks_of([chain, *overridden])
    every_mark = own + _marks_of([*overridden, *find_held_tools(chain), *find_hidden_tools(chain)])

    # A tool with a mark of its own may do more than the one that it holds, and take longer.
    timeout_marks = with_same_arguments if is_marked(chain[0]) else every_mark
    # `parameters` and `format` exclude each other, so they come from one mark.
    input_mark = next((mark for mark in own if mark.parameters is not None or mark.format), Mark())
    local_names: dict[str, Any] = {}
    for mark in reversed(every_mark):
        local_names.update(mark.local_names or {})
    return Mark(
        name=_first_of(own, "name"),
        description=_first_of(own, "description"),
        strict=_first_of(own, "strict"),
        timeout=_first_of(timeout_marks, "timeout"),
        confirm=_merge_confirm(every_mark, with_same_arguments),
        parameters=input_mark.parameters,
        format=input_mark.format,
        local_names=local_names,
    )


def name_of(fn: Any) -> str:
    """Return the name that `@tool` gave a callable, or else its Python name."""
    chain = layers_of(fn)
    name = _first_of(_own_marks_of(chain), "name")
    return _python_name_of(chain) if name is None else name


def label_of(fn: Any) -> str:
    """Name a callable for its author, as in `shop.refund (line 12)`."""
    inner = layers_of(fn)[-1]
    name = getattr(inner, "__qualname__", type(inner).__qualname__)
    code = getattr(inner, "__code__", None)
    where = f" (line {code.co_firstlineno})" if code else ""
    return f"{getattr(inner, '__module__', None) or '?'}.{name}{where}"


def find_held_tools(chain: list[Any]) -> list[list[Any]]:
    """Return the chains of the marked callables that this one may call."""
    return [other for other in find_reachable(chain)[1:] if is_marked(other[0])]


def find_hidden_tools(chain: list[Any]) -> list[list[Any]]:
    """Return the chains of the tools that this one replaced, as a decorator above `@tool` does."""
    found = []
    for layer in chain:
        found += [layers_of(tool) for tool in registry.find_replaced_by(layer)]
    return found


def _merge_confirm(marks: list[Mark], with_same_arguments: list[Mark]) -> Confirm:
    """A held tool's rule cannot judge its holder's arguments, so the holder always asks."""
    rules: list[Any] = []
    for mark in marks:
        if callable(mark.confirm) and any(mark is other for other in with_same_arguments):
            if mark.confirm not in rules:
                rules.append(mark.confirm)
        elif mark.confirm:
            return True
    return tuple(rules) or False


def _own_marks_of(chain: list[Any]) -> list[Mark]:
    """Return the marks that name and describe it. A subclass does not take its base's name."""
    if isinstance(chain[-1], type):
        return _marks_of([chain])
    return _marks_of([chain, *find_overridden(chain)])


def _marks_of(chains: list[list[Any]]) -> list[Mark]:
    marks = []
    for chain in chains:
        for layer in chain:
            if mark := own_mark_of(layer):
                marks.append(mark)
    return marks


def _first_of(marks: list[Mark], setting: str) -> Any:
    for mark in marks:
        if (value := getattr(mark, setting)) is not None:
            return value
    return None


def _python_name_of(chain: list[Any]) -> str:
    for layer, inner in pairwise(chain):
        name = getattr(layer, "__name__", None)
        if isinstance(inner, MethodType) and inner.__self__ is layer:  # a callable object
            return str(name or type(layer).__name__)
        # A wrapper's name counts only if it was given on purpose, which "wrapper" was not.
        is_on_purpose = isinstance(layer, partial) or hasattr(layer, "__wrapped__")
        if name and is_on_purpose and name != getattr(inner, "__name__", None):
            return str(name)
    return str(getattr(chain[-1], "__name__", None) or type(chain[-1]).__name__)
