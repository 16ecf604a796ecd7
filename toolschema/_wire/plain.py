"""Read SDK, LiteLLM and 0.28 objects by shape, as plain data."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

from .._limits import sendable_text

_RENAMED = {"async_": "async", "schema_": "schema"}
# The SDK's parsing helpers add these, and the API refuses them.
_CLIENT_SIDE = frozenset({"parsed", "parsed_arguments"})
_SPECIAL = _CLIENT_SIDE | _RENAMED.keys()
_AS_IS = frozenset({int, float, bool, type(None)})
_UNUSUAL = (str, int, float, list, tuple, Enum)
# Below these keys is the model's or a provider's own data, where a null has meaning.
_OPAQUE = frozenset({"arguments", "parameters", "input_schema", "extra_content"})


def fields_of(value: Any) -> Mapping[str, Any]:
    """Return an object's fields without copying. Anything that has none gives an empty mapping."""
    if isinstance(value, dict):
        return value
    extra = getattr(value, "__pydantic_extra__", None)
    if extra is None and isinstance(value, Mapping):
        return value
    own: Mapping[str, Any] = getattr(value, "__dict__", None) or {}
    return {**own, **extra} if extra else own


def plain(value: Any, keep_nulls: bool = False, partial: bool = False) -> Any:
    """Return a JSON-ready deep copy that the API accepts back.

    `partial` is for a stream's chunk, whose text may end in the middle of a character.
    """
    kind = type(value)
    if kind in _AS_IS:
        return value
    if kind is list or kind is tuple:
        return [plain(item, keep_nulls, partial) for item in value]
    if kind is not dict and isinstance(value, _UNUSUAL):
        return _unusual(value, keep_nulls, partial)
    is_object = not isinstance(value, dict)
    is_data = keep_nulls and not is_object
    copy = {}
    for key, item in (fields_of(value) if is_object else value).items():
        if item is None and not is_data:
            continue
        if not is_data and (key in _SPECIAL or (is_object and key[0] == "_")):
            if key not in _RENAMED:
                continue
            key = _RENAMED[key]
        if type(item) in _AS_IS or (type(item) is str and item.isascii()):
            copy[key] = item
        else:
            copy[key] = plain(item, keep_nulls or key in _OPAQUE, partial)
    return copy


def _unusual(value: Any, keep_nulls: bool, partial: bool) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, (list, tuple)):
        return plain(list(value), keep_nulls, partial)
    return sendable_text(value) if isinstance(value, str) and not partial else value


def listed_messages(history: Iterable[Any]) -> list[Any]:
    if isinstance(history, (str, Mapping)):
        raise TypeError(f"Expected a list of messages, but received {history!r:.80}.")
    return list(history)


def text_of(content: Any) -> str | None:
    """Return the text of a string or of a list of content parts."""
    if isinstance(content, list):
        parts = (fields_of(part).get("text") for part in content)
        content = "".join(part for part in parts if isinstance(part, str))
    return content if content and isinstance(content, str) else None


def holds_calls(content: Any) -> bool:
    """Whether content parts hold calls, which a dialect that has none there would miss."""
    return isinstance(content, list) and any(
        {"name", "input"} <= fields_of(p).keys() for p in content
    )
