"""One parsed file, indexed: each node's parent, scope and order, and each variable's bindings."""

from dataclasses import dataclass

import libcst as cst

from ..sources.errors import Unreadable
from ..sources.parsing import Parsed
from .positions import Positions
from .scopes import BINDERS, Binding, Scope, targets_of, unpacked
from .syntax import BLOCKS, COMPREHENSIONS, STATEMENTS, Node, children, dotted

_MAX_DEPTH = 3100  # libcst parses 3,000 adjacent strings, each a level below the last
_OPEN_A_SCOPE = frozenset({cst.FunctionDef, cst.Lambda, cst.ClassDef, *COMPREHENSIONS})


@dataclass(slots=True)
class Place:
    """Where a node is in its module. The nodes below it are `module.nodes[order:end]`."""

    module: "Module"
    parent: Node
    scope: Scope
    order: int
    end: int = 0


class Module:
    def __init__(self, parsed: Parsed) -> None:
        self.parsed, self.document, self.tree = parsed, parsed.document, parsed.tree
        self.path = self.document.path
        self.positions = Positions(parsed)
        self.top = Scope(self.tree, None)
        self.nodes: list[Node] = []
        """In the order of the source."""
        self.places: dict[Node, Place] = {}
        self.scopes: dict[Node, Scope] = {self.tree: self.top}
        """By the function, class or comprehension that opens each."""
        self.stores: set[Node] = set()
        """The names, attributes and items that are assigned to or deleted."""

        self._index(self.tree, Place(self, self.tree, self.top, 0), depth=0)
        for node in self.nodes:
            if type(node) in BINDERS:
                self._bind(node)
        for scope in self.scopes.values():
            for bindings in scope.bindings.values():
                bindings.sort(key=lambda binding: binding.order)

    def _index(self, node: Node, place: Place, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise Unreadable("an expression in it is too long or too deeply nested")
        self.places[node] = place
        self.nodes.append(node)
        kind = type(node)
        outer = inner = place.scope
        if kind in _OPEN_A_SCOPE:
            inner = self.scopes[node] = Scope(node, outer)
        elif type(node) is cst.Global or type(node) is cst.Nonlocal:
            home = self.top if kind is cst.Global else outer.parent or self.top
            outer.declared |= {item.name.value: home for item in node.names}
        elif label := getattr(node, "attr", None) or getattr(node, "keyword", None):
            self.places[label] = Place(self, node, outer, place.order, place.order)

        for child in children(node):
            # Decorators, bases and defaults are evaluated outside the scope that they belong to.
            scope = inner
            if type(child) in (cst.Decorator, cst.Arg):
                scope = outer
            elif type(node) is cst.Param and child is node.default:
                scope = outer.parent or outer
            self._index(child, Place(self, node, scope, len(self.nodes)), depth + 1)
        place.end = len(self.nodes)

    def _nearest(self, node: Node, kinds: tuple[type, ...]) -> Node:
        """Return the first ancestor of one of these kinds."""
        parent = self.places[node].parent
        return parent if type(parent) in kinds else self._nearest(parent, kinds)

    def _bind(self, node: Node) -> None:
        place = self.places[node]
        scope, order = place.scope, place.end
        region: Node | None = self._nearest(node, BLOCKS)
        match node:
            case cst.NamedExpr():  # it is certain to run only as a statement's own test
                scope = scope.frame
                region = place.parent if isinstance(place.parent, STATEMENTS) else None
            case cst.For() | cst.ExceptHandler() | cst.ExceptStarHandler():
                order, region = self.places[node.body].order, node.body
            case cst.CompFor() | cst.Param():
                order, region = -1, scope.node
            case cst.AnnAssign(value=None) | cst.Del() | cst.MatchAs() | cst.MatchStar():
                region = None

        for whole in targets_of(node):
            for target in unpacked(whole):
                self.stores.add(target)
                if isinstance(target, cst.Name):
                    scope.bind(target.value, Binding(order, target, region))
                elif isinstance(target, cst.ImportAlias):
                    name = dotted(target.asname.name if target.asname else target.name)[0]
                    scope.bind(name, Binding(order, target, region))
