"""Turn edits that may nest, and may quote each other's text, into plain splices."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from ..python.syntax import Node
from ..report import Remark
from ..sources.documents import Splice, spliced

_QUOTATION = re.compile("\0(\\d+):(\\d+)\0")  # Python source cannot hold this character
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*(?=[\r\n])")


class CannotEdit(Exception):
    def __init__(self, node: Node, reason: str, code: str = "dynamic-use") -> None:
        self.remark = Remark(code, node, reason)


class Edit(NamedTuple):
    start: int
    end: int
    text: str
    node: Node


def quotation(start: int, end: int) -> str:
    """Stand for a stretch of the source as it will be, so that rules can run in any order.

    In an edit of that same stretch, it stands for the stretch with only the earlier edits made.
    """
    return f"\0{start}:{end}\0"


def as_splices(source: str, edits: Sequence[Edit]) -> list[Splice]:
    # Insertions first, in order; then the widest edit, and of equal ones the latest.
    ranks = {
        n: (e.start, 0, n) if e.start == e.end else (e.start, 1, -e.end, -n)
        for n, e in enumerate(edits)
    }
    numbers = sorted(ranks, key=ranks.__getitem__)
    starts = [edits[number].start for number in numbers]

    def within(start: int, end: int, open_: tuple[int, ...]) -> list[Splice]:
        found: list[Splice] = []
        for number in numbers[bisect_left(starts, start) : bisect_left(starts, end + 1)]:
            edit = edits[number]
            is_edge = bool(open_) and edit.start == edit.end and edit.start in (start, end)
            is_open = any(edits[n][:2] == edit[:2] and n <= number for n in open_)
            if edit.end > end or is_edge or is_open:
                continue
            if not found or edit.start >= found[-1].end:
                found.append(Splice(edit.start, edit.end, expanded(edit, (*open_, number))))
            elif edit.end > found[-1].end:
                raise CannotEdit(edit.node, "two edits overlap here")
        return found

    def expanded(edit: Edit, open_: tuple[int, ...]) -> str:
        def quoted(match: re.Match[str]) -> str:
            start, end = int(match[1]), int(match[2])
            inner = [Splice(a - start, b - start, text) for a, b, text in within(start, end, open_)]
            return spliced(source[start:end], inner)

        text = _QUOTATION.sub(quoted, edit.text)
        if any(comment not in text for comment in _COMMENT.findall(source, edit.start, edit.end)):
            raise CannotEdit(edit.node, "a comment here would be lost; move it")
        return text

    return within(0, len(source), ())
