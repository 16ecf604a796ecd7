"""Chat Completions: why the real API would refuse a request, and a scripted reply in its form."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._wire import chat
from .._wire.reply import Json
from ._checks import call_problems, choice_problems, custom_problems, offer_problems
from ._script import CREATED, AddressedCall, Reply, address_calls, cut_into_pieces

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
_USAGE = {
    "prompt_tokens": 10,
    "prompt_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "completion_tokens": 5,
    "completion_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 15,
}


def problems(body: Json, issued: set[str]) -> Iterator[str]:
    """Yield the reasons for a 400. The server takes back ids that it `issued`, however long."""
    tools = body.get("tools") or []
    if "functions" in body and "tools" in body:
        yield "functions and tools cannot be used together"
    if "tools" in body and not tools:
        yield "tools must not be empty"
    if not all(map(_is_nested_tool, tools)):
        yield 'each tool must have the form {"type": "function", "function": {...}}'
    functions = [tool["function"] for tool in tools if "function" in tool]
    for tool in tools:
        if "custom" in tool:
            grammar = tool["custom"].get("format", {}).get("grammar", {})
            yield from custom_problems(tool["custom"], grammar)
    yield from offer_problems(body, functions + (body.get("functions") or []))
    choice = body.get("tool_choice")
    if isinstance(choice, dict) and choice.get("type", "function") == "function":
        yield from choice_problems(choice.get("function", {}).get("name"), functions)
    yield from _history_problems(body.get("messages"), issued)


def _is_nested_tool(tool: Json) -> bool:
    return tool.get("type") in ("function", "custom") and tool["type"] in tool


def _history_problems(messages: Any, issued: set[str]) -> Iterator[str]:
    if not messages or not isinstance(messages, list):
        yield "messages must be a list that is not empty"
        return
    waiting: list[Any] = []
    seen: set[Any] = set()
    for position, message in enumerate(messages):
        where = f"messages[{position}]"
        role = message.get("role")
        if role not in _ROLES:
            yield f"{where}.role must be one of {', '.join(_ROLES)}"
        if role == "tool" and message.get("tool_call_id") in waiting:
            waiting.remove(message["tool_call_id"])
        elif role == "tool":
            yield f"{where} answers no preceding tool call"
        elif waiting:
            break
        yield from _content_problems(message, where)
        if message.get("tool_calls") == []:
            yield f"{where}.tool_calls must not be empty"
        for call in message.get("tool_calls") or ():
            waiting.append(call.get("id"))
            if call.get("type") not in ("function", "custom"):
                yield f"{where}.tool_calls[].type is missing"
            elif call["type"] == "function":
                max_id = len(call["id"]) if call.get("id") in issued else chat.MAX_ID
                yield from call_problems(call["function"], call.get("id"), max_id, seen, where)
    if waiting:
        yield f"the tool calls {waiting} must each be followed by a tool message"


def _content_problems(message: Json, where: str) -> Iterator[str]:
    role = message.get("role")
    content = message.get("content")
    says_more = any(message.get(key) for key in ("tool_calls", "function_call", "audio"))
    if content is None and (says_more or role == "function"):
        return
    if not isinstance(content, (str, list)):
        yield f"{where}.content must be a string or a list of parts"
    is_result_in_parts = role == "tool" and isinstance(content, list)
    if is_result_in_parts and any(part["type"] != "text" for part in message["content"]):
        yield f"{where} is a tool message, which takes only text"


# Replies


def write_reply(request: Json, reply: Reply, number: int) -> Json | list[Json]:
    """Return a completion or, if the request asks for a stream, its chunks."""
    message: Json = {"role": "assistant", "content": reply.text, "refusal": reply.refusal}
    calls = address_calls(request, reply, number)
    finish = "stop"
    if calls and request.get("functions"):
        finish = "function_call"
        message["function_call"] = {"name": calls[0].name, "arguments": calls[0].arguments}
    elif calls:
        finish = "tool_calls"
        message["tool_calls"] = [_write_call(call) for call in calls]
    choice = request.get("tool_choice") or request.get("function_call")
    if isinstance(choice, dict) and choice.get("type") != "allowed_tools":
        finish = "stop"  # as a forced call does
    end = {"index": 0, "finish_reason": reply.finish_reason or finish}
    head = {"id": f"chatcmpl-{number}", "created": CREATED, "model": request.get("model")}
    if not request.get("stream"):
        choices = [{**end, "message": message}]
        return {**head, "object": "chat.completion", "choices": choices, "usage": _USAGE}

    head["object"] = "chat.completion.chunk"
    chunks = []
    for delta in _write_deltas(message):
        chunks.append({**head, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]})
    chunks.append({**head, "choices": [{**end, "delta": {}}]})
    if (request.get("stream_options") or {}).get("include_usage"):
        chunks.append({**head, "choices": [], "usage": _USAGE})
    return chunks


def _write_call(call: AddressedCall) -> Json:
    if call.is_text:
        custom = {"name": call.name, "input": call.arguments}
        return {"id": call.id, "type": "custom", "custom": custom}
    function = {"name": call.name, "arguments": call.arguments}
    return {"id": call.id, "type": "function", "function": function}


def _write_deltas(message: Json) -> Iterator[Json]:
    opening: Json = {"role": "assistant", "content": None}  # which only the first delta has
    has_calls = "tool_calls" in message or "function_call" in message
    if message["content"] is not None or not has_calls:
        yield {**opening, "content": ""}
        opening = {}
    for key in ("content", "refusal"):
        for piece in cut_into_pieces(message[key]):
            yield {key: piece}
    if function := message.get("function_call"):
        yield {**opening, "function_call": {**function, "arguments": ""}}
        for piece in cut_into_pieces(function["arguments"]):
            yield {"function_call": {"arguments": piece}}
    for index, call in enumerate(message.get("tool_calls", ())):
        kind = call["type"]
        key = "input" if kind == "custom" else "arguments"
        first = {**call, "index": index, kind: {**call[kind], key: ""}}
        yield {**opening, "tool_calls": [first]}
        opening = {}
        for piece in cut_into_pieces(call[kind][key]):
            yield {"tool_calls": [{"index": index, kind: {key: piece}}]}
