"""Where a class says what it and its fields are for."""

from __future__ import annotations

import inspect
from collections.abc import Iterable

from .docstring import Docs, read_docstring
from .hints import annotated_text, field_hints, text_in
from .source import field_docstrings


def class_docstring(cls: type) -> str:
    """Return what the author wrote. A generated docstring would reveal defaults."""
    text = cls.__doc__ or ""
    return "" if text.startswith(f"{cls.__name__}(") else inspect.cleandoc(text)


def class_docs(cls: type, keys: Iterable[str] = ()) -> Docs:
    """An annotation wins over a field's own docstring, and that over the class's."""
    if fields := getattr(cls, "__pydantic_fields__", None):
        annotated = {
            name: text_in(info.metadata) or annotated_text(info.annotation)
            for name, info in fields.items()
        }
    else:
        annotated = {name: annotated_text(hint) for name, hint in field_hints(cls, {}).items()}
    docs = read_docstring(class_docstring(cls), [*annotated, *keys])
    docs.texts |= field_docstrings(cls)
    docs.texts |= {name: text for name, text in annotated.items() if text}
    return docs
