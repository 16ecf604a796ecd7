"""List every legacy word in the code. This goes by spelling alone, as a check on the tracer."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from ...python.code import Code, Module
from ...python.syntax import Node, string

IN_TEXT = re.compile(
    rb"""function(?:_call(?!_?[a-z]*s\b|_output|able|ing|ed)|s(?:\s*=(?!=)|\\?["'])|\\?["'](?!\s*[:\]]))"""
)
"""Finds the words in code that is not parsed, and some look-alikes with them."""
_SPEAKS_OF_ROLES = re.compile(rb"(?i)role|assistant")
_IN_JSON = re.compile(r"""\\?"(functions|function_call)\\?"\s*:""")


class Word(NamedTuple):
    node: Node
    """A keyword, an attribute's name, a string or a piece of one."""
    word: str
    """`functions`, `function_call`, or the role `function`."""


def first_word(data: bytes) -> re.Match[bytes] | None:
    for found in IN_TEXT.finditer(data):
        start = found.start()
        is_role = found[0][8:9] not in b"s_"
        is_whole = found[0][8:9] == b"_" or not re.match(rb"\w", data[max(start - 1, 0) : start])
        near = data[max(start - 100, 0) : start + 100]
        is_type = near[: min(start, 100)].rstrip(b"\\\"': =").endswith(b"type")
        if is_whole and not (is_role and (is_type or not _SPEAKS_OF_ROLES.search(near))):
            return found
    return None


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
