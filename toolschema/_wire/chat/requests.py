"""What a Chat Completions request carries."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..functions.definitions import function_of, heading, ungrouped, within_limit
from ..functions.requests import answer_format, request_body
from ..plain import fields
from ..reply import Json, Request

if TYPE_CHECKING:
    from ..._define.tool import Tool

MAX_ID = 40
"""The longest call id that OpenAI takes. Other servers issue longer ones, and want them back."""


def definition(function: Json) -> Json:
    return {"type": "function", "function": function}


def definitions(tools: Sequence[Tool]) -> list[Json]:
    return within_limit([_offered(tool) for tool in tools])


def _offered(tool: Tool) -> Json:
    if (text := tool.free_text) is None:
        return definition(ungrouped(tool, function_of(tool)))
    custom = ungrouped(tool, heading(tool, text.description and f"Input: {text.description}"))
    if text.syntax:
        grammar = {"syntax": text.syntax, "definition": text.grammar}
        custom["format"] = {"type": "grammar", "grammar": grammar}
    return {"type": "custom", "custom": custom}


def choice(tool: Tool) -> Json:
    return forcing("custom" if tool.free_text else "function", tool.name)


def forcing(kind: str, name: str) -> Json:
    return {"type": kind, kind: {"name": name}}


def request(client: Any, request: Request) -> partial[Any]:
    options = {"stream_options": {"include_usage": True}, **request.options}
    body = request_body(request._replace(options=options), definitions(request.tools), forcing)
    if shape := answer_format(request):
        body["response_format"] = {"type": "json_schema", "json_schema": shape}
    system = [{"role": "system", "content": request.instructions}] if request.instructions else []
    return partial(client.chat.completions.create, messages=system + request.history, **body)


def call_ids(history: Sequence[Any]) -> set[str]:
    found = (fields(message).get("tool_call_id") for message in history)
    return {call_id for call_id in found if isinstance(call_id, str)}


def unanswered(history: Sequence[Any]) -> list[str]:
    waiting: list[str] = []
    for message in map(fields, history):
        if message.get("role") == "tool":
            waiting = [other for other in waiting if other != str(message.get("tool_call_id"))]
        elif isinstance(calls := message.get("tool_calls"), (list, tuple)):
            waiting += [str(fields(call).get("id")) for call in calls]
    return waiting
