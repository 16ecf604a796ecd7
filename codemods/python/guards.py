"""What is known to hold where a node runs, and how the node's value is used."""

from bisect import bisect_left
from collections.abc import Iterator

import libcst as cst

from .code import Code
from .effects import can_repeat
from .facts import Facts
from .syntax import Node, access, always_leaves, callee_name, compared_with_none, is_negative
from .values import Const, Part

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


def same_value(facts: Facts, earlier: Node, later: Node) -> bool:
    """Whether an expression surely has the value that it had at an earlier place.

    After `if self.last.error:`, a call of `self.retry()` may replace `self.last`. So
    only a local name, and what is read from a reply through one, outlasts a call or a write.
    """
    code = facts.code
    if code.source(earlier) != code.source(later) or not can_repeat(facts, later):
        return False
    names = [node for node in code.inside(later) if isinstance(node, cst.Name)]
    twins = [node for node in code.inside(earlier) if isinstance(node, cst.Name)]
    for name, twin in zip(names, twins, strict=True):
        if set(code.reaching(name)) != set(code.reaching(twin)):
            return False

    # The steps into the program's own objects, and the variables that other code can assign.
    steps: list[Node] = [
        node
        for node in code.inside(later)
        if isinstance(node, (cst.Attribute, cst.Subscript))
        and not _is_of_a_reply(facts, node.value)
    ]
    is_exposed = bool(steps) or any(_is_assigned_elsewhere(code, name) for name in names)
    for node in _run_between(code, earlier, later):
        if code.is_store(node) and _may_overwrite(node, names, steps):
            return False
        runs_other_code = isinstance(node, (cst.Call, cst.Await, cst.Yield)) or facts.targets(node)
        if is_exposed and runs_other_code and not can_repeat(facts, node):
            return False
    return True


def _is_of_a_reply(facts: Facts, node: Node) -> bool:
    values = facts.values(node)
    return bool(values) and all(isinstance(value, (Part, Const)) for value in values)


def _is_assigned_elsewhere(code: Code, name: cst.Name) -> bool:
    owner = code.scope(name).owner(name.value)
    return owner is not None and name.value in owner.shared


def _may_overwrite(target: Node, names: list[cst.Name], steps: list[Node]) -> bool:
    if isinstance(target, cst.Name):
        return any(name.value == target.value for name in names)
    # Any two objects may be one, so only the key tells them apart. `d.get` may read any key.
    written = access(target)
    for step in steps:
        read = access(step)
        if written is None or read is None or read.key in (written.key, "get"):
            return True
    return False


def _run_between(code: Code, earlier: Node, later: Node) -> Iterator[Node]:
    """Yield the nodes that may run after one place and before another."""
    nodes = code.module(later).nodes
    position, end = code.order(code.inside(earlier)[-1]) + 1, code.order(later)
    for loop in code.ancestors(later):  # a loop brings its later statements round
        if isinstance(loop, (cst.For, cst.While)) and not code.holds(loop, earlier):
            yield from code.inside(loop)
    own_statement = code.small_statement(later)
    while position < end:
        node = nodes[position]
        is_assigned_last = isinstance(node, cst.AssignTarget) and code.parent(node) is own_statement
        if is_assigned_last or _is_another_branch(code, node, later):
            position += len(code.inside(node))
            continue
        if not code.holds(node, later):  # what holds it runs after it
            yield node
        position += 1


def _is_another_branch(code: Code, node: Node, later: Node) -> bool:
    """Whether a node is the body of an `if` that cannot run on the way to a later place."""
    branching = code.parent(node)
    if not isinstance(branching, cst.If) or node is not branching.body or code.holds(node, later):
        return False
    return code.holds(branching, later) or always_leaves(node)


def is_known_present(facts: Facts, node: Node) -> bool:
    """Whether a test on the way has shown that an expression is not None."""
    for test, truth in conditions(facts.code, node):
        if truth and same_value(facts, test, node):
            return True
    return False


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
