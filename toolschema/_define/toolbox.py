"""Turn the `tools` argument into an allow-list of callables by name."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from .._errors import DefinitionError
from . import registry
from .cache import Entry, entry_of
from .layers import is_marked, own_mark
from .settings import label

if TYPE_CHECKING:
    from .tool import Tool

Tools = Iterable[Any]


class Toolbox:
    """What may run, as it stood when this was made: later edits to the list change nothing."""

    __slots__ = ("_by_name",)

    def __init__(self, tools: Tools | None) -> None:
        by_name: dict[str, tuple[Any, Entry]] = {}
        for given in tools if type(tools) is list else _as_list(tools):
            for fn in (given,) if type(given) is FunctionType else expand(given):
                entry = entry_of(fn)
                first = by_name.setdefault(entry.name, (fn, entry))[0]
                if first is not fn and first != fn:
                    raise DefinitionError(
                        f"Two tools are named {entry.name!r}: {label(first)} and {label(fn)}. "
                        "Rename one with @tool(name=...), or pass a list that holds only one."
                    )
        self._by_name = by_name

    def names(self) -> list[str]:
        return list(self._by_name)

    def tools(self) -> list[Tool]:
        return [entry.built(fn) for fn, entry in self._by_name.values()]

    def only(self, names: Iterable[Any]) -> Toolbox:
        narrowed, kept = Toolbox(()), set(names)
        narrowed._by_name = {name: found for name, found in self._by_name.items() if name in kept}
        return narrowed

    def find(self, name: str) -> tuple[Any, Tool] | None:
        """Return the callable of that name with its record."""
        if name not in self._by_name:
            return None
        fn, entry = self._by_name[name]
        return fn, entry.tool or entry.built(fn)


def _as_list(tools: Tools | None) -> list[Any]:
    if tools is None:
        return registry.registered()
    if isinstance(tools, (str, Mapping)) or not isinstance(tools, Iterable):
        raise TypeError(f"tools must be a list, such as [get_weather], not {tools!r:.80}.")
    if isinstance(tools, (set, frozenset)):  # their order changes from run to run
        return sorted(tools, key=label)
    return list(tools)


def expand(entry: Any) -> list[Any]:
    if isinstance(entry, (FunctionType, MethodType, partial)) or own_mark(entry):
        return [entry]
    if members := marked_members(entry):
        return members
    if callable(entry):
        return [entry]
    remedy = "Pass functions, pydantic models, or objects and modules that have @tool members."
    if isinstance(entry, Mapping):
        remedy = "Pass the functions themselves, not their JSON definitions."
    raise DefinitionError(f"{entry!r:.80} is not a tool and has no @tool members. {remedy}")


def marked_members(holder: Any) -> list[Any]:
    """Return an object's or a module's tools in definition order, running none of its code."""
    classes = (holder if isinstance(holder, type) else type(holder)).__mro__[::-1]
    spaces: list[Any] = [vars(base) for base in classes[1:]]
    if not isinstance(holder, type):
        spaces.append(getattr(holder, "__dict__", {}))
    # A base class's mark counts, so an override is a tool too.
    marked = {
        name: member
        for space in spaces
        for name, member in list(space.items())
        if name != "__wrapped__" and is_marked(member)
    }
    if isinstance(holder, ModuleType):
        # Only the registry knows a tool that a decorator hides completely.
        return [*marked.values(), *registry.registered(vars(holder))]
    marked.pop("__call__", None)
    if isinstance(holder, type) and any(isinstance(m, FunctionType) for m in marked.values()):
        raise DefinitionError(
            f"{label(holder)} has @tool methods that need an instance. "
            f"Pass {holder.__name__}(...) instead of the class."
        )
    return [member for name in marked if callable(member := getattr(holder, name, None))]
