"""A file as Python text, and the way back to its bytes. Only what is spliced changes.

An *offset* is an index into that text. A *row* counts its lines from 0, and a *line* counts the
file's lines from 1, as a report does.
"""

import io
import re
import tokenize
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from .errors import Unreadable

NEWLINE = re.compile(r"\r\n?|\n")
UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class Splice(NamedTuple):
    """The text to put in the place of what is between two offsets."""

    start: int
    end: int
    text: str

    def relative_to(self, offset: int) -> "Splice":
        """Return the same splice for the part of the text that starts at an offset."""
        return Splice(self.start - offset, self.end - offset, self.text)


class CellSpan(NamedTuple):
    start: int
    end: int


class Position(NamedTuple):
    line: int
    column: int
    hint: str
    """Words to put before a message, such as "cell 3, line 2: ". Only a notebook has any."""


def apply_splices(text: str, splices: Sequence[Splice]) -> str:
    """Return the text with splices made. They must be sorted, and must not overlap."""
    pieces = []
    copied_to = 0
    for splice in splices:
        pieces.append(text[copied_to : splice.start])
        pieces.append(splice.text)
        copied_to = splice.end
    pieces.append(text[copied_to:])
    return "".join(pieces)


class Document:
    """A decoded Python file. Making one raises `Unreadable` if it could not be saved unharmed."""

    def __init__(self, path: Path, data: bytes) -> None:
        self.path = path
        self.data = data
        self.text = self._decode()

    def _decode(self) -> str:
        """Set `encoding`, and return the Python text."""
        if self.data.startswith(UTF16_MARKS):
            raise Unreadable("it is UTF-16, which Python cannot run; save it as UTF-8")
        try:
            self.encoding, _ = tokenize.detect_encoding(io.BytesIO(self.data).readline)
            text = self.data.decode(self.encoding)
        except (SyntaxError, UnicodeError) as error:
            raise Unreadable(f"it cannot be decoded ({error}); save it as UTF-8") from error
        if text.encode(self.encoding) != self.data:  # cp932 has two codes for some characters
            raise Unreadable(f"its {self.encoding} bytes would change on saving; save it as UTF-8")
        return text

    @property
    def cells(self) -> list[CellSpan]:
        """The stretches of `text` that must each parse alone. A plain file is one."""
        return [CellSpan(0, len(self.text))]

    @cached_property
    def row_starts(self) -> list[int]:
        """The offset at which each row starts."""
        return [0] + [newline.end() for newline in NEWLINE.finditer(self.text)]

    def row_at(self, offset: int) -> int:
        return bisect_right(self.row_starts, offset) - 1

    def line_ending_at(self, offset: int) -> str:
        """Return the ending of the line at an offset. If it has none, return the first line's."""
        newline = NEWLINE.search(self.text, offset)
        if newline is None:
            newline = NEWLINE.search(self.text)
        return newline[0] if newline else "\n"

    def locate(self, offset: int) -> Position:
        """Return where in the file an offset is."""
        row = self.row_at(offset)
        return Position(line=row + 1, column=offset - self.row_starts[row] + 1, hint="")

    def bytes_after(self, splices: Sequence[Splice]) -> bytes:
        """Return what the file would hold with these splices made in its text."""
        return apply_splices(self.text, splices).encode(self.encoding)
