"""What is known at a point in a walk. Paths in the same phase are merged, which bounds the work."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Generic, TypeVar

from .syntax import Node
from .values import NONE, Const

P = TypeVar("P", bound=Hashable)

Variable = tuple[Node | None, str]
"""The function or module that owns it, or None for a field, and how it is spelled."""


@dataclass(frozen=True, slots=True)
class Known:
    """What an expression is known to be on every path of one phase."""

    truth: bool | None = None
    value: Hashable = None
    """A `Const`, a tuple of `Known`, or the observer's own mark. Unless true, it may be None."""


UNSURE = Known()
UNBOUND = Known(False, Const(...))
NOTHING = Known(False, NONE)
SOME_CONSTANT = frozenset[Const]()
"""The value where several constants meet."""


def constant(value: Hashable) -> Known:
    return Known(bool(value), Const(value))


def is_constant(value: Hashable) -> bool:
    return isinstance(value, Const) or value is SOME_CONSTANT


def either(one: Known, other: Known) -> Known:
    if one == other:
        return one
    truth = one.truth if one.truth == other.truth else None
    if (
        type(one.value) is tuple
        and type(other.value) is tuple
        and len(one.value) == len(other.value)
    ):
        return Known(truth, tuple(map(either, one.value, other.value)))
    values = {known.value for known in (one, other) if known not in (UNBOUND, NOTHING)}
    if all(map(is_constant, values)):
        return Known(truth, SOME_CONSTANT)
    return Known(truth, values.pop() if len(values) == 1 else None)


@dataclass(frozen=True)
class State(Generic[P]):
    phase: P
    variables: Mapping[Variable, Known]

    def get(self, variable: Variable | None) -> Known:
        return self.variables.get(variable, UNSURE) if variable else UNSURE

    def set(self, variable: Variable | None, known: Known) -> State[P]:
        if variable is None or self.get(variable) == known:
            return self
        return State(self.phase, {**self.variables, variable: known})

    def at(self, phase: P) -> State[P]:
        return State(phase, self.variables)

    def without(self, drop: Callable[[Variable, Known], bool]) -> State[P]:
        return State(self.phase, {v: k for v, k in self.variables.items() if not drop(v, k)})


Route = tuple[State[P], Known]
"""Where one path through an expression ends, and what the expression is then known to be."""


def merged_routes(paths: Iterable[Route[P]]) -> list[Route[P]]:
    by_phase: dict[P, Route[P]] = {}
    for state, known in paths:
        old, old_known = by_phase.get(state.phase, (state, known))
        if old.variables is not state.variables:
            both = ((v, either(k, state.get(v))) for v, k in old.variables.items())
            state = State(state.phase, {v: k for v, k in both if k != UNSURE})
        by_phase[state.phase] = state, either(old_known, known)
    return list(by_phase.values())


def merged(states: Iterable[State[P]]) -> list[State[P]]:
    return [state for state, _ in merged_routes((state, UNSURE) for state in states)]
