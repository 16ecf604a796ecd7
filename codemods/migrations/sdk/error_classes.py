"""Rename the error classes, and keep each error going to the handler that it went to.

    except openai.error.InvalidRequestError: ...
    except openai.error.APIConnectionError: ...
    except openai.error.Timeout: ...

becomes

    except (openai.BadRequestError, openai.NotFoundError): ...
    except openai.APITimeoutError: ...      # first, since it is a subclass of the next
    except openai.APIConnectionError: ...
"""

import libcst as cst

from ...api.old_sdk import ERRORS
from ...edits.splicing import CannotEdit, quotation
from ...python.code import Code
from ...python.facts import Facts
from ...python.syntax import Node
from ...python.values import Unknown
from ...sources.documents import NEWLINE
from .context import RuleContext, SdkPath

OTHER_CLASS = ""
"""Stands for any class that is not one of the old SDK's errors."""

_ALSO_AT_TOP_LEVEL = ("OpenAIError", "APIError", "InvalidRequestError")
_DIFFERENCES = {
    "APIError": (
        "it is now any 5xx or 422; 408, 413 and other statuses are a plain `APIStatusError`, "
        "and an error in the middle of a stream is the new `APIError`"
    ),
    "ServiceUnavailableError": "it is now any 5xx, not only 503",
    "InvalidRequestError": "it is now 400 or 404, and no longer 415",
    "APIConnectionError": "it now includes timeouts",
    "AuthenticationError": "a missing key now raises TypeError or OpenAIError instead",
}


def rewrite(context: RuleContext) -> None:
    for use, path in context.sdk_uses.items():
        old_name = error_class_at(path)
        if old_name:
            with context.block_on_refusal():
                _rename_class(context, use, old_name)
    for statement in context.code.nodes_of_type(cst.Try):
        with context.block_on_refusal():
            _put_timeouts_first(context, statement)


def error_class_at(path: SdkPath) -> str | None:
    """Return the old error class that a path names: "Timeout" for `openai.error.Timeout`."""
    match path:
        case ("error", name) if name in ERRORS:
            return name
        case (name,) if name in _ALSO_AT_TOP_LEVEL:
            return name
    return None


def error_classes_in(facts: Facts, classes: Node | None) -> set[str]:
    """Return the old names of the classes that follow `except`, or are given to `isinstance`.

    For `(openai.error.Timeout, ValueError)`, that is {"Timeout", OTHER_CLASS}.
    """
    names = set()
    for value in facts.contents(facts.values(classes)):
        if not isinstance(value, Unknown):
            continue
        if value.root == "openai":
            names.add(error_class_at(value.names[1:]) or OTHER_CLASS)
        else:
            names.add(OTHER_CLASS)
    return names or {OTHER_CLASS}


# Names


def _rename_class(context: RuleContext, use: Node, old_name: str) -> None:
    code = context.code
    module = context.spell_module(use)
    if _makes_an_error(code, use, old_name):
        raise CannotEdit(use, "the new errors are made from a request and its response")

    caught_nearby = _classes_caught_beside(context.facts, use)
    new_names = ERRORS[old_name]
    if old_name == "APIError" and "ServiceUnavailableError" in caught_nearby:
        new_names = new_names[1:]  # InternalServerError is left to ServiceUnavailableError

    text = ", ".join(f"{module}.{name}" for name in new_names)
    parent = code.parent(use)
    if len(new_names) > 1 and not isinstance(parent, cst.Element):
        if not isinstance(parent, (cst.ExceptHandler, cst.Arg, cst.Param)):
            raise CannotEdit(use, f"`{old_name}` is now several classes")
        text = f"({text})"
    if text != code.source(use):
        context.draft.replace(use, text)

    if old_name == "APIConnectionError" and "Timeout" in caught_nearby:
        return  # timeouts still go where they went, so there is nothing to note
    if old_name in _DIFFERENCES:
        context.note(use, f"what was `{old_name}`: {_DIFFERENCES[old_name]}", "sdk-errors")


def _makes_an_error(code: Code, use: Node, old_name: str) -> bool:
    """Whether a class is called, raised or subclassed in a way that the new one does not allow.

    Only the new `OpenAIError` can be made from a message alone, and it takes no keywords.
    """
    parent = code.parent(use)
    if old_name == "OpenAIError":
        return isinstance(parent, cst.Call) and any(arg.keyword for arg in parent.args)
    is_base_class = isinstance(code.grandparent(use), cst.ClassDef)
    return is_base_class or isinstance(parent, (cst.Call, cst.Raise))


def _classes_caught_beside(facts: Facts, use: Node) -> set[str]:
    """Return the classes in the same `try` as a class, or outside one, in the same tuple."""
    code = facts.code
    classes = use
    if isinstance(code.parent(use), cst.Element):
        classes = code.grandparent(use)
    statement = code.grandparent(classes)
    if not (isinstance(code.parent(classes), cst.ExceptHandler) and isinstance(statement, cst.Try)):
        return error_classes_in(facts, classes)
    names = set()
    for handler in statement.handlers:
        names |= error_classes_in(facts, handler.type)
    return names


# The order of handlers


def _put_timeouts_first(context: RuleContext, statement: cst.Try) -> None:
    """Move the handler for timeouts above the one for connection errors, which would take them."""
    handlers = statement.handlers
    caught = [error_classes_in(context.facts, handler.type) for handler in handlers]
    connection_index = _first_index_with("APIConnectionError", caught)
    timeout_index = _first_index_with("Timeout", caught)
    if connection_index is None or timeout_index is None or timeout_index <= connection_index:
        return
    # A handler that may be for a base class makes the order matter to other errors too.
    for names in caught[connection_index + 1 : timeout_index + 1]:
        if OTHER_CLASS in names or "OpenAIError" in names:
            raise CannotEdit(handlers[timeout_index], "this must come before APIConnectionError")

    # Each handler's text starts where the last line of the clause before it ends.
    clause_before = [statement.body, *handlers]
    connection_start = _end_of_last_line(context.code, clause_before[connection_index])
    timeout_start = _end_of_last_line(context.code, clause_before[timeout_index])
    timeout_end = _end_of_last_line(context.code, handlers[timeout_index])
    swapped = quotation(timeout_start, timeout_end) + quotation(connection_start, timeout_start)
    context.draft.splice(statement, connection_start, timeout_end, swapped)


def _first_index_with(name: str, caught: list[set[str]]) -> int | None:
    for index, names in enumerate(caught):
        if name in names:
            return index
    return None


def _end_of_last_line(code: Code, clause: Node) -> int:
    """Return the offset at which a clause ends, with any comment on its last line."""
    text = code.file_text(clause)
    _, end = code.span(clause)
    newline = NEWLINE.search(text, end)
    return newline.start() if newline else len(text)
