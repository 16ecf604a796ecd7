"""The error classes, and the order in which they are caught."""

import libcst as cst

from ...api.old_sdk import ERRORS
from ...edits.splicing import CannotEdit, quotation
from ...python.syntax import Node
from ...python.values import Unknown
from ...sources.documents import NEWLINE
from .context import Move

_DIFFERENCES = {
    "APIError": "it is now any 5xx or 422, and no longer an error in the middle of a stream",
    "ServiceUnavailableError": "it is now any 5xx, not only 503",
    "InvalidRequestError": "it is now 400 or 404, and no longer 415",
    "APIConnectionError": "it now includes timeouts",
    "AuthenticationError": "a missing key is now taken from OPENAI_API_KEY, or is another error",
}


def class_named(path: tuple[str, ...]) -> str | None:
    is_class = path[:-1] == ("error",) or path in [
        (name,) for name in ("OpenAIError", "APIError", "InvalidRequestError")
    ]
    return path[-1] if is_class and path[-1] in ERRORS else None


def rewrite(move: Move) -> None:
    classes = {use: name for use, path in move.uses.items() if (name := class_named(path))}
    for use, name in classes.items():
        with move.attempt():
            _rename(move, use, name)
    for node in move.facts.code.nodes():
        if isinstance(node, cst.Try):
            with move.attempt():
                _put_timeouts_first(move, node)


def caught_by(move: Move, classes: Node | None) -> set[str]:
    """Return the old names of the SDK's classes in a clause, and "" for any other class."""
    values = move.facts.contents(move.facts.values(classes))
    return {
        (class_named(value.names[1:]) if value.root == "openai" else None) or ""
        for value in values
        if isinstance(value, Unknown)
    } or {""}


def _rename(move: Move, use: Node, name: str) -> None:
    code, draft, module = move.facts.code, move.draft, move.module(use)
    parent = code.parent(use)
    outer = code.parent(parent)
    names, rivals = ERRORS[name], _rivals(move, use)
    if name == "APIError" and "ServiceUnavailableError" in rivals:
        names = names[1:]
    is_made = isinstance(outer, cst.ClassDef) or isinstance(parent, cst.Raise)
    if isinstance(parent, cst.Call) and name == "OpenAIError":
        is_made = any(arg.keyword for arg in parent.args)
    elif isinstance(parent, cst.Call) or (is_made and name == "OpenAIError"):
        is_made = isinstance(parent, cst.Call)
    if is_made:
        raise CannotEdit(use, "the new errors are made from a request and its response")
    text = ", ".join(f"{module}.{new}" for new in names)
    if names[1:] and not isinstance(parent, cst.Element):
        if not isinstance(parent, (cst.ExceptHandler, cst.Arg, cst.Param)):
            raise CannotEdit(use, f"`{name}` is now several classes")
        text = f"({text})"
    if text != code.source(use):
        draft.replace(use, text)
    if name in _DIFFERENCES and not (name == "APIConnectionError" and "Timeout" in rivals):
        move.note(use, f"what was `{name}`: {_DIFFERENCES[name]}", "sdk-errors")


def _rivals(move: Move, use: Node) -> set[str]:
    """Return what is caught beside a class, in the same tuple or the same `try`."""
    code = move.facts.code
    group = code.grandparent(use) if isinstance(code.parent(use), cst.Element) else use
    if isinstance(handler := code.parent(group), cst.ExceptHandler):
        handlers = getattr(code.parent(handler), "handlers", ())
        return {name for each in handlers for name in caught_by(move, each.type)}
    return caught_by(move, group)


def _put_timeouts_first(move: Move, statement: cst.Try) -> None:
    """A timeout is now a kind of connection error."""
    caught = [caught_by(move, handler.type) for handler in statement.handlers]
    early, late = (
        next((n for n, names in enumerate(caught) if name in names), None)
        for name in ("APIConnectionError", "Timeout")
    )
    if early is None or late is None or late <= early:
        return
    if any({"", "OpenAIError"} & names for names in caught[early + 1 : late + 1]):
        raise CannotEdit(statement.handlers[late], "this must come before APIConnectionError")
    code, before = move.facts.code, [statement.body, *statement.handlers]

    def end_of(clause: Node) -> int:
        ending = NEWLINE.search(code.text(clause), code.span(clause)[1])
        return ending.start() if ending else len(code.text(clause))

    start, middle, end = (end_of(before[n]) for n in (early, late, late + 1))
    move.draft.splice(statement, start, end, quotation(middle, end) + quotation(start, middle))
