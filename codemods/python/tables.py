"""Where the tracer keeps what it learns, and how it knows which statements to run again.

A table maps each key to a *cell*, an ordered set of values. It remembers which statements have
read each cell, and when the cell changes it puts them back on the agenda.

    def show(item):
        print(item)     # reads the cell of `item` in `variables`, which is still empty
    show("hello")       # adds Const("hello") to that cell, so `print(item)` runs again

Dicts whose values are all None serve as ordered sets here, which keeps tracing deterministic.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

import libcst as cst

from .syntax import Function, Node
from .values import (
    ANY,
    ANY_KEY,
    NONE,
    Argument,
    Const,
    Container,
    Entry,
    Library,
    Package,
    Target,
    Text,
    Unknown,
    Value,
    Values,
    source_of,
    string_of,
)

K = TypeVar("K")
V = TypeVar("V")

# Past these many values in one cell, more are not told apart. That keeps tracing finite: in a loop,
# `node = node.parent` would make a longer `Unknown` each time.
_MAX_PLAIN = 8  # constants, or unknowns
_MAX_TEXTS = 16
_MAX_VALUES = 100


class Agenda:
    """The statements that are still to run, and the work done so far."""

    def __init__(self) -> None:
        self.pending: dict[Node, None] = {}
        self.current: Node | None = None
        """The statement that is running, if any."""
        self.work = 0
        """About how many values have been read or written. The tracer's budget limits this."""


class Table(Generic[K, V]):
    """A cell of values for each key. A change to a cell schedules the statements that read it."""

    def __init__(self, agenda: Agenda, widen: Callable[[dict[V, None], V], V] | None = None):
        """`widen` takes a crowded cell and a new value, and returns what to add in its place."""
        self._agenda = agenda
        self._widen = widen
        self._cells: dict[K, dict[V, None]] = {}
        self._readers: dict[K, dict[Node, None]] = {}

    def __getitem__(self, key: K) -> list[V]:
        """Return a cell's values, and note that the running statement depends on them."""
        cell = self._cells.get(key, ())
        if self._agenda.current is not None:
            self._readers.setdefault(key, {})[self._agenda.current] = None
            self._agenda.work += len(cell) + 1
        return list(cell)

    def add(self, key: K, values: Iterable[V]) -> None:
        """Add values to a cell, and schedule its readers if any of them is new."""
        cell = self._cells.setdefault(key, {})
        size_before = len(cell)
        for value in values:
            self._agenda.work += 1
            if value in cell:
                continue
            if self._widen and len(cell) >= _MAX_PLAIN:
                value = self._widen(cell, value)
            cell[value] = None
        if len(cell) > size_before:
            self._schedule_readers(key)

    def discard(self, is_stale: Callable[[V], bool]) -> None:
        """Remove the stale values from every cell, and schedule the readers of those cells."""
        for key, cell in self._cells.items():
            stale = [value for value in cell if is_stale(value)]
            for value in stale:
                del cell[value]
            if stale:
                self._schedule_readers(key)

    def rows(self) -> Iterator[tuple[K, V]]:
        """Yield every value with its key. No statement comes to depend on them."""
        for key, cell in self._cells.items():
            for value in cell:
                yield key, value

    def _schedule_readers(self, key: K) -> None:
        self._agenda.pending |= self._readers.get(key, {})


class Tables:
    """All that one tracer has learnt. A *holder* is a value that others can be stored in."""

    def __init__(self, library: Library) -> None:
        self.library = library
        self.agenda = Agenda()

        # Variables and functions
        self.variables: Table[Node, Value] = Table(self.agenda, self._widen)
        """By the node that binds them: each assignment to a name has a cell of its own."""
        self.globals: Table[tuple[Path, str], Value] = Table(self.agenda, self._widen)
        """What is assigned to a module's variables from outside: `config.model = ...`."""
        self.returns: Table[Node, Value] = Table(self.agenda, self._widen)
        """What each function may return."""
        self.wrappers: Table[Function, Function] = Table(self.agenda)
        """For a decorated function, the wrappers that pass calls straight through to it."""

        # Holders
        self.items: Table[tuple[Value, Hashable], Value] = Table(self.agenda, self._widen)
        """What a container holds under a key, or an object in a field."""
        self.keys: Table[Value, Hashable] = Table(self.agenda)
        """The keys that each holder has in `items`."""
        self.entries: Table[Value, Entry] = Table(self.agenda)
        """The places in the source that spell out those keys."""
        self.merged_from: Table[Value, Value] = Table(self.agenda, self._widen)
        """Whose contents each container has taken over: `defaults`, for `{**defaults}`."""

        # Classes and modules
        self.bases: Table[cst.ClassDef, Value] = Table(self.agenda, self._widen)
        self.subclasses: Table[cst.ClassDef, cst.ClassDef] = Table(self.agenda)
        self.star_imports: Table[Path, Package | Unknown] = Table(self.agenda)
        """For each file, the modules in its `from module import *`."""
        self.loaded: Table[Path, bool] = Table(self.agenda)
        """`[True]` for a loaded file. It is a table so that imports run again when one arrives."""

        # Plain records, on which no statement depends
        self.expressions: dict[Node, Values] = {}
        """The values that each expression had when its statement last ran."""
        self.targets: dict[Node, list[Target]] = {}
        """What each call, decorator or read of a property may run."""
        self.callbacks: set[Node] = set()
        """The functions that `map` and its kin call, with known values but at unknown times."""
        self.called_from_unloaded_files: set[Node] = set()
        """The functions that files which are not loaded may call."""
        self.overflowed: set[Value] = set()
        """What became unknown somewhere, because too many others met there."""

    def store(self, holder: Value, key: Hashable, values: Values) -> None:
        """Record `holder[key] = value`, or the same for a field."""
        self.keys.add(holder, [key])
        self.items.add((holder, key), values)

    def store_keywords(self, holder: Value, args: Iterable[Argument]) -> None:
        """Store a call's `key=value` and `**options` arguments in a dict, and skip the others."""
        for arg, values in args:
            if arg is None:
                continue
            if arg.keyword:
                key = arg.keyword.value
                self.store(holder, key, values)
                self.entries.add(holder, [Entry(key, arg, arg.keyword, arg.value)])
            elif arg.star == "**":
                self.copy_items(holder, values)

    def copy_items(self, holder: Value, sources: Values) -> None:
        """Store in a container all that the containers and unknowns among `sources` hold.

        String keys are kept, and positions are not. `Members.merge` takes any kind of source.
        """
        others = [v for v in sources if isinstance(v, (Container, Unknown)) and v != holder]
        self.merged_from.add(holder, others)
        for source in others:
            for key in self.keys[source]:
                new_key = key if isinstance(key, str) else ANY_KEY
                self.store(holder, new_key, self.items[source, key])
            if isinstance(source, Unknown):
                self.store(holder, ANY_KEY, [source.with_step("[]")])

    def forget_unknowns(self, roots: set[Hashable]) -> None:
        """Drop the unknowns with these roots: they stood in for files or callers now traced."""
        if not roots:
            return

        def is_stale(value: Value) -> bool:
            return isinstance(value, Unknown) and value.root in roots

        self.variables.discard(is_stale)
        self.globals.discard(is_stale)
        self.returns.discard(is_stale)
        self.items.discard(is_stale)
        self.merged_from.discard(is_stale)
        self.bases.discard(is_stale)

    def _widen(self, cell: dict[Value, None], value: Value) -> Value:
        """Return the value if the cell has room for it, and otherwise a vaguer one."""
        if self._is_plain(value) and _count_of_type(cell, type(value)) >= _MAX_PLAIN:
            return _blur(value)

        if isinstance(value, Text):
            if _count_of_type(cell, Text) < _MAX_TEXTS:
                return value
            self.overflowed.add(source_of(value))
            return Text()

        if len(cell) < _MAX_VALUES:
            return value
        self.overflowed.add(value)
        return ANY

    def _is_plain(self, value: Value) -> bool:
        """Whether a value is an unknown, or a constant other than None and the notable strings."""
        if isinstance(value, Unknown):
            return True
        if not isinstance(value, Const) or value == NONE:
            return False
        text = string_of(value)
        return not (text and self.library.is_notable(text))


def _count_of_type(values: Iterable[Value], value_type: type) -> int:
    return sum(type(value) is value_type for value in values)


def _blur(value: Value) -> Value:
    """Return a vaguer value, which stands for this constant or unknown and for others like it."""
    if isinstance(value, Unknown) and isinstance(value.root, Path):
        # The file may yet be loaded, and `forget_unknowns` then finds this by its root.
        return Unknown((value.root, "?"))
    if string_of(value) is not None:
        return Text()
    return ANY
