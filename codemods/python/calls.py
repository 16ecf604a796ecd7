"""What a call returns, and what it does with its arguments."""

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from .decorators import passing_wrapper, returns_its_argument
from .members import Members
from .standard import Standard
from .syntax import Node, callee_name, dotted, parameters
from .values import (
    ANY,
    ITEMS,
    NONE,
    Class,
    Container,
    Effect,
    Func,
    Given,
    Instance,
    Partial,
    Target,
    Text,
    Unknown,
    Value,
    Values,
    Wrapped,
)

_RUNS_ARGUMENT = {"to_thread": 0, "run_in_threadpool": 0, "run_in_executor": 1}
_THREAD_POOL = ("concurrent", "futures", "ThreadPoolExecutor")
_GIVE_TEXT = frozenset({
    "strip", "lstrip", "rstrip", "lower", "upper", "decode", "isoformat", "strftime", "input",
})  # fmt: skip


class _Site(NamedTuple):
    """A call as its callee gets it, which partials make differ from how it is written."""

    node: Node
    args: Sequence[Given]
    sender: cst.BaseExpression | None
    partials: tuple[Partial, ...] = ()

    @property
    def adapters(self) -> list[Partial]:
        return [partial for partial in self.partials if partial.adapter]


class Calls:
    def __init__(self, members: Members) -> None:
        self.members, self.facts, self.tables = members, members.facts, members.tables
        self.standard = Standard(members)

    def result(self, call: cst.Call) -> list[Value]:
        """Return a call's values, given those of its callee and its arguments."""
        facts, function = self.facts, call.func
        site = _Site(call, [Given(arg, facts.values(arg.value)) for arg in call.args], function)
        self.tables.targets[call] = []
        if not isinstance(function, cst.Attribute):
            return self._invoke(facts.values(function), site)
        name = function.attr.value
        if callee_name(function.value) == "super":
            return self._invoke(self._inherited(call, name), site)
        found: list[Value] = []
        for receiver in facts.values(function.value):
            if outcome := self.standard.method(receiver, name, call, site.args):
                self._record(outcome[0], receiver, site)
                found += outcome[1]
        callees = facts.values(function)
        if any(self._replaces(callee, function) for callee in callees):
            callees = [callee for callee in callees if isinstance(callee, Func)]
        if not self.tables.targets[call] and not callees:
            # Its receiver may come by a route that is not followed, and still be the library's.
            spelled = Unknown(("", *dotted(function)))
            callees = [spelled] if self.tables.library.result(spelled, call) else []
        return found + self._invoke(callees, site)

    def _replaces(self, callee: Value, function: cst.Attribute) -> bool:
        """Whether this file has put a function of its own in the place of a library's."""
        owners = self.facts.values(function.value)
        return (
            isinstance(callee, Func)
            and all(isinstance(owner, Unknown) for owner in owners)
            and self.facts.code.module(callee.node) is self.facts.code.module(function)
        )

    def decorated(self, mark: cst.Decorator, functions: Values) -> Values:
        """Return what a name holds once a decorator has been applied."""
        code, found = self.facts.code, list[Value]()
        self.tables.targets[mark] = []
        for decorator in self.facts.values(mark.decorator):
            given, kept = functions, not isinstance(decorator, (Func, Class, Instance))
            if isinstance(decorator, Func) and parameters(decorator.node)[decorator.bound :]:
                name = parameters(decorator.node)[decorator.bound].name.value
                wrapper = passing_wrapper(code, decorator.node, name)
                kept = bool(wrapper) or returns_its_argument(code, decorator.node, name)
                if wrapper:
                    given = [Wrapped(f.node) for f in functions if isinstance(f, Func)]
                    for function in (f for f in functions if isinstance(f, Func)):
                        self.tables.wrappers.add(function.node, [wrapper])
            returned = self._invoke([decorator], _Site(mark, [Given(None, given)], None))
            found += functions if kept else returned
        # `@name.setter` is the one decorator that has no value of its own.
        return found if dotted(mark.decorator)[-1:] != ["setter"] else functions

    def _record(self, effect: Effect, callee: Value, site: _Site) -> None:
        target = Target(effect, callee, site.args, site.sender, site.adapters)
        self.tables.targets[site.node].append(target)

    def _invoke(self, callees: Values, site: _Site) -> list[Value]:
        found: list[Value] = []
        for callee in dict.fromkeys(callees):
            match callee:
                case Func():
                    found += self._enter(callee, site)
                case Wrapped():
                    self._record("keeps", callee, site)
                    found += self.facts.returns(callee.node)
                case Class():
                    found += self._construct(callee, site)
                case Instance():
                    methods = self.members.attribute(callee, "__call__", site.node)
                    found += self._invoke([m for m in methods if isinstance(m, Func)], site)
                case Partial(node=made) if callee not in site.partials:
                    first, *held = (Given(arg, self.facts.variable(arg)) for arg in made.args)
                    args = site.args if callee.adapter else [*held, *site.args]
                    inner = _Site(site.node, args, made.args[0].value, (*site.partials, callee))
                    found += self._invoke(first.values, inner)
                case Unknown():
                    found += self._foreign(callee, site)
        return found

    # The project's own functions and classes

    def _enter(self, function: Func, site: _Site) -> Values:
        self._record("enters", function, site)
        self._bind(function, site)
        wrappers = self.tables.wrappers[function.node]
        for wrapper in wrappers:
            self._record("shows", Func(wrapper), site)
            self._bind(Func(wrapper, function.bound), site)
        return [*self.facts.returns(function.node), *([NONE] if wrappers else [])]

    def _bind(self, function: Func, site: _Site) -> None:
        tables, params = self.tables, function.node.params
        by_position = [*params.posonly_params, *params.params][function.bound :]
        by_name = {param.name.value: param for param in (*by_position, *params.kwonly_params)}
        rest: list[Value] = []
        for arg in site.args:
            if arg.star == "**":
                for name in by_name.keys() - {other.keyword for other in site.args}:
                    held = [v for holder in arg.values for v in self.members.item(holder, name)]
                    tables.variables.add(by_name[name].name, held)
            elif arg.star:
                rest += (items := self.members.iterate(arg.values))
                for param in by_position:
                    tables.variables.add(param.name, items)
            elif arg.keyword in by_name:
                tables.variables.add(by_name[arg.keyword].name, arg.values)
            elif by_position and not arg.keyword:
                tables.variables.add(by_name.pop(by_position.pop(0).name.value).name, arg.values)
            elif not arg.keyword:
                rest += arg.values
        if isinstance(star := params.star_arg, cst.Param):
            tables.put(extra := Container(star, "list"), ITEMS, rest)
            tables.variables.add(star.name, [extra])
        if stars := params.star_kwarg:
            extra = Container(stars, "keywords")
            tables.put_keywords(extra, (arg for arg in site.args if arg.keyword not in by_name))
            tables.variables.add(stars.name, [extra])

    def _construct(self, cls: Class, site: _Site) -> Values:
        members, instance, lineage = self.members, Instance(cls.node), self.facts.lineage(cls.node)
        if (initialisers := members.declared(lineage, "__init__")) is not None:
            self._invoke(
                [v for f in initialisers for v in members.bind(f, instance, site.node)], site
            )
            return [instance]
        # A dataclass, a model or a named tuple: the arguments are its fields.
        fields = [name for base in reversed(lineage) for name in members.declared_fields(base)]
        unnamed, is_understood = iter(fields), True
        for arg in site.args:
            if arg.star:
                is_understood = False
                for name in fields:
                    members.assign(instance, name, [ANY])
            elif (name := arg.keyword or next(unnamed, "")) in fields:
                members.assign(instance, name, arg.values)
            else:
                is_understood = False
        self._record("keeps" if is_understood else "unknown", cls, site)
        if any("TypedDict" in dotted(base.value) for each in lineage for base in each.bases):
            members.dump(instance, made := Container(site.node, "dict"))
            return [made]
        return [instance]

    def _inherited(self, call: cst.Call, name: str) -> Values:
        cls = self.facts.code.enclosing_class(call)
        found = self.members.declared(self.facts.lineage(cls)[1:], name) if cls else None
        if cls and found is not None:
            return [v for member in found for v in self.members.bind(member, Instance(cls), call)]
        for arg in call.args if cls and name == "__init__" else ():  # a model's fields
            if cls and arg.keyword:
                self.members.assign(Instance(cls), arg.keyword.value, self.facts.values(arg.value))
        bases = [base for base in self.facts.bases(cls) if isinstance(base, Unknown)] if cls else []
        return [base.then(name) for base in bases]

    # Everything else

    def _with_callback(self, callee: Unknown, call: cst.Call, site: _Site) -> Values | None:
        """Follow `map(f, items)`, `filter(f, items)` and `sorted(items, key=f)`, with their kin.

        Return None for any other call, and if `f` is not one of the project's own functions.
        """
        name = callee.path[-1]
        is_builtin = callee.path == ("builtins", name)
        is_threaded = name == "map" and callee.names[:3] == _THREAD_POOL
        if any(arg.star for arg in site.args) or not (is_builtin or is_threaded):
            return None
        by_keyword = {arg.keyword: arg for arg in site.args if arg.keyword}
        match name, [arg for arg in site.args if not arg.keyword]:
            case (("map" | "filter"), [callback, items]) if not by_keyword:
                pass
            case (("sorted" | "min" | "max"), [items]) if "key" in by_keyword:
                callback = by_keyword["key"]
                if by_keyword.keys() - {"key", "reverse"}:
                    return None
            case _:
                return None
        functions = [value for value in callback.values if isinstance(value, Func)]
        if len(functions) < len(callback.values):
            return None

        self._record("iterates", callee, site)
        each = self.members.iterate(items.values)
        returned: list[Value] = []
        for function in functions:
            self.tables.called_back.add(function.node)
            own = _Site(call, [Given(None, each)], None)
            self._record("shows", function, own)
            self._bind(function, own)
            for wrapper in self.tables.wrappers[function.node]:
                self._bind(Func(wrapper, function.bound), own)
            returned += self.facts.returns(function.node)
        if name in ("min", "max"):
            return each
        self.tables.put(made := Container(call, "list"), ITEMS, returned if name == "map" else each)
        return [made]

    def _foreign(self, callee: Unknown, site: _Site) -> Values:
        call, args, library = site.node, site.args, self.tables.library
        callee = library.adapted(callee, site.adapters) if site.partials else callee
        name = callee.path[-1] if isinstance(callee.path[-1], str) else ""
        if isinstance(call, cst.Call):
            adapter = name if callee.path in library.adapters else ""
            if (adapter or callee.path == ("functools", "partial")) and call.args:
                for arg in call.args:
                    self.tables.variables.add(arg, self.facts.values(arg.value))
                self._record("keeps", callee, site)
                return [Partial(call, adapter)]
            if (start := _RUNS_ARGUMENT.get(name)) is not None and (runner := args[start:]):
                sender = runner[0].arg.value if runner[0].arg else None
                return self._invoke(runner[0].values, _Site(call, runner[1:], sender))
            if (results := self._with_callback(callee, call, site)) is not None:
                return results
            if outcome := self.standard.function(callee, call, args):
                self._record(outcome[0], callee, site)
                return outcome[1]
        self._record("unknown", callee, site)
        if isinstance(call, cst.Call) and (part := library.result(callee, call)):
            self.tables.put_keywords(Container(call, "keywords"), args)
            return [part]
        if name in ("get", "getenv") and args:  # its default may be the only value in sight
            is_sectioned = "configparser" in callee.names  # whose second argument is the key
            defaults = [a for a in args[1 + is_sectioned :] if a.keyword or not is_sectioned][:1]
            return [callee.then(call), *(defaults[0].values if defaults else [NONE])]
        return [Text() if name in _GIVE_TEXT else callee.then(call)]
