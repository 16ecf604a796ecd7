"""What a Responses request carries."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..functions.definitions import function_of, heading, within_limit
from ..functions.requests import answer_format, request_body
from ..plain import fields
from ..reply import Json, Request
from .items import waiting_items

if TYPE_CHECKING:
    from ..._define.tool import Tool

MAX_ID = 64


def definitions(tools: Sequence[Tool]) -> list[Json]:
    found: list[Json] = []
    members: dict[str, list[Json]] = {}
    for tool in tools:
        if (group := tool.group) is None:
            found.append(_offered(tool))
            continue
        if group.name not in members:
            head = {"type": "namespace", "name": group.name, "description": group.description}
            found.append({**head, "tools": members.setdefault(group.name, [])})
        deferral = {"defer_loading": True} if group.defer else {}
        members[group.name].append({**_offered(tool), "name": tool.name_in_group, **deferral})
    if any(tool.group and tool.group.defer for tool in tools):
        found.append({"type": "tool_search"})
    return within_limit(found)


def _offered(tool: Tool) -> Json:
    if (text := tool.free_text) is None:
        function = function_of(tool)
        function.setdefault("strict", False)  # left out, it would make optional properties required
        return {"type": "function", **function}
    custom = {"type": "custom", **heading(tool, text.description and f"Input: {text.description}")}
    if text.syntax:
        custom["format"] = {"type": "grammar", "syntax": text.syntax, "definition": text.grammar}
    return custom


def choice(tool: Tool) -> Json:
    return forcing("custom" if tool.free_text else "function", tool.name)


def forcing(kind: str, name: str) -> Json:
    return {"type": kind, "name": name}


def request(client: Any, request: Request) -> partial[Any]:
    tools = definitions(request.tools)
    if any(fields(own).get("type") == "tool_search" for own in request.options.get("tools") or ()):
        tools = [offered for offered in tools if offered["type"] != "tool_search"]
    body = request_body(request, tools, forcing)
    if request.instructions:
        body["instructions"] = request.instructions
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = {**body.get("reasoning", {}), "effort": effort}
    if shape := answer_format(request):
        body["text"] = {**(body.get("text") or {}), "format": {"type": "json_schema", **shape}}
    return partial(client.responses.create, input=request.history, **body)


def call_ids(history: Sequence[Any]) -> set[str]:
    found = (fields(item).get("call_id") for item in history)
    return {call_id for call_id in found if isinstance(call_id, str)}


def unanswered(history: Sequence[Any]) -> list[str]:
    waiting = waiting_items(history).items()
    # An async call may be answered in any later request.
    return [key for key, item in waiting if not (item.get("async") or item.get("async_"))]
