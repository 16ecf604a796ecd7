"""Where variables live, and which statements bind them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import libcst as cst

from .syntax import COMPREHENSIONS, Node


class Binding(NamedTuple):
    order: int
    node: Node
    region: Node | None
    """Later uses inside this node are certain to come after the binding has run."""


@dataclass(eq=False)
class Scope:
    node: Node
    parent: Scope | None
    bindings: dict[str, list[Binding]] = field(default_factory=dict)
    declared: dict[str, Scope] = field(default_factory=dict)
    """Where `global` and `nonlocal` names live."""
    shared: set[str] = field(default_factory=set)
    """Names that inner functions assign."""

    @property
    def frame(self) -> Scope:
        """The function, class or module that runs this code."""
        is_inline = type(self.node) in COMPREHENSIONS
        return self.parent.frame if self.parent and is_inline else self

    def owner(self, name: str) -> Scope | None:
        """Return the scope whose variable a name means here."""
        scope: Scope | None = self.declared.get(name, self)
        while scope:
            hidden = type(scope.node) is cst.ClassDef and scope not in (self, self.frame)
            if name in scope.bindings and not hidden:
                return scope
            scope = scope.parent
        return None

    def bind(self, name: str, binding: Binding) -> None:
        home = self.declared.get(name, self)
        if home is not self:
            home.shared.add(name)
        home.bindings.setdefault(name, []).append(binding)


BINDERS = frozenset({
    cst.Assign, cst.AnnAssign, cst.AugAssign, cst.Del, cst.NamedExpr, cst.For, cst.CompFor,
    cst.Param, cst.FunctionDef, cst.ClassDef, cst.WithItem, cst.ExceptHandler, cst.MatchAs,
    cst.ExceptStarHandler, cst.MatchStar, cst.ImportAlias,
})  # fmt: skip


def targets_of(node: Node) -> list[Node]:
    """Return what one of the `BINDERS` assigns to."""
    match node:
        case cst.Assign():
            return [target.target for target in node.targets]
        case cst.ImportAlias():
            return [node]
    named = getattr(node, "target", None) or getattr(node, "asname", getattr(node, "name", None))
    return [named.name if isinstance(named, cst.AsName) else named] if named else []


def unpacked(target: Node) -> Iterator[Node]:
    if isinstance(target, (cst.Tuple, cst.List)):
        for element in target.elements:
            yield from unpacked(element.value)
    else:
        yield target
