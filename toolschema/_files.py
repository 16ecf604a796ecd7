"""`File`: an image or a document in a tool's result."""

from __future__ import annotations

import base64
import mimetypes
import os
import re
from pathlib import PurePosixPath
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from ._limits import MAX_FILE_BYTES, sendable_text

_SIGNATURES = {
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
    rb"%PDF-": "application/pdf",
}
# Python's own table has these only in some versions.
_SUFFIXES = {".webp": "image/webp", ".md": "text/markdown"}
_UNKNOWN = "application/octet-stream"


class File:
    """An image or a document for the model. Return it from a tool, alone or inside any value.

    Args:
        source: Bytes, a `Path`, which is read at once, or a URL, which is never fetched here.
        name: What the model is told that it is called.
        media_type: Such as "image/png". By default it is told from the data, then the name.
    """

    __slots__ = ("data", "media_type", "name", "url")

    def __init__(
        self,
        source: bytes | bytearray | memoryview | os.PathLike[str] | str,
        *,
        name: str | None = None,
        media_type: str | None = None,
    ) -> None:
        self.data = b""
        self.url: str | None = None
        own_name = ""
        if isinstance(source, (bytes, bytearray, memoryview)):
            self.data = bytes(source)
        elif isinstance(source, os.PathLike):
            own_name = os.path.basename(source)
            with open(source, "rb") as file:
                self.data = file.read(MAX_FILE_BYTES + 1)  # enough to know that it is too large
        elif not isinstance(source, str):
            raise TypeError(f"File takes bytes, a pathlib.Path or a URL, not {source!r:.80}.")
        elif inline := re.match(r"(?i)data:([^;,]*)[^,]*?(;base64)?,", source):
            payload, media_type = unquote_to_bytes(source[inline.end() :]), media_type or inline[1]
            self.data = base64.b64decode(payload) if inline[2] else payload
        elif re.match(r"(?i)https?://[^/\s]", source):
            self.url, own_name = source, PurePosixPath(unquote(urlsplit(source).path)).name
        else:
            raise ValueError(
                f"{source!r:.80} is not an http, https or data URL, and a string is never opened. "
                "For a file, pass pathlib.Path(...); for text, pass its bytes."
            )
        stated = (media_type or "").partition(";")[0].strip().lower()
        self.media_type = stated.replace("image/jpg", "image/jpeg") or self._type(name, own_name)
        self.name = sendable_text(name or own_name) or _default_name(self.media_type)

    def _type(self, *names: str | None) -> str:
        for signature, media_type in _SIGNATURES.items():
            if re.match(signature, self.data):
                return media_type
        for suffix in (os.path.splitext(name or "")[1].lower() for name in names):
            guess = _SUFFIXES.get(suffix) or mimetypes.guess_type(f"file{suffix}")[0]
            # An API refuses the whole request over a "PNG" that is none.
            if guess and (self.url or guess not in _SIGNATURES.values()):
                return guess
        try:
            return "text/plain" if self.data and "\0" not in self.data.decode() else _UNKNOWN
        except UnicodeDecodeError:
            return _UNKNOWN

    def __repr__(self) -> str:
        return f"File({self.name!r}, {self.media_type}, {self.url or f'{len(self.data):,} bytes'})"


def _default_name(media_type: str) -> str:
    known = next((suffix for suffix, kind in _SUFFIXES.items() if kind == media_type), None)
    suffix = known or mimetypes.guess_extension(media_type) or ""
    return ("image" if media_type.startswith("image/") else "file") + suffix
