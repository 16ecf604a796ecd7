"""A loopback server for every endpoint that is migrated. It records what it is sent."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HEADERS = ("Authorization", "api-key", "OpenAI-Organization", "X-App")
USAGE = {"prompt_tokens": 3, "completion_tokens": 2, "total_tokens": 5}
HEAD = {"id": "c1", "object": "chat.completion", "created": 1, "model": "m"}
MESSAGE = {"role": "assistant", "content": "Hello."}
REPLIES = {
    "chat/completions": {
        **HEAD,
        "choices": [{"index": 0, "message": MESSAGE, "finish_reason": "stop"}],
        "usage": USAGE,
    },
    "completions": {**HEAD, "choices": [{"index": 0, "text": "Hello.", "finish_reason": "stop"}]},
    "embeddings": {"data": [{"object": "embedding", "index": 0, "embedding": [3.0, 4.0]}]},
    "moderations": {
        "results": [{"flagged": True, "categories": {"violence": True, "self-harm": False}}]
    },
    "images/generations": {"data": [{"url": "a.png"}]},
    "images/variations": {"data": [{"url": "b.png"}]},
    "audio/transcriptions": {"text": "Heard."},
    "models": {"object": "list", "data": [{"id": "m", "object": "model"}]},
}
DELTAS = [{"role": "assistant"}, {"content": "Hel"}, {"content": "lo."}, {}]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if "json" in self.headers.get("Content-Type", "") and data:
            body = json.loads(data)
        else:
            body = dict(re.findall(r'(?s); name="(\w+)".*?\r\n\r\n(.*?)\r\n', data.decode()))
        if "/deployments/" in self.path:
            body.pop("model", None)  # only the new SDK repeats it
        headers = {name: self.headers[name] for name in HEADERS if name in self.headers}
        if headers.get("Authorization") == f"Bearer {headers.get('api-key')}":
            del headers["Authorization"]  # the 1.x SDK sends Azure's key in both
        self.server.requests.append((self.path, headers, body))
        if status := re.search(rb"status (\d+)", data):
            error = {"message": "No.", "type": "refused", "param": "p", "code": "c"}
            self.answer(int(status[1]), "application/json", json.dumps({"error": error}))
        elif body.get("stream"):
            chunks = ({**HEAD, "choices": [{"index": 0, "delta": delta}]} for delta in DELTAS)
            events = "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks)
            self.answer(200, "text/event-stream", events + "data: [DONE]\n\n")
        elif body.get("response_format") == "text":
            self.answer(200, "text/plain", "Heard.")
        else:
            path = self.path.partition("?")[0]
            reply = next(reply for end, reply in REPLIES.items() if path.endswith(end))
            self.answer(200, "application/json", json.dumps(reply))

    do_GET = do_POST

    def answer(self, status, kind, text):
        self.send_response(status)
        headers = {"Content-Type": kind, "Content-Length": len(text), "Retry-After": 7}
        for name, value in (headers | {"X-Should-Retry": "false"}).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *details):
        pass


class Recorder(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.requests, self.url = [], f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()

    def __exit__(self, *details):
        self.shutdown()
        self.server_close()
