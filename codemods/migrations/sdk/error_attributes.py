"""What a program reads from an error that it has caught: its fields and its text."""

from collections.abc import Iterator

import libcst as cst

from ...api.old_sdk import paths_in_sdk
from ...edits.splicing import CannotEdit
from ...python.guards import conditions
from ...python.syntax import Access, Node, access, callee_name, dotted, is_in
from ...python.values import CAUGHT, Unknown
from ..escapes import escape_at, text_around
from .context import Move
from .error_classes import caught_by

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


def rewrite(move: Move) -> None:
    for read in map(access, move.facts.code.nodes()):
        if read and read.form in ("attribute", "getattr", "has"):
            with move.attempt():
                _field(move, read)
    for node in move.facts.places(CAUGHT):
        with move.attempt():
            _text(move, node)


def _classes_of(move: Move, error: Node) -> set[str]:
    """Return what an error may be, where it is used."""
    code = move.facts.code
    for test in _tests_around(move, error):
        if code.source(test.args[0].value) == code.source(error):
            return caught_by(move, test.args[1].value)
    bindings = code.reaching(error) if isinstance(error, cst.Name) else []
    handlers = [code.grandparent(binding) for binding in bindings]
    return {name for h in handlers for name in caught_by(move, getattr(h, "type", None))} or {""}


def _may_be_any(move: Move, error: Node) -> bool:
    """Whether nothing in sight narrows an error to some other package's classes."""
    code = move.facts.code
    bindings = code.reaching(error) if isinstance(error, cst.Name) else []
    types = [getattr(code.grandparent(binding), "type", None) for binding in bindings]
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
        if is_unseen and read.key in _ONLY_THE_SDKS and _imports_the_sdk(move, read.node):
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


def _imports_the_sdk(move: Move, near: Node) -> bool:
    nodes = move.facts.code.module(near).nodes
    aliases = [node for node in nodes if isinstance(node, cst.ImportAlias)]
    return any(paths_in_sdk(move.facts.variable(alias)) for alias in aliases)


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
    outer = code.grandparent(error)
    text = outer if callee_name(outer) == "str" else text_around(facts, error)
    escape = escape_at(facts, text)
    is_searched = isinstance(code.parent(text), cst.ComparisonTarget) and is_in(
        code.grandparent(text)
    )
    is_printed = escape is not None and escape.fate == "shown"
    is_logged = escape is not None and escape.fate == "logged"
    if (is_printed or text is not error) and not (is_logged or is_searched):
        move.draft.replace(error, _message(move, error, classes, error.value))
