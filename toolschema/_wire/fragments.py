"""From the pieces in which a call's arguments were streamed to what the model meant."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._limits import ends_in_half_character, sendable_text
from .mending import check_count, is_json_object, same_arguments_key

_PLACEHOLDERS = ("{}", "null", '""')


def piece_of(arguments: Any) -> str:
    """Return a fragment's arguments as text. Some servers send an object."""
    return arguments if isinstance(arguments, str) else json.dumps(arguments) if arguments else ""


def objects_in(pieces: list[str], finished: bool) -> list[str] | None:
    """Return the arguments of each call that the pieces hold, or None if they are broken.

    An index that never advances makes `{...}{...}` of two calls. An empty object beside another
    is a placeholder, and an equal one is a repeat: neither is a wish to act again.
    """
    for text in _readings(pieces, finished):
        if is_json_object(text):
            return [text]
        if (found := _split(text)) is not None:
            distinct: dict[str, str] = {}
            for part in found:
                distinct.setdefault(same_arguments_key(part), part)
            distinct.pop("{}", None)
            return list(distinct.values()) or [text if not text.strip() else "{}"]
    return None


def _readings(pieces: list[str], finished: bool) -> Iterator[str]:
    """Yield the ways to join the pieces, the regular one first."""
    yield "".join(pieces)
    # In a stream that broke off, the others could make a whole call out of half of one.
    if finished:
        real = [piece for piece in pieces if piece.strip() not in _PLACEHOLDERS]
        yield _without_restarts(pieces)
        yield "".join(real)
        yield _without_restarts(real)


def _without_restarts(pieces: list[str]) -> str:
    """Join pieces of which any may repeat all the text so far."""
    closed, current = [], ""
    for piece in pieces:
        if piece.startswith(current):
            current = piece
        elif piece.startswith("{") and current.endswith("}") and is_json_object(current):
            closed.append(current)
            current = piece
        else:
            current += piece
    return "".join(closed) + current


def _split(text: str) -> list[str] | None:
    """Return the objects in text that holds nothing but objects and placeholders."""
    found, rest, decoder = [], text.strip(), json.JSONDecoder()
    while rest:
        try:
            value, end = decoder.raw_decode(rest)
        except (ValueError, RecursionError):
            return None
        if isinstance(value, str) and is_json_object(value):  # encoded twice
            found.append(value)
        elif isinstance(value, dict):
            found.append(rest[:end])
        elif value not in (None, ""):
            return None
        check_count(len(found))
        rest = rest[end:].lstrip()
    return found


class Forwarder:
    """Passes on one call's arguments while they arrive, as far as no quirk can change them."""

    def __init__(self) -> None:
        self._said = ""
        self._count = 0

    def ahead(self, pieces: list[str]) -> str:
        """Return the new text, given all the pieces so far. The closing brace always waits."""
        start, text = len(self._said), self._said
        for position in range(self._count, len(pieces)):
            piece = pieces[position]
            if piece.strip() == "{}" or (text and piece.startswith(text)):
                break
            text += piece
            if not text.startswith("{") or ("}" in piece and _closes(text)):
                break
            if not ends_in_half_character(text):
                self._said, self._count = text, position + 1
        return sendable_text(self._said[start:])

    def rest(self, arguments: str) -> str:
        """Return what is left to say, given what the pieces turned out to mean."""
        said, self._said = sendable_text(self._said), arguments
        if arguments.startswith(said):
            return arguments[len(said) :]
        if said.strip() == "{":  # it was the start of a placeholder
            return arguments.lstrip()[1:]
        raise RuntimeError(
            "The server changed a call's arguments after it had streamed them, so the call "
            "cannot be trusted. Ask again, or without stream=True."
        )


def _closes(text: str) -> bool:
    try:
        json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return False
    return True


# Join the pieces of what a model says, in the same way for a stream and for a whole reply.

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
