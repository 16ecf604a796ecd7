"""Which regular expressions mean the same to pydantic, to JSON Schema and to a server."""

from __future__ import annotations

import re
import warnings

# An escape, a set, or anything else that has one meaning in ECMAScript, Python and Rust.
_ESCAPE = r"\\(?:[dDwWsSbBnrtfv1-9]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[^A-Za-z0-9<>])"
_SET = rf"\[(?!\^?\])(?:{_ESCAPE}|(?!&&|--|~~|\[:)[^\\\]])+\]"
_TOKEN = re.compile(rf"{_ESCAPE}|{_SET}|\(\?(?::|<?[=!])|(?!\(\?|[*+?}}]\+|\{{,)[^\\\[]")
_BACKTRACKS = re.compile(r"\(\?<?[=!]|\\[1-9]")


def compiles(pattern: str) -> bool:
    """Whether a validator's check of the format "regex" passes."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError):
            return False
    return True


def tokens(pattern: str) -> list[str]:
    """Split a pattern into escapes, sets, openings of groups and single characters."""
    return _TOKEN.findall(pattern)


def is_portable(pattern: str) -> bool:
    return "".join(tokens(pattern)) == pattern and compiles(pattern)


def backtracks(pattern: str) -> bool:
    """Whether it has lookaround or a backreference, which no grammar can express."""
    return any(map(_BACKTRACKS.fullmatch, tokens(pattern)))
