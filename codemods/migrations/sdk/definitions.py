"""Add a function to a file, with two blank lines on either side of it."""

from collections.abc import Sequence

import libcst as cst

from ...edits.draft import Draft
from ...python.syntax import Node, literal_value


def define_above(draft: Draft, statement: Node, lines: Sequence[str]) -> None:
    """Put lines above a top-level statement, and above its decorators and comments."""
    code = draft.code
    # A notebook's indented cell is parsed under an `if 1:` that is not in the file.
    if isinstance(statement, cst.If) and literal_value(statement.test) == 1:
        draft.insert_before(statement.body.body[0], lines)
        return

    document = code.module(statement).document
    first: Node = statement
    if isinstance(statement, (cst.FunctionDef, cst.ClassDef)) and statement.decorators:
        first = statement.decorators[0]
    row = document.row_at(code.span(first)[0])
    cell_start = max(
        cell.start for cell in document.cells if cell.start <= document.row_starts[row]
    )

    def row_above(row: int) -> str | None:
        if document.row_starts[row] <= cell_start:
            return None
        return document.text[document.row_starts[row - 1] : document.row_starts[row]].strip()

    while (row_above(row) or "").startswith("#"):
        row -= 1
    offset = document.row_starts[row]
    blank_lines = 0
    while blank_lines < 2 and row_above(row - blank_lines) == "":
        blank_lines += 1
    missing = [""] * (2 - blank_lines) if offset > cell_start else []

    ending = document.line_ending_at(offset)
    text = "".join(line.rstrip() + ending for line in [*missing, *lines, "", ""])
    draft.splice(statement, offset, offset, text)
