"""What is known to hold where a node runs, and how the node's value is used."""

from bisect import bisect_left
from collections.abc import Iterator

import libcst as cst

from .code import Code
from .syntax import Node, always_leaves, callee_name, compared_with_none, is_negative

_LOOK_BACK = 30  # statements; a guard further away than this is treated as absent
Condition = tuple[Node, bool]


def conditions(code: Code, node: Node) -> Iterator[Condition]:
    """Yield expressions with the truth that they must have had for `node` to run."""
    for parent in code.ancestors(node):
        match parent:
            case cst.If() | cst.IfExp() if node is not parent.test:
                yield from implied(parent.test, node is parent.body)
            case cst.While() if node is parent.body:
                yield from implied(parent.test, True)
            case cst.BooleanOperation() if node is parent.right:
                yield from implied(parent.left, isinstance(parent.operator, cst.And))
            case cst.ListComp() | cst.SetComp() | cst.GeneratorExp() if node is parent.elt:
                for condition in parent.for_in.ifs:
                    yield from implied(condition.test, True)
            case cst.IndentedBlock() | cst.Module():
                position = bisect_left(parent.body, code.order(node), key=code.order)
                for earlier in parent.body[max(position - _LOOK_BACK, 0) : position]:
                    if isinstance(earlier, cst.If) and always_leaves(earlier.body):
                        yield from implied(earlier.test, False)
            case cst.FunctionDef() | cst.Lambda():
                return
        node = parent


def implied(test: Node, truth: bool) -> Iterator[Condition]:
    """Split a test into what follows from its outcome. "Is not None" counts as true."""
    match test:
        case cst.UnaryOperation(operator=cst.Not()):
            yield from implied(test.expression, not truth)
        case cst.BooleanOperation() if isinstance(test.operator, cst.And) == truth:
            yield from implied(test.left, truth)
            yield from implied(test.right, truth)
        case cst.Comparison() if subject := compared_with_none(test):
            yield subject, is_negative(test) == truth
        case cst.Comparison(left=cst.Call(func=cst.Name(value="len"), args=[arg])) if truth:
            yield arg.value, True
        case _:
            yield test, truth


def same_value(code: Code, one: Node, other: Node) -> bool:
    """Whether two expressions are spelled alike, with no assignment between them."""
    return code.source(one) == code.source(other) and all(
        set(code.reaching(a)) == set(code.reaching(b))
        for a, b in zip(code.inside(one), code.inside(other), strict=True)
        if isinstance(a, cst.Name) and isinstance(b, cst.Name)
    )


def is_known_present(code: Code, node: Node) -> bool:
    return any(truth and same_value(code, test, node) for test, truth in conditions(code, node))


def is_only_tested(code: Code, node: Node) -> bool:
    """Whether nothing but the truth or the presence of a value is used."""
    match parent := code.parent(node):
        case cst.If() | cst.While() | cst.IfExp() | cst.Assert() | cst.CompIf():
            return node is parent.test
        case cst.UnaryOperation(operator=cst.Not()):
            return True
        case cst.BooleanOperation():
            return is_only_tested(code, parent)
        case cst.Arg():
            return callee_name(code.parent(parent)) == "bool"
    return compared_with_none(parent) is node
