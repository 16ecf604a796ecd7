"""Where each node is in its file.

libcst finds positions by writing the code out again, which takes twice as long as parsing it. A
migration edits few statements, so this is done for one top-level statement at a time, on demand.
"""

from bisect import bisect_right
from functools import cached_property

import libcst as cst
from libcst.metadata import CodePosition, MetadataWrapper, PositionProvider

from ..sources.documents import NEWLINE
from ..sources.parsing import Parsed
from .syntax import Node

Span = tuple[int, int]
"""The offsets in a document at which something starts and ends."""


class Positions:
    def __init__(self, parsed: Parsed) -> None:
        self._parsed = parsed
        self._spans: dict[Node, dict[Node, Span]] = {}
        self._unwritten = iter((*parsed.tree.header, *parsed.tree.body))
        self._lines: list[str] = []
        """The file as libcst writes it, as far as that has been needed."""
        self._lines_before: dict[Node, int] = {}

    def spans_in(self, statement: Node) -> dict[Node, Span]:
        """Return the span of every node in a top-level statement, parentheses included."""
        if statement not in self._spans:
            while statement not in self._lines_before:
                self._write(next(self._unwritten))
            self._spans[statement] = self._measure(statement)
        return self._spans[statement]

    def drifts_at(self, offset: int) -> bool:
        """Whether libcst does not reproduce this line, so that its columns cannot be trusted."""
        row = bisect_right(self._parsed.document.starts, offset) - 1
        while row >= len(self._lines) and (node := next(self._unwritten, None)):
            self._write(node)
        return row < len(self._lines) and self._lines[row] != self._source_lines[row]

    @cached_property
    def _source_lines(self) -> list[str]:
        return NEWLINE.split(self._parsed.code)

    def _write(self, node: Node) -> None:
        self._lines_before[node] = len(self._lines)
        self._lines += NEWLINE.split(self._parsed.tree.code_for_node(node))[:-1]

    def _measure(self, statement: Node) -> dict[Node, Span]:
        assert isinstance(statement, (cst.SimpleStatementLine, cst.BaseCompoundStatement))
        starts, lines_before = self._parsed.document.starts, self._lines_before[statement]

        def offset(at: CodePosition) -> int:
            return starts[min(lines_before + at.line, len(starts)) - 1] + at.column

        alone = self._parsed.tree.with_changes(header=(), body=[statement], footer=())
        ranges = MetadataWrapper(alone, unsafe_skip_copy=True).resolve(PositionProvider)
        return {node: (offset(at.start), offset(at.end)) for node, at in ranges.items()}
