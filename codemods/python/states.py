"""What is known at one point of a walk, and how that is merged where paths meet.

A `State` has two parts. Its *phase* belongs to the observer, and is whatever that must never lose,
such as whether a lock is held. Its *variables* belong to the walk: a `Known` for each name.

    verbose = True
    if urgent:
        retries = 5
    else:
        retries = 1

Two paths meet below this `if`. If they are in the same phase, they become one state, which keeps
only what is so on both. Each cell here is a `Known`, as its truth and its value:

               first path           second path          merged
    verbose    True, Const(True)    True, Const(True)    True, Const(True)
    retries    True, Const(5)       True, Const(1)       True, SOME_CONSTANT
    urgent     True, not known      False, not known     forgotten, which is UNSURE

If one branch had changed the phase, the two states would stay apart, each with its own variables.
So a walk never carries more states from one statement to the next than there are phases, however
many paths lead there.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from .syntax import Node
from .values import NONE, Const

PhaseT = TypeVar("PhaseT", bound=Hashable)
"""The type of an observer's phases."""

Variable = tuple[Node | None, str]
"""A variable's owner and spelling: `(function, "count")`, or `(None, "self.count")` for a field."""


@dataclass(frozen=True, slots=True)
class Known:
    """What a variable or an expression is known to be, on every path of one phase."""

    truth: bool | None = None
    """What `bool()` gives for it, or None if that is not known."""
    value: Hashable = None
    """A `Const`, a plain tuple with a `Known` for each item, or a mark that the observer made.

    None means that it is not known. Unless `truth` is True, the program may have `None` in place
    of this value: after `x = make() if ready else None`, `x` keeps the mark of `make()`.
    """


UNSURE = Known()
"""Nothing is known."""
UNBOUND = Known(False, Const(...))
"""A local variable that is not assigned yet, so that reading it raises."""
KNOWN_NONE = Known(False, NONE)
"""Python's `None`."""
SOME_CONSTANT = frozenset[Const]()
"""The `Known.value` after paths with different constants have met. It is falsy."""


def constant(value: Hashable) -> Known:
    """Return what is known of a literal with this value."""
    return Known(bool(value), Const(value))


def is_constant(value: Hashable) -> bool:
    """Whether a `Known.value` is one constant, or one of several."""
    return isinstance(value, Const) or value is SOME_CONSTANT


@dataclass(frozen=True)
class State(Generic[PhaseT]):
    """A phase, and what is known of the variables in it. Each change makes a new state."""

    phase: PhaseT
    variables: Mapping[Variable, Known]
    """A variable that is missing is `UNSURE`."""

    def get(self, variable: Variable | None) -> Known:
        """Return what is known of a variable. None stands for one that is not tracked."""
        if variable is None:
            return UNSURE
        return self.variables.get(variable, UNSURE)

    def with_variable(self, variable: Variable | None, known: Known) -> State[PhaseT]:
        """Return this state with one variable changed. None, as for `get`, changes nothing."""
        if variable is None or self.get(variable) == known:
            return self
        return State(self.phase, {**self.variables, variable: known})

    def with_phase(self, phase: PhaseT) -> State[PhaseT]:
        """Return a state with the same variables in another phase."""
        return State(phase, self.variables)

    def without(self, should_forget: Callable[[Variable, Known], bool]) -> State[PhaseT]:
        """Return this state with the chosen variables forgotten."""
        kept = {}
        for variable, known in self.variables.items():
            if not should_forget(variable, known):
                kept[variable] = known
        return State(self.phase, kept)


Route = tuple[State[PhaseT], Known]
"""One way through an expression: the state after it, and what is known of its result."""


def end_states(routes: Iterable[Route[PhaseT]]) -> list[State[PhaseT]]:
    """Return the state of each route, for code that has no use for the results."""
    return [state for state, _ in routes]


def merge_states(states: Iterable[State[PhaseT]]) -> list[State[PhaseT]]:
    """Return one state for each phase, in the order in which the phases first appear."""
    by_phase: dict[PhaseT, State[PhaseT]] = {}
    for state in states:
        earlier = by_phase.get(state.phase, state)
        by_phase[state.phase] = _merge_variables(earlier, state)
    return list(by_phase.values())


def merge_routes(routes: Iterable[Route[PhaseT]]) -> list[Route[PhaseT]]:
    """Return one route for each phase, with both the states and the results merged."""
    by_phase: dict[PhaseT, Route[PhaseT]] = {}
    for state, result in routes:
        if state.phase in by_phase:
            earlier_state, earlier_result = by_phase[state.phase]
            state = _merge_variables(earlier_state, state)
            result = _merge_known(earlier_result, result)
        by_phase[state.phase] = (state, result)
    return list(by_phase.values())


def _merge_variables(first: State[PhaseT], second: State[PhaseT]) -> State[PhaseT]:
    """Merge two states of one phase, keeping what is so in both."""
    if first.variables is second.variables:
        return second
    variables = {}
    for variable, known in first.variables.items():
        merged = _merge_known(known, second.get(variable))
        if merged != UNSURE:
            variables[variable] = merged
    return State(second.phase, variables)


def _merge_known(first: Known, second: Known) -> Known:
    """Return what is known of something that is `first` on one path and `second` on another."""
    if first == second:
        return first
    truth = None
    if first.truth == second.truth:
        truth = first.truth

    # Only a plain tuple has items: an observer's mark may be a NamedTuple.
    if (
        type(first.value) is tuple
        and type(second.value) is tuple
        and len(first.value) == len(second.value)
    ):
        return Known(truth, tuple(map(_merge_known, first.value, second.value)))

    # A path on which it is None, or not assigned, does not spoil the other path's value.
    values = {known.value for known in (first, second) if known not in (UNBOUND, KNOWN_NONE)}
    if all(map(is_constant, values)):
        return Known(truth, SOME_CONSTANT)
    if len(values) == 1:
        return Known(truth, values.pop())
    return Known(truth)
