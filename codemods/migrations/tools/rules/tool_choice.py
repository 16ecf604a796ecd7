"""The value of `function_call=` as the value of `tool_choice=`.

"auto"              ->  "auto"
{"name": "add"}     ->  {"type": "function", "function": {"name": "add"}}
choice              ->  {"type": "function", ...} if isinstance(choice, dict) else choice
"""

import libcst as cst

from ....python.effects import can_repeat
from ....python.syntax import Node, string_value
from ....python.values import NONE, Unknown, Value, is_dict, is_text
from .plan import Plan

_SDK_WORDS_FOR_ABSENT = {"NOT_GIVEN", "omit", "Omit"}


def write_wrapper(plan: Plan, near: Node, function: str) -> str:
    """Return the dict that goes around a definition, or around the choice of one."""
    return plan.draft.match_quotes(near, '{"type": "function", "function": ') + function + "}"


def means_absent(value: Value) -> bool:
    """Whether a value is None, or the SDK's `NOT_GIVEN` or `omit`."""
    if isinstance(value, Unknown) and value.root == "openai":
        return not _SDK_WORDS_FOR_ABSENT.isdisjoint(value.names)
    return value == NONE


def convert_choice(plan: Plan, node: Node, *, default_to_auto: bool) -> None:
    """Strings carry over and a dict gets a wrapper. If it may be either, ask at run time.

    With `default_to_auto`, a choice that turns out to be absent is sent as "auto".
    """
    draft = plan.draft
    if isinstance(node, cst.IfExp):
        convert_choice(plan, node.body, default_to_auto=default_to_auto)
        convert_choice(plan, node.orelse, default_to_auto=default_to_auto)
        return

    values = plan.facts.values(node)
    present = [value for value in values if not means_absent(value)]
    fallback = None
    if default_to_auto and len(present) < len(values):
        fallback = draft.match_quotes(node, '"auto"')
    only_dicts = bool(present) and all(is_dict(value) for value in present)

    if _is_parameter_or_field(plan, node):  # callers outside the project may pass either kind
        _convert_at_run_time(plan, node, fallback, only_dicts=False)
    elif fallback and not present:
        draft.replace(node, fallback)
    elif values and all(is_text(value) for value in present):
        if fallback:
            draft.replace(node, f"{draft.quote_as_operand(node, only_loose=True)} or {fallback}")
    elif only_dicts and not fallback and not _has_keys_besides_name(plan, node):
        draft.replace(node, write_wrapper(plan, node, draft.quote(node)))
    else:
        _convert_at_run_time(plan, node, fallback, only_dicts=only_dicts)


def _is_parameter_or_field(plan: Plan, node: Node) -> bool:
    code = plan.facts.code
    if isinstance(node, cst.Name):
        return any(
            isinstance(code.parent(binding), cst.Param) for binding in code.reaching_bindings(node)
        )
    return isinstance(node, cst.Attribute)


def _has_keys_besides_name(plan: Plan, node: Node) -> bool:
    """Whether the choice may be a whole definition, as in `function_call=SPECS[0]`."""
    for value in plan.facts.values(node):
        if is_dict(value) and any(key != "name" for key in plan.facts.keys(value)):
            return True
    return False


def _write_name_only(plan: Plan, near: Node, name: str) -> str:
    return plan.draft.match_quotes(near, '{"name": ') + name + "}"


def _convert_at_run_time(plan: Plan, node: Node, fallback: str | None, *, only_dicts: bool) -> None:
    draft = plan.draft
    if isinstance(node, cst.Dict):  # its name is in sight, so there is nothing to ask
        for element in node.elements:
            if isinstance(element, cst.DictElement) and string_value(element.key) == "name":
                function = _write_name_only(plan, node, draft.quote(element.value))
                draft.replace(node, write_wrapper(plan, node, function))
                return

    is_repeatable = can_repeat(plan.facts, node)
    if is_repeatable:
        choice = draft.quote_as_operand(node)
        first_use = choice
    else:
        choice = draft.new_name(node, "choice")
        first_use = f"({choice} := {draft.quote(node)})"

    function = choice
    if _has_keys_besides_name(plan, node):
        function = _write_name_only(plan, node, choice + draft.match_quotes(node, '["name"]'))
    wrapped = write_wrapper(plan, node, function)

    if not (only_dicts and is_repeatable):
        otherwise = f"{choice} or {fallback}" if fallback else choice
        draft.replace(node, f"{wrapped} if isinstance({first_use}, dict) else {otherwise}")
    elif fallback:
        draft.replace(node, f"{wrapped} if {first_use} else {fallback}")
    else:
        draft.replace(node, wrapped)
