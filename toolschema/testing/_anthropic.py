"""Anthropic's Messages API: what it refuses, and a scripted reply as it would send it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from .._schema.rules import is_legal_name, tool_list_problems
from .._wire.mending import sendable_arguments
from .._wire.reply import Json
from ._script import Reply, addressed, pieces

_STOPS = {"length": "max_tokens", "content_filter": "refusal"}
_IN_A_RESULT = ("text", "image", "document", "search_result")


def problems(body: Json) -> Iterator[str]:
    if "max_tokens" not in body:
        yield "max_tokens is required"
    tools = [tool for tool in body.get("tools", ()) if tool.get("type", "custom") == "custom"]
    if any(tool.get("type") == "function" for tool in body.get("tools", ())) or not all(
        is_legal_name(tool.get("name")) and tool["input_schema"].get("type") == "object"
        for tool in tools
    ):
        yield "each tool needs a legal name and an input_schema of the type object"
    yield from (text for text in tool_list_problems(tools) if "more than once" in text)
    waiting: list[str] = []
    seen: set[str] = set()
    for position, message in enumerate(body["messages"]):
        where, content = f"messages[{position}]", message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if message["role"] not in ("user", "assistant") or not blocks:
            yield f"{where} needs the role user or assistant, and content"
        answers = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id") for block in blocks[: len(answers)]]
        if sorted(answers) != sorted(waiting) or answers != leading:
            yield f"{where} must begin with one tool_result for each of {waiting}, and no other"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        if len(seen) + len(waiting) != len(seen := seen | set(waiting)):
            yield f"{where} repeats the id of a tool_use"
        yield from (f"{where}: {text}" for block in blocks for text in _block_problems(block))
    if waiting:
        yield f"no tool_result was found for {waiting}"


def _block_problems(block: Json) -> Iterator[str]:
    kind = block["type"]
    if kind == "text" and not block["text"].strip():
        yield "text must not be blank"
    if kind == "thinking" and block.get("signature") != _signature(block["thinking"]):
        yield "a thinking block must come back unchanged, with its signature"
    if kind == "tool_use" and not (is_legal_name(block["name"]) and type(block["input"]) is dict):
        yield "a tool_use needs a legal name, and an object as its input"
    inner = block.get("content") if kind == "tool_result" else None
    if isinstance(inner, list) and any(part["type"] not in _IN_A_RESULT for part in inner):
        yield f"a tool_result takes blocks of the types {', '.join(_IN_A_RESULT)}"


def _signature(thinking: str) -> str:
    return sha256(thinking.encode()).hexdigest()[:16]


def message(request: Json, reply: Reply, number: int) -> Json | list[Json]:
    blocks: list[Json] = []
    if (thought := reply.reasoning) is not None:
        blocks.append({"type": "thinking", "thinking": thought, "signature": _signature(thought)})
    if text := reply.refusal or reply.text:
        blocks.append({"type": "text", "text": text})
    for call in addressed(request, reply, number):
        blocks.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        )
    stop = "refusal" if reply.refusal else "tool_use" if reply.calls else "end_turn"
    stop = _STOPS.get(reply.finish_reason or "", reply.finish_reason) or stop
    head: Json = {"id": f"msg_{number}", "type": "message", "role": "assistant"}
    head |= {"model": request.get("model"), "usage": {"input_tokens": 10, "output_tokens": 5}}
    if request.get("stream"):
        return list(_events(head, blocks, stop))
    for block in blocks:
        if "input" in block:
            block["input"] = json.loads(sendable_arguments(block["input"]))
    return {**head, "content": blocks, "stop_reason": stop}


def _events(head: Json, blocks: list[Json], stop: str) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**head, "content": [], "stop_reason": None}}
    for index, block in enumerate(blocks):
        key = "input" if block["type"] == "tool_use" else block["type"]
        empty: Any = {} if key == "input" else ""
        deltas = [
            {"type": "input_json_delta", "partial_json": piece}
            if key == "input"
            else {"type": f"{key}_delta", key: piece}
            for piece in pieces(block[key])
        ]
        opening = {**block, key: empty}
        if key == "thinking":
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
            opening["signature"] = ""
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}
