"""Keep a call's turn out of the history where it was added, since it goes with its result.

-   history.append(message)
+   if not message.tool_calls:
+       history.append(message)

A line that only ever added a call's turn is removed. If the next line tests for a call anyway, the
addition moves into its branch for text.
"""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_repeat
from ....python.guards import has_same_value, implied_conditions
from ....python.syntax import DUMPS_TO_DICT, Node, as_access, callee_name, is_negative
from ..histories import Addition
from .plan import Plan
from .results import write_addition


def withhold_turn(plan: Plan, addition: Addition, variable: str) -> None:
    """Let an addition take only what holds no call. A turn that needs a name gets `variable`."""
    item = addition.item
    if addition.statement is None:
        reason = "this call may get no result, and cannot be moved"
        raise CannotEdit(item, reason, "unanswered-call")
    message = _strip_dump(item)
    is_own_turn = bool(plan.timeline.turns[item].own_turns)
    if isinstance(item, cst.Name) or (can_repeat(plan.facts, message) and not is_own_turn):
        _withhold_in_place(plan, item, message, plan.draft.quote(addition.statement))
    else:
        _withhold_in_variable(plan, addition, variable)


def _strip_dump(item: Node) -> Node:
    """Return `message` for `message.model_dump()`, and any other node as it is."""
    match item:
        case cst.Call(func=cst.Attribute(value=message)) if callee_name(item) in DUMPS_TO_DICT:
            return message
    return item


def _withhold_in_place(plan: Plan, item: Node, message: Node, adding: str) -> None:
    """Remove, move or guard the statement `adding`, whose message can be named a second time."""
    draft = plan.draft
    line = plan.facts.code.statement(item)
    also_adds = plan.timeline.others.get(item, set())
    if not also_adds and len(_statements_beside(plan, line)) > 1:  # a block cannot be left empty
        draft.replace_statement(item, [])
        return
    if "other" not in also_adds:
        text_branch = _find_branch_for_text(plan, line, message)
        if text_branch is not None:
            draft.replace_statement(item, [])
            draft.insert_before(text_branch, [adding])
            return
    guard = _write_guard(plan, item, message, draft.quote_as_operand(message))
    draft.replace_statement(item, [guard, draft.indented(item, adding)])


def _withhold_in_variable(plan: Plan, addition: Addition, variable: str) -> None:
    """Replace `history.append({...})` by `turn = {...}`, and add that only if it has no call."""
    draft, item = plan.draft, addition.item
    value = item
    if isinstance(item, cst.NamedExpr):  # history.append(turn := {...})
        variable = plan.facts.code.source(item.target)
        value = item.value
    lines = [f"{variable} = {draft.quote(value)}"]
    if plan.timeline.others.get(item):
        lines.append(_write_guard(plan, item, item, variable))
        lines.append(draft.indented(item, write_addition(plan, addition, variable)))
    draft.replace_statement(item, lines)


def _write_guard(plan: Plan, item: Node, message: Node, name: str) -> str:
    """Return `if not name.tool_calls:`, in a form that suits all that `message` may be."""
    styles = {part.style for part in plan.facts.parts(message)}
    if "object" not in styles:
        test = '%s.get("tool_calls")'
    elif len(styles) > 1 or plan.timeline.turns[item].own_turns:
        raise CannotEdit(item, "turns of several forms are added here")
    elif "other" in plan.timeline.others.get(item, set()):
        test = 'getattr(%s, "tool_calls", None)'
    else:
        test = "%s.tool_calls"
    return f"if not {plan.draft.match_quotes(item, test) % name}:"


def _statements_beside(plan: Plan, line: Node) -> list[Node]:
    """Return all the statements of a line's block, the line included."""
    block = plan.facts.code.parent(line)
    assert isinstance(block, (cst.IndentedBlock, cst.Module))
    return list(block.body)


def _find_branch_for_text(plan: Plan, line: Node, message: Node) -> Node | None:
    """Return the first statement that runs for a text reply, if the next line tests for one."""
    statements = _statements_beside(plan, line)
    if line is statements[-1]:
        return None
    branching = statements[statements.index(line) + 1]
    if not isinstance(branching, cst.If):
        return None
    source = plan.facts.code.source(line).strip()
    if "#" in source or "\n" in source:  # a comment or a layout would not survive the move
        return None

    implications = list(implied_conditions(branching.test, True))
    if len(implications) != 1:
        return None
    [(test, truth)] = implications
    read = as_access(test)
    if read is None or read not in plan.flow.reads:
        return None
    if not has_same_value(plan.facts, message, read.receiver):
        return None

    is_body_for_calls = truth != is_negative(test)
    if not is_body_for_calls:
        block = branching.body
    elif isinstance(branching.orelse, cst.Else):
        block = branching.orelse.body
    else:
        return None
    if not isinstance(block, cst.IndentedBlock):
        return None
    return block.body[0]
