"""The bridge to Chat Completions, for an SDK's or LiteLLM's function."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .http import bridged_http_call
from .outcomes import legacy_outcome
from .requests import chat_request, is_forced
from .senders import parameters

_LATE_KEYWORDS = (
    "tools", "tool_choice", "parallel_tool_calls", "max_completion_tokens", "reasoning_effort",
)  # fmt: skip


def bridged_chat_call(
    create: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    name: str | None,
    limit_calls: bool,
) -> Any:
    if "messages" not in kwargs and len(args) > 1 and isinstance(args[1], list):
        kwargs.update(model=args[0], messages=args[1])  # LiteLLM takes these two by position
        args = args[2:]
    if "messages" not in kwargs:
        return bridged_http_call(create, args, kwargs, name, limit_calls)
    known = parameters(create)
    if "previous_response_id" in known and "messages" not in known:
        raise TypeError('This function is for the Responses API. Pass api="responses" to bridge.')
    if name and len(args) == 1 and next(iter(known), None) == "model":
        kwargs["model"], args = args[0], ()
    body, expects_legacy = chat_request(kwargs, name, limit_calls)
    forced = is_forced(body)
    if "extra_body" in known and "messages" in known:  # an early 1.x SDK has fewer keywords
        for key in _LATE_KEYWORDS:
            if key in body and key not in known:
                body["extra_body"] = {**(body.get("extra_body") or {}), key: body.pop(key)}
    outcome = create(*args, **body)
    return legacy_outcome(forced, outcome) if expects_legacy else outcome
