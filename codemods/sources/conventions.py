"""Read what a project's formatter and linter ask of its code.

    pyproject.toml   [tool.black]  line-length = 100
    ruff.toml        [lint.isort]  known-first-party = ["shop"]
    setup.cfg        [flake8]      max-line-length = 100
    .editorconfig    [*.py]        max_line_length = 100

Each tool's nearest file counts. A file that cannot be read is passed over, as is a bad value.
"""

import configparser
import re
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from pathspec import GitIgnoreSpec

from .project import Project

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

FORMATTER_LIMIT = 88
"""The line length that black and ruff take by default."""

_Table = dict[str, Any]
_ALTERNATIVES = re.compile(r"\{([^{}]*)\}")
# The files of each tool, and the table that it has in each.
_RUFF = ((".ruff.toml", ""), ("ruff.toml", ""), ("pyproject.toml", "tool.ruff"))
_BLACK = (("pyproject.toml", "tool.black"),)
_FLAKE8 = (
    (".flake8", "flake8"),
    ("setup.cfg", "flake8"),
    ("tox.ini", "flake8"),
    ("pyproject.toml", "tool.flake8"),
    ("setup.cfg", "pycodestyle"),
    ("tox.ini", "pycodestyle"),
)
_ISORT = (("pyproject.toml", "tool.isort"), (".isort.cfg", "settings"), ("setup.cfg", "isort"))


class Conventions(NamedTuple):
    line_limit: int | None
    allows_single_quotes: bool
    """Whether a formatter is told to leave them."""
    has_magic_comma: bool
    """Whether a trailing comma keeps the formatter from joining lines."""
    source_folders: list[Path]
    """Where the modules are that count as the project's own."""
    first_party: list[str]
    third_party: list[str]
    one_name_per_import: bool
    mixes_import_forms: bool
    """Whether `from a import b` is sorted among the plain imports, and not after them."""


def find_conventions(project: Project, path: Path) -> Conventions:
    """Return the conventions that hold for a Python file."""
    folder = path.parent
    conventions = project.keep((Conventions, folder), partial(_read_tools, project, folder))
    if conventions.line_limit is None:
        return conventions._replace(line_limit=_editorconfig_limit(project, path))
    return conventions


def _read_tools(project: Project, folder: Path) -> Conventions:
    ruff_folder, ruff = _find_table(project, folder, _RUFF)
    if ruff and isinstance(ruff.get("extend"), str):
        base_file = ruff_folder / ruff["extend"]
        base = _read_file(project, base_file)
        if base_file.name == "pyproject.toml":
            base = _subtable(base, "tool.ruff") or {}
        ruff = base | ruff
    _, black = _find_table(project, folder, _BLACK)
    _, flake8 = _find_table(project, folder, _FLAKE8)
    _, isort = _find_table(project, folder, _ISORT)

    # A formatter's limit comes first, since a linter's is often looser.
    limit = _as_limit((ruff or {}).get("line-length"))
    if black is not None:
        limit = _as_limit(black.get("line-length")) or FORMATTER_LIMIT
    limit = limit or _as_limit((flake8 or {}).get("max-line-length"))
    if limit is None and ruff is not None:
        limit = FORMATTER_LIMIT

    ruff = ruff or {}
    formatter = (_subtable(ruff, "format") or {}) | (black or {})
    sorting = _subtable(ruff, "lint.isort") or _subtable(ruff, "isort") or isort or {}
    return Conventions(
        line_limit=limit,
        allows_single_quotes=(
            formatter.get("quote-style") in ("single", "preserve")
            or _is_on(formatter.get("skip-string-normalization"))
        ),
        has_magic_comma=not _is_on(formatter.get("skip-magic-trailing-comma")),
        source_folders=[ruff_folder / name for name in _as_list(ruff.get("src")) or (".", "src")],
        first_party=_as_list(sorting.get("known-first-party")),
        third_party=_as_list(sorting.get("known-third-party")),
        one_name_per_import=_is_on(sorting.get("force-single-line")),
        mixes_import_forms=_is_on(sorting.get("force-sort-within-sections")),
    )


def _find_table(
    project: Project, start: Path, places: tuple[tuple[str, str], ...]
) -> tuple[Path, _Table | None]:
    """Return a tool's nearest settings and their folder, or the project's root and None."""
    for folder in _folders_upward(project, start):
        for file_name, table_name in places:
            contents = _read_file(project, folder / file_name)
            table = _subtable(contents, table_name) if table_name else contents or None
            if table is not None:
                return folder, table
    return project.root, None


def _folders_upward(project: Project, start: Path) -> list[Path]:
    """Return a folder and those above it. A repository may keep settings above the project."""

    def list_folders() -> list[Path]:
        folders = [start, *start.parents]
        for count, folder in enumerate(folders, start=1):
            if project.root.is_relative_to(folder) and (folder / ".git").exists():
                return folders[:count]
        return [folder for folder in folders if folder.is_relative_to(project.root)]

    return project.keep((_folders_upward, start), list_folders)


def _editorconfig_limit(project: Project, path: Path) -> int | None:
    for folder in _folders_upward(project, path.parent):
        sections = _read_file(project, folder / ".editorconfig")
        for glob, section in reversed(sections.items()):  # the last match counts
            if "max-line-length" in section and _matches(glob, path.relative_to(folder)):
                return _as_limit(section["max-line-length"])
        if _is_on(sections.get("preamble", {}).get("root")):
            break
    return None


def _matches(glob: str, path: Path) -> bool:
    try:
        return GitIgnoreSpec.from_lines(_expand_braces(glob)).match_file(path)
    except ValueError:
        return False


def _expand_braces(glob: str) -> Iterator[str]:
    """Yield `*.py` and `*.pyi` for `*.{py,pyi}`."""
    braces = _ALTERNATIVES.search(glob)
    if not braces:
        yield glob
        return
    for choice in braces[1].split(","):
        yield from _expand_braces(glob[: braces.start()] + choice.strip() + glob[braces.end() :])


def _read_file(project: Project, path: Path) -> _Table:
    return project.keep((_read_file, path), partial(_parse_file, path))


def _parse_file(path: Path) -> _Table:
    """Return a TOML or INI file's tables, or none if it is missing or malformed."""
    try:
        text = path.read_text("utf-8-sig")
        if path.suffix == ".toml":
            return _with_dashes(tomllib.loads(text))
        parser = configparser.ConfigParser(
            interpolation=None, strict=False, inline_comment_prefixes=("#", ";")
        )
        parser.read_string("[preamble]\n" + text)  # `root = true` comes before any section
    except (OSError, ValueError, configparser.Error):
        return {}
    return {name: _with_dashes(dict(parser[name])) for name in parser.sections()}


def _with_dashes(table: _Table) -> _Table:
    """Spell every key as `line-length`, since most tools take `line_length` too."""
    result = {}
    for key, value in table.items():
        result[key.replace("_", "-")] = _with_dashes(value) if isinstance(value, dict) else value
    return result


def _subtable(table: _Table, dotted_name: str) -> _Table | None:
    for name in dotted_name.split("."):
        if not isinstance(table.get(name), dict):
            return None
        table = table[name]
    return table


def _as_limit(value: object) -> int | None:
    return int(str(value)) if str(value).isdecimal() else None


def _is_on(value: object) -> bool:
    return str(value).lower() in ("true", "1")


def _as_list(value: object) -> list[str]:
    if isinstance(value, str):
        return value.replace(",", " ").split()
    if isinstance(value, list):
        return [str(item) for item in value]
    return []
