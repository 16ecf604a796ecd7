"""Each request, with its host and the models that it may name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import libcst as cst

from ...api.models import model_named
from ...api.requests import Request, bridge_of, find_requests
from ...api.shapes import ChatCompletions, Client, client_of
from ...python.facts import Facts
from ...python.graphs import closure
from ...python.syntax import Node, callee_name, dotted, keyword, string
from ...python.values import ANY, NONE, Const, Part, Unknown, Value, string_of
from ...sources.project import Project
from ..findings import is_ignored
from ..loading import trace_around
from ..mocks import is_mock
from .hosts import Host, Hosts, is_part_of_an_address
from .mentions import IN_CODE, Mention, first_in_each, in_settings, in_traced_code

_ASKS = re.compile(
    rb"(?:ompletion|response)s?\.(?:\w+\.)?a?(?:create|parse|stream)\b|completion\(|chat/completions"
)
_SETS_UP = re.compile(rb"OpenAI\(|\.api_(type|base)|\.base_url|OPENAI_(BASE_URL|API_BASE)")
_SIGNS = (b"openai", b"OpenAI", b"litellm", b"chat/completions")
_GIVES_A_NAME = re.compile(rb"(model|llm)\w*=.gpt-")
_RESPONSES = [("responses", method) for method in ("create", "parse", "stream")]


def _client_of(callee: Unknown) -> Client | None:
    """A program's own requests to the Responses API name a model too."""
    return "responses" if callee.path[-2:] in _RESPONSES else client_of(callee)


class _Names(ChatCompletions):
    def result(self, callee: Unknown, call: cst.Call) -> Part | None:
        return (
            Part(call, "other", "object")
            if _client_of(callee) == "responses"
            else super().result(callee, call)
        )

    def is_notable(self, text: str) -> bool:
        is_name = not text.isidentifier() and model_named(text) is not None
        return is_name or is_part_of_an_address(text)


@dataclass(frozen=True, eq=False)
class Asking:
    """A request, with whose servers it goes to and which models it asks."""

    request: Request
    hosts: set[Host]
    models: Sequence[Value]
    bridge: cst.Call | None
    is_ignored: bool

    @property
    def literals(self) -> dict[cst.SimpleString, str]:
        named = ((v.origin, string_of(v)) for v in self.models if isinstance(v, Const))
        return {node: name for node, name in named if isinstance(node, cst.SimpleString) and name}

    @property
    def has_unseen_model(self) -> bool:
        """Whether the model may come from somewhere that cannot be seen."""
        return not self.models or not all(isinstance(value, Const) for value in self.models)

    @property
    def sender(self) -> Node | None:
        """The function that the bridge wraps, or would."""
        if self.bridge:
            return self.bridge.args[0].value
        function = self.request.node.func
        if self.request.client == "helper" and dotted(function)[-1:] == ["parse"]:
            return function
        return None if self.request.client == "responses" else self.request.sender

    @property
    def bridged_model(self) -> Node | None:
        return keyword(self.bridge, "model") if self.bridge else None

    @property
    def is_on_responses(self) -> bool:
        return bool(self.bridge and string(keyword(self.bridge, "api")) == "responses")


class Survey(NamedTuple):
    facts: Facts
    askings: list[Asking]
    mentions: list[Mention]
    unread: list[Mention]
    """The first in each file that was not traced."""
    mocked: list[Mention]
    """The first in each test that fakes the API."""


def survey(project: Project, room: int, needs_a_name: bool = False) -> Survey | None:
    """Return None if the project makes no requests, or with `needs_a_name` names no model."""
    data = {path: project.data(path) for path in project.python}
    if not any(map(_speaks_to_models, data.values())):
        return None
    is_own = cache(lambda path: not is_mock(project, path))
    naming = {path for path in data if IN_CODE.search(data[path])}
    chosen = sorted(project.chosen.intersection(data), key=lambda path: (len(data[path]), path))
    named = [path for path in chosen if path in naming and is_own(path)]
    mentions = list(in_settings(project))
    if needs_a_name and not (named or mentions):
        return None
    seeds = [*(path for path in chosen if _ASKS.search(data[path]) and is_own(path)), *named]
    users = set(closure(seeds, project.users_of))
    setups = (p for p in data if p in project.chosen or not users.isdisjoint(project.users_of(p)))
    seeds += [path for path in setups if _SETS_UP.search(data[path]) and is_own(path)]
    facts = trace_around(project, _Names(), seeds, room, is_own)[0]

    hosts = Hosts(project, facts)
    askings = [_asking(facts, hosts, request) for request in find_requests(facts, _client_of)]
    explained = {node for each in askings for node in each.literals}
    requests = {each.request.node for each in askings}
    mentions += in_traced_code(
        facts, explained, requests, not any(a.has_unseen_model for a in askings)
    )
    unread = first_in_each(project, (path for path in named if path not in facts.code.modules))
    mocked = first_in_each(project, (path for path in naming if not is_own(path)))
    return Survey(facts, askings, sorted(mentions), unread, mocked)


def _speaks_to_models(data: bytes) -> bool:
    # Plain searches are many times quicker than a pattern, and this meets every file.
    is_named = b"gpt-" in data and _GIVES_A_NAME.search(data)
    return bool(is_named) or any(sign in data for sign in _SIGNS)


def _asking(facts: Facts, hosts: Hosts, request: Request) -> Asking:
    models = [v for body in request.bodies for v in facts.lookup(body, "model")]
    for target in request.targets if request.client == "litellm" else ():
        positional = (arg for arg in target.args[:1] if not (arg.keyword or arg.star))
        models += [v for arg in positional for v in arg.values]
    models += [default for value in models for default in _option_default(facts, value)]
    models += [ANY] * any(_is_a_setting(facts, value) for value in models)
    bridge = next(filter(None, map(bridge_of, request.targets)), None)
    models = [value for value in dict.fromkeys(models) if value != NONE]
    return Asking(request, hosts.of(request), models, bridge, is_ignored(facts.code, request.node))


def _option_default(facts: Facts, value: Value) -> Iterator[Value]:
    """Yield the default of the command-line option that a value is read from."""
    if isinstance(value, Unknown) and value.root == "argparse":
        for call, _ in facts.calls():
            if isinstance(call, cst.Call) and callee_name(call) == "add_argument":
                names = {(string(a.value) or "").lstrip("-").replace("-", "_") for a in call.args}
                if value.path[-1] in names and _has_one_parser(facts, call, value):
                    yield from facts.values(keyword(call, "default"))


def _has_one_parser(facts: Facts, option: cst.Call, read: Unknown) -> bool:
    adders = (value for value in facts.values(option.func) if isinstance(value, Unknown))
    return any(adder.path[:3] == read.path[:3] for adder in adders)


def _is_a_setting(facts: Facts, value: Value) -> bool:
    """Whether this is the default of a field that pydantic fills from the environment."""
    origin = value.origin if isinstance(value, Const) else None
    owner = facts.code.frame(origin) if origin else None
    return isinstance(owner, cst.ClassDef) and any(
        dotted(base.value)[-1:] == ["BaseSettings"]
        for c in facts.lineage(owner)
        for base in c.bases
    )
