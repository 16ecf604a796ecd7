"""What built-in types and the standard library do with values.

A model applies only if it accounts for every argument. Anything else is a call into the unknown.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import libcst as cst

from .members import Members
from .syntax import DUMPS_TO_DICT, access
from .values import (
    ANY,
    ITEMS,
    NONE,
    SESSION,
    Class,
    Const,
    Container,
    Effect,
    Entry,
    Func,
    Given,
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
    is_text,
    keys_of,
    source_of,
    string_of,
)

Modelled = tuple[Effect, Values] | None
"""What a call does with its arguments and what it returns, or None if that is not known."""

_SAME_VALUE = frozenset({
    "asyncio.run", "asyncio.wait_for", "asyncio.create_task", "asyncio.ensure_future",
    "asyncio.shield", "builtins.iter", "builtins.aiter", "contextlib.closing",
})  # fmt: skip
_TO_TEXT = frozenset({
    "builtins.str", "builtins.repr", "builtins.format", "builtins.bytes", "pprint.pformat",
    "json.dumps",
})  # fmt: skip
_JSON = ("orjson", "ujson", "simplejson")
_CALLBACKS = frozenset({"key", "cls", "object_hook", "object_pairs_hook"})
_TESTS_TEXT = ("is", "starts", "ends", "find", "rfind", "index", "count")


@dataclass
class Standard:
    members: Members

    def function(self, callee: Unknown, call: cst.Call, args: Sequence[Given]) -> Modelled:
        members, tables = self.members, self.members.tables
        name = ".".join("json" if step in _JSON else step for step in callee.names)
        short = name.rpartition(".")[2]
        given = [arg.values for arg in args if not (arg.keyword or arg.star)]
        first = given[0] if given else ()
        made = Container(call, "list")
        if not isinstance(callee.path[-1], str):
            return None
        if name == "builtins.dict" or (callee.root in tables.library.packages and "Param" in short):
            tables.put_keywords(new := Container(call, "dict"), args)  # or a TypedDict
            return "copies", [new, *members.absorb(new, first)]
        if name == "asyncio.gather":
            for arg in args:
                tables.put(made, ITEMS, members.iterate(arg.values) if arg.star else arg.values)
            return "keeps", [made]
        if any(arg.star or arg.keyword in _CALLBACKS for arg in args):
            return None
        if name in _TO_TEXT:
            whole = (v for v in map(source_of, first) if isinstance(v, (Container, Instance)))
            return "formats", [*as_text(first, tables.library), *map(Text, whole)]
        if name in _SAME_VALUE or short == "run_until_complete":
            return "keeps", first
        match name, len(given):
            case "typing.cast", 2:
                return "keeps", given[1]
            case "json.load" | "json.loads", 1:
                known = [v for v in first if v != Text()] or first
                return "keeps", [self._decoded(value, callee.then(call)) for value in known]
            case "copy.copy" | "copy.deepcopy", 1:
                return "copies", self._copy(first, call)
            case "builtins.list" | "builtins.tuple" | "collections.deque", 0 | 1:
                members.absorb(made, first)
                return "copies", [made]
            case "builtins.reversed", 1:
                members.absorb(made, first)
                return "iterates", [made]
            case "builtins.next" | "builtins.anext", 1 | 2:
                return "iterates", [*members.iterate(first), *(given[1] if given[1:] else ())]
            case "builtins.enumerate" | "builtins.zip", _:
                row = Container(call, "tuple")
                for position, column in enumerate(given if short == "zip" else [[ANY], first]):
                    tables.put(row, position, members.iterate(column))
                tables.put(made, ITEMS, [row])
                return "iterates", [made]
            case "builtins.getattr", 2 | 3 if asked := access(call):
                found = [v for owner in first for v in members.attribute(owner, asked.key, call)]
                return "keeps", [*found, *(given[2] if given[2:] else ())]
            case "builtins.vars" | "dataclasses.asdict", 1 if all(
                isinstance(v, Instance) for v in first
            ):
                return "copies", [new := Container(call, "dict"), *members.absorb(new, first)]
            case "builtins.locals", 0:
                new = Container(call, "dict")
                for key, bindings in members.facts.code.scope(call).bindings.items():
                    tables.put(new, key, [v for b in bindings for v in tables.variables[b.node]])
                return "copies", [new]
            case "collections.defaultdict", 1:
                tables.put(table := Container(call, "dict"), ITEMS, self._made_by(first, call))
                return "keeps", [table]
        if short in ("Field", "field") and callee.root in ("pydantic", "dataclasses"):
            defaults = [v for arg in args if arg.keyword in (None, "default") for v in arg.values]
            if defaults and all(string_of(value) for value in defaults):
                return "keeps", defaults
        factories = [v for arg in args if arg.keyword == "default_factory" for v in arg.values]
        return ("keeps", self._made_by(factories, call)) if factories else None

    def _made_by(self, factories: Values, call: cst.Call) -> Values:
        found: list[Value] = []
        for factory in factories:
            if factory == Unknown(("builtins", "list")):
                found.append(Container(call, "list"))
            elif factory == Unknown(("builtins", "dict")):
                found.append(Container(call, "keywords"))  # a dict, apart from the call's own
            elif isinstance(factory, Func):
                self.members.tables.targets[call].append(Target("shows", factory))
                found += self.members.facts.returns(factory.node)
            else:
                found.append(Instance(factory.node) if isinstance(factory, Class) else ANY)
        return found

    def _decoded(self, value: Value, unknown: Unknown) -> Value:
        source = source_of(value)
        if isinstance(source, Part):
            return self.members.tables.library.converted(source, "json")
        return source if isinstance(source, Container) else unknown

    def _copy(self, sources: Values, call: cst.Call) -> Values:
        found: list[Value] = [value for value in sources if not isinstance(value, Container)]
        for kind, test in (("dict", is_dict), ("list", is_list)):
            if originals := [value for value in sources if test(value)]:
                found.append(copy := Container(call, "dict" if kind == "dict" else "list"))
                self.members.absorb(copy, originals)
        return found

    def method(self, receiver: Value, name: str, call: cst.Call, args: Sequence[Given]) -> Modelled:
        members, library = self.members, self.members.tables.library
        given = [arg.values for arg in args if not (arg.keyword or arg.star)]
        if is_text(receiver):
            pieces = [receiver, *(value for arg in args for value in arg.values)]
            pieces += members.iterate(pieces[1:]) if name == "join" else []
            kept = [receiver] if isinstance(receiver, Text) else []
            is_test = name.startswith(_TESTS_TEXT)
            return "formats", [ANY] if is_test else [*kept, *as_text(pieces, library)]
        if isinstance(receiver, Instance) and name in (*DUMPS_TO_DICT, "json", "model_dump_json"):
            if members.declared(members.facts.lineage(receiver.node), name) is None:
                members.dump(receiver, new := Container(call, "dict"))
                return "copies", [Text(new) if "json" in name else new]
        elif isinstance(receiver, Part) or is_dict(receiver) or receiver == SESSION:
            if name in ("get", "pop", "setdefault") and len(given) == len(args) > 0:
                return "keeps", self._by_key(receiver, name, call, given)
            if isinstance(receiver, Part):
                return "unknown", [library.method(receiver, name)]
            return self._of_dict(receiver, name, call, args)
        elif is_list(receiver):
            return self._of_list(receiver, name, call, given if len(given) == len(args) else [])
        return ("keeps", []) if isinstance(receiver, Const) else None

    def _by_key(self, holder: Value, name: str, call: cst.Call, given: list[Values]) -> Values:
        tables, keys = self.members.tables, keys_of(given[0])
        default = given[1] if given[1:] else [NONE]
        for key in keys if name == "setdefault" else ():
            tables.put(holder, key, default)
            if isinstance(key, str) and given[1:]:
                tables.entries.add(
                    holder, [Entry(key, call, call.args[0].value, call.args[1].value)]
                )
        return [*(value for key in keys for value in self.members.item(holder, key)), *default]

    def _of_list(self, holder: Value, name: str, call: cst.Call, given: list[Values]) -> Modelled:
        match name, given:
            case ("append" | "appendleft" | "add", [item]) | ("insert", [_, item]):
                self.members.tables.put(holder, ITEMS, item)
                return "keeps", [NONE]
            case "extend", [items]:
                self.members.absorb(holder, items)
                return "copies", [NONE]
            case "copy" | "clear", []:
                return "copies", self._copy([holder], call) if name == "copy" else [NONE]
            case "pop" | "popleft", _:
                return "keeps", self.members.iterate([holder])
        return "unknown", [ANY]

    def _of_dict(self, holder: Value, name: str, call: cst.Call, args: Sequence[Given]) -> Modelled:
        tables, facts = self.members.tables, self.members.facts
        match name:
            case "update":
                tables.put_keywords(holder, args)
                given = [v for arg in args if not (arg.keyword or arg.star) for v in arg.values]
                # A part that is merged into a dict could no longer be told from it.
                return "unknown" if self.members.absorb(holder, given) else "copies", [NONE]
            case "copy":
                return "copies", self._copy([holder], call)
            case "keys" | "clear":
                return "keeps", [holder]
            case "values" | "items":
                pair, made = Container(call, "tuple"), Container(call, "list")
                tables.put(pair, 0, [Text()])
                tables.put(pair, 1, facts.lookup(holder))
                tables.put(made, ITEMS, [pair] if name == "items" else facts.lookup(holder))
                return "iterates", [made]
        return "unknown", [ANY]
