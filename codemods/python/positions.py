"""Where each node is in its file.

libcst finds positions by writing the code out again, which takes twice as long as parsing it. A
migration edits few statements, so this is done for one top-level statement at a time, on demand.
"""

from bisect import bisect_right
from collections import deque
from functools import cached_property

import libcst as cst
from libcst.metadata import CodePosition, MetadataWrapper, PositionProvider

from ..sources.documents import NEWLINE
from ..sources.parsing import Parsed
from .syntax import Node

Span = tuple[int, int]
"""The offsets in a document at which something starts and ends."""


class Positions:
    """The spans of one file's nodes, each measured when it is first asked for."""

    def __init__(self, parsed: Parsed) -> None:
        self._parsed = parsed
        self._spans: dict[Node, dict[Node, Span]] = {}
        """For each top-level statement that has been measured, the spans of its nodes."""
        self._unwritten = deque((*parsed.tree.header, *parsed.tree.body))
        """The opening comments and top-level statements that are not in `_written_lines` yet."""
        self._written_lines: list[str] = []
        """The file as libcst writes it, as far as that has been needed."""
        self._lines_before: dict[Node, int] = {}
        """For each statement that has been written, how many lines come before it."""

    def spans_in(self, statement: Node) -> dict[Node, Span]:
        """Return the span of every node in a top-level statement. Each parenthesis is a node."""
        if statement not in self._spans:
            while statement not in self._lines_before:
                self._write_next_statement()
            self._spans[statement] = self._measure_statement(statement)
        return self._spans[statement]

    def drifts_at(self, offset: int) -> bool:
        """Whether libcst writes the line at this offset differently, which spoils its columns."""
        row = bisect_right(self._parsed.document.row_starts, offset) - 1
        while row >= len(self._written_lines) and self._unwritten:
            self._write_next_statement()
        if row >= len(self._written_lines):
            return False
        return self._written_lines[row] != self._source_lines[row]

    @cached_property
    def _source_lines(self) -> list[str]:
        return NEWLINE.split(self._parsed.code)

    def _write_next_statement(self) -> None:
        statement = self._unwritten.popleft()
        self._lines_before[statement] = len(self._written_lines)
        text = self._parsed.tree.code_for_node(statement)
        self._written_lines += NEWLINE.split(text)[:-1]  # nothing follows the last newline

    def _measure_statement(self, statement: Node) -> dict[Node, Span]:
        """Have libcst measure a statement as a module by itself, and shift that to its place."""
        assert isinstance(statement, (cst.SimpleStatementLine, cst.BaseCompoundStatement))
        line_starts = self._parsed.document.row_starts
        lines_before = self._lines_before[statement]

        def offset_of(position: CodePosition) -> int:
            # If the file has no final newline, its last statement ends on a line that is not there.
            line = min(lines_before + position.line, len(line_starts))
            return line_starts[line - 1] + position.column

        alone = self._parsed.tree.with_changes(header=(), body=[statement], footer=())
        ranges = MetadataWrapper(alone, unsafe_skip_copy=True).resolve(PositionProvider)
        spans = {}
        for node, code_range in ranges.items():
            spans[node] = (offset_of(code_range.start), offset_of(code_range.end))
        return spans
