"""Edit the place where a result is added, so that it has its id and perhaps brings its turn.

-   history.append({"role": "function", "name": "add", "content": run(call)})
+   history.extend([message, {"role": "tool", "tool_call_id": ..., "content": run(call)}])

A result that is built elsewhere, or a line that adds other messages too, gets lines above it:

+   if entry["role"] == "tool":
+       entry["tool_call_id"] = message.tool_calls[0].id
    history.append(entry)
"""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_drop, can_repeat, cannot_raise, is_plain_display
from ....python.syntax import Node
from ....python.values import Container, Entry, Part, Value, is_dict
from ..histories import Addition
from .own_messages import find_nullable_contents, serves_other_roles
from .plan import Plan


def write_addition(plan: Plan, addition: Addition, message: str) -> str:
    """Return an addition's statement, with another message in it."""
    if addition.append:
        return f"{plan.draft.quote(addition.append.func)}({message})"
    assert addition.statement
    return plan.draft.quote_replacing(addition.statement, addition.item, message)


def complete_result(plan: Plan, addition: Addition, call_id: str, turn: str | None) -> None:
    """Give a result its id. If `turn` is given, have that added just before it."""
    draft, item = plan.draft, addition.item
    results = _results_in(plan, item)
    is_always_result = adds_only_results(plan, item)
    if is_always_result and Container(item, "dict") in results:
        _put_id_in_dict(plan, results[0], call_id)
    elif addition.statement:
        _complete_in_lines_above(plan, addition, call_id, turn)
        return
    elif is_always_result:
        template = draft.match_quotes(item, '{**%s, "tool_call_id": %s}')
        draft.replace(item, template % (draft.quote_as_operand(item), call_id))
    else:
        raise CannotEdit(item, "a statement is needed here; add this message on a line of its own")
    if turn:
        _add_turn_before(plan, addition, turn)


def _results_in(plan: Plan, item: Node) -> list[Container]:
    return [result for result in plan.flow.results if result in plan.facts.values(item)]


def adds_only_results(plan: Plan, item: Node) -> bool:
    """Whether an addition never adds another kind of message, as a shared helper does."""
    if item in plan.timeline.others or item in plan.timeline.turns:
        return False
    return not any(serves_other_roles(plan, result) for result in _results_in(plan, item))


def _add_turn_before(plan: Plan, addition: Addition, turn: str) -> None:
    """Add a turn in such a way that no error can come between it and its result."""
    draft, item = plan.draft, addition.item
    if addition.append is None:  # the result is in a list display
        separator = draft.line_break(item) or " "
        draft.replace(item, f"{turn},{separator}{draft.quote(item)}")
    elif addition.statement and not _may_raise(plan, item):
        draft.insert_before(item, [write_addition(plan, addition, turn)])
    else:
        assert isinstance(addition.append.func, cst.Attribute)
        draft.rename(addition.append.func.attr, "extend")
        draft.replace(item, f"[{turn}, {draft.quote(item)}]")


def _may_raise(plan: Plan, item: Node) -> bool:
    """Whether anything could go wrong while a result is built, after its turn has been added."""
    if not isinstance(item, cst.Dict) or not is_plain_display(item):
        return True
    for element in item.elements:
        # Its name is read from the call, which is known to be there.
        kinds = {part.kind for part in plan.facts.parts(element.value)}
        is_the_name = kinds == {"name"} and can_repeat(plan.facts, element.value)
        if not (cannot_raise(element.value) or is_the_name):
            return True
    return False


def _put_id_in_dict(plan: Plan, result: Container, call_id: str) -> None:
    """A tool message has no name, so the id takes its place unless something still needs it."""
    draft = plan.draft
    name_keys = plan.facts.entries([result], "name")
    if all(_can_drop_name(plan, result, name_key) for name_key in name_keys):
        plan.nameless_results_with_id.add(result)
    for name_key in name_keys:
        if _can_drop_name(plan, result, name_key):
            is_keyword = isinstance(name_key.node, cst.Arg)
            draft.rename(name_key.key_node, "tool_call_id", is_string=not is_keyword)
            draft.replace(name_key.value, call_id)
            return
    [role_key] = plan.facts.entries([result], "role")
    draft.add_items(role_key.node, draft.format_item(role_key.node, "tool_call_id", call_id))


def _can_drop_name(plan: Plan, result: Container, name_key: Entry) -> bool:
    if plan.facts.code.parent(name_key.node) is not result.node:  # it comes through `**keywords`
        return False
    if (result, "name") in plan.uses.key_reads or _is_only_use_of_local(plan, name_key.value):
        return False
    return can_drop(plan.facts, name_key.value)


def _is_only_use_of_local(plan: Plan, node: Node) -> bool:
    """Whether dropping a node would leave a function with a variable that it never uses."""
    code = plan.facts.code
    frame = code.frame(node)
    if not isinstance(node, cst.Name) or isinstance(frame, cst.Module):
        return False
    names = [other.value for other in code.subtree(frame) if type(other) is cst.Name]
    return names.count(node.value) <= 2  # where it is bound, and here


def _complete_in_lines_above(
    plan: Plan, addition: Addition, call_id: str, turn: str | None
) -> None:
    draft, item = plan.draft, addition.item
    if isinstance(item, cst.Name):
        name = item.value
    else:
        name = draft.new_name(item, "entry", "new_message")

    lines = [draft.match_quotes(item, f'{name}["tool_call_id"] = ') + call_id]
    for result in _results_in(plan, item):
        if serves_other_roles(plan, result) and find_nullable_contents(plan, result):
            lines.append(
                draft.match_quotes(item, f'{name}["content"] = {name}.get("content") or ""')
            )
            break
    if turn:
        lines.append(write_addition(plan, addition, turn))

    if not adds_only_results(plan, item):
        test = draft.match_quotes(item, f'{name}["role"] == "tool"')
        if not all(_can_be_indexed(value) for value in plan.facts.values(item)):
            test = f"isinstance({name}, dict) and {test}"
        indented_lines = [draft.indented(item, line) for line in lines]
        lines = [f"if {test}:", *indented_lines]

    if isinstance(item, cst.Name):
        draft.insert_before(item, lines)
    else:
        assignment = f"{name} = {draft.quote(item)}"
        draft.replace_statement(item, [assignment, *lines, write_addition(plan, addition, name)])


def _can_be_indexed(message: Value) -> bool:
    """Whether `message["role"]` works, which it does not on one of today's SDK objects."""
    return is_dict(message) or (isinstance(message, Part) and message.style != "object")
