"""A named group of tools, and the single names that its members have where an API has no groups."""

from __future__ import annotations

import re
from collections.abc import Container
from dataclasses import replace
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from .._errors import DefinitionError
from .._limits import NAME
from .tool import Group, Tool

if TYPE_CHECKING:
    from .cache import Entry
    from .toolbox import Tools


def namespace(name: str, tools: Tools, *, description: str, defer: bool = False) -> Namespace:
    """Group tools under a name. Give the group among `tools`.

    Args:
        description: What the group is for. With `defer`, it is all that the model sees at first.
        defer: On Responses, leave the definitions out of the prompt until the model searches.
    """
    from .toolbox import Toolbox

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
            own = self.entry.built(fn)
            self.tool = replace(own, name=self.name, group=self.group, name_in_group=own.name)
        return self.tool


def flat_name(group: str, own: str, taken: Container[str] = ()) -> str:
    name = f"{group}__{own}"
    is_ambiguous = "__" in f"{group}_"  # a__b with c would be taken for a with b__c
    if is_ambiguous or name in taken or not NAME.fullmatch(name):
        return distinct_name(f"{group}.{own}", taken)
    return name


def legal_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def distinct_name(name: str, taken: Container[str]) -> str:
    """Return a legal name that stands for this one, the same in every run."""
    digest = name
    while True:
        digest = sha256(digest.encode(errors="replace")).hexdigest()
        legal = legal_name(name)
        short = legal if len(legal) <= 55 else legal[:20] + "_" + legal[-34:]
        if (made := f"{short}_{digest[:8]}") not in taken:
            return made
