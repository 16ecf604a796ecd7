"""Follow values through modules until nothing new is learnt. No code is run.

Modules can be added at any time, and only the statements that they affect run again.
"""

import re
from collections.abc import Callable, Iterable

import libcst as cst

from .code import Code
from .expressions import Expressions
from .facts import Facts
from .graphs import closure
from .imports import Imports
from .members import Members
from .modules import Module
from .syntax import (
    Function,
    Node,
    always_leaves,
    decorators,
    descendants,
    dotted,
    parameters,
    string,
)
from .tables import Tables
from .values import (
    ANY,
    CAUGHT,
    NONE,
    Class,
    Const,
    Container,
    Func,
    Instance,
    Library,
    Unknown,
    Value,
    Values,
    as_text,
    is_dict,
    is_list,
    is_text,
)

# The budget, in values handled. Each character adds one, which is more than ordinary code needs.
BASE_WORK = 250_000
_DECLARATIONS = frozenset({cst.Import, cst.ImportFrom, cst.FunctionDef, cst.ClassDef})
_STEPS = frozenset({
    cst.Assign, cst.AnnAssign, cst.AugAssign, cst.Expr, cst.Return, cst.Raise, cst.Assert, cst.Del,
    cst.If, cst.While, cst.For, cst.WithItem, cst.ExceptHandler, cst.ExceptStarHandler, cst.Param,
    cst.Match, cst.MatchCase, cst.MatchAs, cst.MatchStar,
})  # fmt: skip


class Tracer:
    def __init__(
        self, code: Code, imports: Imports, library: Library, progress: Callable[[str], object]
    ) -> None:
        self._progress = progress
        self.code, self.imports, self.tables = code, imports, Tables(library)
        self.members = Members(Facts(code, self.tables), self.tables, imports)
        self.expressions = Expressions(self.members)
        self._functions: list[Function] = []
        self._budget = BASE_WORK
        self._fed: set[Function] = set()

    @property
    def is_exhausted(self) -> bool:
        """Whether the budget ran out, so that values may have been missed anywhere."""
        return self.tables.agenda.work > self._budget and bool(self.tables.agenda.pending)

    def add(self, modules: list[Module]) -> Facts:
        nodes = [node for module in modules for node in module.nodes]
        self._functions += [n for n in nodes if isinstance(n, (cst.FunctionDef, cst.Lambda))]
        for module in modules:
            self.tables.loaded.add(module.path, [True])
            self._budget += len(module.document.text)
        self.tables.forget({module.path for module in modules})
        # Whatever the budget, every statement runs once, so that no call goes unseen.
        for kinds in (_DECLARATIONS, _DECLARATIONS | _STEPS):
            self._run(node for node in nodes if type(node) in kinds)
        facts = self._settled()
        called = {function for function in self._fed if not facts.has_unseen_callers(function)}
        self._fed -= called
        self.tables.forget({param for function in called for param in parameters(function)})
        return self._settled() if called else facts

    def finish(self) -> Facts:
        """Stand in for what nothing has supplied. That means something only once all is loaded."""
        facts = self._settled()
        # A call through an argument, or through an unknown, may be the one caller of a function.
        mentioned = {name for n in self.expressions.empty for name in dotted(n)[-1:]}
        self._feed(facts, [f for f in self._functions if _name(f) not in mentioned])
        self._feed(self._settled(), self._functions)
        self._settled()
        for kind in (cst.Attribute, cst.Call):
            for node, step in self.expressions.empty.items():
                if type(node) is kind and self._is_lost(node):
                    self.expressions.assumed.add(node)
                    self.tables.agenda.pending[step] = None
            facts = self._settled()
        return facts

    def _is_lost(self, node: Node) -> bool:
        """Whether a node has no value for want of knowledge, and not because it would raise."""
        facts = self.members.facts
        if facts.values(node) or facts.targets(node):
            return False
        owners = facts.values(node.value) if isinstance(node, cst.Attribute) else ()
        constants = [v.value for v in owners if isinstance(v, Const) and v not in (NONE, CAUGHT)]
        if any(not hasattr(constant, dotted(node)[-1]) for constant in constants):
            return True  # an enum's member is known only by its value
        return all(v == NONE for v in owners) or any(
            isinstance(owner, (Instance, Class, Unknown)) for owner in owners
        )

    def _feed(self, facts: Facts, functions: list[Function]) -> None:
        for function in functions:
            if function not in self._fed and facts.has_unseen_callers(function):
                self._fed.add(function)
                for param in parameters(function)[self._is_method(function) :]:
                    self.tables.variables.add(param.name, self._outside_argument(param))

    def _outside_argument(self, param: cst.Param) -> Values:
        """Return what a caller that cannot be seen may pass, going by the annotation."""
        hint = param.annotation.annotation if param.annotation else None
        name = hint.value if isinstance(hint, cst.Name) else string(hint)
        bindings = self.code.module(param).top.bindings.get(name or "", ())
        named = [v for binding in bindings for v in self.tables.variables[binding.node]]
        if instances := [Instance(value.node) for value in named if isinstance(value, Class)]:
            return instances
        unknown = Unknown((param,))
        return [unknown, NONE] if hint and _allows_none(hint) else [unknown]

    def _settled(self) -> Facts:
        agenda = self.tables.agenda
        while agenda.pending and not self.is_exhausted:
            self._run(step for step in list(agenda.pending) if not self.is_exhausted)
        return Facts(self.code, self.tables)

    def _run(self, steps: Iterable[Node]) -> None:
        agenda = self.tables.agenda
        for step in steps:
            agenda.pending.pop(step, None)
            agenda.current = step
            self._progress(f"tracing {self.code.path(step).name}")
            self._step(step)
        agenda.current = None

    def _step(self, node: Node) -> None:
        tables, evaluate, assign = self.tables, self.expressions.evaluate, self.expressions.assign
        match node:
            case cst.Assign():
                values = evaluate(node.value)
                for target in node.targets:
                    assign(target.target, values, node)
            case cst.AnnAssign():
                if node.value:
                    assign(node.target, evaluate(node.value), node)
            case cst.AugAssign():
                self._augment(node)
            case cst.Return():
                values = evaluate(node.value) if node.value else [NONE]
                tables.returns.add(self.code.frame(node), values)
            case cst.If() | cst.While():
                evaluate(node.test)
            case cst.For():
                assign(node.target, self.members.iterate(evaluate(node.iter)), node)
            case cst.WithItem():
                values = evaluate(node.item)
                yielded = self.members.iterate([value for value in values if is_list(value)])
                if node.asname:  # a list here is a generator, made into a context manager
                    assign(node.asname.name, [v for v in values if not is_list(v)] + yielded, node)
            case cst.ExceptHandler() | cst.ExceptStarHandler():
                self.expressions.evaluate_children(node)
                if node.name:
                    assign(node.name.name, [CAUGHT], node)
            case cst.MatchAs() | cst.MatchStar():
                if node.name:
                    assign(node.name, [ANY], node)
            case cst.Import() | cst.ImportFrom():
                self._import(node)
            case cst.FunctionDef():
                self._define(node)
            case cst.ClassDef():
                self._define_class(node)
            case cst.Param():
                assign(node.name, evaluate(node.default) if node.default else [], node)
            case _:
                self.expressions.evaluate_children(node)

    def _is_method(self, function: Function) -> bool:
        in_class = isinstance(self.code.scope(function).node, cst.ClassDef)
        first = [param.name.value for param in parameters(function)[:1]]
        return in_class and first in (["self"], ["cls"], ["this"])

    def _define(self, node: cst.FunctionDef) -> None:
        values: Values = [Func(node)]
        for mark in reversed(node.decorators):
            self.expressions.evaluate(mark.decorator)
            values = self.expressions.calls.decorated(mark, values)
        self.tables.variables.add(node.name, values)
        if self._is_method(node) and (owner := self.code.enclosing_class(node)):
            kind = Class if "classmethod" in decorators(node) else Instance
            family = closure([owner], self.tables.subclasses.__getitem__)
            self.tables.variables.add(parameters(node)[0].name, [kind(cls) for cls in family])
        if not (always_leaves(node.body) or "abstractmethod" in decorators(node)):
            self.tables.returns.add(node, [NONE])

    def _define_class(self, node: cst.ClassDef) -> None:
        self.tables.variables.add(node.name, [Class(node)])
        for base in node.bases:
            plain = base.value.value if isinstance(base.value, cst.Subscript) else base.value
            self.tables.bases.add(node, values := self.expressions.evaluate(plain))
            for value in values:
                if isinstance(value, Class):
                    self.tables.subclasses.add(value.node, [node])

    def _import(self, node: cst.Import | cst.ImportFrom) -> None:
        path, add = self.code.path(node), self.tables.variables.add
        if isinstance(node, cst.Import):
            for alias in node.names:
                names = dotted(alias.name)
                add(alias, [self.imports.absolute(names if alias.asname else names[:1], path)])
        elif isinstance(node.names, cst.ImportStar):
            self.tables.stars.add(path, [self.imports.source_of(node, path)])
        else:
            source = self.imports.source_of(node, path)
            for alias in node.names:
                add(alias, self.members.attribute(source, dotted(alias.name)[0], alias))

    def _augment(self, node: cst.AugAssign) -> None:
        old, new = self.expressions.evaluate(node.target), self.expressions.evaluate(node.value)
        values: list[Value] = [v for v in old if isinstance(v, (Container, Unknown))]
        for holder in values:
            if is_list(holder) or is_dict(holder):
                self.members.absorb(holder, new)
        if any(map(is_text, old)):
            values += as_text([*old, *new], self.tables.library)
        elif len(values) < len(old):
            values.append(ANY)
        self.expressions.assign(node.target, values, node)


def _allows_none(hint: Node) -> bool:
    names = []
    for node in descendants(hint):
        names += dotted(node)[-1:] + re.findall(r"\w+", string(node) or "")  # it may be in quotes
    return "None" in names or "Optional" in names


def _name(function: Function) -> str:
    return function.name.value if isinstance(function, cst.FunctionDef) else ""
