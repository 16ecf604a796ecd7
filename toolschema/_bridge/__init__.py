"""`bridge`: old shapes and model names for the caller, current ones on the wire."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from functools import wraps
from typing import Any, Literal, TypeVar, overload

from .http import bridged_http_call
from .replies import legacy_outcome
from .requests import chat_request
from .responses import bridged_responses_call

F = TypeVar("F", bound=Callable[..., Any])

_LATE_KEYWORDS = (
    "tools", "tool_choice", "parallel_tool_calls", "max_completion_tokens", "reasoning_effort",
)  # fmt: skip


@overload
def bridge(
    create: F, *, model: str | None = None, api: Literal["chat"] = "chat", limit_calls: bool = True
) -> F: ...
@overload
def bridge(
    create: Callable[..., Any],
    *,
    model: str | None = None,
    api: Literal["chat", "responses"],
    limit_calls: bool = True,
) -> Callable[..., Any]: ...
def bridge(
    create: Callable[..., Any],
    *,
    model: str | None = None,
    api: str = "chat",
    limit_calls: bool = True,
) -> Callable[..., Any]:
    """Wrap a function that makes requests, so that old Chat Completions code can go on using it.

    Args:
        create: An SDK's or LiteLLM's `create`, or an HTTP function such as `requests.post`.
        model: What to send in place of a retired or retiring model, with the keys that it needs.
        api: With "responses", `create` is `client.responses.create`, and the caller goes on using
            Chat Completions or legacy shapes.
        limit_calls: Whether to send `parallel_tool_calls=False` with `functions`. Turn it off for
            a server that refuses the key. A reply with two calls raises either way.
    """
    if not callable(create):
        raise TypeError(
            f"bridge takes a function, such as client.chat.completions.create, not {create!r:.80}."
        )
    if api not in ("chat", "responses"):
        raise ValueError(f"api must be 'chat' or 'responses', not {api!r:.80}.")
    if model is not None and not (isinstance(model, str) and model):
        raise TypeError(f"model must be the name of a model, not {model!r:.80}.")
    if api == "responses" and "messages" in _parameters(create):
        raise TypeError(
            'With api="responses", bridge takes client.responses.create, '
            "but this function is for Chat Completions."
        )

    @wraps(create)
    def bridged(*args: Any, **kwargs: Any) -> Any:
        if api == "chat":
            return _chat_call(create, args, kwargs, model, limit_calls)
        if args or "messages" not in kwargs:
            raise TypeError(
                'A bridge with api="responses" takes the keywords of chat.completions.create, '
                "such as `model` and `messages`. It cannot wrap raw HTTP."
            )
        return bridged_responses_call(create, kwargs, model, limit_calls)

    return bridged


def _chat_call(
    create: Callable[..., Any],
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    model: str | None,
    limit_calls: bool,
) -> Any:
    if "messages" not in kwargs and len(args) > 1 and isinstance(args[1], list):
        kwargs.update(model=args[0], messages=args[1])  # LiteLLM takes these two by position
        args = args[2:]
    if "messages" not in kwargs:
        return bridged_http_call(create, args, kwargs, model, limit_calls)
    known = _parameters(create)
    if "previous_response_id" in known and "messages" not in known:
        raise TypeError('This function is for the Responses API. Pass api="responses" to bridge.')
    if model and len(args) == 1 and next(iter(known), None) == "model":
        kwargs["model"], args = args[0], ()
    body, expects_legacy = chat_request(kwargs, model, limit_calls)
    if "extra_body" in known and "messages" in known:  # an early 1.x SDK has fewer keywords
        for key in _LATE_KEYWORDS:
            if key in body and key not in known:
                body["extra_body"] = {**(body.get("extra_body") or {}), key: body.pop(key)}
    outcome = create(*args, **body)
    return legacy_outcome(outcome) if expects_legacy else outcome


def _parameters(create: Callable[..., Any]) -> Collection[str]:
    try:
        return inspect.signature(create).parameters
    except (TypeError, ValueError):
        return ()
