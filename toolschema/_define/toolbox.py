"""Turn the `tools` argument into a `Toolbox`: the callables that may run, by name.

[weather, Order]                                     functions and models
[shop, billing]                                      objects and modules with @tool members
{"add": plus}                                        a mapping of names to functions
[namespace("crm", [lookup], description="...")]      a named group
None                                                 every module-level @tool
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from .._errors import DefinitionError
from .._limits import NAME, legal_alias_of, make_distinct_name
from . import registry
from .cache import Entry, entry_of
from .layers import is_marked, own_mark_of
from .settings import label_of

if TYPE_CHECKING:
    from .tool import Group, Selection, Tool

Tools = Iterable[Any] | Mapping[str, Any]


class Toolbox:
    """What may run, as it stood when this was made: later edits to the list change nothing."""

    def __init__(self, tools: Tools | None) -> None:
        self._by_name: dict[str, tuple[Any, Entry | Member]] = {}
        """Each callable with its cache entry, which builds the `Tool` on first use."""
        self.namespaces: dict[str, dict[str, str]] = {}
        """Each namespace's members, with their flat names: `{"crm": {"find": "crm__find"}}`."""
        groups: list[Namespace] = []
        for given in _as_list(tools):
            if isinstance(given, FunctionType):
                self._add_tool(given, entry_of(given))
            elif isinstance(given, Namespace):
                if given not in groups:
                    groups.append(given)
            elif isinstance(given, Toolbox):  # a snapshot that is used many times
                self._by_name |= given._by_name
                self.namespaces |= given.namespaces
            elif is_function_table(given):
                for name, fn in given.items():
                    self._add_tool(fn, entry_of(fn).rename(name))
            else:
                for fn in callables_in(given):
                    self._add_tool(fn, entry_of(fn))
        for group in groups:  # last, so that a tool outside them always keeps its name
            self._add_namespace(group)

    def _add_tool(self, fn: Any, entry: Entry) -> None:
        first, _ = self._by_name.setdefault(entry.legal_name, (fn, entry))
        if first is not fn and first != fn:
            raise DefinitionError(
                f"Two tools are named {entry.name!r}: {label_of(first)} and {label_of(fn)}. "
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
            names[member.entry.legal_name] = member.name

    def names(self) -> list[str]:
        """Return the names by which a model calls the tools, where an API has no namespaces."""
        return list(self._by_name)

    def entries(self) -> list[tuple[Any, Any]]:
        """Return each callable with its `Entry` or `Member`, building nothing."""
        return list(self._by_name.values())

    def tools(self) -> list[Tool]:
        """Return every tool's record."""
        return [entry.get_tool(fn) for fn, entry in self._by_name.values()]

    def only(self, selection: Selection) -> Toolbox:
        """Return a toolbox of just the selected tools."""
        kept: set[str] = set()
        for name, group in selection.tools:
            kept.add(self._key_of(name, group) if self.namespaces else name)
        for group, wanted in selection.namespaces:
            for own_name, flat_name in self.namespaces.get(group, {}).items():
                if not wanted or own_name in wanted:
                    kept.add(flat_name)
        return self.without(self._by_name.keys() - kept)

    def without(self, names: Container[str]) -> Toolbox:
        """Return a toolbox of all but the tools that have these `names()`."""
        rest = Toolbox([self])
        rest._by_name = {name: found for name, found in self._by_name.items() if name not in names}
        return rest

    def find(self, name: str, namespace: str | None = None) -> tuple[Any, Tool] | None:
        """Return the callable of that name with its record."""
        key = self._key_of(name, namespace) if self.namespaces else name
        if key not in self._by_name and not namespace:
            key = legal_alias_of(name)
        if key not in self._by_name:
            return None
        fn, entry = self._by_name[key]
        return fn, entry.get_tool(fn)

    def takes_text(self, name: str, namespace: str | None = None) -> bool:
        """Whether this names a free-text tool."""
        found = self.find(name, namespace)
        return found is not None and found[1].free_text is not None

    def _key_of(self, name: str, namespace: str | None) -> str:
        """Return the key in `_by_name` that a call means, or "" if its namespace has no such tool.

        The name "lookup" in the namespace "crm", and the name "crm.lookup", give "crm__lookup".
        """
        if not namespace and "." in name:
            namespace, _, name = name.partition(".")
        if namespace in self.namespaces:
            return self.namespaces[namespace].get(legal_alias_of(name), "")
        # A call may name a namespace for a tool that has none: the default one, "functions", or
        # for a deferred tool one that has the name of the tool.
        return name if not namespace or namespace in ("functions", name) else ""


def require_tools(tools: Tools | None) -> Tools:
    """Refuse None where it must not mean every tool that is registered."""
    if tools is None:
        raise TypeError("tools is required here: list what may run, such as [get_weather].")
    return tools


def is_function_table(given: Any) -> bool:
    """Whether this maps names to callables."""
    is_mapping = isinstance(given, Mapping) and not callable(given)
    return is_mapping and all(map(callable, given.values())) and not find_marked_members(given)


def callables_in(item: Any) -> list[Any]:
    """Return what one item of `tools` stands for: itself, or its `@tool` members."""
    if isinstance(item, (FunctionType, MethodType, partial)) or own_mark_of(item):
        return [item]
    if members := find_marked_members(item):
        return members
    if callable(item):
        return [item]
    remedy = "Pass functions, pydantic models, or objects and modules that have @tool members."
    if isinstance(item, Mapping):
        remedy = (
            "Pass the functions themselves, not their JSON definitions, or a mapping of names to "
            "functions. To keep a definition, use tool(fn, **definition['function'])."
        )
    raise DefinitionError(f"{item!r:.80} is not a tool and has no @tool members. {remedy}")


def find_marked_members(holder: Any) -> list[Any]:
    """Return an object's or a module's tools in definition order, running none of its code."""
    cls = holder if isinstance(holder, type) else type(holder)
    dicts: list[Any] = [vars(base) for base in reversed(cls.__mro__[:-1])]  # all but `object`
    if not isinstance(holder, type):
        dicts.append(getattr(holder, "__dict__", {}))
    # A base class's mark counts, so an override is a tool too.
    marked = {}
    for attributes in dicts:
        for name, member in list(attributes.items()):
            if name != "__wrapped__" and is_marked(member):
                marked[name] = member
    if isinstance(holder, ModuleType):
        # Only the registry knows a tool that a decorator hides completely.
        return [*marked.values(), *registry.list_tools(vars(holder))]
    marked.pop("__call__", None)
    if isinstance(holder, type) and any(isinstance(m, FunctionType) for m in marked.values()):
        raise DefinitionError(
            f"{label_of(holder)} has @tool methods that need an instance. "
            f"Pass {holder.__name__}(...) instead of the class."
        )
    members = [getattr(holder, name, None) for name in marked]
    return [member for member in members if callable(member)]


def _as_list(tools: Tools | None) -> list[Any]:
    """Return the items of a `tools` argument."""
    if isinstance(tools, list):
        return tools
    if tools is None:
        return registry.list_tools()
    if isinstance(tools, (Mapping, Namespace)):
        return [tools]
    if isinstance(tools, str) or not isinstance(tools, Iterable):
        raise TypeError(f"tools must be a list, such as [get_weather], not {tools!r:.80}.")
    if isinstance(tools, (set, frozenset)):  # their order changes from run to run
        return sorted(tools, key=label_of)
    return list(tools)


# Namespaces


def namespace(name: str, tools: Tools, *, description: str, defer: bool = False) -> Namespace:
    """Group tools under a name.

    The Responses API has namespaces. On the others, each member is named `name__member`, with a
    digest added if that would be too long or ambiguous.

    Args:
        name: 1 to 64 ASCII letters, digits, "_" or "-".
        tools: The members, in any form that `schemas` takes.
        description: What the group is for. With `defer`, it is all that the model sees at first.
        defer: On Responses, leave the definitions out of the prompt until the model searches.

    Returns:
        The group, to be listed among `tools`.

    Raises:
        DefinitionError: The name is not legal, the description is empty, or a member is not
            callable, shares its name with another, or is itself a namespace.
        TypeError: `tools` is None, or is not a collection.

    Example:
        >>> from toolschema import namespace, schemas
        >>> def lookup(email: str):
        ...     '''Find a customer.'''
        >>> crm = namespace("crm", [lookup], description="Customer records.")
        >>> [group] = schemas([crm], api="responses")
        >>> group["name"], [member["name"] for member in group["tools"]]
        ('crm', ['lookup'])
        >>> schemas([crm])[0]["function"]["name"]
        'crm__lookup'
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


class Namespace:
    """A named group of tools, as `namespace(...)` returns it."""

    def __init__(self, group: Group, entries: list[tuple[Any, Entry]]) -> None:
        self.group = group
        self.members = [(fn, Member(group, entry)) for fn, entry in entries]

    def __repr__(self) -> str:
        return f"namespace({self.group.name!r})"


class Member:
    """Like an `Entry`, for a tool in a namespace."""

    def __init__(self, group: Group, entry: Entry, taken: Container[str] = ()) -> None:
        self.group = group
        self.entry = entry
        self.tool: Tool | None = None
        self.name = flat_name_of(group.name, entry.name, taken)

    def get_tool(self, fn: Any) -> Tool:
        """Return the tool's record, under its flat name."""
        if self.tool is None:
            from dataclasses import replace  # not at the top, which a program's start pays for

            own = self.entry.get_tool(fn)
            self.tool = replace(own, name=self.name, group=self.group, name_in_group=own.name)
        return self.tool


def flat_name_of(group: str, own: str, taken: Container[str] = ()) -> str:
    """Return a member's name where an API has no namespaces, such as `crm__lookup`."""
    name = f"{group}__{own}"
    # The group a__b with c would be taken for a with b__c, and a_ with b for a with _b.
    is_ambiguous = "__" in f"{group}_"
    if is_ambiguous or name in taken or not NAME.fullmatch(name):
        return make_distinct_name(f"{group}.{own}", taken)
    return name
