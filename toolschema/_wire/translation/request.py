"""A Chat Completions request as a Responses request."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from ..chat.repair import repair_messages
from ..mending import id_from
from ..plain import fields_of, listed_messages, plain
from ..reply import Json
from ..responses import MAX_ID

_LEAST_CAP = 16
_NO_EQUIVALENT = (
    "stop", "seed", "frequency_penalty", "presence_penalty", "logit_bias", "prediction",
)  # fmt: skip
KEYS = (
    *_NO_EQUIVALENT, "n", "audio", "modalities", "tools", "tool_choice", "parallel_tool_calls",
    "max_tokens", "max_completion_tokens", "reasoning_effort", "verbosity", "response_format",
    "logprobs", "web_search_options", "stream_options", "store",
)  # fmt: skip
"""The keys that are translated or dropped. Any other means the same on both APIs."""


def responses_request(chat: Json) -> tuple[Json, list[str]]:
    """Return the request, and what it had to leave out. `chat` has no nulls or legacy keys."""
    if chat.get("n", 1) != 1:
        raise ValueError(
            f"The Responses API gives one choice, not n={chat['n']!r}. Make a request for each."
        )
    if "audio" in chat or "audio" in chat.get("modalities", ()):
        raise ValueError("The Responses API does not speak. Ask for audio on Chat Completions.")
    body = {key: value for key, value in chat.items() if key not in (*KEYS, "messages")}
    body["input"] = items_of(chat["messages"])
    body["store"] = chat.get("store", False)
    body |= _offer(chat)
    if (cap := chat.get("max_completion_tokens", chat.get("max_tokens"))) is not None:
        body["max_output_tokens"] = max(cap, _LEAST_CAP) if isinstance(cap, int) else cap
    for key, parent, child, convert in (
        ("reasoning_effort", "reasoning", "effort", None),
        ("verbosity", "text", "verbosity", None),
        ("response_format", "text", "format", _format),
    ):
        if key in chat:
            value = convert(chat[key]) if convert else chat[key]
            body[parent] = {**body.get(parent, {}), child: value}
    if chat.get("logprobs"):
        body["include"] = [*body.get("include", ()), "message.output_text.logprobs"]
    if options := {k: v for k, v in chat.get("stream_options", {}).items() if k != "include_usage"}:
        body["stream_options"] = options

    dropped = [key for key in _NO_EQUIVALENT if key in chat]
    if any(message.get("name") and message["role"] != "tool" for message in chat["messages"]):
        dropped.append("messages[].name")
    return body, dropped


def _offer(chat: Json) -> Json:
    tools = [_tool(tool) for tool in chat.get("tools", ())]
    if "web_search_options" in chat:
        search = {**chat["web_search_options"], "type": "web_search"}
        if search.get("user_location"):
            search["user_location"] = _flat(search["user_location"])
        tools.append(search)
    if not tools:
        return {}
    offer: Json = {"tools": tools}
    if "parallel_tool_calls" in chat:
        offer["parallel_tool_calls"] = chat["parallel_tool_calls"]
    if isinstance(choice := chat.get("tool_choice"), Mapping):
        choice = _flat(choice)
        if "tools" in choice:
            choice["tools"] = [_flat(tool) for tool in choice["tools"]]
    return {**offer, "tool_choice": choice} if choice else offer


def _tool(tool: Mapping[str, Any]) -> Json:
    flat = _flat(tool)
    if flat["type"] == "function":
        flat.setdefault("parameters", None)
        flat["strict"] = bool(flat.get("strict"))  # left out, it would mean true
    elif flat["type"] == "custom" and flat.get("format"):
        flat["format"] = _flat(flat["format"])
    return flat


def _format(shape: Any) -> Json:
    if not isinstance(shape, Mapping):
        raise TypeError(
            f'response_format must be a dict such as {{"type": "json_object"}}, not {shape!r:.80}.'
        )
    return _flat(shape)


def _flat(nested: Mapping[str, Any]) -> Json:
    """Chat keeps a thing's details under the name of its type; Responses has them beside it."""
    kind = nested.get("type", "function")
    beside = {key: value for key, value in nested.items() if key != kind}
    return {**beside, **(nested.get(kind) or {}), "type": kind}


# A Chat Completions history as Responses items.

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


# A history of Chat messages, Responses items or both, as items.

_CHAT_PARTS = ("text", "image_url", "file", "input_audio")
_ITEM = "responses item"


def as_items(history: Iterable[Any]) -> list[Json]:
    entries = listed_messages(history)
    for position, entry in enumerate(map(fields_of, entries)):
        if not (entry.get("type") or entry.get("role") or entry.keys() == {"id"}):
            raise ValueError(
                f"messages[{position}] has neither a type nor a role: {entries[position]!r:.120}. "
                "Remove it."
            )
    if not any(_is_only_for_chat(fields_of(entry)) for entry in entries):
        return [_copy(entry) for entry in entries]
    # Items pass through the pairing in a wrapper, so that they keep their places.
    wrapped = [{"role": _ITEM, "item": _copy(e)} if _is_item(fields_of(e)) else e for e in entries]
    items: list[Json] = []
    for is_item, run in groupby(repair_messages(wrapped), lambda m: m["role"] == _ITEM):
        part = list(run)
        items += [each["item"] for each in part] if is_item else items_of(part)
    return items


def _is_item(entry: Mapping[str, Any]) -> bool:
    if entry.get("role") in ("tool", "function") or entry.get("tool_calls"):
        return False
    return bool(entry.get("type") or entry.get("phase") or not entry.get("role"))


def _is_only_for_chat(entry: Mapping[str, Any]) -> bool:
    if _is_item(entry):
        return False
    content = entry.get("content")
    parts = map(fields_of, content if isinstance(content, list) else ())
    return (
        entry["role"] in ("tool", "function")
        or entry.keys() - {"role", "content", "status"} != set()
        or not isinstance(content, (str, list))
        or any(part.get("type") in _CHAT_PARTS and part["type"] in part for part in parts)
    )


def _copy(entry: Any) -> Json:
    item: Json = plain(entry)
    if item.get("type") == "function_call_output" and "output" in item:
        item["output"] = plain(fields_of(entry)["output"], keep_nulls=True)  # the tool's own data
    return item
