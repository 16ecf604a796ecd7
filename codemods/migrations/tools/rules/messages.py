"""The messages that the program writes: a turn gets `tool_calls`, and a result is never null."""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_repeat
from ....python.guards import is_known_present
from ....python.syntax import Node, literal, string
from ....python.values import Container, Entry, Part, is_text, string_of
from .ids import new_id, servers_id
from .plan import Plan
from .reads import is_copied_whole


def rewrite(plan: Plan) -> None:
    for number, turn in enumerate(plan.flow.own_turns, 1):
        _turn(plan, turn, number)
    for result in plan.flow.results:
        if {"content", "tool_call_id"} & {*plan.facts.keys(result)} != {"content"}:
            raise CannotEdit(result.node, "this result has no content, or already has an id")
        contents = nullable_contents(plan, result)
        if contents and (read := plan.survey.read_back.get((result, "content"))):
            raise CannotEdit(read, "this may read a result that is None today", "inspected-history")
        for _, holder, _, value in () if serves_all_roles(plan, result) else contents:
            kept = (
                "" if literal(value) is None else f"{plan.draft.atom(value, only_loose=True)} or "
            )
            plan.draft.replace(value, kept + plan.draft.styled(holder, '""'))


def serves_all_roles(plan: Plan, result: Container) -> bool:
    return any(string_of(role) != "function" for role in plan.facts.stored(result, "role"))


def nullable_contents(plan: Plan, result: Container) -> list[Entry]:
    def is_always_text(node: Node) -> bool:
        values = plan.facts.values(node)
        texts = (
            is_text(v) or (isinstance(v, Part) and v.kind in ("name", "arguments")) for v in values
        )
        return (bool(values) and all(texts)) or is_known_present(plan.facts, node)

    return [e for e in plan.facts.entries([result], "content") if not is_always_text(e.value)]


def _turn(plan: Plan, turn: Container, number: int) -> None:
    draft, entries = plan.draft, plan.facts.entries([turn], "function_call")
    calls = [entry for entry in entries if literal(entry.value) is not None]
    if len(calls) != 1 or not all(type(e.holder) is cst.Arg or string(e.key_node) for e in entries):
        raise CannotEdit(turn.node, "this turn's `function_call` is set in several places")
    for entry in entries:
        draft.rename(entry.key_node, "tool_calls")
    [(_, near, _, value)] = calls
    call_id = servers_id(plan, plan.log.handles.get(value, ()), near)
    if is_copied_whole(plan, value):
        if not call_id:
            raise CannotEdit(value, "it cannot be told which call this is", "unpaired-result")
        return
    if _is_example(plan, turn, value) or not call_id:
        call_id = plan.made_up_ids[turn] = _made_up_id(plan, turn, calls[0], number)
    test = ""
    if turn in plan.log.maybe_absent:
        if isinstance(value, cst.IfExp) and literal(value.orelse) is None:
            value = value.body
        elif can_repeat(plan.facts, value):
            test = f" if {draft.atom(value, only_loose=True)} else None"
        else:
            raise CannotEdit(value, "this turn is built whether or not there is a call")
    draft.replace(value, tool_calls(plan, near, call_id, draft.text(value)) + test)


def _is_example(plan: Plan, turn: Container, call: Node) -> bool:
    """Whether a turn is written out in a prompt's list, where it stands only once."""
    code = plan.facts.code
    around = [type(node) for node in code.ancestors(turn.node)]
    is_listed = around[0] is cst.Element and around[2] in (cst.Assign, cst.AnnAssign)
    is_repeated = cst.For in around or cst.While in around
    return is_listed and not is_repeated and not any(type(n) is cst.Name for n in code.inside(call))


def _made_up_id(plan: Plan, turn: Container, call: Entry, number: int) -> str:
    draft, code, near = plan.draft, plan.facts.code, call.holder
    if _is_example(plan, turn, call.value):
        return draft.styled(near, f'"call_example_{number}"')
    line = code.statement(near)
    if not isinstance(line, cst.SimpleStatementLine) or code.scope(near) is not code.scope(line):
        raise CannotEdit(near, "no call id is within reach", "unpaired-result")
    name = draft.new_name(near, "call_id", "tool_call_id")
    draft.insert_before(near, [f"{name} = {new_id(plan, near)}"])
    return name


def tool_calls(plan: Plan, near: Node, call_id: str, call: str) -> str:
    template = plan.draft.styled(near, '[{"id": %s, "type": "function", "function": %s}]')
    return template % (call_id, call)
