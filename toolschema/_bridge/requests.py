"""A legacy request in today's terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .._wire import chat
from .._wire.chat.repair import paired
from .._wire.plain import fields
from .adapting import adapted, is_for, renamed, takes_parallel_flag
from .replies import ATTACHED


def chat_request(
    legacy: dict[str, Any], name: str | None, limit_calls: bool
) -> tuple[dict[str, Any], bool]:
    """As `modern_request`, with the model `name` in the place of a retired one."""
    body, expects_legacy = modern_request(renamed(legacy, name), limit_calls)
    if is_for(body, name):
        body = adapted(body, legacy.get("model"), on_chat=True)
    return body, expects_legacy


def modern_request(legacy: Mapping[str, Any], limit_calls: bool) -> tuple[dict[str, Any], bool]:
    """Return the request to send, and whether its caller expects a legacy reply."""
    body = dict(legacy)
    if isinstance(extra := body.get("extra_body"), Mapping):
        body["extra_body"] = extra = dict(extra)
        body |= {key: extra.pop(key) for key in ("functions", "function_call") if key in extra}
    functions, choice = body.pop("functions", None), body.pop("function_call", None)
    # Arguments stay as they were: some legacy programs asked for Python literals.
    body["messages"] = paired(body["messages"], mend_arguments=False)
    _restore_attached(body["messages"])
    tools = [chat.definition(function) for function in functions or ()]
    if not tools:
        if isinstance(body.get("tools"), list):  # half migrated: they may lack their wrapper
            body["tools"] = [
                t if "type" in fields(t) else chat.definition(t) for t in body["tools"]
            ]
            choice = choice or body.get("tool_choice")
            if choice:
                body["tool_choice"] = _tool_choice(choice)
        return body, False
    if body.get("tools"):
        raise ValueError("A request cannot have both `functions` and `tools`. Remove one.")
    body["tools"] = tools
    if choice:
        body["tool_choice"] = _tool_choice(choice)
    if limit_calls and takes_parallel_flag(body):
        body["parallel_tool_calls"] = False
    return body, True


def is_forced(body: Mapping[str, Any]) -> bool:
    """Whether a request names the function to call."""
    return isinstance(body.get("tool_choice"), Mapping)


def _restore_attached(messages: list[dict[str, Any]]) -> None:
    own_ids: dict[Any, str] = {}
    for message in messages:
        for call in message.get("tool_calls") or ():
            attached = dict(call.get("function", {}).pop(ATTACHED, None) or {})
            if (own := attached.pop("id", None)) and own not in own_ids.values():
                own_ids[call["id"]] = own
                call["id"] = own
            call |= {**attached, **call}
        if message.get("tool_call_id") in own_ids:
            message["tool_call_id"] = own_ids[message["tool_call_id"]]


def _tool_choice(choice: Any) -> Any:
    named = fields(choice)
    return (
        chat.forcing("function", named["name"])
        if "name" in named and "type" not in named
        else choice
    )
