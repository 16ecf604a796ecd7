"""List a project's requests, and the retired names that are not seen to reach any of them.

    client.chat.completions.create(model="gpt-4", messages=history)    # a request
    ChatOpenAI(model="gpt-4")                                          # a mention

A search of the files' bytes picks those that are worth tracing. Both `--model` and the closing
notes start from the result.
"""

import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...python.facts import Facts
from ...python.graphs import reachable_from
from ...sources.project import Project
from ..loading import trace_around
from ..mocks import is_mock
from .hosts import HostFinder
from .mentions import (
    QUOTED_NAME,
    Mention,
    find_first_mentions,
    find_mentions_in_code,
    find_mentions_in_settings,
)
from .model_requests import ModelNameLibrary, ModelRequest, find_model_requests

_API_WORDS = (b"openai", b"OpenAI", b"litellm", b"chat/completions", b"langchain")
_MODEL_ASSIGNMENT = re.compile(rb"(model|llm)\w*=.gpt-")
_REQUEST = re.compile(
    rb"(?:ompletion|response)s?\.(?:\w+\.)?a?(?:create|parse|stream)\b"
    rb"|completion\(|chat/completions"
)
_CLIENT_SETUP = re.compile(rb"OpenAI\(|\.api_(type|base)|\.base_url|OPENAI_(BASE_URL|API_BASE)")


class Inventory(NamedTuple):
    facts: Facts
    requests: list[ModelRequest]
    mentions: list[Mention]
    """Those in settings files and in the traced code."""
    untraced_mentions: list[Mention]
    """The first of each name in each Python file that could not be traced."""
    mock_mentions: list[Mention]
    """The first of each name in each test that fakes the API."""


def take_inventory(
    project: Project, budget: int, *, only_if_named: bool = False
) -> Inventory | None:
    """Trace up to `budget` characters of code. Return None if nothing shows a use of the API.

    With `only_if_named`, also return None, without tracing, if the project names no model. If
    `--model` has changed no file, the closing notes get its inventory, which had more room.
    """
    return project.keep(Inventory, lambda: _trace_requests(project, budget, only_if_named))


def _trace_requests(project: Project, budget: int, only_if_named: bool) -> Inventory | None:
    contents = {path: project.data(path) for path in project.python_files}
    if not _may_use_the_api(project):
        return None

    @cache
    def is_real_code(path: Path) -> bool:
        return not is_mock(project, path)

    # Smallest first, so that the budget covers as many files as it can.
    chosen = sorted(
        project.chosen.intersection(contents), key=lambda path: (len(contents[path]), path)
    )
    with_names = {path for path, data in contents.items() if QUOTED_NAME.search(data)}
    name_files = [path for path in chosen if path in with_names and is_real_code(path)]
    mentions = find_mentions_in_settings(project)
    if only_if_named and not name_files and not mentions:
        return None

    seeds = [path for path in chosen if _REQUEST.search(contents[path]) and is_real_code(path)]
    seeds += name_files
    seeds += _find_client_setup_files(project, seeds, is_real_code)
    facts, _ = trace_around(project, ModelNameLibrary(), seeds, budget, is_real_code)

    host_finder = HostFinder(project, facts)
    requests = find_model_requests(facts, host_finder)
    mentions += find_mentions_in_code(facts, requests, host_finder)
    untraced_files = [path for path in name_files if path not in facts.code.modules]
    mock_files = [path for path in with_names if not is_real_code(path)]
    return Inventory(
        facts,
        requests,
        mentions=sorted(mentions),
        untraced_mentions=find_first_mentions(project, untraced_files),
        mock_mentions=find_first_mentions(project, mock_files),
    )


def _may_use_the_api(project: Project) -> bool:
    if project.files_with(*_API_WORDS):
        return True
    return any(_MODEL_ASSIGNMENT.search(project.data(path)) for path in project.files_with(b"gpt-"))


def _find_client_setup_files(
    project: Project, seeds: list[Path], is_real_code: Callable[[Path], bool]
) -> list[Path]:
    """Return the files that may set up the seeds' clients, as with `openai.api_base = url`.

    A file outside the chosen paths counts only if a seed, or a file that uses one, imports it.
    """
    seeds_and_users = set(reachable_from(seeds, project.users_of))
    setup_files = []
    for path in project.python_files:
        if path not in project.chosen and seeds_and_users.isdisjoint(project.users_of(path)):
            continue
        if _CLIENT_SETUP.search(project.data(path)) and is_real_code(path):
            setup_files.append(path)
    return setup_files
