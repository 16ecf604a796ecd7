"""Find retired names by their spelling, as a check on the tracer.

ChatOpenAI(model="gpt-4")    # sent, by a framework
DEFAULT = "gpt-4"            # may be the setting of a request whose model is not in sight
PRICES = {"gpt-4": 30}       # only selects
MODEL=gpt-4                  # in a settings file
"""

import re
import sys
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import libcst as cst

from ...api.models import fate
from ...python.facts import Facts
from ...python.syntax import Node, callee_name, string
from ...python.values import Const, Container, Unknown
from ...report import Location
from ...sources.project import Project
from ...sources.settings import find_settings, read_text
from ..escapes import escape_at
from ..findings import has_ignore_comment, is_ignored, location, location_of_match

_FAMILIES = rb"(?:chat)?gpt-|o[134]\b|codex-|computer-|(?:text-[a-z]+|(?:code-)?davinci|babbage)-00"
_NAME = rb"((?:%b)[\w.-]*)" % _FAMILIES
IN_CODE = re.compile(rb"""["'](?:openai[/:])?%b\\?["']""" % _NAME)
_MODEL_KEY = re.compile(r"(?i).*(model|llm|engine)\w*")
_MODEL_VALUE = re.compile(rb"(?i)(?:openai[/:])?%b" % _NAME)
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


def in_traced_code(
    facts: Facts, explained: Collection[Node], requests: Collection[Node], are_all_named: bool
) -> Iterator[Mention]:
    """Unless the requests `are_all_named`, a name that goes out of sight may come back to one."""
    code = facts.code
    for node in code.nodes():
        text = string(node) or ""
        name = text.removeprefix("openai:")
        if node in explained or not fate(name) or is_ignored(code, node):
            continue
        uses = facts.places(Const(text, node))
        is_sent = any(_is_given_away(facts, use, requests, are_all_named) for use in uses)
        if are_all_named and not is_sent:
            is_sent = any(_is_in_a_body(facts, use) for use in uses)
        may_be_a_setting = not _only_selects(facts, node)
        yield Mention(location(code, node)[0], name, is_sent, may_be_a_setting)


def _is_given_away(facts: Facts, node: Node, requests: Collection[Node], by_position: bool) -> bool:
    """Whether a name is passed, as a model, to code that is not traced."""
    arg = facts.code.parent(node)
    if not isinstance(arg, cst.Arg):
        return False
    call, escape = facts.code.parent(arg), escape_at(facts, node)
    if escape is None or escape.fate != "lost":
        return False
    if call in requests or callee_name(call) in _SENDS_NOTHING:
        return False
    if arg.keyword:
        return arg.keyword.value in _MODEL_KEYWORDS
    return by_position and _is_from_a_package(escape.callee)


def _is_from_a_package(callee: object) -> bool:
    if not isinstance(callee, Unknown) or not isinstance(callee.root, str):
        return False
    return callee.root not in ("?", "") and callee.root not in sys.stdlib_module_names


def _is_in_a_body(facts: Facts, node: Node) -> bool:
    item = facts.code.parent(node)
    if not (isinstance(item, cst.DictElement) and string(item.key) == "model"):
        return False
    body = Container(facts.code.parent(item), "dict")
    return "choices" not in facts.keys(body) and facts.has_escaped(body)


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


def in_settings(project: Project) -> Iterator[Mention]:
    """Yield the retired names that settings files give, as in `MODEL=gpt-4`."""

    @cache
    def lines_of(path: Path) -> list[str]:
        text = read_text(project, path)
        is_log_of_replies = len(text) >= _MAX_SETTINGS_CHARACTERS or '"choices"' in text
        if is_log_of_replies:
            return []
        return text.split("\n")

    for setting in find_settings(project, ["model", "llm", "engine"]):
        found = _MODEL_VALUE.match(setting.value.encode())
        if not found or not _MODEL_KEY.fullmatch(setting.key):
            continue
        name, lines = found[1].decode(), lines_of(setting.path)
        if fate(name) and lines and not has_ignore_comment(lines[setting.line - 1]):
            yield Mention(Location(setting.path, setting.line, 1), name)


def first_in_each(project: Project, paths: Iterable[Path]) -> list[Mention]:
    """Return the first retired name in each of some files that are not traced."""
    mentions = []
    for path in paths:
        data = project.data(path)
        for found in IN_CODE.finditer(data):
            name, line = found[1].decode(), _line_at(data, found.start())
            is_comment = line.lstrip(' \t"').startswith("#")  # in a notebook, after a quote
            if fate(name) and not is_comment and not has_ignore_comment(line):
                mentions.append(Mention(location_of_match(path, found), name))
                break
    return sorted(mentions)


def _line_at(data: bytes, offset: int) -> str:
    start = data.rfind(b"\n", 0, offset) + 1
    return data[start:].partition(b"\n")[0].decode("latin-1")
