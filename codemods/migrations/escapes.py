"""Where a value goes when it leaves the code that is traced."""

from typing import Literal, NamedTuple

import libcst as cst

from ..python import values as v
from ..python.facts import Facts
from ..python.syntax import Node, access, callee_name, dotted, keyword

Fate = Literal["shown", "logged", "saved", "lost"]
_SHOWING = ("pprint", "rich", "streamlit", "click", "typer", "IPython", "display", "termcolor")
_LOGGING = ("logging", "loguru", "structlog", "warnings")
_HAVE_A_LOGGER = ("flask", "quart", "sanic", "fastapi", "chainlit", "fastmcp")
_STANDARD_STREAMS = {v.Unknown(("sys", "stdout")), v.Unknown(("sys", "stderr"))}
_LEVELS = ("debug", "info", "warning", "warn", "error", "exception", "critical")
_SAVING = ("dump", "safe_dump", "write", "write_text", "write_bytes")
_SHAPE_BLIND = (
    "isinstance",
    "bool",
    "type",
    "id",
    "callable",
    "len",
    "hasattr",
    "getattr",
    "super",
)


class Escape(NamedTuple):
    fate: Fate
    how: str
    callee: v.Value | None = None


def escape_at(facts: Facts, node: Node) -> Escape | None:
    """Return how the value of an expression gets out of sight, if it does so right there."""
    code = facts.code
    match parent := code.parent(node):
        case cst.Arg() if isinstance(call := code.parent(parent), cst.Call):
            callees = [t.callee for t in facts.targets(call) if not _is_followed(facts, t)]
            how = _how(facts, call, callees[0]) if callees else ""
            escapes = (Escape(_fate(facts, call, callee), how, callee) for callee in callees)
            return min(escapes, key=lambda escape: escape.fate != "lost", default=None)
        case cst.Assert() if node is parent.msg:
            return Escape("logged", "it is an assertion's message")
        case cst.Return() | cst.Yield() | cst.From() | cst.Lambda():
            function = code.frame(node)
            is_entered = dotted(getattr(function, "name", None)) in (["__enter__"], ["__aenter__"])
            if facts.has_unseen_callers(function) and not is_entered:
                return Escape("lost", "it is returned to a caller that cannot be seen")
        case cst.Assign() | cst.AnnAssign() | cst.AugAssign() if node is parent.value:
            for target in filter(code.is_store, code.inside(parent)):
                if not _is_ours(facts, target):
                    return Escape("lost", f"other code can reach `{code.source(target):.60}`")
    return None


def text_around(facts: Facts, node: Node) -> Node:
    """Return the longest string expression that a node is formatted into, or else the node."""
    code = facts.code
    parent, outer = code.parent(node), code.grandparent(node)
    is_method = callee_name(outer) in ("format", "format_map", "join") and type(parent) is cst.Arg
    if isinstance(parent, cst.FormattedStringExpression) or is_method:
        parent = outer
    elif isinstance(parent, cst.Element) and isinstance(code.parent(outer), cst.BinaryOperation):
        parent = code.parent(outer)  # the tuple after `%`
    elif not isinstance(parent, (cst.BinaryOperation, cst.ConcatenatedString, cst.AugAssign)):
        return node
    is_text = any(map(v.is_text, facts.values(getattr(parent, "target", parent))))
    return text_around(facts, parent) if is_text else node


def _is_ours(facts: Facts, target: Node) -> bool:
    if not isinstance(target, (cst.Attribute, cst.Subscript)):  # only `+=` gives it values
        frame = facts.code.frame(target)
        is_open = isinstance(frame, cst.ClassDef) and facts.is_exposed(frame)
        return not (is_open or any(isinstance(x, v.Unknown) for x in facts.values(target)))
    return all(
        not facts.is_exposed(owner.node) and isinstance(target, cst.Attribute)
        if isinstance(owner, (v.Instance, v.Class))
        else isinstance(owner, (v.Container, v.Package)) or owner in (v.SESSION, v.NONE)
        for owner in facts.values(target.value) or [v.ANY]
    )


def _is_followed(facts: Facts, target: v.Target) -> bool:
    match target.callee:
        case v.Func(node=function):
            return not facts.has_escaped(v.Func(function))  # a decorator may see its arguments
        case v.Class(node=cls) if facts.is_exposed(cls):
            return False
        case v.Unknown(path=("builtins", name)) if name in _SHAPE_BLIND:
            return True
    return target.effect != "unknown"


def _how(facts: Facts, call: cst.Call, callee: v.Value) -> str:
    if callee_name(call) in ("append", "extend", "insert") and type(call.func) is cst.Attribute:
        *origin, _ = callee.names if isinstance(callee, v.Unknown) and callee.names else ("",)
        source = f"`{'.'.join(origin):.60}`" if origin[1:] else "code that is not followed"
        return f"it is added to `{facts.code.source(call.func.value):.60}`, from {source}"
    return f"it is passed to `{facts.code.source(call.func):.60}`"


def _fate(facts: Facts, call: cst.Call, callee: v.Value) -> Fate:
    code, name = facts.code, callee_name(call)
    names = callee.names if isinstance(callee, v.Unknown) else ()
    root = names[0] if names else None
    is_logger = root in _HAVE_A_LOGGER and names[-2:-1] == ("logger",) and name in _LEVELS
    if root and isinstance(code.parent(call), cst.Raise):
        reads = (access(code.parent(error)) for error in facts.places(v.CAUGHT))
        return "lost" if any(read and read.key == "args" for read in reads) else "logged"
    if root in _LOGGING or is_logger:
        return "logged"
    if names == ("builtins", "print"):
        file = keyword(call, "file")
        is_standard = facts.values(file) and set(facts.values(file)) <= _STANDARD_STREAMS
        return "shown" if file is None or is_standard else "saved"
    if root in _SHOWING or names[:2] in (("sys", "stdout"), ("sys", "stderr")):
        return "shown"
    return "saved" if name in _SAVING else "lost"
