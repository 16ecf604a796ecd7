"""A scripted reply as Chat Completions sends it: one object, or a list of chunks."""

from __future__ import annotations

from collections.abc import Iterator

from .._wire.reply import Json
from ._addressing import addressed
from ._script import CREATED, Reply, pieces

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
