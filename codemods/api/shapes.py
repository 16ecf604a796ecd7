"""Tell the tracer which calls ask for a chat completion, and what the parts of a reply are.

    reply = client.chat.completions.create(...)    # a `Part` of the kind "reply"
    reply.choices[0].message                       # "choices", then "choice", then "message"
    reply.choices[0].message.function_call.name    # "call", then "name"
    requests.post(url, json=body)                  # "http", and its `.json()` is a "reply"

A `Part` also has a style, which says how it is read:

    "object"     reply.choices
    "dict"       reply["choices"]
    "either"     both ways, as in the 0.x SDK and LiteLLM
    "shallow"    a dict whose values are objects, as `dict(reply)` is
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import libcst as cst

from ..python.syntax import DUMPS_TO_DICT, keyword_argument, literal_value
from ..python.values import Const, Part, Partial, Text, Unknown, Value

ClientKind = Literal["sdk", "old-sdk", "litellm", "http", "helper", "responses"]
"""What sends a request. A helper is a relative of the SDK's `create`, such as `parse`."""

CHANGING_KINDS = ("http", "reply", "choices", "choice", "message", "delta", "finish")
"""The parts that look different once a request sends `tools`."""
MESSAGE_KINDS = ("message", "delta")
"""The parts that may hold a call: a whole message, and a streamed piece of one."""
HTTP_TEXT = ("text", "content", "read", "aread", "iter_lines", "aiter_lines")
"""The members of an HTTP response that give its body as text."""
TO_TEXT = ("json", "to_json", "model_dump_json")
"""The methods that make JSON text of a part."""

# The kind of part that each field holds, by the kind of its owner and its name.
_FIELD_KINDS = {
    ("reply", "choices"): "choices",
    ("choice", "message"): "message",
    ("choice", "delta"): "delta",
    ("choice", "finish_reason"): "finish",
    ("message", "function_call"): "call",
    ("delta", "function_call"): "call",
    ("message", "tool_calls"): "tool_calls",
    ("delta", "tool_calls"): "tool_calls",
    ("tool_call", "function"): "call",
    ("call", "name"): "name",
    ("call", "arguments"): "arguments",
}
# A streamed reply's items are chunks, which have the shape of a reply.
_ITEM_KINDS = {"reply": "reply", "choices": "choice", "tool_calls": "tool_call"}
_STRING_KINDS = ("finish", "name", "arguments")
_CONVERTIBLE_KINDS = (*CHANGING_KINDS, "call", "tool_calls", "tool_call")
_REPLY_STYLES = {
    "sdk": "object",
    "helper": "object",
    "old-sdk": "either",
    "litellm": "either",
    "http": "dict",
}
# `client.chat.completions.with_raw_response.create` sends what `create` does.
_WRAPPER_NAMES = ("with_raw_response", "old_replies")
_HTTP_FUNCTIONS = ("post", "request", "stream", "urlopen", "getresponse")
_MAX_NOTABLE_LENGTH = 500
# The words that change, pieces of an address, API versions, and the models that refuse a key.
_NOTABLE = re.compile(
    r"function|function_call|functions|\S*/[a-z]\S*|20\d\d-\d\d-\d\d\S*|o[134](-.*)?"
)


def client_kind_of(callee: Unknown) -> ClientKind | None:
    """Return what kind of client a function belongs to, or None if it cannot send a request."""
    if not isinstance(callee.path[-1], str):  # the result of a call, as `create(...)` is
        return None
    names = tuple(name for name in callee.names if name not in _WRAPPER_NAMES)
    if not names:
        return None
    function = names[-1]
    if names[0] == "litellm" and re.fullmatch(r"a?completion(_with_retries)?", function):
        return "litellm"
    if names[-2:] in (("ChatCompletion", "create"), ("ChatCompletion", "acreate")):
        return "old-sdk"
    if names[-3:] == ("chat", "completions", "create"):
        return "sdk"
    if function in ("create", "parse", "stream") and {"chat", "completions"} <= set(names[-4:]):
        return "helper"

    # A project may have a `post` of its own, so it must first be clear that this is not one.
    if callee.root == "" or isinstance(callee.root, Path):
        return None
    is_urllib_opener = names[0] == "urllib" and function == "open"
    if function in _HTTP_FUNCTIONS or is_urllib_opener:
        return "http"
    return None


def _gives_old_replies(adapter: Partial) -> bool:
    """Whether this is `old_replies(create)` or `bridge(create, old_replies=True)`."""
    option = keyword_argument(adapter.node, "old_replies")
    is_turned_on = option is not None and literal_value(option) is not False
    return adapter.adapter == "old_replies" or is_turned_on


class ChatCompletions:
    """The tracer's `Library` for the Chat Completions API."""

    packages = frozenset(
        {"openai", "litellm", "requests", "httpx", "aiohttp", "streamlit", "toolschema"}
    )
    adapters: frozenset[tuple[str, ...]] = frozenset(
        {("toolschema", "bridge"), ("toolschema", "old_replies")}
    )

    def adapted(self, callee: Unknown, adapters: Sequence[Partial]) -> Unknown:
        """Return the function that a callee passes for behind toolschema's adapters.

        `bridge(client.responses.create)` is used as `client.chat.completions.create` is.
        A wrapper that gives old replies is marked in the path, for `result` to see.
        """
        path = callee.path
        adapter_names = {partial.adapter for partial in adapters}
        if "bridge" in adapter_names and path[-2:] == ("responses", "create"):
            path = (*path[:-2], "chat", "completions", "create")
        if any(map(_gives_old_replies, adapters)):
            path = (*path[:-1], "old_replies", path[-1])
        return Unknown(path)

    def is_notable(self, text: str) -> bool:
        return len(text) < _MAX_NOTABLE_LENGTH and bool(_NOTABLE.fullmatch(text))

    def result(self, callee: Unknown, call: cst.Call) -> Part | None:
        """Return what a call gives back, if it is a request."""
        client = client_kind_of(callee)
        if client is None:
            return None
        style = _REPLY_STYLES[client]
        if "old_replies" in callee.names:
            style = "either"
        if client == "http" or "with_raw_response" in callee.names:
            return Part(call, "http", style)
        return Part(call, "reply", style)

    def member(self, part: Part, name: str) -> Value:
        """Return the value of `part.name` or `part["name"]`."""
        if part.kind == "http" and name in HTTP_TEXT:
            return Text(part.with_kind("reply"))
        kind = _FIELD_KINDS.get((part.kind, name))
        if kind:
            if part.style == "shallow":
                return part.with_kind(kind, "object")
            return part.with_kind(kind)
        if part.kind == "tool_call" and name == "type":
            return Const("function")
        if part.kind in MESSAGE_KINDS and name == "role":
            return Const("assistant")
        return Unknown((part.origin, name))

    def method(self, part: Part, name: str) -> Value:
        """Return the value of `part.name()`."""
        if part.kind == "http" and name == "json":
            return part.with_kind("reply", "dict")
        if part.kind == "http" and name == "parse":
            return part.with_kind("reply", "object")
        if name in DUMPS_TO_DICT:
            return part.with_kind(part.kind, "dict")
        if name in ("copy", "model_copy", "keys", "raise_for_status"):
            return part
        if name in TO_TEXT or part.kind in _STRING_KINDS:
            return Text(part)
        return self.member(part, name)

    def item(self, part: Part) -> Value:
        """Return the value of `part[0]`, or of `x` in `for x in part`."""
        if part.kind in _ITEM_KINDS:
            return part.with_kind(_ITEM_KINDS[part.kind])
        if part.kind == "http":  # the lines of its body
            return Text(part.with_kind("reply"))
        return Text(part)

    def converted(self, part: Part, how: Literal["json", "dict"]) -> Value:
        """Return a part as it is after `json.loads` of its text, or after `dict(part)`."""
        if part.kind not in _CONVERTIBLE_KINDS:
            return Unknown((part.origin, part.kind))
        kind = "reply" if part.kind == "http" else part.kind
        if how == "dict" and part.style in ("object", "shallow"):
            return part.with_kind(kind, "shallow")
        return part.with_kind(kind, "dict")
