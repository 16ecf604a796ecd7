"""The `except` clauses that could notice a missing key."""

from collections.abc import Iterator

import libcst as cst

from ...python.facts import Facts
from ...python.graphs import closure
from ...python.syntax import Node, callee_name, dotted

_FOR_A_MISSING_KEY = {"", "Exception", "BaseException", "AttributeError", "KeyError", "LookupError"}


def tries_around(facts: Facts, node: Node) -> Iterator[cst.Try]:
    """Yield the statements, in its own function, in whose `try` block a node stands."""
    for each in facts.code.ancestors(node):
        if isinstance(each, (cst.FunctionDef, cst.Lambda)):
            return
        if isinstance(each, cst.Try) and facts.code.holds(each.body, node):
            yield each


def catching_a_missing_key(facts: Facts, node: Node) -> Iterator[str]:
    """Yield the classes that could catch it, here or in any caller."""
    code = facts.code
    for place in closure([node], lambda each: facts.callers(code.frame(each))):
        for handler in (h for statement in tries_around(facts, place) for h in statement.handlers):
            yield from class_names(handler) & _FOR_A_MISSING_KEY
        for above in (n for n in code.ancestors(place) if isinstance(n, cst.With)):
            if any(callee_name(item.item) == "suppress" for item in above.items):
                yield "AttributeError"


def class_names(handler: cst.ExceptHandler) -> set[str]:
    """A bare `except` has the name ""."""
    caught = handler.type
    classes = [e.value for e in caught.elements] if type(caught) is cst.Tuple else [caught]
    return {"".join(dotted(each)[-1:]) for each in classes}
