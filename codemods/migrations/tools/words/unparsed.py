"""Legacy words in what is not parsed: other kinds of file, magics, and unreadable files.

{"role": "function", "content": "2"}      a stored result in saved.json
%time print(message.function_call)        a magic in a notebook
"""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ....python.modules import Module
from ....report import Finding, Location
from ....sources.project import Project
from ...findings import location_of_match
from .search import search_for_word

_TEXT_SUFFIXES = (
    ".json", ".jsonl", ".yaml", ".yml", ".toml", ".ini", ".cfg", ".env", ".txt", ".sql", ".sh",
    ".http", ".js", ".jsx", ".mjs", ".ts", ".tsx", ".vue", ".html", ".j2", ".jinja",
)  # fmt: skip
# `%time`, `!ls`, `x = %magic`, `name?`, a pasted prompt, and the rest of IPython's own syntax.
_IPYTHON_SYNTAX = re.compile(r"(?m)^\s*(?:[%!?/;]|, *\w|>>>|In \[)|= *[%!]|\?$")
# A `function_call` that is not null, `role: function`, or `role === "function"`.
_LEGACY_DATA = re.compile(
    rb"""function_call\b(?!\\?["']?\s*:\s*null)|role\\?["']?\s*(?::|={1,3})\s*\\?["']?function\b"""
)
# `"functions": [{`, or `functions:` before a YAML list.
_DEFINITIONS = re.compile(rb"""\bfunctions["']?\s*[:=]\s*(\[\s*\{|- )""")
# `"role": "function"`, or `"function_call": {`.
_STORED_TURN = re.compile(
    rb"""role\\?["']?\s*:\s*\\?["']?function\b|function_call\\?["']?\s*:\s*\{"""
)


class DataFile(NamedTuple):
    """A file that is not Python, and that has a legacy key."""

    location: Location
    has_turns: bool
    has_definitions: bool


def find_data_files(project: Project) -> Iterator[DataFile]:
    for path in project.other_files:
        if path.suffix.lower() not in _TEXT_SUFFIXES:
            continue
        data = project.searchable(path)
        if b"function" not in data:
            continue
        definitions = None
        if b"parameters" in data:
            definitions = _DEFINITIONS.search(data)
        first_match = _LEGACY_DATA.search(data) or definitions
        if first_match:
            yield DataFile(
                location_of_match(path, first_match),
                has_turns=bool(_STORED_TURN.search(data)),
                has_definitions=bool(definitions),
            )


def locate_first_word(project: Project, path: Path) -> Location:
    """Return where a file has its first legacy word, or else its start."""
    match = search_for_word(project.searchable(path))
    if match is None:
        return Location(path, 1, 1)
    return location_of_match(path, match)


def find_words_in_unparsed_cells(module: Module) -> Iterator[Finding]:
    """Report the magics, and the cells that are not Python, that have a legacy word."""
    if not module.parsed.blanked_count:
        return
    text = module.document.text
    for start, end in module.document.cells:
        hidden = _text_hidden_from_parser(text[start:end], module.parsed.code[start:end])
        # A fragment that is plainly no Python cannot have run, unless it reads a call.
        if "function_call" not in hidden and not _IPYTHON_SYNTAX.search(text, start, end):
            continue
        match = search_for_word(hidden.encode("ascii", "replace"))
        if match:
            line, column, hint = module.document.locate(start + match.start())
            reason = "a legacy word is in a magic, or in a cell that cannot be parsed as Python"
            yield Finding(Location(module.path, line, column), "unreadable-file", hint + reason)


def _text_hidden_from_parser(original: str, parsed: str) -> str:
    """Return the original text, with spaces in the place of all that the parser was shown."""
    characters = []
    for written, shown in zip(original, parsed, strict=True):
        if written != shown or written.isspace():
            characters.append(written)
        else:
            characters.append(" ")
    return "".join(characters)
