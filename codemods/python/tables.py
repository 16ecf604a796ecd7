"""Where the tracer keeps what it learns. Adding to a table runs again whatever has read it."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import Generic, TypeVar

import libcst as cst

from .syntax import Function, Node
from .values import (
    ANY,
    ITEMS,
    Const,
    Container,
    Entry,
    Given,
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

# Past these many values in one place, more are not told apart. That keeps tracing finite.
_MAX_PLAIN = 8  # constants, or unknowns
_MAX_TEXTS = 16
_MAX_VALUES = 100


class Agenda:
    """The statements that are still to run, and the work done so far."""

    def __init__(self) -> None:
        self.pending: dict[Node, None] = {}
        self.current: Node | None = None
        self.work = 0


class Table(Generic[K, V]):
    def __init__(self, agenda: Agenda, widen: Callable[[dict[V, None], V], V] | None = None):
        self._agenda, self._widen = agenda, widen
        self._cells: dict[K, dict[V, None]] = {}
        self._readers: dict[K, dict[Node, None]] = {}

    def __getitem__(self, key: K) -> list[V]:
        cell = self._cells.get(key, ())
        if self._agenda.current is not None:
            self._readers.setdefault(key, {})[self._agenda.current] = None
            self._agenda.work += len(cell) + 1
        return list(cell)

    def add(self, key: K, values: Iterable[V]) -> None:
        cell = self._cells.setdefault(key, {})
        size = len(cell)
        for value in values:
            self._agenda.work += 1
            if value not in cell:
                is_crowded = len(cell) >= _MAX_PLAIN
                cell[self._widen(cell, value) if self._widen and is_crowded else value] = None
        if len(cell) > size:
            self._agenda.pending |= self._readers.get(key, {})

    def discard(self, is_stale: Callable[[V], bool]) -> None:
        for key, cell in self._cells.items():
            for value in [value for value in cell if is_stale(value)]:
                del cell[value]
                self._agenda.pending |= self._readers.get(key, {})

    def rows(self) -> Iterator[tuple[K, V]]:
        return ((key, value) for key, cell in self._cells.items() for value in cell)


class Tables:
    def __init__(self, library: Library) -> None:
        self.library, self.agenda = library, Agenda()
        agenda, widen = self.agenda, self._widened
        self.variables: Table[Node, Value] = Table(agenda, widen)
        """By the node that binds them."""
        self.globals: Table[tuple[Path, str], Value] = Table(agenda, widen)
        """What other modules assign to a module's variables."""
        self.returns: Table[Node, Value] = Table(agenda, widen)
        self.items: Table[tuple[Value, Hashable], Value] = Table(agenda, widen)
        """What a container holds under a key, or an object in a field."""
        self.keys: Table[Value, Hashable] = Table(agenda)
        self.entries: Table[Value, Entry] = Table(agenda)
        self.sources: Table[Value, Value] = Table(agenda, widen)
        """The containers whose contents a container has taken over."""
        self.bases: Table[cst.ClassDef, Value] = Table(agenda, widen)
        self.subclasses: Table[cst.ClassDef, cst.ClassDef] = Table(agenda)
        self.wrappers: Table[Function, Function] = Table(agenda)
        self.stars: Table[Path, Package | Unknown] = Table(agenda)
        """What a module imports everything from."""
        self.loaded: Table[Path, bool] = Table(agenda)
        self.expressions: dict[Node, Values] = {}
        self.targets: dict[Node, list[Target]] = {}
        self.called_back: set[Node] = set()
        """The functions that `map` and its kin call, with known values but at unknown times."""
        self.handed_out: set[Node] = set()
        """The functions that files which are not loaded may call."""
        self.overflowed: set[Value] = set()
        """What became unknown somewhere, because too many others met there."""

    def _widened(self, cell: dict[Value, None], value: Value) -> Value:
        if isinstance(value, (Const, Unknown)):
            text = string_of(value)
            is_kept = value == Const(None) or (text and self.library.is_notable(text))
            if not is_kept and sum(type(v) is type(value) for v in cell) >= _MAX_PLAIN:
                # A file that may yet be loaded is remembered, so that it can be forgotten then.
                if isinstance(value, Unknown) and isinstance(value.root, Path):
                    return Unknown((value.root, "?"))
                return ANY if text is None else Text()
        is_text = isinstance(value, Text)
        if sum(type(v) is Text for v in cell) < _MAX_TEXTS if is_text else len(cell) < _MAX_VALUES:
            return value
        self.overflowed.add(source_of(value))
        return Text() if is_text else ANY

    def forget(self, roots: set[Hashable]) -> None:
        """Drop the unknowns that stood in for files or callers which are now traced."""
        tables = (self.variables, self.globals, self.returns, self.items, self.sources, self.bases)
        for table in tables if roots else ():
            table.discard(lambda value: isinstance(value, Unknown) and value.root in roots)

    def put(self, holder: Value, key: Hashable, values: Values) -> None:
        self.keys.add(holder, [key])
        self.items.add((holder, key), values)

    def spread(self, target: Value, sources: Values) -> None:
        """Note that a dict takes over the keys of others, or a list their items."""
        sources = [v for v in sources if isinstance(v, (Container, Unknown)) and v != target]
        self.sources.add(target, sources)
        for source in sources:
            for key in self.keys[source]:
                self.put(target, key if isinstance(key, str) else ITEMS, self.items[source, key])
            if isinstance(source, Unknown):
                self.put(target, ITEMS, [source.then("[]")])

    def put_keywords(self, holder: Value, args: Iterable[Given]) -> None:
        for arg, values in args:
            if arg and arg.keyword:
                self.put(holder, arg.keyword.value, values)
                self.entries.add(holder, [Entry(arg.keyword.value, arg, arg.keyword, arg.value)])
            elif arg and arg.star == "**":
                self.spread(holder, values)
