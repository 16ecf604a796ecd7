"""Walk a flow with a reply that has a call and with one that has none, and record what is added.

    history.append(message)                      a turn is added, and waits for its result
    if not confirm():
        continue                                 it may go unanswered
    history.append({"role": "function", ...})    the result, with `message` in reach

The `Timeline` says which turn each result follows, what can come between them, and which variables
hold the call. rules/pairs.py builds on that. A flow is refused where the walk cannot tell which
message is added, or when.
"""

import libcst as cst

from ....api.requests import Request
from ....api.shapes import MESSAGE_KINDS, ChatCompletions
from ....python.evaluating import Operands
from ....python.facts import Facts
from ....python.guards import is_known_present
from ....python.states import UNSURE, Known, Route, is_constant
from ....python.syntax import Node, as_access, callee_name, dotted_names
from ....python.values import NONE, Container, Part
from ....python.walking import TooTangled, Walker
from ....report import Remark
from .. import reply_pieces
from ..call_references import find_references
from ..flows import Flow
from ..histories import Addition, find_additions, is_interruption, is_local_to
from ..message_kinds import MessageKinds
from ..phases import (
    ADDED_OWN_TURN,
    ARGUMENTS_TEXT,
    LAST_MESSAGE,
    OTHER_MESSAGE,
    OWN_TURN,
    OWN_TURNS_ID,
    RESULT,
    PathState,
    Phase,
    is_field,
    name_of,
)
from ..reply_pieces import ReplyPiece, piece_in
from ..timeline import NEW_ID, NEW_TURN, AddedTurn, Timeline

_ITEM_KINDS = {"choices": "choice", "tool_calls": "tool_call"}


def check_message_order(facts: Facts, flow: Flow) -> Timeline:
    if not flow.turns_and_results:
        return Timeline()
    try:
        return _TimelineRecorder(facts, flow).record()
    except TooTangled:
        blocker = Remark("too-tangled", flow.first_request, "it has too many paths")
        return Timeline(blockers=[blocker])


class _TimelineRecorder:
    """An `Observer` of the walk, which fills in a `Timeline`."""

    def __init__(self, facts: Facts, flow: Flow) -> None:
        self.facts = facts
        self.code = facts.code
        self.flow = flow
        self.timeline = Timeline({added.item: added for added in find_additions(facts, flow)})
        self._kinds = MessageKinds(facts, flow, self.timeline)
        self._requests: dict[Node, Request] = {request.node: request for request in flow.requests}
        self._turns_and_results = set(flow.turns_and_results)
        self._helper_by_item = {helper.item: helper for helper in flow.keyword_helpers}

        self._own_turn_by_call: dict[Node, Container] = {}
        """By the `x` of its `"function_call": x`."""
        for turn in flow.own_turns:
            for entry in facts.entries([turn], "function_call"):
                self._own_turn_by_call[entry.value] = turn

        history_nodes: list[Node] = []
        for history in flow.histories:
            history_nodes += facts.expressions_of(history)
        self._interruptions = {node for node in history_nodes if is_interruption(facts, node)}

        # The walk covers the whole frames that hold these nodes, and their callers.
        anchors = [*self._requests, *history_nodes]
        for part in flow.reply_parts:
            if part.kind not in ("name", "arguments"):
                anchors += facts.expressions_of(part)
        for message in self._turns_and_results:
            anchors += facts.expressions_of(message)
        self.walker = Walker(facts, anchors, self, ChatCompletions.packages)
        self._variable_of = self.walker.evaluator.variable

    def record(self) -> Timeline:
        timeline = self.timeline
        for root in self.walker.roots:
            has_unseen_caller = isinstance(root, (cst.FunctionDef, cst.Lambda))
            if has_unseen_caller:
                timeline.has_unseen_callers = True
            for end in self.walker.walk(root, Phase()):
                if end.phase.waiting_turn is None:
                    continue
                timeline.turns[end.phase.waiting_turn].may_end_the_run = True
                if has_unseen_caller:  # which may carry on
                    self._mark_unanswered(end)

        visited = {*timeline.turns, *timeline.results, *timeline.others}
        for item in timeline.additions:
            if item not in visited:
                self._block_if_turn_or_result(item, "it cannot be seen when this message is added")
        return timeline

    def _block_if_turn_or_result(self, node: Node, reason: str) -> None:
        if not self._turns_and_results.isdisjoint(self.facts.values(node)):
            self.timeline.block(node, reason)

    def _mark_unanswered(self, state: PathState) -> None:
        """If a turn is waiting, record that something other than its result can come next."""
        if state.phase.waiting_turn:
            self.timeline.turns[state.phase.waiting_turn].may_go_unanswered = True

    def _is_history_local(self, turn: Node, frames: list[Node]) -> bool:
        """Whether the history of an added turn belongs to one run of one of these functions."""
        for history in self.timeline.additions[turn].lists:
            if not any(is_local_to(self.facts, self.flow, history, frame) for frame in frames):
                return False
        return True

    # The methods of `Observer`

    def compute(
        self, node: Node, operands: Operands, state: PathState
    ) -> list[Route[Phase]] | None:
        """Evaluate a request, an own message or a read of a reply. None leaves it to the walk."""
        if request := self._requests.get(node):
            return self._send_request(request, state)
        if state.phase.waiting_turn and self._lets_others_see(node, state.phase.waiting_turn):
            self._mark_unanswered(state)

        known = self._kinds.evaluate(node, operands, state)
        if known is not None:
            return [(state, known)]
        outcomes = reply_pieces.evaluate_read(self.facts, node, operands)
        if outcomes is not None:
            if not outcomes:
                self.walker.may_raise(state)
            return [(state, outcome) for outcome in outcomes]

        if callee_name(node) in ("append", "extend"):
            effects = {target.effect for target in self.facts.targets(node)}
            if effects.isdisjoint({"enters", "unknown"}):
                return [(state, UNSURE)]  # a list's own method, which cannot raise
        return None

    def _lets_others_see(self, node: Node, turn: Node) -> bool:
        """Whether other code can use a turn's history, while this `yield` or `await` is paused."""
        if isinstance(node, cst.Await):
            running = [self.code.frame(inner) for inner in (*self.walker.calls, node)]
            return not self._is_history_local(turn, running)
        return isinstance(node, cst.Yield)

    def after_expression(self, node: Node, known: Known, state: PathState) -> Route[Phase]:
        """Record what an expression does to the histories, once its value is known."""
        waiting_turn = state.phase.waiting_turn
        if helper := self._helper_by_item.get(node):
            known = self._kinds.classify_by_call_site(helper, self.walker.calls[-1], known, state)
        if known.value is None and self._kinds.holds_only_other_messages(node):
            known = Known(known.truth, OTHER_MESSAGE.value)
        if node in self._own_turn_by_call:
            state = self._give_call_to_turn(self._own_turn_by_call[node], node, known, state)
        if self._interrupts(node, waiting_turn):
            self._mark_unanswered(state)
            state = state.without(lambda variable, _: name_of(variable) == LAST_MESSAGE)
        if reply_pieces.is_whole_arguments(self.facts, node):
            # The expression is kept as a variable, whose name is its source in parentheses.
            variable = (self.code.frame(node), f"({self.code.source(node)})")
            state = state.with_variable(variable, ARGUMENTS_TEXT)
        if addition := self.timeline.additions.get(node):
            state = self._add_message(addition, known, state)
        return state, known

    def _interrupts(self, node: Node, waiting_turn: Node | None) -> bool:
        """Whether a history is replaced, copied or emptied here."""
        if node not in self._interruptions:
            return False
        # `history = history + [message]` does not interrupt the turn that it has just added.
        return waiting_turn is None or not self.code.contains(node, waiting_turn)

    def after_assignment(self, target: Node, known: Known, state: PathState) -> PathState:
        """Check `turn["function_call"] = ...`, and forget arguments that an assignment changes."""
        write = as_access(target)
        if write and write.key == "function_call":
            is_still_being_built = state.get(self._variable_of(write.receiver)) == OWN_TURN
            if not is_still_being_built:
                reason = "this turn may be added before it has its call"
                self._block_if_turn_or_result(write.receiver, reason)

        name = _assigned_name(target)
        return state.without(
            lambda variable, old: old == ARGUMENTS_TEXT and name in name_of(variable)
        )

    def only_item(self, iterable: Known) -> Known | None:
        """Have `for choice in reply.choices:` and a loop over `tool_calls` run just once."""
        piece = piece_in(iterable)
        if piece and piece.kind in _ITEM_KINDS and iterable.truth:
            return Known(True, piece._replace(kind=_ITEM_KINDS[piece.kind]))
        return None

    def before_entering(self, call: Node, state: PathState) -> None:
        """Record what could be passed as one more argument, should the callee add a result."""
        self._record_references(call, state, must_have_a_call=False)

    def after_frame(self, frame: Node, state: PathState) -> PathState:
        """Forget what ends with a function, so that more paths can be merged."""
        waiting_turn = state.phase.waiting_turn
        if waiting_turn and self._is_history_local(waiting_turn, [frame]):
            state = state.with_phase(state.phase._replace(waiting_turn=None, is_answered=True))

        if state.phase.waiting_turn or state.phase.built_turn:
            return state
        if any(piece_in(known) for known in state.variables.values()):
            return state
        returned = self.facts.contents(self.facts.returns(frame))
        if any(isinstance(value, Part) for value in returned):
            return state
        # Nothing is left of the reply, so how it ended does not matter.
        return state.with_phase(Phase())

    # Requests

    def _send_request(self, request: Request, state: PathState) -> list[Route[Phase]]:
        """Return one path for each way in which a request may be answered."""
        self._mark_unanswered(state)
        reply = self.facts.parts(request.node)[0]
        if not reply_pieces.may_get_a_call(self.walker, request, state):
            self.walker.may_raise(state)
            return [(state, Known(True, ReplyPiece(reply.kind, reply.style, "text")))]

        state = state.without(lambda _, known: _is_outdated_by_a_new_reply(known))
        self.walker.may_raise(state.with_phase(Phase()))
        routes = []
        for ending in reply_pieces.list_endings(self.facts, request):
            if ending == "stream":  # any of its chunks may have a call, or not
                known = Known(True)
            else:
                known = Known(True, ReplyPiece(reply.kind, reply.style, ending))
            routes.append((state.with_phase(Phase(ending)), known))
        return routes

    # The program's own turns

    def _give_call_to_turn(
        self, turn: Container, call: Node, known: Known, state: PathState
    ) -> PathState:
        """Record that the `call` of `"function_call": call` is put in an own turn."""
        if state.phase.built_turn:  # an earlier turn can no longer be told from this one
            state = state.without(lambda _, old: old == OWN_TURN)
        if known.truth is False:
            self.timeline.turns_with_optional_call.add(turn)
            return state.with_phase(state.phase._replace(built_turn=None))

        may_be_none = NONE in self.facts.values(call) or as_access(call) in self.flow.reads
        if may_be_none and not known.truth and not is_known_present(self.facts, call):
            self.timeline.block(turn.node, "it cannot be told whether this turn holds a call")
        self._record_references(call, state)
        state = state.with_variable((self.code.frame(call), NEW_ID), OWN_TURNS_ID)
        return state.with_phase(state.phase._replace(built_turn=turn))

    # Adding a message to a history

    def _add_message(self, addition: Addition, known: Known, state: PathState) -> PathState:
        item = addition.item
        is_in_comprehension = self.code.scope(item).node is not self.code.frame(item)
        if callee_name(addition.append) == "insert" or is_in_comprehension:
            self._block_if_turn_or_result(item, "a call or a result may be added out of order")
            return state

        received = _received_message_in(known)
        if known == RESULT:
            state = self._add_result(addition, state)
        elif received and received.ending != "text":
            state = self._add_received_turn(item, received, state)
        elif known == OWN_TURN and state.phase.built_turn in self.facts.values(item):
            state = self._add_own_turn(item, state)
            known = ADDED_OWN_TURN
        elif known == OWN_TURN:  # with no call in it on this path
            self.timeline.others.setdefault(item, set()).add("text")
            self._mark_unanswered(state)
            state = state.with_variable(self._variable_of(item), OTHER_MESSAGE)
            known = OTHER_MESSAGE
        else:
            # A string is the mark of one of the program's own dicts.
            if not (received or isinstance(known.value, str) or is_constant(known.value)):
                self._block_if_turn_or_result(item, "it cannot be told which message is added here")
            self.timeline.others.setdefault(item, set()).add("text" if received else "other")
            self._mark_unanswered(state)

        for history in addition.lists:
            state = state.with_variable((history.node, LAST_MESSAGE), known)
        return state

    def _add_received_turn(self, item: Node, message: ReplyPiece, state: PathState) -> PathState:
        self.timeline.turns.setdefault(item, AddedTurn()).styles.add(message.style)
        self._mark_unanswered(state)
        if state.phase.waiting_turn or state.phase.is_answered:
            self._block_if_turn_or_result(item, "a call may be added twice, or after its result")
        return state.with_phase(state.phase._replace(waiting_turn=item, built_turn=None))

    def _add_own_turn(self, item: Node, state: PathState) -> PathState:
        assert state.phase.built_turn is not None
        self.timeline.turns.setdefault(item, AddedTurn()).own_turns.add(state.phase.built_turn)
        self._mark_unanswered(state)
        state = state.without(lambda _, known: known in (OWN_TURN, ADDED_OWN_TURN))
        variable = self._variable_of(item) or (self.code.frame(item), NEW_TURN)
        state = state.with_variable(variable, ADDED_OWN_TURN)
        return state.with_phase(state.phase._replace(waiting_turn=item, built_turn=None))

    def _add_result(self, addition: Addition, state: PathState) -> PathState:
        item = addition.item
        turn = state.phase.waiting_turn
        self.timeline.results.setdefault(item, set()).add(turn)
        if turn and not self._goes_to_same_history(self.timeline.additions[turn], addition):
            self._mark_unanswered(state)

        # Each call site in progress runs the function that holds the next one, or else the item.
        call_sites = self.walker.calls
        for call_site, inner in zip(call_sites, (*call_sites[1:], item), strict=False):
            callee = self.code.frame(inner)
            self.timeline.call_sites_adding_results.setdefault(callee, set()).add(call_site)
            # A field may have been assigned since the call began.
            without_fields = state.without(lambda variable, _: is_field(variable))
            self._record_references(call_site, without_fields)
        self._record_references(item, state)

        state = state.without(lambda _, known: known in (RESULT, ADDED_OWN_TURN, OWN_TURNS_ID))
        return state.with_phase(state.phase._replace(waiting_turn=None, is_answered=True))

    def _goes_to_same_history(self, turn: Addition, result: Addition) -> bool:
        """Whether a result joins its turn's list, or a new list that is built on a new one."""
        if turn.lists == result.lists:
            return True
        if turn.receiver is not None:  # that list keeps the turn, and does not get the result
            return False
        return turn.lists <= set(self.facts.with_merged_sources(result.lists))

    # What is in reach

    def _record_references(
        self, node: Node, state: PathState, *, must_have_a_call: bool = True
    ) -> None:
        """Record the variables through which `node` can reach the current call, on every path."""
        references = find_references(self.code, node, state, must_have_a_call=must_have_a_call)
        if node in self.timeline.references:
            references &= self.timeline.references[node]
        self.timeline.references[node] = references


def _assigned_name(target: Node) -> str:
    """Return `x` for an assignment to `x`, `self.x` or `x[key]`, or else an empty string."""
    if isinstance(target, cst.Subscript):
        target = target.value
    names = dotted_names(target)
    return names[-1] if names else ""


def _received_message_in(known: Known) -> ReplyPiece | None:
    """Return the server's message that a value is. One that has a call must not be maybe None."""
    piece = piece_in(known)
    if piece is None or piece.kind not in MESSAGE_KINDS:
        return None
    if known.truth or piece.ending == "text":
        return piece
    return None


def _is_outdated_by_a_new_reply(known: Known) -> bool:
    if type(known.value) is tuple:  # the items of a tuple, and not a `ReplyPiece`
        return any(_is_outdated_by_a_new_reply(item) for item in known.value)
    if known in (RESULT, OWN_TURN):
        return True
    piece = piece_in(known)
    return piece is not None and piece.ending != "text"
