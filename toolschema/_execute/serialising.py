"""From what a tool returned to what the model reads: text, and perhaps parts beside it.

One pass turns the value into plain data, so nothing in it is consumed twice.
"""

from __future__ import annotations

import base64
import io
import json
import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any

from .._errors import ToolError
from .._files import File
from .._limits import MAX_FILE_BYTES, sendable_text
from .._records import Part
from .objects import SCALARS, Pairs, Unreadable, any_serializer, as_text, opened, unproxied
from .pydantic_models import dumped, json_form

logger = logging.getLogger("toolschema")

_MAX_DEPTH = 200
_CONTAINERS = frozenset({dict, list, tuple, Pairs})

Drain = Callable[[Iterator[Any]], list[Any]]


def content_of(value: Any, drain: Drain, limit: int) -> tuple[str, tuple[Part, ...]]:
    """`drain` reads each iterator. Beyond `limit` characters the text will be cut anyway."""
    if type(value) not in _CONTAINERS and (text := as_text(value)) is not None:
        return sendable_text(text), ()
    if _is_flat(value):
        return _to_json(value), ()
    walk = _Walk(drain, limit)
    form, parts = walk.plain(value, 0), tuple(walk.attachments.parts)
    if isinstance(form, str) and (parts or _is_spelt_by(value, form)):  # a file, or text, alone
        return sendable_text(form), parts
    return _to_json(form), parts


def _is_spelt_by(value: Any, text: str) -> bool:
    return isinstance(value, Iterable) and isinstance(value, Sized) and str(value) == text


def _to_json(form: Any) -> str:
    try:
        return any_serializer().to_json(form).decode()
    except ValueError:  # a lone surrogate
        return sendable_text(json.dumps(form, ensure_ascii=False, separators=(",", ":")))


def shortened(content: str, limit: int) -> str:
    cut = len(content) - limit
    return f"{content[:limit]}\n[truncated: {cut:,} of {len(content):,} characters were cut]"


def _is_flat(value: Any) -> bool:
    if type(value) is dict:
        for key, item in value.items():
            if type(item) not in SCALARS or type(key) is not str:
                return False
        return True
    return SCALARS.issuperset(map(type, value)) if type(value) is list else type(value) in SCALARS


class _Walk:
    """Visits each object once, however often it is referred to."""

    def __init__(self, drain: Drain, limit: int) -> None:
        self.attachments = Attachments()
        self._drain = drain
        self._spare = limit
        """How many more values may be written again. Sharing can double them at every level."""
        self._count = self._gaps = 0
        # By id: the object, so that its id is not reused; its plain form; and that form's size.
        self._seen: dict[int, tuple[Any, Any, float]] = {}
        self._unreadable: set[type] = set()

    def plain(self, value: Any, depth: int) -> Any:
        self._count += 1
        if type(value) in SCALARS:
            return value
        if id(value) in self._seen:
            return self._again(*self._seen[id(value)][1:])
        if depth > _MAX_DEPTH:
            self._gaps += 1
            return "<too deep>"
        self._seen[id(value)] = (value, "<cycle>", 0)
        count, gaps = self._count, self._gaps
        form = self._convert(value, depth + 1)
        # A form with a gap in it is written once. Otherwise every path round a cycle would be.
        size = self._count - count + 1 if gaps == self._gaps else math.inf
        self._seen[id(value)] = (value, form, size)
        return form

    def _again(self, form: Any, size: float) -> Any:
        if 0 < size < math.inf and self._spare > 0:
            self._spare -= int(size)
            self._count += int(size)
            return form
        self._gaps += 1
        return "<repeated>" if size else form

    def _convert(self, value: Any, depth: int) -> Any:
        if _is_flat(value):
            self._count += len(value)
            return value
        if type(value) not in _CONTAINERS:
            value = unproxied(value)
            if type(value) in SCALARS:
                return value
            if pointer := self.attachments.add(value):
                return pointer
        if (form := json_form(value)) is not None:
            if depth > 1:  # where it may come again, so that its size counts
                self._count += _to_json(form).count(",")
            return form
        inner = dumped(value) if hasattr(type(value), "__pydantic_serializer__") else opened(value)
        if isinstance(inner, Unreadable):
            return self._placeholder(type(value))
        if isinstance(inner, Pairs):
            mapping: dict[str, Any] = {}
            repeats: dict[str, int] = {}
            for key, item in inner:
                name = text = key if type(key) is str else self._key(self.plain(key, depth))
                while name in mapping:  # two columns of one name, or the keys 1 and "1"
                    repeats[text] = repeats.get(text, 1) + 1
                    name = f"{text} ({repeats[text]})"
                mapping[name] = self.plain(item, depth)
            return mapping
        if isinstance(inner, Iterator):
            inner = self._drain(inner)
        if type(inner) is list:
            items = []
            for item in inner:  # a comprehension would cost a frame at every level
                items.append(self.plain(item, depth))
            return items
        return self.plain(inner, depth)

    def _key(self, key: Any) -> str:
        if isinstance(key, list):
            return ",".join(map(self._key, key))
        return key if isinstance(key, str) else json.dumps(key, ensure_ascii=False)

    def _placeholder(self, kind: type) -> str:
        if kind not in self._unreadable:
            self._unreadable.add(kind)
            logger.warning(
                "A tool's result holds a %s, which has no text of its own, so the model got only "
                "its name. Return a dict, a dataclass or a pydantic model, or give it __str__.",
                kind.__qualname__,
            )
        return f"<{kind.__name__}>"


# The files, figures and images in one result, as parts. No library is imported for them.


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
