"""Questions about the loaded modules: a node's parent, scope and place, and what reaches a name."""

from bisect import bisect_left
from collections.abc import Iterator
from pathlib import Path

import libcst as cst

from .modules import Module, Place
from .positions import Span
from .scopes import Scope
from .syntax import STATEMENTS, Node


class Code:
    def __init__(self) -> None:
        self.modules: dict[Path, Module] = {}
        self._places: dict[Node, Place] = {}

    def add(self, module: Module) -> None:
        self.modules[module.path] = module
        self._places |= module.places

    # The tree

    def nodes(self) -> Iterator[Node]:
        return (node for module in self.modules.values() for node in module.nodes)

    def module(self, node: Node) -> Module:
        return self._places[node].module

    def path(self, node: Node) -> Path:
        return self._places[node].module.path

    def parent(self, node: Node) -> Node:
        return self._places[node].parent

    def grandparent(self, node: Node) -> Node:
        """For an argument's value, this is the call."""
        return self.parent(self.parent(node))

    def ancestors(self, node: Node) -> Iterator[Node]:
        while (parent := self._places[node].parent) is not node:
            yield (node := parent)

    def order(self, node: Node) -> int:
        return self._places[node].order

    def inside(self, node: Node) -> list[Node]:
        """Return a node and all below it."""
        place = self._places[node]
        return place.module.nodes[place.order : place.end]

    def holds(self, outer: Node, inner: Node) -> bool:
        big, small = self._places[outer], self._places[inner]
        return big.module is small.module and big.order <= small.order < big.end

    def statement(self, node: Node) -> Node:
        """Return the line or compound statement that a node belongs to."""
        while not isinstance(node, (*STATEMENTS, cst.Module)):
            node = self.parent(node)
        return node

    def small_statement(self, node: Node) -> Node:
        """Return the simple statement, or the piece of a header, that a node is part of."""
        while not isinstance(self.parent(node), (cst.BaseStatement, cst.BaseSuite, cst.Module)):
            node = self.parent(node)
        return node

    def enclosing_class(self, node: Node) -> cst.ClassDef | None:
        return next((n for n in self.ancestors(node) if isinstance(n, cst.ClassDef)), None)

    # Variables

    def scope(self, node: Node) -> Scope:
        return self._places[node].scope

    def opened_by(self, node: Node) -> Scope:
        """Return the scope inside a function, a class or a module."""
        return self.module(node).scopes[node]

    def frame(self, node: Node) -> Node:
        """Return the function, class or module that runs a node."""
        return self._places[node].scope.frame.node

    def is_store(self, node: Node) -> bool:
        """Whether a node is assigned to or deleted."""
        return node in self.module(node).stores

    def is_global(self, node: Node) -> bool:
        owner = self.scope(node).owner(node.value) if isinstance(node, cst.Name) else None
        return owner is self.module(node).top

    def is_parameter(self, node: Node) -> bool:
        """Whether a name can only hold what its function was given."""
        bindings = self.reaching(node) if isinstance(node, cst.Name) else []
        return len(bindings) == 1 and isinstance(self.parent(bindings[0]), cst.Param)

    def reaching(self, use: cst.Name) -> list[Node]:
        """Return the bindings whose value a name may have where it is used."""
        here = self.scope(use)
        if (owner := here.owner(use.value)) is None:
            return []
        bindings = owner.bindings[use.value]
        if len(bindings) == 1 or owner.frame is not here.frame or use.value in owner.shared:
            return [binding.node for binding in bindings]
        position = bisect_left(bindings, self.order(use) + 1, key=lambda binding: binding.order)
        found, certain = [], -2
        for index in range(position - 1, -1, -1):
            _, node, region = bindings[index]
            found.append(node)
            if region is not None and self.holds(region, use):
                certain = self.order(node)
                break
        # A loop brings later bindings round, unless the certain one is inside it too.
        loops = [n for n in self.ancestors(use) if type(n) in (cst.For, cst.While)]
        end = max((self._places[n].end for n in loops if self.order(n) > certain), default=-2)
        last = bisect_left(bindings, end + 1, key=lambda binding: binding.order)
        return found + [binding.node for binding in bindings[position:last]]

    # The text

    def span(self, node: Node) -> Span:
        """Return a node's offsets in its document, without parentheses that it does not need."""
        if isinstance(node, (cst.Tuple, cst.GeneratorExp)):
            return self.outer_span(node)
        return self.spans_near(node)[node]

    def outer_span(self, node: Node) -> Span:
        spans = self.spans_near(node)
        if left := getattr(node, "lpar", None):
            return spans[left[0]][0], spans[getattr(node, "rpar")[-1]][1]  # noqa: B009
        return spans[node]

    def spans_near(self, node: Node) -> dict[Node, Span]:
        """Return the spans in a node's top-level statement, annotations and brackets included."""
        module = self.module(node)
        while (parent := self.parent(node)) is not module.tree:
            node = parent
        return module.positions.spans_in(node)

    def text(self, node: Node) -> str:
        """Return the whole text of a node's file."""
        return self.module(node).document.text

    def source(self, node: Node) -> str:
        return self.module(node).tree.code_for_node(node)
