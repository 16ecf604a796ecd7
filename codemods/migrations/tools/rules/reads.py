"""`message.function_call` becomes `message.tool_calls[0].function`, as safely as before.

-   if message.function_call:
-       run(message.function_call.name)
+   if message.tool_calls:
+       run(message.tool_calls[0].function.name)

-   call = message.function_call
+   call = message.tool_calls[0].function if message.tool_calls else None

Where the chain is long and repeated, `tool_call = message.tool_calls[0]` is added once.
"""

import libcst as cst

from ....edits.splicing import CannotEdit
from ....python.effects import can_drop, can_repeat
from ....python.guards import conditions, has_same_value, is_only_tested
from ....python.syntax import (
    Access,
    Node,
    as_access,
    is_in,
    is_negative,
    literal_value,
    string_value,
)
from ....python.values import Const, Container, Part, Unknown
from .call_ids import is_by_attribute, write_accessor
from .plan import Plan

# A conditional expression needs no parentheses of its own in these.
_TAKE_ANY_EXPRESSION = (
    cst.Assign, cst.AnnAssign, cst.Return, cst.Arg, cst.Element, cst.DictElement, cst.Expr,
    cst.Lambda,
)  # fmt: skip
_WORTH_A_VARIABLE = 80  # characters, over all the repeats


def rewrite(plan: Plan) -> None:
    for read in plan.flow.reads:
        plan.draft.rename(read.key_node, "tool_calls")
    reads_of_the_call = [read for read in plan.flow.reads if _needs_the_call(plan, read)]
    for read in reads_of_the_call:
        _lead_to_first_call(plan, read, reads_of_the_call)


def _lead_to_first_call(plan: Plan, read: Access, all_reads: list[Access]) -> None:
    """Extend a read that has been renamed to `tool_calls`, so that it gives the call again."""
    draft = plan.draft
    near = read.key_node if string_value(read.key_node) else read.node
    to_function = draft.match_quotes(near, write_accessor("function", _style_of_calls(plan, read)))
    if variable := _variable_for_first_call(plan, read, all_reads):
        draft.replace(read.node, variable + to_function)
    elif read.default is not None and _has_real_default(read):
        _rewrite_with_default(plan, read, read.default, to_function)
    elif _needs_no_guard(plan, read):
        draft.wrap(read.node, "", f"[0]{to_function}")
    else:
        _rewrite_as_conditional(plan, read, to_function, "None")


def _has_real_default(read: Access) -> bool:
    """Whether this is like `message.get("function_call", {})`, with a default other than None."""
    return read.default is not None and literal_value(read.default) is not None


def _needs_the_call(plan: Plan, read: Access) -> bool:
    """Whether the list of calls will not do in the call's place, as it does in a test."""
    match plan.facts.code.parent(read.node):
        case cst.BooleanOperation(operator=cst.And(), left=left) if left is read.node:
            return False  # in `call and call.name`, the first is seen only when it is absent
    if read.form == "has" or is_only_tested(plan.facts.code, read.node):
        return False
    return not is_copied_to_own_turn(plan, read.node)


def is_copied_to_own_turn(plan: Plan, node: Node) -> bool:
    """Whether a node is the value in `{"function_call": message.function_call}`.

    The turn can then take the server's whole list, with its ids.
    """
    read = as_access(node)
    if read is None or read not in plan.flow.reads or _has_real_default(read):
        return False
    for receiver in plan.facts.values(read.receiver):
        is_whole_message = isinstance(receiver, Part) and receiver.kind == "message"
        if not is_whole_message and not isinstance(receiver, Const):
            return False
    return any(entry.value is node for entry in plan.facts.entries(plan.flow.own_turns))


def style_of_own_turn(plan: Plan, turn: Container) -> str:
    """An own turn is a "dict", but it is "shallow" if it takes a reply's calls as objects."""
    for entry in plan.facts.entries([turn]):
        if not is_copied_to_own_turn(plan, entry.value):
            continue
        if any(part.style in ("object", "shallow") for part in plan.facts.parts(entry.value)):
            return "shallow"
    return "dict"


def _style_of_calls(plan: Plan, read: Access) -> str:
    """Return how the items of `tool_calls` are read, following the author where both ways work."""
    if is_by_attribute(read):
        return "object"
    styles = {part.style for part in plan.facts.parts(read.receiver)} - {"either"}
    for turn in plan.flow.own_turns:
        if turn in plan.facts.values(read.receiver):
            styles.add(style_of_own_turn(plan, turn))
    if styles <= {"dict"}:
        return "dict"
    if "dict" in styles:
        raise CannotEdit(read.node, "this reads both dicts and SDK objects")
    return "object"


# When there may be no call


def _needs_no_guard(plan: Plan, read: Access) -> bool:
    """Whether the call is certain to be there, or its absence already raised here."""
    code = plan.facts.code
    if _is_known_to_have_a_call(plan, read, read.node) or not _may_give_none(plan, read):
        return True
    parent = code.parent(read.node)
    if isinstance(parent, cst.Attribute):
        return not _may_tell_errors_apart(plan, read)
    if isinstance(parent, cst.ComparisonTarget):  # "name" in message.function_call
        return is_in(code.parent(parent))
    return isinstance(parent, cst.Subscript)


def _may_tell_errors_apart(plan: Plan, read: Access) -> bool:
    """Whether the program might notice `None[0]` raising a TypeError, where `None.name` did not.

    Under a test of the reply the call is likely there, so only naming AttributeError counts.
    """
    facts = plan.facts
    if facts.expressions_of(Unknown(("builtins", "AttributeError"))):
        return True
    for test, _ in conditions(facts.code, read.node):
        if any(facts.parts(node) for node in facts.code.subtree(test)):
            return False
    return bool(facts.expressions_of(Unknown(("builtins", "TypeError"))))


def _is_known_to_have_a_call(plan: Plan, read: Access, place: Node) -> bool:
    """Whether a test on the way to a place has shown that the read's message has a call."""
    for test, truth in conditions(plan.facts.code, place):
        tested = as_access(test.value if isinstance(test, cst.NamedExpr) else test)
        if tested is None or tested.key != "function_call" or truth == is_negative(test):
            continue
        if tested.form == "has" and _may_give_none(plan, read):
            continue  # `"function_call" in message` holds for a key that is null
        if has_same_value(plan.facts, tested.receiver, read.receiver):
            return True
    return False


def _may_give_none(plan: Plan, read: Access) -> bool:
    """The 0.x SDK leaves an absent field out, so a plain read of it raises."""
    if read.form in ("get", "getattr"):
        return True
    old_requests = {
        request.node for request in plan.flow.requests if request.client_kind == "old-sdk"
    }
    for receiver in plan.facts.values(read.receiver):
        if not isinstance(receiver, Part) or receiver.origin not in old_requests:
            return True
    return False


def _rewrite_with_default(plan: Plan, read: Access, default: Node, to_function: str) -> None:
    draft = plan.draft
    is_empty_dict = isinstance(default, cst.Dict) and not default.elements
    are_calls_dicts = to_function.startswith("[")
    if read.form == "get" and is_empty_dict and are_calls_dicts:
        # message.get("tool_calls", [{}])[0].get("function", {})
        draft.wrap(default, "[", "]")
        draft.wrap(read.node, "", draft.match_quotes(read.node, '[0].get("function", {})'))
    elif can_drop(plan.facts, default):
        default_text = draft.original(default)
        draft.replace(default, "None")
        _rewrite_as_conditional(plan, read, to_function, default_text)
    else:
        raise CannotEdit(default, "this default has side effects")


def _rewrite_as_conditional(plan: Plan, read: Access, to_function: str, default: str) -> None:
    """Write `calls[0].function if calls else default`."""
    draft = plan.draft
    test = draft.quote(read.node)
    if not can_repeat(plan.facts, read.receiver):  # it may be evaluated only once
        calls = draft.new_name(read.node, "calls", "tool_calls")
        test = f"({calls} := {test})"
    elif read.form in ("get", "getattr"):  # the test has made sure that the key is there
        style = "object" if is_by_attribute(read) else "dict"
        to_calls = draft.match_quotes(read.node, write_accessor("tool_calls", style))
        calls = draft.quote_as_operand(read.receiver) + to_calls
    else:
        calls = test

    text = f"{calls}[0]{to_function} if {test} else {default}"
    if not isinstance(plan.facts.code.parent(read.node), _TAKE_ANY_EXPRESSION):
        text = f"({text})"
    draft.replace(read.node, text)


# A variable for the first call


def _variable_for_first_call(plan: Plan, read: Access, all_reads: list[Access]) -> str | None:
    """Return the variable for a read's `tool_calls[0]`, adding one if that is worth it."""
    code, draft = plan.facts.code, plan.draft
    message = code.source(read.receiver)
    if name := plan.first_call_variable(message, read.node):
        return name

    statements = _statements_with_the_call(plan, read)
    repeats = 0
    for other in all_reads:
        is_inside = any(code.contains(statement, other.node) for statement in statements)
        if is_inside and code.source(other.receiver) == message:
            repeats += 1
    style = "object" if is_by_attribute(read) else "dict"
    first_call = (
        message + draft.match_quotes(read.node, write_accessor("tool_calls", style)) + "[0]"
    )
    if repeats < 2 or repeats * len(f"{first_call}.function") < _WORTH_A_VARIABLE:
        return None

    name = draft.new_name(statements[0], "tool_call", "first_call")
    draft.insert_before(statements[0], [f"{name} = {first_call}"])
    for statement in statements:
        plan.first_call_variables[message, statement] = name
    return name


def _statements_with_the_call(plan: Plan, read: Access) -> list[Node]:
    """Return the statements, from a read's own on, in which its message surely keeps its call."""
    code = plan.facts.code
    first = code.statement(read.node)
    block = code.parent(first)
    if not isinstance(block, cst.IndentedBlock) or not _is_path_within_reply(plan, read.receiver):
        return []
    names = {node.value for node in code.subtree(read.receiver) if isinstance(node, cst.Name)}
    for name in names:
        owner = code.scope(first).owner(name)
        if owner and names & owner.shared:  # an inner function may assign it
            return []
    if not _is_known_to_have_a_call(plan, read, first):
        return []

    statements: list[Node] = []
    for statement in block.body[block.body.index(first) :]:
        if _rebinds_or_defers(plan, statement, names):
            break
        statements.append(statement)
    return statements


def _is_path_within_reply(plan: Plan, receiver: Node) -> bool:
    """Whether this is like `reply.choices[0].message`. Any call might change `self.message`."""
    for node in plan.facts.code.subtree(receiver):
        if isinstance(node, cst.Call):
            return False
        is_step = isinstance(node, (cst.Name, cst.Attribute, cst.Subscript))
        if is_step and not plan.facts.parts(node):
            return False
    return True


def _rebinds_or_defers(plan: Plan, statement: Node, names: set[str]) -> bool:
    """Whether a statement assigns one of the names, or defines a function that runs later."""
    code = plan.facts.code
    for node in code.subtree(statement):
        if type(node) in (cst.FunctionDef, cst.Lambda):
            return True
        if type(node) is cst.Name and node.value in names and code.is_store(node):
            return True
    return False
