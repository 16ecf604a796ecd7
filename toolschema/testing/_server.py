"""The HTTP side of the scripted server."""

from __future__ import annotations

import json
import threading
from collections import deque
from collections.abc import Sequence
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import TYPE_CHECKING, Any

from .._wire.reply import Json
from . import _anthropic, _chat, _chat_checks, _realtime, _responses, _responses_checks
from ._script import FAILURE, Step, as_reply

if TYPE_CHECKING:
    import openai


class ScriptedServer:
    """Answers each request with the next scripted reply, while used as a context manager.

    It serves Chat Completions, Responses and Anthropic Messages, streamed or not. A request that
    the real API would refuse gets a 400 and uses up no reply.

    Attributes:
        requests: The body of every request received, refused ones included.
    """

    def __init__(self, *replies: Step) -> None:
        self.requests: list[Json] = []
        self._replies = deque(map(as_reply, replies))
        self._past = _responses_checks.Past()
        self._lock = threading.Lock()
        self._listener: ThreadingTCPServer | None = None

    def __enter__(self) -> ScriptedServer:
        handler = type("Handler", (_Handler,), {"answer": staticmethod(self._answer)})
        self._listener = _Listener(("127.0.0.1", 0), handler)
        threading.Thread(target=self._listener.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *details: object) -> None:
        if self._listener:
            self._listener.shutdown()
            self._listener.server_close()
            self._listener = None

    @property
    def url(self) -> str:
        """The base URL for a client."""
        if self._listener is None:
            raise RuntimeError(
                "The server is not running. Use `with ScriptedServer(...) as server:`."
            )
        return f"http://127.0.0.1:{self._listener.server_address[1]}/v1"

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
            return _realtime.done(session, self._replies.popleft(), len(self.requests))

    def _answer(self, path: str, data: bytes) -> tuple[int, Json | list[Json]]:
        is_chat, is_anthropic = path.endswith("/chat/completions"), path.endswith("/v1/messages")
        if not (is_chat or is_anthropic or path.endswith("/responses")):
            return _error(404, f"{path} is not served here.")
        with self._lock:
            try:
                body = json.loads(data)
                self.requests.append(body)
                if not is_chat and (missing := _responses_checks.missing_item(body)):
                    return _error(404, f"{missing} was not stored. Send its encrypted_content.")
                if is_chat:
                    problems = list(_chat_checks.problems(body, self._past.issued))
                elif is_anthropic:
                    problems = list(_anthropic.problems(body))
                else:
                    problems = list(_responses_checks.problems(body, self._past))
            except (AttributeError, LookupError, TypeError, ValueError) as error:
                problems = [f"it is malformed ({error!r})"]
            if problems:
                return _error(400, f"Invalid request: {'; '.join(problems)}.")
            if not self._replies:
                return _error(400, "The script has no reply left for this request. Add one.")
            reply, number = self._replies.popleft(), len(self.requests)
            if reply.status != 200:
                return _error(reply.status, reply.text or FAILURE)
            self._past.issued.update(call.id for call in reply.calls if call.id)
            if is_chat:
                return 200, _chat.completion(body, reply, number)
            if is_anthropic:
                return 200, _anthropic.message(body, reply, number)
            response = _responses.response(body, reply, number)
            self._past.add(body, response)
            return 200, _responses.events(response) if body.get("stream") else response


def _error(status: int, message: str) -> tuple[int, Json]:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return status, {"error": {"message": message, "type": kind, "param": None, "code": None}}


class _Listener(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 1024


class _Handler(BaseHTTPRequestHandler):
    answer: Any

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        status, reply = self.answer(self.path.partition("?")[0], data)
        kind, text = "application/json", json.dumps(reply)
        if isinstance(reply, list):
            kind, text = "text/event-stream", "".join(map(_event, reply)) + "data: [DONE]\n\n"
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))  # ASCII, so bytes are characters
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet, since requests are recorded."""


def _event(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
