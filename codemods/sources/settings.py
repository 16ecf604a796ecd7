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

from .folders import SUPPORT_FOLDERS, Folders
from .project import Project

_DOTENV_NAME = re.compile(r"\.env(?!rc$).*|.*\.env")
_OTHER_SETTINGS_NAME = re.compile(
    r"\.envrc|.*\.(json|ya?ml|toml|ini|cfg|conf|properties|service|sh|bash|zsh|ps1|bat|cmd)"
    r"|(.*\.)?(Docker|Container)file([-.].*)?|Makefile|Procfile"
)
_PRIVATE_NAMES = (".envrc", "secrets.toml", "local.settings.json")
_TEMPLATE_WORDS = {"example", "sample", "template", "dist", "tpl"}
# The key at the start of a line in a `.env` file.
_DOTENV_KEY = re.compile(r"\s*(?:export\s+)?'?(?P<key>[^\s=#']+)")
# The optional quote is the one that opens a line of code in a notebook's JSON.
_COMMENT = re.compile(r"""(^\s*"?|\s)#.*|^\s*(;|//|::|(?i:rem)\s).*""")
# The value is looked ahead at, since it may hold a pair itself: `command: run --model=gpt-4`.
_VALUE = r"""\\?["']?(?=(?P<value>[^\s"',\\]{0,500}))"""
_PAIRS = (
    # KEY=value, "key": "value" and env["KEY"] = "value", but not the shell's ${KEY:-default}
    re.compile(r"""(?<![\w.-])(?<!\$\{)(?P<key>[\w.-]+)\\?["']?\]?\s*[:=]\s*""" + _VALUE),
    # A Dockerfile's ENV KEY value, and its kin
    re.compile(r"(?:^\s*(?:ENV|setx)|%env|%set_env) (?P<key>\w+)[ \t]+" + _VALUE),
    # Compose's - KEY, which passes a variable on
    re.compile(r"^\s*-\s+(?P<key>[A-Z][A-Z0-9_]*)\s*$(?P<value>)"),
)
# Kubernetes and others give a variable's name on one line, and its value on the next.
_NAME_LINE = re.compile(r"""[\s{-]*"?(?:name|key)"?:\s*["']?(?P<key>[A-Z][A-Z0-9_]*)\b""")
_VALUE_LINE = re.compile(r"""\bvalue"?:\s*""" + _VALUE)

# Without a handler, its warning about a line that it cannot parse would be printed.
logging.getLogger("dotenv").addHandler(logging.NullHandler())


class Setting(NamedTuple):
    path: Path
    line: int
    column: int
    key: str
    value: str
    """Empty if the file only names the key."""


def find_settings(project: Project, words: Sequence[str]) -> list[Setting]:
    """Return the settings whose key holds one of these lower-case words, in any case."""
    settings: list[Setting] = []
    for path in _find_settings_files(project):
        settings += read_settings(project, path, words)
    return settings


def read_settings(project: Project, path: Path, words: Sequence[str]) -> list[Setting]:
    """Return one file's settings whose key holds one of the words."""
    text = read_text(project, path)
    if not _holds_any(text, words):
        return []
    if _DOTENV_NAME.fullmatch(path.name):
        settings = _read_dotenv(path, text)
    else:
        settings = _search_lines(path, text, words)
    return [setting for setting in settings if _holds_any(setting.key, words)]


def is_template(path: Path) -> bool:
    """Whether a file, such as `.env.example`, is there to be copied and filled in."""
    return not _TEMPLATE_WORDS.isdisjoint(re.split(r"[._-]", path.name.lower()))


def read_text(project: Project, path: Path) -> str:
    """Return any file's text for searching. It is not exact enough to be written back."""

    def read() -> str:
        return project.searchable(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    return project.keep((read_text, path), read)


def section_of(project: Project, setting: Setting) -> str:
    """Return the indented block or the `[table]` that a setting is in, with its heading."""
    lines = read_text(project, setting.path).split("\n")
    row = setting.line - 1
    indent = _indent_width(lines[row])

    def is_heading(line: str) -> bool:
        if indent == 0:
            return line.startswith("[")
        return bool(line.strip()) and _indent_width(line) < indent

    start = row
    while start > 0 and not is_heading(lines[start]):
        start -= 1
    end = row
    while end + 1 < len(lines) and not is_heading(lines[end + 1]):
        end += 1
    return "\n".join(lines[start : end + 1])


def _find_settings_files(project: Project) -> list[Path]:
    files = []
    for path in project.other_files:
        if _DOTENV_NAME.fullmatch(path.name) or _OTHER_SETTINGS_NAME.fullmatch(path.name):
            files.append(path)
    return list(dict.fromkeys([*files, *_find_private_files(project)]))


def _find_private_files(project: Project) -> list[Path]:
    """Return files such as `.env`. Git usually ignores them, but the program runs with them."""
    known_folders = Folders(project).with_code | {path.parent for path in project.other_files}
    pending = list(known_folders)
    files = []
    while pending:
        try:
            entries = list(os.scandir(pending.pop()))
        except OSError:
            continue  # discovery has reported the folder
        for entry in entries:
            # Git may ignore a whole folder, such as `secrets/`.
            if entry.name in SUPPORT_FOLDERS and entry.is_dir(follow_symlinks=False):
                if Path(entry.path) not in known_folders:
                    pending.append(Path(entry.path))
            elif _DOTENV_NAME.fullmatch(entry.name) or entry.name in _PRIVATE_NAMES:
                files.append(Path(entry.path))
    return sorted(file for file in files if os.path.isfile(file))


def _read_dotenv(path: Path, text: str) -> Iterator[Setting]:
    # python-dotenv gives no positions. Of two lines with one key, the later one counts.
    places: dict[str, tuple[int, int]] = {}
    for number, line in enumerate(text.split("\n"), start=1):
        match = _DOTENV_KEY.match(line)
        if match:
            places[match["key"]] = (number, match.start("key") + 1)
    # Interpolation would read our own environment, which is not the program's.
    for key, value in dotenv_values(stream=io.StringIO(text), interpolate=False).items():
        number, column = places.get(key, (1, 1))
        yield Setting(path, number, column, key, value or "")


def _search_lines(path: Path, text: str, words: Sequence[str]) -> Iterator[Setting]:
    """Yield whatever looks like a key and a value, on the lines that hold one of the words."""
    lines = text.split("\n")
    for number, whole_line in enumerate(lines, start=1):
        if not _holds_any(whole_line, words):
            continue
        line = _COMMENT.sub("", whole_line)
        for pattern in _PAIRS:
            for pair in pattern.finditer(line):
                yield Setting(path, number, pair.start("key") + 1, pair["key"], pair["value"])
        name = _NAME_LINE.match(line)
        if name:
            this_and_next_line = lines[number - 1 : number + 1]
            value = _find_value_field(this_and_next_line)
            yield Setting(path, number, name.start("key") + 1, name["key"], value)


def _find_value_field(lines: list[str]) -> str:
    """Return `gpt-4` if one of the lines has `value: gpt-4`, and otherwise an empty string."""
    for line in lines:
        match = _VALUE_LINE.search(_COMMENT.sub("", line))
        if match:
            return match["value"]
    return ""


def _holds_any(text: str, words: Sequence[str]) -> bool:
    lowered = text.lower()
    return any(word in lowered for word in words)


def _indent_width(line: str) -> int:
    return len(line) - len(line.lstrip(" \t"))
