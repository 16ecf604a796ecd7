"""Evaluate expressions during a walk: what is known of each, and which way each test can go.

An expression is evaluated in one `State` and gives a list of *routes*. Each is the state after the
expression, with what is known of its result. There are several if the expression can end in
several phases, and none if it must raise. With the lock observer of `walking.py`, in the phase
"free", and with nothing known of `path`:

    path and acquire()

    1. `path` is read from the state. It is UNSURE, so `and` may stop here, or go on.
    2. Stopping gives the route ("free", false).
    3. Going on evaluates `acquire()`: first its operands, then the call itself. The observer
       knows this call, and answers with the route ("held", UNSURE).
    4. The two routes are in different phases, so both are returned.

For an operation such as the call in step 3, the first of these that applies gives the answer:

    the observer computes it          acquire()
    the walk enters the function      save(path), if `save` is one of the walk's frames
    it is a tracked field             self.locked
    anything else                     write(path): it may raise, and little is known of its result

A test also teaches something. `Evaluator.branch` splits a state in two at `if path:`, and `path`
is known to be true in one and false in the other.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol

import libcst as cst

from .effects import cannot_raise, is_plain_display
from .facts import Facts
from .states import (
    KNOWN_NONE,
    UNBOUND,
    UNSURE,
    Known,
    PhaseT,
    Route,
    State,
    Variable,
    constant,
    merge_routes,
    merge_states,
)
from .syntax import (
    Node,
    callee_name,
    compared_with_none,
    dotted_names,
    is_negative,
    literal_value,
    operands_of,
)
from .values import Class, Const, Container, Value, is_list

Operands = Mapping[Node, Known]
"""What is known of each of a node's operands, in the order in which they are evaluated."""

_EQUALITY_OPERATORS = (cst.Equal, cst.NotEqual, cst.Is, cst.IsNot)
_TRUTH_HOOKS = {"__bool__", "__len__"}


class Observer(Protocol[PhaseT]):
    """The analysis that a walk is made for. It keeps its own progress in each state's phase."""

    def compute(
        self, node: Node, operands: Operands, state: State[PhaseT]
    ) -> list[Route[PhaseT]] | None:
        """Return the routes through an operation, or None to leave it to the walk.

        The operands are already evaluated. For the pattern of `case "stop":`, they are the subject
        and the literal, and the truth of the result says whether the case matches.
        """

    def after_expression(self, node: Node, known: Known, state: State[PhaseT]) -> Route[PhaseT]:
        """See each route through each expression, and return it, changed or not."""

    def after_assignment(self, target: Node, known: Known, state: State[PhaseT]) -> State[PhaseT]:
        """See an assignment that was just made, and return the state to go on with."""

    def only_item(self, iterable: Known) -> Known | None:
        """Return an item that stands for all of an iterable's, so that a loop over it runs once."""

    def before_entering(self, call: Node, state: State[PhaseT]) -> None:
        """See the caller's state just before the walk enters the function that `call` runs."""

    def after_frame(self, frame: Node, state: State[PhaseT]) -> State[PhaseT]:
        """See a frame return or raise, and return the state that its caller goes on with."""


@dataclass
class Branches(Generic[PhaseT]):
    """The states after a test, by its outcome. An empty list means that it cannot go that way."""

    if_true: list[State[PhaseT]] = field(default_factory=list)
    if_false: list[State[PhaseT]] = field(default_factory=list)


@dataclass
class Evaluator(Generic[PhaseT]):
    """Evaluates expressions, tests and assignments. Calls and exceptions go back to the walker."""

    facts: Facts
    observer: Observer[PhaseT]
    tracked_names: frozenset[str]
    """The fields, and `global` or `nonlocal` variables, whose assignments the walk can see."""
    enter_call: Callable[[Node, Operands, State[PhaseT]], list[Route[PhaseT]] | None]
    """Walk through what a node calls. None means that the walk does not go there."""
    may_raise: Callable[[State[PhaseT]], None]
    """Record that an exception may be raised in a state."""

    # Variables

    def variable(self, node: Node) -> Variable | None:
        """Return the variable that `count` or `self.count` means, or None if it is not tracked."""
        if isinstance(node, cst.Name):
            name = node.value
            owner = self.facts.code.scope(node).owner(name)
            if owner is None:
                return None
            if name in owner.shared and name not in self.tracked_names:
                return None
            return (owner.node, name)
        if isinstance(node, cst.Attribute) and type(node.value) is cst.Name:
            name = node.attr.value
            if node.value.value == "self" and name in self.tracked_names:
                return _field_variable(name)
        return None

    def assign(self, target: Node, known: Known, state: State[PhaseT]) -> State[PhaseT]:
        """Return the state after something is assigned to a target, such as `x` or `a, b`."""
        if isinstance(target, (cst.Tuple, cst.List)):
            items = self._unpack(known, target.elements)
            for element, item in zip(target.elements, items, strict=True):
                if isinstance(element, cst.StarredElement):
                    item = UNSURE
                state = self.assign(element.value, item, state)
            return state
        if isinstance(target, cst.Attribute):
            # In `other.count = 0`, `other` may be `self` by another name.
            state = state.with_variable(_field_variable(target.attr.value), UNSURE)
        state = state.with_variable(self.variable(target), known)
        return self.observer.after_assignment(target, known, state)

    def _unpack(self, known: Known, elements: Sequence[cst.BaseElement]) -> Sequence[Known]:
        """Return what is known of the item for each element on the left of `a, b = value`."""
        if type(known.value) is tuple and len(known.value) == len(elements):
            return known.value
        items = [UNSURE] * len(elements)
        if elements and isinstance(elements[0], cst.Element):
            first_item = self.observer.only_item(known)
            if first_item is not None:
                items[0] = first_item
        return items

    # Tests

    def branch(self, test: Node, states: list[State[PhaseT]]) -> Branches[PhaseT]:
        """Evaluate a test in each of these states, and sort the states after it by its outcome."""
        branches: Branches[PhaseT] = Branches()
        for state in states:
            outcome = self._branch_from(test, state)
            branches.if_true += outcome.if_true
            branches.if_false += outcome.if_false
        return branches

    def _branch_from(self, test: Node, state: State[PhaseT]) -> Branches[PhaseT]:
        """Do what `branch` does, for one state."""
        if isinstance(test, cst.UnaryOperation) and isinstance(test.operator, cst.Not):
            negated = self._branch_from(test.expression, state)
            return Branches(if_true=negated.if_false, if_false=negated.if_true)

        if isinstance(test, cst.BooleanOperation):
            left = self._branch_from(test.left, state)
            if isinstance(test.operator, cst.Or):
                right = self.branch(test.right, left.if_false)
                if_true = right.if_true + left.if_true
                if_false = right.if_false
            else:
                right = self.branch(test.right, left.if_true)
                if_true = right.if_true
                if_false = right.if_false + left.if_false
            return Branches(merge_states(if_true), merge_states(if_false))

        branches: Branches[PhaseT] = Branches()
        for end, result in self.evaluate(test, state):
            if result.truth is not False:
                branches.if_true.append(self._learn_from_test(test, end, outcome=True))
            if result.truth is not True:
                branches.if_false.append(self._learn_from_test(test, end, outcome=False))
        return branches

    def _learn_from_test(self, test: Node, state: State[PhaseT], *, outcome: bool) -> State[PhaseT]:
        """Add what the outcome of `if x:` or `if x is None:` shows about `x` to a state."""
        subject = compared_with_none(test)
        variable = self._tested_variable(subject or test)
        known = state.get(variable)
        if known.truth is not None:
            return state

        if subject is not None:
            is_none = outcome != is_negative(test)
            if is_none:
                return state.with_variable(variable, KNOWN_NONE)
            if known.value:  # it was this value or None, and None is ruled out
                return state.with_variable(variable, Known(True, known.value))
            return state  # it may still be 0 or ""

        # A container's truth can change with no assignment: `items.pop()`, `table[key] = 1`.
        values = self.facts.values(test)
        if outcome:
            if any(map(is_list, values)):
                return state
            return state.with_variable(variable, Known(True, known.value))
        if any(isinstance(value, Container) for value in values):
            return state
        return state.with_variable(variable, Known(False))

    def _tested_variable(self, subject: Node) -> Variable | None:
        """Return the variable `x` of `if x:` or `if (x := read()):`."""
        if isinstance(subject, cst.NamedExpr):
            return self.variable(subject.target)
        return self.variable(subject)

    # Expressions

    def evaluate(self, node: Node, state: State[PhaseT]) -> list[Route[PhaseT]]:
        """Return the routes through an expression: at most one for each phase that it ends in."""
        routes = []
        for end, result in self._evaluate_by_kind(node, state):
            routes.append(self.observer.after_expression(node, result, end))
        if len(routes) > 1:
            return merge_routes(routes)
        return routes

    def _evaluate_by_kind(self, node: Node, state: State[PhaseT]) -> list[Route[PhaseT]]:
        """Return the routes through an expression, before the observer has seen them."""
        value = literal_value(node)
        if value is not ...:
            return [(state, constant(value))]
        match node:
            case cst.Name():
                return self._evaluate_name(node, state)
            case cst.Lambda():  # its body does not run here
                return [(state, Known(True))]
            case cst.NamedExpr():
                return self._evaluate_walrus(node, state)
            case cst.UnaryOperation(operator=cst.Not()):
                return self._evaluate_not(node, state)
            case cst.IfExp():
                return self._evaluate_conditional(node, state)
            case cst.BooleanOperation(operator=cst.Or()):
                return self._evaluate_or(node, state)
            case cst.BooleanOperation():
                return self._evaluate_and(node, state)
        routes = []
        for end, operands in self._evaluate_operands(node, state):
            routes += self._apply_operation(node, operands, end)
        return routes

    def _evaluate_name(self, node: cst.Name, state: State[PhaseT]) -> list[Route[PhaseT]]:
        known = state.get(self.variable(node))
        if known == UNBOUND:
            self.may_raise(state)
            return []
        return [(state, known)]

    def _evaluate_walrus(self, node: cst.NamedExpr, state: State[PhaseT]) -> list[Route[PhaseT]]:
        routes = []
        for end, result in self.evaluate(node.value, state):
            routes.append((self.assign(node.target, result, end), result))
        return routes

    def _evaluate_not(self, node: cst.UnaryOperation, state: State[PhaseT]) -> list[Route[PhaseT]]:
        branches = self._branch_from(node, state)
        true_routes = [(end, constant(True)) for end in branches.if_true]
        false_routes = [(end, constant(False)) for end in branches.if_false]
        return true_routes + false_routes

    def _evaluate_conditional(self, node: cst.IfExp, state: State[PhaseT]) -> list[Route[PhaseT]]:
        branches = self._branch_from(node.test, state)
        routes = []
        for start in branches.if_true:
            routes += self.evaluate(node.body, start)
        for start in branches.if_false:
            routes += self.evaluate(node.orelse, start)
        return routes

    def _evaluate_or(self, node: cst.BooleanOperation, state: State[PhaseT]) -> list[Route[PhaseT]]:
        """`a or b` gives `a` where that may be true, and `b` where it may be false."""
        routes = []
        for end, left in self.evaluate(node.left, state):
            if left.truth is not False:
                routes.append((end, Known(True, left.value)))
            if left.truth is not True:
                routes += self.evaluate(node.right, end)
        return routes

    def _evaluate_and(
        self, node: cst.BooleanOperation, state: State[PhaseT]
    ) -> list[Route[PhaseT]]:
        """`a and b` gives `a` where that may be false, and `b` where it may be true."""
        routes = []
        for end, left in self.evaluate(node.left, state):
            if left.truth is False:
                routes.append((end, left))
                continue
            if left.truth is None:
                routes.append((end, Known(False)))
            routes += self.evaluate(node.right, end)
        return routes

    # Operations: calls, attributes, subscripts, operators, displays and all the rest

    def _evaluate_operands(
        self, node: Node, state: State[PhaseT]
    ) -> list[tuple[State[PhaseT], Operands]]:
        """Evaluate a node's operands from left to right. Return them for each state at the end.

        The results so far are carried as the items of one tuple, so that `merge_routes` can merge
        them after each operand.
        """
        operands = operands_of(node)
        routes: list[Route[PhaseT]] = [(state, Known(True, ()))]
        for operand in operands:
            longer_routes = []
            for start, so_far in routes:
                for end, result in self.evaluate(operand, start):
                    longer_routes.append((end, Known(True, (*_items_of(so_far), result))))
            routes = merge_routes(longer_routes)

        outcomes: list[tuple[State[PhaseT], Operands]] = []
        for end, results in routes:
            outcomes.append((end, dict(zip(operands, _items_of(results), strict=True))))
        return outcomes

    def _apply_operation(
        self, node: Node, operands: Operands, state: State[PhaseT]
    ) -> list[Route[PhaseT]]:
        """Return the routes through an operation whose operands are evaluated."""
        routes = self.observer.compute(node, operands, state)
        if routes is not None:
            return routes
        routes = self.enter_call(node, operands, state)
        if routes is not None:
            return routes
        variable = self.variable(node)
        if variable is not None:
            return [(state, state.get(variable))]
        if not self._is_safe_operation(node):
            self.may_raise(state)
        return [(state, self._infer_result(node, list(operands.values())))]

    def _is_safe_operation(self, node: Node) -> bool:
        """Whether a node cannot raise once its operands are evaluated: `self.x`, `a is b`."""
        if isinstance(node, cst.Attribute):
            is_property = bool(self.facts.targets(node))
            return dotted_names(node.value) == ["self"] and not is_property
        if isinstance(node, cst.Comparison):
            return all(isinstance(c.operator, (cst.Is, cst.IsNot)) for c in node.comparisons)
        return cannot_raise(node) or is_plain_display(node)

    def _infer_result(self, node: Node, operands: list[Known]) -> Known:
        """Return what Python's own rules say about the result of an operation."""
        if isinstance(node, (cst.Tuple, cst.Dict)) and node.elements:
            return _infer_display(node, operands)
        if isinstance(node, cst.Comparison) and len(operands) == 2:
            return _infer_comparison(node, operands[0], operands[1])
        if isinstance(node, cst.Await):
            return operands[-1]
        if isinstance(node, cst.Call):
            return self._infer_call(node, last_operand=operands[-1])
        return UNSURE

    def _infer_call(self, call: cst.Call, last_operand: Known) -> Known:
        """Return what is known of the result of a call that the walk does not enter."""
        name = callee_name(call)
        effects = [target.effect for target in self.facts.targets(call)]
        if name in ("run", "cast") and effects == ["keeps"]:  # asyncio.run(x), cast(Type, x)
            return last_operand
        if name == "bool" and last_operand.truth is not None:
            return constant(last_operand.truth)
        callees = self.facts.values(call.func)
        if callees and all(map(self._makes_true_instances, callees)):
            return Known(True)
        return UNSURE

    def _makes_true_instances(self, callee: Value) -> bool:
        """Whether a callee is one of the project's classes, whose instances cannot be false."""
        if not isinstance(callee, Class) or self.facts.is_exposed(callee.node):
            return False
        for cls in self.facts.lineage(callee.node):
            if _TRUTH_HOOKS & self.facts.code.scope_inside(cls).bindings.keys():
                return False
        return True


def _field_variable(name: str) -> Variable:
    """Return the variable for `self.<name>`. All methods share it, so it has no owner."""
    return (None, f"self.{name}")


def _items_of(known_tuple: Known) -> tuple[Known, ...]:
    assert isinstance(known_tuple.value, tuple)
    return known_tuple.value


def _infer_display(display: cst.Tuple | cst.Dict, items: list[Known]) -> Known:
    """Return what is known of a tuple or a dict that is written with at least one element."""
    for element in display.elements:
        if isinstance(element, (cst.StarredElement, cst.StarredDictElement)):
            return UNSURE  # `{**options}` may be empty
    if isinstance(display, cst.Tuple):
        return Known(True, tuple(items))
    return Known(True)


def _infer_comparison(comparison: cst.Comparison, left: Known, right: Known) -> Known:
    """Return what is known of `left == right`, and of `!=`, `is` and `is not`."""
    if not isinstance(comparison.comparisons[0].operator, _EQUALITY_OPERATORS):
        return UNSURE
    if isinstance(left.value, Const) and isinstance(right.value, Const):
        are_equal = left.value == right.value
    elif {left.truth, right.truth} == {True, False}:
        are_equal = False
    else:
        return UNSURE
    if is_negative(comparison):
        return constant(not are_equal)
    return constant(are_equal)
