"""Rewrite the attributes that a program reads from an error that it has caught.

    except openai.error.RateLimitError as error:
        wait(error.http_status, error.headers, error.error.code)

becomes

    except openai.RateLimitError as error:
        wait(error.status_code, error.response.headers, error.code)

Its text is left as it is read. error_texts.py notes the code that depends on the wording.
"""

import libcst as cst

from ...api.old_sdk import paths_in_sdk
from ...edits.splicing import CannotEdit
from ...python.code import Code
from ...python.facts import Facts
from ...python.guards import conditions
from ...python.syntax import Access, Node, as_access, callee_name, dotted_names
from ...python.usage import use_of
from ...python.values import CAUGHT, Unknown
from .context import RuleContext
from .error_classes import OTHER_CLASS, error_classes_in

_WITH_A_JSON_BODY = {
    "InvalidRequestError", "AuthenticationError", "PermissionError", "TryAgain", "RateLimitError",
}  # fmt: skip
"""The errors for a 4xx status, whose body has the server's message."""
_WITH_A_RESPONSE = {*_WITH_A_JSON_BODY, "ServiceUnavailableError", "APIError"}

_NEW_ATTRIBUTES = {
    "http_status": "status_code",
    "headers": "response.headers",
    "json_body": "response.json()",
    "http_body": "response.text",
    "error": "body",
}
_MESSAGE_ATTRIBUTES = ("user_message", "_message")
_OLD_ATTRIBUTES = (*_NEW_ATTRIBUTES, *_MESSAGE_ATTRIBUTES, "organization")
_DISTINCTIVE_ATTRIBUTES = ("http_status", "json_body", "http_body", "user_message")
"""These suggest the SDK's error by their name alone. Any package's error may have `headers`."""
_FIELDS_OF_ERRORS = ("code", "param", "type")
_WHOLE_TEXT_NOTE = "this now has the status and the whole body, and not only the server's message"
_ANY_BODY_NOTE = "this fails if the body is not the API's own JSON, as a gateway's error may not be"


def rewrite(context: RuleContext) -> None:
    for node in context.code.nodes():
        read = as_access(node)
        if read and _reads_old_attribute(context.code, read):
            with context.block_on_refusal():
                if _is_read_from_sdk_error(context.facts, read):
                    _rewrite_attribute(context, read)


# Which error it is


def _possible_classes(facts: Facts, error: Node) -> set[str]:
    """Return the old classes that an error may have here, by `isinstance` or by its `except`."""
    code = facts.code
    for test in _isinstance_tests_around(code, error):
        if code.source(test.args[0].value) == code.source(error):
            return error_classes_in(facts, test.args[1].value)
    classes = set()
    for caught in _caught_types(code, error):
        classes |= error_classes_in(facts, caught)
    return classes or {OTHER_CLASS}


def _may_be_any_error(code: Code, error: Node) -> bool:
    """Whether nothing narrows an error's class, as under `except Exception as error`."""
    if _isinstance_tests_around(code, error):
        return False
    caught_types = _caught_types(code, error)
    for caught in caught_types:
        if caught is None or dotted_names(caught) in (["Exception"], ["BaseException"]):
            return True
    return not caught_types


def _caught_types(code: Code, error: Node) -> list[Node | None]:
    """Return the `X` of each `except X as error` that binds a name, and None for other bindings."""
    if not isinstance(error, cst.Name):
        return []
    caught_types: list[Node | None] = []
    for binding in code.reaching_bindings(error):
        handler = code.grandparent(binding)
        if isinstance(handler, (cst.ExceptHandler, cst.ExceptStarHandler)):
            caught_types.append(handler.type)
        else:
            caught_types.append(None)
    return caught_types


def _isinstance_tests_around(code: Code, node: Node) -> list[cst.Call]:
    """Return the `isinstance` calls that must have been true for a node to run."""
    tests = []
    for test, is_true in conditions(code, node):
        if is_true and isinstance(test, cst.Call) and callee_name(test) == "isinstance":
            tests.append(test)
    return tests


# Attributes


def _reads_old_attribute(code: Code, read: Access) -> bool:
    """Whether this is like `x.headers` or `getattr(x, "headers")`, whatever `x` may be."""
    if read.key not in _OLD_ATTRIBUTES or read.form not in ("attribute", "getattr", "has"):
        return False
    is_method_call = use_of(code, read.node).kind == "called"  # logger.error(...)
    return not is_method_call and not code.is_store(read.node)


def _is_read_from_sdk_error(facts: Facts, read: Access) -> bool:
    """Whether the attribute's owner is the SDK's error. Raise `CannotEdit` if that is unclear."""
    values = facts.values(read.receiver)
    is_distinctive = read.key in _DISTINCTIVE_ATTRIBUTES
    if CAUGHT not in values:
        is_untraced = any(isinstance(value, Unknown) for value in values)
        if is_untraced and is_distinctive and _file_imports_sdk(facts, read.node):
            raise CannotEdit(read.node, f"this may be an error, which has no `{read.key}` now")
        return False
    if _possible_classes(facts, read.receiver) != {OTHER_CLASS} or is_distinctive:
        return True
    if _may_be_any_error(facts.code, read.receiver):
        raise CannotEdit(read.node, f"if this is the SDK's error, it has no `{read.key}` now")
    return False


def _file_imports_sdk(facts: Facts, near: Node) -> bool:
    for node in facts.code.module(near).nodes:
        if isinstance(node, cst.ImportAlias) and paths_in_sdk(facts.values_bound_at(node)):
            return True
    return False


def _rewrite_attribute(context: RuleContext, read: Access) -> None:
    draft = context.draft
    classes = _possible_classes(context.facts, read.receiver)
    if read.key == "organization":
        raise CannotEdit(read.node, "errors have no `organization` now")
    if read.key == "http_status":
        _rewrite_status(context, read, classes)
        return
    if read.form != "attribute":
        raise CannotEdit(read.node, f"errors have no `{read.key}` now")
    if read.key in _MESSAGE_ATTRIBUTES:
        draft.replace(read.node, f"str({draft.quote(read.receiver)})")
        context.note(read.node, _WHOLE_TEXT_NOTE, "sdk-errors")
        return

    if not _can_read_new_attribute(context.code, read, classes):
        raise CannotEdit(read.node, f"not all of these errors have what `{read.key}` held")
    if read.key == "error" and _read_field_of_error(context, read):
        return
    draft.rename(read.key_node, _NEW_ATTRIBUTES[read.key])
    if read.key in ("error", "json_body"):
        context.note(read.node, _ANY_BODY_NOTE, "sdk-errors")
    if read.key == "error":
        _read_body_by_key(context, read.node)


def _read_field_of_error(context: RuleContext, read: Access) -> bool:
    """Turn `error.error.code` into `error.code`, which is there whatever the body was."""
    use = use_of(context.code, read.node)
    field = as_access(use.call or use.by)
    if field is None or field.key not in _FIELDS_OF_ERRORS or field.form == "has" or field.default:
        return False
    draft = context.draft
    draft.replace(field.node, f"{draft.quote_as_operand(read.receiver)}.{field.key}")
    return True


def _rewrite_status(context: RuleContext, read: Access, classes: set[str]) -> None:
    """An old error without a response had None for its status. A new one has no such attribute."""
    draft = context.draft
    if read.form == "attribute" and not classes <= _WITH_A_RESPONSE:
        text = f'getattr({draft.quote_as_operand(read.receiver)}, "status_code", None)'
        draft.replace(read.node, draft.match_quotes(read.node, text))
    else:
        draft.rename(read.key_node, "status_code")


def _can_read_new_attribute(code: Code, read: Access, classes: set[str]) -> bool:
    """Whether the new attribute works for every one of the classes for which the old code did."""
    if classes <= _WITH_A_JSON_BODY:
        return True
    if read.key in ("error", "json_body"):
        # An error with no body held None there, so `error.json_body["error"]` raised already.
        return isinstance(code.parent(read.node), (cst.Attribute, cst.Subscript))
    return classes <= _WITH_A_RESPONSE


def _read_body_by_key(context: RuleContext, body: Node) -> None:
    """Turn `error.error.message` into `error.body["message"]`, since that is a plain dict."""
    draft = context.draft
    parent = context.code.parent(body)
    if isinstance(parent, (cst.Assign, cst.Return)):
        raise CannotEdit(body, "this is a plain dict now; read its keys right here")
    if isinstance(parent, cst.Attribute) and use_of(context.code, parent).kind != "called":
        draft.replace(
            parent, draft.quote(body) + draft.match_quotes(parent, f'["{parent.attr.value}"]')
        )
