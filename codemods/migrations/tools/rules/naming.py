"""Name `message.tool_calls[0]` once, where the chain is long and repeated."""

from itertools import takewhile

import libcst as cst

from ....python.guards import conditions, same_value
from ....python.syntax import Access, Node, access, is_negative
from ....python.values import Part
from .ids import step
from .plan import Plan

_WORTH_A_NAME = 80  # characters, over all the repeats


def first_call(plan: Plan, read: Access, reads: list[Access]) -> str | None:
    """Return the variable for a read's first call, if it has one or deserves one."""
    code, draft, message = plan.facts.code, plan.draft, plan.facts.code.source(read.receiver)
    for above in code.ancestors(read.node):
        if name := plan.first_calls.get((message, above)):
            return name
    region = _region(plan, read)
    inside = (r for r in reads if any(code.holds(statement, r.node) for statement in region))
    repeats = sum(code.source(other.receiver) == message for other in inside)
    style = "object" if read.form in ("attribute", "getattr") else "dict"
    chain = message + draft.styled(read.node, step("tool_calls", style)) + "[0]"
    if repeats < 2 or repeats * len(f"{chain}.function") < _WORTH_A_NAME:
        return None
    name = draft.new_name(region[0], "tool_call", "first_call")
    draft.insert_before(region[0], [f"{name} = {chain}"])
    plan.first_calls |= {(message, statement): name for statement in region}
    return name


def _region(plan: Plan, read: Access) -> list[Node]:
    """Return the statements, from a read's own on, in which its message surely has its call."""
    code, pieces = plan.facts.code, plan.facts.code.inside(read.receiver)
    first = code.statement(read.node)
    block, names = code.parent(first), {n.value for n in pieces if type(n) is cst.Name}
    owners = [code.scope(first).owner(name) for name in names]
    may_change = any(owner and names & owner.shared for owner in owners)
    # Every step must be within the reply, since any call may change the program's own objects.
    steps = (n for n in pieces if isinstance(n, (cst.Name, cst.Attribute, cst.Subscript, cst.Call)))
    is_plain = all(plan.facts.parts(n) and not isinstance(n, cst.Call) for n in steps)
    if may_change or not (is_plain and is_tested(plan, read, first)):
        return []

    def keeps_it(statement: Node) -> bool:
        inner = code.inside(statement)
        is_rebound = any(code.is_store(n) and getattr(n, "value", None) in names for n in inner)
        return not (is_rebound or any(type(n) in (cst.FunctionDef, cst.Lambda) for n in inner))

    following = (
        block.body[block.body.index(first) :] if isinstance(block, cst.IndentedBlock) else ()
    )
    return list(takewhile(keeps_it, following))


def is_tested(plan: Plan, read: Access, at: Node) -> bool:
    """Whether a test on the way to a place has shown that the message has a call."""
    for test, truth in conditions(plan.facts.code, at):
        other = access(test.value if isinstance(test, cst.NamedExpr) else test)
        if other and other.key == "function_call" and truth != is_negative(test):
            # A key can be present and null, so that test proves less.
            is_enough = other.form != "has" or not may_be_null(plan, read)
            if is_enough and same_value(plan.facts, other.receiver, read.receiver):
                return True
    return False


def may_be_null(plan: Plan, read: Access) -> bool:
    """The 0.x SDK leaves an absent field out, so a plain read of it raises."""
    old = {request.node for request in plan.flow.requests if request.client == "old-sdk"}
    is_old = all(isinstance(v, Part) and v.origin in old for v in plan.facts.values(read.receiver))
    return read.form in ("get", "getattr") or not is_old
