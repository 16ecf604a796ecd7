"""Remember what was built for each callable, without marking it or keeping it alive."""

from __future__ import annotations

from collections import OrderedDict
from types import MethodType
from typing import TYPE_CHECKING, Any

from .layers import class_of, held_by, is_marked, layers_of, own_mark, reach
from .settings import name_of

if TYPE_CHECKING:
    from .tool import Tool

MAX_ENTRIES = 1024


class Entry:
    """A callable's name, and its record once that has been needed."""

    __slots__ = ("checked_at", "name", "renamed", "tool", "unmarked", "watchers")

    def __init__(self, name: str) -> None:
        self.checked_at = _marks_made
        self.name = name
        self.renamed: dict[str, Entry] = {}
        self.tool: Tool | None = None
        self.unmarked: list[Any] = []
        """Weak references to what it was read from. A mark on any of them outdates it."""
        self.watchers: list[Any] = []

    def built(self, fn: Any) -> Tool:
        if self.tool is None:
            from .build import build

            self.tool = build(fn, self.name)
        return self.tool

    def under(self, name: str) -> Entry:
        """Return the entry of the same callable, as a mapping names it."""
        if name == self.name:
            return self
        if len(self.renamed) >= MAX_ENTRIES:
            self.renamed = {}
        return self.renamed.get(name) or self.renamed.setdefault(name, Entry(name))


# Keyed by identity, since a callable need not be hashable. Two threads that miss together
# both build and store equal values, so no lock is needed.
_entries: OrderedDict[object, Entry] = OrderedDict()
_marks_made = 0


def note_mark() -> None:
    global _marks_made
    _marks_made += 1


def tool_of(fn: Any) -> Tool:
    return entry_of(fn).built(fn)


def entry_of(fn: Any) -> Entry:
    owners = _owners(fn)
    key = tuple(map(id, owners)) if isinstance(fn, MethodType) else id(fn)
    entry, now = _entries.get(key), _marks_made
    if entry is None or (entry.checked_at != now and any(own_mark(r()) for r in entry.unmarked)):
        entry = Entry(name_of(fn))
        _remember(key, entry, owners, fn)
    entry.checked_at = now
    return entry


def _owners(fn: Any) -> list[Any]:
    """Return the objects that decide what is built, and so how long it holds."""
    if not isinstance(fn, MethodType):
        return [fn]
    # A method is a new object on each access. Instances share a record, unless they wrap tools.
    wrapped = [v for v in held_by(fn) if any(is_marked(c[0]) for c in reach(layers_of(v)))]
    return [fn.__func__, class_of(fn), *wrapped]


def _remember(key: object, entry: Entry, owners: list[Any], fn: Any) -> None:
    from weakref import ref

    def drop(_: object, entries: dict[Any, Any] = _entries) -> None:  # globals go at exit
        entries.pop(key, None)

    try:
        entry.watchers = [ref(owner, drop) for owner in owners]
    except TypeError:  # no weak references, so it is built each time
        return
    read = [layer for chain in reach(layers_of(fn)) for layer in chain]
    read += fn.__mro__ if isinstance(fn, type) else ()
    entry.unmarked = [ref(x) for x in read if type(x).__weakrefoffset__ and not own_mark(x)]
    _entries[key] = entry
    # A record can refer to its own callable through a type, and then only this frees it.
    while len(_entries) > MAX_ENTRIES:
        _entries.popitem(last=False)
