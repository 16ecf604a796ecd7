r"""Rewrite a JSON Schema pattern, which is in JavaScript's syntax, for the engines that we have.

    ^(?<year>\d{4})$   becomes   ^(?P<year>[0-9]{4})\z

What only Python or Rust has, such as `(?i)`, `\Z` and `[[:alpha:]]`, keeps its meaning.
"""

from __future__ import annotations

import re
from typing import Literal

Engine = Literal["rust", "regex"]

_ESCAPE = (
    r"\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"  # a surrogate pair
    r"|\\[uxpP]\{[^}]*\}|\\u[0-9a-fA-F]{4}|\\x[0-9a-fA-F]{2}|\\U[0-9a-fA-F]{8}"
    r"|\\c[A-Za-z]|\\0[0-7]{0,2}|\\k<\w+>|\\."
)
_POSIX_CLASS = r"\[:\^?[a-z]+:\]"
_SET = (
    r"\[\^?\](?:\\.|[^\\\[\]])*\]"  # as in Python's [^]], where the first bracket is a member
    rf"|\[(?:{_POSIX_CLASS}|\\.|(?!{_POSIX_CLASS})[^\\\]])*\]"
)
_TOKEN = re.compile(rf"{_ESCAPE}|{_SET}|\(\?<(?![=!])|\{{(?:\d+,?\d*|,\d+)\}}|.", re.DOTALL)
_MEMBER = re.compile(rf"{_POSIX_CLASS}|{_ESCAPE}|.", re.DOTALL)
_FLAGS = re.compile(r"\(\?([a-zA-Z]+)[-:)]")

_WORD = "[0-9A-Z_a-z]"
_ANYTHING = r"\x00-\U0010FFFF"
_SPACES = r"\t-\r\x20\xA0\u1680\u2000-\u200A\u2028\u2029\u202F\u205F\u3000\uFEFF"
_CLASSES = {
    r"\d": "0-9",
    r"\D": r"\x00-/:-\U0010FFFF",
    r"\w": "0-9A-Z_a-z",
    r"\W": r"\x00-/:-@\[-\^`\{-\U0010FFFF",
    r"\s": _SPACES,
    r"\S": (
        r"\x00-\x08\x0E-\x1F!-\x9F\xA1-\u167F\u1681-\u1FFF\u200B-\u2027\u202A-\u202E"
        r"\u2030-\u205E\u2060-\u2FFF\u3001-\uFEFE\uFF00-\U0010FFFF"
    ),
}
_FOR_BOTH = {
    ".": r"[^\n\r\u2028\u2029]",
    "[^]": f"[{_ANYTHING}]",
    "[]": r"(?:\b\B)",
    "(?<": "(?P<",
    "{": r"\{",
    "}": r"\}",
}
_BY_ENGINE = {
    "rust": {"$": r"\z", r"\Z": r"\z", r"\b": r"(?-u:\b)", r"\B": r"(?-u:\B)"},
    "regex": {
        "$": r"\Z",
        r"\z": r"\Z",
        r"\b": f"(?:(?<={_WORD})(?!{_WORD})|(?<!{_WORD})(?={_WORD}))",
        r"\B": f"(?:(?<={_WORD})(?={_WORD})|(?<!{_WORD})(?!{_WORD}))",
    },
}


def translate(pattern: str, engine: Engine) -> str:
    """Return the pattern as pydantic-core ("rust") or the `regex` package must be given it."""
    replacements = _FOR_BOTH | _BY_ENGINE[engine]
    flags = "".join(_FLAGS.findall(pattern))
    if "s" in flags:
        del replacements["."]
    if "m" in flags:
        del replacements["$"]

    pieces = []
    for token in split_tokens(pattern):
        if token in replacements:
            pieces.append(replacements[token])
        elif token in _CLASSES:
            pieces.append(f"[{_CLASSES[token]}]")
        elif token.startswith("[") and token != "[":
            pieces.append(_translate_set(token))
        elif token.startswith(r"\k<"):
            pieces.append(f"(?P={token[3:-1]})")
        else:
            pieces.append(_translate_escape(token))
    return "".join(pieces)


def split_tokens(pattern: str) -> list[str]:
    """Split a pattern into escapes, sets, counts in braces and single characters."""
    return _TOKEN.findall(pattern)


def _translate_set(token: str) -> str:
    """Translate a set in brackets, such as `[^a-z\\d]`."""
    opening = "[^" if token.startswith("[^") else "["
    members = _MEMBER.findall(token[len(opening) : -1])
    pieces = []
    position = 0
    while position < len(members):
        first, *rest = members[position : position + 3]
        # In [\w-.] the hyphen is a member, since a class cannot begin or end a range.
        if len(rest) == 2 and rest[0] == "-" and not (_is_class(first) or _is_class(rest[1])):
            pieces.append(f"{_translate_member(first)}-{_translate_member(rest[1])}")
            position += 3
        else:
            pieces.append(_translate_member(first))
            position += 1
    return f"{opening}{''.join(pieces)}]"


def _is_class(member: str) -> bool:
    return member in _CLASSES or member.startswith((r"\p", r"\P", "[:"))


def _translate_member(member: str) -> str:
    if member in _CLASSES:
        return _CLASSES[member]
    if member == r"\b":
        return r"\x08"
    if member in ("[", "]", "&", "~", "-", "^"):  # operators in Rust's sets
        return f"\\{member}"
    return _translate_escape(member)


def _translate_escape(token: str) -> str:
    """Write an escaped character in the one form that both engines read."""
    if token in (r"\<", r"\>"):  # the ends of a word, in Rust
        code = ord(token[1])
    elif re.fullmatch(r"\\c[A-Za-z]", token):
        code = ord(token[2]) % 32
    elif token.startswith(r"\0"):
        code = int(token[1:], 8)
    elif re.fullmatch(r"\\[ux]\{[0-9a-fA-F]{1,6}\}", token):
        code = int(token[3:-1], 16)
    elif re.fullmatch(r"\\u\w{4}\\u\w{4}", token):
        code = ord(bytes.fromhex(token.replace(r"\u", "")).decode("utf-16-be"))
    else:
        return token
    return f"\\U{code:08X}"
