"""The Responses API: why it would refuse a request, and a scripted reply in its form."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._schema import rules
from .._wire import responses
from .._wire.plain import list_or_empty
from .._wire.reply import Json
from ._checks import call_problems, choice_problems, custom_problems, offer_problems
from ._script import (
    CREATED,
    FAILURE,
    AddressedCall,
    Reply,
    address_calls,
    cut_into_pieces,
    tools_of,
)

_CHAT_KEYS = (
    "messages", "functions", "function_call", "max_tokens", "max_completion_tokens", "n", "stop",
    "seed", "logit_bias", "logprobs", "response_format", "reasoning_effort", "verbosity",
)  # fmt: skip
_ROLES = ("system", "developer", "user", "assistant")
_INPUT_PARTS = ("input_text", "input_image", "input_file", "input_audio")
_OUTPUT_PARTS = ("output_text", "refusal")
_RESULTS = ("function_call_output", "custom_tool_call_output")
_PARTS_KEYS = {
    "message": "content",
    "function_call_output": "output",
    "custom_tool_call_output": "output",
}


class Past:
    """What the server has sent, which decides what it takes back."""

    def __init__(self) -> None:
        self.calls: dict[str, list[str]] = {}
        """The unanswered calls of each response and conversation."""
        self.issued: set[str] = set()
        """The call ids that the script chose, on either API."""
        self.namespace_of: dict[Any, str] = {}
        """For a call's id, its namespace."""
        self.reasoning_of: dict[str, str] = {}
        """For an item's id, that of the reasoning in the same reply."""
        self.follower_of: dict[str, str] = {}
        """For a reasoning item's id, that of the next item."""

    def add(self, body: Json, response: Json) -> None:
        output = response["output"]
        call_ids = [item["call_id"] for item in output if "call_id" in item]
        self.calls[response["id"]] = call_ids
        if conversation := _conversation_of(body):
            self.calls[conversation] = call_ids
        for item in output:
            if "namespace" in item:
                self.namespace_of[item["call_id"]] = item["namespace"]
        if len(output) > 1 and output[0]["type"] == "reasoning":
            reasoning, *others = output
            self.follower_of[reasoning["id"]] = others[0]["id"]
            for item in others:
                self.reasoning_of[item["id"]] = reasoning["id"]


def find_missing_reasoning(body: Json) -> str | None:
    """Return the id of reasoning that was neither stored nor sent, which is a 404."""
    if body.get("store") is not False:
        return None
    for item in _input_items(body):
        if item.get("type") == "reasoning" and item.get("id") and not item.get("encrypted_content"):
            return str(item["id"])
    return None


def problems(body: Json, past: Past) -> Iterator[str]:
    """Yield the reasons for a 400, given the responses that came before."""
    yield from _setting_problems(body)
    previous = body.get("previous_response_id")
    if previous and previous not in past.calls:
        yield f"previous_response_id {previous!r} was not found"
        return
    for position, item in enumerate(_input_items(body)):
        yield from _item_problems(item, f"input[{position}]")
    yield from _pairing_problems(body, past)
    yield from _replay_problems(_input_items(body), past)


def _input_items(body: Json) -> list[Json]:
    return body["input"] if isinstance(body.get("input"), list) else []


def _conversation_of(body: Json) -> Any:
    conversation = body.get("conversation")
    return conversation["id"] if isinstance(conversation, dict) else conversation


def _setting_problems(body: Json) -> Iterator[str]:
    for key in _CHAT_KEYS:
        if key in body:
            yield f"{key} is only for Chat Completions"
    functions = [tool for tool in body.get("tools") or [] if tool.get("type") == "function"]
    yield from offer_problems(body, functions)
    yield from _namespace_and_custom_problems(body)
    choice = body.get("tool_choice")
    if isinstance(choice, dict) and choice.get("type") == "function":
        yield from choice_problems(choice.get("name"), functions)
    cap = body.get("max_output_tokens")
    if cap is not None and cap < 16:
        yield "max_output_tokens must be at least 16"
    shape = (body.get("text") or {}).get("format") or {}
    if shape.get("type") == "json_schema" and not shape.keys() >= {"name", "schema"}:
        yield "text.format must have name and schema beside its type"
    if shape.get("type") == "json_object" and "json" not in json.dumps(body.get("input")).lower():
        yield "json_object needs the word 'json' in the input"


def _namespace_and_custom_problems(body: Json) -> Iterator[str]:
    tools = body.get("tools") or []
    namespaces = [tool for tool in tools if tool.get("type") == "namespace"]
    for group in namespaces:
        if not (rules.is_legal_name(group["name"]) and group["description"] and group["tools"]):
            yield "a namespace needs a legal name, a description and tools"
    for namespace, tool in tools_of(body):
        if tool.get("type") == "custom":
            yield from custom_problems(tool, tool.get("format", {}))
        elif namespace:
            for problem in rules.definition_problems(tool):
                yield f"{namespace}.{tool.get('name')}: {problem}"
    is_deferred = any(tool.get("defer_loading") for _, tool in tools_of(body))
    if is_deferred and not any(tool.get("type") == "tool_search" for tool in tools):
        yield "defer_loading needs a tool_search tool"


def _item_problems(item: Json, where: str) -> Iterator[str]:
    kind = item.get("type", "message")
    refused = ["parsed_arguments", "tool_calls"]
    if kind == "message":
        refused.append("name")
    for key in refused:
        if key in item:
            yield f"{where}.{key} is not allowed"
    if item.get("id", "") is None:
        yield f"{where}.id must not be null"
    if kind == "function_call" and str(item.get("id")).startswith("call_"):
        yield f"{where}.id must be the item's id, not its call_id"
    if kind == "message" and item.get("role") not in _ROLES:
        yield f"{where}.role must be one of {', '.join(_ROLES)}"
    parts = item.get(_PARTS_KEYS[kind]) if kind in _PARTS_KEYS else None
    allowed = _OUTPUT_PARTS if item.get("role") == "assistant" else _INPUT_PARTS
    for part in list_or_empty(parts):
        if part.get("type") not in allowed:
            yield f"{where} takes parts of the types {', '.join(allowed)}"
        elif isinstance(part.get("image_url"), dict):
            yield f"{where} must have its image_url as a string"


def _pairing_problems(body: Json, past: Past) -> Iterator[str]:
    conversation = _conversation_of(body)
    waiting = list(past.calls.get(body.get("previous_response_id") or conversation, ()))
    seen: set[Any] = set(waiting)
    kinds: dict[Any, str] = {}
    # A conversation that began elsewhere may hold calls that this server never saw.
    knows_every_call = not conversation or conversation in past.calls
    for position, item in enumerate(_input_items(body)):
        where = f"input[{position}]"
        kind = item.get("type")
        call_id = item.get("call_id")
        if kind in ("function_call", "custom_tool_call"):
            kinds[call_id] = kind
            if kind == "custom_tool_call":
                item = {**item, "arguments": item.get("input")}
            if past.namespace_of.get(call_id, item.get("namespace")) != item.get("namespace"):
                yield f"{where} must keep its namespace"
            max_id = len(str(call_id)) if call_id in past.issued else responses.MAX_ID
            yield from call_problems(item, call_id, max_id, seen, where)
            waiting.append(item.get("call_id", ""))
        elif kind in _RESULTS:
            if call_id in kinds and kind != f"{kinds[call_id]}_output":
                yield f"{where} must be a {kinds[call_id]}_output"
            is_stray = knows_every_call and call_id not in waiting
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
        reasoning = past.reasoning_of.get(item_id)
        follower = past.follower_of.get(item_id)
        if (reasoning or follower) and item_id in seen:
            yield f"the item {item_id} was sent twice"
        if reasoning and reasoning not in seen:
            yield f"the item {item_id} was sent without its reasoning item, {reasoning}"
        if follower and following != follower:
            yield f"the reasoning item {item_id} was sent without the item that followed it"
        seen.add(item_id)


# Replies

_INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}
# What each kind of item lacks when a stream opens it.
_UNFINISHED: dict[str, Json] = {
    "reasoning": {"encrypted_content": None},
    "message": {"content": []},
    "function_call": {"arguments": ""},
    "custom_tool_call": {"input": ""},
}
_USAGE = {
    "input_tokens": 10,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 5,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 15,
}


def write_response(request: Json, reply: Reply, number: int) -> Json:
    response = {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": CREATED,
        "model": request.get("model"),
        "status": "completed",
        "incomplete_details": None,
        "output": _write_output(request, reply, number),
        "tools": request.get("tools") or [],
        "tool_choice": request.get("tool_choice") or "auto",
        "parallel_tool_calls": request.get("parallel_tool_calls", True),
        "usage": _USAGE,
    }
    if reply.finish_reason in _INCOMPLETE_REASONS:
        response["status"] = "incomplete"
        response["incomplete_details"] = {"reason": _INCOMPLETE_REASONS[reply.finish_reason]}
    if reply.error or reply.finish_reason == "error":
        response["status"] = "failed"
        response["error"] = {"code": reply.error or "server_error", "message": FAILURE}
    return response


def _write_output(request: Json, reply: Reply, number: int) -> list[Json]:
    output: list[Json] = []
    if reply.reasoning is not None:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        thought = {"summary": summary, "encrypted_content": f"sealed-{number}"}
        output.append({"type": "reasoning", "id": f"rs_{number}", **thought})
    if reply.commentary is not None:
        output.append(
            _write_message(f"msg_{number}_c", "commentary", _write_text(reply.commentary))
        )
    # Not "commentary": the SDK's `parse` skips that, and scripts have text beside calls.
    phase = None if reply.calls else "final_answer"
    if reply.refusal:
        refusal = {"type": "refusal", "refusal": reply.refusal}
        output.append(_write_message(f"msg_{number}", phase, refusal))
    elif reply.text is not None:
        output.append(_write_message(f"msg_{number}", phase, _write_text(reply.text)))
    for item in output:
        item["status"] = "completed"
    for position, call in enumerate(address_calls(request, reply, number)):
        output.append(_write_call(call, f"{number}_{position}"))
    return output


def _write_message(item_id: str, phase: str | None, part: Json) -> Json:
    return {
        "type": "message",
        "id": item_id,
        "role": "assistant",
        "phase": phase,
        "content": [part],
    }


def _write_text(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}


def _write_call(call: AddressedCall, suffix: str) -> Json:
    if call.is_text:  # which has no status
        item = {"type": "custom_tool_call", "id": f"ctc_{suffix}", "input": call.arguments}
    else:
        item = {"type": "function_call", "id": f"fc_{suffix}", "arguments": call.arguments}
        item["status"] = "completed"
    if call.namespace:
        item["namespace"] = call.namespace
    return {**item, "call_id": call.id, "name": call.name}


def write_events(response: Json, reply: Reply) -> list[Json]:
    """Return the events in which a response is streamed."""
    begun: Json = {"status": "in_progress", "output": [], "usage": None, "error": None}
    events = [{"type": "response.created", "response": {**response, **begun}}]
    for index, item in enumerate(response["output"]):
        for kind, data in _write_item_events(item, index):
            events.append({"type": f"response.{kind}", **data})
    if reply.error:  # the service nests it, though the SDK's types have it flat
        events.append({"type": "error", "error": {"type": reply.error, **response["error"]}})
    else:
        events.append({"type": f"response.{response['status']}", "response": response})
    return [{**event, "sequence_number": position} for position, event in enumerate(events)]


def _write_item_events(item: Json, index: int) -> Iterator[tuple[str, Json]]:
    at = {"output_index": index, "item_id": item["id"]}
    empty = _UNFINISHED[item["type"]]
    yield "output_item.added", {**at, "item": {**item, **empty, "status": "in_progress"}}
    if "arguments" in item:
        for piece in cut_into_pieces(item["arguments"]):
            yield "function_call_arguments.delta", {**at, "delta": piece}
        yield "function_call_arguments.done", {**at, "arguments": item["arguments"]}
    if "input" in item:
        for piece in cut_into_pieces(item["input"]):
            yield "custom_tool_call_input.delta", {**at, "delta": piece}
        yield "custom_tool_call_input.done", {**at, "input": item["input"]}
    for part in item.get("content", ()):
        key = "refusal" if part["type"] == "refusal" else "text"
        inside = {**at, "content_index": 0, "logprobs": []}
        yield "content_part.added", {**inside, "part": {**part, key: ""}}
        for piece in cut_into_pieces(part[key]):
            yield f"{part['type']}.delta", {**inside, "delta": piece}
        yield f"{part['type']}.done", {**inside, key: part[key]}
        yield "content_part.done", {**inside, "part": part}
    yield "output_item.done", {**at, "item": item}
