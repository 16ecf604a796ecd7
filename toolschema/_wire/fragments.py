"""Join the pieces in which a call's arguments, or a model's text, were streamed.

OpenAI sends arguments as pieces to be joined. Other servers have their own habits:

    '{"n"', ': 1}'           the regular form
    '{}', '{"n": 1}'         a placeholder comes first
    '{"n"', '{"n": 1}'       a piece repeats all the text so far
    '{"n": 1}', '{"n": 2}'   two calls come under one index
"""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from .._limits import ends_in_half_character, sendable_text
from .mending import check_count, is_json_object, same_arguments_key

PREAMBLE = "commentary"
"""The phase of a message in which the model says what it is about to do."""

_PLACEHOLDERS = ("{}", "null", '""')


def piece_of(arguments: Any) -> str:
    """Return a fragment's arguments as text. Some servers send an object."""
    if isinstance(arguments, str):
        return arguments
    return json.dumps(arguments) if arguments else ""


def join_arguments(pieces: list[str], *, finished: bool) -> list[str] | None:
    """Return the arguments of each call that the pieces hold, or None if they are broken.

    An index that never advances makes `{...}{...}` of two calls. An empty object beside another
    is a placeholder, and an equal one is a repeat: neither is a wish to act again.
    """
    for text in _ways_to_join(pieces, finished):
        if is_json_object(text):
            return [text]
        objects = _split_objects(text)
        if objects is None:
            continue
        distinct: dict[str, str] = {}
        for arguments in objects:
            distinct.setdefault(same_arguments_key(arguments), arguments)
        distinct.pop("{}", None)
        if distinct:
            return list(distinct.values())
        return ["{}"] if text.strip() else [text]
    return None


def _ways_to_join(pieces: list[str], finished: bool) -> Iterator[str]:
    """Yield each text that the pieces may stand for, the regular one first."""
    yield "".join(pieces)
    # In a stream that broke off, the others could make a whole call out of half of one.
    if finished:
        real = [piece for piece in pieces if piece.strip() not in _PLACEHOLDERS]
        yield _join_without_repeats(pieces)
        yield "".join(real)
        yield _join_without_repeats(real)


def _join_without_repeats(pieces: list[str]) -> str:
    """Join pieces of which any may repeat all the text so far."""
    closed = []
    current = ""
    for piece in pieces:
        if piece.startswith(current):
            current = piece
        elif piece.startswith("{") and current.endswith("}") and is_json_object(current):
            closed.append(current)
            current = piece
        else:
            current += piece
    return "".join(closed) + current


def _split_objects(text: str) -> list[str] | None:
    """Return the objects in text that holds nothing but objects and placeholders."""
    found = []
    rest = text.strip()
    decoder = json.JSONDecoder()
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


class ArgumentForwarder:
    """Passes on one call's arguments while they arrive, as far as no quirk can change them."""

    def __init__(self) -> None:
        self._sent = ""
        self._pieces_sent = 0

    def take_ready(self, pieces: list[str]) -> str:
        """Return the new text, given all the pieces so far. The closing brace always waits."""
        start = len(self._sent)
        text = self._sent
        for position in range(self._pieces_sent, len(pieces)):
            piece = pieces[position]
            if piece.strip() == "{}" or (text and piece.startswith(text)):
                break  # a placeholder, or a repeat of the text so far
            text += piece
            if not text.startswith("{") or ("}" in piece and _starts_with_whole_value(text)):
                break
            if not ends_in_half_character(text):
                self._sent = text
                self._pieces_sent = position + 1
        return sendable_text(self._sent[start:])

    def take_rest(self, arguments: str) -> str:
        """Return what is left to say, given what the pieces turned out to mean."""
        sent = sendable_text(self._sent)
        self._sent = arguments
        if arguments.startswith(sent):
            return arguments[len(sent) :]
        if sent.strip() == "{":  # it was the start of a placeholder
            return arguments.lstrip()[1:]
        raise RuntimeError(
            "The server changed a call's arguments after it had streamed them, so the call "
            "cannot be trusted. Ask again, or without stream=True."
        )


def _starts_with_whole_value(text: str) -> bool:
    try:
        json.JSONDecoder().raw_decode(text)
    except (ValueError, RecursionError):
        return False
    return True


class Prose:
    """Joins a model's text, streamed or whole, with a blank line where it used a tool.

    That keeps "Let me search." apart from the answer that follows the search.
    """

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._is_new_paragraph = False

    def add(self, piece: Any) -> str:
        """Take a piece of text, and return it with any blank line that goes before it."""
        if not (piece and isinstance(piece, str)):
            return ""
        if self._is_new_paragraph and self._pieces and not self._pieces[-1].endswith("\n"):
            piece = f"\n\n{piece}"
        self._is_new_paragraph = False
        self._pieces.append(piece)
        return str(piece)

    def note_item(self, kind: Any) -> None:
        """Note the type of the next item or block. The use of a tool ends a paragraph."""
        if str(kind).endswith(("_call", "tool_use")):
            self.end_paragraph()

    def end_paragraph(self) -> None:
        self._is_new_paragraph = True

    def text(self) -> str | None:
        return "".join(self._pieces) or None
