"""Find retired names by their spelling, as a check on the tracer.

    ChatOpenAI(model="gpt-4")    # sent, by a framework
    DEFAULT = "gpt-4"            # may be the setting of a request whose model is unseen
    PRICES = {"gpt-4": 30}       # only selects
    MODEL=gpt-4                  # in a settings file

Each is a *mention*. Mentions are reported, and never edited.
"""

import re
import sys
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from ...api.models import describe_shutdown
from ...python.facts import Facts
from ...python.syntax import Node, callee_name, string_value
from ...python.values import Const, Container, Unknown, Value
from ...report import Location
from ...sources.project import Project
from ...sources.settings import find_settings, read_text
from ..escapes import escape_at
from ..findings import has_ignore_comment, is_ignored, locate_node, location_of_match
from .hosts import HostFinder
from .model_requests import ModelRequest

_FAMILIES = (
    rb"(?:chat)?gpt-|o[134]\b|codex-|computer-|dall-e|tts-1|whisper-1|sora-2|ft:"
    rb"|(?:text|code)-(?:ada|babbage|curie|cushman|davinci|moderation|search|similarity)"
    rb"|(?:ada|babbage|curie|davinci)\b"
)
_NAME = rb"((?:%b)[\w.:-]*)" % _FAMILIES
QUOTED_NAME = re.compile(rb"""["'](?:openai[/:])?%b\\?["']""" % _NAME)
"""Finds what looks like the name of an OpenAI model, as a string in code that is not parsed."""
_MODEL_KEY = re.compile(r"(?i).*(model|llm|engine)\w*")
_MODEL_VALUE = re.compile(rb"(?i)(?:openai[/:])?%b" % _NAME)
_ORDINARY_WORDS = ("ada", "babbage", "curie", "davinci")
"""These are names of models only where they are given as one."""
_MAX_SETTINGS_CHARACTERS = 100_000
_MODEL_KEYWORDS = ("model", "model_name", "model_id", "engine", "llm")
_TOKENIZERS = (
    "encoding_for_model", "encoding_name_for_model", "get_encoding", "from_tiktoken_encoder",
    "TokenTextSplitter", "token_counter", "get_max_tokens",
)  # fmt: skip
# These are known to send no request to OpenAI with a name that they are given.
_SENDS_NOTHING = (
    *_TOKENIZERS, "get", "getenv", "Mock", "MagicMock", "Field", "completion_cost",
    "cost_per_token", "calculate_prompt_cost", "calculate_completion_cost", "count_message_tokens",
    "count_string_tokens", "AzureOpenAI", "AsyncAzureOpenAI", "AzureChatOpenAI",
    "AzureChatCompletion", "AzureOpenAIChatCompletionClient",
)  # fmt: skip


class Mention(NamedTuple):
    """A retired model's name that is not seen to reach one of the requests."""

    location: Location
    name: str
    is_sent: bool = False
    """Whether it is given as the model to a framework, or to a request of another kind."""
    may_be_a_setting: bool = True
    """False if it is only a table's key, is only compared, or only picks a tokenizer."""


def find_mentions_in_code(
    facts: Facts, requests: list[ModelRequest], host_finder: HostFinder
) -> list[Mention]:
    """Return the retired names in the traced code, but for those that the requests name."""
    code = facts.code
    request_calls = {request.node for request in requests}
    request_literals: set[Node] = set()
    for request in requests:
        request_literals.update(request.name_literals)
    are_all_models_seen = not any(request.has_unseen_model for request in requests)

    mentions = []
    for node in code.nodes():
        text = string_value(node)
        if text is None or node in request_literals:
            continue
        name = text.removeprefix("openai:")
        if not describe_shutdown(name) or is_ignored(code, node):
            continue
        is_ordinary_word = name in _ORDINARY_WORDS
        sending_uses = []
        for use in facts.expressions_of(Const(text, node)):
            if is_ordinary_word and not _is_given_as_model(facts, use):
                continue
            if _is_sent(facts, use, request_calls, are_all_models_seen=are_all_models_seen):
                sending_uses.append(use)
        if is_ordinary_word and not sending_uses:
            continue
        calls = [code.grandparent(use) for use in sending_uses]
        if calls and all(map(host_finder.is_call_to_another_host, calls)):
            continue
        place, _ = locate_node(code, node)
        may_be_a_setting = not _only_selects(facts, node)
        mentions.append(Mention(place, name, bool(sending_uses), may_be_a_setting))
    return mentions


def _is_given_as_model(facts: Facts, use: Node) -> bool:
    """Whether a use is `model=name`, `engine=name` or `"model": name`."""
    parent = facts.code.parent(use)
    if isinstance(parent, cst.Arg):
        return parent.keyword is not None and parent.keyword.value in _MODEL_KEYWORDS
    return isinstance(parent, cst.DictElement) and string_value(parent.key) == "model"


def _is_sent(
    facts: Facts, use: Node, request_calls: Collection[Node], *, are_all_models_seen: bool
) -> bool:
    """Whether this use gives a name to untraced code as its model: `ChatOpenAI(model=name)`.

    Weaker signs, `Agent(name)` and `{"model": name}`, count only if `are_all_models_seen`.
    Otherwise the name may be on its way to one of the project's own requests.
    """
    parent = facts.code.parent(use)
    if not isinstance(parent, cst.Arg):
        return are_all_models_seen and _is_model_of_escaping_dict(facts, use)

    escape = escape_at(facts, use)
    if escape is None or escape.fate != "lost":
        return False
    call = facts.code.parent(parent)
    if call in request_calls or callee_name(call) in _SENDS_NOTHING:
        return False
    if parent.keyword:
        return parent.keyword.value in _MODEL_KEYWORDS
    return are_all_models_seen and is_third_party(escape.callee)


def is_third_party(callee: Value | None) -> bool:
    """Whether a function is from a known package outside the standard library."""
    if not isinstance(callee, Unknown) or not isinstance(callee.root, str):
        return False
    return callee.root not in ("?", "") and callee.root not in sys.stdlib_module_names


def _is_model_of_escaping_dict(facts: Facts, node: Node) -> bool:
    """Whether a node is the `name` in a `{"model": name}` that untraced code may get hold of."""
    item = facts.code.parent(node)
    if not isinstance(item, cst.DictElement) or string_value(item.key) != "model":
        return False
    body = Container(facts.code.parent(item), "dict")
    is_reply = "choices" in facts.keys(body)
    return not is_reply and facts.has_escaped(body)


def _only_selects(facts: Facts, literal: Node) -> bool:
    """Whether a name is only a table's key, is only compared, or only picks a tokenizer."""
    parent = facts.code.parent(literal)
    if isinstance(parent, cst.Element):  # as in `model in ("gpt-4", "gpt-4-32k")`
        parent = facts.code.grandparent(parent)
    if isinstance(parent, cst.DictElement):
        return parent.key is literal
    if isinstance(parent, cst.Arg):
        return callee_name(facts.code.parent(parent)) in (*_TOKENIZERS, "startswith")
    return isinstance(parent, (cst.Index, cst.Comparison, cst.ComparisonTarget, cst.MatchValue))


def find_mentions_in_settings(project: Project) -> list[Mention]:
    """Return the retired names that settings files give, as in `MODEL=gpt-4`."""

    @cache
    def read_lines(path: Path) -> list[str]:
        """Return no lines for a file that seems to be a log of replies, and not settings."""
        text = read_text(project, path)
        if len(text) >= _MAX_SETTINGS_CHARACTERS or '"choices"' in text:
            return []
        return text.split("\n")

    mentions = []
    for setting in find_settings(project, ["model", "llm", "engine"]):
        match = _MODEL_VALUE.match(setting.value.encode())
        if not match or not _MODEL_KEY.fullmatch(setting.key):
            continue
        name = match[1].decode()
        lines = read_lines(setting.path)
        if describe_shutdown(name) and lines and not has_ignore_comment(lines[setting.line - 1]):
            mentions.append(Mention(Location(setting.path, setting.line, 1), name))
    return mentions


def find_first_mentions(project: Project, paths: Iterable[Path]) -> list[Mention]:
    """Return where each retired name first occurs in each of these files, without parsing them."""
    mentions = []
    for path in paths:
        data = project.data(path)
        seen_names = set(_ORDINARY_WORDS)
        for match in QUOTED_NAME.finditer(data):
            name = match[1].decode()
            if name in seen_names:
                continue
            line = _line_at(data, match.start())
            is_comment = line.lstrip(' \t"').startswith("#")  # in a notebook, after a quote
            if describe_shutdown(name) and not is_comment and not has_ignore_comment(line):
                mentions.append(Mention(location_of_match(path, match), name))
                seen_names.add(name)
    return sorted(mentions)


def _line_at(data: bytes, offset: int) -> str:
    start = data.rfind(b"\n", 0, offset) + 1
    return data[start:].partition(b"\n")[0].decode("latin-1")
