"""Walk the statements of one body: branches, loops, `with`, `try` and `match`.

Each `_walk_...` method takes the states before a piece of code, and returns those that reach its
end. A state that leaves early is put in `Exits` instead, where the enclosing statement finds it:

    for line in lines:
        if not line:
            break           to `exits.broken`; the loop takes it from there, and goes on below
        if line == "end":
            return 1        to `exits.returned`; the caller of the function goes on with it
        parse(line)         goes on to the next round, and also to `exits.raised`

Anything may raise, any `except` may catch it or let it pass, and any `with` that is not known to be
plain may swallow it. `walking.py` has the whole picture.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic

import libcst as cst

from .evaluating import Branches, Evaluator, Operands
from .states import (
    KNOWN_NONE,
    UNSURE,
    Known,
    PhaseT,
    Route,
    State,
    constant,
    end_states,
    merge_states,
)
from .syntax import Node, always_leaves, callee_name, literal_value
from .values import CAUGHT, Part, Unknown

# The context managers of these packages, such as `open(...)` and `Lock()`, let exceptions pass.
_PLAIN_PACKAGES = frozenset({"builtins", "urllib", "threading", "tempfile"})


@dataclass
class Exits(Generic[PhaseT]):
    """The states that leave a piece of code early, by the way that they leave."""

    returned: list[Route[PhaseT]] = field(default_factory=list)
    raised: list[State[PhaseT]] = field(default_factory=list)
    broken: list[State[PhaseT]] = field(default_factory=list)
    continued: list[State[PhaseT]] = field(default_factory=list)


class StatementWalker(Generic[PhaseT]):
    """Carries states through statements, and hands their expressions to an `Evaluator`."""

    def __init__(
        self,
        evaluator: Evaluator[PhaseT],
        plain_packages: Iterable[str],
        count_steps: Callable[[int], None],
    ) -> None:
        """`count_steps` is told, before each statement, in how many states it is to be walked."""
        self._evaluator = evaluator
        self._facts = evaluator.facts
        self._observer = evaluator.observer
        self._plain_packages = _PLAIN_PACKAGES.union(plain_packages)
        self._count_steps = count_steps
        self.exits: Exits[PhaseT] = Exits()
        """Those of the innermost frame or `try` statement that is being walked."""

    def walk_body(self, frame: Node, states: list[State[PhaseT]]) -> Exits[PhaseT]:
        """Walk the body of a function, a class or a module once. Return how it can end."""
        outer_exits = self.exits
        exits: Exits[PhaseT] = Exits()
        self.exits = exits
        if isinstance(frame, cst.Lambda):
            exits.returned += self._evaluate(frame.body, states)
        else:
            ends = self._walk_block(_statements_of(frame), states)
            exits.returned += [(end, KNOWN_NONE) for end in ends]
        self.exits = outer_exits
        return exits

    def _walk_block(
        self, statements: Sequence[Node], states: list[State[PhaseT]]
    ) -> list[State[PhaseT]]:
        """Walk statements one after another, merging the states after each."""
        for statement in statements:
            if not states:  # the rest cannot be reached
                break
            self._count_steps(len(states))
            states = merge_states(self._walk_statement(statement, states))
        return states

    def _walk_clause(
        self, clause: cst.If | cst.Else | cst.Finally | None, states: list[State[PhaseT]]
    ) -> list[State[PhaseT]]:
        """Walk an `elif`, an `else` or a `finally`. States pass straight through a missing one."""
        if clause is None:
            return states
        if isinstance(clause, cst.If):
            return self._walk_block([clause], states)
        return self._walk_block(clause.body.body, states)

    def _evaluate(self, node: Node | None, states: list[State[PhaseT]]) -> list[Route[PhaseT]]:
        """Evaluate an expression in each state. A missing one, as in a bare `return`, is None."""
        if node is None:
            return [(state, KNOWN_NONE) for state in states]
        routes = []
        for state in states:
            routes += self._evaluator.evaluate(node, state)
        return routes

    def _assign(self, target: Node, routes: list[Route[PhaseT]]) -> list[Route[PhaseT]]:
        """Assign the result of each route to a target."""
        return [(self._evaluator.assign(target, result, end), result) for end, result in routes]

    def _assign_known(
        self, target: Node, known: Known, states: list[State[PhaseT]]
    ) -> list[State[PhaseT]]:
        """Assign the same thing to a target in each state."""
        return [self._evaluator.assign(target, known, state) for state in states]

    def _walk_statement(self, node: Node, states: list[State[PhaseT]]) -> list[State[PhaseT]]:
        match node:
            case cst.SimpleStatementLine():
                return self._walk_block(node.body, states)
            case cst.Assign():
                routes = self._evaluate(node.value, states)
                for target in node.targets:
                    routes = self._assign(target.target, routes)
                return end_states(routes)
            case cst.AnnAssign() if node.value:
                routes = self._evaluate(node.value, states)
                return end_states(self._assign(node.target, routes))
            case cst.AugAssign():
                ends = end_states(self._evaluate(node.value, states))
                return self._assign_known(node.target, UNSURE, ends)
            case cst.Del():
                return self._assign_known(node.target, UNSURE, states)
            case cst.Expr():
                ends = end_states(self._evaluate(node.value, states))
                if always_leaves(node):  # sys.exit() raises SystemExit
                    self.exits.raised += ends
                    return []
                return ends
            case cst.Raise():
                self.exits.raised += end_states(self._evaluate(node.exc, states))
                return []
            case cst.Return():
                self.exits.returned += self._evaluate(node.value, states)
                return []
            case cst.Break():
                self.exits.broken += states
                return []
            case cst.Continue():
                self.exits.continued += states
                return []
            case cst.Assert():
                branches = self._evaluator.branch(node.test, states)
                self.exits.raised += branches.if_false
                return branches.if_true
            case cst.If():
                branches = self._evaluator.branch(node.test, states)
                body_ends = self._walk_block(node.body.body, branches.if_true)
                return body_ends + self._walk_clause(node.orelse, branches.if_false)
            case cst.While():
                return self._walk_loop(node, states)
            case cst.For():
                return self._walk_for(node, states)
            case cst.With():
                return self._walk_with(node, states)
            case cst.Try() | cst.TryStar():
                return self._walk_try(node, states)
            case cst.Match():
                return self._walk_match(node, states)
        return states  # `pass`, `import`, `def` and the like

    # Loops

    def _walk_for(self, loop: cst.For, states: list[State[PhaseT]]) -> list[State[PhaseT]]:
        ends = []
        for state, iterable in self._evaluate(loop.iter, states):
            if iterable.truth is False:  # it is empty, so only the `else` runs
                ends += self._walk_clause(loop.orelse, [state])
            else:
                ends += self._walk_loop(loop, [state], iterable)
        return ends

    def _walk_loop(
        self, loop: cst.For | cst.While, states: list[State[PhaseT]], iterable: Known = UNSURE
    ) -> list[State[PhaseT]]:
        """Walk round a loop until no new state comes back to its top, and then walk its `else`.

        That point is reached because each round can only add a phase or lose some knowledge.
        """
        exits = self.exits
        outer_broken = exits.broken  # these two belong to a loop around this one
        outer_continued = exits.continued
        exits.broken = []

        finished: list[State[PhaseT]] = []  # those in which the loop ends without a `break`
        came_back: list[State[PhaseT]] = []  # the states after all rounds so far, merged
        is_first_round = True
        while states:
            if isinstance(loop, cst.While):
                branches = self._evaluator.branch(loop.test, states)
            else:
                branches = self._take_item(loop, iterable, states, is_first_round=is_first_round)
            finished += branches.if_false

            exits.continued = []
            body_ends = self._walk_block(loop.body.body, branches.if_true)
            already_walked = came_back
            came_back = merge_states(came_back + body_ends + exits.continued)
            states = [state for state in came_back if state not in already_walked]
            is_first_round = False

        broken = exits.broken
        exits.broken = outer_broken
        exits.continued = outer_continued
        return self._walk_clause(loop.orelse, merge_states(finished)) + broken

    def _take_item(
        self, loop: cst.For, iterable: Known, states: list[State[PhaseT]], *, is_first_round: bool
    ) -> Branches[PhaseT]:
        """Split the states at the top of a `for` by whether an item is left, and assign that."""
        only_item = self._observer.only_item(iterable)
        with_item = self._assign_known(loop.target, only_item or UNSURE, states)
        if is_first_round and (only_item or _is_nonempty_range(loop.iter)):
            return Branches(if_true=with_item)
        if only_item:  # the first round has used it up
            return Branches(if_false=states)
        return Branches(if_true=with_item, if_false=states)

    # Exceptions

    def _walk_with(self, node: cst.With, states: list[State[PhaseT]]) -> list[State[PhaseT]]:
        for item in node.items:
            routes = self._evaluate(item.item, states)
            if item.asname:
                routes = self._assign(item.asname.name, routes)
            states = end_states(routes)

        raised_before = len(self.exits.raised)
        ends = self._walk_block(node.body.body, states)
        if any(self._may_swallow_exceptions(item.item) for item in node.items):
            raised_in_body = self.exits.raised[raised_before:]
            return ends + raised_in_body
        return ends

    def _may_swallow_exceptions(self, manager: Node) -> bool:
        """Whether a context manager may act like `suppress(Exception)`, for all that is known."""
        for value in self._facts.values(manager):
            is_from_plain_package = (
                isinstance(value, Unknown) and value.root in self._plain_packages
            )
            if not (is_from_plain_package or isinstance(value, Part)):
                return True
        return False

    def _walk_try(
        self, node: cst.Try | cst.TryStar, states: list[State[PhaseT]]
    ) -> list[State[PhaseT]]:
        """Walk a `try`. What its body raises enters every handler, and also passes them all."""
        outer_exits = self.exits
        inner_exits: Exits[PhaseT] = Exits()
        self.exits = inner_exits

        ends = self._walk_block(node.body.body, states)
        raised_in_body = merge_states(inner_exits.raised)
        inner_exits.raised = []  # the handlers do not see what `else` or another handler raises
        ends = self._walk_clause(node.orelse, ends)
        for handler in node.handlers:
            caught = raised_in_body
            if handler.name:
                caught = self._assign_known(handler.name.name, Known(True, CAUGHT), caught)
            ends += self._walk_block(handler.body.body, caught)

        # Every way out passes through `finally`, and then carries on as it began.
        self.exits = outer_exits
        for state, result in inner_exits.returned:
            for end in self._walk_clause(node.finalbody, [state]):
                outer_exits.returned.append((end, result))
        raised = merge_states(raised_in_body + inner_exits.raised)
        outer_exits.raised += self._walk_clause(node.finalbody, raised)
        outer_exits.broken += self._walk_clause(node.finalbody, inner_exits.broken)
        outer_exits.continued += self._walk_clause(node.finalbody, inner_exits.continued)
        return self._walk_clause(node.finalbody, merge_states(ends))

    # Pattern matching

    def _walk_match(self, node: cst.Match, states: list[State[PhaseT]]) -> list[State[PhaseT]]:
        ends = []
        for state, subject in self._evaluate(node.subject, states):
            ends += self._walk_cases(node, subject, state)
        return ends

    def _walk_cases(
        self, node: cst.Match, subject: Known, state: State[PhaseT]
    ) -> list[State[PhaseT]]:
        """Walk each case that may match, as far as the first that is certain to."""
        ends = []
        for case in node.cases:
            matches = self._decide_match(node, case.pattern, subject, state)
            starts = [self._assign_captures(case.pattern, state)]
            if matches is False:
                continue
            if case.guard:
                starts = self._evaluator.branch(case.guard, starts).if_true
            ends += self._walk_block(case.body.body, starts)
            if matches and not case.guard:
                return ends
        return [*ends, state]  # it may be that no case matches

    def _decide_match(
        self, node: cst.Match, pattern: cst.MatchPattern, subject: Known, state: State[PhaseT]
    ) -> bool | None:
        """Return whether a pattern matches the subject, or None if that is not known."""
        if isinstance(pattern, cst.MatchAs) and not pattern.pattern:  # `case _:`, `case other:`
            return True
        if not isinstance(pattern, cst.MatchValue):
            return None
        value = literal_value(pattern.value)
        if value is ...:
            return None
        operands: Operands = {node.subject: subject, pattern.value: constant(value)}
        routes = self._observer.compute(pattern, operands, state)
        if not routes:
            return None
        _, result = routes[-1]
        return result.truth

    def _assign_captures(self, pattern: cst.MatchPattern, state: State[PhaseT]) -> State[PhaseT]:
        """Forget what was known of the names that a pattern assigns: `case [first, *rest]:`."""
        code = self._facts.code
        for node in code.subtree(pattern):
            if code.is_store(node):
                state = self._evaluator.assign(node, UNSURE, state)
        return state


def _statements_of(frame: Node) -> Sequence[Node]:
    if isinstance(frame, cst.Module):
        return frame.body
    assert isinstance(frame, (cst.FunctionDef, cst.ClassDef))
    return frame.body.body


def _is_nonempty_range(node: Node) -> bool:
    """Whether this is a call like `range(3)` or `range(1, 4)`, whose literals show it has items."""
    if not isinstance(node, cst.Call) or callee_name(node) != "range":
        return False
    bounds = [literal_value(arg.value) for arg in node.args]
    if len(bounds) not in (1, 2) or any(type(bound) is not int for bound in bounds):
        return False
    return bool(range(*bounds))
