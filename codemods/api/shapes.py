"""The calls that ask for a chat completion and the pieces of a reply, as the tracer is told them.

A `Part`'s style says how it is read: as an object, as a dict, as either (the 0.x SDK and
LiteLLM), or as a shallow dict of objects.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import libcst as cst

from ..python.syntax import DUMPS_TO_DICT
from ..python.values import Const, Part, Partial, Text, Unknown, Value

ClientKind = Literal["sdk", "old-sdk", "litellm", "http", "helper", "responses"]

CHANGING = ("http", "reply", "choices", "choice", "message", "delta", "finish")
"""The parts that look different once a request sends `tools`."""
MESSAGES = ("message", "delta")
HTTP_TEXT = ("text", "content", "read", "aread", "iter_lines", "aiter_lines")
TO_TEXT = ("json", "to_json", "model_dump_json")

_FIELDS = {
    ("reply", "choices"): "choices",
    ("choice", "message"): "message",
    ("choice", "delta"): "delta",
    ("choice", "finish_reason"): "finish",
    **{(holder, "function_call"): "call" for holder in MESSAGES},
    **{(holder, "tool_calls"): "tool_calls" for holder in MESSAGES},
    ("tool_call", "function"): "call",
    ("call", "name"): "name",
    ("call", "arguments"): "arguments",
}
# A streamed reply's items are chunks, which have the shape of a reply.
_ITEMS = {"reply": "reply", "choices": "choice", "tool_calls": "tool_call"}
_STYLES = {"sdk": "object", "helper": "object", "old-sdk": "either", "litellm": "either"}
_ON_THE_WAY = ("with_raw_response", "old_replies")
_HTTP_FUNCTIONS = ("post", "request", "stream", "urlopen", "getresponse")
# The words that change, pieces of an address, API versions, and the models that refuse a key.
_NOTABLE = re.compile(
    r"function|function_call|functions|\S*/[a-z]\S*|20\d\d-\d\d-\d\d\S*|o[134](-.*)?"
)


def client_kind_of(callee: Unknown) -> ClientKind | None:
    names = tuple(name for name in callee.names if name not in _ON_THE_WAY)
    if not isinstance(callee.path[-1], str) or not names:
        return None
    if names[0] == "litellm" and re.fullmatch(r"a?completion(_with_retries)?", names[-1]):
        return "litellm"
    if names[-2:] in (("ChatCompletion", "create"), ("ChatCompletion", "acreate")):
        return "old-sdk"
    if names[-3:] == ("chat", "completions", "create"):
        return "sdk"
    if names[-1] in ("create", "parse", "stream") and {"chat", "completions"} <= {*names[-4:]}:
        return "helper"
    # Projects have functions by these names too, so it must first be clear that this is not one.
    is_resolved = callee.root != "" and not isinstance(callee.root, Path)
    is_opener = names[0] == "urllib" and names[-1] == "open"
    return "http" if is_resolved and (names[-1] in _HTTP_FUNCTIONS or is_opener) else None


class ChatCompletions:
    packages = frozenset(
        {"openai", "litellm", "requests", "httpx", "aiohttp", "streamlit", "toolschema"}
    )
    adapters: frozenset[tuple[str, ...]] = frozenset(
        {("toolschema", "bridge"), ("toolschema", "old_replies")}
    )

    def adapted(self, callee: Unknown, adapters: Sequence[Partial]) -> Unknown:
        path, names = callee.path, {each.adapter for each in adapters}
        if "bridge" in names and path[-2:] == ("responses", "create"):
            path = (*path[:-2], "chat", "completions", "create")
        return Unknown((*path[:-1], "old_replies", path[-1]) if "old_replies" in names else path)

    def is_notable(self, text: str) -> bool:
        return len(text) < 500 and bool(_NOTABLE.fullmatch(text))

    def result(self, callee: Unknown, call: cst.Call) -> Part | None:
        if (client := client_kind_of(callee)) is None:
            return None
        is_raw = client == "http" or "with_raw_response" in callee.names
        style = "either" if "old_replies" in callee.names else _STYLES.get(client, "dict")
        return Part(call, "http" if is_raw else "reply", style)

    def member(self, part: Part, name: str) -> Value:
        if part.kind == "http" and name in HTTP_TEXT:
            return Text(part.to("reply"))
        if kind := _FIELDS.get((part.kind, name)):
            return part.to(kind, "object" if part.style == "shallow" else None)
        if (part.kind, name) == ("tool_call", "type"):
            return Const("function")
        is_role = part.kind in MESSAGES and name == "role"
        return Const("assistant") if is_role else Unknown((part.origin, name))

    def method(self, part: Part, name: str) -> Value:
        if part.kind == "http" and name in ("json", "parse"):
            return part.to("reply", "dict" if name == "json" else "object")
        if name in DUMPS_TO_DICT:
            return part.to(part.kind, "dict")
        if name in ("copy", "model_copy", "keys", "raise_for_status"):
            return part
        is_text = name in TO_TEXT or part.kind in ("finish", "name", "arguments")
        return Text(part) if is_text else self.member(part, name)

    def item(self, part: Part) -> Value:
        if part.kind in _ITEMS:
            return part.to(_ITEMS[part.kind])
        return Text(part.to("reply") if part.kind == "http" else part)

    def converted(self, part: Part, how: Literal["json", "dict"]) -> Value:
        if part.kind not in (*CHANGING, "call", "tool_calls", "tool_call"):
            return Unknown((part.origin, part.kind))
        is_shallow = how == "dict" and part.style in ("object", "shallow")
        return part.to(
            "reply" if part.kind == "http" else part.kind, "shallow" if is_shallow else "dict"
        )
