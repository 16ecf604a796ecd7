"""The value of `function_call=` as the value of `tool_choice=`."""

import libcst as cst

from ....python.effects import can_repeat
from ....python.syntax import Node, string
from ....python.values import NONE, Unknown, is_dict, is_text
from .plan import Plan

OPENING = '{"type": "function", "function": '


def is_absence(value: object) -> bool:
    is_sdks = isinstance(value, Unknown) and value.root == "openai"
    return value == NONE or (
        is_sdks and not {"NOT_GIVEN", "omit", "Omit"}.isdisjoint(getattr(value, "names", ()))
    )


def convert(plan: Plan, node: Node, may_be_absent: bool) -> None:
    """Strings carry over and a dict gets a wrapper. If it may be either, ask at run time."""
    facts, draft = plan.facts, plan.draft
    if isinstance(node, cst.IfExp):
        convert(plan, node.body, may_be_absent)
        convert(plan, node.orelse, may_be_absent)
        return
    values = facts.values(node)
    present = [value for value in values if not is_absence(value)]
    fallback = (
        draft.styled(node, '"auto"') if may_be_absent and len(present) < len(values) else None
    )
    only_dicts = bool(present) and all(map(is_dict, present))
    if _is_given(plan, node):  # callers outside the project may pass either kind
        _at_run_time(plan, node, fallback, only_dicts=False)
    elif values and not present and fallback:
        draft.replace(node, fallback)
    elif values and all(map(is_text, present)):
        if fallback:
            draft.replace(node, f"{draft.atom(node, only_loose=True)} or {fallback}")
    elif only_dicts and not fallback and not _has_stray_keys(plan, node):
        draft.replace(node, draft.styled(node, OPENING) + draft.text(node) + "}")
    else:
        _at_run_time(plan, node, fallback, only_dicts)


def _is_given(plan: Plan, node: Node) -> bool:
    code = plan.facts.code
    bindings = code.reaching(node) if isinstance(node, cst.Name) else []
    return isinstance(node, cst.Attribute) or any(
        isinstance(code.parent(b), cst.Param) for b in bindings
    )


def _has_stray_keys(plan: Plan, node: Node) -> bool:
    return any(
        key != "name"
        for made in filter(is_dict, plan.facts.values(node))
        for key in plan.facts.keys(made)
    )


def _at_run_time(plan: Plan, node: Node, fallback: str | None, only_dicts: bool) -> None:
    draft = plan.draft
    for element in node.elements if isinstance(node, cst.Dict) else ():
        if string(getattr(element, "key", None)) == "name":
            draft.replace(
                node, draft.styled(node, OPENING + '{"name": ') + draft.text(element.value) + "}}"
            )
            return
    test = choice = draft.atom(node)
    if not can_repeat(plan.facts, node):
        choice = draft.new_name(node, "choice")
        test = f"({choice} := {draft.text(node)})"
    function = (
        draft.styled(node, '{"name": %s["name"]}') % choice
        if _has_stray_keys(plan, node)
        else choice
    )
    wrapped = draft.styled(node, OPENING) + function + "}"
    if only_dicts and can_repeat(plan.facts, node):
        draft.replace(node, f"{wrapped} if {test} else {fallback}" if fallback else wrapped)
    else:
        otherwise = f"{choice} or {fallback}" if fallback else choice
        draft.replace(node, f"{wrapped} if isinstance({test}, dict) else {otherwise}")
