"""Tell the tests that fake the API, which are not rewritten, from those that call it.

    with patch("app.client") as client: ...                  fakes it, with a mocking library
    class FakeClient: ...                                    fakes it by hand
    openai.ChatCompletion.create = canned                    and so does this
    client.chat.completions.create(functions=[dummy_tool])   calls it

The files are only searched, and not parsed.
"""

import re
from pathlib import Path

from ..python.graphs import reachable_from
from ..report import Finding
from ..sources.project import Project
from .findings import location_of_match

_COMMENT = re.compile(rb"(?m)(?:^|\s)#.*")
_MOCKING_LIBRARY = re.compile(rb"Mock|(?<![A-Za-z])mock|monkeypatch|(?<![A-Za-z])patch[.(]")
_REPLACED_FUNCTION = re.compile(rb"(?:openai\.[\w.]+|ompletions?)\.a?create\s*=(?!=)")
_FAKE_WORD = re.compile(rb"(?i)mock|fake|stub|dummy")
_API_WORD = re.compile(rb"(?i)openai|completion|litellm|\bchoices\b")
_REQUEST = re.compile(rb"ompletions?\.(?:\w+\.)?a?create\(|\ba?completion\(|chat/completions")


def is_mock(project: Project, path: Path) -> bool:
    """Whether a file is a test that fakes the API."""
    if not project.is_test(path):
        return False
    code = _COMMENT.sub(b"", project.searchable(path))
    if _MOCKING_LIBRARY.search(code) or _REPLACED_FUNCTION.search(code):
        return True
    # Beside a request of its own, "dummy" or "fake" is more likely to be said of a tool.
    return bool(_FAKE_WORD.search(code)) and not _REQUEST.search(code)


def mentions_a_request(project: Project, path: Path) -> bool:
    """Whether a file has text such as `completions.create(`, even in a comment.

    A test that has both mocks and a request may still reach the API, so it always gets a note.
    """
    return bool(_REQUEST.search(project.searchable(path)))


def find_mocks_of_changed_code(project: Project) -> list[Finding]:
    """Note each test that fakes the API for a file that has changed, however far it imports it."""
    changed = [change.path for change in project.changes() if change.path in project.python_files]
    notes = []
    for path in sorted(reachable_from(changed, project.users_of)):
        word = _API_WORD.search(project.data(path))
        if word and is_mock(project, path):
            reason = "this test fakes the API for code that has changed"
            notes.append(Finding(location_of_match(path, word), "test-mock", reason))
    return notes
