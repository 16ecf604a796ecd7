"""Find the legacy words by their spelling.

create(functions=SPECS)          a keyword
message.function_call            an attribute
{"role": "function"}             a string
'{"function_call": "auto"}'      a key in JSON text
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

import libcst as cst

from ....python.code import Code
from ....python.modules import Module
from ....python.syntax import Node, string_value

# `function_call` but not `function_calls` or `function_calling`; `functions=`; and `functions` or
# `function` before a closing quote.
_WORD_IN_BYTES = re.compile(
    rb"""function(?:_call(?!_?[a-z]*s\b|_output|able|ing|ed)|s(?:\s*=(?!=)|\\?["'])|\\?["'])"""
)
_BEFORE_A_TEST = re.compile(rb"""(?:[=!]=|case|\|)\s*\\?["']$""")
_BEFORE_AN_INDEX = re.compile(rb"""[\w\])]\[\s*\\?["']$""")
_SPEAKS_OF_ROLES = re.compile(rb"(?i)role|assistant")
_KEY_IN_JSON = re.compile(r"""\\?"(functions|function_call)\\?"\s*:""")
_CONTEXT_BYTES = 100


class Word(NamedTuple):
    node: Node
    """A keyword, an attribute's name, a string or a piece of one."""
    text: str
    """`functions`, `function_call`, or the role `function`."""


def search_for_word(data: bytes) -> re.Match[bytes] | None:
    """Return the first legacy word in code that is not parsed. It may be only a look-alike."""
    for match in _WORD_IN_BYTES.finditer(data):
        if match[0].startswith(b"function_call"):
            return match
        start = match.start()
        before = data[max(start - _CONTEXT_BYTES, 0) : start]
        after = data[match.end() : start + _CONTEXT_BYTES]
        if re.match(rb"\w", before[-1:]):  # the end of a longer name, such as `my_functions=`
            continue
        if match[0].startswith(b"functions") or _may_be_a_role(before, after):
            return match
    return None


def _may_be_a_role(before: bytes, after: bytes) -> bool:
    """Judge "function" by the text around it. In today's format it is a key, and a `type`."""
    following = after.lstrip()[:1]
    if following == b":" and not _BEFORE_A_TEST.search(before):  # {"function": spec}
        return False
    if following == b"]" and _BEFORE_AN_INDEX.search(before):  # call["function"]
        return False
    if before.rstrip(b"\\\"': =!])").endswith(b"type"):  # {"type": "function"}
        return False
    return bool(_SPEAKS_OF_ROLES.search(before + after))


def find_words_in(code: Code, module: Module) -> Iterator[Word]:
    # This meets every node, and `isinstance` is slow on libcst's abstract classes.
    for node in module.nodes:
        if type(node) is cst.Arg:
            if node.keyword and node.keyword.value in ("functions", "function_call"):
                yield Word(node.keyword, node.keyword.value)
        elif type(node) is cst.Attribute:
            if node.attr.value == "function_call":
                yield Word(node.attr, "function_call")
        elif type(node) is cst.MatchKeywordElement:
            if node.key.value == "function_call":
                yield Word(node.key, "function_call")
        elif type(node) is cst.SimpleString:
            yield from _find_word_in_string(code, node, string_value(node) or "")
        elif type(node) is cst.FormattedStringText:
            yield from _find_word_in_string(code, node, node.value)


def _find_word_in_string(code: Code, node: Node, text: str) -> Iterator[Word]:
    if "function" not in text:
        return
    if isinstance(code.parent(node), cst.Expr):  # a docstring
        return
    if text in ("function", "functions") and isinstance(node, cst.SimpleString):
        yield Word(node, text)
    elif json_key := _KEY_IN_JSON.search(text):
        yield Word(node, json_key[1])
    elif "function_call" in text:
        yield Word(node, "function_call")
