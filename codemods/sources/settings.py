"""Read the keys and values in a project's settings files.

    .env                 export MODEL="gpt-4"   # a comment
    app.yaml             model: gpt-4
    local.settings.json  {"Values": {"MODEL": "gpt-4"}}

Each of these is one `Setting`. python-dotenv reads `.env` files, as it does for the program. The
other formats are often templates that no parser takes, so their lines are searched for pairs.
"""

import io
import logging
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from dotenv import dotenv_values

from .project import Project

_DOTENV_NAME = re.compile(r"\.env(?!rc$).*|.*\.env")
_OTHER_NAME = re.compile(r"\.envrc|.*\.(json|ya?ml|toml|ini|cfg|conf|sh)|Dockerfile")
_COMMENT = re.compile(r"#.*")
# The value is looked ahead at, since it may hold a pair itself: `command: run --model=gpt-4`.
_PAIR = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]+)\\?["']?\]?\s*[:=]\s*\\?["']?(?=(?P<value>[^\s"',\\]{0,500}))"""
)

# Without a handler, its warning about a line that it cannot parse would be printed.
logging.getLogger("dotenv").addHandler(logging.NullHandler())


class Setting(NamedTuple):
    path: Path
    line: int
    column: int
    key: str
    value: str


def find_settings(project: Project, words: Sequence[str]) -> list[Setting]:
    """Return the settings whose key holds one of these lower-case words, in any case."""
    found: list[Setting] = []
    for path in _settings_files(project):
        found += read_settings(project, path, words)
    return found


def read_settings(project: Project, path: Path, words: Sequence[str]) -> list[Setting]:
    """Return one file's settings whose key holds one of the words."""
    text = read_text(project, path)
    if not _holds_any(text, words):
        return []
    if _DOTENV_NAME.fullmatch(path.name):
        settings = _in_dotenv(path, text)
    else:
        settings = _in_lines(path, text, words)
    return [setting for setting in settings if _holds_any(setting.key, words)]


def read_text(project: Project, path: Path) -> str:
    return project.searchable(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")


def section_of(project: Project, setting: Setting) -> str:
    """Return the indented block or the `[table]` that a setting is in, with its heading."""
    lines = read_text(project, setting.path).split("\n")
    start = end = setting.line - 1
    indent = _indent(lines[start])

    def is_heading(line: str) -> bool:
        if indent == 0:
            return line.startswith("[")
        return bool(line.strip()) and _indent(line) < indent

    while start > 0 and not is_heading(lines[start]):
        start -= 1
    while end + 1 < len(lines) and not is_heading(lines[end + 1]):
        end += 1
    return "\n".join(lines[start : end + 1])


def _settings_files(project: Project) -> list[Path]:
    files = []
    for path in project.others:
        if _DOTENV_NAME.fullmatch(path.name) or _OTHER_NAME.fullmatch(path.name):
            files.append(path)
    # Git usually ignores a `.env`, but it is what the program runs with.
    for folder in sorted({project.root, *(path.parent for path in project.python)}):
        if os.path.isfile(folder / ".env"):
            files.append(folder / ".env")
    return list(dict.fromkeys(files))


def _in_dotenv(path: Path, text: str) -> Iterator[Setting]:
    # python-dotenv gives no positions. Of two lines with one key, the later one counts.
    places: dict[str, tuple[int, int]] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        if start := re.match(r"\s*(?:export\s+)?'?([^\s=#']+)", line):
            places[start[1]] = (number, start.start(1) + 1)
    # Interpolation would read our own environment, which is not the program's.
    for key, value in dotenv_values(stream=io.StringIO(text), interpolate=False).items():
        number, column = places.get(key, (1, 1))
        yield Setting(path, number, column, key, value or "")


def _in_lines(path: Path, text: str, words: Sequence[str]) -> Iterator[Setting]:
    for number, line in enumerate(text.split("\n"), start=1):
        if _holds_any(line, words):
            for pair in _PAIR.finditer(_COMMENT.sub("", line)):
                yield Setting(path, number, pair.start() + 1, pair["key"], pair["value"])


def _holds_any(text: str, words: Sequence[str]) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in words)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
