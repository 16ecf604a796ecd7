"""Anthropic's Messages API: what it refuses, and a scripted reply as it would send it."""

from __future__ import annotations

import json
from collections.abc import Iterator
from hashlib import sha256

from .._schema.rules import is_legal_name
from .._wire.mending import sendable_arguments
from .._wire.reply import Json
from ._script import Reply, address_calls, cut_into_pieces

_STOP_REASONS = {"length": "max_tokens", "content_filter": "refusal"}
_IN_A_RESULT = ("text", "image", "document", "search_result")


def problems(body: Json) -> Iterator[str]:
    """Yield the reasons for a 400."""
    if "max_tokens" not in body:
        yield "max_tokens is required"
    yield from _tool_problems(body.get("tools", ()))
    yield from _history_problems(body["messages"])


def _tool_problems(tools: list[Json]) -> Iterator[str]:
    own_tools = [tool for tool in tools if tool.get("type", "custom") == "custom"]
    has_openai_form = any(tool.get("type") == "function" for tool in tools)
    if has_openai_form or not all(map(_is_legal_tool, own_tools)):
        yield "each tool needs a legal name and an input_schema of the type object"
    names = [tool["name"] for tool in own_tools if is_legal_name(tool.get("name"))]
    for name in sorted(set(names)):
        if names.count(name) > 1:
            yield f"{name} is defined more than once; rename one"


def _is_legal_tool(tool: Json) -> bool:
    return is_legal_name(tool.get("name")) and tool["input_schema"].get("type") == "object"


def _history_problems(messages: list[Json]) -> Iterator[str]:
    waiting: list[str] = []
    seen: set[str] = set()
    for position, message in enumerate(messages):
        where = f"messages[{position}]"
        content = message["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if message["role"] not in ("user", "assistant") or not blocks:
            yield f"{where} needs the role user or assistant, and content"
        answers = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        leading = [block.get("tool_use_id") for block in blocks[: len(answers)]]
        if sorted(answers) != sorted(waiting) or answers != leading:
            yield f"{where} must begin with one tool_result for each of {waiting}, and no other"
        waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        new_ids = set(waiting) - seen
        if len(new_ids) < len(waiting):
            yield f"{where} repeats the id of a tool_use"
        seen |= new_ids
        for block in blocks:
            for problem in _block_problems(block):
                yield f"{where}: {problem}"
    if waiting:
        yield f"no tool_result was found for {waiting}"


def _block_problems(block: Json) -> Iterator[str]:
    kind = block["type"]
    if kind == "text" and not block["text"].strip():
        yield "text must not be blank"
    if kind == "thinking" and block.get("signature") != _signature_of(block["thinking"]):
        yield "a thinking block must come back unchanged, with its signature"
    if kind == "tool_use" and not (is_legal_name(block["name"]) and type(block["input"]) is dict):
        yield "a tool_use needs a legal name, and an object as its input"
    inner = block.get("content") if kind == "tool_result" else None
    if isinstance(inner, list) and any(part["type"] not in _IN_A_RESULT for part in inner):
        yield f"a tool_result takes blocks of the types {', '.join(_IN_A_RESULT)}"


def _signature_of(thinking: str) -> str:
    return sha256(thinking.encode()).hexdigest()[:16]


# Replies


def write_reply(request: Json, reply: Reply, number: int) -> Json | list[Json]:
    """Return a message or, if the request asks for a stream, its events."""
    blocks: list[Json] = []
    if (thought := reply.reasoning) is not None:
        blocks.append(
            {"type": "thinking", "thinking": thought, "signature": _signature_of(thought)}
        )
    if text := reply.refusal or reply.text:
        blocks.append({"type": "text", "text": text})
    for call in address_calls(request, reply, number):
        blocks.append(
            {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        )
    stop = _stop_reason_of(reply)
    head: Json = {"id": f"msg_{number}", "type": "message", "role": "assistant"}
    head |= {"model": request.get("model"), "usage": {"input_tokens": 10, "output_tokens": 5}}
    if request.get("stream"):
        return list(_write_events(head, blocks, stop))
    for block in blocks:
        if "input" in block:
            block["input"] = json.loads(sendable_arguments(block["input"]))
    return {**head, "content": blocks, "stop_reason": stop}


def _stop_reason_of(reply: Reply) -> str:
    if reply.finish_reason:
        return _STOP_REASONS.get(reply.finish_reason, reply.finish_reason)
    if reply.refusal:
        return "refusal"
    return "tool_use" if reply.calls else "end_turn"


def _write_events(head: Json, blocks: list[Json], stop: str) -> Iterator[Json]:
    yield {"type": "message_start", "message": {**head, "content": [], "stop_reason": None}}
    for index, block in enumerate(blocks):
        opening, deltas = _split_block(block)
        yield {"type": "content_block_start", "index": index, "content_block": opening}
        for delta in deltas:
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 5}}
    yield {"type": "message_stop"}


def _split_block(block: Json) -> tuple[Json, list[Json]]:
    """Return a block as a stream opens it, and the deltas that fill it."""
    kind = block["type"]
    if kind == "tool_use":
        pieces = cut_into_pieces(block["input"])
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
        return {**block, "input": {}}, deltas
    opening = {**block, kind: ""}
    deltas = [{"type": f"{kind}_delta", kind: piece} for piece in cut_into_pieces(block[kind])]
    if kind == "thinking":
        opening["signature"] = ""
        deltas.append({"type": "signature_delta", "signature": block["signature"]})
    return opening, deltas
