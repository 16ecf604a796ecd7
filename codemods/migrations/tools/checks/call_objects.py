"""Check the uses of the model's call itself.

It keeps its `name` and its `arguments`. But the SDK's class for it is another, and its turn may
join the history later than it did.

    json.loads(call.arguments)           safe
    isinstance(call, FunctionCall)       refused
    call["arguments"] = fixed            safe, as long as the turn is not moved
"""

from ....api.shapes import TO_TEXT
from ....python.facts import Facts
from ....python.syntax import DUMPS_TO_DICT, Node, callee_name, compared_with_none, dotted_names
from ....python.usage import Kind, Use, use_of
from ....python.values import Part
from ...escapes import escape_at
from ..flows import Flow
from ..use_summary import UseSummary
from .escaping_values import note_printed_reply

# Text that is made of a call is checked where that text is used.
_SAFE_USES: tuple[Kind, ...] = (
    "ignored", "tested", "either", "passed", "merged", "added", "formatted", "entered", "called",
    "pattern", "entry", "item", "iterated", "unpacked",
)  # fmt: skip
_MEMBERS_OF_BOTH_CLASSES = (
    "name", "arguments", "get", "__dict__", "copy", "model_copy", *DUMPS_TO_DICT, *TO_TEXT,
)  # fmt: skip
_METHODS_THAT_CHANGE_A_DICT = ("pop", "popitem", "update", "setdefault", "clear")


def check_call_objects(facts: Facts, flow: Flow, summary: UseSummary) -> None:
    for part in flow.reply_parts:
        if part.kind == "call":
            for node in facts.expressions_of(part):
                _check_use_of_call(facts, node, part, summary)


def _check_use_of_call(facts: Facts, node: Node, call: Part, summary: UseSummary) -> None:
    use = use_of(facts.code, node)
    is_changed = use.kind == "member" and callee_name(use.call) in _METHODS_THAT_CHANGE_A_DICT
    if is_changed or facts.code.is_store(use.by):
        summary.history_reads.append(node)
        return
    if call.style != "object":
        return

    escape = escape_at(facts, node)
    if escape and escape.fate in ("shown", "logged"):
        note_printed_reply(summary, node)
    elif (escape and escape.callee) or _may_depend_on_class(node, use):
        summary.block(node, "the call's class may matter here, and it will be another")


def _may_depend_on_class(node: Node, use: Use) -> bool:
    if use.kind == "member":
        return dotted_names(use.by)[-1] not in _MEMBERS_OF_BOTH_CLASSES
    if use.kind == "argument":
        return callee_name(use.call) in ("isinstance", "type")
    if use.kind == "compared":
        return compared_with_none(use.by) is not node
    return use.kind not in _SAFE_USES
