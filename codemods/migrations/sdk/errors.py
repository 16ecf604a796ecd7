"""The error classes, the order in which they are caught, and what is read from an error."""

from collections.abc import Iterator

import libcst as cst

from ...api.old_sdk import ERRORS
from ...edits.splicing import CannotEdit, quotation
from ...python.guards import conditions
from ...python.syntax import Access, Node, access, callee_name, dotted, is_in
from ...python.values import CAUGHT, Unknown
from ...sources.documents import NEWLINE
from ..escapes import escape_at, text_around
from .move import Move

_REFUSALS = {
    "InvalidRequestError", "AuthenticationError", "PermissionError", "TryAgain", "RateLimitError",
}  # fmt: skip
"""The errors that come with a status and with a body in JSON."""
_WITH_A_RESPONSE = {*_REFUSALS, "ServiceUnavailableError", "APIError"}
_FIELDS = {
    "http_status": "status_code", "headers": "response.headers", "json_body": "response.json()",
    "http_body": "response.text", "error": "body",
}  # fmt: skip
_MESSAGES = ("user_message", "_message")
_ONLY_THE_SDKS = ("http_status", "json_body", "http_body", "user_message")
_DIFFERENCES = {
    "APIError": "it is now any 5xx or 422, and no longer an error in the middle of a stream",
    "ServiceUnavailableError": "it is now any 5xx, not only 503",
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
    for module in move.facts.code.modules.values():
        for node in module.nodes:
            with move.attempt():
                if isinstance(node, cst.Try):
                    _put_timeouts_first(move, node)
                elif (read := access(node)) and read.form in ("attribute", "getattr", "has"):
                    _field(move, read)
    for node in move.facts.places(CAUGHT):
        with move.attempt():
            _text(move, node)


def _caught(move: Move, classes: Node | None) -> set[str]:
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
    group = code.parent(code.parent(use)) if isinstance(code.parent(use), cst.Element) else use
    if isinstance(handler := code.parent(group), cst.ExceptHandler):
        handlers = getattr(code.parent(handler), "handlers", ())
        return {name for each in handlers for name in _caught(move, each.type)}
    return _caught(move, group)


def _put_timeouts_first(move: Move, statement: cst.Try) -> None:
    """A timeout is now a kind of connection error."""
    caught = [_caught(move, handler.type) for handler in statement.handlers]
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


def _classes_of(move: Move, error: Node) -> set[str]:
    """Return what an error may be, where it is used."""
    code = move.facts.code
    for test in _tests_around(move, error):
        if code.source(test.args[0].value) == code.source(error):
            return _caught(move, test.args[1].value)
    bindings = code.reaching(error) if isinstance(error, cst.Name) else []
    handlers = [code.parent(code.parent(binding)) for binding in bindings]
    return {name for h in handlers for name in _caught(move, getattr(h, "type", None))} or {""}


def _may_be_any(move: Move, error: Node) -> bool:
    """Whether nothing in sight narrows an error to some other package's classes."""
    code = move.facts.code
    bindings = code.reaching(error) if isinstance(error, cst.Name) else []
    types = [getattr(code.parent(code.parent(binding)), "type", None) for binding in bindings]
    is_wide = not types or any(
        not t or dotted(t) in (["Exception"], ["BaseException"]) for t in types
    )
    return is_wide and not any(_tests_around(move, error))


def _tests_around(move: Move, node: Node) -> Iterator[cst.Call]:
    for test, truth in conditions(move.facts.code, node):
        if truth and isinstance(test, cst.Call) and callee_name(test) == "isinstance":
            yield test


def _field(move: Move, read: Access) -> None:
    code = move.facts.code
    is_called = getattr(code.parent(read.node), "func", None) is read.node
    if (
        read.key not in (*_FIELDS, *_MESSAGES, "organization")
        or is_called
        or code.is_store(read.node)
    ):
        return
    draft, values = move.draft, move.facts.values(read.receiver)
    if CAUGHT not in values:
        is_unseen = any(isinstance(value, Unknown) for value in values)
        if is_unseen and read.key in _ONLY_THE_SDKS and "openai" in move.facts.code.text(read.node):
            raise CannotEdit(read.node, f"this may be an error, which has no `{read.key}` now")
        return
    classes, error = _classes_of(move, read.receiver), draft.atom(read.receiver)
    if classes == {""} and read.key not in _ONLY_THE_SDKS:
        if _may_be_any(move, read.receiver):
            raise CannotEdit(read.node, f"if this is the SDK's error, it has no `{read.key}` now")
        return
    if read.key == "organization":
        raise CannotEdit(read.node, "errors have no `organization` now")
    if read.key == "http_status" and (read.form != "attribute" or classes <= _WITH_A_RESPONSE):
        draft.rename(read.key_node, "status_code")
    elif read.form != "attribute":
        raise CannotEdit(read.node, f"errors have no `{read.key}` now")
    elif read.key == "http_status":
        draft.replace(read.node, draft.styled(read.node, f'getattr({error}, "status_code", None)'))
    elif read.key in _MESSAGES:
        draft.replace(read.node, _message(move, read.receiver, classes, f"str({error})"))
    elif not (classes <= _REFUSALS or _is_safe_to_read(move, read, classes)):
        raise CannotEdit(read.node, f"not all of these errors have what `{read.key}` held")
    else:
        draft.rename(read.key_node, _FIELDS[read.key])
        inner = move.facts.code.parent(read.node)
        is_called = getattr(move.facts.code.parent(inner), "func", None) is inner
        if read.key == "error" and isinstance(inner, cst.Attribute) and not is_called:
            key = draft.styled(inner, f'["{inner.attr.value}"]')
            draft.replace(inner, draft.text(read.node) + key)
        elif read.key == "error" and isinstance(inner, (cst.Assign, cst.Return)):
            raise CannotEdit(read.node, "this is a plain dict now; read its keys right here")


def _is_safe_to_read(move: Move, read: Access, classes: set[str]) -> bool:
    """An error with no body held None there, so looking into that raised already."""
    if read.key in ("error", "json_body"):
        return isinstance(move.facts.code.parent(read.node), (cst.Attribute, cst.Subscript))
    return classes <= _WITH_A_RESPONSE


def _message(move: Move, error: Node, classes: set[str], otherwise: str) -> str:
    name = move.facts.code.source(error)
    text = f'{name}.body["message"]'
    if not classes <= _REFUSALS:
        text = f'({text} if isinstance(getattr({name}, "body", None), dict) else {otherwise})'
    return move.draft.styled(error, text)


def _text(move: Move, error: Node) -> None:
    """An error's text was the server's message. Now the status and the whole body surround it."""
    facts, code = move.facts, move.facts.code
    classes = _classes_of(move, error)
    if not isinstance(error, cst.Name) or classes.isdisjoint({*_REFUSALS, "OpenAIError"}):
        return
    outer = code.parent(code.parent(error))
    text = outer if callee_name(outer) == "str" else text_around(facts, error)
    escape = escape_at(facts, text)
    is_searched = isinstance(code.parent(text), cst.ComparisonTarget) and is_in(
        code.parent(code.parent(text))
    )
    is_printed = escape is not None and escape.fate == "shown"
    is_logged = escape is not None and escape.fate == "logged"
    if (is_printed or text is not error) and not (is_logged or is_searched):
        move.draft.replace(error, _message(move, error, classes, error.value))
