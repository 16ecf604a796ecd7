"""What the tests around a node, and before it, show to be so where it runs.

    if reply is None:
        return
    if verbose and not quiet:
        print(reply.text)

Where `print` runs, `conditions` gives `verbose` as true, `quiet` as false and `reply` as true. A
condition speaks of the moment of its test. `has_same_value` says whether the expression still has
that value later, and `is_known_present` puts the two together.
"""

from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from .code import Code
from .effects import can_repeat
from .facts import Facts
from .syntax import Node, always_leaves, as_access, callee_name, compared_with_none, is_negative
from .values import Const, Part

_LOOK_BACK = 30  # statements; a guard further away than this is treated as absent


class Condition(NamedTuple):
    """An expression in a test, and the truth that it had there. "Is not None" counts as true."""

    expression: Node
    truth: bool


def conditions(code: Code, node: Node) -> Iterator[Condition]:
    """Yield what tests in its own function must have found for `node` to run, from inside out."""
    child = node
    for parent in code.ancestors(node):
        match parent:
            case cst.If() | cst.IfExp() if child is not parent.test:
                yield from implied_conditions(parent.test, truth=child is parent.body)
            case cst.While() if child is parent.body:
                yield from implied_conditions(parent.test, truth=True)
            case cst.BooleanOperation() if child is parent.right:
                # The right of `and` runs if the left is true, and the right of `or` if it is false.
                yield from implied_conditions(
                    parent.left, truth=isinstance(parent.operator, cst.And)
                )
            case cst.ListComp() | cst.SetComp() | cst.GeneratorExp() if child is parent.elt:
                for clause in parent.for_in.ifs:
                    yield from implied_conditions(clause.test, truth=True)
            case cst.IndentedBlock() | cst.Module():
                yield from _conditions_from_early_exits(code, parent, child)
            case cst.FunctionDef() | cst.Lambda():
                return
        child = parent


def _conditions_from_early_exits(
    code: Code, block: cst.IndentedBlock | cst.Module, statement: Node
) -> Iterator[Condition]:
    """Yield what follows from getting past each `if ...: return` above a statement in its block."""
    position = bisect_left(block.body, code.order(statement), key=code.order)
    start = max(position - _LOOK_BACK, 0)
    for earlier in block.body[start:position]:
        if isinstance(earlier, cst.If) and always_leaves(earlier.body):
            yield from implied_conditions(earlier.test, truth=False)


def implied_conditions(test: Node, truth: bool) -> Iterator[Condition]:
    """Split a test into what follows from its outcome.

    If `a and not b` is true, `a` is true and `b` is false. If it is false, nothing follows for
    either, and the test is yielded whole.
    """
    match test:
        case cst.UnaryOperation(operator=cst.Not()):
            yield from implied_conditions(test.expression, not truth)
        case cst.BooleanOperation(operator=cst.And()) if truth:
            yield from implied_conditions(test.left, truth=True)
            yield from implied_conditions(test.right, truth=True)
        case cst.BooleanOperation(operator=cst.Or()) if not truth:
            yield from implied_conditions(test.left, truth=False)
            yield from implied_conditions(test.right, truth=False)
        case cst.Comparison():
            yield _implied_by_comparison(test, truth)
        case _:
            yield Condition(test, truth)


def _implied_by_comparison(test: cst.Comparison, truth: bool) -> Condition:
    """Return what `x is None` or `len(x) > 0` shows about `x`. Any other comparison stays whole."""
    subject = compared_with_none(test)
    if subject is not None:
        is_present = truth == is_negative(test)
        return Condition(subject, is_present)
    match test.left:
        case cst.Call(func=cst.Name(value="len"), args=[arg]) if truth:
            return Condition(arg.value, truth=True)  # it has a length, so it is not None
    return Condition(test, truth)


def is_known_present(facts: Facts, node: Node) -> bool:
    """Whether a test on the way has shown that an expression is not None."""
    for condition in conditions(facts.code, node):
        if condition.truth and has_same_value(facts, condition.expression, node):
            return True
    return False


def is_only_tested(code: Code, node: Node) -> bool:
    """Whether only a value's truth or presence is used: `if x`, `bool(x)`, `x is None`."""
    parent = code.parent(node)
    match parent:
        case cst.If() | cst.While() | cst.IfExp() | cst.Assert() | cst.CompIf():
            return node is parent.test
        case cst.UnaryOperation(operator=cst.Not()):
            return True
        case cst.BooleanOperation():  # `x or y` may give `x` itself
            return is_only_tested(code, parent)
        case cst.Arg():
            return callee_name(code.parent(parent)) == "bool"
    return compared_with_none(parent) is node


def has_same_value(facts: Facts, earlier: Node, later: Node) -> bool:
    """Whether an expression surely has the value that it had at an earlier place.

    After `if self.last.error:`, a call of `self.retry()` may replace `self.last`. So
    only a local name, and what is read from a reply through one, outlasts a call or a write.
    """
    code = facts.code
    if code.source(earlier) != code.source(later) or not can_repeat(facts, later):
        return False
    names = _names_in(code, later)
    for name, earlier_name in zip(names, _names_in(code, earlier), strict=True):
        if set(code.reaching_bindings(name)) != set(code.reaching_bindings(earlier_name)):
            return False

    reads = _find_changeable_reads(facts, later)
    other_code_can_change_it = bool(reads) or any(_is_shared(code, name) for name in names)
    for node in _nodes_run_between(code, earlier, later):
        if code.is_store(node) and _may_overwrite(node, names, reads):
            return False
        if other_code_can_change_it and _may_run_other_code(facts, node):
            return False
    return True


def _names_in(code: Code, expression: Node) -> list[cst.Name]:
    return [node for node in code.subtree(expression) if isinstance(node, cst.Name)]


def _find_changeable_reads(facts: Facts, expression: Node) -> list[Node]:
    """Return the attributes and items that an expression reads from anything but a reply."""
    reads: list[Node] = []
    for node in facts.code.subtree(expression):
        if isinstance(node, (cst.Attribute, cst.Subscript)) and not _is_reply(facts, node.value):
            reads.append(node)
    return reads


def _is_reply(facts: Facts, node: Node) -> bool:
    """Whether an expression surely holds a piece of a reply, or a constant such as None."""
    values = facts.values(node)
    return bool(values) and all(isinstance(value, (Part, Const)) for value in values)


def _is_shared(code: Code, name: cst.Name) -> bool:
    """Whether some function assigns this variable through `global` or `nonlocal`."""
    owner = code.scope(name).owner(name.value)
    return owner is not None and name.value in owner.shared


def _may_run_other_code(facts: Facts, node: Node) -> bool:
    """Whether a node is a call, an `await`, a `yield` or a property that may change something."""
    if isinstance(node, (cst.Call, cst.Await, cst.Yield)) or facts.targets(node):
        return not can_repeat(facts, node)
    return False


def _may_overwrite(target: Node, names: list[cst.Name], reads: list[Node]) -> bool:
    """Whether assigning to a target may change one of these names, attributes or items."""
    if isinstance(target, cst.Name):
        return any(name.value == target.value for name in names)
    # Any two objects may be one, so only the key tells them apart. `d.get` may read any key.
    written = as_access(target)
    for node in reads:
        read = as_access(node)
        if written is None or read is None or read.key in (written.key, "get"):
            return True
    return False


def _nodes_run_between(code: Code, earlier: Node, later: Node) -> Iterator[Node]:
    """Yield the nodes that may run after one place and before another."""
    # In a loop that begins between the two, even what follows `later` runs before its next round.
    for ancestor in code.ancestors(later):
        if isinstance(ancestor, (cst.For, cst.While)) and not code.contains(ancestor, earlier):
            yield from code.subtree(ancestor)

    nodes = code.module(later).nodes
    later_statement = code.small_statement(later)
    last_of_earlier = code.subtree(earlier)[-1]
    position = code.order(last_of_earlier) + 1
    end = code.order(later)
    while position < end:
        node = nodes[position]
        # In `x = f(x)`, the target is written first but assigned last.
        is_own_target = isinstance(node, cst.AssignTarget) and code.parent(node) is later_statement
        if is_own_target or _is_another_branch(code, node, later):
            position += len(code.subtree(node))  # skip it and all below it
            continue
        if not code.contains(node, later):  # in `f(x)`, the call runs after `x`
            yield node
        position += 1


def _is_another_branch(code: Code, node: Node, later: Node) -> bool:
    """Whether a node is the body of an `if` that cannot run on the way to a later place."""
    parent = code.parent(node)
    is_body_of_if = isinstance(parent, cst.If) and node is parent.body
    if not is_body_of_if or code.contains(node, later):
        return False
    is_later_in_else = code.contains(parent, later)
    return is_later_in_else or always_leaves(node)
