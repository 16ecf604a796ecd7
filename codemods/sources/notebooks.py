r"""A notebook as the text of its code cells, one after another.

    {"cells": [
      {"cell_type": "code", "source": ["import openai\n", "x = 1"]},      import openai
      {"cell_type": "markdown", "source": ["# Title"]},                   x = 1
      {"cell_type": "code", "source": "print(x)"}                         print(x)
    ]}

Dumping the JSON again would change its layout and escapes. So the place of each `source` in the
JSON text is kept, and only the lines that change are written again.
"""

import codecs
import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .documents import CellSpan, Document, Position, Splice, apply_splices
from .errors import Unreadable

_JSON_SEPARATORS = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_STARTS_INDENTED = re.compile(r"(?:[ \t]*\r?\n)*[ \t]+[^\s#]")
_INDENT_OPENER = "if 1:\n"
"""IPython runs a cell that is indented as a whole. This goes before one, so that it parses."""


class _JsonValue(NamedTuple):
    """A decoded value, with its offsets in the JSON text."""

    value: Any
    start: int
    end: int


class _Cell(NamedTuple):
    number: int
    """From 1, among cells of every type."""
    opener: str
    """`_INDENT_OPENER`, or nothing."""
    text: str
    offset: int
    """Where `text` starts in the document's text."""
    json_start: int
    json_end: int
    """Where the value of `source` starts and ends in the JSON text."""


class Notebook(Document):
    def _decode(self) -> str:
        self.encoding = "utf-8-sig" if self.data.startswith(codecs.BOM_UTF8) else "utf-8"
        try:
            self._json = self.data.decode(self.encoding)
            json.loads(self._json)  # the scanning below relies on valid JSON
            self._cells = _read_code_cells(self._json)
        except (ValueError, LookupError, TypeError, StopIteration) as error:
            raise Unreadable(
                f"it is not a version 4 notebook in UTF-8 JSON ({error!r:.100})"
            ) from error
        return "".join(cell.opener + cell.text + "\n" for cell in self._cells)

    @property
    def cells(self) -> list[CellSpan]:
        spans = []
        for cell in self._cells:
            spans.append(CellSpan(cell.offset - len(cell.opener), cell.offset + len(cell.text)))
        return spans

    def locate(self, offset: int) -> Position:
        """Return the line in the JSON file, the column in the code, and the cell as a hint."""
        cell = self._cell_at(offset)
        lines_so_far = cell.text[: offset - cell.offset].split("\n")
        line_in_cell = len(lines_so_far)

        json_offset = cell.json_start
        if self._is_list_of_lines(cell):
            strings = list(_scan_members(self._json, cell.json_start))
            if strings:
                json_offset = strings[min(line_in_cell, len(strings)) - 1].start
        return Position(
            line=self._json.count("\n", 0, json_offset) + 1,
            column=len(lines_so_far[-1]) + 1,
            hint=f"cell {cell.number}, line {line_in_cell}: ",
        )

    def bytes_after(self, splices: Sequence[Splice]) -> bytes:
        splices_by_cell: dict[_Cell, list[Splice]] = {}
        for splice in splices:
            cell = self._cell_at(splice.start)
            splices_by_cell.setdefault(cell, []).append(splice.relative_to(cell.offset))

        json_splices = []
        for cell, its_splices in splices_by_cell.items():
            source = self._dump_source(cell, apply_splices(cell.text, its_splices))
            json_splices.append(Splice(cell.json_start, cell.json_end, source))
        return apply_splices(self._json, json_splices).encode(self.encoding)

    def _cell_at(self, offset: int) -> _Cell:
        index = bisect_right(self._cells, offset, key=lambda cell: cell.offset) - 1
        return self._cells[index]

    def _is_list_of_lines(self, cell: _Cell) -> bool:
        """Whether a cell's `source` is a list of strings. It may also be one string."""
        return self._json[cell.json_start] == "["

    def _dump_source(self, cell: _Cell, text: str) -> str:
        """Return the JSON for a cell's new text, laid out and escaped as its old text is."""
        ensure_ascii = self._json.isascii()
        if not self._is_list_of_lines(cell):
            return json.dumps(text, ensure_ascii=ensure_ascii)

        old_lines = list(_scan_members(self._json, cell.json_start))
        old_spellings = {line.value: self._json[line.start : line.end] for line in old_lines}
        new_lines = []
        for line in _LINE.findall(text):
            if line in old_spellings:
                new_lines.append(old_spellings[line])
            else:
                new_lines.append(json.dumps(line, ensure_ascii=ensure_ascii))

        opening = self._json[cell.json_start : old_lines[0].start]
        closing = self._json[old_lines[-1].end : cell.json_end]
        if len(old_lines) > 1:
            separator = self._json[old_lines[0].end : old_lines[1].start]
        else:
            separator = "," + opening.removeprefix("[")
        return opening + separator.join(new_lines) + closing


def _read_code_cells(json_text: str) -> list[_Cell]:
    all_cells = _find_value(json_text, json_text.index("{"), "cells")
    code_cells = []
    offset = 0
    for number, cell in enumerate(_scan_members(json_text, all_cells.start), start=1):
        if cell.value["cell_type"] != "code":
            continue
        text = "".join(cell.value["source"])
        opener = _INDENT_OPENER if _STARTS_INDENTED.match(text) else ""
        offset += len(opener)
        source = _find_value(json_text, cell.start, "source")
        code_cells.append(_Cell(number, opener, text, offset, source.start, source.end))
        offset += len(text) + len("\n")
    return code_cells


def _find_value(json_text: str, object_start: int, key: str) -> _JsonValue:
    """Return a key's value in the object at an offset. Raise `StopIteration` if it has none."""
    members = list(_scan_members(json_text, object_start))
    pairs = zip(members[::2], members[1::2], strict=True)
    return next(value for name, value in pairs if name.value == key)


def _scan_members(json_text: str, start: int) -> Iterator[_JsonValue]:
    """Yield the values of the array at an offset, or an object's keys and values in turn."""
    position = start + 1
    while True:
        separators = _JSON_SEPARATORS.match(json_text, position)
        assert separators  # it matches an empty string too
        position = separators.end()
        if json_text[position] in "]}":
            return
        value, end = _DECODER.raw_decode(json_text, position)
        yield _JsonValue(value, position, end)
        position = end
