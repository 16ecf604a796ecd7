"""Edit the place where a result is added, so that it has its id and perhaps brings its turn."""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_drop, can_repeat, cannot_raise, is_plain_display
from ....python.syntax import Node
from ....python.values import Container, is_dict
from ..histories import Addition
from .messages import nullable_contents, serves_all_roles
from .plan import Plan


def adds(plan: Plan, addition: Addition, message: str) -> str:
    """Return an addition's statement, with another message in it."""
    if addition.append:
        return f"{plan.draft.text(addition.append.func)}({message})"
    assert addition.statement
    return plan.draft.around(addition.statement, addition.item, message)


def add_result(plan: Plan, addition: Addition, call_id: str, turn: str | None) -> None:
    draft, log, item = plan.draft, plan.log, addition.item
    results = [result for result in plan.flow.results if result in plan.facts.values(item)]
    shared = [result for result in results if serves_all_roles(plan, result)]
    is_mixed = item in log.others or item in log.turns or bool(shared)
    if Container(item, "dict") in results and not is_mixed:
        _put_id(plan, results[0], call_id)
    elif addition.statement:
        _in_statements(plan, addition, call_id, turn, shared, is_mixed)
        return
    elif is_mixed:
        raise CannotEdit(item, "a statement is needed here; add this message on a line of its own")
    else:
        draft.replace(
            item, draft.styled(item, '{**%s, "tool_call_id": %s}') % (draft.atom(item), call_id)
        )
    if turn and addition.append is None:
        draft.replace(item, f"{turn},{draft.line_break(item) or ' '}{draft.text(item)}")
    elif turn and addition.statement and not _may_raise(plan, item):
        draft.insert_before(item, [adds(plan, addition, turn)])
    elif turn and addition.append and isinstance(addition.append.func, cst.Attribute):
        draft.rename(addition.append.func.attr, "extend")
        draft.replace(item, f"[{turn}, {draft.text(item)}]")


def _put_id(plan: Plan, result: Container, call_id: str) -> None:
    facts, code, draft = plan.facts, plan.facts.code, plan.draft
    # A tool message has no name, so the id takes its place unless something still needs it.
    for name in facts.entries([result], "name"):
        if code.parent(name.holder) is not result.node:  # it comes through `**keywords`
            continue
        frame, variable = code.frame(name.value), getattr(name.value, "value", None)
        uses = sum(type(n) is cst.Name and n.value == variable for n in code.inside(frame))
        is_last_use = 0 < uses <= 2 and not isinstance(frame, cst.Module)
        if (
            can_drop(facts, name.value)
            and (result, "name") not in plan.survey.read_back
            and not is_last_use
        ):
            draft.rename(
                name.key_node, "tool_call_id", is_string=not isinstance(name.holder, cst.Arg)
            )
            draft.replace(name.value, call_id)
            return
    [role] = facts.entries([result], "role")
    draft.add_items(role.holder, draft.item(role.holder, "tool_call_id", call_id))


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


def _in_statements(
    plan: Plan,
    addition: Addition,
    call_id: str,
    turn: str | None,
    shared: list[Container],
    is_mixed: bool,
) -> None:
    """Finish a result that was built elsewhere, on lines before the one that adds it."""
    draft, item = plan.draft, addition.item
    name = (
        item.value if isinstance(item, cst.Name) else draft.new_name(item, "entry", "new_message")
    )
    lines = [draft.styled(item, f'{name}["tool_call_id"] = ') + call_id]
    if any(nullable_contents(plan, result) for result in shared):
        lines.append(draft.styled(item, f'{name}["content"] = {name}.get("content") or ""'))
    lines += [adds(plan, addition, turn)] if turn else []
    if is_mixed:
        test = draft.styled(item, f'{name}["role"] == "tool"')
        if not all(
            is_dict(v) or getattr(v, "style", "object") != "object" for v in plan.facts.values(item)
        ):
            test = f"isinstance({name}, dict) and {test}"
        lines = [f"if {test}:", *(draft.indented(item, line) for line in lines)]
    if isinstance(item, cst.Name):
        draft.insert_before(item, lines)
    else:
        draft.replace_statement(
            item, [f"{name} = {draft.text(item)}", *lines, adds(plan, addition, name)]
        )
