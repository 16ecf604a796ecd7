"""Tell what one of the program's own dicts is, on one path of the walk in checks/message_order.py.

{"role": "function", "content": output}             a result
{"role": "assistant", "function_call": call}        an own turn
{"role": role, "content": text}                     whatever `role` is on this path
"""

import libcst as cst

from ...python.evaluating import Operands
from ...python.facts import Facts
from ...python.states import UNSURE, Known, constant
from ...python.syntax import Node, as_access, index_of, is_negative, literal_value
from ...python.values import Const, Container, is_dict, string_of
from .flows import Flow
from .keyword_helpers import KeywordHelper, keyword_at
from .phases import ADDED_OWN_TURN, LAST_MESSAGE, OTHER_MESSAGE, OWN_TURN, RESULT, PathState
from .timeline import Timeline


class MessageKinds:
    """Where it cannot be told what a dict is, this adds a blocker to the timeline."""

    def __init__(self, facts: Facts, flow: Flow, timeline: Timeline) -> None:
        self.facts = facts
        self.flow = flow
        self.timeline = timeline
        self._turns_and_results = set(flow.turns_and_results)

    def evaluate(self, node: Node, operands: Operands, state: PathState) -> Known | None:
        """Evaluate `{"role": ...}`, `history[-1]`, or a test of an own message for a call."""
        message = Container(node, "dict")
        if message in self._turns_and_results:
            return self._classify_new_message(message, operands)
        if isinstance(node, cst.Subscript) and literal_value(index_of(node)) == -1:
            return self._find_last_message(node.value, state)

        read = as_access(node)
        if read is None or read.key != "function_call" or read.form not in ("get", "has"):
            return None
        receiver = operands.get(read.receiver)
        if receiver == ADDED_OWN_TURN:
            has_call = True
        elif receiver == OWN_TURN:
            has_call = state.phase.built_turn is not None
        elif receiver in (RESULT, OTHER_MESSAGE):
            has_call = False
        else:
            return None
        if read.form == "has":
            return constant(has_call != is_negative(node))
        return Known(has_call)

    def _classify_new_message(self, message: Container, operands: Operands) -> Known:
        """Tell by its role on this path what a dict is, since one helper may build all kinds."""
        [role_key] = self.facts.entries([message], "role")
        role_on_this_path = operands[role_key.value].value
        if isinstance(role_on_this_path, Const):
            roles = {string_of(role_on_this_path)}
        else:
            roles = {string_of(role) for role in self.facts.values(role_key.value)}

        return self._classify_by_roles(message, roles)

    def _classify_by_roles(self, message: Container, roles: set[str | None]) -> Known:
        if "function" in roles:
            if len(roles) > 1:
                self.timeline.block(message.node, "this message's role is chosen at run time")
            return RESULT
        if message in self.flow.own_turns:
            return OWN_TURN
        return OTHER_MESSAGE

    def classify_by_call_site(
        self, helper: KeywordHelper, call_site: Node, known: Known, state: PathState
    ) -> Known:
        """Tell what a helper is adding, by the keywords of `call_site`, which is running.

        `known` is what the role in its `{"role": role, **more}` has shown, if it has such a dict.
        """
        if helper.message == helper.keywords:
            role = keyword_at(call_site, "role")
            roles = {string_of(value) for value in self.facts.values(role)}
            known = self._classify_by_roles(helper.message, roles)

        if keyword_at(call_site, "function_call") is None:
            if known == OWN_TURN:
                return OTHER_MESSAGE
        elif known == RESULT:
            self.timeline.block(call_site, "this message is both a call and a result")
        elif state.phase.built_turn != helper.message:
            # The call is None, or else a request on the way here has made the walk forget it.
            may_be_none = helper.message in self.timeline.turns_with_optional_call
            if not may_be_none:
                self.timeline.block(call_site, "it cannot be told whether this turn holds a call")
        return known

    def _find_last_message(self, history: Node, state: PathState) -> Known | None:
        """Return what is known of `history[-1]`, if every list that `history` may be agrees."""
        candidates = set()
        for value in self.facts.values(history):
            if not isinstance(value, Container):
                return None
            candidates.add(state.get((value.node, LAST_MESSAGE)))
        if len(candidates) != 1 or UNSURE in candidates:
            return None
        return candidates.pop()

    def holds_only_other_messages(self, node: Node) -> bool:
        values = self.facts.values(node)
        if not values:
            return False
        return all(is_dict(value) and value not in self._turns_and_results for value in values)
