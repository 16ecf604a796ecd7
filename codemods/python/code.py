"""The parsed files: each node's parent, scope and place, and which assignments reach a name."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import libcst as cst
from libcst.metadata import MetadataWrapper, PositionProvider

from ..sources.documents import NEWLINE
from ..sources.errors import Unreadable
from ..sources.parsing import Parsed
from .scopes import BINDERS, Binding, Scope, targets_of, unpacked
from .syntax import BLOCKS, COMPREHENSIONS, Node, children, dotted

_MAX_DEPTH = 3100  # libcst parses 3,000 adjacent strings, each a level below the last
_OPEN_A_SCOPE = frozenset({cst.FunctionDef, cst.Lambda, cst.ClassDef, *COMPREHENSIONS})
_STATEMENTS = (cst.SimpleStatementLine, cst.SimpleStatementSuite, cst.BaseCompoundStatement)


class Module:
    def __init__(self, parsed: Parsed) -> None:
        self.parsed, self.document, self.tree = parsed, parsed.document, parsed.tree
        self.path = self.document.path
        self.top = Scope(self.tree, None)
        self.nodes: list[Node] = []
        """In the order of the source."""

    @cached_property
    def spans(self) -> dict[Node, tuple[int, int]]:
        """Offsets in the document, for nodes, their labels and their parentheses."""
        places = MetadataWrapper(self.tree, unsafe_skip_copy=True).resolve(PositionProvider)
        starts = self.document.starts
        return {
            node: (
                starts[min(at.start.line, len(starts)) - 1] + at.start.column,
                starts[min(at.end.line, len(starts)) - 1] + at.end.column,
            )
            for node, at in places.items()
            if "Whitespace" not in type(node).__name__
        }

    @cached_property
    def drifting_lines(self) -> set[int]:
        """The lines that libcst does not reproduce, where its columns cannot be trusted."""
        pairs = zip(NEWLINE.split(self.tree.code), NEWLINE.split(self.parsed.code), strict=False)
        return {number for number, (new, old) in enumerate(pairs, 1) if new != old}


@dataclass(slots=True)
class _Place:
    module: Module
    parent: Node
    scope: Scope
    order: int
    end: int = 0


class Code:
    def __init__(self) -> None:
        self.modules: dict[Path, Module] = {}
        self._places: dict[Node, _Place] = {}
        self._scopes: dict[Node, Scope] = {}
        self._stores: set[Node] = set()

    def add(self, parsed: Parsed) -> Module:
        module = Module(parsed)
        scopes = [module.top]
        self._index(module.tree, _Place(module, module.tree, module.top, 0), scopes, 0)
        for node in module.nodes:
            if type(node) in BINDERS:
                self._bind(node)
        for scope in scopes:
            self._scopes[scope.node] = scope
            for bindings in scope.bindings.values():
                bindings.sort(key=lambda binding: binding.order)
        self.modules[module.path] = module
        return module

    def _index(self, node: Node, place: _Place, scopes: list[Scope], depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise Unreadable("an expression in it is too long or too deeply nested")
        module, outer, kind = place.module, place.scope, type(node)
        self._places[node], inner = place, outer
        module.nodes.append(node)
        if kind in _OPEN_A_SCOPE:
            scopes.append(inner := Scope(node, outer))
        elif kind in (cst.Global, cst.Nonlocal):
            home = module.top if kind is cst.Global else outer.parent or module.top
            outer.declared |= {item.name.value: home for item in getattr(node, "names")}  # noqa: B009
        elif label := getattr(node, "attr", None) or getattr(node, "keyword", None):
            self._places[label] = _Place(module, node, outer, place.order, place.order)
        for child in children(node):
            # Defaults, decorators and bases are evaluated outside the scope that they belong to.
            scope = outer if type(child) in (cst.Decorator, cst.Arg) else inner
            if kind is cst.Param and child is getattr(node, "default"):  # noqa: B009
                scope = outer.parent or outer
            self._index(child, _Place(module, node, scope, len(module.nodes)), scopes, depth + 1)
        place.end = len(module.nodes)

    def _bind(self, node: Node) -> None:
        scope, order = self.scope(node), self._places[node].end
        region: Node | None = next(n for n in self.ancestors(node) if isinstance(n, BLOCKS))
        match node:
            case cst.NamedExpr():
                is_certain = self.parent(node) is self.statement(node)
                scope, region = scope.frame, self.parent(node) if is_certain else None
            case cst.For() | cst.ExceptHandler() | cst.ExceptStarHandler():
                order, region = self.order(node.body), node.body
            case cst.CompFor() | cst.Param():
                order, region = -1, scope.node
            case cst.AnnAssign(value=None) | cst.Del() | cst.MatchAs() | cst.MatchStar():
                region = None
        for target in (inner for outer in targets_of(node) for inner in unpacked(outer)):
            self._stores.add(target)
            if isinstance(target, cst.Name):
                scope.bind(target.value, Binding(order, target, region))
            elif isinstance(target, cst.ImportAlias):
                name = dotted(target.asname.name if target.asname else target.name)[0]
                scope.bind(name, Binding(order, target, region))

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
        while not isinstance(node, (*_STATEMENTS, cst.Module)):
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
        return self._scopes[node]

    def frame(self, node: Node) -> Node:
        """Return the function, class or module that runs a node."""
        return self._places[node].scope.frame.node

    def is_store(self, node: Node) -> bool:
        """Whether a node is assigned to or deleted."""
        return node in self._stores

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

    def span(self, node: Node) -> tuple[int, int]:
        """Return a node's offsets in its document, without parentheses that it does not need."""
        if isinstance(node, (cst.Tuple, cst.GeneratorExp)):
            return self.outer_span(node)
        return self.module(node).spans[node]

    def outer_span(self, node: Node) -> tuple[int, int]:
        spans = self.module(node).spans
        if left := getattr(node, "lpar", None):
            return spans[left[0]][0], spans[getattr(node, "rpar")[-1]][1]  # noqa: B009
        return spans[node]

    def text(self, node: Node) -> str:
        """Return the whole text of a node's file."""
        return self.module(node).document.text

    def source(self, node: Node) -> str:
        return self.module(node).tree.code_for_node(node)
