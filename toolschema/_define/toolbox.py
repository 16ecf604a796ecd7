"""Turn the `tools` argument into an allow-list of callables by name."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from .._errors import DefinitionError
from .._limits import NAME, distinct_name, offered_name
from . import registry
from .cache import Entry, entry_of
from .layers import is_marked, own_mark
from .settings import label

if TYPE_CHECKING:
    from .tool import Group, Selection, Tool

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
            elif is_function_table(given):
                for name, fn in given.items():
                    self._add(fn, entry_of(fn).under(name))
            else:
                for fn in callables_in(given):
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

    def only(self, selection: Selection) -> Toolbox:
        """Return a toolbox of just the selected tools."""
        kept: set[str] = set()
        for name, group in selection.tools:
            kept.add(self._name_here(name, group) if self.namespaces else name)
        for group, wanted in selection.namespaces:
            for own_name, name_here in self.namespaces.get(group, {}).items():
                if not wanted or own_name in wanted:
                    kept.add(name_here)
        return self.without(self._by_name.keys() - kept)

    def without(self, names: Container[str]) -> Toolbox:
        """Return a toolbox of all but the tools that have these `names()`."""
        rest = Toolbox([self])
        rest._by_name = {name: found for name, found in self._by_name.items() if name not in names}
        return rest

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


def require_tools(tools: Tools | None) -> Tools:
    """Refuse None where it must not mean every tool that is registered."""
    if tools is None:
        raise TypeError("tools is required here: list what may run, such as [get_weather].")
    return tools


def is_function_table(given: Any) -> bool:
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


def callables_in(entry: Any) -> list[Any]:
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


# A named group of tools, and the single names that its members have where an API has no groups.


class Namespace:
    def __init__(self, group: Group, entries: list[tuple[Any, Entry]]) -> None:
        self.group = group
        self.members = [(fn, Member(group, entry)) for fn, entry in entries]

    def __repr__(self) -> str:
        return f"namespace({self.group.name!r})"


class Member:
    """Like an `Entry`, for a tool in a namespace."""

    def __init__(self, group: Group, entry: Entry, taken: Container[str] = ()) -> None:
        self.group, self.entry = group, entry
        self.tool: Tool | None = None
        self.name = flat_name(group.name, entry.name, taken)

    def built(self, fn: Any) -> Tool:
        if self.tool is None:
            from dataclasses import replace  # not at the top, which a program's start pays for

            own = self.entry.built(fn)
            self.tool = replace(own, name=self.name, group=self.group, name_in_group=own.name)
        return self.tool


def flat_name(group: str, own: str, taken: Container[str] = ()) -> str:
    name = f"{group}__{own}"
    is_ambiguous = "__" in f"{group}_"  # a__b with c would be taken for a with b__c
    if is_ambiguous or name in taken or not NAME.fullmatch(name):
        return distinct_name(f"{group}.{own}", taken)
    return name


# `namespace`: tools in a named group.


def namespace(name: str, tools: Tools, *, description: str, defer: bool = False) -> Namespace:
    """Group tools under a name. Give the group among `tools`.

    Args:
        description: What the group is for. With `defer`, it is all that the model sees at first.
        defer: On Responses, leave the definitions out of the prompt until the model searches.
    """
    from .tool import Group  # not at the top, which a program's start pays for

    if not isinstance(name, str) or not NAME.fullmatch(name):
        raise DefinitionError(
            f"A namespace's name is 1 to 64 ASCII letters, digits, '_' or '-', not {name!r:.80}."
        )
    if not isinstance(description, str) or not description.strip():
        raise DefinitionError(f"The namespace {name} needs a description. Say what it is for.")
    if tools is None:
        raise TypeError("tools is required here: list the group's members, such as [get_weather].")
    box = Toolbox(tools)
    if box.namespaces:
        raise DefinitionError(f"The namespace {name} holds another. List them side by side.")
    return Namespace(Group(name, description, bool(defer)), box.entries())
