"""What tracing has found. Nothing here changes it."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property

import libcst as cst

from .code import Code
from .graphs import closure
from .syntax import Function, Node
from .tables import Tables
from .values import (
    ITEMS,
    SESSION,
    Class,
    Const,
    Container,
    Entry,
    Func,
    Instance,
    Part,
    Target,
    Text,
    Unknown,
    Value,
    Values,
    string_of,
)

# These add nothing to a class that could see its fields or call its methods.
_PLAIN_BASES = frozenset({"object", "ABC", "Generic", "Protocol", "NamedTuple", "TypedDict"})
# These neither keep what they are given, nor call it.
_ONLOOKERS = frozenset({
    "print", "len", "isinstance", "callable", "bool", "type", "id", "hasattr", "getattr", "wraps",
    "signature", "getdoc", "get_type_hints",
})  # fmt: skip
# After these, a function's callers are still all in sight.
_PLAIN_DECORATORS = frozenset({
    "staticmethod", "classmethod", "property", "cached_property", "setter", "abstractmethod",
    "wraps", "override", "final", "contextmanager", "asynccontextmanager",
})  # fmt: skip
_RETRYING_PACKAGES = ("tenacity", "backoff", "retry", "retrying", "stamina")


class Facts:
    def __init__(self, code: Code, tables: Tables) -> None:
        self.code, self._tables = code, tables

    # Expressions

    def values(self, node: Node | None) -> Values:
        return self._tables.expressions.get(node, ()) if node else ()

    def strings(self, node: Node | None) -> list[str]:
        return [text for text in map(string_of, self.values(node)) if text is not None]

    def parts(self, node: Node | None) -> list[Part]:
        return [value for value in self.values(node) if isinstance(value, Part)]

    def variable(self, binding: Node) -> Values:
        return self._tables.variables[binding]

    def places(self, value: Value) -> Sequence[Node]:
        """Return the expressions that may hold a value."""
        return self._places.get(value, ())

    def all_values(self) -> Iterable[Value]:
        return self._places.keys()

    def parts_from(self, origin: cst.Call) -> Sequence[Part]:
        return self._parts.get(origin, ())

    def named_constants(self) -> list[tuple[Node, str]]:
        """Return each use of a constant for a notable string, with the string."""
        strings = (value for value in self._places if isinstance(value, Const) and value.origin)
        names = (cst.Name, cst.Attribute)
        return [(c.origin, str(c.value)) for c in strings if isinstance(c.origin, names)]

    def has_overflowed(self, value: Value) -> bool:
        """Whether a value was lost somewhere among too many others."""
        return value in self._tables.overflowed

    # Containers and objects

    def keys(self, holder: Value) -> Sequence[Hashable]:
        return self._tables.keys[holder]

    def stored(self, holder: Value, key: Hashable) -> Values:
        """Return what the project puts under exactly this key, or in this field."""
        return self._tables.items[holder, key]

    def lookup(self, holder: Value, key: Hashable = ITEMS) -> list[Value]:
        """Return what a container may give for a key, or for any."""
        keys = self.keys(holder) if key is ITEMS else (key, ITEMS)
        found = [value for each in keys for value in self.stored(holder, each)]
        if isinstance(holder, Unknown) and holder != SESSION:
            found.append(holder.then(key if isinstance(key, str) else "[]"))
        return found

    def merged(self, holders: Iterable[Value]) -> list[Value]:
        """Return containers, and all that was spread into them."""
        return closure(holders, self._tables.sources.__getitem__)

    def entries(self, holders: Iterable[Value], key: str | None = None) -> list[Entry]:
        found = (entry for holder in self.merged(holders) for entry in self._tables.entries[holder])
        return [entry for entry in dict.fromkeys(found) if key in (None, entry.key)]

    def all_entries(self) -> Iterable[tuple[Value, Entry]]:
        return self._tables.entries.rows()

    def contents(self, values: Iterable[Value]) -> list[Value]:
        """Return values and all that is inside them, at any depth."""
        return closure(values, self._inside)

    def holders(self, values: Iterable[Value]) -> list[Value]:
        """Return values and all that they are inside of, at any depth."""
        return closure(values, lambda value: self._holders.get(value, ()))

    def _inside(self, value: Value) -> Values:
        if isinstance(value, Text):
            return [value.source] if value.source else []
        if isinstance(value, Instance):
            owners: Values = [Instance(cls) for cls in self.lineage(value.node)]
        else:
            owners = [value] if isinstance(value, Container) or value == SESSION else []
        held = [v for owner in owners for key in self.keys(owner) for v in self.stored(owner, key)]
        return held + self._tables.sources[value]

    # Classes

    def bases(self, cls: cst.ClassDef) -> Values:
        return self._tables.bases[cls]

    def lineage(self, cls: cst.ClassDef) -> list[cst.ClassDef]:
        """Return a class and those of its ancestors that are in the project."""
        return closure([cls], lambda c: [b.node for b in self.bases(c) if isinstance(b, Class)])

    def is_exposed(self, cls: cst.ClassDef) -> bool:
        """Whether code that is not traced, such as a base class's, can reach a class's fields."""
        return any(
            {"__getattr__", "__setattr__"} & self.code.opened_by(each).bindings.keys()
            or any(
                not (isinstance(b, Class) or _PLAIN_BASES & set(getattr(b, "names", ())))
                for b in self.bases(each)
            )
            for each in self.lineage(cls)
        )

    # Calls

    def targets(self, node: Node) -> Sequence[Target]:
        """Return what a call, a decorator or the read of a property may run."""
        return self._tables.targets.get(node, ())

    def calls(self) -> Iterable[tuple[Node, Sequence[Target]]]:
        return self._tables.targets.items()

    def callers(self, function: Node) -> Sequence[Node]:
        return self._callers.get(function, ())

    def returns(self, function: Node) -> Values:
        return self._tables.returns[function]

    def has_unseen_callers(self, function: Node) -> bool:
        """Whether a framework, a library or another project may call a function."""
        is_handed_out = function in self._handed_out or function in self._tables.handed_out
        return is_handed_out or not self._is_called(function)

    def runs_at_unseen_times(self, function: Node) -> bool:
        """Whether a function may run other than where the code calls it, as under `map`."""
        return function in self._tables.called_back or self.has_unseen_callers(function)

    def has_escaped(self, value: Value) -> bool:
        """Whether code that is not traced may get hold of a value."""
        return value in self._escaped

    def is_wrapped(self, function: Function) -> bool:
        """Whether a decorator may call a function again, or carry on when it raises."""
        return any(
            not _is_plain_decorator(target.callee)
            for mark in getattr(function, "decorators", ())
            for target in self.targets(mark)
            if target.effect != "enters" or self._tables.wrappers[function]
        )

    def _is_called(self, function: Node) -> bool:
        return any(not self.code.holds(function, call) for call in self.callers(function))

    # Indexes, made once tracing has settled

    @cached_property
    def _places(self) -> Mapping[Value, list[Node]]:
        found = defaultdict(list)
        for node, values in self._tables.expressions.items():
            for value in values:
                found[value].append(node)
        return found

    @cached_property
    def _parts(self) -> Mapping[cst.Call, list[Part]]:
        found = defaultdict(list)
        held = (v.source if isinstance(v, Text) else v for v in self._places)
        for part in dict.fromkeys(value for value in held if isinstance(value, Part)):
            found[part.origin].append(part)
        return found

    @cached_property
    def _holders(self) -> Mapping[Value, list[Value]]:
        found = defaultdict(list)
        for holder in self.contents([*self._places, *(h for h, _ in self._tables.keys.rows())]):
            for value in self._inside(holder):
                found[value].append(holder)
        return found

    @cached_property
    def _callers(self) -> Mapping[Node, list[Node]]:
        found: dict[Node, list[Node]] = defaultdict(list)
        for call, targets in self.calls():
            for function in {t.callee.node: None for t in targets if isinstance(t.callee, Func)}:
                found[function].append(call)
        return found

    @cached_property
    def _escaped(self) -> set[Value]:
        given = [
            value
            for _, targets in self.calls()
            for target in targets
            if target.effect == "unknown" and not _is_onlooker(target.callee)
            for arg in target.args
            for value in arg.values
        ]
        items = self._tables.items.rows()
        stored = [
            v for (holder, _), v in items if isinstance(holder, Unknown) and holder != SESSION
        ]
        returned = [
            value
            for function, value in self._tables.returns.rows()
            if function in self._tables.handed_out or not self._is_called(function)
        ]
        return set(self.contents([*given, *stored, *returned]))

    @cached_property
    def _handed_out(self) -> set[Function]:
        return {value.node for value in self._escaped if isinstance(value, Func)}


def _is_plain_decorator(callee: Value) -> bool:
    return isinstance(callee, Unknown) and not _PLAIN_DECORATORS.isdisjoint(callee.names[-1:])


def _is_onlooker(callee: Value) -> bool:
    return isinstance(callee, Unknown) and (
        not _ONLOOKERS.isdisjoint(callee.names[-1:])
        or _is_plain_decorator(callee)
        or callee.root in _RETRYING_PACKAGES
    )
