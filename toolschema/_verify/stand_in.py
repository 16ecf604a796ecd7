"""The server that takes the API's place for one run, and records what it is asked."""

from __future__ import annotations

import json
import re
import ssl
import threading
from collections import Counter
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Literal
from urllib.parse import parse_qs

from .._wire.reply import Json
from ..testing import Reply, ScriptedCall
from ..testing._checks import azure_problems, will_reason
from ..testing._http import Answer, Listener, Request, error
from ..testing._service import MALFORMED, Refusal, Service, refuse_malformed
from . import endpoints
from .conversation import Conversation, Message, read_chat, read_responses
from .process import Secrets
from .scenarios import CannotAnswer, Permission, Rounds, Scenario, Situation

_PATH = re.compile(r"/(?:v1|openai|(?:deployments|engines)/(?P<model>[^/]+))/+(?P<endpoint>.+)")
_APIS: dict[str, Literal["chat", "responses"]] = {
    "chat/completions": "chat",
    "responses": "responses",
}


@dataclass
class Exchange:
    """One request, and what became of it."""

    number: int
    endpoint: str
    path: str
    is_azure: bool
    body: Json = field(default_factory=dict)
    is_covered: bool = True
    error_text: str = ""
    """What the program was told, if the endpoint is not covered."""
    conversation: Conversation | None = None
    refusal: Refusal | None = None
    situation: Situation | None = None
    calls: list[ScriptedCall] = field(default_factory=list)
    """Those in the reply."""
    why_unanswered: str = ""
    """Why the stand-in could not answer, if it could not. That ends the run."""


class StandIn:
    """Serves from the moment that it is made, until `close`."""

    def __init__(
        self,
        scenario: Scenario,
        permission: Permission,
        secrets: Secrets,
        tls: ssl.SSLContext,
        max_requests: int,
    ) -> None:
        self.exchanges: list[Exchange] = []
        self.is_runaway = False
        self.wants_end = threading.Event()
        """Set when the program should be stopped."""
        self._scenario, self._permission, self._secrets = scenario, permission, secrets
        self._max_requests = max_requests
        self._service = Service(check_formats=True)
        self._kept: dict[str, list[Json]] = {}  # by the id of a response or a conversation
        # After a faulty reply it is right to ask the same again, and a model would then do better.
        self._rounds = Rounds(count_repeats=bool(scenario.fault))
        self._requests_by_prompts: Counter[frozenset[str]] = Counter()
        self._lock = threading.Lock()
        self._listener = Listener(self._receive, tls)
        self.port = self._listener.port

    def close(self) -> None:
        """Stop serving, and take the keys out of the record. Replies needed the true text."""
        self._listener.stop()
        with self._lock:
            for exchange in self.exchanges:
                exchange.body = self._secrets.hide(exchange.body)
                exchange.conversation = self._secrets.hide(exchange.conversation)
                exchange.calls = self._secrets.hide(exchange.calls)
                exchange.endpoint = self._secrets.hide(exchange.endpoint)
                exchange.error_text = self._secrets.hide(exchange.error_text)
                if refusal := exchange.refusal:
                    exchange.refusal = Refusal(refusal.status, self._secrets.hide(refusal.problems))

    def _receive(self, request: Request) -> Answer:
        with self._lock:
            if self.wants_end.is_set():
                return error(400, "toolschema verify is ending this run.")
            self._secrets.add_keys(request.headers)
            endpoint, deployment = _route(request.path)
            is_azure = "/openai/" in request.path
            exchange = Exchange(len(self.exchanges) + 1, endpoint, request.path, is_azure)
            self.exchanges.append(exchange)
            exchange.body = _read_body(request.data.decode(errors="replace"))
            if deployment and not exchange.body.get("model"):
                exchange.body["model"] = deployment
            try:
                return self._answer(exchange, request)
            except MALFORMED as problem:
                return _refuse(exchange, refuse_malformed(problem))
            except CannotAnswer as problem:
                exchange.why_unanswered = str(problem)
                self.wants_end.set()
                return error(400, f"toolschema verify cannot answer this request: {problem}.")

    def _answer(self, exchange: Exchange, request: Request) -> Answer:
        endpoint, body = exchange.endpoint, exchange.body
        if endpoint in _APIS and request.method == "POST":
            return self._converse(exchange, _APIS[endpoint], request.query)
        if endpoint == request.path and endpoint.endswith(tuple(_APIS)):
            problem = f"there is nothing at {endpoint}; the path must be like /v1/chat/completions"
            return _refuse(exchange, Refusal(404, [problem]))
        if (request.method, endpoint) == ("POST", "conversations"):
            created = endpoints.conversation(exchange.number)
            self._kept[created["id"]] = body.get("items", [])
            return 200, created
        if plain := endpoints.answer(request.method, endpoint, body):
            return 200, plain
        exchange.is_covered, exchange.endpoint = False, f"{request.method} {request.path}"
        exchange.error_text = f"toolschema verify does not cover {exchange.endpoint}."
        return error(404, exchange.error_text)

    def _converse(
        self, exchange: Exchange, api: Literal["chat", "responses"], query: str
    ) -> Answer:
        body = exchange.body
        refusal = self._service.refusal(api, body)
        version = parse_qs(query).get("api-version", [""])[0]
        if problems := [*_model_problems(body), *azure_problems(body, version)]:
            refusal = refusal or Refusal(400, problems)
        items = self._whole_input(body)
        try:
            asked = read_chat(body) if api == "chat" else read_responses(body, items)
        except MALFORMED as problem:
            return _refuse(exchange, refusal or refuse_malformed(problem))
        exchange.conversation = asked
        self._watch_for_runaway(asked)
        if refusal:
            return _refuse(exchange, refusal)

        reply = self._reply(exchange, asked)
        if api == "responses" and reply.calls:
            reply = replace(reply, text=None, commentary=reply.text)
        if api == "responses" and not exchange.is_azure and will_reason(body):
            reply = replace(reply, reasoning="The stand-in's reasoning.")
        answer = self._service.answer(api, body, reply, exchange.number)
        if api == "chat":
            return 200, _with_choices(answer, body.get("n", 1))
        response = answer[-1]["response"] if isinstance(answer, list) else answer
        for key in (response["id"], _conversation_id(body)):
            if key:
                self._kept[key] = items + response["output"]
        return 200, answer

    def _whole_input(self, body: Json) -> list[Json]:
        earlier = self._kept.get(body.get("previous_response_id") or _conversation_id(body), [])
        given = body.get("input") or []
        return earlier + ([{"role": "user", "content": given}] if isinstance(given, str) else given)

    def _reply(self, exchange: Exchange, asked: Conversation) -> Reply:
        exchange.situation = Situation(asked, self._permission, self._rounds.count(asked))
        reply = self._scenario.reply(exchange.situation)
        self._rounds.note_reply(asked, has_calls=bool(reply.calls))
        for position, call in enumerate(reply.calls):
            # The history goes into the id, since it may hold the calls of an earlier run.
            seed = ascii((self._scenario.name, exchange.number, position, asked.history))
            call_id = f"call_{sha256(seed.encode()).hexdigest()[:24]}"
            exchange.calls.append(ScriptedCall(call.name, call.arguments, call_id))
        return replace(reply, calls=exchange.calls)

    def _watch_for_runaway(self, asked: Conversation) -> None:
        """A batch or a long chat makes many requests too, but it keeps asking something new."""
        messages = [turn for turn in asked.history if isinstance(turn, Message)]
        prompts = frozenset(message.text for message in messages if message.role != "assistant")
        self._requests_by_prompts[prompts] += 1
        if self._requests_by_prompts[prompts] >= self._max_requests:
            self.is_runaway = True
            self.wants_end.set()


def _route(path: str) -> tuple[str, str | None]:
    """Return the endpoint, or the whole path if it has none, and the deployment that it names."""
    endpoint, deployment = path, None
    while found := _PATH.search(endpoint if endpoint == path else f"/{endpoint}"):
        endpoint, deployment = found["endpoint"], found["model"] or deployment
    return endpoint, deployment


def _read_body(text: str) -> Json:
    """Return a request's JSON without its null keys, since the API takes null for the default.

    It is known to refuse a null `parallel_tool_calls`, so that one stays.
    """
    try:
        body = json.loads(text)
    except ValueError:  # an upload, or nothing
        return {}
    pairs = body.items() if isinstance(body, dict) else ()
    return {key: value for key, value in pairs if value is not None or key == "parallel_tool_calls"}


def _model_problems(body: Json) -> list[str]:
    model = body.get("model")
    if model and not isinstance(model, str):
        return ["model must be a string"]
    if not model and not body.get("prompt"):  # a stored prompt has its own
        return ["model is missing, as when it is read from a variable that is not set"]
    return []


def _refuse(exchange: Exchange, refusal: Refusal) -> Answer:
    exchange.refusal = refusal
    return error(refusal.status, refusal.message)


def _conversation_id(body: Json) -> str:
    conversation = body.get("conversation", "")
    return str(conversation["id"] if isinstance(conversation, dict) else conversation)


def _with_choices(answer: Json | list[Json], count: int) -> Json | list[Json]:
    """Repeat the one choice of a completion, or of each chunk, for a request with `n`."""
    for part in answer if isinstance(answer, list) else [answer]:
        choices = part["choices"]
        part["choices"] = [{**choice, "index": n} for choice in choices for n in range(count)]
    return answer
