"""Join the pieces of what a model says, in the same way for a stream and for a whole reply."""

from __future__ import annotations

from typing import Any

PREAMBLE = "commentary"
"""The phase of a message in which the model says what it is about to do."""


class Prose:
    """Keeps "Let me search." apart from the answer that follows the search."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._is_ended = False

    def add(self, piece: Any) -> str:
        """Take a piece of text, and return it with any blank line that goes before it."""
        if not (piece and isinstance(piece, str)):
            return ""
        if self._is_ended and self._pieces and not self._pieces[-1].endswith("\n"):
            piece = f"\n\n{piece}"
        self._is_ended = False
        self._pieces.append(piece)
        return str(piece)

    def pass_over(self, kind: Any) -> None:
        """Note the type of the next item or block. The use of a tool ends a paragraph."""
        if str(kind).endswith(("_call", "tool_use")):
            self.end_paragraph()

    def end_paragraph(self) -> None:
        self._is_ended = True

    def text(self) -> str | None:
        return "".join(self._pieces) or None
