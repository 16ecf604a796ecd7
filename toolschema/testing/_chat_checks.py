"""Why the real API would answer a Chat Completions request with a 400."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._wire import chat
from .._wire.reply import Json
from ._checks import call_problems, choice_problems, custom_problems, offer_problems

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
