"""Walk a flow with a reply that has a call and with one that has none, and log what is added when.

The log says which turn each result follows, what can come between them, and which variables hold
the call. `rules/pairs.py` builds on that.
"""

from itertools import chain
from typing import NamedTuple

import libcst as cst

from ...api.requests import Request
from ...api.shapes import MESSAGES, ChatCompletions
from ...python.evaluating import Operands
from ...python.facts import Facts
from ...python.guards import is_known_present
from ...python.states import UNSURE, Known, Route, State, constant, is_constant
from ...python.syntax import Node, access, callee_name, dotted, index_of, is_negative, literal
from ...python.values import NONE, Const, Container, Part, Value, is_dict, string_of
from ...python.walking import Walker
from ...report import Remark
from . import replies
from .flows import Flow
from .histories import Addition, additions, dies_with, is_interruption
from .log import NEW_ID, NEW_TURN, Handle, Log, TurnLog
from .replies import Ending, Held, held


class Phase(NamedTuple):
    ending: Ending | None = None
    """That of the latest request that could get a call."""
    built: Container | None = None
    """The program's own turn that has been given a call, and is not in a history yet."""
    turn: Node | None = None
    """The addition of the call that has no result yet."""
    is_answered: bool = False


At = State[Phase]
_RESULT, _TURN, _OTHER = (Known(True, role) for role in ("result", "turn", "other"))
"""The program's own dicts, until they are added."""
_ADDED_TURN, _ID, _ARGUMENTS = (
    Known(True, Held(k, "dict", "call")) for k in ("turn", "id", "arguments")
)
_LAST = "[-1]"


def log_of(facts: Facts, flow: Flow) -> Log:
    return _Observer(facts, flow).run()


class _Observer:
    def __init__(self, facts: Facts, flow: Flow) -> None:
        self.facts, self.code, self.flow = facts, facts.code, flow
        self.log = Log({addition.item: addition for addition in additions(facts, flow)})
        self._requests: dict[Node, Request] = {request.node: request for request in flow.requests}
        self._turns: set[Value] = {*flow.results, *flow.own_turns, *flow.kept_replies}
        self._calls: dict[Node, Container] = {}
        for turn in flow.own_turns:
            self._calls |= {entry.value: turn for entry in facts.entries([turn], "function_call")}
        lists = [*chain(*map(facts.places, flow.histories))]
        self._interruptions = {node for node in lists if is_interruption(facts, node)}
        parts = (part for part in flow.replies if part.kind not in ("name", "arguments"))
        values: list[Value] = [*parts, *self._turns]
        nodes = chain(self._requests, lists, *map(facts.places, values))
        self.walker = Walker(facts, nodes, self, ChatCompletions.packages)
        self._variable = self.walker.evaluator.variable

    def run(self) -> Log:
        log = self.log
        for root in self.walker.roots:
            is_function = isinstance(root, (cst.FunctionDef, cst.Lambda))
            log.has_unseen_callers |= is_function
            for turn in filter(None, (end.phase.turn for end in self.walker.walk(root, Phase()))):
                log.turns[turn].may_end_the_run = True
                log.turns[turn].may_go_unanswered |= is_function
        for item in log.additions.keys() - {*log.turns, *log.results, *log.others}:
            self._block_if_changing(item, "it cannot be seen when this message is added")
        return log

    def _block_if_changing(self, node: Node, reason: str) -> None:
        if not self._turns.isdisjoint(self.facts.values(node)):
            self.log.blockers.append(Remark("dynamic-use", node, reason))

    def _interrupt(self, state: At) -> None:
        if state.phase.turn:
            self.log.turns[state.phase.turn].may_go_unanswered = True

    def _is_private(self, turn: Node, frames: list[Node]) -> bool:
        """Whether a turn's history belongs to one run of one of these functions."""
        lists = self.log.additions[turn].lists
        return all(any(dies_with(self.facts, self.flow, h, f) for f in frames) for h in lists)

    # What the walk asks

    def compute(self, node: Node, operands: Operands, state: At) -> list[Route[Phase]] | None:
        if request := self._requests.get(node):
            return self._ask(request, state)
        if state.phase.turn and isinstance(node, (cst.Yield, cst.Await)):  # other code runs now
            frames = list(map(self.code.frame, (*self.walker.calls, node)))
            if isinstance(node, cst.Yield) or not self._is_private(state.phase.turn, frames):
                self._interrupt(state)
        if known := self._of_own_message(node, operands, state):
            return [(state, known)]
        if (readings := replies.read(self.facts, node, operands)) is not None:
            if not readings:
                self.walker.may_raise(state)
            return [(state, known) for known in readings]
        is_known = all(t.effect not in ("enters", "unknown") for t in self.facts.targets(node))
        never_raises = is_known and callee_name(node) in ("append", "extend")
        return [(state, UNSURE)] if never_raises else None

    def evaluated(self, node: Node, known: Known, state: At) -> Route[Phase]:
        values, turn = self.facts.values(node), state.phase.turn
        if (
            known.value is None
            and values
            and all(is_dict(v) and v not in self._turns for v in values)
        ):
            known = Known(known.truth, "other")
        if node in self._calls:
            state = self._give_call(self._calls[node], node, known, state)
        if node in self._interruptions and not (turn and self.code.holds(node, turn)):
            self._interrupt(state)
            state = state.without(lambda variable, _: variable[1] == _LAST)
        if replies.is_whole_arguments(self.facts, node):
            state = state.set((self.code.frame(node), f"({self.code.source(node)})"), _ARGUMENTS)
        if addition := self.log.additions.get(node):
            state = self._add(addition, known, state)
        return state, known

    def stored(self, target: Node, known: Known, state: At) -> At:
        asked = access(target)
        if (
            asked
            and asked.key == "function_call"
            and state.get(self._variable(asked.receiver)) != _TURN
        ):
            self._block_if_changing(asked.receiver, "this turn may be added before it has its call")
        name = "".join(dotted(target)[-1:] or dotted(getattr(target, "value", None))[-1:])
        return state.without(lambda variable, old: old == _ARGUMENTS and name in variable[1])

    def only_item(self, iterable: Known) -> Known | None:
        if (piece := held(iterable)) and piece.kind in ("choices", "tool_calls") and iterable.truth:
            return Known(True, piece._replace(kind=piece.kind[:-1]))
        return None

    def calling(self, call: Node, state: At) -> None:
        self._note_handles(call, state, is_for_a_call=False)

    def leaving(self, frame: Node, state: At) -> At:
        if state.phase.turn and self._is_private(state.phase.turn, [frame]):
            state = state.at(state.phase._replace(turn=None, is_answered=True))
        # Once nothing is left of a reply, how it went makes no difference, and paths can merge.
        is_returned = any(type(v) is Part for v in self.facts.contents(self.facts.returns(frame)))
        is_held = state.phase.turn or state.phase.built or any(map(held, state.variables.values()))
        return state if is_held or is_returned else state.at(Phase())

    def _ask(self, request: Request, state: At) -> list[Route[Phase]]:
        self._interrupt(state)
        kind, style = next((part.kind, part.style) for part in self.facts.parts(request.node))
        if not replies.is_offered(self.walker, request, state):
            self.walker.may_raise(state)
            return [(state, Known(True, Held(kind, style, "text")))]
        older = state.without(lambda _, known: _is_of_a_call(known))
        self.walker.may_raise(older.at(Phase()))
        return [
            (older.at(Phase(end)), Known(True, None if end == "stream" else Held(kind, style, end)))
            for end in replies.endings(self.facts, request)
        ]

    # The program's own messages

    def _of_own_message(self, node: Node, operands: Operands, state: At) -> Known | None:
        facts, made, asked = self.facts, Container(node, "dict"), access(node)
        if made in self._turns:
            [role] = facts.entries([made], "role")
            given = operands[role.value].value
            roles = {
                *map(string_of, [given] if isinstance(given, Const) else facts.values(role.value))
            }
            if "function" in roles and len(roles) > 1:
                self._block_if_changing(node, "this message's role is chosen at run time")
            return (
                _RESULT if "function" in roles else _TURN if made in self.flow.own_turns else _OTHER
            )
        if isinstance(node, cst.Subscript) and literal(index_of(node)) == -1:
            lasts = {state.get((getattr(h, "node", None), _LAST)) for h in facts.values(node.value)}
            return lasts.pop() if len(lasts) == 1 and lasts != {UNSURE} else None
        if asked and asked.key == "function_call" and asked.form in ("get", "has"):
            message = operands.get(asked.receiver)
            if message in (_RESULT, _TURN, _OTHER, _ADDED_TURN):
                has_call = message == _ADDED_TURN or (message == _TURN and bool(state.phase.built))
                return (
                    constant(has_call != is_negative(node))
                    if asked.form == "has"
                    else Known(has_call)
                )
        return None

    def _give_call(self, turn: Container, value: Node, known: Known, state: At) -> At:
        if state.phase.built:  # an earlier turn can no longer be told from this one
            state = state.without(lambda _, each: each == _TURN)
        if known.truth is False:
            self.log.maybe_absent.add(turn)
            return state.at(state.phase._replace(built=None))
        may_be_none = NONE in self.facts.values(value) or access(value) in self.flow.reads
        if may_be_none and not (known.truth or is_known_present(self.facts, value)):
            self._block_if_changing(turn.node, "it cannot be told whether this turn holds a call")
        self._note_handles(value, state)
        return state.set((self.code.frame(value), NEW_ID), _ID).at(state.phase._replace(built=turn))

    # Adding a message

    def _add(self, addition: Addition, known: Known, state: At) -> At:
        item, piece = addition.item, held(known)
        reply = piece if piece and piece.kind in MESSAGES else None
        reply = reply if reply and (known.truth or reply.ending == "text") else None
        if callee_name(addition.append) == "insert" or self.code.scope(
            item
        ).node is not self.code.frame(item):
            self._block_if_changing(item, "a call or a result may be added out of order")
            return state
        if known == _RESULT:
            state = self._add_result(addition, state)
        elif reply and reply.ending != "text":
            state = self._add_turn(item, reply, state)
        elif known == _TURN and state.phase.built in self.facts.values(item):
            state, known = self._add_turn(item, None, state), _ADDED_TURN
        else:
            if not (reply or isinstance(known.value, str) or is_constant(known.value)):
                self._block_if_changing(item, "it cannot be told which message is added here")
            self.log.others.setdefault(item, set()).add(
                "text" if reply or known == _TURN else "other"
            )
            self._interrupt(state)
            if known == _TURN:
                state, known = state.set(self._variable(item), _OTHER), _OTHER
        for history in addition.lists:
            state = state.set((getattr(history, "node", None), _LAST), known)
        return state

    def _add_turn(self, item: Node, reply: Held | None, state: At) -> At:
        phase, log = state.phase, self.log.turns.setdefault(item, TurnLog())
        self._interrupt(state)
        if reply:
            log.styles.add(reply.style)
            if phase.turn or phase.is_answered:
                self._block_if_changing(item, "a call may be added twice, or after its result")
        elif phase.built:
            log.own.add(phase.built)
            state = state.without(lambda _, known: known in (_TURN, _ADDED_TURN))
            state = state.set(
                self._variable(item) or (self.code.frame(item), NEW_TURN), _ADDED_TURN
            )
        return state.at(phase._replace(turn=item, built=None))

    def _add_result(self, addition: Addition, state: At) -> At:
        item, turn, log = addition.item, state.phase.turn, self.log
        log.results.setdefault(item, set()).add(turn)
        if turn and (earlier := log.additions[turn]).lists != addition.lists:
            is_built_on = earlier.lists <= {*self.facts.merged(addition.lists)}
            log.turns[turn].may_go_unanswered |= bool(earlier.receiver) or not is_built_on
        calls = self.walker.calls
        for call, inner in zip(calls, (*calls[1:], item), strict=False):
            log.leads_to_a_result.setdefault(self.code.frame(inner), set()).add(call)
            # A field may have been assigned since the call began.
            self._note_handles(call, state.without(lambda variable, _: variable[0] is None))
        self._note_handles(item, state)
        state = state.without(lambda _, known: known in (_RESULT, _ADDED_TURN, _ID))
        return state.at(state.phase._replace(turn=None, is_answered=True))

    def _note_handles(self, node: Node, state: At, is_for_a_call: bool = True) -> None:
        """Narrow down what is in reach of a node to what is so this time too."""
        scope, found = self.code.scope(node), set()
        for (owner, name), known in state.variables.items():
            if (piece := held(known)) and known.truth and name != _LAST:
                home = scope.owner(name) if name.isidentifier() else scope.frame
                is_in_reach = home and home.node is owner if owner else scope.owner("self")
                # The server's id can be used once. A turn that is built anew has an id of its own.
                is_spent = state.phase.is_answered and piece.kind not in (
                    "call",
                    "arguments",
                    "turn",
                    "id",
                )
                if is_in_reach and not (is_for_a_call and (is_spent or piece.ending == "text")):
                    found.add(Handle(name, piece.kind, piece.style))
        self.log.handles[node] = self.log.handles.get(node, found) & found


def _is_of_a_call(known: Known) -> bool:
    """Whether a newer reply makes this out of date."""
    if type(known.value) is tuple:
        return any(map(_is_of_a_call, known.value))
    return known in (_RESULT, _TURN) or bool((piece := held(known)) and piece.ending != "text")
