"""Pair each result with its call: give it the id, and have both join the history together.

Where the program already adds them together, only the id is new. Anywhere else the turn moves to
its result, so that no error, return or unknown name in between can leave a call unanswered.

-   history.append(message)
    output = run(message)
-   history.append({"role": "function", "name": name, "content": output})
+   history.append(message)
+   history.append({"role": "tool", "tool_call_id": message.tool_calls[0].id, "content": output})

`turns` and `results` are the items of additions, as in the `Timeline`.
"""

from dataclasses import replace
from itertools import pairwise

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_repeat
from ....python.graphs import find_group_leaders
from ....python.syntax import Node
from ....report import Remark
from ..timeline import CallReference
from .call_ids import pick_reference, write_id_of, write_servers_id
from .plan import Plan
from .results import complete_result
from .turn_lookup import OWN_TURN_NAMES, TurnFinder, style_of_turns
from .withholding import withhold_turn

_INSERTED = "the assistant's turn with the call is now added to the history here"
_MOVED = "a call now joins the history together with its result, and without one, not at all"
_RECEIVED_TURN_NAMES = ("message", "reply", "turn")


def rewrite(plan: Plan) -> None:
    """Group each result with the turns that it may follow, and rewrite group by group."""
    timeline = plan.timeline
    links = []
    for result, turns_before in timeline.results.items():
        links.append([result, *(turn for turn in turns_before if turn is not None)])
    group_of = find_group_leaders(links)
    all_groups = dict.fromkeys(group_of(item) for item in (*timeline.turns, *timeline.results))
    for group in all_groups:
        turns = [item for item in timeline.turns if group_of(item) is group]
        results = [item for item in timeline.results if group_of(item) is group]
        _rewrite_group(plan, turns, results)


def _rewrite_group(plan: Plan, turns: list[Node], results: list[Node]) -> None:
    added_turns = [plan.timeline.turns[turn] for turn in turns]
    may_lack_turn = any(_may_lack_turn(plan, result) for result in results)
    may_lack_result = any(added.may_go_unanswered for added in added_turns)
    may_end_the_run = any(added.may_end_the_run for added in added_turns)
    if not may_lack_turn:
        is_always_answered = not may_lack_result and not may_end_the_run
        if is_always_answered or _stand_side_by_side(plan, [*turns, *results]):
            _add_ids_only(plan, turns, results)
            return

    trial = replace(plan, draft=plan.draft.copy(), notes=list(plan.notes))
    try:
        _move_turns_to_results(trial, turns, results)
    except CannotEdit:
        # It can stay where it is, if only an error that ends the program can come in between.
        if may_lack_turn or may_lack_result or plan.timeline.has_unseen_callers:
            raise
        _add_ids_only(plan, turns, results)
    else:
        plan.draft = trial.draft
        plan.notes = trial.notes


def _may_lack_turn(plan: Plan, result: Node) -> bool:
    """Whether on some path a result is added with no turn before it."""
    return None in plan.timeline.results[result]


def _stand_side_by_side(plan: Plan, items: list[Node]) -> bool:
    """Whether these are the two items of `[turn, result]`, and are never anything else."""
    if any(item in plan.timeline.others for item in items):
        return False
    display = plan.facts.code.grandparent(items[0])
    if not isinstance(display, (cst.List, cst.Tuple)):
        return False
    neighbours = pairwise(element.value for element in display.elements)
    return any(items == [first, second] for first, second in neighbours)


def _add_ids_only(plan: Plan, turns: list[Node], results: list[Node]) -> None:
    for result in results:
        call_id = _write_id_in_reach(plan, result)
        if call_id is None:
            call_id = _write_id_from_history(plan, turns, result)
        complete_result(plan, plan.timeline.additions[result], call_id, turn=None)


def _write_id_from_history(plan: Plan, turns: list[Node], result: Node) -> str:
    """Return `history[-1].tool_calls[0].id`. An earlier statement must have added the turn."""
    code = plan.facts.code
    history = plan.timeline.additions[result].receiver
    other_statements = [code.statement(turn) for turn in turns if turn is not result]
    is_added_with_turn = code.statement(result) in other_statements
    if history is None or not can_repeat(plan.facts, history) or is_added_with_turn:
        raise CannotEdit(result, "no call id is within reach", "unpaired-result")
    last = CallReference(f"{code.source(history)}[-1]", "message", style_of_turns(plan, turns))
    return write_id_of(plan, last, result)


def _write_id_in_reach(plan: Plan, result: Node) -> str | None:
    """Return the id of the turn that a result follows, if one expression gives it on every path."""
    references = plan.timeline.references[result]
    made_up_ids: set[str | None] = set()  # None stands for the server's id
    for item in plan.timeline.results[result]:
        if item is not None and plan.timeline.turns[item].own_turns:
            for turn in plan.timeline.turns[item].own_turns:
                made_up_ids.add(plan.made_up_ids.get(turn))
        else:
            made_up_ids.add(None)
    if len(made_up_ids) != 1:
        return None

    [call_id] = made_up_ids
    if call_id is None:
        return write_servers_id(plan, references, result)
    is_variable = call_id.isidentifier()
    if is_variable and pick_reference(references, "id") is None:  # it is another function's
        return None
    return call_id


def _move_turns_to_results(plan: Plan, turns: list[Node], results: list[Node]) -> None:
    timeline = plan.timeline
    _refuse_if_history_is_read(plan, turns)
    own_turns = [item for item in turns if timeline.turns[item].own_turns]
    if own_turns:
        may_lack_turn = any(_may_lack_turn(plan, result) for result in results)
        if may_lack_turn or len(own_turns) < len(turns):
            reason = "the call's turn is built on some paths only"
            raise CannotEdit(turns[0], reason, "unpaired-result")

    finder = TurnFinder(plan, turns)
    for result in results:
        turn = finder.find_turn(result, result)
        call_id = None
        if turn.kind != "rebuilt":  # which has an id of its own
            call_id = _write_id_in_reach(plan, result)
        if call_id is None:
            call_id = write_id_of(plan, turn, result)
        complete_result(plan, timeline.additions[result], call_id, turn.text)
        if _may_lack_turn(plan, result):
            plan.notes.append(Remark("inserted-turn", result, _INSERTED))

    names = OWN_TURN_NAMES if own_turns else _RECEIVED_TURN_NAMES
    for item in turns:
        withhold_turn(plan, timeline.additions[item], plan.draft.new_name(item, *names))
        plan.notes.append(Remark("dropped-call", item, _MOVED))


def _refuse_if_history_is_read(plan: Plan, turns: list[Node]) -> None:
    """`len(history)` would notice a turn that is added or moved, and `history[-1]` the latter."""
    reads = list(plan.uses.history_reads)
    if turns:
        reads += plan.uses.last_message_reads
    if reads:
        reason = "the call's turn must be added with its result, which would change what this reads"
        raise CannotEdit(reads[0], reason, "inspected-history")
