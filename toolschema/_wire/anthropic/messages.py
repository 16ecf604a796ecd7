"""Offer tools, read a message's blocks, and write the message that answers them."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..._errors import cannot_be_a_tool
from ..functions.definitions import natural
from ..functions.pattern_notes import move_refused_patterns
from ..mending import Calls, Ids, is_json_object, sendable_arguments, sendable_name
from ..parts import PDF, base64_in, is_image, text_in, written
from ..plain import fields, holds_calls, plain
from ..prose import Prose
from ..reply import BROKE_OFF, CallResult, Json, RawCall, Reply
from .property_names import aliases_of, rename_keys, rename_properties

if TYPE_CHECKING:
    from ..._define.tool import Tool
    from ..._records import Part

# Any other stop reason, known today or not, means that the message is not whole.
_CALLS_MAY_RUN = ("tool_use", "end_turn")
_NOT_CUT_SHORT = (*_CALLS_MAY_RUN, "stop_sequence", "pause_turn", "compaction")
# What may go back from a model that declined, beside server tools' calls with their results.
_KEPT_BEFORE_FALLBACK = ("text", "fallback", "compaction")


def definitions(tools: Sequence[Tool]) -> list[Json]:
    found = [natural(tool, "input_schema") for tool in tools]
    for tool, definition in zip(tools, found, strict=True):
        if unions := sorted(definition["input_schema"].keys() & {"anyOf", "oneOf", "allOf"}):
            problem = f"parameters: {unions[0]} is not allowed at the top level; move it down"
            raise cannot_be_a_tool(tool.label, [problem])
        move_refused_patterns(definition["input_schema"])
        rename_properties(definition["input_schema"], aliases_of(tool))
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
    if "from_" in own:  # the SDK's name for a fallback block's "from"
        own["from"] = own.pop("from_")
    sent = {"input": plain(own.pop("input"), keep_nulls=True)} if "input" in own else {}
    return {**plain({key: value for key, value in own.items() if key[:1] != "_"}), **sent}


def read(body: Json, ids: Ids) -> Reply:
    reason, content = body["stop_reason"], body["content"]
    is_cut_short = reason not in _NOT_CUT_SHORT
    answered = [block.get("tool_use_id") for block in content]
    fallbacks = [place for place, block in enumerate(content) if block.get("type") == "fallback"]
    last_fallback = max(fallbacks, default=0)
    blocks: list[Json] = []
    foreign, calls, prose = [], Calls(ids), Prose()
    for place, block in enumerate(content):
        block = plain_block(block) if "from_" in block else block  # as release 0.2.0 stored it
        if place < last_fallback and not _outlasts_fallback(block, answered):
            if block.get("type") == "tool_use":
                ids.take(None)  # a stored reply lists an id for every call
        elif block.get("type") != "tool_use":
            blocks += [block] if _is_sendable(block, is_cut_short, answered) else []
        elif block.get("toolset_name"):  # one of Anthropic's own tools, which the caller runs
            foreign.append(ids.take(block.get("id")))
            blocks.append({**block, "id": foreign[-1]})
        else:
            function = {"name": block.get("name"), "arguments": block.get("input")}
            for call in calls.add(block, function, block.get("id")):
                # A cut input arrives as a valid object with members missing, so none is trusted.
                call.cut = reason not in _CALLS_MAY_RUN
                call.in_history = {**block, "id": call.id, "name": sendable_name(call.name)}
                _write_arguments(call, sendable_arguments(call.arguments))
                blocks.append(call.in_history)
        prose.pass_over(block.get("type"))
        prose.add(block.get("text") if block.get("type") == "text" else None)

    text, refusal = prose.text(), None
    if reason == "refusal":
        refusal = fields(body["stop_details"]).get("explanation") or text or "The model refused."
    return Reply(
        body=body,
        messages=[{"role": "assistant", "content": blocks}] if blocks else [],
        calls=calls.found,
        foreign=foreign,
        ids=ids.given,
        text=text,
        refusal=refusal,
        truncated=is_cut_short or any(call.cut for call in calls.found),
        write_results=write_results,
        write_arguments=_write_arguments,
        real_arguments=_real_arguments,
    )


def _outlasts_fallback(block: Json, answered: list[Any]) -> bool:
    """Whether a block stays when the model that wrote it has declined and another took over."""
    is_server_call = block.get("type") != "tool_use" and "id" in block and block["id"] in answered
    return block.get("type") in _KEPT_BEFORE_FALLBACK or is_server_call or "tool_use_id" in block


def _write_arguments(call: RawCall, arguments: str) -> None:
    sent = json.loads(arguments)
    call.in_history["input"] = rename_keys(sent, call.aliases) if call.aliases else sent


def _real_arguments(call: RawCall, tool: Tool) -> str:
    call.aliases = aliases_of(tool)
    if not (call.aliases and is_json_object(call.arguments)):
        return call.arguments
    real_names = {alias: name for name, alias in call.aliases.items()}
    return json.dumps(rename_keys(json.loads(call.arguments), real_names), ensure_ascii=False)


def _is_sendable(block: Json, truncated: bool, answered: list[Any]) -> bool:
    """The API refuses blank text, and the blocks that a cut has left unfinished."""
    kind = str(block.get("type"))
    if kind == "text":
        return bool(str(block.get("text", "")).strip())
    if truncated and kind == "thinking":
        return bool(block.get("signature"))
    return not (truncated and kind.endswith("_tool_use")) or block.get("id") in answered


def write_results(answers: Sequence[CallResult]) -> list[Json]:
    return [{"role": "user", "content": list(map(_result, answers))}] if answers else []


def _result(answer: CallResult) -> Json:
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
