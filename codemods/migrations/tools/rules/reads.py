"""`message.function_call` becomes `message.tool_calls[0].function`, as safely as before."""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_drop, can_repeat
from ....python.guards import conditions, is_only_tested
from ....python.syntax import Access, Node, access, is_in, literal, string
from ....python.values import Const, Container, Part, Unknown
from .ids import step
from .naming import first_call, is_tested, may_be_null
from .plan import Plan

# A conditional expression needs no parentheses of its own in these.
_ROOMY = (cst.Assign, cst.AnnAssign, cst.Return, cst.Arg, cst.Element, cst.DictElement, cst.Expr)


def rewrite(plan: Plan) -> None:
    draft = plan.draft
    for read in plan.flow.reads:
        draft.rename(read.key_node, "tool_calls")
    followed = [read for read in plan.flow.reads if _needs_the_call(plan, read)]
    for read in followed:
        near = read.key_node if string(read.key_node) else read.node
        function = draft.styled(near, step("function", _style(plan, read)))
        if name := first_call(plan, read, followed):
            draft.replace(read.node, name + function)
        elif read.default is not None and literal(read.default) is not None:
            _with_default(plan, read, read.default, function)
        elif _is_present(plan, read):
            draft.wrap(read.node, "", f"[0]{function}")
        else:
            _or_else(plan, read, function, "None")


def _needs_the_call(plan: Plan, read: Access) -> bool:
    """Whether the list of calls will not do in the call's place."""
    match plan.facts.code.parent(read.node):
        case cst.BooleanOperation(operator=cst.And(), left=left) if left is read.node:
            return False  # in `call and call.name`, the first is seen only when it is absent
    is_test = read.form == "has" or is_only_tested(plan.facts.code, read.node)
    return not (is_test or is_copied_whole(plan, read.node))


def is_copied_whole(plan: Plan, value: Node) -> bool:
    """Whether a reply's call is put in an own turn, which can then take the whole list."""
    facts, read = plan.facts, access(value)
    if (
        read is None
        or read not in plan.flow.reads
        or (read.default and literal(read.default) is not None)
    ):
        return False
    messages = [v for v in facts.values(read.receiver) if not isinstance(v, Const)]
    is_whole = all(isinstance(v, Part) and v.kind == "message" for v in messages)
    return is_whole and any(entry.value is value for entry in facts.entries(plan.flow.own_turns))


def style_of_own(plan: Plan, turn: Container) -> str:
    """An own turn is a dict, but the calls that it takes from a reply may be objects."""
    copied = (e.value for e in plan.facts.entries([turn]) if is_copied_whole(plan, e.value))
    styles = {part.style for value in copied for part in plan.facts.parts(value)}
    return "shallow" if styles & {"object", "shallow"} else "dict"


def _style(plan: Plan, read: Access) -> str:
    """Return how the items of `tool_calls` are read, following the author where both ways work."""
    if read.form in ("attribute", "getattr"):
        return "object"
    own = (turn for turn in plan.flow.own_turns if turn in plan.facts.values(read.receiver))
    styles = {part.style for part in plan.facts.parts(read.receiver)} - {"either"}
    are_dicts = {style == "dict" for style in styles.union(style_of_own(plan, t) for t in own)}
    if len(are_dicts) > 1:
        raise CannotEdit(read.node, "this reads both dicts and SDK objects")
    return "object" if False in are_dicts else "dict"


def _is_present(plan: Plan, read: Access) -> bool:
    """Whether the call is certain to be there, or its absence already raised here."""
    code, parent = plan.facts.code, plan.facts.code.parent(read.node)
    if is_tested(plan, read, read.node) or not may_be_null(plan, read):
        return True
    if isinstance(parent, cst.Attribute):  # `None.name` and `None[0]` raise different errors
        tests = (n for test, _ in conditions(code, read.node) for n in code.inside(test))
        errors = ["AttributeError"]
        if not any(map(plan.facts.parts, tests)):
            errors.append("TypeError")
        return not any(plan.facts.places(Unknown(("builtins", error))) for error in errors)
    is_searched = isinstance(parent, cst.ComparisonTarget) and is_in(code.parent(parent))
    return is_searched or isinstance(parent, cst.Subscript)


def _with_default(plan: Plan, read: Access, default: Node, function: str) -> None:
    draft, is_empty = plan.draft, isinstance(default, cst.Dict) and not default.elements
    if read.form == "get" and is_empty and function.startswith("["):
        draft.wrap(default, "[", "]")
        draft.wrap(read.node, "", draft.styled(read.node, '[0].get("function", {})'))
    elif can_drop(plan.facts, default):
        otherwise = draft.original(default)
        draft.replace(default, "None")
        _or_else(plan, read, function, otherwise)
    else:
        raise CannotEdit(default, "this default has side effects")


def _or_else(plan: Plan, read: Access, function: str, default: str) -> None:
    draft = plan.draft
    calls = test = draft.text(read.node)
    if not can_repeat(plan.facts, read.receiver):  # it may be evaluated only once
        calls = draft.new_name(read.node, "calls", "tool_calls")
        test = f"({calls} := {test})"
    elif read.form in ("get", "getattr"):  # the test has made sure that it is there
        key = step("tool_calls", "object" if read.form == "getattr" else "dict")
        calls = draft.atom(read.receiver) + draft.styled(read.node, key)
    text = f"{calls}[0]{function} if {test} else {default}"
    is_roomy = isinstance(plan.facts.code.parent(read.node), _ROOMY)
    draft.replace(read.node, text if is_roomy else f"({text})")
