"""`ScriptedServer`: a loopback server whose model follows a script."""

from __future__ import annotations

import json
import ssl
import threading
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from .._wire.reply import Json
from . import _checks
from ._http import Answer, Listener, Request, error
from ._script import FAILURE, Reply, Step, address_calls, as_reply
from ._service import Api, Refusal, Service, refuse_malformed

if TYPE_CHECKING:
    import openai

_ROUTES: dict[str, Api] = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/v1/messages": "anthropic",
}

_REALTIME_STATUSES = {
    "length": "incomplete",
    "content_filter": "incomplete",
    "cancelled": "cancelled",
    "error": "failed",
}


class ScriptedServer:
    """Answers each request with the next scripted reply, while used as a context manager.

    It serves Chat Completions, Responses and Anthropic Messages, streamed or not. A request that
    the real API would refuse gets a 400 and uses up no reply.

    Args:
        *replies: The script. Each is text, a `call(...)`, a list of calls or a `Reply`.
        strict: Also refuse a model that is shut down, a key that the model does not take, and a
            `response_format` that breaks the API's rules.

    Attributes:
        requests: The body of every request received, refused ones included.

    Raises:
        TypeError: If one of `replies` is none of those.

    Example:
        >>> from toolschema import Agent, run
        >>> from toolschema.testing import ScriptedServer, call
        >>> def double(n: int) -> int:
        ...     return 2 * n
        >>> agent = Agent("Maths", tools=[double], model="any")
        >>> with ScriptedServer(call("double", n=4), "It is 8.") as server:
        ...     outcome = run(server.client(), agent, [{"role": "user", "content": "Twice 4?"}])
        >>> outcome.text
        'It is 8.'
        >>> server.requests[1]["messages"][-1]
        {'role': 'tool', 'tool_call_id': 'call_1_0', 'content': '8'}
    """

    def __init__(self, *replies: Step, strict: bool = False) -> None:
        self.requests: list[Json] = []
        self._replies = deque(map(as_reply, replies))
        self._strict = strict
        self._service = Service(check_formats=strict)
        self._lock = threading.Lock()
        self._listener: Listener | None = None

    def __enter__(self) -> ScriptedServer:
        self._listener = Listener(self._receive)
        return self

    def __exit__(self, *details: object) -> None:
        if self._listener:
            self._listener.stop()
            self._listener = None

    @property
    def url(self) -> str:
        """The base URL for a client. It raises `RuntimeError` unless the server is running."""
        if self._listener is None:
            raise RuntimeError(
                "The server is not running. Use `with ScriptedServer(...) as server:`."
            )
        return f"http://127.0.0.1:{self._listener.port}/v1"

    @property
    def remaining(self) -> int:
        """How many scripted replies have not been asked for."""
        return len(self._replies)

    def client(self) -> openai.OpenAI:
        """Make a real client that talks to this server.

        Returns:
            A new `openai.OpenAI` that does not retry.

        Raises:
            RuntimeError: If the server is not running.
        """
        import openai

        return openai.OpenAI(**self._client_options(getattr(openai, "DefaultHttpxClient", None)))

    def async_client(self) -> openai.AsyncOpenAI:
        """Make a real async client that talks to this server.

        Returns:
            A new `openai.AsyncOpenAI` that does not retry.

        Raises:
            RuntimeError: If the server is not running.
        """
        import openai

        http_class = getattr(openai, "DefaultAsyncHttpxClient", None)
        return openai.AsyncOpenAI(**self._client_options(http_class))

    def realtime_event(self, tools: Sequence[Json] = ()) -> Json:
        """Take the next reply as the Realtime API would send it. The server need not be running.

        Args:
            tools: The session's tools, from `schemas(..., api="realtime")`.

        Returns:
            A `response.done` event, to pass to `dispatch`.

        Raises:
            RuntimeError: If the script has no reply left.
        """
        with self._lock:
            if not self._replies:
                raise RuntimeError("The script has no reply left for this event. Add one.")
            session = {"tools": list(tools)}
            self.requests.append(session)
            return _write_realtime_event(session, self._replies.popleft(), len(self.requests))

    def _client_options(self, http_class: Any) -> Json:
        """Return a client's arguments, given the SDK's HTTP class, which early versions lack."""
        options: Json = {"base_url": self.url, "api_key": "scripted", "max_retries": 0}
        if http_class is not None:
            # Loading the system's certificates is slow, and this server speaks plain HTTP.
            options["http_client"] = http_class(verify=ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT))
        return options

    def _receive(self, request: Request) -> Answer:
        if request.method != "POST":
            return error(501, f"{request.method} is not served here.")
        for ending, api in _ROUTES.items():
            if request.path.endswith(ending):
                return self._answer(api, request.data)
        return error(404, f"{request.path} is not served here.")

    def _answer(self, api: Api, data: bytes) -> Answer:
        with self._lock:
            try:
                body = json.loads(data)
            except ValueError as problem:
                return error(400, refuse_malformed(problem).message)
            self.requests.append(body)
            refusal = self._service.refusal(api, body)
            if not refusal and self._strict:
                refusal = _model_refusal(api, body)
            if refusal:
                return error(refusal.status, refusal.message)
            if not self._replies:
                return error(400, "The script has no reply left for this request. Add one.")
            reply = self._replies.popleft()
            if reply.status != 200:
                return error(reply.status, reply.text or FAILURE)
            return 200, self._service.answer(api, body, reply, len(self.requests))


def _model_refusal(api: Api, body: Json) -> Refusal | None:
    """Return why the model that a request names would refuse it, if it would."""
    if _checks.is_shut_down(body.get("model")):
        return Refusal(404 if api == "chat" else 400, [f"{body['model']} has been shut down"])
    problems = list(_checks.key_problems(body, on_chat=api == "chat"))
    return Refusal(400, problems) if problems else None


def _write_realtime_event(session: Json, reply: Reply, number: int) -> Json:
    """Return a scripted reply as the Realtime API's `response.done` event."""
    output: list[Json] = []
    if text := reply.refusal or reply.text:
        content = [{"type": "output_text", "text": text}]
        output.append({"type": "message", "role": "assistant", "content": content})
    for call in address_calls(session, reply, number):
        names = {"call_id": call.id, "name": call.name}
        output.append({"type": "function_call", **names, "arguments": call.arguments})
    common = {"object": "realtime.item", "status": "completed"}
    response = {
        "id": f"resp_{number}",
        "object": "realtime.response",
        "status": _REALTIME_STATUSES.get(reply.finish_reason or "", "completed"),
        "output": [{"id": f"item_{number}_{i}", **common, **item} for i, item in enumerate(output)],
        "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
    }
    return {"type": "response.done", "event_id": f"event_{number}", "response": response}
