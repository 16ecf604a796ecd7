"""Give a result that is built with the SDK's typed dict the class of a tool message.

-   ChatCompletionFunctionMessageParam(role="function", name=name, content=output)
+   ChatCompletionToolMessageParam(role="tool", tool_call_id=..., content=output)

That class requires an id and has no `name`, so a result that keeps its name, or gets its id on a
later line, becomes a `dict(...)`. The old import stays, since other code may rely on it.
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
        if result in plan.nameless_results_with_id:
            name = import_name(
                plan.draft, call, "openai.types.chat", "ChatCompletionToolMessageParam"
            )
        elif plan.facts.code.scope(call).owner("dict"):
            raise CannotEdit(call, "the new code needs `dict`, which the program has redefined")
        else:
            name = "dict"
        plan.draft.replace(call.func, name)
