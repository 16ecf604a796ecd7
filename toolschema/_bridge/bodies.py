"""An HTTP reply's body converted, whether it is read whole, by lines or in pieces."""

from __future__ import annotations

import inspect
import io
import json
from collections.abc import AsyncIterator, Callable, Iterable
from functools import partial
from typing import Any

from .core import aconverted, converted, when_ready
from .quirks import NewReaders


def encoded_like(original: Any, value: Any) -> Any:
    if not isinstance(original, (str, bytes)):
        return value
    text = json.dumps(value)
    return text.encode() if isinstance(original, bytes) else text


def converted_body(new_readers: NewReaders, body: Any) -> Any:
    """Convert a whole body, given as data, text or bytes, now or once it is awaited."""
    if inspect.isawaitable(body):
        return when_ready(body, partial(converted_body, new_readers))
    if isinstance(body, dict):
        return new_readers().whole(body)
    if not isinstance(body, (str, bytes)):
        return body
    try:
        reply = json.loads(body)
    except ValueError:
        # Not `splitlines`, which also ends a line at U+2028, inside an event's JSON.
        lines = io.StringIO(body, newline="") if isinstance(body, str) else io.BytesIO(body)
        return body[:0].join(converted(Lines(new_readers), lines))
    changed = new_readers().whole(json.loads(body))
    return body if changed == reply else encoded_like(body, changed)


def decoded(new_readers: NewReaders, decode: Callable[..., Any], **options: Any) -> Any:
    """Apply the caller's hooks after converting, since they may make objects of another kind."""
    hooks = {
        key: options.pop(key)
        for key in ("object_hook", "object_pairs_hook", "cls")
        if key in options
    }

    def convert(reply: Any) -> Any:
        legacy = converted_body(new_readers, reply)
        return json.loads(json.dumps(legacy), **hooks) if hooks else legacy

    reply = decode(**options)
    return when_ready(reply, convert) if inspect.isawaitable(reply) else convert(reply)


def _chunk_in(data: str) -> dict[str, Any] | None:
    """Servers keep a connection alive with data that is empty, or is not JSON."""
    try:
        chunk = json.loads(data)
    except ValueError:
        return None
    return chunk if isinstance(chunk, dict) else None


class Lines:
    """Converts server-sent events, a line at a time."""

    def __init__(self, new_readers: NewReaders) -> None:
        self._chunks = new_readers()
        self._last: Any = ""
        self._is_holding = False

    def add(self, line: Any) -> list[Any]:
        text = line.decode(errors="replace") if isinstance(line, bytes) else line
        data = text[5:].strip() if text.startswith("data:") else ""
        chunk, done = _chunk_in(data), data == "[DONE]"
        if chunk is None and not done:
            was_holding, self._is_holding = self._is_holding, False
            return [] if was_holding and not text.strip() else [line]
        self._last = line
        chunks = self._chunks.rest() if done else self._chunks.add(chunk)
        self._is_holding = not (chunks or done)
        # A blank line ends each event. The last one's is still to come from the server.
        return [*self._events(chunks), line] if done else self._events(chunks)[:-1]

    def rest(self) -> list[Any]:
        return self._events(self._chunks.rest())

    def _events(self, chunks: list[Any]) -> list[Any]:
        is_bytes = isinstance(self._last, bytes)
        text = self._last.decode(errors="replace") if is_bytes else self._last
        end = text[len(text.rstrip("\r\n")) :]
        lines = [part for chunk in chunks for part in (f"data: {json.dumps(chunk)}{end}", end)]
        return [part.encode() for part in lines] if is_bytes else lines


class Pieces:
    """Converts a body that arrives in arbitrary pieces: events by the line, JSON at its end."""

    def __init__(self, new_readers: NewReaders) -> None:
        self._new_readers = new_readers
        self._lines = Lines(new_readers)
        self._held: Any = None

    def add(self, piece: Any) -> list[Any]:
        held = self._held = piece if self._held is None else self._held + piece
        if held.lstrip()[:1] in ("{", b"{"):
            return []
        newline = "\n" if isinstance(held, str) else b"\n"
        *lines, self._held = held.split(newline)
        # One piece out for one in, since programs often take a piece for a whole event.
        ready = held[:0].join(part for line in lines for part in self._lines.add(line + newline))
        return [ready] if ready else []

    def rest(self) -> list[Any]:
        held = self._held
        if held and held.lstrip()[:1] in ("{", b"{"):
            return [converted_body(self._new_readers, held)]
        # A body may end with no line break, and with no `[DONE]`.
        last = self._lines.add(held + ("\n" if isinstance(held, str) else b"\n")) if held else []
        lines = [*last, *self._lines.rest()]
        return [held[:0].join(lines)] if lines else []


class BodyFile(io.RawIOBase):
    """Stands in for a body that is read as a file, as urllib's is."""

    def __init__(self, new_readers: NewReaders, source: Iterable[bytes]) -> None:
        self._pieces = converted(Pieces(new_readers), source)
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
        self._pieces = aconverted(Pieces(new_readers), source.iter_any())
        self._piece = io.BytesIO()
        self._at_eof = False

    async def _take(self, read: Callable[[io.BytesIO], bytes]) -> bytes:
        if not (data := read(self._piece)):
            self._piece = io.BytesIO(await anext(self._pieces, b""))
            self._at_eof = not (data := read(self._piece))
        return data

    async def _each(self, read: Callable[[io.BytesIO], bytes]) -> AsyncIterator[bytes]:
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
        return self._each(io.BytesIO.readline)

    def iter_any(self) -> AsyncIterator[bytes]:
        return self._each(io.BytesIO.read)

    def iter_chunked(self, n: int) -> AsyncIterator[bytes]:
        return self._each(lambda piece: piece.read(n))

    def iter_chunks(self) -> AsyncIterator[tuple[bytes, bool]]:
        return ((piece, True) async for piece in self.iter_any())
