"""One parsed file, indexed: each node's parent, scope and order, and each variable's bindings.

A libcst node knows only its children. The index lists all nodes with each one before its children,
so that the nodes below any node are one slice of that list. For `x = f(1)`:

    order    0       1                    2       3             4     5     6     7    8
    node     Module  SimpleStatementLine  Assign  AssignTarget  Name  Call  Name  Arg  Integer

The call has the order 5 and the end 9. Punctuation, whitespace and annotations are left out.
"""

from dataclasses import dataclass

import libcst as cst

from ..sources.errors import Unreadable
from ..sources.parsing import Parsed
from .positions import Positions
from .scopes import BINDERS, FROM_THE_START, Binding, Scope, find_stores
from .syntax import BLOCKS, COMPREHENSIONS, STATEMENTS, Node, children, dotted_names

_MAX_DEPTH = 3100  # libcst parses 3,000 adjacent strings, each a level below the last
_OPEN_A_SCOPE = frozenset({cst.FunctionDef, cst.Lambda, cst.ClassDef, *COMPREHENSIONS})


@dataclass(slots=True)
class Place:
    """Where a node is in its module. It and the nodes below it are `module.nodes[order:end]`."""

    module: "Module"
    parent: Node
    """The root of the tree is its own parent."""
    scope: Scope
    order: int
    end: int = 0


class Module:
    """A parsed file with its index, which is built once and does not change."""

    def __init__(self, parsed: Parsed) -> None:
        self.parsed = parsed
        self.document = parsed.document
        self.tree = parsed.tree
        self.path = self.document.path
        self.positions = Positions(parsed)
        self.top = Scope(self.tree, None)
        """The scope of the module's global variables."""
        self.nodes: list[Node] = []
        """In the order of the source."""
        self.places: dict[Node, Place] = {}
        self.scopes: dict[Node, Scope] = {self.tree: self.top}
        """By the function, class or comprehension that opens each."""
        self.stores: set[Node] = set()
        """The names, attributes and items that are assigned to or deleted."""

        self._index_subtree(self.tree, Place(self, self.tree, self.top, order=0), depth=0)
        binders = [node for node in self.nodes if type(node) in BINDERS]
        # Outer scopes go first, so that a `nonlocal` name finds its variable already bound.
        binders.sort(key=self._order_of_scope)
        for binder in binders:
            self._record_bindings(binder)
        for scope in self.scopes.values():
            for bindings in scope.bindings.values():
                bindings.sort(key=lambda binding: binding.order)

    def _index_subtree(self, node: Node, place: Place, depth: int) -> None:
        """Record the place of a node and of all below it, and the scopes that they open."""
        if depth > _MAX_DEPTH:
            raise Unreadable("an expression in it is too long or too deeply nested")
        self.places[node] = place
        self.nodes.append(node)

        # This meets every node, and `type(...) is` is much faster on them than `isinstance`.
        outer_scope = place.scope
        inner_scope = outer_scope
        if type(node) in _OPEN_A_SCOPE:
            inner_scope = Scope(node, outer_scope)
            self.scopes[node] = inner_scope
        elif type(node) is cst.Global or type(node) is cst.Nonlocal:
            self._record_declaration(node, outer_scope)
        elif type(node) is cst.Attribute:
            self._place_label(node.attr, node)
        elif type(node) is cst.Arg and node.keyword:
            self._place_label(node.keyword, node)

        for child in children(node):
            # Decorators, bases and defaults are evaluated outside the scope that they belong to.
            scope = inner_scope
            if type(child) in (cst.Decorator, cst.Arg):
                scope = outer_scope
            elif type(node) is cst.Param and child is node.default:
                scope = outer_scope.parent or outer_scope
            self._index_subtree(child, Place(self, node, scope, len(self.nodes)), depth + 1)
        place.end = len(self.nodes)

    def _record_declaration(self, statement: cst.Global | cst.Nonlocal, scope: Scope) -> None:
        """Record where to look for the names in a `global` or `nonlocal` statement."""
        owner = self.top
        if isinstance(statement, cst.Nonlocal) and scope.parent:
            owner = scope.parent
        for item in statement.names:
            scope.declared[item.name.value] = owner

    def _place_label(self, label: cst.Name, parent: Node) -> None:
        """Give a place to the `name` of `x.name` or `f(name=1)`, so that it can be edited.

        It stays out of `nodes`, where it would be taken for a variable.
        """
        place = self.places[parent]
        self.places[label] = Place(self, parent, place.scope, place.order, end=place.order)

    def _record_bindings(self, binder: Node) -> None:
        """Record what one of the `BINDERS` assigns to, and from where on that has effect."""
        place = self.places[binder]
        scope = place.scope
        order = place.end
        region: Node | None = self._enclosing_block(binder)
        match binder:
            case cst.NamedExpr():
                scope = scope.frame  # even in a comprehension, it assigns the function's variable
                # It is certain to run in `if x := f():`, but not in `if ready and (x := f()):`.
                region = None
                if isinstance(place.parent, STATEMENTS):
                    region = place.parent
            case cst.For() | cst.ExceptHandler() | cst.ExceptStarHandler():
                order = self.places[binder.body].order
                region = binder.body
            case cst.CompFor() | cst.Param():
                order = FROM_THE_START
                region = scope.node
            case cst.AnnAssign(value=None) | cst.Del():
                region = None  # these give no value
            case cst.MatchAs() | cst.MatchStar() | cst.MatchMapping():
                region = None  # these give one only if a pattern matches

        for target in find_stores(binder):
            self.stores.add(target)
            if isinstance(target, cst.Name):
                scope.bind(target.value, Binding(order, target, region))
            elif isinstance(target, cst.ImportAlias):
                scope.bind(_imported_name(target), Binding(order, target, region))

    def _order_of_scope(self, node: Node) -> int:
        """Return the order of the function, class or module that runs a node."""
        frame = self.places[node].scope.frame
        return self.places[frame.node].order

    def _enclosing_block(self, node: Node) -> Node:
        block = self.places[node].parent
        while type(block) not in BLOCKS:
            block = self.places[block].parent
        return block


def _imported_name(alias: cst.ImportAlias) -> str:
    """Return the variable that an import binds: `a` for `import a.b`, `c` for `import a.b as c`."""
    if alias.asname:
        return dotted_names(alias.asname.name)[0]
    return dotted_names(alias.name)[0]
