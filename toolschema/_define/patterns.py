"""Match a model's text against an author's regular expression, in bounded time.

    Annotated[str, Field(pattern="^(?=a)(a+)+$")]    # with `re`, "aaa...!" would take years

pydantic-core's engine is used where it can be, as its time is linear. A pattern with lookaround
or a backreference goes to the `regex` package, under a time limit.
"""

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
        self._seconds = _SECONDS + size * _SECONDS_PER_CHARACTER
        self._seconds_left = self._seconds

    def has_match(self, pattern: str, text: str, compiled: Any = None) -> bool:
        """Search a text. The pattern is read as JSON Schema's, unless it comes `compiled`."""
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

    if _unrolled_size_of(pattern) > _MAX_UNROLLED:
        raise ValueError("its counts are too large")
    try:
        return regex.compile(ecma.translate(pattern, "regex"), regex.VERSION0)
    except regex.error as error:
        # Without the position, which is one in the translation.
        raise ValueError(str(error).partition(" at position")[0]) from None
    except (OverflowError, RecursionError):
        raise ValueError("it is too large") from None


def _unrolled_size_of(pattern: str) -> int:
    """`regex` compiles `a{3}` as `aaa`, so `(a{9999}){9999}` would fill the memory."""
    open_groups = [0]  # the size so far of the whole, and of each group that is open
    last = 0  # the size of what a count would repeat
    for token in ecma.split_tokens(pattern):
        if token in ("(", "(?<"):
            open_groups.append(0)
        elif token.startswith("{") and token != "{":
            least = int(token[1:-1].partition(",")[0] or 0)
            open_groups[-1] += last * least
        else:
            closes_group = token == ")" and len(open_groups) > 1
            last = open_groups.pop() if closes_group else 1
            open_groups[-1] += last
    return sum(open_groups)


def compile_full_match(pattern: str) -> Callable[[str], bool] | None:
    """Return a test for the whole of a text, if the pattern is in Rust's syntax."""
    try:
        SchemaValidator({"type": "str", "pattern": pattern})
        return SchemaValidator({"type": "str", "pattern": rf"\A(?:{pattern})\z"}).isinstance_python
    except SchemaError:
        return None


# The patterns that pydantic would match with `re`

# The keys under which one of pydantic's core schemas holds others that validate.
_INNER = (
    *("schema", "definitions", "fields", "choices", "steps", "arguments_schema"),
    *("items_schema", "keys_schema", "values_schema", "extras_schema"),
    *("lax_schema", "strict_schema", "json_schema", "python_schema"),
)
_FLAGS = ("ASCII", "DOTALL", "IGNORECASE", "MULTILINE", "VERBOSE")

_searcher: ContextVar[Searcher] = ContextVar("searcher")


def make_json_validator(adapter: TypeAdapter[Any]) -> Callable[..., Any]:
    """Return the adapter's `validate_json`, or one like it that may raise `TooSlow`.

    A pydantic model or dataclass validates itself, so the patterns inside one are out of reach.
    """
    schema: Any = adapter.core_schema
    # Shared definitions stand outside the schema whose engine they were built with.
    root = schema["schema"] if schema["type"] == "definitions" else schema
    timed = _add_time_limits(schema, _has_re_engine(root))
    if timed == schema:
        return adapter.validator.validate_json
    return partial(_validate_in_time, SchemaValidator(timed))


def _validate_in_time(validator: SchemaValidator, text: str | bytes, **options: Any) -> Any:
    token = _searcher.set(Searcher(len(text)))
    try:
        return validator.validate_json(text, **options)
    finally:
        _searcher.reset(token)


def _has_re_engine(schema: Any) -> bool:
    return bool(schema.get("config", {}).get("regex_engine") == "python-re")


def _add_time_limits(schema: Any, uses_re: bool) -> Any:
    """Return a copy of a core schema, or of a list of them, with each such pattern replaced."""
    if isinstance(schema, (list, tuple)):
        return type(schema)(_add_time_limits(each, uses_re) for each in schema)
    if not isinstance(schema, dict) or hasattr(schema.get("cls"), "__pydantic_validator__"):
        return schema
    uses_re = uses_re or _has_re_engine(schema)
    if schema.get("type") == "str" and schema.get("pattern"):
        if uses_re or isinstance(schema["pattern"], re.Pattern):
            return _make_timed_schema(schema, re.compile(schema["pattern"]))
        return schema
    copy = dict(schema)
    for key in schema.keys() & _INNER:
        inner = schema[key]
        if key in ("fields", "choices") and isinstance(inner, dict):
            copy[key] = {name: _add_time_limits(each, uses_re) for name, each in inner.items()}
        else:
            copy[key] = _add_time_limits(inner, uses_re)
    return copy


def _make_timed_schema(schema: Any, pattern: re.Pattern[str]) -> Any:
    """Return a string's core schema, with a timed check of our own in the place of its pattern."""
    import regex  # unlike `re`, it can be given a timeout

    flags = regex.VERSION0
    for name in _FLAGS:
        if pattern.flags & getattr(re, name):
            flags |= getattr(regex, name)
    compiled = regex.compile(pattern.pattern, flags)

    def check(text: str) -> str:
        # A lazy iterable is validated later, outside `_validate_in_time`.
        searcher = _searcher.get(None) or Searcher(len(text))
        if not searcher.has_match(pattern.pattern, text, compiled):
            raise PydanticKnownError("string_pattern_mismatch", {"pattern": pattern.pattern})
        if schema.get("to_lower"):  # as in pydantic, the case is changed after the match
            return text.lower()
        return text.upper() if schema.get("to_upper") else text

    moved = ("pattern", "to_lower", "to_upper", "ref")
    rest = {key: value for key, value in schema.items() if key not in moved}
    return core_schema.no_info_after_validator_function(check, rest, ref=schema.get("ref"))
