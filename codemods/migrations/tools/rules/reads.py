"""`message.function_call` becomes `message.tool_calls[0].function`, as safely as before."""

from __future__ import annotations

from itertools import takewhile

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.guards import conditions, is_only_tested, same_value
from ....python.syntax import Access, Node, access, is_negative, is_pure, literal, string
from ....python.values import Container, Part
from .ids import step
from .plan import Plan

# A conditional expression needs no parentheses of its own in these.
_ROOMY = (cst.Assign, cst.AnnAssign, cst.Return, cst.Arg, cst.Element, cst.DictElement, cst.Expr)
_WORTH_A_NAME = 80  # characters, over all the repeats of one chain


def rewrite(plan: Plan) -> None:
    code, draft = plan.facts.code, plan.draft
    followed = []
    for read in plan.flow.reads:
        draft.rename(read.key_node, "tool_calls")
        parent = code.parent(read.node)
        # In `call and call.name`, the first is seen only when it is absent.
        opens_and = (
            isinstance(parent, cst.BooleanOperation)
            and isinstance(parent.operator, cst.And)
            and parent.left is read.node
        )
        if not (
            read.form == "has"
            or opens_and
            or is_only_tested(code, read.node)
            or is_copied_whole(plan, read.node)
        ):
            followed.append(read)
    for read in followed:
        function = draft.styled(
            read.key_node if string(read.key_node) else read.node,
            step("function", _style(plan, read)),
        )
        if name := _first_call(plan, read, followed):
            draft.replace(read.node, name + function)
        elif read.default is not None and literal(read.default) is not None:
            _with_default(plan, read, read.default, function)
        elif _is_present(plan, read):
            draft.wrap(read.node, "", f"[0]{function}")
        else:
            _or_else(plan, read, function, "None")


def is_copied_whole(plan: Plan, value: Node) -> bool:
    """Whether a reply's call is put in an own turn, which can then take the whole list."""
    facts, read = plan.facts, access(value)
    return (
        read in plan.flow.reads
        and read is not None
        and literal(read.default) in (None, ... if read.default is None else None)
        and all(
            isinstance(v, Part) and v.kind == "message"
            for v in facts.values(read.receiver)
            if not hasattr(v, "value")
        )
        and any(
            entry.value is value for entry in facts.entries(plan.flow.own_turns, "function_call")
        )
    )


def style_of_own(plan: Plan, turn: Container) -> str:
    """An own turn is a dict, but the calls that it takes from a reply may be objects."""
    values = [
        e.value
        for e in plan.facts.entries([turn], "function_call")
        if is_copied_whole(plan, e.value)
    ]
    return (
        "shallow"
        if any(p.style in ("object", "shallow") for v in values for p in plan.facts.parts(v))
        else "dict"
    )


def _style(plan: Plan, read: Access) -> str:
    """Return how the items of `tool_calls` are read, following the author where both ways work."""
    values = plan.facts.values(read.receiver)
    styles = {part.style for part in plan.facts.parts(read.receiver)} - {"either"}
    styles |= {style_of_own(plan, turn) for turn in plan.flow.own_turns if turn in values}
    styles = {"object" if style == "shallow" else style for style in styles}
    if read.form in ("attribute", "getattr"):
        return "object"
    if len(styles) > 1:
        raise CannotEdit(read.node, "this reads both dicts and SDK objects")
    return styles.pop() if styles else "dict"


def _first_call(plan: Plan, read: Access, reads: list[Access]) -> str | None:
    """Return a variable for `message.tool_calls[0]`, added if the chain is long and repeated."""
    code, message = plan.facts.code, plan.facts.code.source(read.receiver)
    for above in code.ancestors(read.node):
        if name := plan.first_calls.get((message, above)):
            return name
    first = code.statement(read.node)
    block, names = (
        code.parent(first),
        {n.value for n in code.inside(read.receiver) if type(n) is cst.Name},
    )
    is_simple = all(type(n) is not cst.Call for n in code.inside(read.receiver)) and not names & {
        "self",
        "cls",
    }
    if not (
        is_simple and isinstance(block, cst.IndentedBlock) and _is_tested(plan, read, first)
    ) or not plan.draft.line_break(first):
        return None

    def keeps_the_message(statement: Node) -> bool:
        inner = code.inside(statement)
        return not any(
            type(n) in (cst.FunctionDef, cst.Lambda)
            or (code.is_store(n) and getattr(n, "value", None) in names)
            for n in inner
        )

    is_shared = any(
        name in scope.shared for name in names if (scope := code.scope(first).owner(name))
    )
    region = list(takewhile(keeps_the_message, block.body[block.body.index(first) :]))
    repeats = [
        r
        for r in reads
        if code.source(r.receiver) == message and any(code.holds(s, r.node) for s in region)
    ]
    chain = (
        message
        + plan.draft.styled(
            read.node,
            step("tool_calls", "object" if read.form in ("attribute", "getattr") else "dict"),
        )
        + "[0]"
    )
    if (
        is_shared
        or "function_call" in message
        or "[-1]" in message
        or len(repeats) < 2
        or len(repeats) * len(chain + ".function") < _WORTH_A_NAME
    ):
        return None
    name = plan.draft.new_name(first, "tool_call", "first_call")
    plan.draft.insert_before(first, [f"{name} = {chain}"])
    plan.first_calls |= {(message, statement): name for statement in region}
    return name


def _is_tested(plan: Plan, read: Access, at: Node) -> bool:
    """Whether a test on the way to a place has shown that the message has a call."""
    code = plan.facts.code
    for test, truth in conditions(code, at):
        other = access(test.value if isinstance(test, cst.NamedExpr) else test)
        if other and other.key == "function_call" and truth != is_negative(test):
            # A key can be present and null, so that test proves less.
            is_enough = other.form != "has" or not _may_be_null(plan, read)
            if is_enough and same_value(code, other.receiver, read.receiver):
                return True
    return False


def _is_present(plan: Plan, read: Access) -> bool:
    """Whether the call is certain to be there, or its absence already raised here."""
    code, may_be_null = plan.facts.code, _may_be_null(plan, read)
    parent = code.parent(read.node)
    if _is_tested(plan, read, read.node) or not may_be_null:
        return True
    if isinstance(
        parent, cst.Attribute
    ):  # `None.name` raised AttributeError, and `None[0]` does not
        return not any("AttributeError" in module.document.text for module in code.modules.values())
    is_searched = isinstance(parent, cst.ComparisonTarget) and isinstance(
        parent.operator, (cst.In, cst.NotIn)
    )
    return is_searched or (isinstance(parent, cst.Subscript) and parent.value is read.node)


def _may_be_null(plan: Plan, read: Access) -> bool:
    """The 0.x SDK leaves an absent field out, so a plain read of it raises."""
    old = {request.node for request in plan.flow.requests if request.client == "old-sdk"}
    is_old = all(isinstance(v, Part) and v.origin in old for v in plan.facts.values(read.receiver))
    return read.form in ("get", "getattr") or not is_old


def _with_default(plan: Plan, read: Access, default: Node, function: str) -> None:
    draft = plan.draft
    if (
        read.form == "get"
        and isinstance(default, cst.Dict)
        and not default.elements
        and function.startswith("[")
    ):
        draft.wrap(default, "[", "]")
        draft.wrap(read.node, "", draft.styled(read.node, '[0].get("function", {})'))
    elif is_pure(default):
        otherwise = draft.original(default)
        draft.replace(default, "None")
        _or_else(plan, read, function, otherwise)
    else:
        raise CannotEdit(default, "this default has side effects")


def _or_else(plan: Plan, read: Access, function: str, default: str) -> None:
    draft = plan.draft
    if not is_pure(read.receiver):  # it may be evaluated only once
        draft.wrap(read.node, f"next((call{function} for call in ", f" or []), {default})")
        return
    calls = test = draft.text(read.node)
    if read.form in ("get", "getattr"):  # the test has made sure that it is there
        key = step("tool_calls", "object" if read.form == "getattr" else "dict")
        calls = draft.atom(read.receiver) + draft.styled(read.node, key)
    text = f"{calls}[0]{function} if {test} else {default}"
    draft.replace(
        read.node, text if isinstance(plan.facts.code.parent(read.node), _ROOMY) else f"({text})"
    )
