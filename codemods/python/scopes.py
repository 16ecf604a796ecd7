"""Where variables live, and which statements bind them.

    total = 0                   a binding of `total` in the module's scope
    def add(items):             `add` in the module's scope, and `items` in the function's
        global total            `total` is *declared* here, and so is *shared* in the module's scope
        total += sum(n for n in items)

The last line is a second binding of the module's `total`. Its generator expression has a scope of
its own, which owns `n`, but its *frame* is `add`, the function that runs it.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import libcst as cst

from .syntax import COMPREHENSIONS, Node

FROM_THE_START = -1
"""The `Binding.order` of a parameter, or a comprehension's variable: before all in its scope."""


class Binding(NamedTuple):
    """One place that gives a variable a value, or deletes it."""

    order: int
    """The index in `Module.nodes` from which it has effect. In `x = x + 1`, that is after `1`."""
    node: Node
    """The name that is bound, or the alias in an import."""
    region: Node | None
    """Later uses inside this node are certain to come after the binding has run."""


@dataclass(eq=False)
class Scope:
    """The variables of one module, class, function, lambda or comprehension."""

    node: Node
    parent: Scope | None
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    """Those of each variable that lives here, sorted by their `order`."""
    declared: dict[str, Scope] = field(default_factory=dict)
    """For each name that is declared `global` or `nonlocal` here, the first scope to look in."""
    shared: set[str] = field(default_factory=set)
    """The variables here that inner functions assign, through `global` or `nonlocal`."""

    @property
    def frame(self) -> Scope:
        """The function, class or module that runs this code. A comprehension is not a frame."""
        if self.parent and type(self.node) in COMPREHENSIONS:
            return self.parent.frame
        return self

    def owner(self, name: str) -> Scope | None:
        """Return the scope whose variable a name means here. A built-in name has none."""
        scope: Scope | None = self.declared.get(name, self)
        while scope:
            # A method cannot see the variables of its class's body.
            is_hidden = type(scope.node) is cst.ClassDef and scope not in (self, self.frame)
            if name in scope.bindings and not is_hidden:
                return scope
            scope = scope.parent
        return None

    def bind(self, name: str, binding: Binding) -> None:
        """Record a binding that is written here, in the scope where its variable lives."""
        owner = self.declared.get(name, self)
        if owner is not self:
            # A `nonlocal` may live several functions up. A `global` may not be bound anywhere yet.
            owner = self.owner(name) or owner
            owner.shared.add(name)
        owner.bindings.setdefault(name, []).append(binding)


BINDERS = frozenset({
    cst.Assign, cst.AnnAssign, cst.AugAssign, cst.Del, cst.NamedExpr, cst.For, cst.CompFor,
    cst.Param, cst.FunctionDef, cst.ClassDef, cst.WithItem, cst.ExceptHandler, cst.MatchAs,
    cst.ExceptStarHandler, cst.MatchStar, cst.MatchMapping, cst.ImportAlias,
})  # fmt: skip
"""The kinds of node that can assign to something, or delete it."""


def find_stores(binder: Node) -> Iterator[Node]:
    """Yield all that one of the `BINDERS` assigns to: `a`, `b` and `c.d` in `a, b = c.d = x`."""
    match binder:
        case cst.Assign():
            for target in binder.targets:
                yield from _unpack_target(target.target)
        case cst.Param() | cst.FunctionDef() | cst.ClassDef() | cst.MatchAs() | cst.MatchStar():
            if binder.name:  # `case _:` has none
                yield binder.name
        case cst.MatchMapping() if binder.rest:  # `case {**rest}:`
            yield binder.rest
        case cst.ImportAlias():
            yield binder
        case cst.For() | cst.CompFor() | cst.AnnAssign() | cst.AugAssign() | cst.NamedExpr():
            yield from _unpack_target(binder.target)
        case cst.Del():
            yield from _unpack_target(binder.target)
        case cst.WithItem() if binder.asname:
            yield from _unpack_target(binder.asname.name)
        case cst.ExceptHandler() | cst.ExceptStarHandler() if binder.name:
            yield binder.name.name


def _unpack_target(target: Node) -> Iterator[Node]:
    """Yield the single targets in one like `a, (b, *c)`."""
    if isinstance(target, (cst.Tuple, cst.List)):
        for element in target.elements:
            yield from _unpack_target(element.value)
    else:
        yield target
