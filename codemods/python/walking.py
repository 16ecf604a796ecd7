"""Walk through code in the order in which it may run, entering the functions that matter.

Tracing finds which values an expression may have, but ignores order. A *walk* answers questions
about order, such as "can this function end with the lock still held?":

    1  def save(path):
    2      locked = False
    3      if path:
    4          acquire()
    5          locked = True
    6      write(path)
    7      if locked:
    8          release()

The analysis that asks is the walk's `Observer`. It keeps its progress in a *phase*, which is here
"free" or "held": it answers `acquire()` with a state in the phase "held", and `release()` with one
in the phase "free". The walk does the rest. It carries a list of *states* from one statement to the
next, each a phase with what is known of the variables in that phase:

    after line 2    "free" with `locked` false
    after line 5    "held" with `locked` true, and "free" with `locked` false, past the `if`
    after line 6    the same two. `write` may raise, so both are also recorded as raised
    at line 8       only "held", since `locked` is false in the other
    after line 8    "free". Both paths are in one phase again, so they are merged into one state

`Walker.walk(save, "free")` returns the states in which `save` can end: "free" by returning, and
"held" or "free" by raising. So the lock stays held if `write` fails, and in no other case.

A *frame* is a function, a class body or a module. The walk covers the frames that hold the nodes
that it is given, and all frames that call those. It begins at the *roots*, the frames that can
start to run with no call in sight, and enters the others where they are called. Any other call,
like `write`, is one step that may raise.

This file enters and leaves frames. `control_flow.py` walks the statements in one, `evaluating.py`
evaluates their expressions, and `states.py` merges states.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic

import libcst as cst

from .control_flow import Exits, StatementWalker
from .evaluating import Evaluator, Observer, Operands
from .facts import Facts
from .graphs import reachable_from
from .scopes import FROM_THE_START, Binding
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
    end_states,
    merge_routes,
    merge_states,
)
from .syntax import Function, Node, literal_value, parameters
from .values import Container, Func, Part, Target, Value, Wrapped

MAX_STEPS = 25_000
"""The budget of one `Walker`. A step is one statement, walked in one state."""


class TooTangled(Exception):
    """The walk ran out of budget."""


@dataclass
class _ActiveFrame(Generic[PhaseT]):
    """A frame that is being walked, with all that is known so far of how it starts and ends."""

    starts: list[State[PhaseT]]
    exits: Exits[PhaseT] = field(default_factory=Exits)
    is_reentered: bool = False
    """Whether recursion or a retrying decorator starts it again, perhaps in a new state."""


class Walker(Generic[PhaseT]):
    """Walks the code around some nodes for one observer. Call `walk` for each of the `roots`."""

    def __init__(
        self,
        facts: Facts,
        nodes: Iterable[Node],
        observer: Observer[PhaseT],
        packages: Iterable[str],
    ) -> None:
        """Prepare to walk the code that holds these nodes, and all that calls it.

        The context managers of `packages` are known not to swallow exceptions.
        """
        self.facts = facts
        self.code = facts.code
        self.observer = observer
        self.frames = dict.fromkeys(
            reachable_from(map(self.code.frame, nodes), self._find_calling_frames)
        )
        """The frames that the walk covers, as an ordered set."""
        self.calls: list[Node] = []
        """The calls that are in progress, outermost first."""
        self.evaluator = Evaluator(
            facts, observer, self._find_tracked_names(), self._enter_call, self.may_raise
        )
        self._statements = StatementWalker(self.evaluator, packages, self._count_steps)
        self._active_frames: dict[Node, _ActiveFrame[PhaseT]] = {}
        self._steps = 0

    @property
    def roots(self) -> list[Node]:
        """Where running may begin: modules, class bodies, and functions with unseen callers."""
        roots = []
        for frame in self.frames:
            is_function = isinstance(frame, (cst.FunctionDef, cst.Lambda))
            if not is_function or self.facts.runs_at_unseen_times(frame):
                roots.append(frame)
        return roots

    def walk(self, root: Node, phase: PhaseT) -> list[State[PhaseT]]:
        """Return the states in which a root may end, by returning or by raising."""
        exits = self._walk_frame(root, State(phase, {}))
        return end_states(exits.returned) + exits.raised

    def may_raise(self, state: State[PhaseT]) -> None:
        """Record that the code being walked may raise in this state."""
        self._statements.exits.raised.append(state)

    def _count_steps(self, count: int) -> None:
        self._steps += count
        if self._steps > MAX_STEPS:
            raise TooTangled

    # What the walk covers

    def _find_calling_frames(self, frame: Node) -> list[Node]:
        return [self.code.frame(call) for call in self.facts.callers(frame)]

    def _find_tracked_names(self) -> frozenset[str]:
        """Return the fields and `global` or `nonlocal` variables that states can keep track of.

        After `self.done = False`, a call that the walk does not enter may set `done` again. So a
        name is tracked only if the walk's modules assign it nowhere but in the walk's own frames
        and in `__init__`.
        """
        assigned_in_sight = set()
        assigned_out_of_sight = set()
        for module in {self.code.module(frame) for frame in self.frames}:
            for target in module.stores:
                name = self._name_if_shared(target)
                if name is None:
                    continue
                frame = self.code.frame(target)
                is_init = isinstance(frame, cst.FunctionDef) and frame.name.value == "__init__"
                if frame in self.frames or is_init:
                    assigned_in_sight.add(name)
                else:
                    assigned_out_of_sight.add(name)
        return frozenset(assigned_in_sight - assigned_out_of_sight)

    def _name_if_shared(self, target: Node) -> str | None:
        """Return "done" for the target of `job.done = 1`, or of `done = 1` after `global done`."""
        if isinstance(target, cst.Attribute):
            return target.attr.value
        if isinstance(target, cst.Name) and target.value in self.code.scope(target).declared:
            return target.value
        return None

    # Calls

    def _enter_call(
        self, call: Node, operands: Operands, state: State[PhaseT]
    ) -> list[Route[PhaseT]] | None:
        """Return the routes through a call, or None if it runs none of the walk's frames."""
        # A decorator's wrapper, which is only shown the arguments, is not a callee of its own.
        targets = [target for target in self.facts.targets(call) if target.effect != "shows"]
        entered: dict[Function, Target] = {}
        for target in targets:
            if isinstance(target.callee, Func) and target.callee.node in self.frames:
                entered[target.callee.node] = target
        if not entered:
            return None

        self.observer.before_entering(call, state)
        self.calls.append(call)
        routes = []
        for function, target in entered.items():
            arguments = _match_arguments(target, operands)
            routes += self._call_function(function, arguments, state)
        self.calls.pop()

        # `handlers[name]()` may just as well run a function that the walk does not cover.
        if any(_function_behind(target.callee) not in entered for target in targets):
            self.may_raise(state)
            routes.append((state, UNSURE))
        return routes

    def _call_function(
        self, function: Function, arguments: dict[str, Known], state: State[PhaseT]
    ) -> list[Route[PhaseT]]:
        """Walk a function for one call. Return the routes that return, and pass on what raises."""
        start = _forget_locals(function, state)
        for name, known in arguments.items():
            start = start.with_variable((function, name), known)
        exits = self._walk_frame(function, start)
        for raised in exits.raised:
            self.may_raise(raised)

        # Calling a generator function gives the generator, and not what its `return` gives.
        if any(_function_behind(value) is function for value in self.facts.returns(function)):
            return [(end, UNSURE) for end in end_states(exits.returned)]
        return exits.returned

    # Frames

    def _walk_frame(self, frame: Node, start: State[PhaseT]) -> Exits[PhaseT]:
        """Return how a frame can end, if it starts in this state.

        A recursive call is not entered. It adds its state to the frame's starts, and is answered
        with the exits that are known so far, which at first are none. The outermost call then walks
        the body again and again, until neither the starts nor the exits change.
        """
        start = self._reset_locals(frame, start)
        active = self._active_frames.get(frame)
        if active is not None:
            active.starts = merge_states([*active.starts, start])
            active.is_reentered = True
            return active.exits

        active = _ActiveFrame([start])
        self._active_frames[frame] = active
        while True:
            old_starts = active.starts
            old_exits = active.exits
            self._walk_frame_once(frame, active)
            if not active.is_reentered:
                break
            if active.starts == old_starts and active.exits == old_exits:
                break
        del self._active_frames[frame]
        return active.exits

    def _reset_locals(self, frame: Node, state: State[PhaseT]) -> State[PhaseT]:
        """Return a state in which a frame's variables, but for its parameters, have no value yet.

        Only those that may hold a `Part` are marked as `UNBOUND`. The rest are merely `UNSURE`.
        """
        for name, bindings in self.code.scope_inside(frame).bindings.items():
            is_parameter = bindings[0].order == FROM_THE_START
            if is_parameter:
                continue
            if self._may_hold_a_part(bindings):
                state = state.with_variable((frame, name), UNBOUND)
            else:
                state = state.with_variable((frame, name), UNSURE)
        return state

    def _may_hold_a_part(self, bindings: list[Binding]) -> bool:
        for binding in bindings:
            if any(isinstance(value, Part) for value in self.facts.values_bound_at(binding.node)):
                return True
        return False

    def _walk_frame_once(self, frame: Node, active: _ActiveFrame[PhaseT]) -> None:
        """Walk a frame's body from all of its starts, and add how it ends to its exits."""
        starts = active.starts
        exits = self._statements.walk_body(frame, starts)
        returned = [(self._leave_frame(frame, end), result) for end, result in exits.returned]
        raised = merge_states(self._leave_frame(frame, end) for end in merge_states(exits.raised))

        if isinstance(frame, cst.FunctionDef) and self.facts.is_wrapped(frame):
            # A decorator such as `@retry` may swallow the exception, or call the function again.
            returned += [(end, KNOWN_NONE) for end in raised]
            retries = [_restore_locals(frame, starts[0], end) for end in raised]
            active.starts = merge_states(active.starts + retries)
            active.is_reentered = True

        active.exits = Exits(
            returned=merge_routes(active.exits.returned + returned),
            raised=merge_states(active.exits.raised + raised),
        )

    def _leave_frame(self, frame: Node, state: State[PhaseT]) -> State[PhaseT]:
        """Return the state that a frame's caller goes on with."""
        return self.observer.after_frame(frame, _forget_locals(frame, state))


def _forget_locals(frame: Node, state: State[PhaseT]) -> State[PhaseT]:
    def is_local(variable: Variable, _: Known) -> bool:
        owner, _name = variable
        return owner is frame

    return state.without(is_local)


def _restore_locals(frame: Node, start: State[PhaseT], end: State[PhaseT]) -> State[PhaseT]:
    """Return the state `end`, with the frame's own variables as they were in `start`."""
    variables = dict(end.variables)
    for (owner, name), known in start.variables.items():
        if owner is frame:
            variables[owner, name] = known
    return State(end.phase, variables)


def _function_behind(value: Value) -> Node | None:
    """Return the node that defines a function, or that makes a container.

    For a generator, which the tracer takes for a list, that is the function that yields.
    """
    if isinstance(value, (Func, Wrapped, Container)):
        return value.node
    return None


def _match_arguments(target: Target, operands: Operands) -> dict[str, Known]:
    """Return what is known of each parameter of the function that a call enters.

    For `def send(text, retry=False)` and `send("hi")`, `text` is "hi" and `retry` is False.
    """
    assert isinstance(target.callee, Func)
    function = target.callee.node
    # With `send(*args)` or `send(**options)`, any position and any default may be filled.
    has_star = any(given.star for given in target.args)

    arguments = {}
    for param in parameters(function):
        default = literal_value(param.default)
        if default is ... or has_star:
            arguments[param.name.value] = UNSURE
        else:
            arguments[param.name.value] = constant(default)

    unfilled = [*function.params.posonly_params, *function.params.params]
    if target.callee.bound:
        unfilled = unfilled[1:]  # `self` is not among the call's arguments
    for given in target.args:
        if given.keyword:
            name = given.keyword
        elif unfilled and not has_star:
            name = unfilled.pop(0).name.value
        else:
            continue
        if given.arg:
            arguments[name] = operands.get(given.arg.value, UNSURE)
    return arguments
