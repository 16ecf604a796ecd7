"""Why the real API would refuse a Responses request, given the responses that came before it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._wire import responses
from .._wire.functions import rules
from .._wire.reply import Json
from ._addressing import offers
from ._checks import call_problems, choice_problems, custom_problems, offer_problems

_CHAT_KEYS = (
    "messages", "functions", "function_call", "max_tokens", "max_completion_tokens", "n", "stop",
    "seed", "logit_bias", "logprobs", "response_format", "reasoning_effort", "verbosity",
)  # fmt: skip
_ROLES = ("system", "developer", "user", "assistant")
_INPUT_PARTS = ("input_text", "input_image", "input_file", "input_audio")
_OUTPUT_PARTS = ("output_text", "refusal")
_RESULTS = ("function_call_output", "custom_tool_call_output")


class Past:
    """What the server has sent, which decides what it takes back."""

    def __init__(self) -> None:
        self.calls: dict[str, list[str]] = {}
        """The unanswered calls of each response and conversation."""
        self.issued: set[str] = set()
        """The call ids that the script chose, on either API."""
        self.namespace_of: dict[Any, str] = {}
        self.reasoning_of: dict[str, str] = {}
        self.follower_of: dict[str, str] = {}

    def add(self, body: Json, response: Json) -> None:
        output = response["output"]
        call_ids = [item["call_id"] for item in output if "call_id" in item]
        self.calls[response["id"]] = call_ids
        self.namespace_of |= {i["call_id"]: i["namespace"] for i in output if "namespace" in i}
        if conversation := _conversation(body):
            self.calls[conversation] = call_ids
        if len(output) > 1 and output[0]["type"] == "reasoning":
            self.follower_of[output[0]["id"]] = output[1]["id"]
            self.reasoning_of |= {item["id"]: output[0]["id"] for item in output[1:]}


def missing_item(body: Json) -> str | None:
    """Return the id of reasoning that was neither stored nor sent, which is a 404."""
    bare = (
        i for i in _items(body) if i.get("type") == "reasoning" and not i.get("encrypted_content")
    )
    ids = (item["id"] for item in bare if item.get("id"))
    return next(ids, None) if body.get("store") is False else None


def problems(body: Json, past: Past) -> Iterator[str]:
    yield from _setting_problems(body)
    previous = body.get("previous_response_id")
    if previous and previous not in past.calls:
        yield f"previous_response_id {previous!r} was not found"
        return
    for position, item in enumerate(_items(body)):
        yield from _item_problems(item, f"input[{position}]")
    yield from _pairing_problems(body, past)
    yield from _replay_problems(_items(body), past)


def _items(body: Json) -> list[Json]:
    return body["input"] if isinstance(body.get("input"), list) else []


def _conversation(body: Json) -> Any:
    conversation = body.get("conversation")
    return conversation["id"] if isinstance(conversation, dict) else conversation


def _setting_problems(body: Json) -> Iterator[str]:
    yield from (f"{key} is only for Chat Completions" for key in _CHAT_KEYS if key in body)
    functions = [tool for tool in body.get("tools") or [] if tool.get("type") == "function"]
    yield from offer_problems(body, functions)
    yield from _kind_problems(body)
    if isinstance(choice := body.get("tool_choice"), dict) and choice.get("type") == "function":
        yield from choice_problems(choice.get("name"), functions)
    if (cap := body.get("max_output_tokens")) is not None and cap < 16:
        yield "max_output_tokens must be at least 16"
    shape = (body.get("text") or {}).get("format") or {}
    if shape.get("type") == "json_schema" and not shape.keys() >= {"name", "schema"}:
        yield "text.format must have name and schema beside its type"
    if shape.get("type") == "json_object" and "json" not in json.dumps(body.get("input")).lower():
        yield "json_object needs the word 'json' in the input"


def _kind_problems(body: Json) -> Iterator[str]:
    tools = body.get("tools") or []
    for group in (tool for tool in tools if tool.get("type") == "namespace"):
        if not (rules.is_legal_name(group["name"]) and group["description"] and group["tools"]):
            yield "a namespace needs a legal name, a description and tools"
    for namespace, tool in offers(body):
        if tool.get("type") == "custom":
            yield from custom_problems(tool, tool.get("format", {}))
        elif namespace:
            yield from (f"{namespace}.{tool.get('name')}: {text}" for text in rules.problems(tool))
    is_deferred = any(tool.get("defer_loading") for _, tool in offers(body))
    if is_deferred and not any(tool.get("type") == "tool_search" for tool in tools):
        yield "defer_loading needs a tool_search tool"


def _item_problems(item: Json, where: str) -> Iterator[str]:
    kind = item.get("type", "message")
    refused = ["parsed_arguments", "tool_calls", *(["name"] if kind == "message" else [])]
    yield from (f"{where}.{key} is not allowed" for key in refused if key in item)
    if item.get("id", "") is None:
        yield f"{where}.id must not be null"
    if kind == "function_call" and str(item.get("id")).startswith("call_"):
        yield f"{where}.id must be the item's id, not its call_id"
    if kind == "message" and item.get("role") not in _ROLES:
        yield f"{where}.role must be one of {', '.join(_ROLES)}"
    parts = item.get({"message": "content", **dict.fromkeys(_RESULTS, "output")}.get(kind, ""))
    allowed = _OUTPUT_PARTS if item.get("role") == "assistant" else _INPUT_PARTS
    for part in parts if isinstance(parts, list) else ():
        if part.get("type") not in allowed:
            yield f"{where} takes parts of the types {', '.join(allowed)}"
        elif isinstance(part.get("image_url"), dict):
            yield f"{where} must have its image_url as a string"


def _pairing_problems(body: Json, past: Past) -> Iterator[str]:
    conversation = _conversation(body)
    waiting = list(past.calls.get(body.get("previous_response_id") or conversation, ()))
    seen: set[Any] = set(waiting)
    kinds: dict[Any, str] = {}
    # A conversation that began elsewhere may hold calls that this server never saw.
    is_whole = not conversation or conversation in past.calls
    for position, item in enumerate(_items(body)):
        where, kind, call_id = f"input[{position}]", item.get("type"), item.get("call_id")
        if kind in ("function_call", "custom_tool_call"):
            kinds[call_id] = kind
            item = item if kind == "function_call" else {**item, "arguments": item.get("input")}
            if past.namespace_of.get(call_id, item.get("namespace")) != item.get("namespace"):
                yield f"{where} must keep its namespace"
            max_id = len(str(call_id)) if call_id in past.issued else responses.MAX_ID
            yield from call_problems(item, call_id, max_id, seen, where)
            waiting.append(item.get("call_id", ""))
        elif kind in _RESULTS:
            if call_id in kinds and kind != f"{kinds[call_id]}_output":
                yield f"{where} must be a {kinds[call_id]}_output"
            is_stray = is_whole and call_id not in waiting
            if is_stray or not isinstance(item.get("output"), (str, list)):
                yield f"{where} needs an output, and the call_id of an unanswered call"
            waiting = [other for other in waiting if other != call_id]
    if waiting:
        yield f"no output was found for the calls {waiting}"


def _replay_problems(items: list[Json], past: Past) -> Iterator[str]:
    """A reply that reasoned goes back with all of its item ids, or with none."""
    ids = [item.get("id", "") for item in items]
    seen: set[str] = set()
    for item_id, following in zip(ids, [*ids[1:], ""], strict=False):
        reasoning, follower = past.reasoning_of.get(item_id), past.follower_of.get(item_id)
        if (reasoning or follower) and item_id in seen:
            yield f"the item {item_id} was sent twice"
        if reasoning and reasoning not in seen:
            yield f"the item {item_id} was sent without its reasoning item, {reasoning}"
        if follower and following != follower:
            yield f"the reasoning item {item_id} was sent without the item that followed it"
        seen.add(item_id)
