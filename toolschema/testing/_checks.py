"""Why the real API would answer a Chat Completions request with a 400."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._wire import chat
from .._wire.functions import rules

Json = dict[str, Any]
_ROLES = ("system", "developer", "user", "assistant", "tool", "function")


def chat_problems(body: Json, issued: set[str]) -> Iterator[str]:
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


def offer_problems(body: Json, functions: list[Any]) -> Iterator[str]:
    if not body.get("tools"):
        yield from (
            f"{key} is only allowed with tools"
            for key in ("tool_choice", "parallel_tool_calls")
            if key in body
        )
    if body.get("parallel_tool_calls", True) is None:
        yield "parallel_tool_calls must not be null"
    yield from rules.list_problems(functions)
    for position, function in enumerate(functions):
        yield from (f"tools[{position}]: {problem}" for problem in rules.problems(function))


def custom_problems(custom: Json, grammar: Json) -> Iterator[str]:
    if not rules.is_legal_name(custom.get("name")):
        yield f"a custom tool has the illegal name {custom.get('name')!r}"
    is_grammar = grammar.get("syntax") in ("lark", "regex") and grammar.get("definition")
    if custom.get("format", {}).get("type", "text") != "text" and not is_grammar:
        yield f"the grammar of {custom.get('name')} needs a syntax and a definition"


def choice_problems(name: Any, functions: list[Any]) -> Iterator[str]:
    if name not in [function.get("name") for function in functions]:
        yield f"tool_choice must name one of the tools, not {name!r}"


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


def call_problems(
    function: Json, call_id: Any, max_id: int, seen: set[Any], where: str
) -> Iterator[str]:
    if not isinstance(call_id, str) or not 0 < len(call_id) <= max_id or call_id in seen:
        yield f"{where} needs a unique call id of at most {max_id} characters, not {call_id!r}"
    seen.add(call_id)
    if not rules.is_legal_name(function.get("name")):
        yield f"{where} has the illegal name {function.get('name')!r}"
    if not isinstance(function.get("arguments"), str):
        yield f"{where} must have its arguments as a string"
