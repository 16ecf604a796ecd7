"""Match a model's text against an author's regular expression."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache

from pydantic_core import SchemaError, SchemaValidator


@lru_cache(maxsize=512)
def searcher(pattern: str) -> Callable[[str], bool]:
    """Return a test for a match anywhere in a text. Raises `re.error` on a bad pattern."""
    try:
        return SchemaValidator({"type": "str", "pattern": pattern}).isinstance_python
    except SchemaError:  # that engine is linear in time, but has no lookaround
        compiled = re.compile(pattern)
        return lambda text: compiled.search(text) is not None


def whole_matcher(pattern: str) -> Callable[[str], bool] | None:
    """Return a test for the whole of a text, if the pattern is in Rust's syntax."""
    try:
        SchemaValidator({"type": "str", "pattern": pattern})
        return SchemaValidator({"type": "str", "pattern": rf"\A(?:{pattern})\z"}).isinstance_python
    except SchemaError:
        return None
