"""Find the `asyncio.gather` that awaits a request, so that its replies can be converted there.

    replies = await asyncio.gather(*(openai.ChatCompletion.acreate(...) for text in texts))

becomes, in reply_conversion.py,

    replies = [reply.to_dict() for reply in await asyncio.gather(*(... for text in texts))]
"""

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import Node, callee_name
from ...python.usage import Use, use_of
from ...python.values import Container, Unknown, Value, is_list

_GATHER = Unknown(("asyncio", "gather"))


def find_awaited_gather(facts: Facts, request: Node) -> cst.Await | None:
    """Return the `await asyncio.gather(...)` that alone receives a request's coroutine."""
    use = use_of(facts.code, request)
    if use.kind == "argument" and use.call and _is_plain_gather(facts, use.call):
        gather: cst.Call | None = use.call
    else:
        gather = _only_gather_of(facts, _lists_holding(facts, use))
    if gather is None:
        return None
    parent = facts.code.parent(gather)
    return parent if isinstance(parent, cst.Await) else None


def _lists_holding(facts: Facts, use: Use) -> list[Value]:
    """Return the lists that a use puts its value in: `[x for ...]`, `[x]` or `tasks.append(x)`."""
    if isinstance(use.by, (cst.ListComp, cst.GeneratorExp)):
        return [Container(use.by, "list")]
    if isinstance(use.by, cst.Element):
        return list(facts.values(facts.code.parent(use.by)))
    if use.call and callee_name(use.call) == "append" and isinstance(use.call.func, cst.Attribute):
        receivers = list(facts.values(use.call.func.value))
        if all(is_list(receiver) for receiver in receivers):
            return receivers
    return []


def _only_gather_of(facts: Facts, task_lists: list[Value]) -> cst.Call | None:
    """Return the one `gather(*tasks)`, if the lists are otherwise only assigned and appended to."""
    gathers = set()
    for tasks in task_lists:
        for place in facts.expressions_of(tasks):
            use = use_of(facts.code, place)
            is_starred = isinstance(use.by, cst.Arg) and bool(use.by.star)
            is_assigned = isinstance(use.by, (cst.Assign, cst.AnnAssign))
            is_appended_to = use.kind == "member" and callee_name(use.call) == "append"
            if is_starred and use.call and _is_plain_gather(facts, use.call):
                gathers.add(use.call)
            elif not (is_assigned or is_appended_to):
                return None
    if len(gathers) != 1:
        return None
    return gathers.pop()


def _is_plain_gather(facts: Facts, call: cst.Call) -> bool:
    """With a keyword, which can only be `return_exceptions`, not every item would be a reply."""
    if any(arg.keyword for arg in call.args):
        return False
    return list(facts.values(call.func)) == [_GATHER]
