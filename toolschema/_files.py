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
_DATA_URL_HEADER = re.compile(r"(?i)data:(?P<media_type>[^;,]*)[^,]*?(?P<base64>;base64)?,")


class File:
    """An image or a document for the model. Return it from a tool, alone or inside any value.

    Args:
        source: Bytes, a `Path`, which is read at once, or a URL, which is never fetched here.
        name: What the model is told that it is called.
        media_type: Such as "image/png". By default it is told from the data, then the name.

    Attributes:
        data: The contents. It is empty for an http or https URL.
        url: That URL, or None.
        name: The name, as given or found.
        media_type: The media type, as given or found.

    Raises:
        OSError: The path cannot be read.
        TypeError: `source` is of another type.
        ValueError: `source` is a string, but not a URL.

    Example:
        >>> from toolschema import File, invoke
        >>> def export() -> dict:
        ...     return {"report": File(b"Sales rose.", name="sales.txt")}
        >>> result = invoke("export", {}, [export])
        >>> result.content
        '{"report":"<attached: sales.txt>"}'
        >>> result.parts[0].url
        'data:text/plain;base64,U2FsZXMgcm9zZS4='
    """

    __slots__ = ("data", "media_type", "name", "url")

    def __init__(
        self,
        source: bytes | bytearray | memoryview | os.PathLike[str] | str,
        *,
        name: str | None = None,
        media_type: str | None = None,
    ) -> None:
        self.data: bytes = b""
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
        elif header := _DATA_URL_HEADER.match(source):
            media_type = media_type or header["media_type"]
            payload = unquote_to_bytes(source[header.end() :])
            self.data = base64.b64decode(payload) if header["base64"] else payload
        elif re.match(r"(?i)https?://[^/\s]", source):
            self.url = source
            own_name = PurePosixPath(unquote(urlsplit(source).path)).name
        else:
            raise ValueError(
                f"{source!r:.80} is not an http, https or data URL, and a string is never opened. "
                "For a file, pass pathlib.Path(...); for text, pass its bytes."
            )
        self.media_type: str = _normalise_type(media_type) or self._guess_type(name, own_name)
        self.name: str = sendable_text(name or own_name) or _default_name(self.media_type)

    def _guess_type(self, *names: str | None) -> str:
        """Tell the media type from the first bytes, or a name's suffix, or whether it is text."""
        for signature, media_type in _SIGNATURES.items():
            if re.match(signature, self.data):
                return media_type
        for name in names:
            suffix = os.path.splitext(name or "")[1].lower()
            guess = _SUFFIXES.get(suffix) or mimetypes.guess_type(f"file{suffix}")[0]
            # An API refuses the whole request over a "PNG" that is none.
            if guess and (self.url or guess not in _SIGNATURES.values()):
                return guess
        try:
            return "text/plain" if self.data and "\0" not in self.data.decode() else _UNKNOWN
        except UnicodeDecodeError:
            return _UNKNOWN

    def __repr__(self) -> str:
        source = self.url or f"{len(self.data):,} bytes"
        return f"File({self.name!r}, {self.media_type}, {source})"


def _normalise_type(media_type: str | None) -> str:
    """Return "image/jpeg" for "Image/JPG; q=1"."""
    bare = (media_type or "").partition(";")[0].strip().lower()
    return bare.replace("image/jpg", "image/jpeg")


def _default_name(media_type: str) -> str:
    stem = "image" if media_type.startswith("image/") else "file"
    for suffix, known_type in _SUFFIXES.items():
        if known_type == media_type:
            return stem + suffix
    return stem + (mimetypes.guess_extension(media_type) or "")
