"""What Chat Completions and the Responses API both refuse."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._wire.functions import rules
from .._wire.reply import Json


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


def answer_format(body: Json) -> Json:
    """Return the form in which a request wants its answer, flat as on Responses."""
    if shape := body.get("response_format"):
        return {"type": shape.get("type"), **(shape.get("json_schema") or {})}
    return (body.get("text") or {}).get("format") or {}


def format_problems(body: Json) -> Iterator[str]:
    shape = answer_format(body)
    is_unmentioned = "messages" in body and "json" not in json.dumps(body["messages"]).lower()
    if shape.get("type") == "json_object" and is_unmentioned:
        yield "json_object needs the word 'json' in the messages"
    if shape.get("type") == "json_schema":
        # A strict schema has the rules of a strict function's parameters.
        as_function = {"name": shape.get("name")}
        if shape.get("strict"):
            as_function |= {"strict": True, "parameters": shape.get("schema") or {}}
        for problem in rules.problems(as_function):
            yield f"the answer's json_schema: {problem}"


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
