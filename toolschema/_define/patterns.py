"""Match a model's text against an author's regular expression, in bounded time."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache, partial
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import PydanticKnownError, SchemaError, SchemaValidator, core_schema

from .._schema import ecma

_MAX_UNROLLED = 200_000
# The processor time that one call may spend in patterns that backtrack.
_SECONDS = 0.1
_SECONDS_PER_CHARACTER = 0.5e-6


class TooSlow(Exception):
    """A pattern has used up the time for one call."""

    def __init__(self, pattern: str, text: str) -> None:
        super().__init__(
            f"{text!r:.60} took too long to check against the pattern '{pattern:.300}'. "
            "Send a shorter text that matches it."
        )


class Searcher:
    """Searches in one call's arguments. Patterns that backtrack share one allowance of time."""

    def __init__(self, size: int) -> None:
        self._seconds = self._seconds_left = _SECONDS + size * _SECONDS_PER_CHARACTER

    def finds(self, pattern: str, text: str, compiled: Any = None) -> bool:
        """The pattern is read as JSON Schema's, unless the caller has `compiled` it."""
        compiled = compiled or compile_pattern(pattern)
        if isinstance(compiled, SchemaValidator):
            return compiled.isinstance_python(text)
        while self._seconds_left > 0:
            start = time.thread_time()
            try:
                return compiled.search(text, timeout=self._seconds) is not None
            except TimeoutError:
                continue  # on a busy machine, the time may have gone to others
            except MemoryError:
                break
            finally:
                self._seconds_left -= time.thread_time() - start
        raise TooSlow(pattern, text)


@lru_cache(maxsize=512)
def compile_pattern(pattern: str) -> Any:
    """Compile a JSON Schema pattern, or raise a `ValueError` that says why not."""
    try:
        return SchemaValidator({"type": "str", "pattern": ecma.translate(pattern, "rust")})
    except (SchemaError, UnicodeError):
        pass  # that engine is linear in time, but has no lookaround or backreferences

    import regex  # unlike `re`, it can be given a timeout

    if _unrolled_size(pattern) > _MAX_UNROLLED:
        raise ValueError("its counts are too large")
    try:
        return regex.compile(ecma.translate(pattern, "regex"), regex.VERSION0)
    except regex.error as error:
        # Without the position, which is one in the translation.
        raise ValueError(str(error).partition(" at position")[0]) from None
    except (OverflowError, RecursionError):
        raise ValueError("it is too large") from None


def _unrolled_size(pattern: str) -> int:
    """`regex` compiles `a{3}` as `aaa`, so `(a{9999}){9999}` would fill the memory."""
    open_groups, last = [0], 0
    for token in ecma.tokens(pattern):
        if token == "(" or token == "(?<":
            open_groups.append(0)
        elif token.startswith("{") and token != "{":
            least = int(token[1:-1].partition(",")[0] or 0)
            open_groups[-1] += last * least
        else:
            last = open_groups.pop() if token == ")" and len(open_groups) > 1 else 1
            open_groups[-1] += last
    return sum(open_groups)


def whole_matcher(pattern: str) -> Callable[[str], bool] | None:
    """Return a test for the whole of a text, if the pattern is in Rust's syntax."""
    try:
        SchemaValidator({"type": "str", "pattern": pattern})
        return SchemaValidator({"type": "str", "pattern": rf"\A(?:{pattern})\z"}).isinstance_python
    except SchemaError:
        return None


# Put a time limit on the patterns that pydantic would match with Python's `re`.
#
#     Annotated[str, Field(pattern="^(?=a)(a+)+$")]    # "aaa...!" would take years
#
# A pydantic model or dataclass validates itself, so the patterns inside one are out of reach.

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
