"""A loopback HTTP server that answers with JSON, or with a stream of server-sent events."""

from __future__ import annotations

import json
import socket
import ssl
import sys
import threading
from collections.abc import Callable
from email.message import Message
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, NamedTuple

from .._wire.reply import Json

Answer = tuple[int, Json | list[Json]]
"""A status, with a body or the events of a stream."""

_TLS_HANDSHAKE = b"\x16"


class Request(NamedTuple):
    method: str
    path: str
    query: str
    headers: Message
    data: bytes


def error(status: int, message: str) -> Answer:
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return status, {"error": {"message": message, "type": kind, "param": None, "code": None}}


class Listener(ThreadingTCPServer):
    """Serves on a free port from the moment that it is made. With `tls`, it also takes HTTPS."""

    daemon_threads = True
    request_queue_size = 1024

    def __init__(
        self, answer: Callable[[Request], Answer], tls: ssl.SSLContext | None = None
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.port: int = self.server_address[1]
        self._tls = tls
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def stop(self) -> None:
        self.shutdown()
        self.server_close()

    def finish_request(self, request: Any, client_address: Any) -> None:
        if self._tls and request.recv(1, socket.MSG_PEEK) == _TLS_HANDSHAKE:
            with self._tls.wrap_socket(request, server_side=True) as secure:
                super().finish_request(secure, client_address)
        else:
            super().finish_request(request, client_address)

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A client that hangs up, or is killed, is no error of the server's."""
        if not isinstance(sys.exc_info()[1], OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    server: Listener

    def do_POST(self) -> None:
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        status, reply = self.server.answer(Request(self.command, path, query, self.headers, data))
        if isinstance(reply, list):
            kind, text = "text/event-stream", "".join(map(_event, reply)) + "data: [DONE]\n\n"
        else:
            kind, text = "application/json", json.dumps(reply)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text)))  # ASCII, so bytes are characters
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_DELETE = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet, since requests are recorded."""


def _event(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
