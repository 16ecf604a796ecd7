"""`bridge`: old shapes and model names for the caller, current ones on the wire.

`core.py` does the conversions for Chat Completions. `quirks.py` puts the mending of other servers'
replies around it. `http.py` and `responses.py` are loaded only for raw HTTP and for Responses.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, Literal, TypeVar, overload

from . import core, quirks

F = TypeVar("F", bound=Callable[..., Any])


@overload
def bridge(
    create: F,
    *,
    model: str | None = None,
    api: Literal["chat"] = "chat",
    limit_calls: bool = True,
    old_replies: Literal[False] = False,
) -> F: ...
@overload
def bridge(
    create: Callable[..., Any],
    *,
    model: str | None = None,
    api: Literal["chat", "responses"] = "chat",
    limit_calls: bool = True,
    old_replies: bool = False,
) -> Callable[..., Any]: ...
def bridge(
    create: Callable[..., Any],
    *,
    model: str | None = None,
    api: str = "chat",
    limit_calls: bool = True,
    old_replies: bool = False,
) -> Callable[..., Any]:
    """Wrap a function that makes requests, so that old Chat Completions code can go on using it.

    The wrapper sends `functions` as `tools`, and gives back a `function_call`.

    Args:
        create: An SDK's or LiteLLM's `create`, or an HTTP function such as `requests.post`.
        model: What to send in place of a retired or retiring model, with the keys that it needs.
        api: With "responses", `create` is `client.responses.create`, and the caller goes on using
            Chat Completions or legacy shapes.
        limit_calls: Whether to send `parallel_tool_calls=False` with `functions`. Turn it off for
            a server that refuses the key. A reply with two calls raises either way.
        old_replies: Whether replies read as they did in openai 0.x, as with `old_replies(create)`.

    Returns:
        A function to call in place of `create`: sync or async, streamed or not, as that is.

    Raises:
        TypeError: If `create` is not a function, or `model` is not a name. The wrapper raises it
            too, if `create` is for the other API.
        ValueError: If `api` is unknown.

    Example:
        >>> from toolschema import bridge
        >>> from toolschema.testing import ScriptedServer, call
        >>> with ScriptedServer(call("get_weather", city="Oslo")) as server:
        ...     create = bridge(server.client().chat.completions.create)
        ...     reply = create(
        ...         model="gpt-4o",
        ...         messages=[{"role": "user", "content": "Is it raining in Oslo?"}],
        ...         functions=[{"name": "get_weather"}],
        ...     )
        >>> server.requests[0]["tools"]
        [{'type': 'function', 'function': {'name': 'get_weather'}}]
        >>> print(reply.choices[0].message.function_call.arguments)
        {"city": "Oslo"}
    """
    if not callable(create):
        raise TypeError(
            f"bridge takes a function, such as client.chat.completions.create, not {create!r:.80}."
        )
    if api not in ("chat", "responses"):
        raise ValueError(f"api must be 'chat' or 'responses', not {api!r:.80}.")
    if model is not None and not (isinstance(model, str) and model):
        raise TypeError(f"model must be the name of a model, not {model!r:.80}.")
    if api == "responses" and "messages" in core.parameters_of(create):
        raise TypeError(
            'With api="responses", bridge takes client.responses.create, '
            "but this function is for Chat Completions."
        )

    @wraps(create)
    def bridged(*args: Any, **kwargs: Any) -> Any:
        send = _send_to_chat if api == "chat" else _send_to_responses
        outcome = send(core.bind(create, args, kwargs), model, limit_calls)
        return core.as_old_reply(outcome) if old_replies else outcome

    if api == "responses":  # it does not take the keywords of the function that it wraps
        vars(bridged)["__signature__"] = inspect.signature(bridged, follow_wrapped=False)
    return bridged


def old_replies(create: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function of the current SDK, so that its replies read as they did in openai 0.x.

    Args:
        create: Such as `client.chat.completions.create`. Its requests are not changed.

    Returns:
        A function to call in its place. Each reply, or chunk of a stream, is a dict whose keys
        are attributes too.

    Example:
        >>> from toolschema import old_replies
        >>> from toolschema.testing import ScriptedServer
        >>> with ScriptedServer("Hello!") as server:
        ...     create = old_replies(server.client().chat.completions.create)
        ...     reply = create(model="gpt-4o", messages=[{"role": "user", "content": "Hi"}])
        >>> reply["choices"][0]["message"].content
        'Hello!'
    """
    return core.old_replies(create)


def _send_to_chat(asked: partial[Any], model: str | None, limit_calls: bool) -> Any:
    if "messages" not in asked.keywords:
        from .http import send_over_http

        return send_over_http(asked, model, limit_calls)
    known = core.parameters_of(asked.func)
    if "previous_response_id" in known and "messages" not in known:
        raise TypeError('This function is for the Responses API. Pass api="responses" to bridge.')
    asked.keywords["messages"] = quirks.mend_history(asked.keywords["messages"])
    call = core.modern_call(asked, model, limit_calls)
    return _convert_outcome(partial(quirks.Readers, asked.keywords, call.keywords), call())


def _convert_outcome(new_readers: quirks.NewReaders, outcome: Any) -> Any:
    """Convert whatever a sender returns: a reply, a stream or one of the SDK's raw responses."""
    if not new_readers():
        return outcome
    if inspect.isawaitable(outcome):
        return core.when_ready(outcome, partial(_convert_outcome, new_readers))
    if "choices" not in core.fields(outcome) and quirks.is_raw(outcome):
        from .http import wrap_response

        return wrap_response(new_readers, outcome)
    return quirks.convert_reply(new_readers, outcome)


def _send_to_responses(asked: partial[Any], model: str | None, limit_calls: bool) -> Any:
    from .responses import send_to_responses

    if asked.args or "messages" not in asked.keywords:
        raise TypeError(
            'A bridge with api="responses" takes the keywords of chat.completions.create, '
            "such as `model` and `messages`. It cannot wrap raw HTTP."
        )
    return send_to_responses(asked, model, limit_calls)
