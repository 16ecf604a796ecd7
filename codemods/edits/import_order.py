"""Move the imports that edits wrote to their sorted places, in the order that ruff and isort keep.

     import json
    +from uuid import uuid4

    +import openai
     import requests
    -from openai import ChatCompletion

An import that no edit wrote never moves, so an unsorted file is not sorted as a whole. A package
that was first imported after one of the project's modules stays there, since that module may set
the variables that the package reads.
"""

import ast
import re
import sys
from collections import Counter
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import Any

from ..sources.conventions import find_conventions
from ..sources.documents import NEWLINE, Splice
from ..sources.project import Project
from ..sources.vendored import has_usual_name
from .scanning import Scan, Statement

_Key = tuple[Any, ...]
_DEFINITIONS = ("def ", "async def ", "class ", "@")


class _Section(IntEnum):
    FUTURE = 0
    STANDARD = 1
    THIRD_PARTY = 2
    FIRST_PARTY = 3
    RELATIVE = 4


@dataclass(eq=False)
class _Entry:
    """An import, with the comments above it."""

    text: str
    gap: str
    """The line ends between it and the entry above."""
    section: _Section
    key: _Key
    is_new: bool
    module: str

    @property
    def has_comment(self) -> bool:
        """Sorters put a blank line above a comment, even within a group."""
        return self.text.lstrip().startswith("#")

    @property
    def starts_group(self) -> bool:
        return len(NEWLINE.findall(self.gap)) > 1


def member_key(name: str) -> _Key:
    """Return where a name sorts in `from x import CONSTANT, Class, function`."""
    if len(name) > 1 and name.isupper():
        kind = 0
    elif name[0].isupper():
        kind = 1
    else:
        kind = 2
    return (name != "*", kind, _natural_key(name), name)


def _natural_key(name: str) -> str:
    """Return a key by which `s3` comes before `S10`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower())


def parse_import(statement: Statement) -> ast.Import | ast.ImportFrom | None:
    if not statement.is_import:
        return None
    try:
        node = ast.parse(statement.text.lstrip()).body[0]
    except SyntaxError:
        return None
    return node if isinstance(node, (ast.Import, ast.ImportFrom)) else None


class ImportSorter:
    """Sorts in the imports that differ from those of one text: a file's before it was edited."""

    def __init__(self, project: Project, path: Path, old: Scan, new: Scan, newline: str) -> None:
        self._root = project.root
        self._path = path
        self._conventions = find_conventions(project, path)
        self._old = old
        self._newline = newline
        self._added = Counter(map(self._identify, new.imports))
        self._added.subtract(map(self._identify, self._old.imports))
        """How many more of each import there are, that have not yet been given their places."""

    def sort(self, part: Scan) -> list[Splice]:
        """Return the splices for the new file, or for each of its cells in turn."""
        splices = []
        for block in _find_blocks(part):
            entries = self._read_entries(part, block)
            if any(entry.is_new for entry in entries):
                splices.append(Splice(block[0].start, block[-1].end, self._arrange(entries)))
                splices += self._space_after(part, block[-1])
        return splices

    def _arrange(self, entries: list[_Entry]) -> str:
        new_entries = [entry for entry in entries if entry.is_new]
        for entry in new_entries:
            index = entries.index(entry)
            del entries[index]
            if index < len(entries) and entry.starts_group:
                entries[index].gap = entry.gap
        for entry in new_entries:
            self._insert(entries, entry)
        return entries[0].text + "".join(entry.gap + entry.text for entry in entries[1:])

    def _insert(self, entries: list[_Entry], new: _Entry) -> None:
        """Put an entry in a group that has its section, or else in a group of its own."""
        peers = self._find_peers(entries, new.section)
        if peers:
            earlier = [index for index in peers if entries[index].key <= new.key]
            place = earlier[-1] + 1 if earlier else peers[0]
        else:
            earlier = [index for index, entry in enumerate(entries) if entry.section < new.section]
            place = earlier[-1] + 1 if earlier else 0
        first_safe_place = self._first_safe_place(entries, new)
        if place < first_safe_place:
            entries.insert(first_safe_place, new)
            new.gap = new.gap or self._newline
            return

        blank_line = self._newline * 2
        is_at_edge = place in (0, len(entries)) or entries[place].starts_group
        new.gap = self._newline
        if peers and place == peers[0]:
            new.gap, entries[place].gap = entries[place].gap, self._newline
        elif not peers and is_at_edge:
            new.gap = blank_line
            if place == 0 and entries:
                entries[0].gap = blank_line
        entries.insert(place, new)
        for entry in entries[place : place + 2]:
            if entry.has_comment:
                entry.gap = blank_line

    def _find_peers(self, entries: list[_Entry], section: _Section) -> list[int]:
        """Return the indexes of a section's entries in the last group that has any.

        To ruff, a script's neighbours are third-party, but a person gives them a later group.
        """
        groups: list[list[int]] = [[]]
        for index, entry in enumerate(entries):
            if entry.starts_group and not entry.has_comment:
                groups.append([])
            if entry.section == section:
                groups[-1].append(index)
        for group in reversed(groups):
            if not all(self._is_own(entries[index]) for index in group):
                return group
        return next((group for group in groups if group), [])

    def _is_own(self, entry: _Entry) -> bool:
        if entry.section > _Section.THIRD_PARTY:
            return True
        folders = [each for each in self._path.parents if each.is_relative_to(self._root)]
        return any(self._is_in(folder, entry.module) for folder in folders)

    def _is_in(self, folder: Path, module: str) -> bool:
        place = folder.joinpath(*module.split("."))
        if has_usual_name(place.name) and place.parent in self._path.parents:
            # The bridge may not be written yet. With no package named, it is beside its importer.
            return "." in module or folder == self._path.parent
        return place.is_dir() or place.with_suffix(".py").is_file()

    def _first_safe_place(self, entries: list[_Entry], new: _Entry) -> int:
        """Return the place after the project's modules that were imported before a package was."""
        if new.section is _Section.STANDARD:
            return 0
        imported_before = set()
        for statement in self._old.imports:
            node = parse_import(statement)
            if node is None:
                continue
            if _package_of(_module_of(node)) == _package_of(new.module):
                break
            imported_before.add(_module_of(node))
        else:
            return 0

        place = 0
        for index, entry in enumerate(entries):
            if entry.module in imported_before and self._is_own(entry):
                place = index + 1
        return place

    def _read_entries(self, part: Scan, block: list[Statement]) -> list[_Entry]:
        entries: list[_Entry] = []
        previous_end = block[0].start
        start = None
        for statement in block:
            if start is None:
                start = statement.start
            node = parse_import(statement)
            if node is None:
                continue  # a comment, which stays with the import below it
            entry = _Entry(
                text=part.text[start : statement.end],
                gap=part.text[previous_end:start],
                section=self._section_of(_module_of(node)),
                key=self._key_of(node),
                is_new=self._added[self._identify(statement)] > 0,
                module=_module_of(node),
            )
            entries.append(entry)
            self._added[self._identify(statement)] -= 1
            previous_end, start = statement.end, None
        return entries

    def _identify(self, statement: Statement) -> str:
        """Return what makes an import the one that it is. Gaining a name does not make it new."""
        code = statement.mask.partition("#")[0].rstrip()
        has_own_line = " as " in code and "," not in code
        if has_own_line or "*" in code or self._conventions.one_name_per_import:
            return code
        return code.partition(" import ")[0]

    def _key_of(self, node: ast.Import | ast.ImportFrom) -> _Key:
        first = node.names[0]
        is_from = isinstance(node, ast.ImportFrom)
        module = _natural_key(_module_of(node))
        form = is_from and not self._conventions.mixes_import_forms
        return (form, module, is_from, member_key(first.name), first.asname or "")

    def _section_of(self, module: str) -> _Section:
        package = _package_of(module)
        if not package:
            return _Section.RELATIVE
        if package == "__future__":
            return _Section.FUTURE
        if package in self._conventions.first_party:
            return _Section.FIRST_PARTY
        if package in self._conventions.third_party:
            return _Section.THIRD_PARTY
        if package in sys.stdlib_module_names:
            return _Section.STANDARD
        if package == self._own_package():
            return _Section.FIRST_PARTY
        if any(self._is_in(folder, module) for folder in self._conventions.source_folders):
            return _Section.FIRST_PARTY
        return _Section.THIRD_PARTY

    def _own_package(self) -> str | None:
        """Return the name of the outermost package that the file is in."""
        name = None
        for folder in self._path.parents:
            if not (folder / "__init__.py").is_file():
                break
            name = folder.name
        return name

    def _space_after(self, part: Scan, last: Statement) -> list[Splice]:
        """Put blank lines below the imports, unless the gap there is one that the file had."""
        following = [each for each in part.statements if each.start > last.end]
        code = next((each for each in following if not each.is_comment), None)
        if code is None or last.indentation or code.indentation:
            return []
        gap = part.text[last.end : following[0].start]
        for old_block in _find_blocks(self._old):
            end = old_block[-1].end
            if not old_block[-1].indentation and re.match(
                re.escape(gap) + r"\S", self._old.text[end:]
            ):
                return []
        blank_lines = 2 if code.text.startswith(_DEFINITIONS) else 1
        return [Splice(last.end, following[0].start, self._newline * (blank_lines + 1))]


def _module_of(node: ast.Import | ast.ImportFrom) -> str:
    if isinstance(node, ast.ImportFrom):
        return "." * node.level + (node.module or "")
    return node.names[0].name


def _package_of(module: str) -> str:
    return module.partition(".")[0]


def _find_blocks(part: Scan) -> list[list[Statement]]:
    """Return each run of imports at one indentation, with the comments between them."""
    blocks: list[list[Statement]] = []
    comments: list[Statement] = []
    is_open = False
    for statement in part.statements:
        if statement.is_comment:
            comments.append(statement)
            # `# isort: split` and its kin end a block.
            is_open = is_open and "isort:" not in statement.text
            continue
        if parse_import(statement) is None:
            is_open = False
        elif is_open and statement.indentation == blocks[-1][0].indentation:
            blocks[-1] += [*comments, statement]
        else:
            blocks.append([statement])
            is_open = True
        comments = []
    return blocks
