"""A notebook as the text of its code cells. Only changed source lines are written again."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .documents import Document, Splice, spliced
from .errors import Unreadable

_GAP = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_INDENTED = re.compile(r"(?:[ \t]*\r?\n)*[ \t]+[^\s#]")
INDENT_OPENER = "if 1:\n"
"""IPython runs a cell that is indented as a whole. This goes before one, so that it parses."""


class _Cell(NamedTuple):
    number: int
    offset: int  # in the joined text
    text: str
    opener: str
    start: int  # of its `source` value in the JSON
    end: int


def _members(raw: str, start: int) -> Iterator[tuple[Any, int, int]]:
    """Yield the values in a JSON array, or keys and values in turn in an object, with spans."""
    position = start + 1
    while raw[position := _GAP.match(raw, position).end()] not in "]}":  # type: ignore[union-attr]
        value, end = _DECODER.raw_decode(raw, position)
        yield value, position, end
        position = end


def _span_of(raw: str, start: int, key: str) -> tuple[int, int]:
    members = list(_members(raw, start))
    return next(
        value[1:] for name, value in zip(members[::2], members[1::2], strict=True) if name[0] == key
    )


class Notebook(Document):
    def _decode(self) -> str:
        self.encoding = "utf-8-sig" if self.data.startswith(b"\xef\xbb\xbf") else "utf-8"
        self._cells: list[_Cell] = []
        offset = 0
        try:
            raw = self._raw = self.data.decode(self.encoding)
            json.loads(raw)
            cells = _members(raw, _span_of(raw, raw.index("{"), "cells")[0])
            for number, (cell, start, _) in enumerate(cells, 1):
                if cell["cell_type"] == "code":
                    text = "".join(cell["source"])
                    opener = INDENT_OPENER if _INDENTED.match(text) else ""
                    offset += len(opener)
                    source = _span_of(raw, start, "source")
                    self._cells.append(_Cell(number, offset, text, opener, *source))
                    offset += len(text) + 1
        except (ValueError, LookupError, TypeError, StopIteration) as error:
            raise Unreadable(
                f"it is not a version 4 notebook in UTF-8 JSON ({error!r:.100})"
            ) from error
        return "".join(cell.opener + cell.text + "\n" for cell in self._cells)

    @property
    def cells(self) -> list[tuple[int, int]]:
        return [(c.offset - len(c.opener), c.offset + len(c.text)) for c in self._cells]

    def _cell_at(self, offset: int) -> _Cell:
        return self._cells[bisect_right(self._cells, offset, key=lambda cell: cell.offset) - 1]

    def locate(self, offset: int) -> tuple[int, int, str]:
        cell = self._cell_at(offset)
        before = cell.text[: offset - cell.offset]
        row, start = before.count("\n"), cell.start
        if self._raw[start] == "[" and (lines := list(_members(self._raw, start))):
            start = lines[min(row, len(lines) - 1)][1]
        line = self._raw.count("\n", 0, start) + 1
        return line, len(before.rpartition("\n")[2]) + 1, f"cell {cell.number}, line {row + 1}: "

    def edited(self, splices: Sequence[Splice]) -> bytes:
        by_cell: dict[_Cell, list[Splice]] = {}
        for start, end, text in splices:
            cell = self._cell_at(start)
            by_cell.setdefault(cell, []).append(
                Splice(start - cell.offset, end - cell.offset, text)
            )
        changes = [
            Splice(cell.start, cell.end, self._source(cell, spliced(cell.text, edits)))
            for cell, edits in by_cell.items()
        ]
        return spliced(self._raw, changes).encode(self.encoding)

    def _source(self, cell: _Cell, text: str) -> str:
        raw, escape = self._raw, self._raw.isascii()
        if raw[cell.start] != "[":
            return json.dumps(text, ensure_ascii=escape)
        old = list(_members(raw, cell.start))
        as_written = {value: raw[start:end] for value, start, end in old}
        opening, closing = raw[cell.start : old[0][1]], raw[old[-1][2] : cell.end]
        separator = raw[old[0][2] : old[1][1]] if len(old) > 1 else "," + opening[1:]
        lines = (
            as_written.get(line) or json.dumps(line, ensure_ascii=escape)
            for line in _LINE.findall(text)
        )
        return opening + separator.join(lines) + closing
