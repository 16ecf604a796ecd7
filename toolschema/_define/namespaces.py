"""A named group of tools, and the single names that its members have where an API has no groups."""

from __future__ import annotations

import re
from collections.abc import Container
from typing import TYPE_CHECKING, Any

from .._limits import NAME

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


def offered_name(name: str) -> str:
    """Return the name, or an alias for one such as `files.read`, which no API takes."""
    needs_alias = isinstance(name, str) and name and not NAME.fullmatch(name)
    return distinct_name(name, ()) if needs_alias else name


def legal_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def distinct_name(name: str, taken: Container[str]) -> str:
    """Return a legal name that stands for this one, the same in every run."""
    from hashlib import sha256

    digest = name
    while True:
        digest = sha256(digest.encode(errors="replace")).hexdigest()
        legal = legal_name(name)
        short = legal if len(legal) <= 55 else legal[:20] + "_" + legal[-34:]
        if (made := f"{short}_{digest[:8]}") not in taken:
            return made
