"""Chat Completions, with its legacy `function_call` form. Its members are those of `LoopDialect`.

This file writes requests, in which a tool is

    {"type": "function", "function": {"name": "add", "parameters": {...}}}

`messages.py` reads replies and writes results, and `stream.py` makes a stream whole.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..definitions import (
    allowed_tools,
    answer_format,
    check_tool_count,
    function_definition,
    name_and_description,
    offered_tools,
    request_body,
    user_message,
    with_namespace_note,
)
from ..plain import fields_of
from ..reply import Json, Request
from .messages import MAX_ID, final_text, read, reasoning_in, recognise, write_lone_call
from .stream import assembler_for

if TYPE_CHECKING:
    from ..._define.tool import Tool

__all__ = [
    "MAX_ID", "TITLE", "allowed_tools", "assembler_for", "call_ids", "choice", "definitions",
    "final_text", "offered_tools", "read", "reasoning_in", "recognise", "request", "unanswered_ids",
    "user_message", "write_lone_call",
]  # fmt: skip

TITLE = "Chat Completions"


def definitions(tools: Sequence[Tool]) -> list[Json]:
    return check_tool_count([_write_definition(tool) for tool in tools])


def _write_definition(tool: Tool) -> Json:
    free_text = tool.free_text
    if free_text is None:
        function = with_namespace_note(tool, function_definition(tool))
        return {"type": "function", "function": function}
    input_note = f"Input: {free_text.description}" if free_text.description else ""
    custom = with_namespace_note(tool, name_and_description(tool, input_note))
    if free_text.syntax:
        grammar = {"syntax": free_text.syntax, "definition": free_text.grammar}
        custom["format"] = {"type": "grammar", "grammar": grammar}
    return {"type": "custom", "custom": custom}


def choice(tool: Tool) -> Json:
    return _write_choice("custom" if tool.free_text else "function", tool.name)


def _write_choice(kind: str, name: str) -> Json:
    return {"type": kind, kind: {"name": name}}


def request(client: Any, request: Request) -> partial[Any]:
    options = {"stream_options": {"include_usage": True}, **request.options}
    tools = definitions(request.tools)
    body = request_body(request._replace(options=options), tools, _write_choice)
    if shape := answer_format(request):
        body["response_format"] = {"type": "json_schema", "json_schema": shape}
    messages = list(request.history)
    if request.instructions:
        messages.insert(0, {"role": "system", "content": request.instructions})
    return partial(client.chat.completions.create, messages=messages, **body)


def call_ids(history: Sequence[Any]) -> set[str]:
    found = (fields_of(message).get("tool_call_id") for message in history)
    return {call_id for call_id in found if isinstance(call_id, str)}


def unanswered_ids(history: Sequence[Any]) -> list[str]:
    waiting: list[str] = []
    for message in map(fields_of, history):
        if message.get("role") == "tool":
            waiting = [other for other in waiting if other != str(message.get("tool_call_id"))]
        elif isinstance(calls := message.get("tool_calls"), (list, tuple)):
            waiting += [str(fields_of(call).get("id")) for call in calls]
    return waiting
