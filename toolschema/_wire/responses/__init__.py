"""The Responses API. Its members are those of `LoopDialect`.

This file writes requests, in which a tool is

    {"type": "function", "name": "add", "parameters": {...}}

`items.py` reads replies and writes results, and `stream.py` makes a stream whole.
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
)
from ..plain import fields_of
from ..reply import Json, Request
from .items import MAX_ID, final_text, find_waiting_items, read, reasoning_in, recognise
from .stream import assembler_for

if TYPE_CHECKING:
    from ..._define.tool import Tool

__all__ = [
    "MAX_ID", "TITLE", "allowed_tools", "assembler_for", "call_ids", "choice", "definitions",
    "final_text", "offered_tools", "read", "reasoning_in", "recognise", "request", "unanswered_ids",
    "user_message",
]  # fmt: skip

TITLE = "Responses API"


def definitions(tools: Sequence[Tool]) -> list[Json]:
    found: list[Json] = []
    namespaces: dict[str, Json] = {}
    for tool in tools:
        definition = _write_definition(tool)
        group = tool.group
        if group is None:
            found.append(definition)
            continue
        if group.name not in namespaces:
            namespaces[group.name] = {
                "type": "namespace",
                "name": group.name,
                "description": group.description,
                "tools": [],
            }
            found.append(namespaces[group.name])
        definition["name"] = tool.name_in_group
        if group.defer:
            definition["defer_loading"] = True
        namespaces[group.name]["tools"].append(definition)
    if any(tool.group and tool.group.defer for tool in tools):
        found.append({"type": "tool_search"})
    return check_tool_count(found)


def _write_definition(tool: Tool) -> Json:
    free_text = tool.free_text
    if free_text is None:
        function = function_definition(tool)
        function.setdefault("strict", False)  # left out, it would make optional properties required
        return {"type": "function", **function}
    input_note = f"Input: {free_text.description}" if free_text.description else ""
    custom = {"type": "custom", **name_and_description(tool, input_note)}
    if free_text.syntax:
        grammar = {"syntax": free_text.syntax, "definition": free_text.grammar}
        custom["format"] = {"type": "grammar", **grammar}
    return custom


def choice(tool: Tool) -> Json:
    return _write_choice("custom" if tool.free_text else "function", tool.name)


def _write_choice(kind: str, name: str) -> Json:
    return {"type": kind, "name": name}


def request(client: Any, request: Request) -> partial[Any]:
    tools = definitions(request.tools)
    hosted_tools = request.options.get("tools") or ()
    if any(fields_of(tool).get("type") == "tool_search" for tool in hosted_tools):
        tools = [tool for tool in tools if tool["type"] != "tool_search"]  # the user's own wins
    body = request_body(request, tools, _write_choice)
    if request.instructions:
        body["instructions"] = request.instructions
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = {**body.get("reasoning", {}), "effort": effort}
    if shape := answer_format(request):
        body["text"] = {**(body.get("text") or {}), "format": {"type": "json_schema", **shape}}
    return partial(client.responses.create, input=request.history, **body)


def call_ids(history: Sequence[Any]) -> set[str]:
    found = (fields_of(item).get("call_id") for item in history)
    return {call_id for call_id in found if isinstance(call_id, str)}


def unanswered_ids(history: Sequence[Any]) -> list[str]:
    waiting = find_waiting_items(history).items()
    # An async call may be answered in any later request.
    return [key for key, item in waiting if not (item.get("async") or item.get("async_"))]
