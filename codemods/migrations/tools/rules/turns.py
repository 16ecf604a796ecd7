"""Bring a call's turn within reach of its result."""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_repeat
from ....python.syntax import Node, parameters
from ....python.values import Container, Func
from ..log import NEW_TURN, Handle
from .ids import message_in, nearest, new_id, plain_style, step
from .messages import tool_calls
from .plan import Plan
from .reads import style_of_own

OWN_TURN_NAMES = ("turn", "call_turn")
_TURN = '{"role": "assistant", "content": None, "tool_calls": %s}'


def style_of(plan: Plan, items: list[Node]) -> str:
    """Return how the turns that are added at these places are read."""
    logs = [plan.log.turns[item] for item in items]
    styles = {
        style for log in logs for style in (*log.styles, *(style_of_own(plan, t) for t in log.own))
    }
    if len(styles) > 1:
        raise CannotEdit(items[0], "turns of several forms are added here")
    return styles.pop()


class TurnFinder:
    """Finds the expression for a turn at each result of one group."""

    def __init__(self, plan: Plan, turns: list[Node]) -> None:
        self.plan, self.code, self.turns = plan, plan.facts.code, turns
        self._parameters: dict[Node, Handle | None] = {}

    def at(self, place: Node, result: Node) -> Handle:
        """Return the turn at a result, or at a call that leads to it."""
        if not any(self.plan.log.turns[turn].own for turn in self.turns):
            found = self._as_added(place) or self._as_received(place) or self._rebuilt(place)
        elif found := nearest(self.plan.log.handles[place], "turn"):
            name = self.plan.draft.new_name(place, *OWN_TURN_NAMES)
            found = Handle(
                name if found.text == NEW_TURN else found.text,
                "message",
                style_of(self.plan, self.turns),
            )
        return found or self._passed_to(self.code.frame(place), result)

    def _as_added(self, place: Node) -> Handle | None:
        """Repeat the expression that the turn was added by, if it means the same here."""
        code, texts = self.code, {self.code.source(turn) for turn in self.turns}
        if len(texts) != 1 or not all(
            can_repeat(self.plan.facts, t) and code.frame(t) is code.frame(place)
            for t in self.turns
        ):
            return None
        names = {
            n.value for n in code.inside(self.turns[0]) if type(n) is cst.Name and code.reaching(n)
        }
        is_same = names <= {handle.text for handle in self.plan.log.handles[place]}
        return Handle(texts.pop(), "message", style_of(self.plan, self.turns)) if is_same else None

    def _as_received(self, place: Node) -> Handle | None:
        plan, handles = self.plan, self.plan.log.handles[place]
        if call := nearest(handles, "tool_call"):  # each of several calls gets a turn of its own
            if self.turns:
                raise CannotEdit(
                    place, "some of this turn's calls may get no result", "unanswered-call"
                )
            return Handle(plan.draft.styled(place, _TURN) % f"[{call.text}]", "message", call.style)
        is_altered = any(
            isinstance(v, Container) for turn in self.turns for v in plan.facts.values(turn)
        )
        if is_altered or (message := message_in(plan, handles, place)) is None:
            return None
        was_dumped = any(plan.log.turns[turn].styles != {"object"} for turn in self.turns)
        if message.style == "object" and (was_dumped or plan.survey.needs_dicts):
            return Handle(f"{message.text}.model_dump(exclude_none=True)", "message", "dict")
        return message

    def _rebuilt(self, place: Node) -> Handle | None:
        """Build a turn that the program never added, from the call or from its arguments."""
        plan, draft, handles = self.plan, self.plan.draft, self.plan.log.handles[place]
        names = [
            e.value
            for e in plan.facts.entries([Container(place, "dict")], "name")
            if can_repeat(self.plan.facts, e.value)
        ]
        if self.turns or not isinstance(self.code.statement(place), cst.SimpleStatementLine):
            return None
        if call := nearest(handles, "call"):
            steps = (step(key, plain_style(plan, call.style)) for key in ("name", "arguments"))
            name, arguments = (call.text + draft.styled(place, each) for each in steps)
        elif names and (text := nearest(handles, "arguments")):
            name, arguments = draft.original(names[0]), text.text[1:-1]
        else:
            return None
        function = draft.styled(place, '{"name": %s, "arguments": %s}') % (name, arguments)
        turn = draft.styled(place, _TURN) % tool_calls(plan, place, new_id(plan, place), function)
        variable = draft.new_name(place, *OWN_TURN_NAMES)
        draft.insert_before(place, [f"{variable} = {turn}"])
        return Handle(variable, "rebuilt", "dict")

    def _passed_to(self, function: Node, result: Node) -> Handle:
        """Give a helper that adds a result one more parameter, and each of its callers the turn."""
        facts, draft = self.plan.facts, self.plan.draft
        if known := self._parameters.get(function):
            return known
        calls = sorted(self.plan.log.leads_to_a_result.get(function, ()), key=self.code.order)
        is_direct = all(
            isinstance(t.callee, Func)
            and t.callee.node is function
            and t.sender is getattr(call, "func", None)
            for call in calls
            for t in facts.targets(call)
        )
        named = []
        if isinstance(function, cst.FunctionDef) and not facts.runs_at_unseen_times(function):
            named = [p for p in parameters(function) if p is not function.params.star_kwarg]
            if named == [*function.params.posonly_params]:  # nothing can go after the `/`
                named = []
        if not (calls and is_direct and named) or function in self._parameters:
            reason = "this result may have no call before it, or none that is within reach"
            raise CannotEdit(result, reason, "unpaired-result")
        self._parameters[function] = None
        name = draft.new_name(named[0], *OWN_TURN_NAMES)
        turns = {call: self.at(call, result) for call in calls}
        if len({turn.style for turn in turns.values()}) > 1:
            raise CannotEdit(
                result, "turns of several forms lead to this result", "unpaired-result"
            )
        for call, turn in turns.items():
            draft.add_argument(call, f"{name}={turn.text}")
        is_optional = len(calls) < len(facts.callers(function)) or any(p.default for p in named)
        draft.add_items(max(named, key=self.code.order), name + "=None" * is_optional)
        self._parameters[function] = known = turn._replace(text=name)
        return known
