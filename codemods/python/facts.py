"""Questions about what tracing has found. Nothing here changes it.

    1  def ask(city, **options):
    2      body = {"city": city, **options}
    3      return mail.send(body)
    4  ask("Oslo", days=2)
    5  ask("Rome")

Here `mail` is an outside package. Below, `<city>` is a node of the tree, BODY is the `Container`
that line 2 makes, and OPTIONS is the one in `**options`. values.py explains the kinds of value.

    From a node to values
        values(<city, line 2>)      [Const("Oslo"), Const("Rome")]
        strings(<city, line 2>)     ["Oslo", "Rome"]
        returns(<def ask>)          [Unknown(("mail", "send", <the call>))]

    From a value to nodes
        expressions_of(BODY)        [<the dict, line 2>, <body, line 3>]
        entries([BODY], "days")     [the Entry for <days=2>]

    Into containers, and out of them
        keys(BODY)                  ["city", "days"]
        lookup(BODY, "days")        [Const(2)]
        with_merged_sources([BODY]) [BODY, OPTIONS]
        contents([BODY])            [BODY, Const("Oslo"), Const("Rome"), Const(2), OPTIONS]
        holders([Const(2)])         [Const(2), OPTIONS, BODY]

    Calls
        targets(<ask("Rome")>)      [Target("enters", Func(<def ask>), ...)]
        callers(<def ask>)          [<the call, line 4>, <the call, line 5>]
        has_escaped(BODY)           True, since `mail.send` is not traced

Every answer is about what may happen on some run, at some time: BODY has the key "days" although
line 5 passes none. The indexes are built on first use, so the tracer hands out a new `Facts` each
time that it has learnt more.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property

import libcst as cst

from .code import Code
from .graphs import reachable_from
from .syntax import Function, Node
from .tables import Tables
from .values import (
    ANY_KEY,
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
    source_of,
    string_of,
)

# These add nothing to a class that could see its fields or call its methods.
_PLAIN_BASES = frozenset({"object", "ABC", "Generic", "Protocol", "NamedTuple", "TypedDict"})
# These neither keep what they are given, nor call it.
_INSPECTING_FUNCTIONS = frozenset({
    "print", "len", "isinstance", "callable", "bool", "type", "id", "hasattr", "getattr", "wraps",
    "signature", "getdoc", "get_type_hints",
})  # fmt: skip
# After these, a function's callers are still all in sight.
_PLAIN_DECORATORS = frozenset({
    "staticmethod", "classmethod", "property", "cached_property", "setter", "abstractmethod",
    "wraps", "override", "final", "contextmanager", "asynccontextmanager",
})  # fmt: skip
# Their decorators call a function again, but only with the arguments of a call that is in sight.
_RETRYING_PACKAGES = ("tenacity", "backoff", "retry", "retrying", "stamina")


class Facts:
    def __init__(self, code: Code, tables: Tables) -> None:
        self.code = code
        self._tables = tables

    # Expressions

    def values(self, node: Node | None) -> Values:
        """Return all that an expression may evaluate to. For None, that is nothing."""
        if node is None:
            return ()
        return self._tables.expressions.get(node, ())

    def strings(self, node: Node | None) -> list[str]:
        """Return the literal strings among an expression's values. It may have other values too."""
        texts = map(string_of, self.values(node))
        return [text for text in texts if text is not None]

    def parts(self, node: Node | None) -> list[Part]:
        """Return the `Part`s among an expression's values."""
        return [value for value in self.values(node) if isinstance(value, Part)]

    def values_bound_at(self, binding: Node) -> Values:
        """Return what a name is given at one place that binds it, such as `city` in `city = ...`.

        The binding of an import is its `ImportAlias`. For a name that is read, ask `values`.
        """
        return self._tables.variables[binding]

    def expressions_of(self, value: Value) -> Sequence[Node]:
        """Return the expressions that may evaluate to a value. This is the reverse of `values`."""
        return self._places_by_value.get(value, ())

    def all_values(self) -> Iterable[Value]:
        """Return every value that any expression may have."""
        return self._places_by_value.keys()

    def parts_from(self, origin: cst.Call) -> Sequence[Part]:
        """Return the pieces of a call's result that any expression gives, even as text."""
        return self._parts_by_origin.get(origin, ())

    def named_constants(self) -> list[tuple[Node, str]]:
        """Return each use of a constant for a notable string, like `Role.TOOL`, with the string."""
        uses: list[tuple[Node, str]] = []
        for value in self.all_values():
            if isinstance(value, Const) and isinstance(value.origin, (cst.Name, cst.Attribute)):
                uses.append((value.origin, str(value.value)))
        return uses

    def has_overflowed(self, value: Value) -> bool:
        """Whether a value was lost among too many others, so that some of its uses are unknown."""
        return value in self._tables.overflowed

    # Containers and objects. A *holder* is any value that others are stored in.

    def keys(self, holder: Value) -> Sequence[Hashable]:
        """Return a dict's keys, a tuple's positions or an object's fields.

        `ANY_KEY` is among them if anything is stored under a key that is not known, as in a list.
        """
        return self._tables.keys[holder]

    def stored(self, holder: Value, key: Hashable) -> Values:
        """Return what the project puts under exactly this key, or in this field."""
        return self._tables.items[holder, key]

    def lookup(self, holder: Value, key: Hashable = ANY_KEY) -> list[Value]:
        """Return what `holder[key]` may give, or with no key, what any key may.

        Unlike `stored`, this includes what was put under keys that are not known, and for a holder
        from outside the project, an unknown for what it may have held already.
        """
        keys = self.keys(holder) if key is ANY_KEY else (key, ANY_KEY)
        values: list[Value] = []
        for stored_key in keys:
            values += self.stored(holder, stored_key)
        if isinstance(holder, Unknown) and holder != SESSION:
            step = key if isinstance(key, str) else "[]"
            values.append(holder.with_step(step))
        return values

    def with_merged_sources(self, holders: Iterable[Value]) -> list[Value]:
        """Return holders and all that was merged into them, as by `{**other}` or `list(other)`."""
        return reachable_from(holders, lambda holder: self._tables.merged_from[holder])

    def entries(self, holders: Iterable[Value], key: str | None = None) -> list[Entry]:
        """Return the places that write a key, or any key, into these dicts or those merged in."""
        entries: list[Entry] = []
        for holder in self.with_merged_sources(holders):
            for entry in self._tables.entries[holder]:
                if key is None or entry.key == key:
                    entries.append(entry)
        return list(dict.fromkeys(entries))

    def all_entries(self) -> Iterable[tuple[Value, Entry]]:
        """Return every place that writes a known key, each after the dict that it writes into."""
        return self._tables.entries.rows()

    def contents(self, values: Iterable[Value]) -> list[Value]:
        """Return values and all that is inside them, at any depth."""
        return reachable_from(values, self._direct_contents)

    def holders(self, values: Iterable[Value]) -> list[Value]:
        """Return values and all that they are inside of, at any depth."""
        return reachable_from(values, lambda value: self._holders_by_value.get(value, ()))

    def _direct_contents(self, value: Value) -> Values:
        """Return a text's source, or what is stored in a holder and what was merged into it."""
        if isinstance(value, Text):
            return [value.source] if value.source else []

        holders: Values = []
        if isinstance(value, Instance):  # a base class's methods store fields under that class
            holders = [Instance(cls) for cls in self.lineage(value.node)]
        elif isinstance(value, Container) or value == SESSION:
            holders = [value]

        contents: list[Value] = []
        for holder in holders:
            for key in self.keys(holder):
                contents += self.stored(holder, key)
        return contents + self._tables.merged_from[value]

    # Classes

    def bases(self, cls: cst.ClassDef) -> Values:
        """Return a class's direct bases: a `Class` if it is the project's, or else an `Unknown`."""
        return self._tables.bases[cls]

    def lineage(self, cls: cst.ClassDef) -> list[cst.ClassDef]:
        """Return a class and those of its ancestors that are in the project, nearest first."""
        return reachable_from([cls], self._bases_in_project)

    def _bases_in_project(self, cls: cst.ClassDef) -> list[cst.ClassDef]:
        return [base.node for base in self.bases(cls) if isinstance(base, Class)]

    def is_exposed(self, cls: cst.ClassDef) -> bool:
        """Whether a class's fields can be reached in ways that are not traced.

        That is so with an outside base such as `BaseModel`, or a `__getattr__` or `__setattr__`.
        """
        for ancestor in self.lineage(cls):
            defined = self.code.scope_inside(ancestor).bindings
            if "__getattr__" in defined or "__setattr__" in defined:
                return True
            for base in self.bases(ancestor):
                if not isinstance(base, Class) and not _is_plain_base(base):
                    return True
        return False

    # Calls

    def targets(self, node: Node) -> Sequence[Target]:
        """Return what a call, a decorator or the read of a property may run."""
        return self._tables.targets.get(node, ())

    def calls(self) -> Iterable[tuple[Node, Sequence[Target]]]:
        """Return every call, decorator and read of a property, each with its `targets`."""
        return self._tables.targets.items()

    def callers(self, function: Node) -> Sequence[Node]:
        """Return the calls, decorators and reads of a property that may run a function."""
        return self._callers_by_function.get(function, ())

    def returns(self, function: Node) -> Values:
        """Return what a function may return. A generator returns a list of what it yields."""
        return self._tables.returns[function]

    def has_unseen_callers(self, function: Node) -> bool:
        """Whether a framework, a library or another project may call a function.

        That is so if it has escaped, as under `@app.route("/")`, if a file that is not loaded may
        use it, or if nothing in sight calls it.
        """
        if (
            function in self._escaped_functions
            or function in self._tables.called_from_unloaded_files
        ):
            return True
        return not self._is_called(function)

    def runs_at_unseen_times(self, function: Node) -> bool:
        """Whether a function may run other than where the code calls it, as under `map`."""
        return function in self._tables.callbacks or self.has_unseen_callers(function)

    def has_escaped(self, value: Value) -> bool:
        """Whether code that is not traced may get hold of a value, or of something that holds it.

        `requests.post(json=body)` and `app.state.body = body` both let `body` escape, and so does
        `return body` in a function that nothing in sight calls.
        """
        return value in self._escaped_values

    def is_wrapped(self, function: Function) -> bool:
        """Whether a decorator may call a function again, or carry on when it raises."""
        if isinstance(function, cst.Lambda):
            return False
        has_wrappers = bool(self._tables.wrappers[function])
        for decorator in function.decorators:
            for target in self.targets(decorator):
                # The project's own decorators are traced like any code, unless calls skip them.
                is_traced = target.effect == "enters" and not has_wrappers
                if not is_traced and not _is_plain_decorator(target.callee):
                    return True
        return False

    def _is_called(self, function: Node) -> bool:
        """Whether a function has a caller outside its own body."""
        return any(not self.code.contains(function, call) for call in self.callers(function))

    # Indexes, made once tracing has settled

    @cached_property
    def _places_by_value(self) -> Mapping[Value, list[Node]]:
        places = defaultdict(list)
        for node, values in self._tables.expressions.items():
            for value in values:
                places[value].append(node)
        return places

    @cached_property
    def _parts_by_origin(self) -> Mapping[cst.Call, list[Part]]:
        parts: dict[cst.Call, list[Part]] = defaultdict(list)
        for value in self.all_values():
            part = source_of(value)
            if isinstance(part, Part) and part not in parts[part.origin]:
                parts[part.origin].append(part)
        return parts

    @cached_property
    def _holders_by_value(self) -> Mapping[Value, list[Value]]:
        """The reverse of `_direct_contents`."""
        # No expression gives the keywords of a call, but they have keys.
        with_keys = [holder for holder, _ in self._tables.keys.rows()]
        holders = defaultdict(list)
        for holder in self.contents([*self.all_values(), *with_keys]):
            for value in self._direct_contents(holder):
                holders[value].append(holder)
        return holders

    @cached_property
    def _callers_by_function(self) -> Mapping[Node, list[Node]]:
        callers: dict[Node, list[Node]] = defaultdict(list)
        for call, targets in self.calls():
            functions = [t.callee.node for t in targets if isinstance(t.callee, Func)]
            for function in dict.fromkeys(functions):
                callers[function].append(call)
        return callers

    @cached_property
    def _escaped_values(self) -> set[Value]:
        escaping = [
            *self._values_passed_outside(),
            *self._values_stored_outside(),
            *self._values_returned_outside(),
        ]
        return set(self.contents(escaping))

    @cached_property
    def _escaped_functions(self) -> set[Function]:
        return {value.node for value in self._escaped_values if isinstance(value, Func)}

    def _values_passed_outside(self) -> Iterator[Value]:
        """Yield the arguments of calls into the unknown: `requests.post(json=body)`."""
        for _, targets in self.calls():
            for target in targets:
                if target.effect == "unknown" and not _is_harmless_callee(target.callee):
                    for arg in target.args:
                        yield from arg.values

    def _values_stored_outside(self) -> Iterator[Value]:
        """Yield what is stored in objects that are not the project's: `app.state.body = body`."""
        for (holder, _), value in self._tables.items.rows():
            if isinstance(holder, Unknown) and holder != SESSION:
                yield value

    def _values_returned_outside(self) -> Iterator[Value]:
        """Yield what functions return if nothing in sight calls them, or an unloaded file may."""
        for function, value in self._tables.returns.rows():
            if function in self._tables.called_from_unloaded_files or not self._is_called(function):
                yield value


def _is_plain_base(base: Value) -> bool:
    return isinstance(base, Unknown) and not _PLAIN_BASES.isdisjoint(base.names)


def _is_plain_decorator(callee: Value) -> bool:
    return isinstance(callee, Unknown) and _last_name(callee) in _PLAIN_DECORATORS


def _is_harmless_callee(callee: Value) -> bool:
    """Whether an outside function is known not to let its arguments escape, like `len`."""
    if not isinstance(callee, Unknown):
        return False
    name = _last_name(callee)
    if name in _INSPECTING_FUNCTIONS or name in _PLAIN_DECORATORS:
        return True
    return callee.root in _RETRYING_PACKAGES


def _last_name(callee: Unknown) -> str:
    """Return "wraps" for both `functools.wraps` and `functools.wraps(function)`."""
    names = callee.names
    return names[-1] if names else ""
