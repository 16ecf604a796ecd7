"""Pick the files that may use a retired endpoint or a framework, and trace them.

    client.beta.threads.create()         "beta.threads" picks this file
    from langchain.llms import OpenAI    "langchain" and "OpenAI" together pick this one

Most projects have no such file, and so pay only for a search of their bytes.
"""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from ...api import frameworks
from ...api.retired_endpoints import RETIRED_ENDPOINTS, RetiredEndpoint, endpoint_at
from ...python.facts import Facts
from ...report import Finding, Remark
from ...sources.project import Project
from .. import budgets
from ..findings import has_ignore_comment, is_ignored, locate_remarks
from ..loading import trace_around
from ..mocks import is_mock
from ..models.hosts import is_part_of_an_address
from ..models.model_requests import ModelNameLibrary

_MAX_ADDRESS_LENGTH = 500
_FRAMEWORK_WORDS = (b"langchain", b"llama_index", b"instructor")
# These may be called in a file that imports no framework.
_FRAMEWORK_METHODS = (b".bind_functions(", b".as_query_engine(", b".as_chat_engine(")
_NAME_ALONE = re.compile(r"\s*\w+,?\s*")  # as inside `from langchain.agents import (...)`
_SAVED_PROMPT = re.compile(rb"""\bprompt["']?\s*[=:]""")


def any_of(words: Iterable[str]) -> bytes:
    """Return a pattern for these words. A dot in one may be followed by a wrapper's name."""
    escaped = [re.escape(word).replace(r"\.", r"\s*\.(?:with_\w+\.)?") for word in words]
    return ("(?:" + "|".join(escaped) + ")").encode()


def call_without(function: bytes, keywords: Iterable[str]) -> bytes:
    """Return a pattern for a call that has none of these keywords, and no `**`."""
    character = rb"(?:(?!%b\s*=|\*\*)[^()])" % any_of(keywords)
    return function + rb"\((?:%b|\([^()]*\))*\)" % character


def _spelling_of(endpoint: RetiredEndpoint) -> re.Pattern[bytes]:
    call = rb"(?<!chat\.)\b%b\b" % any_of(endpoint.calls)
    if not endpoint.is_distinctive:  # `videos` alone is too common a word
        call += rb"\s*[.(]"
    path = rb"""(?:["'}]|/v1)/?%b(?:(?<=/)|[/?\\"'])""" % any_of(endpoint.paths)
    return re.compile(call + b"|" + path)


def _framework_spelling() -> re.Pattern[bytes]:
    words = [*frameworks.FUNCTIONS_OPTIONS, *frameworks.ASSISTANTS_USERS]
    for senders in frameworks.FUNCTIONS_SENDERS.values():
        words += senders
    for defaults in frameworks.DEFAULTS.values():
        words += defaults
    return re.compile(rb"\b%b\b" % any_of(words))


_ENDPOINT_SPELLINGS = {endpoint: _spelling_of(endpoint) for endpoint in RETIRED_ENDPOINTS}
_FRAMEWORK_SPELLING = _framework_spelling()


class Suspects(NamedTuple):
    """The files that the search has picked."""

    facts: Facts
    traced: list[Path]
    untraced: list[Path]
    """Those that cannot be parsed, or did not fit in the budget. They are only searched."""

    def locate(self, remarks: Iterable[Remark]) -> list[Finding]:
        """Return as findings the remarks that are in these files, and not marked to be ignored."""
        code = self.facts.code
        wanted = []
        for remark in remarks:
            if code.path(remark.node) in self.traced and not is_ignored(code, remark.node):
                wanted.append(remark)
        return locate_remarks(code, wanted)


class _AddressLibrary(ModelNameLibrary):
    """Has the tracer also follow the pieces of retired endpoints' addresses."""

    def is_notable(self, text: str) -> bool:
        if is_part_of_an_address(text):
            return True
        return len(text) < _MAX_ADDRESS_LENGTH and endpoint_at(text) is not None


def trace_suspects(project: Project) -> Suspects | None:
    """Return None, without tracing, if no file has any of the words."""
    contents = {path: project.data(path) for path in project.python_files}
    uses_openai = bool(project.files_with(b"openai", b"OpenAI", b"OPENAI"))
    uses_framework = bool(project.files_with(*_FRAMEWORK_WORDS))

    seeds = []
    for path in project.chosen.intersection(contents):
        data = contents[path]
        may_call_endpoint = uses_openai and _has_endpoint_word(data)
        may_call_framework = uses_framework and _has_framework_word(data)
        if (may_call_endpoint or may_call_framework) and not is_mock(project, path):
            seeds.append(path)
    if not seeds:
        return None

    def may_supply_a_client(path: Path) -> bool:
        return _names_openai(contents[path]) and not is_mock(project, path)

    # Smallest first, so that the budget covers as many files as it can.
    seeds.sort(key=lambda path: (len(contents[path]), path))
    facts, _ = trace_around(
        project, _AddressLibrary(), seeds, budgets.CLOSING_NOTES, may_supply_a_client
    )
    traced = [path for path in seeds if path in facts.code.modules]
    untraced = [path for path in seeds if path not in facts.code.modules]
    return Suspects(facts, traced, untraced)


def _names_openai(data: bytes) -> bool:
    return b"openai" in data or b"OpenAI" in data or b"OPENAI" in data


def _names_a_framework(data: bytes) -> bool:
    return any(word in data for word in _FRAMEWORK_WORDS)


def _has_framework_word(data: bytes) -> bool:
    if any(method in data for method in _FRAMEWORK_METHODS):
        return True
    return _names_a_framework(data) and bool(_FRAMEWORK_SPELLING.search(data))


def _has_endpoint_word(data: bytes) -> bool:
    if b"realtime?" in data:  # its address names a model
        return True
    for endpoint, spelling in _ENDPOINT_SPELLINGS.items():
        # A plain search is many times quicker than a pattern, and this meets every file.
        if not any(word in data for word in _plain_words(endpoint)):
            continue
        if endpoint.ends == "with a prompt" and not _SAVED_PROMPT.search(data):
            continue
        if spelling.search(data):
            return True
    return False


def _plain_words(endpoint: RetiredEndpoint) -> set[bytes]:
    """Return words of which every spelling of an endpoint has one: `threads` for `beta.threads`."""
    words = {max(call.split("."), key=len) for call in endpoint.calls}
    return {word.encode() for word in words.union(endpoint.paths)}


def search_code(pattern: bytes, data: bytes) -> re.Match[bytes] | None:
    """Find a pattern in a file that is not parsed, other than in an import or a comment."""
    for match in re.finditer(pattern, data):
        line_start = data.rfind(b"\n", 0, match.start()) + 1
        before = data[line_start : match.start()]
        line = data[line_start:].partition(b"\n")[0].decode("latin-1")
        is_import = b"import " in before or _NAME_ALONE.fullmatch(line)
        if b"#" not in before and not is_import and not has_ignore_comment(line):
            return match
    return None
