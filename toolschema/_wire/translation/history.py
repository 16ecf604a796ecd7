"""A Chat Completions history as Responses items."""

from __future__ import annotations

from collections.abc import Iterable

from ..mending import id_from
from ..reply import Json
from ..responses import MAX_ID

_ORIGIN = "responses_output"
_REPLAYABLE = ("reasoning", "message", "function_call", "custom_tool_call")
_AUDIO_TYPES = {"mp3": "mpeg"}


def items_of(history: Iterable[Json]) -> list[Json]:
    """Convert a history of plain dicts whose calls and results are already paired.

    Keys that an item has no place for, such as `name`, are left out.
    """
    items: list[Json] = []
    call_types: dict[str, str] = {}
    for message in history:
        if message["role"] == "assistant":
            turn = _replayed(message) or _rebuilt(message)
            call_types.update({item["call_id"]: item["type"] for item in turn if "call_id" in item})
            items += turn
        elif message["role"] == "tool":
            call_id, output = message["tool_call_id"], _content(message["content"])
            call_id = call_id if call_id in call_types else _short(call_id)
            kind = f"{call_types[call_id]}_output"
            items.append({"type": kind, "call_id": call_id, "output": output})
        else:
            items.append({"role": message["role"], "content": _content(message["content"])})
    return items


def with_origin(message: Json, output: list[Json]) -> Json:
    """Return a message for which `items_of` gives the `output` that it was made from."""
    return {**message, _ORIGIN: output}


def _replayed(message: Json) -> list[Json]:
    """Return a turn's own items, or none if they cannot be sent as they are."""
    output = message.get(_ORIGIN) or []
    call_ids = [call["id"] for call in message.get("tool_calls") or ()]
    if call_ids != [item["call_id"] for item in output if "call_id" in item]:
        return []
    if any(item.get("type") not in _REPLAYABLE for item in output):
        return []
    names = iter(call[call["type"]]["name"] for call in message.get("tool_calls") or ())
    if any(item.get("name") != next(names) for item in output if "call_id" in item):
        return []  # pairing mended a name that the API refuses
    # An item's id is refused without its reasoning, and reasoning without what it led to.
    thoughts = [item for item in output if item["type"] == "reasoning"]
    if (
        thoughts
        and all(item.get("encrypted_content") for item in thoughts)
        and all(item.get("id") for item in output)
        and output[-1]["type"] != "reasoning"
    ):
        return [_without(item, "created_by") for item in output]
    said = [item for item in output if item["type"] != "reasoning"]
    return [_without(item, "created_by", "id", "status") for item in said]


def _without(item: Json, *keys: str) -> Json:
    return {key: value for key, value in item.items() if key not in keys}


def _rebuilt(message: Json) -> list[Json]:
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part.get("text") or part.get("refusal") or "" for part in content)
    text = content or message.get("refusal") or ""
    calls = [_call(call) for call in message.get("tool_calls") or ()]
    if calls and not text:
        return calls
    phase = {"phase": message["phase"]} if message.get("phase") else {}
    return [{"type": "message", "role": "assistant", "content": text, **phase}, *calls]


def _call(call: Json) -> Json:
    if "custom" in call:
        kind, source, key = "custom_tool_call", call["custom"], "input"
    else:
        kind, source, key = "function_call", call["function"], "arguments"
    return {"type": kind, "call_id": _short(call["id"]), "name": source["name"], key: source[key]}


def _short(call_id: str) -> str:
    """What a long id carries is for the server that issued it, and this API would refuse it."""
    return call_id if len(call_id) <= MAX_ID else id_from(call_id)


def _content(content: str | list[Json]) -> str | list[Json]:
    return content if isinstance(content, str) else [_part(part) for part in content]


def _part(part: Json) -> Json:
    kind = part["type"]
    value = part.get(kind)
    if kind == "text":
        new = {"type": "input_text", "text": value}
    elif kind == "image_url":
        image = value if isinstance(value, dict) else {"url": value}
        detail = image.get("detail") or "auto"
        new = {"type": "input_image", "image_url": image.get("url"), "detail": detail}
    elif kind == "file" and value:
        new = {"type": "input_file", **{k: v for k, v in value.items() if v is not None}}
    elif kind == "input_audio" and value:
        media_type = _AUDIO_TYPES.get(value["format"], value["format"])
        new = {"type": kind, "audio_url": f"data:audio/{media_type};base64,{value['data']}"}
    else:
        return part  # for the server to take or refuse
    if mark := part.get("prompt_cache_breakpoint"):
        new["prompt_cache_breakpoint"] = mark
    return new
