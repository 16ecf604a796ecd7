"""Put a time limit on the patterns that pydantic would match with Python's `re`.

    Annotated[str, Field(pattern="^(?=a)(a+)+$")]    # "aaa...!" would take years

A pydantic model or dataclass validates itself, so the patterns inside one are out of reach.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import PydanticKnownError, SchemaValidator, core_schema

from .patterns import Searcher

# The keys under which one of pydantic's core schemas holds others that validate.
_INNER = (
    *("schema", "definitions", "fields", "choices", "steps", "arguments_schema"),
    *("items_schema", "keys_schema", "values_schema", "extras_schema"),
    *("lax_schema", "strict_schema", "json_schema", "python_schema"),
)
_FLAGS = ("ASCII", "DOTALL", "IGNORECASE", "MULTILINE", "VERBOSE")

_searcher: ContextVar[Searcher] = ContextVar("searcher")


def json_validator(adapter: TypeAdapter[Any]) -> Callable[..., Any]:
    """Return the adapter's `validate_json`, or one like it that may raise `TooSlow`."""
    schema: Any = adapter.core_schema
    # Shared definitions stand outside the schema whose engine they were built with.
    root = schema["schema"] if schema["type"] == "definitions" else schema
    timed = _with_limits(schema, _asks_for_re(root))
    if timed == schema:
        return adapter.validator.validate_json
    return partial(_validate, SchemaValidator(timed))


def _validate(validator: SchemaValidator, text: str | bytes, **options: Any) -> Any:
    token = _searcher.set(Searcher(len(text)))
    try:
        return validator.validate_json(text, **options)
    finally:
        _searcher.reset(token)


def _asks_for_re(schema: Any) -> bool:
    return bool(schema.get("config", {}).get("regex_engine") == "python-re")


def _with_limits(schema: Any, uses_re: bool) -> Any:
    """Return a copy of a core schema, or of a list of them, with each such pattern replaced."""
    if isinstance(schema, (list, tuple)):
        return type(schema)(_with_limits(each, uses_re) for each in schema)
    if not isinstance(schema, dict) or hasattr(schema.get("cls"), "__pydantic_validator__"):
        return schema
    uses_re = uses_re or _asks_for_re(schema)
    if schema.get("type") == "str" and (pattern := schema.get("pattern")):
        uses_re = uses_re or isinstance(pattern, re.Pattern)
        return _timed_string(schema, re.compile(pattern)) if uses_re else schema
    copy = dict(schema)
    for key in schema.keys() & _INNER:
        inner = schema[key]
        if key in ("fields", "choices") and isinstance(inner, dict):
            copy[key] = {name: _with_limits(each, uses_re) for name, each in inner.items()}
        else:
            copy[key] = _with_limits(inner, uses_re)
    return copy


def _timed_string(schema: Any, pattern: re.Pattern[str]) -> Any:
    import regex  # unlike `re`, it can be given a timeout

    flags = sum(getattr(regex, name) for name in _FLAGS if pattern.flags & getattr(re, name))
    compiled = regex.compile(pattern.pattern, flags | regex.VERSION0)

    def check(text: str) -> str:
        # A lazy iterable is validated later, outside `_validate`.
        searcher = _searcher.get(None) or Searcher(len(text))
        if not searcher.finds(pattern.pattern, text, compiled):
            raise PydanticKnownError("string_pattern_mismatch", {"pattern": pattern.pattern})
        if schema.get("to_lower"):  # as in pydantic, the case is changed after the match
            return text.lower()
        return text.upper() if schema.get("to_upper") else text

    moved = ("pattern", "to_lower", "to_upper", "ref")
    rest = {key: value for key, value in schema.items() if key not in moved}
    return core_schema.no_info_after_validator_function(check, rest, ref=schema.get("ref"))
