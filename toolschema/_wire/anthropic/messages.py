"""Offer tools, read a message's blocks, and write the message that answers them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..._errors import cannot_be_a_tool
from ..functions.definitions import natural
from ..mending import Calls, Ids, sendable_arguments, sendable_name
from ..parts import PDF, base64_in, is_image, text_in, written
from ..plain import fields, holds_calls, plain, text_of
from ..reply import BROKE_OFF, Answer, Json, Reply

if TYPE_CHECKING:
    from ..._define.tool import Tool
    from ..._records import Part

CUT_SHORT = (
    "max_tokens",
    "model_context_window_exceeded",
    "refusal",
    "schema_enforcement_failed",
    BROKE_OFF,
)


def definitions(tools: Sequence[Tool]) -> list[Json]:
    found = [natural(tool, "input_schema") for tool in tools]
    for tool, definition in zip(tools, found, strict=True):
        if unions := sorted(definition["input_schema"].keys() & {"anyOf", "oneOf", "allOf"}):
            problem = f"parameters: {unions[0]} is not allowed at the top level; move it down"
            raise cannot_be_a_tool(tool.label, [problem])
    return found


def choice(tool: Tool) -> Json:
    return {"type": "tool", "name": tool.name}


def recognise(data: Any) -> Json | None:
    top = fields(data)
    content = top.get("content")
    if top.get("role") != "assistant" or not isinstance(content, list):
        return None
    if top.get("type", "message") != "message" or not ("usage" in top or holds_calls(content)):
        return None
    return {
        "id": top.get("id"),
        "type": "message",
        "role": "assistant",
        "content": [plain_block(block) for block in content if fields(block)],
        # It is null only while the message is still being written.
        "stop_reason": top.get("stop_reason", "end_turn") or BROKE_OFF,
        "stop_details": plain(top.get("stop_details")),
        "usage": plain(top.get("usage")),
    }


def plain_block(block: Any) -> Json:
    """Keep the nulls in a call's input, and drop what the SDK's helpers have added."""
    own = dict(fields(block))
    own.pop("parsed_output", None)
    sent = {"input": plain(own.pop("input"), keep_nulls=True)} if "input" in own else {}
    return {**plain({key: value for key, value in own.items() if key[:1] != "_"}), **sent}


def read(body: Json, ids: Ids) -> Reply:
    truncated, calls = body["stop_reason"] in CUT_SHORT, Calls(ids)
    answered = [block.get("tool_use_id") for block in body["content"]]
    blocks, foreign = [], []
    for block in body["content"]:
        if block.get("type") != "tool_use":
            blocks += [block] if _is_sendable(block, truncated, answered) else []
        elif block.get("toolset_name"):  # one of Anthropic's own tools, which the caller runs
            foreign.append(ids.take(block.get("id")))
            blocks.append({**block, "id": foreign[-1]})
        else:
            function = {"name": block.get("name"), "arguments": block.get("input")}
            for call in calls.add(block, function, block.get("id")):
                # A cut input arrives as a valid object with members missing, so none is trusted.
                call.cut = truncated
                sent = json.loads(sendable_arguments(call.arguments))
                blocks.append(
                    {**block, "id": call.id, "name": sendable_name(call.name), "input": sent}
                )
    text = text_of([block for block in body["content"] if block.get("type") == "text"])
    refusal = None
    if body["stop_reason"] == "refusal":
        refusal = fields(body["stop_details"]).get("explanation") or text or "The model refused."
    messages = [{"role": "assistant", "content": blocks}] if blocks else []
    return Reply(
        body, messages, calls.found, foreign, ids.given, text, refusal, truncated, write_results
    )


def _is_sendable(block: Json, truncated: bool, answered: list[Any]) -> bool:
    """The API refuses blank text, and the blocks that a cut has left unfinished."""
    kind = str(block.get("type"))
    if kind == "text":
        return bool(str(block.get("text", "")).strip())
    if truncated and kind == "thinking":
        return bool(block.get("signature"))
    return not (truncated and kind.endswith("_tool_use")) or block.get("id") in answered


def write_results(answers: Sequence[Answer]) -> list[Json]:
    return [{"role": "user", "content": list(map(_result, answers))}] if answers else []


def _result(answer: Answer) -> Json:
    text, forms = written(answer, _block)
    content = [{"type": "text", "text": text}, *(form for _, form in forms)] if forms else text
    result = {"type": "tool_result", "tool_use_id": answer.id, "content": content}
    return {**result, "is_error": True} if answer.failed else result


def _block(part: Part) -> Json | None:
    source = {"type": "url", "url": part.url}
    if data := base64_in(part):
        source = {"type": "base64", "media_type": part.media_type, "data": data}
    if is_image(part):
        return {"type": "image", "source": source}
    if text := text_in(part):
        source = {"type": "text", "media_type": "text/plain", "data": text}
    elif part.media_type != PDF:
        return None
    return {"type": "document", "source": source, "title": part.name}
