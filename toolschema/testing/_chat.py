"""A scripted reply as Chat Completions sends it: one object, or a list of chunks."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._wire import chat
from .._wire.reply import Json
from ._checks import call_problems, choice_problems, custom_problems, offer_problems
from ._script import CREATED, Reply, addressed, pieces

_USAGE = {
    "prompt_tokens": 10,
    "prompt_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "completion_tokens": 5,
    "completion_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 15,
}


def completion(request: Json, reply: Reply, number: int) -> Json | list[Json]:
    message: Json = {"role": "assistant", "content": reply.text, "refusal": reply.refusal}
    calls = addressed(request, reply, number)
    functions = [{"name": call.name, "arguments": call.arguments} for call in calls]
    finish = "stop"
    if functions and request.get("functions"):
        finish, message["function_call"] = "function_call", functions[0]
    elif functions:
        finish = "tool_calls"
        message["tool_calls"] = [
            {
                "id": call.id,
                "type": "custom",
                "custom": {"name": call.name, "input": call.arguments},
            }
            if call.is_text
            else {"id": call.id, "type": "function", "function": function}
            for call, function in zip(calls, functions, strict=True)
        ]
    choice = request.get("tool_choice") or request.get("function_call")
    if isinstance(choice, dict) and choice.get("type") != "allowed_tools":
        finish = "stop"  # as a forced call does
    end = {"index": 0, "finish_reason": reply.finish_reason or finish}
    head = {"id": f"chatcmpl-{number}", "created": CREATED, "model": request.get("model")}
    if not request.get("stream"):
        return {
            **head,
            "object": "chat.completion",
            "choices": [{**end, "message": message}],
            "usage": _USAGE,
        }

    head["object"] = "chat.completion.chunk"
    choices = [{"index": 0, "delta": delta, "finish_reason": None} for delta in _deltas(message)]
    chunks = [{**head, "choices": [choice]} for choice in [*choices, {**end, "delta": {}}]]
    wants_usage = (request.get("stream_options") or {}).get("include_usage")
    return [*chunks, {**head, "choices": [], "usage": _USAGE}] if wants_usage else chunks


def _deltas(message: Json) -> Iterator[Json]:
    opening: Json = {"role": "assistant", "content": None}
    if message["content"] is not None or not message.keys() & {"tool_calls", "function_call"}:
        yield {**opening, "content": ""}
        opening = {}
    for key in ("content", "refusal"):
        yield from ({key: piece} for piece in pieces(message[key]))
    if function := message.get("function_call"):
        yield {**opening, "function_call": {**function, "arguments": ""}}
        yield from ({"function_call": {"arguments": p}} for p in pieces(function["arguments"]))
    for index, call in enumerate(message.get("tool_calls", ())):
        kind, key = call["type"], "input" if "custom" in call else "arguments"
        first = {**call, "index": index, kind: {**call[kind], key: ""}}
        yield {**opening, "tool_calls": [first]}
        opening = {}
        for piece in pieces(call[kind][key]):
            yield {"tool_calls": [{"index": index, kind: {key: piece}}]}


# Why the real API would answer a Chat Completions request with a 400.

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def problems(body: Json, issued: set[str]) -> Iterator[str]:
    """A server takes back the call ids that it has `issued`, however long they are."""
    tools = body.get("tools") or []
    if "functions" in body and "tools" in body:
        yield "functions and tools cannot be used together"
    if "tools" in body and not tools:
        yield "tools must not be empty"
    if any(
        tool.get("type") not in ("function", "custom") or tool["type"] not in tool for tool in tools
    ):
        yield 'each tool must have the form {"type": "function", "function": {...}}'
    functions = [tool["function"] for tool in tools if "function" in tool]
    for custom in (tool["custom"] for tool in tools if "custom" in tool):
        yield from custom_problems(custom, custom.get("format", {}).get("grammar", {}))
    yield from offer_problems(body, functions + (body.get("functions") or []))
    if (
        isinstance(choice := body.get("tool_choice"), dict)
        and choice.get("type", "function") == "function"
    ):
        yield from choice_problems(choice.get("function", {}).get("name"), functions)
    yield from _message_problems(body.get("messages"), issued)


def _message_problems(messages: Any, issued: set[str]) -> Iterator[str]:
    if not messages or not isinstance(messages, list):
        yield "messages must be a list that is not empty"
        return
    waiting: list[Any] = []
    seen: set[Any] = set()
    for position, message in enumerate(messages):
        where, role, calls = f"messages[{position}]", message.get("role"), message.get("tool_calls")
        if role not in _ROLES:
            yield f"{where}.role must be one of {', '.join(_ROLES)}"
        if role == "tool" and message.get("tool_call_id") in waiting:
            waiting.remove(message["tool_call_id"])
        elif role == "tool":
            yield f"{where} answers no preceding tool call"
        elif waiting:
            break
        may_be_null = (
            calls or message.get("function_call") or message.get("audio") or role == "function"
        )
        if not isinstance(content := message.get("content"), (str, list)) and not (
            may_be_null and content is None
        ):
            yield f"{where}.content must be a string or a list of parts"
        if (
            role == "tool"
            and isinstance(content, list)
            and any(p["type"] != "text" for p in content)
        ):
            yield f"{where} is a tool message, which takes only text"
        if calls == []:
            yield f"{where}.tool_calls must not be empty"
        for call in calls or ():
            waiting.append(call.get("id"))
            if call.get("type") not in ("function", "custom"):
                yield f"{where}.tool_calls[].type is missing"
            elif call["type"] == "function":
                max_id = len(call["id"]) if call.get("id") in issued else chat.MAX_ID
                yield from call_problems(call["function"], call.get("id"), max_id, seen, where)
    if waiting:
        yield f"the tool calls {waiting} must each be followed by a tool message"
