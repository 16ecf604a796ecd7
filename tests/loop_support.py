"""Cheap clients, and a server that stops in the middle of a reply."""

import asyncio
import ssl
import threading
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import openai
from support import USER

from toolschema import arun, astream, run, stream

# Loading the system's certificates would take most of each test's time.
_NO_CERTIFICATES = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def client(server):
    http = openai.DefaultHttpxClient(verify=_NO_CERTIFICATES, trust_env=False)
    return openai.OpenAI(base_url=server.url, api_key="x", max_retries=0, http_client=http)


def async_client(server):
    http = openai.DefaultAsyncHttpxClient(verify=_NO_CERTIFICATES, trust_env=False)
    # The default gives a connection five seconds, which a crowded event loop can miss.
    return openai.AsyncOpenAI(
        base_url=server.url, api_key="x", max_retries=0, timeout=120, http_client=http
    )


def ran(mode, server, agent, messages=(USER,), **options):
    """Return what `run` or `arun` gives, or all the events of `stream` or `astream`."""
    if mode in ("run", "stream"):
        with client(server) as sync:
            if mode == "run":
                return run(sync, agent, messages, **options)
            return list(stream(sync, agent, messages, **options))

    async def main():
        async with async_client(server) as awaited:
            if mode == "arun":
                return await arun(awaited, agent, messages, **options)
            return [event async for event in astream(awaited, agent, messages, **options)]

    return asyncio.run(main())


def results_in(messages):
    found = (m.get("output") or (m.get("role") == "tool" and m["content"]) for m in messages)
    return [text for text in found if text]


@contextmanager
def stalling(server):
    """Relay a server's streams, but only as far as a `~`. `left` is set when the client hangs up."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            upstream = HTTPConnection(urlsplit(server.url).netloc)
            upstream.request(
                "POST", self.path, self.rfile.read(int(self.headers["Content-Length"]))
            )
            reply = upstream.getresponse()
            body = reply.read()
            self.send_response(reply.status)
            self.send_header("Content-Type", reply.headers["Content-Type"])
            self.end_headers()
            if b"~" not in body:
                self.wfile.write(body)
                return
            self.wfile.write(body[: body.index(b"\n\n", body.index(b"~")) + 2])
            try:
                self.rfile.read(1)
            finally:
                relay.left.set()

        def log_message(self, *args):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as relay:
        relay.url, relay.left = f"http://127.0.0.1:{relay.server_port}/v1", threading.Event()
        threading.Thread(target=relay.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
