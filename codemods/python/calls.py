"""What a call returns, and what it does with its arguments. That depends on the callee's values.

    ask("Oslo")               a `Func`: "Oslo" fills its parameter, and it gives what it returns
    Bot(history)              a `Class`: its `__init__` is called, and it gives an `Instance`
    history.append(turn)      a method of a `Container`: standard_methods.py has a model of it
    list(history)             an `Unknown` that standard_functions.py has a model of
    weather.forecast()        an `Unknown` that the `Library` knows: it gives a `Part`
    requests.get(url)         any other `Unknown`: anything may happen to its arguments

Calling a function does not run its body. The statements there are scheduled, as any others are,
when the parameters that they read get new values. Each callee is recorded as a `Target`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import libcst as cst

from .decorators import find_passing_wrapper, returns_its_argument
from .members import Members
from .parameters import fill_parameters
from .standard_functions import StandardFunctions
from .standard_methods import StandardMethods
from .syntax import Node, callee_name, dotted_names, parameters
from .values import (
    ANY,
    ANY_KEY,
    NONE,
    Argument,
    Class,
    Container,
    Effect,
    Func,
    Instance,
    Partial,
    Target,
    Text,
    Unknown,
    Value,
    Values,
    Wrapped,
)

# These call the argument at this position with those after it: `to_thread(ask, "Oslo")`.
_RUNS_ARGUMENT = {"to_thread": 0, "run_in_threadpool": 0, "run_in_executor": 1}
_THREAD_POOL = ("concurrent", "futures", "ThreadPoolExecutor")
_RETURNS_TEXT = frozenset({
    "strip", "lstrip", "rstrip", "lower", "upper", "decode", "isoformat", "strftime", "input",
})  # fmt: skip


class _Site(NamedTuple):
    """A call as its callee gets it. Behind a partial, that differs from how it is written."""

    node: Node
    """The call or the decorator."""
    args: Sequence[Argument]
    sender: cst.BaseExpression | None
    """The expression that names the callee."""
    partials: tuple[Partial, ...] = ()
    """Those that the call has gone through so far, outermost first."""

    @property
    def adapters(self) -> list[Partial]:
        return [partial for partial in self.partials if partial.adapter]


class _Callback(NamedTuple):
    """The two arguments of `map(function, iterable)` or `sorted(iterable, key=function)`."""

    function: Argument
    iterable: Argument


class Calls:
    def __init__(self, members: Members) -> None:
        self.members = members
        self.facts = members.facts
        self.tables = members.tables
        self.code = members.facts.code
        self._standard_functions = StandardFunctions(members)
        self._standard_methods = StandardMethods(members)

    def run_call(self, call: cst.Call) -> list[Value]:
        """Return a call's values. Its callee and its arguments must have been evaluated."""
        args = [Argument(arg, self.facts.values(arg.value)) for arg in call.args]
        site = _Site(call, args, sender=call.func)
        self.tables.targets[call] = []
        if not isinstance(call.func, cst.Attribute):
            return self._call_each(self.facts.values(call.func), site)
        if callee_name(call.func.value) == "super":
            return self._call_super_method(call, call.func.attr.value, site)
        return self._call_method(call, call.func, site)

    def _call_each(self, callees: Values, site: _Site) -> list[Value]:
        """Call each value that can be called, and return all the results together."""
        results: list[Value] = []
        for callee in dict.fromkeys(callees):
            match callee:
                case Func():
                    results += self._call_function(callee, site)
                case Wrapped():
                    self._record_target("keeps", callee, site)
                    results += self.facts.returns(callee.node)
                case Class():
                    results += self._call_class(callee, site)
                case Instance():
                    values = self.members.get_attribute(callee, "__call__", site.node)
                    methods = [value for value in values if isinstance(value, Func)]
                    results += self._call_each(methods, site)
                case Partial() if callee not in site.partials:  # `f = partial(f)` may hold itself
                    results += self._call_partial(callee, site)
                case Unknown():
                    results += self._call_unknown(callee, site)
        return results

    def _record_target(self, effect: Effect, callee: Value, site: _Site) -> None:
        """Note that a call may run this callee, for `Facts.targets`."""
        target = Target(effect, callee, site.args, site.sender, site.adapters)
        self.tables.targets[site.node].append(target)

    # Methods

    def _call_method(self, call: cst.Call, method: cst.Attribute, site: _Site) -> list[Value]:
        """Run `receiver.name(...)`, both by the standard models and by the attribute's values."""
        results: list[Value] = []
        for receiver in self.facts.values(method.value):
            outcome = self._standard_methods.apply(receiver, method.attr.value, call, site.args)
            if outcome:
                self._record_target(outcome.effect, receiver, site)
                results += outcome.values

        callees = self.facts.values(method)
        if any(self._is_monkeypatch(callee, method) for callee in callees):
            callees = [callee for callee in callees if isinstance(callee, Func)]
        if not callees and not self.tables.targets[call]:
            # Its receiver may come by a route that is not followed, and still be the library's.
            as_spelled = Unknown(("", *dotted_names(method)))
            if self.tables.library.result(as_spelled, call):
                callees = [as_spelled]
        return results + self._call_each(callees, site)

    def _is_monkeypatch(self, callee: Value, method: cst.Attribute) -> bool:
        """Whether a callee is this file's own function, set on an outside object: `api.get = f`."""
        if not isinstance(callee, Func):
            return False
        receivers = self.facts.values(method.value)
        if not all(isinstance(receiver, Unknown) for receiver in receivers):
            return False
        return self.code.module(callee.node) is self.code.module(method)

    def _call_super_method(self, call: cst.Call, name: str, site: _Site) -> list[Value]:
        """Run `super().name(...)`."""
        cls = self.code.enclosing_class(call)
        if cls is None:
            return []
        instance = Instance(cls)
        ancestors = self.facts.lineage(cls)[1:]
        inherited = self.members.find_in_class_bodies(ancestors, name)
        if inherited is not None:
            return self._call_each(self.members.bind_methods(inherited, instance, call), site)

        # The method is an outside class's. A model's `__init__` makes fields of its keywords.
        if name == "__init__":
            for arg in site.args:
                if arg.keyword:
                    self.members.set_attribute(instance, arg.keyword, arg.values)
        methods = [
            base.with_step(name) for base in self.facts.bases(cls) if isinstance(base, Unknown)
        ]
        return self._call_each(methods, site)

    # Decorators

    def apply_decorator(self, node: cst.Decorator, functions: Values) -> Values:
        """Return what a function's name holds after a decorator, given what it held before."""
        self.tables.targets[node] = []
        results: list[Value] = []
        for decorator in self.facts.values(node.decorator):
            results += self._call_decorator(decorator, node, functions)
        # `@name.setter` is the one decorator that has no value of its own.
        if dotted_names(node.decorator)[-1:] == ["setter"]:
            return functions
        return results

    def _call_decorator(self, decorator: Value, node: cst.Decorator, functions: Values) -> Values:
        """Call one value of a decorator, and return what then stands under the function's name."""

        def call_with(values: Values) -> Values:
            return self._call_each([decorator], _Site(node, [Argument(None, values)], sender=None))

        if isinstance(decorator, (Class, Instance)):
            return call_with(functions)
        if not isinstance(decorator, Func):  # an outside decorator is taken to keep the function
            call_with(functions)
            return functions
        parameter = _first_free_parameter(decorator)
        if parameter is None:
            return call_with(functions)

        wrapper = find_passing_wrapper(self.code, decorator.node, parameter)
        if wrapper:
            definitions = [function.node for function in functions if isinstance(function, Func)]
            for definition in definitions:
                self.tables.wrappers.add(definition, [wrapper])
            call_with([Wrapped(definition) for definition in definitions])
            return functions

        results = call_with(functions)
        if returns_its_argument(self.code, decorator.node, parameter):
            return functions  # `results` has every function that it decorates anywhere
        return results

    # The project's own functions and classes

    def _call_function(self, function: Func, site: _Site) -> Values:
        """Pass the arguments to a function and its wrappers, and return what it returns."""
        self._record_target("enters", function, site)
        fill_parameters(self.members, function, site.args)
        wrappers = self.tables.wrappers[function.node]
        for wrapper in wrappers:
            self._record_target("shows", Func(wrapper), site)
            fill_parameters(self.members, Func(wrapper, bound=function.bound), site.args)

        results = self.facts.returns(function.node)
        if wrappers:  # one may catch an error, and return None
            return [*results, NONE]
        return results

    def _call_class(self, cls: Class, site: _Site) -> Values:
        """Return the instance that `Bot(...)` makes, or the dict if the class is a `TypedDict`."""
        instance = Instance(cls.node)
        lineage = self.facts.lineage(cls.node)
        initialisers = self.members.find_in_class_bodies(lineage, "__init__")
        if initialisers is not None:
            self._call_each(self.members.bind_methods(initialisers, instance, site.node), site)
            return [instance]

        # A dataclass, a model or a named tuple: the arguments are its fields.
        fields: list[str] = []
        for ancestor in reversed(lineage):
            fields += self.members.annotated_fields(ancestor)
        are_all_placed = self._fill_fields(instance, fields, site.args)
        self._record_target("keeps" if are_all_placed else "unknown", cls, site)

        if any(map(_is_typed_dict, lineage)):
            new_dict = Container(site.node, "dict")
            self.members.copy_fields(instance, new_dict)
            return [new_dict]
        return [instance]

    def _fill_fields(self, instance: Instance, fields: list[str], args: Sequence[Argument]) -> bool:
        """Store a constructor's arguments in fields. Return whether each had a known field."""
        are_all_placed = True
        by_position = list(fields)
        for arg in args:
            if arg.star:
                are_all_placed = False
                for name in fields:
                    self.members.set_attribute(instance, name, [ANY])
            elif arg.keyword and arg.keyword in fields:
                self.members.set_attribute(instance, arg.keyword, arg.values)
            elif arg.is_positional and by_position:
                self.members.set_attribute(instance, by_position.pop(0), arg.values)
            else:
                are_all_placed = False
        return are_all_placed

    # Partials

    def _make_partial(self, callee: Unknown, call: cst.Call, site: _Site) -> Partial:
        """Run `partial(ask, "Oslo")`, or an adapter.

        Each argument is kept as a variable, so that calls of the partial run again if it changes.
        """
        for arg in call.args:
            self.tables.variables.add(arg, self.facts.values(arg.value))
        self._record_target("keeps", callee, site)
        if callee.path in self.tables.library.adapters:
            return Partial(call, adapter=_final_name(callee))
        return Partial(call)

    def _call_partial(self, partial: Partial, site: _Site) -> Values:
        """Call the function in a partial. An adapter's other arguments are not passed on to it."""
        function, *preset = [
            Argument(arg, self.facts.values_bound_at(arg)) for arg in partial.node.args
        ]
        args = site.args if partial.adapter else [*preset, *site.args]
        sender = partial.node.args[0].value
        inner_site = _Site(site.node, args, sender, (*site.partials, partial))
        return self._call_each(function.values, inner_site)

    # Code that is not traced

    def _call_unknown(self, callee: Unknown, site: _Site) -> Values:
        """Call an outside function: by a model, or else as the library says, or else by a guess."""
        library = self.tables.library
        if site.partials:
            callee = library.adapted(callee, site.adapters)
        if not isinstance(site.node, cst.Call):  # a decorator
            self._record_target("unknown", callee, site)
            return _guess_result(callee, site)

        call = site.node
        results = self._call_modelled(callee, call, site)
        if results is not None:
            return results

        self._record_target("unknown", callee, site)
        part = library.result(callee, call)
        if part:
            self.tables.store_keywords(Container(call, "keywords"), site.args)
            return [part]
        return _guess_result(callee, site)

    def _call_modelled(self, callee: Unknown, call: cst.Call, site: _Site) -> Values | None:
        """Run an outside function whose behaviour is known. Return None for any other."""
        is_adapter = callee.path in self.tables.library.adapters
        if (is_adapter or callee.path == ("functools", "partial")) and call.args:
            return [self._make_partial(callee, call, site)]

        position = _RUNS_ARGUMENT.get(_final_name(callee))
        if position is not None and position < len(site.args):
            function, *args = site.args[position:]
            sender = function.arg.value if function.arg else None
            return self._call_each(function.values, _Site(call, args, sender))

        callback = _find_callback(callee, site.args)
        if callback and all(isinstance(value, Func) for value in callback.function.values):
            self._record_target("iterates", callee, site)
            return self._run_callback(_final_name(callee), callback, call)

        outcome = self._standard_functions.apply(callee, call, site.args)
        if outcome:
            self._record_target(outcome.effect, callee, site)
            return outcome.values
        return None

    def _run_callback(self, name: str, callback: _Callback, call: cst.Call) -> Values:
        """Pass the items to the callback. Return the values of `map(...)`, `min(...)` and so on."""
        items = self.members.iterate(callback.iterable.values)
        site = _Site(call, [Argument(None, items)], sender=None)
        returned: list[Value] = []
        for function in callback.function.values:
            assert isinstance(function, Func)
            self.tables.callbacks.add(function.node)
            self._record_target("shows", function, site)
            fill_parameters(self.members, function, site.args)
            for wrapper in self.tables.wrappers[function.node]:
                fill_parameters(self.members, Func(wrapper, bound=function.bound), site.args)
            returned += self.facts.returns(function.node)

        if name in ("min", "max"):
            return items
        new_list = Container(call, "list")
        self.tables.store(new_list, ANY_KEY, returned if name == "map" else items)
        return [new_list]


def _first_free_parameter(function: Func) -> str | None:
    """Return the name of the parameter that a first argument fills, which comes after `self`."""
    params = parameters(function.node)
    if function.bound:
        params = params[1:]
    return params[0].name.value if params else None


def _is_typed_dict(cls: cst.ClassDef) -> bool:
    return any("TypedDict" in dotted_names(base.value) for base in cls.bases)


def _final_name(callee: Unknown) -> str:
    """Return "get" for `requests.get`, and "" for a callee like `make()` that ends in no name."""
    last_step = callee.path[-1]
    return last_step if isinstance(last_step, str) else ""


def _find_callback(callee: Unknown, args: Sequence[Argument]) -> _Callback | None:
    """Recognise `map` and `filter`, a thread pool's `map`, and `sorted`, `min` or `max` by key."""
    name = _final_name(callee)
    is_builtin = callee.path == ("builtins", name)
    is_threaded_map = name == "map" and callee.names[:3] == _THREAD_POOL
    if not (is_builtin or is_threaded_map) or any(arg.star for arg in args):
        return None

    positional = [arg for arg in args if arg.is_positional]
    by_keyword = {arg.keyword: arg for arg in args if arg.keyword}
    if name in ("map", "filter") and len(positional) == 2 and not by_keyword:
        return _Callback(function=positional[0], iterable=positional[1])
    has_only_key = by_keyword.keys() in ({"key"}, {"key", "reverse"})
    if name in ("sorted", "min", "max") and len(positional) == 1 and has_only_key:
        return _Callback(function=by_keyword["key"], iterable=positional[0])
    return None


def _guess_result(callee: Unknown, site: _Site) -> Values:
    """Return the values of a call into the unknown, going by the callee's name alone."""
    name = _final_name(callee)
    if name in _RETURNS_TEXT:
        return [Text()]
    result = callee.with_step(site.node)
    if name in ("get", "getenv") and site.args:
        # In `os.getenv("MODEL", "small")`, the default may be the only value in sight.
        return [result, *_default_of_get(callee, site.args)]
    return [result]


def _default_of_get(callee: Unknown, args: Sequence[Argument]) -> Values:
    """Return what `get(key, default)` gives for a key that is missing."""
    if "configparser" in callee.names:  # `get(section, key, fallback=default)`
        defaults = [arg for arg in args[2:] if arg.keyword]
    else:
        defaults = list(args[1:])
    if defaults:
        return defaults[0].values
    return [NONE]
