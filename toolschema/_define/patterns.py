"""Match a model's text against an author's regular expression, in bounded time."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pydantic_core import SchemaError, SchemaValidator

from . import ecma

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
