"""Cache each callable's `Tool`, without changing the callable or keeping it alive."""

from __future__ import annotations

from collections import OrderedDict
from types import MethodType
from typing import TYPE_CHECKING, Any

from .._limits import legal_alias_of
from .layers import class_of, find_held, find_reachable, is_marked, layers_of, own_mark_of
from .settings import name_of

if TYPE_CHECKING:
    from .tool import Tool

MAX_ENTRIES = 1024

# Keyed by identity, since a callable need not be hashable. Two threads that miss together
# both build and store equal values, so no lock is needed.
_entries: OrderedDict[object, Entry] = OrderedDict()
_marks_made = 0


def tool_of(fn: Any) -> Tool:
    """Return a callable's record."""
    return entry_of(fn).get_tool(fn)


def entry_of(fn: Any) -> Entry:
    """Return a callable's entry. That finds its name, and builds nothing."""
    owners = _owners_of(fn)
    key = tuple(map(id, owners)) if isinstance(fn, MethodType) else id(fn)
    now = _marks_made  # read first, as another thread may make a mark meanwhile
    entry = _entries.get(key)
    if entry is None or (entry.checked_at != now and _is_outdated(entry)):
        entry = Entry(name_of(fn))
        _store_entry(key, entry, owners, fn)
    entry.checked_at = now
    return entry


def note_mark() -> None:
    """Say that `@tool` has marked something, which may outdate what is cached."""
    global _marks_made
    _marks_made += 1


class Entry:
    """A callable's name, and its record once that has been needed."""

    __slots__ = ("checked_at", "legal_name", "name", "renamed", "tool", "unmarked", "watchers")

    def __init__(self, name: str) -> None:
        self.checked_at = _marks_made
        """How many marks had been made when this was last known to be current."""
        self.name = name
        self.legal_name = legal_alias_of(name)
        """The name that a request has, which differs for one such as `files.read`."""
        self.renamed: dict[str, Entry] = {}
        self.tool: Tool | None = None
        self.unmarked: list[Any] = []
        """Weak references to what it was read from. A mark on any of them outdates it."""
        self.watchers: list[Any] = []
        """Weak references to its owners, which drop it from the cache when one of them goes."""

    def get_tool(self, fn: Any) -> Tool:
        """Return the record, building it on first use."""
        if self.tool is None:
            from .build import build_tool  # which loads pydantic

            self.tool = build_tool(fn, self.name)
        return self.tool

    def rename(self, name: str) -> Entry:
        """Return the entry of the same callable, as a mapping such as `{"add": plus}` names it."""
        if name == self.name:
            return self
        if len(self.renamed) >= MAX_ENTRIES:
            self.renamed = {}
        return self.renamed.get(name) or self.renamed.setdefault(name, Entry(name))


def _is_outdated(entry: Entry) -> bool:
    return any(own_mark_of(reference()) for reference in entry.unmarked)


def _owners_of(fn: Any) -> list[Any]:
    """Return the objects that decide what is built, and so how long it holds."""
    if not isinstance(fn, MethodType):
        return [fn]
    # A method is a new object on each access. Instances share a record, unless they wrap tools.
    owners = [fn.__func__, class_of(fn)]
    for held in find_held(fn):
        if any(is_marked(chain[0]) for chain in find_reachable(layers_of(held))):
            owners.append(held)
    return owners


def _store_entry(key: object, entry: Entry, owners: list[Any], fn: Any) -> None:
    from weakref import ref

    def drop(_: object, entries: dict[Any, Any] = _entries) -> None:  # globals go at exit
        entries.pop(key, None)

    try:
        entry.watchers = [ref(owner, drop) for owner in owners]
    except TypeError:  # no weak references, so it is built each time
        return
    sources = []
    for chain in find_reachable(layers_of(fn)):
        sources += chain
    if isinstance(fn, type):
        sources += fn.__mro__
    for source in sources:
        if type(source).__weakrefoffset__ and not own_mark_of(source):
            entry.unmarked.append(ref(source))
    _entries[key] = entry
    # A record can refer to its own callable through a type, and then only this frees it.
    while len(_entries) > MAX_ENTRIES:
        _entries.popitem(last=False)
