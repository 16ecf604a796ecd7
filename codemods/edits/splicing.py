"""Turn edits that may nest, and may quote each other's text, into plain splices.

    source   send(functions=F)
    edit 1   F                  ->  wrap(F)
    edit 2   send(functions=F)  ->  await <quotation of the call>
    splice   send(functions=F)  ->  await send(functions=wrap(F))

An edit inside a wider one shows only where the wider one quotes it.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from ..python.syntax import Node
from ..report import Remark
from ..sources.documents import Splice, apply_splices

# Python source cannot hold a null character, so no program's text looks like this.
_QUOTATION = re.compile("\0(?P<start>\\d+):(?P<end>\\d+)\0")
_COMMENT = re.compile(r"(?<!\S)#[^\r\n]*(?=[\r\n])")


class CannotEdit(Exception):
    """An edit cannot be made safely. The code is left as it is, and `remark` is reported."""

    def __init__(self, node: Node, reason: str, code: str = "dynamic-use") -> None:
        self.remark = Remark(code, node, reason)


class Edit(NamedTuple):
    """New text for `source[start:end]`. Unlike a splice's, it may hold quotations."""

    start: int
    end: int
    text: str
    node: Node
    """Where a problem with this edit is reported."""

    @property
    def is_insertion(self) -> bool:
        return self.start == self.end


def quotation(start: int, end: int) -> str:
    """Return a placeholder for `source[start:end]`, with all the edits that it gets.

    It is filled in last, so that rules can run in any order. In an edit of that same stretch, it
    stands for the stretch with only the earlier edits made.
    """
    return f"\0{start}:{end}\0"


def resolve_edits(source: str, edits: Sequence[Edit]) -> list[Splice]:
    """Return splices that are sorted, do not overlap, and have their quotations filled in."""
    return _Resolver(source, edits).splices_between(0, len(source), enclosing=())


class _Resolver:
    """Knows each edit by its number, which is its index in the order in which they were made.

    `enclosing` is always the numbers of the edits whose quotations are being filled in.
    """

    def __init__(self, source: str, edits: Sequence[Edit]) -> None:
        self._source = source
        self._edits = edits
        self._sorted_numbers = sorted(range(len(edits)), key=self._sort_key)
        self._sorted_starts = [edits[number].start for number in self._sorted_numbers]

    def _sort_key(self, number: int) -> tuple[int, ...]:
        """At one offset: insertions in order, then the widest edit, and of equals the latest."""
        edit = self._edits[number]
        if edit.is_insertion:
            return (edit.start, 0, number)
        return (edit.start, 1, -edit.end, -number)

    def splices_between(self, start: int, end: int, enclosing: tuple[int, ...]) -> list[Splice]:
        """Return a splice for each outermost edit in `source[start:end]`."""
        first = bisect_left(self._sorted_starts, start)
        last = bisect_left(self._sorted_starts, end + 1)
        splices: list[Splice] = []
        for number in self._sorted_numbers[first:last]:
            if not self._belongs_between(number, start, end, enclosing):
                continue
            edit = self._edits[number]
            if not splices or edit.start >= splices[-1].end:
                splices.append(Splice(edit.start, edit.end, self._expand(number, enclosing)))
            elif edit.end > splices[-1].end:
                raise CannotEdit(edit.node, "two edits overlap here")
            # Otherwise it is nested in the last splice, whose quotations have dealt with it.
        return splices

    def _belongs_between(
        self, number: int, start: int, end: int, enclosing: tuple[int, ...]
    ) -> bool:
        """Whether an edit that starts in `source[start:end]` is one of that stretch's own."""
        edit = self._edits[number]
        if edit.end > end:
            return False
        # The comma that is inserted after `F` is not part of a quotation of `F`.
        if enclosing and edit.is_insertion and edit.start in (start, end):
            return False
        # An edit that quotes its own stretch sees neither itself nor later edits of that stretch.
        for outer_number in enclosing:
            outer = self._edits[outer_number]
            if (outer.start, outer.end) == (edit.start, edit.end) and number >= outer_number:
                return False
        return True

    def _expand(self, number: int, enclosing: tuple[int, ...]) -> str:
        """Return an edit's text with its quotations filled in. Refuse one that drops a comment."""
        edit = self._edits[number]

        def fill_in(quoted: re.Match[str]) -> str:
            return self._edited_text(int(quoted["start"]), int(quoted["end"]), (*enclosing, number))

        text = _QUOTATION.sub(fill_in, edit.text)
        for comment in _COMMENT.findall(self._source, edit.start, edit.end):
            if comment not in text:
                raise CannotEdit(edit.node, "a comment here would be lost; move it")
        return text

    def _edited_text(self, start: int, end: int, enclosing: tuple[int, ...]) -> str:
        """Return `source[start:end]` with the edits inside it made."""
        splices = self.splices_between(start, end, enclosing)
        relative = [splice.relative_to(start) for splice in splices]
        return apply_splices(self._source[start:end], relative)
