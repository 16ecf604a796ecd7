"""Find where to copy a reply's object into a dict, and trace the program with those copies.

    history.append(message)                  # a *way in*: here it joins the program's own dicts
    for turn in history:
        print(turn["role"])                  # no edit here would suit both

With `message.to_dict()` on the first line, a second trace shows that `turn` is always a dict.
"""

from collections.abc import Collection, Mapping

import libcst as cst

from ...api.old_replies import OldReplies, is_object
from ...api.old_sdk import endpoint_of, is_async
from ...python.facts import Facts
from ...python.syntax import Node, callee_name, parameters
from ...python.tracing import Tracer
from ...python.usage import use_of
from ...python.values import Const, Func, Part, Target, Unknown, Values
from ...sources.project import Project
from ..loading import index_imports

_ADDING_METHODS = ("append", "appendleft", "insert", "setdefault")


def trace_with_copies(
    project: Project, facts: Facts, copies: Collection[Node]
) -> tuple[Facts, Mapping[Node, Values]] | None:
    """Return the facts after `.to_dict()` at these nodes, and each node's values before it.

    Return None if the trace runs out of budget.
    """
    originals: dict[Node, Values] = {}

    def copy_objects(node: Node, values: Values) -> Values:
        if node not in copies:
            return values
        originals[node] = values
        copied = []
        for value in values:
            if isinstance(value, Part) and is_object(value):
                value = value.with_kind(value.kind, "shared")
            copied.append(value)
        return copied

    library = OldReplies()
    imports = index_imports(project, library)
    tracer = Tracer(facts.code, imports, library, project.progress, copy_objects)
    tracer.add(list(facts.code.modules.values()))
    new_facts = tracer.finish()
    if tracer.is_exhausted:
        return None
    return new_facts, originals


def find_ways_in(facts: Facts, part: Part) -> list[Node]:
    """Return where a part is stored, or is given to a function that gets other things too."""
    if may_be_pending(facts, part):
        return []
    return [node for node in facts.expressions_of(part) if _is_way_in(facts, node, part)]


def _is_way_in(facts: Facts, node: Node, part: Part) -> bool:
    use = use_of(facts.code, node)
    if use.kind == "entry" or isinstance(use.by, (cst.ListComp, cst.DictComp)):
        return True
    if isinstance(use.by, cst.Element):  # a tuple is most often unpacked at once
        return isinstance(facts.code.parent(use.by), cst.List)
    if isinstance(use.by, cst.Assign):
        return all(not isinstance(target.target, cst.Name) for target in use.by.targets)
    if use.kind != "argument" or use.call is None:
        return False
    targets = facts.targets(use.call)
    if callee_name(use.call) in _ADDING_METHODS and all(t.effect == "keeps" for t in targets):
        return True
    return any(_mixes(facts, target, part) for target in targets)


def _mixes(facts: Facts, target: Target, part: Part) -> bool:
    """Whether a callee has a parameter that gets this part, and from other callers no object."""
    if not isinstance(target.callee, Func):
        return False
    for parameter in parameters(target.callee.node):
        values = facts.values_bound_at(parameter.name)
        if part in values and not all(is_object(v) or isinstance(v, Const) for v in values):
            return True
    return False


def may_be_pending(facts: Facts, part: Part) -> bool:
    """Whether a coroutine or a future may stand for a part. To the tracer, the two are the same."""
    for node in facts.expressions_of(part):
        if not isinstance(node, cst.Call) or isinstance(facts.code.parent(node), cst.Await):
            continue
        if callee_name(facts.code.grandparent(node)) in ("run", "run_until_complete"):
            continue
        if not all(_returns_at_once(node, target) for target in facts.targets(node)):
            return True
    return False


def _returns_at_once(call: cst.Call, target: Target) -> bool:
    callee = target.callee
    if isinstance(callee, Func):
        is_coroutine = isinstance(callee.node, cst.FunctionDef) and callee.node.asynchronous
        return not is_coroutine and callee_name(call) not in (
            "submit",
            "to_thread",
            "run_in_executor",
        )
    if isinstance(callee, Unknown) and endpoint_of(callee):
        return not is_async(callee) and (target.sender is call.func or bool(target.adapters))
    return callee_name(call) in ("get", "pop", "next", "run", "run_until_complete", "deepcopy")


def is_plain_dict_call(facts: Facts, call: cst.Call) -> bool:
    """Whether this is `dict(x)`, which adds nothing to `x.to_dict()`."""
    is_dict = list(facts.values(call.func)) == [Unknown(("builtins", "dict"))]
    return is_dict and len(call.args) == 1 and not call.args[0].keyword
