"""Translate a Chat Completions request, or just its history, for the Responses API.

    {"messages": [...], "max_tokens": 50, "tools": [{"type": "function", "function": {...}}]}
    {"input": [...], "max_output_tokens": 50, "tools": [{"type": "function", ...}]}

A message becomes one item, and each of its calls another.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from ..chat.repair import repair_messages
from ..mending import id_from
from ..plain import fields_of, list_messages, list_or_empty, plain
from ..reply import Json
from ..responses import MAX_ID

_LEAST_CAP = 16
_NO_EQUIVALENT = (
    "stop", "seed", "frequency_penalty", "presence_penalty", "logit_bias", "prediction",
)  # fmt: skip
TRANSLATED_KEYS = (
    *_NO_EQUIVALENT, "n", "audio", "modalities", "tools", "tool_choice", "parallel_tool_calls",
    "max_tokens", "max_completion_tokens", "reasoning_effort", "verbosity", "response_format",
    "logprobs", "web_search_options", "stream_options", "store",
)  # fmt: skip
"""The keys that are translated or dropped. Any other means the same on both APIs."""


def convert_request(chat: Json) -> tuple[Json, list[str]]:
    """Return the request, and what it had to leave out. `chat` has no nulls or legacy keys."""
    if chat.get("n", 1) != 1:
        raise ValueError(
            f"The Responses API gives one choice, not n={chat['n']!r}. Make a request for each."
        )
    if "audio" in chat or "audio" in chat.get("modalities", ()):
        raise ValueError("The Responses API does not speak. Ask for audio on Chat Completions.")
    body = _without(chat, "messages", *TRANSLATED_KEYS)
    body["input"] = convert_history(chat["messages"])
    body["store"] = chat.get("store", False)
    body |= _convert_tool_keys(chat)
    cap = chat.get("max_completion_tokens", chat.get("max_tokens"))
    if cap is not None:
        body["max_output_tokens"] = max(cap, _LEAST_CAP) if isinstance(cap, int) else cap
    if "reasoning_effort" in chat:
        body["reasoning"] = {**body.get("reasoning", {}), "effort": chat["reasoning_effort"]}
    if "verbosity" in chat:
        body["text"] = {**body.get("text", {}), "verbosity": chat["verbosity"]}
    if "response_format" in chat:
        body["text"] = {**body.get("text", {}), "format": _convert_format(chat["response_format"])}
    if chat.get("logprobs"):
        body["include"] = [*body.get("include", ()), "message.output_text.logprobs"]
    if options := _without(chat.get("stream_options", {}), "include_usage"):
        body["stream_options"] = options

    dropped = [key for key in _NO_EQUIVALENT if key in chat]
    if any(message.get("name") and message["role"] != "tool" for message in chat["messages"]):
        dropped.append("messages[].name")
    return body, dropped


def _convert_tool_keys(chat: Json) -> Json:
    tools = [_convert_tool(tool) for tool in chat.get("tools", ())]
    if "web_search_options" in chat:
        search = {**chat["web_search_options"], "type": "web_search"}
        if search.get("user_location"):
            search["user_location"] = _flatten(search["user_location"])
        tools.append(search)
    if not tools:
        return {}
    offer: Json = {"tools": tools}
    if "parallel_tool_calls" in chat:
        offer["parallel_tool_calls"] = chat["parallel_tool_calls"]
    choice = chat.get("tool_choice")
    if isinstance(choice, Mapping):
        choice = _flatten(choice)
        if "tools" in choice:
            choice["tools"] = [_flatten(tool) for tool in choice["tools"]]
    if choice:
        offer["tool_choice"] = choice
    return offer


def _convert_tool(tool: Mapping[str, Any]) -> Json:
    flat = _flatten(tool)
    if flat["type"] == "function":
        flat.setdefault("parameters", None)
        flat["strict"] = bool(flat.get("strict"))  # left out, it would mean true
    elif flat["type"] == "custom" and flat.get("format"):
        flat["format"] = _flatten(flat["format"])
    return flat


def _convert_format(shape: Any) -> Json:
    if not isinstance(shape, Mapping):
        raise TypeError(
            f'response_format must be a dict such as {{"type": "json_object"}}, not {shape!r:.80}.'
        )
    return _flatten(shape)


def _flatten(nested: Mapping[str, Any]) -> Json:
    """Chat keeps a thing's details under the name of its type; Responses has them beside it."""
    kind = nested.get("type", "function")
    beside = {key: value for key, value in nested.items() if key != kind}
    return {**beside, **(nested.get(kind) or {}), "type": kind}


# Histories

_ORIGIN = "responses_output"
_REPLAYABLE = ("reasoning", "message", "function_call", "custom_tool_call")
_AUDIO_TYPES = {"mp3": "mpeg"}


def convert_history(history: Iterable[Json]) -> list[Json]:
    """Convert a history of plain dicts whose calls and results are already paired.

    Keys that an item has no place for, such as `name`, are left out.
    """
    items: list[Json] = []
    call_types: dict[str, str] = {}
    for message in history:
        if message["role"] == "assistant":
            for item in _replay_original_items(message) or _convert_assistant_message(message):
                items.append(item)
                if "call_id" in item:
                    call_types[item["call_id"]] = item["type"]
        elif message["role"] == "tool":
            output = _convert_content(message["content"])
            call_id = message["tool_call_id"]
            if call_id not in call_types:  # its call's id was too long
                call_id = _shorten_id(call_id)
            kind = f"{call_types[call_id]}_output"
            items.append({"type": kind, "call_id": call_id, "output": output})
        else:
            items.append({"role": message["role"], "content": _convert_content(message["content"])})
    return items


def with_origin(message: Json, output: list[Json]) -> Json:
    """Return a message for which `convert_history` gives the `output` that it was made from."""
    return {**message, _ORIGIN: output}


def _replay_original_items(message: Json) -> list[Json]:
    """Return the items that a message was made from, or none if they cannot be sent as they are."""
    output = message.get(_ORIGIN) or []
    calls = message.get("tool_calls") or []
    call_items = [item for item in output if "call_id" in item]
    if [call["id"] for call in calls] != [item["call_id"] for item in call_items]:
        return []
    if any(item.get("type") not in _REPLAYABLE for item in output):
        return []
    for call, item in zip(calls, call_items, strict=True):
        if item.get("name") != call[call["type"]]["name"]:
            return []  # pairing mended a name that the API refuses

    # An item's id is refused without its reasoning, and reasoning without what it led to.
    thoughts = [item for item in output if item["type"] == "reasoning"]
    can_send_reasoning = (
        thoughts
        and all(item.get("encrypted_content") for item in thoughts)
        and all(item.get("id") for item in output)
        and output[-1]["type"] != "reasoning"
    )
    if can_send_reasoning:
        return [_without(item, "created_by") for item in output]
    others = [item for item in output if item["type"] != "reasoning"]
    return [_without(item, "created_by", "id", "status") for item in others]


def _convert_assistant_message(message: Json) -> list[Json]:
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part.get("text") or part.get("refusal") or "" for part in content)
    text = content or message.get("refusal") or ""
    calls = [_convert_call(call) for call in message.get("tool_calls") or ()]
    if calls and not text:
        return calls
    item = {"type": "message", "role": "assistant", "content": text}
    if message.get("phase"):
        item["phase"] = message["phase"]
    return [item, *calls]


def _convert_call(call: Json) -> Json:
    ids = {"call_id": _shorten_id(call["id"])}
    if "custom" in call:
        custom = call["custom"]
        return {"type": "custom_tool_call", **ids, "name": custom["name"], "input": custom["input"]}
    function = call["function"]
    return {
        "type": "function_call",
        **ids,
        "name": function["name"],
        "arguments": function["arguments"],
    }


def _shorten_id(call_id: str) -> str:
    """What a long id carries is for the server that issued it, and this API would refuse it."""
    return call_id if len(call_id) <= MAX_ID else id_from(call_id)


def _convert_content(content: str | list[Json]) -> str | list[Json]:
    return content if isinstance(content, str) else [_convert_part(part) for part in content]


def _convert_part(part: Json) -> Json:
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


# Histories that may hold Responses items already

_CHAT_PARTS = ("text", "image_url", "file", "input_audio")
_WRAPPER_ROLE = "responses item"


def convert_mixed_history(history: Iterable[Any]) -> list[Json]:
    """Return plain items for a history of Chat messages, Responses items or both."""
    entries = list_messages(history)
    for position, entry in enumerate(map(fields_of, entries)):
        if not (entry.get("type") or entry.get("role") or entry.keys() == {"id"}):
            raise ValueError(
                f"messages[{position}] has neither a type nor a role: {entries[position]!r:.120}. "
                "Remove it."
            )
    if not any(_is_only_for_chat(fields_of(entry)) for entry in entries):
        return [_copy_item(entry) for entry in entries]

    # Items pass through Chat's repair wrapped as messages, so that they keep their places.
    messages = []
    for entry in entries:
        if _is_item(fields_of(entry)):
            messages.append({"role": _WRAPPER_ROLE, "item": _copy_item(entry)})
        else:
            messages.append(entry)
    items: list[Json] = []
    for is_wrapper, group in groupby(repair_messages(messages), _is_wrapper):
        if is_wrapper:
            items += [wrapper["item"] for wrapper in group]
        else:
            items += convert_history(group)
    return items


def _is_wrapper(message: Json) -> bool:
    return bool(message["role"] == _WRAPPER_ROLE)


def _is_item(entry: Mapping[str, Any]) -> bool:
    if entry.get("role") in ("tool", "function") or entry.get("tool_calls"):
        return False
    return bool(entry.get("type") or entry.get("phase") or not entry.get("role"))


def _is_only_for_chat(entry: Mapping[str, Any]) -> bool:
    """Whether Responses would refuse this entry. Both APIs take a role with plain text."""
    if _is_item(entry):
        return False
    if entry["role"] in ("tool", "function") or entry.keys() - {"role", "content", "status"}:
        return True
    content = entry.get("content")
    if not isinstance(content, (str, list)):
        return True
    parts = map(fields_of, list_or_empty(content))
    return any(part.get("type") in _CHAT_PARTS and part["type"] in part for part in parts)


def _copy_item(entry: Any) -> Json:
    item: Json = plain(entry)
    if item.get("type") == "function_call_output" and "output" in item:
        item["output"] = plain(fields_of(entry)["output"], keep_nulls=True)  # the tool's own data
    return item


def _without(item: Json, *keys: str) -> Json:
    return {key: value for key, value in item.items() if key not in keys}
