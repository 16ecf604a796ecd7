"""The files, figures and images in one result, as parts. No library is imported for them."""

from __future__ import annotations

import base64
import io
import os
from typing import Any

from .._errors import ToolError
from .._files import File
from .._limits import MAX_FILE_BYTES
from .._records import Part


class Attachments:
    def __init__(self) -> None:
        self.parts: list[Part] = []
        self._size = 0
        self._not_files: set[type] = set()

    def add(self, value: Any) -> str | None:
        """Set a value aside if it is a file, and return what stands for it in the text."""
        if type(value) in self._not_files:
            return None
        if not isinstance(value, Part):
            if (file := _as_file(value)) is None:
                self._not_files.add(type(value))
                return None
            value = Part(self._distinct(file.name), file.media_type, self._url(file))
        self.parts.append(value)
        return f"<attached: {value.name}>"

    def _url(self, file: File) -> str:
        self._size += len(file.data)
        if self._size > MAX_FILE_BYTES:
            raise ToolError(
                f"The tool ran, but its result was not sent: with {file.name:.100}, its files are "
                f"larger than {MAX_FILE_BYTES >> 20} MB. Ask for something smaller."
            )
        if not (file.url or file.data):
            raise ToolError(f"The tool ran, but its result was not sent: {file.name} is empty.")
        return file.url or f"data:{file.media_type};base64,{base64.b64encode(file.data).decode()}"

    def _distinct(self, name: str) -> str:
        taken, (stem, suffix), count = {p.name for p in self.parts}, os.path.splitext(name), 1
        while name in taken:
            count += 1
            name = f"{stem}-{count}{suffix}"
        return name


def _as_file(value: Any) -> File | None:
    if isinstance(value, File):
        return value
    classes = {(base.__module__, base.__name__) for base in type(value).__mro__}
    if ("matplotlib.figure", "Figure") in classes:
        value.savefig(buffer := io.BytesIO(), format="png")
        return File(buffer.getvalue(), name="figure.png")
    if ("PIL.Image", "Image") in classes:
        is_photo = value.format == "JPEG" and value.mode in ("L", "RGB")  # as a PNG it is huge
        if value.mode not in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16"):
            value = value.convert("RGBA" if value.mode in ("PA", "RGBa") else "RGB")
        value.save(buffer := io.BytesIO(), format="JPEG" if is_photo else "PNG", quality=90)
        return File(buffer.getvalue())
    return None
