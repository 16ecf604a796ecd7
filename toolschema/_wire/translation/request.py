"""A Chat Completions request as a Responses request."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..reply import Json
from .history import items_of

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
