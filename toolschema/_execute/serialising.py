"""Serialise a tool's value into what the model reads: text, and perhaps parts beside it.

    {"rows": (n for n in (1, 2)), "chart": File(png, name="a.png")}

becomes `{"rows":[1,2],"chart":"<attached: a.png>"}` and one `Part`. One pass turns the value into
its *form*, which is plain JSON-like data, so nothing in it is consumed twice.
"""

from __future__ import annotations

import base64
import io
import json
import logging
import math
import os
from collections.abc import Callable, Iterable, Iterator, Sized
from typing import Any, NamedTuple

from .._errors import ToolError
from .._files import File
from .._limits import MAX_FILE_BYTES, sendable_text
from .._records import Part
from .objects import SCALARS, Pairs, Unreadable, any_serializer, as_text, open_object, unwrap_proxy
from .pydantic_models import dump_model, dump_plain_models

logger = logging.getLogger("toolschema")

_MAX_DEPTH = 200
_CONTAINERS = frozenset({dict, list, tuple, Pairs})

ReadIterator = Callable[[Iterator[Any]], list[Any]]


def serialise_value(
    value: Any, read_iterator: ReadIterator, limit: int
) -> tuple[str, tuple[Part, ...]]:
    """Return the text and the parts. Beyond `limit` characters the text will be cut anyway."""
    if type(value) not in _CONTAINERS:
        text = as_text(value)
        if text is not None:
            return sendable_text(text), ()
    if _is_flat(value):
        return _to_json(value), ()
    walk = _Walk(read_iterator, limit)
    form = walk.form_of(value, depth=0)
    parts = tuple(walk.attachments.parts)
    if isinstance(form, str) and (parts or _is_spelt_by(value, form)):  # a file, or text, alone
        return sendable_text(form), parts
    return _to_json(form), parts


def truncate_content(content: str, limit: int) -> str:
    cut = len(content) - limit
    return f"{content[:limit]}\n[truncated: {cut:,} of {len(content):,} characters were cut]"


def _is_spelt_by(value: Any, text: str) -> bool:
    """Whether the value is a sequence of letters, such as a DNA sequence, that reads as `text`."""
    return isinstance(value, Iterable) and isinstance(value, Sized) and str(value) == text


def _to_json(form: Any) -> str:
    try:
        return any_serializer().to_json(form).decode()
    except ValueError:  # a lone surrogate
        return sendable_text(json.dumps(form, ensure_ascii=False, separators=(",", ":")))


def _is_flat(value: Any) -> bool:
    """Whether the value is a scalar, or a dict or list of scalars, and so is its own form."""
    if type(value) is dict:
        for key, item in value.items():
            if type(item) not in SCALARS or type(key) is not str:
                return False
        return True
    if type(value) is list:
        return SCALARS.issuperset(map(type, value))
    return type(value) in SCALARS


class _Visit(NamedTuple):
    """An object that the walk has met."""

    value: Any
    """Kept so that its id is not reused."""
    form: Any
    size: float
    """How many values the form holds: 0 while it is being made, and infinite if it has a gap."""


class _Walk:
    """Makes the form of one value. It visits each object once, however often it is referred to.

    A *gap* is a place where "<cycle>", "<repeated>" or "<too deep>" stands for an object.
    """

    def __init__(self, read_iterator: ReadIterator, limit: int) -> None:
        self.attachments = _Attachments()
        self._read_iterator = read_iterator
        self._repeats_left = limit
        """How many more values may be written again. Sharing can double them at every level."""
        self._value_count = 0
        self._gap_count = 0
        self._visits: dict[int, _Visit] = {}
        self._unreadable: set[type] = set()

    def form_of(self, value: Any, depth: int) -> Any:
        self._value_count += 1
        if type(value) in SCALARS:
            return value
        if id(value) in self._visits:
            return self._repeat_form(self._visits[id(value)])
        if depth > _MAX_DEPTH:
            self._gap_count += 1
            return "<too deep>"
        self._visits[id(value)] = _Visit(value, "<cycle>", 0)
        values_before = self._value_count
        gaps_before = self._gap_count
        form = self._convert(value, depth + 1)
        # A form with a gap in it is written once. Otherwise every path round a cycle would be.
        has_gap = self._gap_count != gaps_before
        size = math.inf if has_gap else self._value_count - values_before + 1
        self._visits[id(value)] = _Visit(value, form, size)
        return form

    def _repeat_form(self, visit: _Visit) -> Any:
        """Return the form of an object that was met before, or else what marks the gap."""
        if 0 < visit.size < math.inf and self._repeats_left > 0:
            self._repeats_left -= int(visit.size)
            self._value_count += int(visit.size)
            return visit.form
        self._gap_count += 1
        return "<repeated>" if visit.size else "<cycle>"

    def _convert(self, value: Any, depth: int) -> Any:
        """Make the form of an object that is met for the first time."""
        if _is_flat(value):
            self._value_count += len(value)
            return value
        if type(value) not in _CONTAINERS:
            value = unwrap_proxy(value)
            if type(value) in SCALARS:
                return value
            if pointer := self.attachments.add(value):
                return pointer
        form = dump_plain_models(value)
        if form is not None:
            if depth > 1:  # where it may come again, so that its size counts
                self._value_count += _to_json(form).count(",")
            return form

        if hasattr(type(value), "__pydantic_serializer__"):
            inner = dump_model(value)
        else:
            inner = open_object(value)
        if isinstance(inner, Unreadable):
            return self._placeholder_of(type(value))
        if isinstance(inner, Pairs):  # inline, since a method would cost a frame at every level
            mapping: dict[str, Any] = {}
            repeats: dict[str, int] = {}
            for key, item in inner:
                name = text = key if type(key) is str else self._key_text(self.form_of(key, depth))
                while name in mapping:  # two columns of one name, or the keys 1 and "1"
                    repeats[text] = repeats.get(text, 1) + 1
                    name = f"{text} ({repeats[text]})"
                mapping[name] = self.form_of(item, depth)
            return mapping
        if isinstance(inner, Iterator):
            inner = self._read_iterator(inner)
        if type(inner) is list:
            items = []
            for item in inner:  # as would a comprehension
                items.append(self.form_of(item, depth))
            return items
        return self.form_of(inner, depth)

    def _key_text(self, key: Any) -> str:
        """Write the form of a key as a string: the tuple `(2030, "May")` as "2030,May"."""
        if isinstance(key, list):
            return ",".join(map(self._key_text, key))
        return key if isinstance(key, str) else json.dumps(key, ensure_ascii=False)

    def _placeholder_of(self, kind: type) -> str:
        if kind not in self._unreadable:
            self._unreadable.add(kind)
            logger.warning(
                "A tool's result holds a %s, which has no text of its own, so the model got only "
                "its name. Return a dict, a dataclass or a pydantic model, or give it __str__.",
                kind.__qualname__,
            )
        return f"<{kind.__name__}>"


class _Attachments:
    """The files, figures and images in one result, as parts."""

    def __init__(self) -> None:
        self.parts: list[Part] = []
        self._size = 0
        self._not_files: set[type] = set()

    def add(self, value: Any) -> str | None:
        """Set a value aside if it is a file, and return what stands for it in the text."""
        if type(value) in self._not_files:
            return None
        if not isinstance(value, Part):
            file = _as_file(value)
            if file is None:
                self._not_files.add(type(value))
                return None
            value = Part(self._distinct_name(file.name), file.media_type, self._url_of(file))
        self.parts.append(value)
        return f"<attached: {value.name}>"

    def _url_of(self, file: File) -> str:
        self._size += len(file.data)
        if self._size > MAX_FILE_BYTES:
            raise ToolError(
                f"The tool ran, but its result was not sent: with {file.name:.100}, its files are "
                f"larger than {MAX_FILE_BYTES >> 20} MB. Ask for something smaller."
            )
        if not (file.url or file.data):
            raise ToolError(f"The tool ran, but its result was not sent: {file.name} is empty.")
        return file.url or f"data:{file.media_type};base64,{base64.b64encode(file.data).decode()}"

    def _distinct_name(self, name: str) -> str:
        """Return "a.png", or "a-2.png" if a part has that name already."""
        taken = {part.name for part in self.parts}
        stem, suffix = os.path.splitext(name)
        count = 1
        while name in taken:
            count += 1
            name = f"{stem}-{count}{suffix}"
        return name


def _as_file(value: Any) -> File | None:
    """Return a file, a matplotlib figure or a PIL image as a `File`. Neither is imported."""
    if isinstance(value, File):
        return value
    classes = {(base.__module__, base.__name__) for base in type(value).__mro__}
    if ("matplotlib.figure", "Figure") in classes:
        buffer = io.BytesIO()
        value.savefig(buffer, format="png")
        return File(buffer.getvalue(), name="figure.png")
    if ("PIL.Image", "Image") in classes:
        is_photo = value.format == "JPEG" and value.mode in ("L", "RGB")  # as a PNG it is huge
        if value.mode not in ("1", "L", "LA", "P", "RGB", "RGBA", "I;16"):  # all that PNG has
            value = value.convert("RGBA" if value.mode in ("PA", "RGBa") else "RGB")
        buffer = io.BytesIO()
        value.save(buffer, format="JPEG" if is_photo else "PNG", quality=90)
        return File(buffer.getvalue())
    return None
