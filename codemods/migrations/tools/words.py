"""List every legacy word in the code. This goes by spelling alone, as a check on the tracer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from ...python.code import Code
from ...python.modules import Module
from ...python.syntax import Node, string

_IN_TEXT = re.compile(
    rb"""function(?:_call(?!_?[a-z]*s\b|_output|able|ing|ed)|s(?:\s*=(?!=)|\\?["'])|\\?["'])"""
)
"""Finds the words in code that is not parsed, and some look-alikes with them."""
_BEFORE_A_TEST = re.compile(rb"""(?:[=!]=|case|\|)\s*\\?["']$""")
_BEFORE_AN_INDEX = re.compile(rb"""[\w\])]\[\s*\\?["']$""")
_SPEAKS_OF_ROLES = re.compile(rb"(?i)role|assistant")
_IN_JSON = re.compile(r"""\\?"(functions|function_call)\\?"\s*:""")


class Word(NamedTuple):
    node: Node
    """A keyword, an attribute's name, a string or a piece of one."""
    word: str
    """`functions`, `function_call`, or the role `function`."""


def first_word(data: bytes) -> re.Match[bytes] | None:
    for found in _IN_TEXT.finditer(data):
        start, ending = found.start(), found[0][8:9]
        before, after = data[max(start - 100, 0) : start], data[found.end() : start + 100]
        is_whole = ending == b"_" or not re.match(rb"\w", before[-1:])
        if is_whole and (ending in b"s_" or _may_be_a_role(before, after)):
            return found
    return None


def _may_be_a_role(before: bytes, after: bytes) -> bool:
    """In today's format "function" is a key, and the value of `type`."""
    following = after.lstrip()[:1]
    is_key = following == b":" and not _BEFORE_A_TEST.search(before)
    is_index = following == b"]" and _BEFORE_AN_INDEX.search(before)
    is_type = before.rstrip(b"\\\"': =!])").endswith(b"type")
    return not (is_key or is_index or is_type) and bool(_SPEAKS_OF_ROLES.search(before + after))


def words_in(code: Code, module: Module) -> Iterator[Word]:
    for node in module.nodes:
        kind = type(node)
        label = getattr(node, _LABELS[kind]) if kind in _LABELS else None
        if label and label.value in ("function_call", "functions" if kind is cst.Arg else None):
            yield Word(label, label.value)
        elif isinstance(node, (cst.SimpleString, cst.FormattedStringText)):
            text = node.value if isinstance(node, cst.FormattedStringText) else string(node) or ""
            if "function" not in text or isinstance(code.parent(node), cst.Expr):  # a docstring
                continue
            if text in ("function", "functions") and kind is cst.SimpleString:
                yield Word(node, text)
            elif key := _IN_JSON.search(text):
                yield Word(node, key[1])
            elif "function_call" in text:
                yield Word(node, "function_call")


_LABELS: dict[type, str] = {
    cst.Arg: "keyword",
    cst.Attribute: "attr",
    cst.MatchKeywordElement: "key",
}
