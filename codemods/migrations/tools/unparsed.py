"""Legacy words in what is not parsed: other kinds of file, magics, and unreadable files."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...python.modules import Module
from ...report import Finding, Location
from ...sources.project import Project
from ..findings import location_of_match
from .words import first_word

_TEXT_SUFFIXES = (
    ".json", ".jsonl", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".env", ".txt", ".sql", ".sh",
    ".http", ".js", ".jsx", ".mjs", ".ts", ".tsx", ".vue", ".html", ".j2", ".jinja",
)  # fmt: skip
_IPYTHON = re.compile(r"(?m)^\s*(?:[%!?/;]|, *\w|>>>|In \[)|= *[%!]|\?$")
_LEGACY_DATA = re.compile(
    rb"""function_call\b(?!\\?["']?\s*:\s*null)|role\\?["']?\s*(?::|={1,3})\s*\\?["']?function\b"""
)
_DEFINITIONS = re.compile(rb"""\bfunctions["']?\s*[:=]\s*(\[\s*\{|- )""")
_STORED_TURN = re.compile(
    rb"""role\\?["']?\s*:\s*\\?["']?function\b|function_call\\?["']?\s*:\s*\{"""
)


class DataFile(NamedTuple):
    location: Location
    has_turns: bool
    has_definitions: bool


def other_files(project: Project) -> Iterator[DataFile]:
    """Yield the data and front-end files that have a legacy key."""
    for path in project.others:
        data = project.searchable(path) if path.suffix.lower() in _TEXT_SUFFIXES else b""
        if b"function" in data:
            definitions = _DEFINITIONS.search(data) if b"parameters" in data else None
            if found := _LEGACY_DATA.search(data) or definitions:
                yield DataFile(
                    location_of_match(path, found),
                    bool(_STORED_TURN.search(data)),
                    bool(definitions),
                )


def first_word_in(project: Project, path: Path) -> Location:
    found = first_word(project.searchable(path))
    return location_of_match(path, found) if found else Location(path, 1, 1)


def blanked_words(module: Module) -> Iterator[Finding]:
    """Report the magics, and the cells that are not Python, that have a legacy word."""
    text, code = module.document.text, module.parsed.code
    for start, end in module.document.cells if module.parsed.blanked else ():
        hidden = "".join(
            a if a != b or a.isspace() else " "
            for a, b in zip(text[start:end], code[start:end], strict=True)
        )
        # A fragment that is plainly no Python cannot have run, unless it reads a call.
        may_run = "function_call" in hidden or _IPYTHON.search(text, start, end)
        if may_run and (found := first_word(hidden.encode("ascii", "replace"))):
            line, column, hint = module.document.locate(start + found.start())
            reason = "a legacy word is in a magic, or in a cell that cannot be parsed as Python"
            yield Finding(Location(module.path, line, column), "unreadable-file", hint + reason)
