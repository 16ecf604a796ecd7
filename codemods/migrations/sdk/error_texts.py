"""Note the places that depend on how an error is worded, or on its crossing between processes.

    except Exception as error:
        if str(error).startswith("This model's"):    # it now starts "Error code: 400 - {"

    with multiprocessing.Pool() as pool:             # a new error does not unpickle

An error that is only printed or logged needs no note of its own.
"""

import libcst as cst

from ...python.facts import Facts
from ...python.graphs import reachable_from
from ...python.syntax import Node, callee_name, dotted_names, parameters
from ...python.usage import use_of
from ...python.values import CAUGHT, Func, Unknown, Value
from ..escapes import text_around
from .context import RuleContext
from .error_classes import OTHER_CLASS, error_classes_in
from .requests import Request

_TEXT_ATTRIBUTES = ("args", "user_message", "_message")
_TEXT_FUNCTIONS = ("str", "repr", "format")
_RESHAPING_METHODS = (
    "lower", "upper", "casefold", "strip", "lstrip", "rstrip", "replace", "encode",
)  # fmt: skip
_SEARCHING_PACKAGES = ("re", "regex", "fnmatch")
_TEXT_PREDICATES = ("retry_if_exception_message", "retry_if_not_exception_message")
_PROCESS_POOLS = (("multiprocessing", "Pool"), ("concurrent", "ProcessPoolExecutor"))

_TEXT_NOTE = (
    "this tests an error's text, which now starts with `Error code: ` and holds the whole body; "
    "test its `code` or `status_code` instead"
)
_POOL_NOTE = (
    "the new errors do not unpickle, so a pool hangs or breaks if a worker lets one out; "
    "catch `openai.OpenAIError` in the worker"
)


def add_notes(context: RuleContext, requests: list[Request]) -> None:
    facts = context.facts
    calls: list[Node] = [request.node for request in requests]
    sending = reachable_from(calls, lambda node: facts.callers(facts.code.frame(node)))
    for error in facts.expressions_of(CAUGHT):
        text = _text_of(facts, error)
        if text is None or not _may_be_sdk_error(facts, error, sending):
            continue
        for node in reachable_from([text], lambda node: _next_holders(facts, node)):
            if _is_tested(facts, node):
                context.note(node, _TEXT_NOTE, "sdk-errors")

    for call, targets in facts.calls():
        if callee_name(call) in _TEXT_PREDICATES:
            context.note(call, _TEXT_NOTE, "sdk-errors")
        if requests and any(_is_process_pool(target.callee) for target in targets):
            context.note(call, _POOL_NOTE, "sdk-errors")


def _is_process_pool(callee: Value) -> bool:
    if not isinstance(callee, Unknown) or "dummy" in callee.names:  # those are threads
        return False
    return (callee.root, callee.path[-1]) in _PROCESS_POOLS


def _may_be_sdk_error(facts: Facts, error: Node, sending: list[Node]) -> bool:
    """Whether a handler names the SDK's classes, or takes any from code that may send a request."""
    code = facts.code
    if not isinstance(error, cst.Name):
        return True
    for binding in code.reaching_bindings(error):
        handler = code.grandparent(binding)
        if not isinstance(handler, (cst.ExceptHandler, cst.ExceptStarHandler)):
            return True  # it was passed on from some handler
        if error_classes_in(facts, handler.type) != {OTHER_CLASS}:
            return True
        takes_any = any(
            dotted_names(node) in (["Exception"], ["BaseException"])
            for node in code.subtree(handler.type or handler)
        )
        if takes_any and _may_send(facts, code.parent(handler), sending):
            return True
    return False


def _may_send(facts: Facts, statement: Node, sending: list[Node]) -> bool:
    """Whether a `try` has a request, a stream's reader, or a call of a function that is given."""
    code = facts.code
    if any(code.contains(statement, node) for node in sending):
        return True
    for node in code.subtree(statement):
        if facts.parts(node) or (isinstance(node, cst.Call) and code.is_parameter(node.func)):
            return True
        for value in facts.values(node):  # pool.map(ask, texts)
            if isinstance(value, Func) and any(code.contains(value.node, n) for n in sending):
                return True
    return False


def _text_of(facts: Facts, error: Node) -> Node | None:
    """Return the expression that makes text of an error here: `str(error)` or `error.args`."""
    use = use_of(facts.code, error)
    if use.kind == "argument" and callee_name(use.call) in _TEXT_FUNCTIONS:
        return use.call
    if isinstance(use.by, cst.Attribute) and use.by.attr.value in _TEXT_ATTRIBUTES:
        return use.by
    if isinstance(use.by, cst.Attribute) and use.by.attr.value == "__str__":
        return use.call
    text = text_around(facts, error)
    return None if text is error else text


def _next_holders(facts: Facts, text: Node) -> list[Node]:
    """Return the expressions that a text goes on to: variables, parameters, and `text.lower()`."""
    code = facts.code
    use = use_of(code, text)
    if use.kind == "member" and use.call and callee_name(use.call) in _RESHAPING_METHODS:
        return [use.call]
    if use.kind in ("item", "either") or isinstance(use.by, cst.IfExp):
        return [use.by]
    if use.kind == "argument" and use.call and callee_name(use.call) in _TEXT_FUNCTIONS:
        return [use.call]

    bindings: list[Node] = []
    holders: list[Node] = []
    if isinstance(use.by, cst.Assign):
        bindings += [target.target for target in use.by.targets]
    elif isinstance(use.by, (cst.AnnAssign, cst.NamedExpr)):
        bindings.append(use.by.target)
        holders.append(use.by)
    elif isinstance(use.by, cst.Return):
        holders += facts.callers(code.frame(text))
    elif use.call and isinstance(use.by, cst.Arg):
        bindings += _parameters_given(facts, use.call, use.by)
    for binding in bindings:
        holders += _reads_of(facts, binding)
    return [node for node in holders if isinstance(node, cst.BaseExpression)]


def _parameters_given(facts: Facts, call: cst.Call, arg: cst.Arg) -> list[Node]:
    names: list[Node] = []
    for target in facts.targets(call):
        if not isinstance(target.callee, Func):
            continue
        position = call.args.index(arg) + target.callee.bound
        for number, parameter in enumerate(parameters(target.callee.node)):
            is_named = arg.keyword is not None and arg.keyword.value == parameter.name.value
            if is_named or (arg.keyword is None and number == position):
                names.append(parameter.name)
    return names


def _reads_of(facts: Facts, binding: Node) -> list[Node]:
    if not isinstance(binding, cst.Name):
        return []
    code = facts.code
    reads: list[Node] = []
    for node in code.module(binding).nodes:
        if type(node) is not cst.Name or node.value != binding.value:
            continue
        if facts.values(node) and binding in code.reaching_bindings(node):
            reads.append(node)
    return reads


def _is_tested(facts: Facts, text: Node) -> bool:
    """Whether a text is compared, searched, split or looked up."""
    use = use_of(facts.code, text)
    if use.kind in ("compared", "matched", "index"):
        return True
    if use.kind == "member" and use.call:
        return callee_name(use.call) not in _RESHAPING_METHODS
    if use.kind == "argument" and use.call:
        callees = [target.callee for target in facts.targets(use.call)]
        return any(isinstance(c, Unknown) and c.root in _SEARCHING_PACKAGES for c in callees)
    return False
