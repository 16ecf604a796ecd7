"""The messages that the program writes: a turn gets `tool_calls`, and a result is never null.

-   {"role": "assistant", "function_call": call}
+   {"role": "assistant", "tool_calls": [{"id": ..., "type": "function", "function": call}]}

-   {"role": "function", "content": output}
+   {"role": "tool", "content": output or ""}

A result gets its id from pairs.py.
"""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_repeat
from ....python.guards import is_known_present
from ....python.syntax import Node, literal_value, string_value
from ....python.values import Container, Entry, Part, Value, is_text, string_of
from .call_ids import write_random_id, write_servers_id
from .plan import Plan
from .reads import is_copied_to_own_turn


def rewrite(plan: Plan) -> None:
    for number, turn in enumerate(plan.flow.own_turns, start=1):
        _rewrite_turn(plan, turn, number)
    for result in plan.flow.results:
        _rewrite_result(plan, result)


# Results


def _rewrite_result(plan: Plan, result: Container) -> None:
    draft = plan.draft
    keys = plan.facts.keys(result)
    if "content" not in keys or "tool_call_id" in keys:
        raise CannotEdit(result.node, "this result has no content, or already has an id")

    contents = find_nullable_contents(plan, result)
    read = plan.uses.key_reads.get((result, "content"))
    if contents and read:
        raise CannotEdit(read, "this may read a result that is None today", "inspected-history")
    if serves_other_roles(plan, result):
        return  # results.py replaces None under a test of the role

    for content in contents:
        empty = draft.match_quotes(content.node, '""')
        if literal_value(content.value) is None:
            draft.replace(content.value, empty)
        else:
            draft.replace(
                content.value,
                f"{draft.quote_as_operand(content.value, only_loose=True)} or {empty}",
            )


def serves_other_roles(plan: Plan, result: Container) -> bool:
    """Whether a dict is like `{"role": role, ...}` in a helper that builds other messages too."""
    return any(string_of(role) != "function" for role in plan.facts.stored(result, "role"))


def find_nullable_contents(plan: Plan, result: Container) -> list[Entry]:
    """Return the places that give a result a `content` which may be None."""
    facts = plan.facts
    nullable = []
    for content in facts.entries([result], "content"):
        values = facts.values(content.value)
        is_always_text = bool(values) and all(_is_string(value) for value in values)
        if not is_always_text and not is_known_present(facts, content.value):
            nullable.append(content)
    return nullable


def _is_string(value: Value) -> bool:
    return is_text(value) or (isinstance(value, Part) and value.kind in ("name", "arguments"))


# Turns


def _rewrite_turn(plan: Plan, turn: Container, number: int) -> None:
    """`number` counts the flow's own turns, and tells apart the ids of examples."""
    draft = plan.draft
    entries = plan.facts.entries([turn], "function_call")
    with_call = [entry for entry in entries if literal_value(entry.value) is not None]
    if len(with_call) != 1 or not all(_has_literal_key(entry) for entry in entries):
        raise CannotEdit(turn.node, "this turn's `function_call` is set in several places")
    for entry in entries:
        draft.rename(entry.key_node, "tool_calls")

    [entry] = with_call
    call_id = write_servers_id(plan, plan.timeline.references.get(entry.value, ()), entry.node)
    if is_copied_to_own_turn(plan, entry.value):  # reads.py has made it `message.tool_calls`
        if call_id is None:
            raise CannotEdit(entry.value, "it cannot be told which call this is", "unpaired-result")
        return

    if _is_example(plan, turn, entry.value):
        call_id = draft.match_quotes(entry.node, f'"call_example_{number}"')
        plan.made_up_ids[turn] = call_id
    elif call_id is None:
        call_id = _add_id_variable(plan, entry.node)
        plan.made_up_ids[turn] = call_id
    _wrap_call(plan, turn, entry, call_id)


def _has_literal_key(entry: Entry) -> bool:
    return isinstance(entry.node, cst.Arg) or bool(string_value(entry.key_node))


def _wrap_call(plan: Plan, turn: Container, entry: Entry, call_id: str) -> None:
    """Put a turn's call in a list of tool calls. Where there is no call, it must stay None."""
    draft = plan.draft
    call = entry.value
    guard = ""
    if turn in plan.timeline.turns_with_optional_call:
        if isinstance(call, cst.IfExp) and literal_value(call.orelse) is None:
            call = call.body
        elif can_repeat(plan.facts, call):
            guard = f" if {draft.quote_as_operand(call, only_loose=True)} else None"
        else:
            raise CannotEdit(call, "this turn is built whether or not there is a call")
    draft.replace(call, write_tool_calls(plan, entry.node, call_id, draft.quote(call)) + guard)


def _is_example(plan: Plan, turn: Container, call: Node) -> bool:
    """Whether a turn is written out in `prompt = [...]`, where it stands only once."""
    code = plan.facts.code
    if not isinstance(code.parent(turn.node), cst.Element):
        return False
    display = code.grandparent(turn.node)
    if not isinstance(code.parent(display), (cst.Assign, cst.AnnAssign)):
        return False
    if any(isinstance(ancestor, (cst.For, cst.While)) for ancestor in code.ancestors(turn.node)):
        return False
    return not any(isinstance(node, cst.Name) for node in code.subtree(call))


def _add_id_variable(plan: Plan, near: Node) -> str:
    """Add `call_id = ...` with a random id above a node's line, and return the name."""
    code = plan.facts.code
    line = code.statement(near)
    if not isinstance(line, cst.SimpleStatementLine) or code.scope(near) is not code.scope(line):
        raise CannotEdit(near, "no call id is within reach", "unpaired-result")
    name = plan.draft.new_name(near, "call_id", "tool_call_id")
    plan.draft.insert_before(near, [f"{name} = {write_random_id(plan, near)}"])
    return name


def write_tool_calls(plan: Plan, near: Node, call_id: str, call: str) -> str:
    template = plan.draft.match_quotes(near, '[{"id": %s, "type": "function", "function": %s}]')
    return template % (call_id, call)
