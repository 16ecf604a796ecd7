"""Pair each result with its call: give it the id, and have both join the history together.

Where the program already adds them together, only the id is new. Anywhere else the turn moves to
its result, so that no error, return or unknown name in between can leave a call unanswered.
"""

from dataclasses import replace
from itertools import pairwise

from ....edits.splicing import CannotEdit
from ....python.effects import can_repeat
from ....python.graphs import groups
from ....python.syntax import Node
from ....report import Remark
from ..log import Handle
from .adding import add_result
from .ids import id_of, nearest, servers_id
from .plan import Plan
from .turns import OWN_TURN_NAMES, TurnFinder, style_of
from .withholding import withhold

_INSERTED = "the assistant's turn with the call is now added to the history here"
_MOVED = "a call now joins the history together with its result, and without one, not at all"


def rewrite(plan: Plan) -> None:
    log = plan.log
    leader = groups([result, *filter(None, turns)] for result, turns in log.results.items())
    for group in dict.fromkeys(map(leader, (*log.turns, *log.results))):
        turns, results = (
            [n for n in items if leader(n) is group] for items in (log.turns, log.results)
        )
        _pair(plan, turns, results)


def _pair(plan: Plan, turns: list[Node], results: list[Node]) -> None:
    log = plan.log
    is_missing = any(None in log.results[result] for result in results)
    is_answered = not (is_missing or any(log.turns[turn].may_go_unanswered for turn in turns))
    is_plain = is_answered and not any(log.turns[turn].may_end_the_run for turn in turns)
    if is_plain or (not is_missing and _stand_together(plan, [*turns, *results])):
        _keep(plan, turns, results)
        return
    trial = replace(plan, draft=plan.draft.copy(), notes=[*plan.notes])
    try:
        _join(trial, turns, results, is_missing)
    except CannotEdit:
        # It can stay where it is, if only an error that ends the program can come in between.
        if not is_answered or log.has_unseen_callers:
            raise
        _keep(plan, turns, results)
    else:
        plan.draft, plan.notes = trial.draft, trial.notes


def _stand_together(plan: Plan, items: list[Node]) -> bool:
    """Whether these are a turn and its result, side by side in one list."""
    code = plan.facts.code
    elements = getattr(code.grandparent(items[0]), "elements", ())
    is_always = not any(item in plan.log.others for item in items)
    return is_always and items in map(list, pairwise(element.value for element in elements))


def _keep(plan: Plan, turns: list[Node], results: list[Node]) -> None:
    code = plan.facts.code
    for result in results:
        addition = plan.log.additions[result]
        if (call_id := _id_in_reach(plan, result)) is None:
            is_apart = all(
                t is result or code.statement(t) is not code.statement(result) for t in turns
            )
            if not (addition.receiver and can_repeat(plan.facts, addition.receiver) and is_apart):
                raise CannotEdit(result, "no call id is within reach", "unpaired-result")
            last = Handle(f"{code.source(addition.receiver)}[-1]", "message", style_of(plan, turns))
            call_id = id_of(plan, last, result)
        add_result(plan, addition, call_id, turn=None)


def _id_in_reach(plan: Plan, result: Node) -> str | None:
    log, handles = plan.log, plan.log.handles[result]
    own = [log.turns[turn].own if turn else set() for turn in log.results[result]]
    ids = {plan.made_up_ids.get(made) for each in own for made in each or [None]}
    if ids == {None}:
        return servers_id(plan, handles, result)
    call_id = ids.pop() if len(ids) == 1 else None
    return call_id if call_id and (not call_id.isidentifier() or nearest(handles, "id")) else None


def _join(plan: Plan, turns: list[Node], results: list[Node], is_missing: bool) -> None:
    log, survey = plan.log, plan.survey
    if peeks := survey.peeks + (survey.last_reads if turns else []):
        reason = "the call's turn must be added with its result, which would change what this reads"
        raise CannotEdit(peeks[0], reason, "inspected-history")
    are_own = {bool(log.turns[turn].own) for turn in turns}
    if True in are_own and (is_missing or False in are_own):
        raise CannotEdit(turns[0], "the call's turn is built on some paths only", "unpaired-result")
    wanted = OWN_TURN_NAMES if True in are_own else ("message", "reply", "turn")
    finder = TurnFinder(plan, turns)
    for result in results:
        turn = finder.at(result, result)
        call_id = None if turn.kind == "rebuilt" else _id_in_reach(plan, result)
        add_result(plan, log.additions[result], call_id or id_of(plan, turn, result), turn.text)
        plan.notes += [Remark("inserted-turn", result, _INSERTED)] * (None in log.results[result])
    for item in turns:
        withhold(plan, log.additions[item], plan.draft.new_name(item, *wanted))
        plan.notes.append(Remark("dropped-call", item, _MOVED))
