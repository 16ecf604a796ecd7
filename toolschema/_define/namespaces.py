"""A named group of tools, and the single names that its members have where an API has no groups."""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING, Any

from .._limits import NAME
from .legal_names import distinct_name

if TYPE_CHECKING:
    from .cache import Entry
    from .tool import Group, Tool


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
