"""Questions about the loaded modules: a node's parent, scope and place, and what reaches a name.

    def greet(name):
        if not name:
            name = "you"
        print(name)

For the `name` in the last line, `parent` is its `Arg`, `grandparent` is the call, `statement` is
the line, and `frame` is `greet`. `reaching_bindings` gives two bindings: the assignment and the
parameter.
"""

from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar, cast

import libcst as cst

from .modules import Module, Place
from .positions import Span
from .scopes import Binding, Scope
from .syntax import STATEMENTS, Node

NodeT = TypeVar("NodeT", bound=Node)


class Code:
    """All loaded modules. Any of their nodes can be asked about, without naming its module."""

    def __init__(self) -> None:
        self.modules: dict[Path, Module] = {}
        self._places: dict[Node, Place] = {}

    def add(self, module: Module) -> None:
        self.modules[module.path] = module
        self._places |= module.places

    # The tree

    def nodes(self) -> Iterator[Node]:
        """Yield the nodes of every module."""
        for module in self.modules.values():
            yield from module.nodes

    def nodes_of_type(self, *types: type[NodeT]) -> list[NodeT]:
        """Return the nodes of exactly these classes, many times faster than `isinstance` can."""
        return cast(list[NodeT], [node for node in self.nodes() if type(node) in types])

    def module(self, node: Node) -> Module:
        return self._places[node].module

    def path(self, node: Node) -> Path:
        return self._places[node].module.path

    def parent(self, node: Node) -> Node:
        """Return the node directly above. The root of a module is its own parent."""
        return self._places[node].parent

    def grandparent(self, node: Node) -> Node:
        """For an argument's value, this is the call."""
        return self.parent(self.parent(node))

    def ancestors(self, node: Node) -> Iterator[Node]:
        """Yield a node's parent, then the parent of that, and so on up to the module."""
        parent = self._places[node].parent
        while parent is not node:
            yield parent
            node = parent
            parent = self._places[node].parent

    def order(self, node: Node) -> int:
        """Return a node's index in its module, where each node comes before its children."""
        return self._places[node].order

    def subtree(self, node: Node) -> list[Node]:
        """Return a node and all below it."""
        place = self._places[node]
        return place.module.nodes[place.order : place.end]

    def contains(self, outer: Node, inner: Node) -> bool:
        """Whether `inner` is `outer` itself, or anywhere below it."""
        outer_place = self._places[outer]
        inner_place = self._places[inner]
        if outer_place.module is not inner_place.module:
            return False
        return outer_place.order <= inner_place.order < outer_place.end

    def statement(self, node: Node) -> Node:
        """Return the line or compound statement that a node belongs to."""
        while not isinstance(node, (*STATEMENTS, cst.Module)):
            node = self.parent(node)
        return node

    def small_statement(self, node: Node) -> Node:
        """Return the simple statement, or the piece of a header, that a node is part of.

        For `x`, that is `b = x` in `a = 1; b = x`, and the test `x > 0` in `if x > 0:`.
        """
        while not isinstance(self.parent(node), (cst.BaseStatement, cst.BaseSuite, cst.Module)):
            node = self.parent(node)
        return node

    def enclosing_class(self, node: Node) -> cst.ClassDef | None:
        for ancestor in self.ancestors(node):
            if isinstance(ancestor, cst.ClassDef):
                return ancestor
        return None

    # Variables

    def scope(self, node: Node) -> Scope:
        """Return the scope that a node is in. For a function, that is the one around it."""
        return self._places[node].scope

    def scope_inside(self, node: Node) -> Scope:
        """Return the scope inside a function, a class or a module."""
        return self.module(node).scopes[node]

    def frame(self, node: Node) -> Node:
        """Return the function, class or module that runs a node."""
        return self._places[node].scope.frame.node

    def is_store(self, node: Node) -> bool:
        """Whether a node is assigned to or deleted."""
        return node in self.module(node).stores

    def is_global(self, node: Node) -> bool:
        """Whether a node is a name that means a variable of its module."""
        if not isinstance(node, cst.Name):
            return False
        return self.scope(node).owner(node.value) is self.module(node).top

    def is_parameter(self, node: Node) -> bool:
        """Whether a node is a name that can only hold what its function was given."""
        if not isinstance(node, cst.Name):
            return False
        bindings = self.reaching_bindings(node)
        return len(bindings) == 1 and isinstance(self.parent(bindings[0]), cst.Param)

    def reaching_bindings(self, use: cst.Name) -> list[Node]:
        """Return the bindings whose value a name may have where it is used.

        x = 1               hidden by the next, which is certain to run
        x = 2               reaches it
        while more():
            print(x)        the use
            x = 3           reaches it in the next round
        x = 4               comes too late
        """
        scope = self.scope(use)
        owner = scope.owner(use.value)
        if owner is None:
            return []
        bindings = owner.bindings[use.value]
        # If another function reads or assigns it, the order of the source says nothing.
        if len(bindings) == 1 or owner.frame is not scope.frame or use.value in owner.shared:
            return [binding.node for binding in bindings]

        # Go back from the use, as far as a binding that is certain to have run.
        first_later = _count_up_to(bindings, self.order(use))
        reaching = []
        certain = None
        for index in reversed(range(first_later)):
            binding = bindings[index]
            reaching.append(binding.node)
            if binding.region is not None and self.contains(binding.region, use):
                certain = binding.node
                break

        loop = self._outermost_loop(use, after=certain)
        if loop is not None:
            first_after_loop = _count_up_to(bindings, self._places[loop].end)
            reaching += [binding.node for binding in bindings[first_later:first_after_loop]]
        return reaching

    def _outermost_loop(self, node: Node, after: Node | None) -> Node | None:
        """Return the outermost loop around a node that begins after another node, if one is given.

        A loop that begins before a certain binding runs that again in each round, which hides
        whatever the last round assigned.
        """
        loop = None
        for ancestor in self.ancestors(node):
            if type(ancestor) not in (cst.For, cst.While):
                continue
            if after is None or self.order(ancestor) > self.order(after):
                loop = ancestor
        return loop

    # The text

    def span(self, node: Node) -> Span:
        """Return a node's offsets in its document, without parentheses that it does not need."""
        if isinstance(node, (cst.Tuple, cst.GeneratorExp)):
            return self.outer_span(node)
        return self.spans_near(node)[node]

    def outer_span(self, node: Node) -> Span:
        """Return a node's offsets with all of its parentheses: the whole of `((a + b))`."""
        spans = self.spans_near(node)
        if isinstance(node, (cst.BaseExpression, cst.MatchPattern)) and node.lpar:
            start, _ = spans[node.lpar[0]]
            _, end = spans[node.rpar[-1]]
            return start, end
        return spans[node]

    def spans_near(self, node: Node) -> dict[Node, Span]:
        """Return the spans in a node's top-level statement, annotations and brackets included."""
        module = self.module(node)
        while self.parent(node) is not module.tree:
            node = self.parent(node)
        return module.positions.spans_in(node)

    def file_text(self, node: Node) -> str:
        """Return the whole text of a node's file."""
        return self.module(node).document.text

    def source(self, node: Node) -> str:
        """Return the code of just this node, as libcst writes it."""
        return self.module(node).tree.code_for_node(node)


def _count_up_to(bindings: list[Binding], order: int) -> int:
    """Return how many of a variable's bindings have effect at this order, or before it."""
    return bisect_right(bindings, order, key=lambda binding: binding.order)
