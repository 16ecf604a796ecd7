"""`bridge`: old shapes and model names for the caller, current ones on the wire."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Literal, TypeVar, overload

from .chat import bridged_chat_call
from .responses import bridged_responses_call
from .senders import is_azure, parameters

F = TypeVar("F", bound=Callable[..., Any])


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
    if api == "responses" and "messages" in parameters(create):
        raise TypeError(
            'With api="responses", bridge takes client.responses.create, '
            "but this function is for Chat Completions."
        )

    @wraps(create)
    def bridged(*args: Any, **kwargs: Any) -> Any:
        send = create
        if isinstance(create, partial) and (model or api == "responses"):  # it may hold the model
            send, args, kwargs = create.func, (*create.args, *args), {**create.keywords, **kwargs}
        if api == "chat":
            name = None if model and is_azure(send, args, kwargs) else model
            return bridged_chat_call(send, args, kwargs, name, limit_calls)
        if args or "messages" not in kwargs:
            raise TypeError(
                'A bridge with api="responses" takes the keywords of chat.completions.create, '
                "such as `model` and `messages`. It cannot wrap raw HTTP."
            )
        return bridged_responses_call(send, kwargs, model, limit_calls)

    if api == "responses":  # it does not take the keywords of the function that it wraps
        vars(bridged)["__signature__"] = inspect.signature(bridged, follow_wrapped=False)
    return bridged
