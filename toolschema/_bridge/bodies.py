"""Convert the body of an HTTP reply, whether it is read whole, by lines or in pieces.

A body is either one JSON object, or server-sent events: `data: {...}` and a blank line for each
chunk. It may be text or bytes, and stays what it was.
"""

from __future__ import annotations

import inspect
import io
import json
from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial
from typing import Any

from .core import aconvert_stream, convert_stream, when_ready
from .quirks import NewReaders


def convert_body(new_readers: NewReaders, body: Any) -> Any:
    """Convert a whole body, given as data, text or bytes, now or once it is awaited."""
    if inspect.isawaitable(body):
        return when_ready(body, partial(convert_body, new_readers))
    if isinstance(body, dict):
        return new_readers().whole(body)
    if not isinstance(body, (str, bytes)):
        return body
    try:
        reply = json.loads(body)
    except ValueError:
        # Not `splitlines`, which also ends a line at U+2028, inside an event's JSON.
        lines = io.StringIO(body, newline="") if isinstance(body, str) else io.BytesIO(body)
        return _join_like(body, convert_stream(LineReader(new_readers), lines))
    changed = new_readers().whole(json.loads(body))
    return body if changed == reply else encode_like(body, changed)


def decode_json(new_readers: NewReaders, decode: Callable[..., Any], **options: Any) -> Any:
    """Stand in for `response.json()`. Hooks come last, as they may make objects of any kind."""
    hooks = {}
    for key in ("object_hook", "object_pairs_hook", "cls"):
        if key in options:
            hooks[key] = options.pop(key)

    def convert(reply: Any) -> Any:
        legacy = convert_body(new_readers, reply)
        return json.loads(json.dumps(legacy), **hooks) if hooks else legacy

    reply = decode(**options)
    return when_ready(reply, convert) if inspect.isawaitable(reply) else convert(reply)


class LineReader:
    """Converts server-sent events, a line at a time."""

    def __init__(self, new_readers: NewReaders) -> None:
        self._readers = new_readers()
        self._last_data_line: Any = ""
        self._is_holding = False

    def add(self, line: Any) -> list[Any]:
        text = _as_text(line)
        data = text.removeprefix("data:").strip() if text.startswith("data:") else ""
        was_holding = self._is_holding
        self._is_holding = False
        if data == "[DONE]":
            self._last_data_line = line
            return [*self.rest(), line]
        chunk = _chunk_in(data)
        if chunk is None:
            ends_held_event = was_holding and not text.strip()
            return [] if ends_held_event else [line]
        self._last_data_line = line
        chunks = self._readers.add(chunk)
        self._is_holding = not chunks
        # A blank line ends each event. The last one's is still to come from the server.
        return self._write_events(chunks)[:-1]

    def rest(self) -> list[Any]:
        return self._write_events(self._readers.rest())

    def _write_events(self, chunks: list[Any]) -> list[Any]:
        """Return two lines for each chunk, with the type and the line ends of the server's own."""
        text = _as_text(self._last_data_line)
        line_end = text.removeprefix(text.rstrip("\r\n"))
        lines = []
        for chunk in chunks:
            lines += [f"data: {json.dumps(chunk)}{line_end}", line_end]
        if isinstance(self._last_data_line, bytes):
            return [line.encode() for line in lines]
        return lines


class PieceReader:
    """Converts a body that arrives in arbitrary pieces: events by the line, JSON at its end."""

    def __init__(self, new_readers: NewReaders) -> None:
        self._new_readers = new_readers
        self._lines = LineReader(new_readers)
        self._held: Any = None

    def add(self, piece: Any) -> list[Any]:
        self._held = piece if self._held is None else self._held + piece
        if _is_json_body(self._held):
            return []
        newline = _newline_for(self._held)
        *lines, self._held = self._held.split(newline)
        ready = []
        for line in lines:
            ready += self._lines.add(line + newline)
        # One piece out for one in, since programs often take a piece for a whole event.
        return [_join_like(self._held, ready)] if ready else []

    def rest(self) -> list[Any]:
        if self._held and _is_json_body(self._held):
            return [convert_body(self._new_readers, self._held)]
        lines = []
        if self._held:  # a body may end with no line break, and with no `[DONE]`
            lines += self._lines.add(self._held + _newline_for(self._held))
        lines += self._lines.rest()
        return [_join_like(self._held, lines)] if lines else []


class BodyFile(io.RawIOBase):
    """Stands in for a body that is read as a file, as urllib's is."""

    def __init__(self, new_readers: NewReaders, source: Iterable[bytes]) -> None:
        self._pieces = convert_stream(PieceReader(new_readers), source)
        self._piece = io.BytesIO()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if count := self._piece.readinto(buffer):
            return count
        self._piece = io.BytesIO(next(self._pieces, b""))
        return self._piece.readinto(buffer)


class AsyncBodyFile:
    """Stands in for aiohttp's `response.content`."""

    def __init__(self, new_readers: NewReaders, source: Any) -> None:
        self._pieces = aconvert_stream(PieceReader(new_readers), source.iter_any())
        self._piece = io.BytesIO()
        self._at_eof = False

    async def _take(self, read: Callable[[io.BytesIO], bytes]) -> bytes:
        """Read from the current piece or, if that is used up, from the next."""
        data = read(self._piece)
        if not data:
            self._piece = io.BytesIO(await anext(self._pieces, b""))
            data = read(self._piece)
            self._at_eof = not data
        return data

    async def _take_each(self, read: Callable[[io.BytesIO], bytes]) -> AsyncIterator[bytes]:
        while data := await self._take(read):
            yield data

    def at_eof(self) -> bool:
        return self._at_eof

    async def readline(self) -> bytes:
        return await self._take(io.BytesIO.readline)  # pieces end where lines do

    async def readany(self) -> bytes:
        return await self._take(io.BytesIO.read)

    async def read(self, n: int = -1) -> bytes:
        if n < 0:
            return b"".join([piece async for piece in self.iter_any()])
        return await self._take(lambda piece: piece.read(n)) if n else b""

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._take_each(io.BytesIO.readline)

    def iter_any(self) -> AsyncIterator[bytes]:
        return self._take_each(io.BytesIO.read)

    def iter_chunked(self, n: int) -> AsyncIterator[bytes]:
        return self._take_each(lambda piece: piece.read(n))

    def iter_chunks(self) -> AsyncIterator[tuple[bytes, bool]]:
        return ((piece, True) async for piece in self.iter_any())


def encode_like(original: Any, value: Any) -> Any:
    """Return a value as JSON text, as bytes or as it is, whichever `original` is."""
    if not isinstance(original, (str, bytes)):
        return value
    text = json.dumps(value)
    return text.encode() if isinstance(original, bytes) else text


def _chunk_in(data: str) -> dict[str, Any] | None:
    """Servers keep a connection alive with data that is empty, or is not JSON."""
    try:
        chunk = json.loads(data)
    except ValueError:
        return None
    return chunk if isinstance(chunk, dict) else None


def _is_json_body(start: str | bytes) -> bool:
    return start.lstrip()[:1] in ("{", b"{")


def _as_text(line: str | bytes) -> str:
    return line.decode(errors="replace") if isinstance(line, bytes) else line


def _newline_for(body: str | bytes) -> str | bytes:
    return "\n" if isinstance(body, str) else b"\n"


def _join_like(body: Any, pieces: Iterable[Any]) -> Any:
    """Join pieces of text or of bytes, whichever `body` is."""
    empty = body[:0]
    return empty.join(pieces)
