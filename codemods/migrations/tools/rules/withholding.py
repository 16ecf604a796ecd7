"""Keep a call's turn out of the history where it was added, since it goes with its result."""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_repeat
from ....python.guards import implied, same_value
from ....python.syntax import DUMPS_TO_DICT, Node, access, callee_name, is_negative
from ..histories import Addition
from .adding import adds
from .plan import Plan


def withhold(plan: Plan, addition: Addition, variable: str) -> None:
    """Let an addition take only what holds no call. A turn that needs a name gets `variable`."""
    code, draft, item = plan.facts.code, plan.draft, addition.item
    if addition.statement is None:
        raise CannotEdit(
            item, "this call may get no result, and cannot be moved", "unanswered-call"
        )
    line, others = code.statement(item), plan.log.others.get(item, set())
    is_dump = callee_name(item) in DUMPS_TO_DICT
    subject = getattr(getattr(item, "func", None), "value", None) if is_dump else None
    subject = subject if isinstance(subject, cst.CSTNode) else item
    if isinstance(item, cst.Name) or (
        can_repeat(plan.facts, subject) and not plan.log.turns[item].own
    ):
        lines, name, adding = [], draft.atom(subject), draft.text(addition.statement)
    else:
        name, subject = (
            code.source(item.target) if isinstance(item, cst.NamedExpr) else variable,
            item,
        )
        value = item.value if isinstance(item, cst.NamedExpr) else item
        lines, adding = [f"{name} = {draft.text(value)}"], adds(plan, addition, name)
    if not others and (lines or len(getattr(code.parent(line), "body", ())) > 1):
        draft.replace_statement(item, lines)
        return
    if not lines and "other" not in others and (branch := _branch_for_text(plan, line, subject)):
        draft.replace_statement(item, [])
        draft.insert_before(branch, [adding])
        return
    are_objects = {part.style == "object" for part in plan.facts.parts(subject)}
    if len(are_objects) > 1 or (True in are_objects and plan.log.turns[item].own):
        raise CannotEdit(item, "turns of several forms are added here")
    if True not in are_objects:
        test = '%s.get("tool_calls")'
    else:
        test = 'getattr(%s, "tool_calls", None)' if "other" in others else "%s.tool_calls"
    guard = f"if not {draft.styled(item, test) % name}:"
    draft.replace_statement(item, [*lines, guard, draft.indented(item, adding)])


def _branch_for_text(plan: Plan, line: Node, message: Node) -> Node | None:
    """Return the first statement that runs for a text reply, if the next line tests for one."""
    code = plan.facts.code
    siblings = list(getattr(code.parent(line), "body", ()))
    branch = next(iter(siblings[siblings.index(line) + 1 :]), None)
    if not isinstance(branch, cst.If) or {"#", "\n"} & {*code.source(line).strip()}:
        return None
    [(test, truth), *more] = implied(branch.test, True)
    read = access(test)
    if (
        more
        or not read
        or read not in plan.flow.reads
        or not same_value(plan.facts, message, read.receiver)
    ):
        return None
    clause = branch.orelse if truth != is_negative(test) else branch
    is_block = clause and isinstance(clause.body, cst.IndentedBlock)
    return (
        clause.body.body[0] if is_block and (clause is branch or type(clause) is cst.Else) else None
    )
