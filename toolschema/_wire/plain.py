"""Read dicts and the objects of any client (the SDKs, LiteLLM, openai 0.28) as plain JSON.

Objects are read through their fields and never by their class, so no client is imported.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from enum import Enum
from typing import Any

from .._limits import sendable_text

# The SDK's names for the fields whose own names Python or pydantic has taken.
_RENAMED = {"async_": "async", "schema_": "schema"}
# The SDK's parsing helpers add these, and the API refuses them.
_CLIENT_SIDE = frozenset({"parsed", "parsed_arguments"})

_SCALARS = frozenset({int, float, bool, type(None)})
_VALUE_TYPES = (str, int, float, list, tuple, Enum)
# Below these keys is the model's or a provider's own data, where a null has meaning.
_DATA_KEYS = frozenset({"arguments", "parameters", "input_schema", "extra_content"})


def fields_of(value: Any) -> Mapping[str, Any]:
    """Return an object's fields without copying. Anything that has none gives an empty mapping."""
    if isinstance(value, dict):
        return value
    extra = getattr(value, "__pydantic_extra__", None)
    if extra is None and isinstance(value, Mapping):
        return value
    own: Mapping[str, Any] = getattr(value, "__dict__", None) or {}
    return {**own, **extra} if extra else own


def plain(value: Any, *, keep_nulls: bool = False, partial: bool = False) -> Any:
    """Return a JSON-ready deep copy that the API accepts back.

    Nulls, private fields and what the SDK has added are left out. With `keep_nulls`, a dict keeps
    all of its keys. `partial` is for a stream's chunk, whose text may end in half a character.
    """
    return _copy(value, keep_nulls, partial)


def _copy(value: Any, keep_nulls: bool, partial: bool) -> Any:
    # This runs for every value of every reply, so the quick tests of exact types come first.
    kind = type(value)
    if kind in _SCALARS:
        return value
    if kind is list or kind is tuple:
        return [_copy(item, keep_nulls, partial) for item in value]
    if kind is not dict and isinstance(value, _VALUE_TYPES):
        return _copy_text_or_subclass(value, keep_nulls, partial)

    is_object = not isinstance(value, dict)
    keeps_every_key = keep_nulls and not is_object
    fields = fields_of(value) if is_object else value
    copy = {}
    for key, item in fields.items():
        if not keeps_every_key:
            if item is None or key in _CLIENT_SIDE or (is_object and key[0] == "_"):
                continue
            if key in _RENAMED:
                key = _RENAMED[key]
        if type(item) in _SCALARS or (type(item) is str and item.isascii()):
            copy[key] = item
        else:
            copy[key] = _copy(item, keep_nulls or key in _DATA_KEYS, partial)
    return copy


def _copy_text_or_subclass(value: Any, keep_nulls: bool, partial: bool) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, (list, tuple)):
        return _copy(list(value), keep_nulls, partial)
    if isinstance(value, str) and not partial:
        return sendable_text(value)
    return value


def list_messages(history: Iterable[Any]) -> list[Any]:
    """Return a history as a list. One message passed in its place is an error."""
    if isinstance(history, (str, Mapping)):
        raise TypeError(f"Expected a list of messages, but received {history!r:.80}.")
    return list(history)


def list_or_empty(value: Any) -> list[Any]:
    """Return a field that should hold a list, where a server may have put anything."""
    return value if isinstance(value, list) else []


def text_of(content: Any) -> str | None:
    """Return the text of a string or of a list of content parts."""
    if isinstance(content, list):
        parts = (fields_of(part).get("text") for part in content)
        content = "".join(part for part in parts if isinstance(part, str))
    return content if content and isinstance(content, str) else None


def is_parts(content: Any) -> bool:
    """Whether this is a list of content parts, such as `[{"type": "text", "text": "Hi"}]`."""
    if not (isinstance(content, list) and content):
        return False
    return all("type" in fields_of(part) for part in content)


def holds_calls(content: Any) -> bool:
    """Whether a message's content holds calls, as Anthropic's may and OpenAI's never does."""
    return any({"name", "input"} <= fields_of(part).keys() for part in list_or_empty(content))
