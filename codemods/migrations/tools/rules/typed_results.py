"""Give a result that is built with the SDK's typed dict the class of a tool message.

-   ChatCompletionFunctionMessageParam(role="function", name=name, content=output)
+   ChatCompletionToolMessageParam(role="tool", tool_call_id=..., content=output)

That class requires an id and has no `name`, so a result that keeps its name, or gets its id on a
later line, is left.
"""

import libcst as cst

from ....edits.imports import import_name
from ....edits.splicing import CannotEdit
from ..flows import has_legacy_class
from .plan import Plan


def rewrite(plan: Plan) -> None:
    for result in plan.flow.results:
        if not has_legacy_class(plan.facts, result):
            continue
        call = result.node
        assert isinstance(call, cst.Call)
        if result not in plan.nameless_results_with_id:
            raise CannotEdit(call, "a tool message's class needs an id here, and has no `name`")
        name = import_name(plan.draft, call, "openai.types.chat", "ChatCompletionToolMessageParam")
        plan.draft.replace(call.func, name)
