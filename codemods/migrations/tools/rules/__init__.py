"""The edits for a flow that has passed checks/. A rule raises `CannotEdit` to leave the flow.

    reads.py           message.function_call         message.tool_calls[0].function
    definitions.py     functions=, function_call=    tools=, and with tool_choice.py, tool_choice=
    own_messages.py    {"function_call": call}       {"tool_calls": [{"id": ..., "function": call}]}
    pairs.py           {"role": "function"}          {"role": "tool", "tool_call_id": ...}
    typed_results.py   ...FunctionMessageParam(...)  ...ToolMessageParam(...)

pairs.py works through results.py, turn_lookup.py and withholding.py. call_ids.py serves them all.
"""

from . import definitions, own_messages, pairs, reads, typed_results
from .plan import Plan

RULES = (reads, definitions, own_messages, pairs, typed_results)
"""Modules with a `rewrite(plan)`. Later ones use the variables and ids that earlier ones add."""


def rewrite(plan: Plan) -> None:
    for node, new_text in plan.uses.renames.items():
        plan.draft.rename(node, new_text, is_string=True)
    for rule in RULES:
        rule.rewrite(plan)
