"""A server whose model follows a script."""

from __future__ import annotations

import json
import threading
from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

from .._wire.reply import Json
from . import _checks
from ._http import Answer, Listener, Request, error
from ._script import FAILURE, Reply, Step, addressed, as_reply
from ._service import Api, Refusal, Service, malformed

if TYPE_CHECKING:
    import openai

_ROUTES: dict[str, Api] = {
    "/chat/completions": "chat",
    "/responses": "responses",
    "/v1/messages": "anthropic",
}


class ScriptedServer:
    """Answers each request with the next scripted reply, while used as a context manager.

    It serves Chat Completions, Responses and Anthropic Messages, streamed or not. A request that
    the real API would refuse gets a 400 and uses up no reply.

    Args:
        strict: Also refuse a model that is shut down, a key that the model does not take, and a
            `response_format` that breaks the API's rules.

    Attributes:
        requests: The body of every request received, refused ones included.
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
        """The base URL for a client."""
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
        """Return a real client that talks to this server."""
        import openai

        return openai.OpenAI(base_url=self.url, api_key="scripted", max_retries=0)

    def async_client(self) -> openai.AsyncOpenAI:
        """Return a real async client that talks to this server."""
        import openai

        return openai.AsyncOpenAI(base_url=self.url, api_key="scripted", max_retries=0)

    def realtime_event(self, tools: Sequence[Json] = ()) -> Json:
        """Return the next reply as a `response.done` event, for a session with these tools."""
        with self._lock:
            if not self._replies:
                raise RuntimeError("The script has no reply left for this event. Add one.")
            self.requests.append(session := {"tools": list(tools)})
            return _response_done(session, self._replies.popleft(), len(self.requests))

    def _receive(self, request: Request) -> Answer:
        if request.method != "POST":
            return error(501, f"{request.method} is not served here.")
        return self._answer(request.path, request.data)

    def _answer(self, path: str, data: bytes) -> Answer:
        api = next((api for ending, api in _ROUTES.items() if path.endswith(ending)), None)
        if api is None:
            return error(404, f"{path} is not served here.")
        with self._lock:
            try:
                body = json.loads(data)
            except ValueError as problem:
                return error(400, malformed(problem).message)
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
    if _checks.is_shut_down(body.get("model")):
        return Refusal(404 if api == "chat" else 400, [f"{body['model']} has been shut down"])
    problems = list(_checks.key_problems(body, on_chat=api == "chat"))
    return Refusal(400, problems) if problems else None


# A scripted reply as the Realtime API's `response.done` event.

_STATUSES = {
    "length": "incomplete",
    "content_filter": "incomplete",
    "cancelled": "cancelled",
    "error": "failed",
}


def _response_done(session: Json, reply: Reply, number: int) -> Json:
    output: list[Json] = []
    if text := reply.refusal or reply.text:
        content = [{"type": "output_text", "text": text}]
        output.append({"type": "message", "role": "assistant", "content": content})
    for call in addressed(session, reply, number):
        names = {"call_id": call.id, "name": call.name}
        output.append({"type": "function_call", **names, "arguments": call.arguments})
    common = {"object": "realtime.item", "status": "completed"}
    response = {
        "id": f"resp_{number}",
        "object": "realtime.response",
        "status": _STATUSES.get(reply.finish_reason or "", "completed"),
        "output": [{"id": f"item_{number}_{i}", **common, **item} for i, item in enumerate(output)],
        "usage": {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
    }
    return {"type": "response.done", "event_id": f"event_{number}", "response": response}
