"""Models of what builtins and functions of the standard library do with values.

    list(history)             a new list with the same items
    enumerate(history)        a list of tuples, with the items at position 1
    json.dumps(reply)         a `Text` whose source is the reply
    json.loads(text)          that reply again, as dicts

A model applies only if it accounts for every argument. Anything else is a call into the unknown.
"""

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from .members import Members
from .syntax import as_access
from .values import (
    ANY,
    ANY_KEY,
    Argument,
    Class,
    Container,
    Effect,
    Func,
    Instance,
    Part,
    Target,
    Text,
    Unknown,
    Value,
    Values,
    as_text,
    is_dict,
    is_list,
    source_of,
    string_of,
)

# To the tracer, a coroutine is the same as its result, and an iterator the same as its list.
_RETURNS_ARGUMENT = frozenset({
    "asyncio.run", "asyncio.wait_for", "asyncio.create_task", "asyncio.ensure_future",
    "asyncio.shield", "builtins.iter", "builtins.aiter", "contextlib.closing",
})  # fmt: skip
_FORMATS_ARGUMENT = frozenset({
    "builtins.str", "builtins.repr", "builtins.format", "builtins.bytes", "pprint.pformat",
    "json.dumps",
})  # fmt: skip
_LIKE_JSON = ("orjson", "ujson", "simplejson")
# These keywords pass code, which may do anything with the other arguments.
_CALLBACK_KEYWORDS = frozenset({"key", "cls", "object_hook", "object_pairs_hook"})


class Outcome(NamedTuple):
    """What a modelled call does with its arguments, and what it returns."""

    effect: Effect
    values: Values


class StandardFunctions:
    def __init__(self, members: Members) -> None:
        self.members = members
        self.facts = members.facts
        self.tables = members.tables

    def apply(self, callee: Unknown, call: cst.Call, args: Sequence[Argument]) -> Outcome | None:
        """Run a call by the model of its callee. Return None if no model applies."""
        if not isinstance(callee.path[-1], str):  # `make()(...)`
            return None
        name = _dotted_name(callee)
        short_name = name.rpartition(".")[2]
        positional = [arg.values for arg in args if arg.is_positional]
        first = positional[0] if positional else ()

        # These two account for arguments of every kind.
        is_typed_dict = callee.root in self.tables.library.packages and "Param" in short_name
        if name == "builtins.dict" or is_typed_dict:  # `MessageParam(role="user")`
            return Outcome("copies", self._make_dict(call, first, args))
        if name == "asyncio.gather":
            return Outcome("keeps", [self._gather(call, args)])

        if any(arg.star or arg.keyword in _CALLBACK_KEYWORDS for arg in args):
            return None
        if name in _FORMATS_ARGUMENT:
            return Outcome("formats", self._format(first))
        if name in _RETURNS_ARGUMENT or short_name == "run_until_complete":
            return Outcome("keeps", first)
        outcome = self._apply_by_signature(name, positional, callee, call)
        if outcome:
            return outcome
        is_field = short_name in ("Field", "field") and callee.root in ("pydantic", "dataclasses")
        return self._find_field_default(call, args, is_field=is_field)

    def _apply_by_signature(
        self, name: str, positional: list[Values], callee: Unknown, call: cst.Call
    ) -> Outcome | None:
        """Apply the model for this dotted name with these positional arguments, if there is one."""
        match name, positional:
            case "typing.cast", [_, values]:
                return Outcome("keeps", values)
            case "json.load" | "json.loads", [texts]:
                return Outcome("keeps", self._parse_json(texts, fallback=callee.with_step(call)))
            case "copy.copy" | "copy.deepcopy", [originals]:
                return Outcome("copies", copy_values(self.members, originals, call))
            case "builtins.list" | "builtins.tuple" | "collections.deque", []:
                return Outcome("copies", [self._make_list(call, ())])
            case "builtins.list" | "builtins.tuple" | "collections.deque", [iterables]:
                return Outcome("copies", [self._make_list(call, iterables)])
            case "builtins.reversed", [iterables]:
                return Outcome("iterates", [self._make_list(call, iterables)])
            case "builtins.next" | "builtins.anext", [iterators]:
                return Outcome("iterates", self.members.iterate(iterators))
            case "builtins.next" | "builtins.anext", [iterators, defaults]:
                return Outcome("iterates", [*self.members.iterate(iterators), *defaults])
            case "builtins.zip", columns:
                return Outcome("iterates", [self._zip(call, columns)])
            case "builtins.enumerate", _:
                iterables = positional[0] if positional else ()
                return Outcome("iterates", [self._zip(call, [[ANY], iterables])])
            case "builtins.getattr", [owners, _]:
                return self._getattr(call, owners, defaults=())
            case "builtins.getattr", [owners, _, defaults]:
                return self._getattr(call, owners, defaults)
            case "builtins.vars" | "dataclasses.asdict", [objects]:
                if all(isinstance(value, Instance) for value in objects):
                    return Outcome("copies", self._make_dict(call, objects, args=()))
            case "builtins.locals", []:
                return Outcome("copies", [self._collect_locals(call)])
            case "collections.defaultdict", [factories]:
                new_dict = Container(call, "dict")
                self.tables.store(new_dict, ANY_KEY, self._call_factories(factories, call))
                return Outcome("keeps", [new_dict])
        return None

    # Containers

    def _make_dict(self, call: cst.Call, sources: Values, args: Sequence[Argument]) -> Values:
        """Return the values of `dict(source, key=value, **options)`."""
        new_dict = Container(call, "dict")
        self.tables.store_keywords(new_dict, args)
        converted_parts = self.members.merge(new_dict, sources)
        return [new_dict, *converted_parts]

    def _make_list(self, call: cst.Call, iterables: Values) -> Container:
        new_list = Container(call, "list")
        self.members.merge(new_list, iterables)
        return new_list

    def _gather(self, call: cst.Call, args: Sequence[Argument]) -> Container:
        """Return the list of results that `asyncio.gather(task, *tasks)` gives."""
        results = Container(call, "list")
        for arg in args:
            if arg.star:
                self.tables.store(results, ANY_KEY, self.members.iterate(arg.values))
            else:
                self.tables.store(results, ANY_KEY, arg.values)
        return results

    def _zip(self, call: cst.Call, columns: Sequence[Values]) -> Container:
        """Return a list of tuples that have an item of each column, in order."""
        row = Container(call, "tuple")
        for position, column in enumerate(columns):
            self.tables.store(row, position, self.members.iterate(column))
        rows = Container(call, "list")
        self.tables.store(rows, ANY_KEY, [row])
        return rows

    def _collect_locals(self, call: cst.Call) -> Container:
        """Return the dict that `locals()` gives, with every value that each variable ever has."""
        new_dict = Container(call, "dict")
        for name, bindings in self.facts.code.scope(call).bindings.items():
            values: list[Value] = []
            for binding in bindings:
                values += self.facts.values_bound_at(binding.node)
            self.tables.store(new_dict, name, values)
        return new_dict

    # Text

    def _format(self, values: Values) -> Values:
        """Return the values of `str(value)` or `json.dumps(value)`.

        The text is the whole of the value, so a container or an instance is followed into it too.
        """
        texts = as_text(values, self.tables.library)
        for value in values:
            source = source_of(value)
            if isinstance(source, (Container, Instance)):
                texts.append(Text(source))
        return texts

    def _parse_json(self, texts: Values, fallback: Unknown) -> Values:
        """Return the values of `json.loads(text)`: what the text was made from, or the fallback."""
        # `json.dumps(reply)` has a plain `Text()` beside `Text(reply)`, which adds nothing.
        informative = [text for text in texts if text != Text()]
        parsed: list[Value] = []
        for text in informative or texts:
            source = source_of(text)
            if isinstance(source, Part):
                parsed.append(self.tables.library.converted(source, "json"))
            elif isinstance(source, Container):
                parsed.append(source)
            else:
                parsed.append(fallback)
        return parsed

    # Objects

    def _getattr(self, call: cst.Call, owners: Values, defaults: Values) -> Outcome | None:
        """Run `getattr(owner, "name", default)`. Return None if the name is not a literal."""
        read = as_access(call)
        if read is None:
            return None
        values: list[Value] = []
        for owner in owners:
            values += self.members.get_attribute(owner, read.key, call)
        return Outcome("keeps", [*values, *defaults])

    def _find_field_default(
        self, call: cst.Call, args: Sequence[Argument], *, is_field: bool
    ) -> Outcome | None:
        """Let a call that declares a field stand for the field's default.

        That is the string in `Field("small")` or `field(default="small")` if `is_field`, and for
        any callee, what its `default_factory=` makes.
        """
        defaults: list[Value] = []
        factories: list[Value] = []
        for arg in args:
            if arg.keyword in (None, "default"):
                defaults += arg.values
            elif arg.keyword == "default_factory":
                factories += arg.values

        if is_field and defaults and all(map(string_of, defaults)):
            return Outcome("keeps", defaults)
        if factories:
            return Outcome("keeps", self._call_factories(factories, call))
        return None

    def _call_factories(self, factories: Values, call: cst.Call) -> Values:
        """Return what the `list` in `defaultdict(list)` or `default_factory=list` makes."""
        values: list[Value] = []
        for factory in factories:
            if factory == Unknown(("builtins", "list")):
                values.append(Container(call, "list"))
            elif factory == Unknown(("builtins", "dict")):
                # `defaultdict(dict)` is itself this call's "dict", so the inner one needs a kind.
                values.append(Container(call, "keywords"))
            elif isinstance(factory, Func):
                self.tables.targets[call].append(Target("shows", factory))
                values += self.facts.returns(factory.node)
            elif isinstance(factory, Class):
                values.append(Instance(factory.node))
            else:
                values.append(ANY)
        return values


def copy_values(members: Members, originals: Values, call: cst.Call) -> Values:
    """Return the values of a copy: a new dict or list for those, and anything else as it is."""
    copies: list[Value] = [value for value in originals if not isinstance(value, Container)]
    dicts = [value for value in originals if is_dict(value)]
    if dicts:
        new_dict = Container(call, "dict")
        members.merge(new_dict, dicts)
        copies.append(new_dict)
    lists = [value for value in originals if is_list(value)]
    if lists:
        new_list = Container(call, "list")
        members.merge(new_list, lists)
        copies.append(new_list)
    return copies


def _dotted_name(callee: Unknown) -> str:
    """Return a name such as "builtins.list". `orjson.loads` and its like are "json.loads"."""
    names = list(callee.names)
    for position, name in enumerate(names):
        if name in _LIKE_JSON:
            names[position] = "json"
    return ".".join(names)
