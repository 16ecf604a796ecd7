"""Tell the tests that fake the API, which are not rewritten, from those that call it."""

import re
from pathlib import Path

from ..sources.project import Project

_COMMENT = re.compile(rb"(?m)(?:^|\s)#.*")
_MOCKING = re.compile(rb"Mock|(?<![A-Za-z])mock|monkeypatch|(?<![A-Za-z])patch[.(]")
_HOME_MADE = re.compile(rb"(?i)mock|fake|stub|dummy")
_OWN_REQUEST = re.compile(rb"ompletions?\.(?:\w+\.)?a?create\(|\ba?completion\(|chat/completions")


def is_mock(project: Project, path: Path) -> bool:
    if not project.is_test(path):
        return False
    code = _COMMENT.sub(b"", project.searchable(path))
    # Beside a request of its own, "dummy" or "fake" is more likely to be said of a tool.
    is_home_made = _HOME_MADE.search(code) and not _OWN_REQUEST.search(code)
    return bool(is_home_made or _MOCKING.search(code))


def makes_a_request(project: Project, path: Path) -> bool:
    return bool(_OWN_REQUEST.search(project.searchable(path)))
