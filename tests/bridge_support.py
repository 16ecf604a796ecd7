"""The bridge in its two forms: the package's, and the file that `migrate` writes."""

import functools
import threading
import types
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import toolschema
from toolschema._bridge.vendoring import vendored_source


@functools.cache
def vendored():
    module = types.ModuleType("vendored_bridge")
    exec(vendored_source(), vars(module))
    return module


@pytest.fixture(name="bridge", params=["package", "vendored"])
def each_bridge(request):
    return toolschema.bridge if request.param == "package" else vendored().bridge


@contextmanager
def serving(text):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream; charset=utf-8")
            self.end_headers()
            self.wfile.write(text.encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
