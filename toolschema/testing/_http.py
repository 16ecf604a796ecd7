"""A loopback HTTP server that answers with JSON, or with a stream of server-sent events."""

from __future__ import annotations

import json
import selectors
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
    """An HTTP request, with its body as `data`."""

    method: str
    path: str
    query: str
    headers: Message
    data: bytes


def error(status: int, message: str) -> Answer:
    """Return an error with the body that OpenAI gives one."""
    kind = "server_error" if status >= 500 else "invalid_request_error"
    return status, {"error": {"message": message, "type": kind, "param": None, "code": None}}


class Listener(ThreadingTCPServer):
    """Serves on a free port from the moment that it is made. With `tls`, it also takes HTTPS."""

    daemon_threads = True
    request_queue_size = 1024
    timeout = 0  # for `handle_request`, which is called only when a connection is waiting

    def __init__(
        self, answer: Callable[[Request], Answer], tls: ssl.SSLContext | None = None
    ) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.answer = answer
        self.port: int = self.server_address[1]
        self._tls = tls
        self._stop_sender, self._stop_receiver = socket.socketpair()
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        """Stop taking connections, and free the port."""
        if self._thread.is_alive():
            self._stop_sender.send(b"x")
            self._thread.join()
        self._stop_sender.close()
        self._stop_receiver.close()
        self.server_close()

    def _serve(self) -> None:
        """Serve until `stop`. `serve_forever` would notice that only at its next poll."""
        with selectors.DefaultSelector() as selector:
            selector.register(self.socket, selectors.EVENT_READ)
            stop_key = selector.register(self._stop_receiver, selectors.EVENT_READ)
            while True:
                ready = [key for key, _ in selector.select()]
                if stop_key in ready:
                    return
                self.handle_request()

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
            content_type = "text/event-stream"
            text = "".join(map(_write_event, reply)) + "data: [DONE]\n\n"
        else:
            content_type = "application/json"
            text = json.dumps(reply)
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(text)))  # ASCII, so bytes are characters
        self.end_headers()
        self.wfile.write(text.encode())

    do_GET = do_DELETE = do_POST

    def log_message(self, format: str, *args: Any) -> None:
        """Stay quiet, since requests are recorded."""


def _write_event(data: Json) -> str:
    name = f"event: {data['type']}\n" if "type" in data else ""
    return f"{name}data: {json.dumps(data)}\n\n"
