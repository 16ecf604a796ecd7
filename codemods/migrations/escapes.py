"""Where a value goes when it leaves the code that is traced.

    print(message)              "shown"
    logging.info(message)       "logged"
    json.dump(message, file)    "saved"
    library.handle(message)     "lost": anything may happen to it

Passing it to one of the project's own functions is not an escape, since the tracer follows it.
"""

from typing import Literal, NamedTuple

import libcst as cst

from ..python.facts import Facts
from ..python.syntax import Node, as_access, callee_name, keyword_argument, parameters
from ..python.values import (
    ANY,
    CAUGHT,
    NONE,
    SESSION,
    Class,
    Container,
    Func,
    Instance,
    Package,
    Target,
    Unknown,
    Value,
    is_text,
)

EscapeKind = Literal["shown", "logged", "saved", "lost"]

_DISPLAY_PACKAGES = (
    "pprint", "rich", "streamlit", "click", "typer", "IPython", "display", "termcolor",
)  # fmt: skip
_LOGGING_PACKAGES = ("logging", "loguru", "structlog", "warnings")
_FRAMEWORKS_WITH_A_LOGGER = ("flask", "quart", "sanic", "fastapi", "chainlit", "fastmcp")
_LOGGER_METHODS = ("debug", "info", "warning", "warn", "error", "exception", "critical")
_STANDARD_STREAMS = (("sys", "stdout"), ("sys", "stderr"))
_SAVING_FUNCTIONS = ("dump", "safe_dump", "write", "write_text", "write_bytes")
_ADDING_METHODS = ("append", "extend", "insert")
# These neither keep an argument nor pass it to other code.
_HARMLESS_BUILTINS = (
    "isinstance", "bool", "type", "id", "callable", "len", "hasattr", "getattr", "super",
)  # fmt: skip


class Escape(NamedTuple):
    fate: EscapeKind
    how: str
    """Words for a report, such as "it is passed to `send`"."""
    callee: Value | None = None
    """What the value is passed to, if it escapes as an argument."""


def escape_at(facts: Facts, node: Node) -> Escape | None:
    """Return how the value of an expression gets out of sight, if it does so right there."""
    parent = facts.code.parent(node)
    match parent:
        case cst.Arg():
            call = facts.code.parent(parent)
            if isinstance(call, cst.Call):  # a class's bases are `Arg`s too
                return _escape_by_call(facts, call)
        case cst.Assert() if node is parent.msg:
            return Escape("logged", "it is an assertion's message")
        case cst.Return() | cst.Yield() | cst.From() | cst.Lambda():
            return _escape_by_return(facts, node)
        case cst.Assign() | cst.AnnAssign() | cst.AugAssign() if node is parent.value:
            return _escape_by_assignment(facts, parent)
    return None


def text_around(facts: Facts, node: Node) -> Node:
    """Return the longest string expression that a node is formatted into, or else the node.

    For `reply` in `print("> " + f"{reply}")`, that is the whole argument of `print`.
    """
    outer = _formatting_expression(facts, node)
    if outer is None:
        return node
    # `text += reply` is a statement, so it is `text` that has the values.
    result = outer.target if isinstance(outer, cst.AugAssign) else outer
    if any(is_text(value) for value in facts.values(result)):
        return text_around(facts, outer)
    return node


def _formatting_expression(facts: Facts, node: Node) -> Node | None:
    """Return the expression directly around a node, if it is of a kind that may build a string."""
    parent = facts.code.parent(node)
    grandparent = facts.code.parent(parent)
    if isinstance(parent, cst.FormattedStringExpression):  # f"{node}"
        return grandparent
    if type(parent) is cst.Arg and callee_name(grandparent) in ("format", "format_map", "join"):
        return grandparent
    if isinstance(parent, cst.Element):  # "%s %s" % (node, other)
        operation = facts.code.parent(grandparent)
        if isinstance(operation, cst.BinaryOperation):
            return operation
    if isinstance(parent, (cst.BinaryOperation, cst.ConcatenatedString, cst.AugAssign)):
        return parent
    return None


# Returns and assignments


def _escape_by_return(facts: Facts, returned: Node) -> Escape | None:
    function = facts.code.frame(returned)
    if facts.has_unseen_callers(function) and not _is_self_from_enter(function, returned):
        return Escape("lost", "it is returned to a caller that cannot be seen")
    return None


def _is_self_from_enter(function: Node, returned: Node) -> bool:
    """Whether this is the `return self` of an `__enter__` method.

    The tracer treats `with x as y` as `y = x`, so it follows that result and no other.
    """
    if not isinstance(function, cst.FunctionDef) or not isinstance(returned, cst.Name):
        return False
    if function.name.value not in ("__enter__", "__aenter__"):
        return False
    params = parameters(function)
    return bool(params) and params[0].name.value == returned.value


def _escape_by_assignment(facts: Facts, assignment: Node) -> Escape | None:
    code = facts.code
    for node in code.subtree(assignment):
        if code.is_store(node) and _can_other_code_reach(facts, node):
            return Escape("lost", f"other code can reach `{code.source(node):.60}`")
    return None


def _can_other_code_reach(facts: Facts, target: Node) -> bool:
    """Whether code that is not traced can read what is assigned to a name, attribute or item."""
    if isinstance(target, (cst.Attribute, cst.Subscript)):
        owners = facts.values(target.value) or [ANY]
        return not all(_is_traced_owner(facts, owner, target) for owner in owners)

    frame = facts.code.frame(target)
    if isinstance(frame, cst.ClassDef) and facts.is_exposed(frame):
        return True
    # A name that is assigned to has values only under `+=`, as in `library_list += [message]`.
    return any(isinstance(value, Unknown) for value in facts.values(target))


def _is_traced_owner(facts: Facts, owner: Value, target: cst.Attribute | cst.Subscript) -> bool:
    """Whether the tracer sees every read of what `owner.name = x` or `owner[key] = x` stores."""
    if isinstance(owner, (Instance, Class)):
        # `owner[key] = x` would run a `__setitem__`.
        return isinstance(target, cst.Attribute) and not facts.is_exposed(owner.node)
    return isinstance(owner, (Container, Package)) or owner in (SESSION, NONE)


# Calls


def _escape_by_call(facts: Facts, call: cst.Call) -> Escape | None:
    """Return how a call's arguments escape. Of several callees, one that loses them counts."""
    callees = [target.callee for target in facts.targets(call) if not _is_followed(facts, target)]
    if not callees:
        return None
    how = _describe_call(facts, call, callees[0])
    escapes = [Escape(_fate_of_arguments(facts, call, callee), how, callee) for callee in callees]
    for escape in escapes:
        if escape.fate == "lost":
            return escape
    return escapes[0]


def _is_followed(facts: Facts, target: Target) -> bool:
    """Whether the tracer knows all that this callee does with its arguments."""
    match target.callee:
        case Func(node=function):
            return not facts.has_escaped(Func(function))  # a decorator may see its arguments
        case Class(node=cls) if facts.is_exposed(cls):
            return False
        case Unknown(path=("builtins", name)) if name in _HARMLESS_BUILTINS:
            return True
    return target.effect != "unknown"


def _describe_call(facts: Facts, call: cst.Call, callee: Value) -> str:
    """Return the words for `Escape.how`."""
    function = call.func
    if type(function) is not cst.Attribute or function.attr.value not in _ADDING_METHODS:
        return f"it is passed to `{facts.code.source(function):.60}`"

    receiver_names = _names_of(callee)[:-1]
    if len(receiver_names) > 1:
        origin = f"`{'.'.join(receiver_names):.60}`"
    else:
        origin = "code that is not followed"
    return f"it is added to `{facts.code.source(function.value):.60}`, from {origin}"


def _fate_of_arguments(facts: Facts, call: cst.Call, callee: Value) -> EscapeKind:
    names = _names_of(callee)
    package = names[0] if names else None
    if package and isinstance(facts.code.parent(call), cst.Raise):  # raise ValueError(message)
        return "lost" if _reads_exception_args(facts) else "logged"
    if package in _LOGGING_PACKAGES or _is_framework_logger(call, names):
        return "logged"
    if names == ("builtins", "print"):
        return "shown" if _prints_to_standard_stream(facts, call) else "saved"
    if package in _DISPLAY_PACKAGES or names[:2] in _STANDARD_STREAMS:
        return "shown"
    if callee_name(call) in _SAVING_FUNCTIONS:
        return "saved"
    return "lost"


def _names_of(callee: Value) -> tuple[str, ...]:
    """Return `("json", "dump")` for `json.dump`, and nothing for the project's own callee."""
    if isinstance(callee, Unknown):
        return callee.names
    return ()


def _reads_exception_args(facts: Facts) -> bool:
    """Whether any handler has `error.args`, which gives back the values that were raised."""
    for error in facts.expressions_of(CAUGHT):
        read = as_access(facts.code.parent(error))
        if read and read.key == "args":
            return True
    return False


def _is_framework_logger(call: cst.Call, names: tuple[str, ...]) -> bool:
    """Whether this is a call such as Flask's `app.logger.info(...)`."""
    if len(names) < 2 or names[0] not in _FRAMEWORKS_WITH_A_LOGGER:
        return False
    return names[-2] == "logger" and callee_name(call) in _LOGGER_METHODS


def _prints_to_standard_stream(facts: Facts, call: cst.Call) -> bool:
    """Whether a `print` has no `file`, or one that can only be `sys.stdout` or `sys.stderr`."""
    file = keyword_argument(call, "file")
    if file is None:
        return True
    streams = facts.values(file)
    if not streams:
        return False
    return all(
        isinstance(stream, Unknown) and stream.path in _STANDARD_STREAMS for stream in streams
    )
