"""Find the `asyncio.gather` that awaits a request, so that its replies can be converted there.

-   replies = await asyncio.gather(*(openai.ChatCompletion.acreate(...) for text in texts))
+   replies = [reply.to_dict() for reply in await asyncio.gather(*(... for text in texts))]
"""

import libcst as cst

from ...python.facts import Facts
from ...python.syntax import Node, callee_name
from ...python.usage import use_of
from ...python.values import Container, Unknown, Value, is_list

_GATHER = Unknown(("asyncio", "gather"))


def awaited_gather(facts: Facts, request: Node) -> cst.Await | None:
    """Return the `await asyncio.gather(...)` that alone receives a request's coroutine."""
    use = use_of(facts.code, request)
    if use.kind == "argument" and use.call and _is_gather(facts, use.call):
        return _await_of(facts, use.call)
    gathers = set()
    for tasks in _lists_around(facts, request):
        for place in facts.places(tasks):
            use = use_of(facts.code, place)
            if isinstance(use.by, cst.Arg) and use.by.star and _is_gather(facts, use.call):
                gathers.add(use.call)
            elif not isinstance(use.by, (cst.Assign, cst.AnnAssign)) and not (
                use.kind == "member" and callee_name(use.call) == "append"
            ):
                return None
    return _await_of(facts, gathers.pop()) if len(gathers) == 1 else None


def _lists_around(facts: Facts, request: Node) -> list[Value]:
    """Return the list that a request is an item of, or is appended to."""
    use = use_of(facts.code, request)
    if isinstance(use.by, (cst.ListComp, cst.GeneratorExp)):
        return [Container(use.by, "list")]
    if isinstance(use.by, cst.Element):
        return list(facts.values(facts.code.parent(use.by)))
    if use.call and callee_name(use.call) == "append" and isinstance(use.call.func, cst.Attribute):
        receivers = list(facts.values(use.call.func.value))
        return receivers if all(map(is_list, receivers)) else []
    return []


def _is_gather(facts: Facts, call: cst.Call | None) -> bool:
    """With `return_exceptions`, not every item would be a reply."""
    if call is None or any(arg.keyword for arg in call.args):
        return False
    return list(facts.values(call.func)) == [_GATHER]


def _await_of(facts: Facts, call: Node | None) -> cst.Await | None:
    parent = facts.code.parent(call) if call else None
    return parent if isinstance(parent, cst.Await) else None
