"""Make an upload something that the new SDK takes: bytes, a binary file, a path or a tuple.

    file=open(path)        ->  file=open(path, "rb")
    file=temporary         ->  file=(temporary.name, temporary.read())    # a NamedTemporaryFile
    file="some text"       ->  file="some text".encode()

0.x took anything with a `read` method, and any string.
"""

from typing import Literal

import libcst as cst

from ...python.effects import can_repeat
from ...python.facts import Facts
from ...python.syntax import Node, callee_name, keyword_argument, string_value
from ...python.values import NONE, Unknown, Value, is_text
from .context import RuleContext
from .requests import Request

_Kind = Literal["accepted", "text", "text file", "wrapper", "text wrapper", "unknown"]

_UPLOAD_KEYWORDS = ("file", "image", "mask")
_OPENERS = (("builtins", "open"), ("io", "open"))
_GIVE_BYTES = ("BytesIO", "read_bytes", "encode")
_NOTE = "an upload must now be bytes, a binary file, a path, or a tuple of a name and bytes"


def rewrite(context: RuleContext, requests: list[Request]) -> None:
    for request in requests:
        for upload in _find_uploads(context.facts, request):
            with context.block_on_refusal():
                _rewrite_upload(context, upload)


def _find_uploads(facts: Facts, request: Request) -> list[Node]:
    uploads: list[Node] = []
    for entry in facts.entries([request.body]):
        if entry.key in _UPLOAD_KEYWORDS and entry.key in request.endpoint.keywords.split():
            uploads.append(entry.value)
    positional = [given.arg for given in request.targets[0].args if given.is_positional]
    for name, arg in zip(request.endpoint.positional.split(), positional, strict=False):
        if arg and name in _UPLOAD_KEYWORDS:
            uploads.append(arg.value)
    return uploads


def _rewrite_upload(context: RuleContext, upload: Node) -> None:
    facts, draft = context.facts, context.draft
    kinds = {_kind_of(facts, value) for value in facts.values(upload)}
    if kinds == {"accepted"} or callee_name(upload) in _GIVE_BYTES:
        return
    if kinds == {"text"} and not _is_certainly_text(facts, upload):
        context.note(upload, _NOTE)
    elif kinds == {"text"}:
        draft.replace(upload, f"{draft.quote_as_operand(upload)}.encode()")
    elif kinds == {"text file"} and isinstance(upload, cst.Call) and _has_only_a_path(upload):
        if len(upload.args) == 1:
            draft.add_argument(upload, draft.match_quotes(upload, '"rb"'))
        else:
            draft.rename(upload.args[1].value, "rb")
    elif kinds in ({"text file"}, {"wrapper"}, {"text wrapper"}) and can_repeat(facts, upload):
        file = draft.original(upload)
        encode = "" if kinds == {"wrapper"} else ".encode()"
        draft.replace(upload, f"({file}.name, {file}.read(){encode})")
    elif kinds <= {"accepted", "unknown"}:
        context.note(upload, _NOTE)
    else:
        context.block(upload, _NOTE)


def _is_certainly_text(facts: Facts, upload: Node) -> bool:
    """To the tracer, `text.encode()` is text too. So look at how the value is made."""
    code = facts.code
    if isinstance(upload, cst.Name):
        statements = [code.small_statement(name) for name in code.reaching_bindings(upload)]
        if len(statements) != 1 or not isinstance(statements[0], cst.Assign):
            return False
        upload = statements[0].value
    if isinstance(upload, cst.Call) and isinstance(upload.func, cst.Attribute):
        is_joined = callee_name(upload) == "join" and string_value(upload.func.value) is not None
        return is_joined or list(facts.values(upload.func)) == [Unknown(("json", "dumps"))]
    return string_value(upload) is not None or isinstance(upload, cst.FormattedString)


def _has_only_a_path(call: cst.Call) -> bool:
    """Whether this is `open(path)` or `open(path, "r")`."""
    if not isinstance(call.func, cst.Name) or call.func.value != "open":
        return False
    if not call.args or any(arg.star for arg in call.args) or call.args[0].keyword:
        return False
    return [string_value(arg.value) for arg in call.args[1:]] in ([], ["r"], ["rt"])


def _kind_of(facts: Facts, value: Value) -> _Kind:
    if value == NONE:
        return "accepted"
    if is_text(value):
        return "text"
    if not isinstance(value, Unknown) or not isinstance(call := value.path[-1], cst.Call):
        return "unknown"
    if callee_name(call) in _GIVE_BYTES:
        return "accepted"
    if value.path[:-1] == ("tempfile", "NamedTemporaryFile"):
        is_binary = _is_binary(facts, call, position=0, default=True)
        if is_binary is not None:
            return "wrapper" if is_binary else "text wrapper"
    if value.path[:-1] in _OPENERS:
        is_binary = _is_binary(facts, call, position=1, default=False)
        if is_binary is not None:
            return "accepted" if is_binary else "text file"
    return "unknown"


def _is_binary(facts: Facts, call: cst.Call, *, position: int, default: bool) -> bool | None:
    """Return whether the file that a call opens is binary, or None if its mode is not seen."""
    mode = keyword_argument(call, "mode")
    if mode is None and position < len(call.args) and not call.args[position].keyword:
        mode = call.args[position].value
    if mode is None:
        return default
    modes = {"b" in text for text in facts.strings(mode)}
    return modes.pop() if len(modes) == 1 else None
