"""Each request with the models that it may name, and each mention of a model that is left over."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from ...api.models import fate, model_named
from ...api.requests import Request, bridge_of, find_requests
from ...api.shapes import ChatCompletions, Client, client_of
from ...api.versions import settings_files
from ...python.facts import Facts
from ...python.syntax import Node, callee_name, dotted, keyword, string
from ...python.values import NONE, Const, Part, Unknown, Value, string_of
from ...report import Location
from ...sources.project import Project
from ..findings import has_ignore_comment, is_ignored, location, location_of_match
from ..loading import trace_around
from .hosts import Host, Hosts

_NAME = rb"(?:openai/)?(?:gpt-|o[134]\b|chatgpt-|codex-|text-[a-z]+-00|code-davinci)[\w.-]*"
_IN_CODE = re.compile(rb"""(?<=["'])%b(?=\\?["'])""" % _NAME)
_IN_SETTINGS = re.compile(
    rb"""(?im)^[^#\n]*?(?:model|llm|engine)\w*["']?\s*[:=]\s*["']?(%b)""" % _NAME
)
_ASKS = re.compile(
    rb"(?:ompletion|response)s?\.(?:\w+\.)?a?(?:create|parse|stream)\b|completion\(|chat/completions|bridge\("
)
_SPEAKS_TO_MODELS = (b"openai", b"OpenAI", b"litellm", b"chat/completions")
_MODEL_KEYWORDS = ("model", "model_name", "engine")
_NOT_SENT = re.compile(r"(?i)encoding|token|azure|cost|price|^(dict|Mock|MagicMock)$")


def _client_of(callee: Unknown) -> Client | None:
    """A program's own requests to the Responses API name a model too."""
    is_direct = callee.path[-2:-1] == ("responses",) and callee.path[-1] in (
        "create",
        "parse",
        "stream",
    )
    return "responses" if is_direct else client_of(callee)


class _Names(ChatCompletions):
    def result(self, callee: Unknown, call: cst.Call) -> Part | None:
        return (
            Part(call, "other", "object")
            if _client_of(callee) == "responses"
            else super().result(callee, call)
        )

    def is_notable(self, text: str) -> bool:
        is_name = not text.isidentifier() and model_named(text) is not None
        return is_name or (len(text) < 500 and text.startswith(("http:", "https:", "/openai/")))


@dataclass(frozen=True, eq=False)
class Asking:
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
    def is_open(self) -> bool:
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


class Mention(NamedTuple):
    """A retired model's name that is not seen to reach a Chat Completions request."""

    location: Location
    name: str
    is_sent: bool = False
    """Whether it is given as the model to a call of another kind."""
    may_be_a_setting: bool = True
    """False if it is only a table's key, is only compared, or only picks a tokenizer."""


class Survey(NamedTuple):
    facts: Facts
    askings: list[Asking]
    mentions: list[Mention]
    unread: list[Mention]
    """The first in each file that was not traced."""


def survey(project: Project, room: int, needs_a_name: bool = False) -> Survey | None:
    """Return None if the project makes no requests, or with `needs_a_name` names no model."""
    data = {path: project.data(path) for path in project.python if not _is_mock(project, path)}
    if not any(sign in text for text in data.values() for sign in _SPEAKS_TO_MODELS):
        return None
    named = {path: found for path, text in data.items() if (found := [*_IN_CODE.finditer(text)])}
    mentions = list(_in_settings(project))
    if needs_a_name and not (named or mentions):
        return None
    asking = [path for path, text in data.items() if _ASKS.search(text)]
    setups = [
        path
        for path, text in data.items()
        if re.search(rb"OpenAI\(|\.api_(type|base)|\.base_url", text)
    ]
    seeds = [*sorted(asking, key=lambda path: len(data[path])), *named, *setups]
    facts = trace_around(project, _Names(), seeds, room, data.__contains__)[0]
    code, hosts = facts.code, Hosts(project, facts)

    askings = [_asking(facts, hosts, request) for request in find_requests(facts, _client_of)]
    requests: set[Node] = {each.request.node for each in askings}
    reaching = {node for each in askings for node in each.literals}
    for node in (node for module in code.modules.values() for node in module.nodes):
        if node not in reaching and fate(name := string(node) or "") and not is_ignored(code, node):
            uses = facts.places(Const(name, node))
            is_sent = any(_is_sent(facts, use, requests) for use in uses)
            is_setting = not _only_selects(facts, node)
            mentions.append(Mention(location(code, node)[0], name, is_sent, is_setting))
    unread = [
        mention
        for path in named.keys() - code.modules.keys()
        for mention in islice(_retired(path, named[path], 0), 1)
    ]
    return Survey(facts, askings, sorted(mentions), sorted(unread))


def _is_mock(project: Project, path: Path) -> bool:
    return project.is_test(path) and bool(
        re.search(rb"(?i)mock|patch|fake|stub", project.data(path))
    )


def _asking(facts: Facts, hosts: Hosts, request: Request) -> Asking:
    models = [v for body in request.bodies for v in facts.lookup(body, "model")]
    for target in request.targets if request.client == "litellm" else ():
        models += [
            v for arg in target.args[:1] if not (arg.keyword or arg.star) for v in arg.values
        ]
    bridge = next(filter(None, map(bridge_of, request.targets)), None)
    models = [value for value in dict.fromkeys(models) if value != NONE]
    return Asking(request, hosts.of(request), models, bridge, is_ignored(facts.code, request.node))


def _is_sent(facts: Facts, node: Node, requests: set[Node]) -> bool:
    arg = facts.code.parent(node)
    call = facts.code.parent(arg)
    is_model = isinstance(arg, cst.Arg) and arg.keyword and arg.keyword.value in _MODEL_KEYWORDS
    is_unknown = any(target.effect == "unknown" for target in facts.targets(call))
    return (
        bool(is_model)
        and is_unknown
        and call not in requests
        and not _NOT_SENT.search(callee_name(call))
    )


def _only_selects(facts: Facts, literal: Node) -> bool:
    parent = facts.code.parent(literal)
    if isinstance(parent, cst.Element):
        parent = facts.code.parent(facts.code.parent(parent))
    is_key = getattr(parent, "key", None) is literal or isinstance(parent, cst.Index)
    is_compared = isinstance(parent, (cst.Comparison, cst.ComparisonTarget, cst.MatchValue))
    callee = callee_name(facts.code.parent(parent)) if isinstance(parent, cst.Arg) else ""
    return is_key or is_compared or "encoding" in callee or callee == "startswith"


def _in_settings(project: Project) -> Iterator[Mention]:
    for path in settings_files(project):
        data = project.searchable(path)
        if len(data) < 100_000 and b'"choices"' not in data:  # not a log of replies
            yield from _retired(path, list(_IN_SETTINGS.finditer(data)), 1)


def _retired(path: Path, matches: list[re.Match[bytes]], group: int) -> Iterator[Mention]:
    for found in matches:
        data, name = found.string, found[group].decode()
        line = data[data.rfind(b"\n", 0, found.start()) + 1 :].partition(b"\n")[0]
        is_comment = line.lstrip(b' \t"').startswith(b"#") or has_ignore_comment(
            line.decode("latin-1")
        )
        if fate(name) and not is_comment:
            yield Mention(location_of_match(path, found), name)
