"""Walk through statements in the order in which they may run, entering chosen functions.

Anything may raise, any `except` may catch it, and any `with` or decorator that is not known to be
plain may swallow it. Paths are merged as they meet, so the cost does not grow with their number.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Generic

import libcst as cst

from .evaluating import Evaluator, Observer, Operands
from .facts import Facts
from .graphs import closure
from .states import (
    NOTHING,
    UNBOUND,
    UNSURE,
    Known,
    P,
    Route,
    State,
    constant,
    merged,
    merged_routes,
)
from .syntax import Function, Node, always_leaves, callee_name, dotted, literal, parameters
from .values import CAUGHT, Func, Part, Target, Unknown

MAX_STEPS = 25_000


class TooTangled(Exception):
    """The walk ran out of budget."""


@dataclass
class _Exits(Generic[P]):
    """The states that leave a piece of code early, by the way that they leave."""

    returned: list[Route[P]] = field(default_factory=list)
    raised: list[State[P]] = field(default_factory=list)
    broken: list[State[P]] = field(default_factory=list)
    continued: list[State[P]] = field(default_factory=list)


@dataclass
class _Activation(Generic[P]):
    """A function that is being walked, which recursion may enter in further states."""

    starts: list[State[P]]
    exits: _Exits[P] = field(default_factory=_Exits)
    is_recursive: bool = False


class Walker(Generic[P]):
    def __init__(
        self, facts: Facts, nodes: Iterable[Node], observer: Observer[P], packages: Iterable[str]
    ) -> None:
        """Prepare to walk the code that holds these nodes, and all that calls it.

        The context managers of `packages` are known not to swallow exceptions.
        """
        self._plain_managers = {"builtins", "urllib", "threading", "tempfile", *packages}
        self.facts, self.code, self.observer = facts, facts.code, observer
        self.frames = dict.fromkeys(closure(map(self.code.frame, nodes), self._calling_frames))
        self.evaluator = Evaluator(facts, observer, self._fields(), self._enter, self.may_raise)
        self.calls: list[Node] = []
        """The calls that are in progress, outermost first."""
        self._exits: _Exits[P] = _Exits()
        self._active: dict[Node, _Activation[P]] = {}
        self._steps = 0

    def _calling_frames(self, frame: Node) -> list[Node]:
        return list(map(self.code.frame, self.facts.callers(frame)))

    def _fields(self) -> frozenset[str]:
        seen, unseen = set[str](), set[str]()
        for module in {self.code.module(frame) for frame in self.frames}:
            for node in filter(self.code.is_store, module.nodes):
                frame, names = self.code.frame(node), dotted(node)[-1:]
                if isinstance(node, cst.Attribute) or self.code.scope(node).declared.keys() & names:
                    is_seen = (
                        frame in self.frames
                        or getattr(getattr(frame, "name", None), "value", "") == "__init__"
                    )
                    (seen if is_seen else unseen).update(names)
        return frozenset(seen - unseen)

    @property
    def roots(self) -> list[Node]:
        """Where running may begin: modules, class bodies, and functions with unseen callers."""
        return [
            frame
            for frame in self.frames
            if not isinstance(frame, (cst.FunctionDef, cst.Lambda))
            or self.facts.runs_at_unseen_times(frame)
        ]

    def walk(self, root: Node, phase: P) -> list[State[P]]:
        """Return the states in which a root may end, by returning or by raising."""
        exits = self._run(root, State(phase, {}))
        return [*(state for state, _ in exits.returned), *exits.raised]

    def may_raise(self, state: State[P]) -> None:
        self._exits.raised.append(state)

    # Functions

    def _enter(self, call: Node, operands: Operands, state: State[P]) -> list[Route[P]] | None:
        targets = [target for target in self.facts.targets(call) if target.effect != "shows"]
        entered = {
            target.callee.node: target
            for target in targets
            if isinstance(target.callee, Func) and target.callee.node in self.frames
        }
        if not entered:
            return None
        self.observer.calling(call, state)
        self.calls.append(call)
        paths: list[Route[P]] = []
        for function, target in entered.items():
            start = state.without(lambda variable, _: variable[0] is function)  # noqa: B023
            for name, known in _arguments(function, target, operands).items():
                start = start.set((function, name), known)
            exits = self._run(function, start)
            self._exits.raised += exits.raised
            is_plain = not _yields(self.facts, function)
            paths += [(end, known if is_plain else UNSURE) for end, known in exits.returned]
        self.calls.pop()
        if any(getattr(target.callee, "node", None) not in entered for target in targets):
            self.may_raise(state)
            paths.append((state, UNSURE))
        return paths

    def _run(self, frame: Node, start: State[P]) -> _Exits[P]:
        for name, bindings in self.code.opened_by(frame).bindings.items():
            values = (v for binding in bindings for v in self.facts.variable(binding.node))
            if bindings[0].order >= 0:  # not a parameter
                is_followed = any(isinstance(value, Part) for value in values)
                start = start.set((frame, name), UNBOUND if is_followed else UNSURE)
        if active := self._active.get(frame):
            active.starts, active.is_recursive = merged([*active.starts, start]), True
            return active.exits
        active = self._active[frame] = _Activation([start])
        outer, seen = self._exits, None
        while seen != (now := (active.starts, active.exits)) and (not seen or active.is_recursive):
            seen, self._exits = now, _Exits()
            self._body(frame, active)
        self._exits = outer
        del self._active[frame]
        return active.exits

    def _body(self, frame: Node, active: _Activation[P]) -> None:
        starts, inner = active.starts, self._exits
        if isinstance(frame, cst.Lambda):
            inner.returned += [p for s in starts for p in self.evaluator.evaluate(frame.body, s)]
        else:
            inner.returned += [(end, NOTHING) for end in self._suite(frame, starts)]

        def left(state: State[P]) -> State[P]:
            return self.observer.leaving(frame, state.without(lambda v, _: v[0] is frame))

        returned = [(left(end), known) for end, known in inner.returned]
        raised = merged(map(left, merged(inner.raised)))
        if isinstance(frame, cst.FunctionDef) and self.facts.is_wrapped(frame):
            returned += [(end, NOTHING) for end in raised]
            own = {v: k for v, k in starts[0].variables.items() if v[0] is frame}
            again = [State(end.phase, {**end.variables, **own}) for end in raised]
            active.starts, active.is_recursive = merged(active.starts + again), True
        old = active.exits
        active.exits = _Exits(merged_routes(old.returned + returned), merged(old.raised + raised))

    # Statements

    def _suite(self, node: Node | None, states: list[State[P]]) -> list[State[P]]:
        """Walk a block, or the body of a clause."""
        body = [node] if isinstance(node, cst.If) else getattr(node, "body", ())
        return self._block(getattr(body, "body", body), states)

    def _block(self, statements: Sequence[Node], states: list[State[P]]) -> list[State[P]]:
        for statement in statements:
            self._steps += len(states)
            if self._steps > MAX_STEPS:
                raise TooTangled
            states = merged(self._statement(statement, states)) if states else []
        return states

    def _values(self, node: Node | None, states: list[State[P]]) -> list[Route[P]]:
        if node is None:
            return [(state, NOTHING) for state in states]
        return [path for state in states for path in self.evaluator.evaluate(node, state)]

    def _tested(self, test: Node, states: list[State[P]]) -> tuple[list[State[P]], list[State[P]]]:
        sides = [self.evaluator.branches(test, state) for state in states]
        return [end for yes, _ in sides for end in yes], [end for _, no in sides for end in no]

    def _statement(self, node: Node, states: list[State[P]]) -> list[State[P]]:
        bind = self.evaluator.bind
        match node:
            case cst.SimpleStatementLine():
                return self._block(node.body, states)
            case cst.Assign():
                paths = self._values(node.value, states)
                for target in node.targets:
                    paths = [(bind(target.target, known, end), known) for end, known in paths]
                return [end for end, _ in paths]
            case cst.AnnAssign() | cst.AugAssign() if node.value:
                paths, is_whole = self._values(node.value, states), type(node) is cst.AnnAssign
                return [bind(node.target, k if is_whole else UNSURE, end) for end, k in paths]
            case cst.Del():
                return [bind(node.target, UNSURE, state) for state in states]
            case cst.Expr() if not always_leaves(node):
                return [end for end, _ in self._values(node.value, states)]
            case cst.Expr() | cst.Raise():
                raised = node.value if isinstance(node, cst.Expr) else node.exc
                self._exits.raised += [end for end, _ in self._values(raised, states)]
            case cst.Return():
                self._exits.returned += self._values(node.value, states)
            case cst.Break():
                self._exits.broken += states
            case cst.Continue():
                self._exits.continued += states
            case cst.Assert():
                yes, no = self._tested(node.test, states)
                self._exits.raised += no
                return yes
            case cst.If():
                yes, no = self._tested(node.test, states)
                return self._block(node.body.body, yes) + self._suite(node.orelse, no)
            case cst.While():
                return self._loop(node, states, lambda heads: self._tested(node.test, heads))
            case cst.For():
                return [
                    e for path in self._values(node.iter, states) for e in self._for(node, *path)
                ]
            case cst.With():
                return self._with(node, states)
            case cst.Try() | cst.TryStar():
                return self._try(node, states)
            case cst.Match():
                return [
                    e
                    for path in self._values(node.subject, states)
                    for e in self._match(node, *path)
                ]
            case _:
                return states
        return []

    def _for(self, node: cst.For, state: State[P], iterable: Known) -> list[State[P]]:
        item = self.observer.only_item(iterable)
        counts = (
            node.iter.args
            if isinstance(node.iter, cst.Call) and callee_name(node.iter) == "range"
            else ()
        )
        bounds = [literal(arg.value) for arg in counts]
        is_entered = item or (
            0 < len(bounds) < 3 and all(type(n) is int for n in bounds) and range(*bounds)
        )

        def test(heads: list[State[P]]) -> tuple[list[State[P]], list[State[P]]]:
            is_first = heads[0] is state
            entering = [self.evaluator.bind(node.target, item or UNSURE, head) for head in heads]
            return (
                entering if is_first or not item else [],
                [] if is_first and is_entered else heads,
            )

        return self._loop(node, [state], test) if iterable.truth is not False else [state]

    def _loop(
        self,
        node: cst.For | cst.While,
        heads: list[State[P]],
        test: Callable[[list[State[P]]], tuple[list[State[P]], list[State[P]]]],
    ) -> list[State[P]]:
        exits, finished, seen = self._exits, [], list[State[P]]()
        outer = exits.broken, exits.continued
        exits.broken = []
        while heads:
            entering, leaving = test(heads)
            finished += leaving
            exits.continued = []
            ends = self._suite(node, entering)
            grown = merged([*seen, *ends, *exits.continued])
            heads, seen = [State(s.phase, s.variables) for s in grown if s not in seen], grown
        broken = exits.broken
        exits.broken, exits.continued = outer
        return self._suite(node.orelse, merged(finished)) + broken

    def _with(self, node: cst.With, states: list[State[P]]) -> list[State[P]]:
        for item in node.items:
            paths, name = self._values(item.item, states), item.asname
            states = [self.evaluator.bind(name.name, k, end) if name else end for end, k in paths]
        count = len(self._exits.raised)
        ends = self._suite(node, states)
        is_plain = all(
            isinstance(value, Part)
            or (isinstance(value, Unknown) and value.root in self._plain_managers)
            for item in node.items
            for value in self.facts.values(item.item)
        )
        return ends if is_plain else ends + self._exits.raised[count:]

    def _try(self, node: cst.Try | cst.TryStar, states: list[State[P]]) -> list[State[P]]:
        outer, self._exits = self._exits, _Exits()
        ends = self._suite(node, states)
        raised, self._exits.raised = merged(self._exits.raised), []
        ends = self._suite(node.orelse, ends)
        for handler in node.handlers:
            caught, name = Known(True, CAUGHT), handler.name
            ends += self._suite(
                handler, [self.evaluator.bind(name.name, caught, s) if name else s for s in raised]
            )
        inner, self._exits = self._exits, outer
        for state, known in inner.returned:
            outer.returned += [(end, known) for end in self._suite(node.finalbody, [state])]
        outer.raised += self._suite(node.finalbody, merged(raised + inner.raised))
        outer.broken += self._suite(node.finalbody, inner.broken)
        outer.continued += self._suite(node.finalbody, inner.continued)
        return self._suite(node.finalbody, merged(ends))

    def _match(self, node: cst.Match, state: State[P], subject: Known) -> list[State[P]]:
        ends: list[State[P]] = []
        for case in node.cases:
            pattern, start = case.pattern, state
            matches = True if isinstance(pattern, cst.MatchAs) and not pattern.pattern else None
            if isinstance(pattern, cst.MatchValue) and (value := literal(pattern.value)) is not ...:
                operands: Operands = {node.subject: subject, pattern.value: constant(value)}
                for _, known in self.observer.compute(pattern, operands, state) or ():
                    matches = known.truth
            for name in filter(self.code.is_store, self.code.inside(pattern)):
                start = self.evaluator.bind(name, UNSURE, start)
            if matches is not False:
                ends += self._suite(
                    case, self._tested(case.guard, [start])[0] if case.guard else [start]
                )
            if matches and not case.guard:
                return ends
        return [*ends, state]


def _arguments(function: Function, target: Target, operands: Operands) -> dict[str, Known]:
    assert isinstance(target.callee, Func)
    params, is_starred = parameters(function), any(arg.star for arg in target.args)
    by_position = iter(
        [*function.params.posonly_params, *function.params.params][target.callee.bound :]
    )
    bound = dict.fromkeys((param.name.value for param in params), UNSURE)
    for param in () if is_starred else params:
        if param.default and (default := literal(param.default)) is not ...:
            bound[param.name.value] = constant(default)
    for given in target.args:
        placed = None if given.keyword or is_starred else next(by_position, None)
        if (name := placed.name.value if placed else given.keyword) and given.arg:
            bound[name] = operands.get(given.arg.value, UNSURE)
    return bound


def _yields(facts: Facts, function: Node) -> bool:
    return any(getattr(value, "node", None) is function for value in facts.returns(function))
