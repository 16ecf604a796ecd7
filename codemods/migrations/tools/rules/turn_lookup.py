"""Find an expression for a call's turn at the place where its result is added.

If the turn is not in reach there, it is built anew, or passed in by the callers:

-   def answer(text):
+   def answer(text, turn):
        ...
-   answer("2")
+   answer("2", turn=message)
"""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_repeat
from ....python.syntax import Node, parameters
from ....python.values import Container
from ..keyword_helpers import calls_directly
from ..timeline import NEW_TURN, CallReference
from .call_ids import (
    pick_reference,
    reach_message,
    settle_style,
    write_accessor,
    write_random_id,
)
from .own_messages import write_tool_calls
from .plan import Plan
from .reads import style_of_own_turn
from .results import adds_only_results

OWN_TURN_NAMES = ("turn", "call_turn")
_TURN_TEMPLATE = '{"role": "assistant", "content": None, "tool_calls": %s}'


def style_of_turns(plan: Plan, items: list[Node]) -> str:
    """Return how the turns that are added at these places are read."""
    styles = set()
    for item in items:
        added = plan.timeline.turns[item]
        styles.update(added.styles)
        styles.update(style_of_own_turn(plan, turn) for turn in added.own_turns)
    if len(styles) > 1:
        raise CannotEdit(items[0], "turns of several forms are added here")
    return styles.pop()


class TurnFinder:
    """Finds the turn for each result of one group. `turns` has the items that add its turns.

    In each method, `place` is a result, or a call site that leads to one.
    """

    def __init__(self, plan: Plan, turns: list[Node]) -> None:
        self.plan = plan
        self.facts = plan.facts
        self.code = plan.facts.code
        self.turns = turns
        self._new_parameters: dict[Node, CallReference] = {}
        """For each function that has been given one, its parameter for the turn."""
        self._functions_entered: set[Node] = set()
        """A function that is here, and has no parameter yet, is met again by recursion."""

    def find_turn(self, place: Node, result: Node) -> CallReference:
        """Return the turn at a place, with any edits that this takes. `result` is for refusals."""
        if any(self.plan.timeline.turns[item].own_turns for item in self.turns):
            ways = [self._name_own_turn]
        else:
            ways = [self._repeat_added_expression, self._reach_received_turn, self._rebuild_turn]
        for way in ways:
            turn = way(place)
            if turn is not None:
                return turn
        return self._pass_as_parameter(self.code.frame(place), result)

    def _name_own_turn(self, place: Node) -> CallReference | None:
        reference = pick_reference(self.plan.timeline.references[place], "turn")
        if reference is None:
            return None
        name = reference.text
        if name == NEW_TURN:  # withholding.py adds the variable, by the same name
            name = self.plan.draft.new_name(place, *OWN_TURN_NAMES)
        return CallReference(name, "message", style_of_turns(self.plan, self.turns))

    def _repeat_added_expression(self, place: Node) -> CallReference | None:
        """Repeat the expression that the turn was added by, if it means the same here."""
        code = self.code
        sources = {code.source(item) for item in self.turns}
        if len(sources) != 1:
            return None
        for item in self.turns:
            if not can_repeat(self.facts, item) or code.frame(item) is not code.frame(place):
                return None
        in_reach = {reference.text for reference in self.plan.timeline.references[place]}
        for node in code.subtree(self.turns[0]):
            # A name with no binding is a builtin, such as the `dict` of `dict(message)`.
            if (
                isinstance(node, cst.Name)
                and code.reaching_bindings(node)
                and node.value not in in_reach
            ):
                return None
        return CallReference(sources.pop(), "message", style_of_turns(self.plan, self.turns))

    def _reach_received_turn(self, place: Node) -> CallReference | None:
        """Take the server's message from a variable that leads to it."""
        plan = self.plan
        references = plan.timeline.references[place]
        tool_call = pick_reference(references, "tool_call")
        if tool_call is not None:  # each of several calls gets a turn of its own
            if self.turns:
                reason = "some of this turn's calls may get no result"
                raise CannotEdit(place, reason, "unanswered-call")
            turn = plan.draft.match_quotes(place, _TURN_TEMPLATE) % f"[{tool_call.text}]"
            return CallReference(turn, "message", tool_call.style)

        for item in self.turns:
            if any(isinstance(value, Container) for value in self.facts.values(item)):
                return None  # the program added a changed copy, such as `{**message, "x": 1}`
        message = reach_message(plan, references, place)
        if message is None:
            return None
        was_dumped = any(plan.timeline.turns[item].styles != {"object"} for item in self.turns)
        if message.style == "object" and (was_dumped or plan.uses.needs_dicts):
            return CallReference(f"{message.text}.model_dump(exclude_none=True)", "message", "dict")
        return message

    def _rebuild_turn(self, place: Node) -> CallReference | None:
        """Add `turn = {...}` for a turn that the program never added, with a random id."""
        plan, draft = self.plan, self.plan.draft
        if self.turns or not isinstance(self.code.statement(place), cst.SimpleStatementLine):
            return None
        if not adds_only_results(plan, place):  # the new line would also run where there is no call
            return None
        call = self._rebuild_call(place)
        if call is None:
            return None
        tool_calls = write_tool_calls(plan, place, write_random_id(plan, place), call)
        turn = draft.match_quotes(place, _TURN_TEMPLATE) % tool_calls
        variable = draft.new_name(place, *OWN_TURN_NAMES)
        draft.insert_before(place, [f"{variable} = {turn}"])
        return CallReference(variable, "rebuilt", "dict")

    def _rebuild_call(self, place: Node) -> str | None:
        """Write the call as a dict: from the call, or from its arguments and the result's name."""
        draft = self.plan.draft
        references = self.plan.timeline.references[place]
        template = draft.match_quotes(place, '{"name": %s, "arguments": %s}')
        call = pick_reference(references, "call")
        if call is not None:
            style = settle_style(self.plan, call.style)
            name = call.text + draft.match_quotes(place, write_accessor("name", style))
            arguments = call.text + draft.match_quotes(place, write_accessor("arguments", style))
            return template % (name, arguments)

        arguments_text = pick_reference(references, "arguments")
        if arguments_text is None:
            return None
        for name_key in self.facts.entries([Container(place, "dict")], "name"):
            if can_repeat(self.facts, name_key.value):
                without_parentheses = arguments_text.text[1:-1]
                return template % (draft.original(name_key.value), without_parentheses)
        return None

    def _pass_as_parameter(self, function: Node, result: Node) -> CallReference:
        """Give a helper that adds a result one more parameter, and each of its callers the turn."""
        if function in self._new_parameters:
            return self._new_parameters[function]
        draft = self.plan.draft
        call_sites = sorted(
            self.plan.timeline.call_sites_adding_results.get(function, ()), key=self.code.order
        )
        params = self._find_params_to_follow(function)
        are_calls_direct = all(calls_directly(self.facts, site, function) for site in call_sites)
        if not (call_sites and are_calls_direct and params) or function in self._functions_entered:
            reason = "this result may have no call before it, or none that is within reach"
            raise CannotEdit(result, reason, "unpaired-result")
        self._functions_entered.add(function)

        name = draft.new_name(params[0], *OWN_TURN_NAMES)
        turns = [self.find_turn(call_site, result) for call_site in call_sites]
        if len({turn.style for turn in turns}) > 1:
            reason = "turns of several forms lead to this result"
            raise CannotEdit(result, reason, "unpaired-result")
        for call_site, turn in zip(call_sites, turns, strict=True):
            draft.add_argument(call_site, f"{name}={turn.text}")

        new_param = name
        has_other_callers = len(call_sites) < len(self.facts.callers(function))
        if has_other_callers or any(param.default for param in params):
            new_param += "=None"
        draft.add_items(max(params, key=self.code.order), new_param)
        self._new_parameters[function] = turns[-1]._replace(text=name)
        return self._new_parameters[function]

    def _find_params_to_follow(self, function: Node) -> list[cst.Param]:
        """Return the parameters that a new one would come after, or none if it cannot be added."""
        if not isinstance(function, cst.FunctionDef) or self.facts.runs_at_unseen_times(function):
            return []
        params = [
            param for param in parameters(function) if param is not function.params.star_kwarg
        ]
        if params == list(function.params.posonly_params):  # nothing can go after the `/`
            return []
        return params
