"""A file as Python text, and the way back to its bytes. Only what is spliced changes."""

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


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def spliced(text: str, splices: Sequence[Splice]) -> str:
    """Apply splices that are sorted and do not overlap."""
    pieces, position = [], 0
    for start, end, new in splices:
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]])


class Document:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        self.text = self._decode()

    def _decode(self) -> str:
        if self.data.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise Unreadable("it is UTF-16, which Python cannot run; save it as UTF-8")
        try:
            self.encoding = tokenize.detect_encoding(io.BytesIO(self.data).readline)[0]
            text = self.data.decode(self.encoding)
        except (SyntaxError, UnicodeError) as error:
            raise Unreadable(f"it cannot be decoded ({error}); save it as UTF-8") from error
        if text.encode(self.encoding) != self.data:
            raise Unreadable(f"its {self.encoding} bytes would change on saving; save it as UTF-8")
        return text

    @property
    def cells(self) -> list[tuple[int, int]]:
        """The stretches of `text` that must each parse alone."""
        return [(0, len(self.text))]

    @cached_property
    def starts(self) -> list[int]:
        return [0, *(match.end() for match in NEWLINE.finditer(self.text))]

    def locate(self, offset: int) -> tuple[int, int, str]:
        """Return the line and column in the file, and words that help to find the place."""
        line = bisect_right(self.starts, offset)
        return line, offset - self.starts[line - 1] + 1, ""

    def edited(self, splices: Sequence[Splice]) -> bytes:
        return spliced(self.text, splices).encode(self.encoding)
