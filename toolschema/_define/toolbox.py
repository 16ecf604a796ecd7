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
from .legal_names import offered_name
from .namespaces import Member, Namespace
from .settings import label

if TYPE_CHECKING:
    from .tool import Tool

Tools = Iterable[Any] | Mapping[str, Any]


class Toolbox:
    """What may run, as it stood when this was made: later edits to the list change nothing."""

    def __init__(self, tools: Tools | None) -> None:
        self._by_name: dict[str, tuple[Any, Entry | Member]] = {}
        self.namespaces: dict[str, dict[str, str]] = {}
        """For each namespace, its members' own names with their names here."""
        groups: list[Namespace] = []
        for given in _as_list(tools):
            if isinstance(given, FunctionType):
                self._add(given, entry_of(given))
            elif isinstance(given, Namespace):
                groups += [] if given in groups else [given]
            elif isinstance(given, Toolbox):  # a snapshot that is used many times
                self._by_name |= given._by_name
                self.namespaces |= given.namespaces
            elif is_table(given):
                for name, fn in given.items():
                    self._add(fn, entry_of(fn).under(name))
            else:
                for fn in expand(given):
                    self._add(fn, entry_of(fn))
        for group in groups:  # last, so that a tool outside them always keeps its name
            self._add_namespace(group)

    def _add(self, fn: Any, entry: Entry) -> None:
        first = self._by_name.setdefault(offered_name(entry.name), (fn, entry))[0]
        if first is not fn and first != fn:
            raise DefinitionError(
                f"Two tools are named {entry.name!r}: {label(first)} and {label(fn)}. "
                "Rename one with @tool(name=...), or pass a list that holds only one."
            )

    def _add_namespace(self, namespace: Namespace) -> None:
        group = namespace.group
        if group.name in self.namespaces:
            raise DefinitionError(f"Two namespaces are named {group.name!r}. Join or rename them.")
        names = self.namespaces[group.name] = {}
        for fn, member in namespace.members:
            if member.name in self._by_name:
                member = Member(group, member.entry, self._by_name)
            self._by_name[member.name] = fn, member
            names[offered_name(member.entry.name)] = member.name

    def names(self) -> list[str]:
        return list(self._by_name)

    def entries(self) -> list[tuple[Any, Any]]:
        return list(self._by_name.values())

    def tools(self) -> list[Tool]:
        return [entry.built(fn) for fn, entry in self._by_name.values()]

    def only(self, chosen: Iterable[Mapping[str, Any]]) -> Toolbox:
        """Return the tools, or whole namespaces, that are named by `name` and `namespace`."""
        kept: set[str] = set()
        for each in chosen:
            name = each.get("name", "")
            if each.get("type") == "namespace":
                members = self.namespaces.get(name, {})
                listed = [member.get("name") for member in each.get("tools", ())] or members
                kept.update(here for own, here in members.items() if own in listed)
            else:
                kept.add(self._name_here(name, each.get("namespace")) if self.namespaces else name)
        narrowed = Toolbox([self])
        narrowed._by_name = {name: found for name, found in self._by_name.items() if name in kept}
        return narrowed

    def find(self, name: str, namespace: str | None = None) -> tuple[Any, Tool] | None:
        """Return the callable of that name with its record."""
        here = self._name_here(name, namespace) if self.namespaces else name
        if here not in self._by_name and not namespace:
            here = offered_name(name)
        if here not in self._by_name:
            return None
        fn, entry = self._by_name[here]
        return fn, entry.built(fn)

    def takes_text(self, name: str, namespace: str | None = None) -> bool:
        found = self.find(name, namespace)
        return found is not None and found[1].free_text is not None

    def _name_here(self, name: str, namespace: str | None) -> str:
        if not namespace and "." in name:
            namespace, _, name = name.partition(".")
        if namespace in self.namespaces:
            return self.namespaces[namespace].get(offered_name(name), "")
        # A tool outside any group may come in the default one, or if deferred in one of its own.
        return name if not namespace or namespace in ("functions", name) else ""


def stated(tools: Tools | None) -> Tools:
    """Refuse None where it must not mean every tool that is registered."""
    if tools is None:
        raise TypeError("tools is required here: list what may run, such as [get_weather].")
    return tools


def is_table(given: Any) -> bool:
    """Whether this maps names to callables."""
    is_mapping = isinstance(given, Mapping) and not callable(given)
    return is_mapping and all(map(callable, given.values())) and not marked_members(given)


def _as_list(tools: Tools | None) -> list[Any]:
    if isinstance(tools, list):
        return tools
    if tools is None:
        return registry.registered()
    if isinstance(tools, (Mapping, Namespace)):
        return [tools]
    if isinstance(tools, str) or not isinstance(tools, Iterable):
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
        remedy = (
            "Pass the functions themselves, not their JSON definitions, or a mapping of names to "
            "functions. To keep a definition, use tool(fn, **definition['function'])."
        )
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
