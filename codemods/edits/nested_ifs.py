"""Join an `if` that an edit left alone inside another, which linters would have the owner do.

    -if message:
    -    if not message.tool_calls:
    -        history.append(message)
    +if message and not message.tool_calls:
    +    history.append(message)

A file that nested its tests like this before the edits is left to go on doing so.
"""

import ast
import re
from itertools import takewhile
from typing import NamedTuple

from ..sources.documents import NEWLINE, Splice
from .scanning import Scan, Statement

_HEADER = re.compile(r"\s*(?:el)?if\b\s*(?P<test>.*?)\s*:\s*(?P<comment>#c*)?", re.DOTALL)
_HEADER_ABOVE_HEADER = re.compile(r":[ \t]*(?:#c*\s*)*[\r\n]\s*if\b")
_CLAUSE = re.compile(r"\s*(elif|else)\b")


class _Nest(NamedTuple):
    outer: Statement
    inner: Statement
    body: list[Statement]


def join_nested_ifs(part: Scan, old: Scan) -> list[Splice]:
    """Return the splices for the new file, or for one of its cells."""
    nests = _find_nests(part)
    if not nests or _find_nests(old):
        return []
    splices: list[Splice] = []
    for nest in nests:
        if not splices or nest.outer.start > splices[-1].end:  # of three deep, the outer two
            splices += _join(part, nest)
    return splices


def _find_nests(part: Scan) -> list[_Nest]:
    """Return each `if` that holds only another, where neither has an `else`."""
    if not _HEADER_ABOVE_HEADER.search(part.mask):
        return []
    code = [statement for statement in part.statements if not statement.is_comment]
    nests = []
    for index in range(len(code) - 2):
        outer, inner = code[index], code[index + 1]
        if not (_HEADER.fullmatch(outer.mask) and _HEADER.fullmatch(inner.mask)):
            continue
        body = _indented_under(inner, code[index + 2 :])
        following = code[index + 2 + len(body) :][:1]
        if body and all(_is_clear_of(outer, statement) for statement in following):
            nests.append(_Nest(outer, inner, body))
    return nests


def _indented_under(header: Statement, below: list[Statement]) -> list[Statement]:
    return list(takewhile(lambda each: len(each.indentation) > len(header.indentation), below))


def _is_clear_of(header: Statement, statement: Statement) -> bool:
    """Whether a statement is neither in an `if` statement's block, nor a clause of it."""
    if statement.indentation == header.indentation:
        return not _CLAUSE.match(statement.mask)
    return len(statement.indentation) < len(header.indentation)


def _join(part: Scan, nest: _Nest) -> list[Splice]:
    outer, inner, body = nest
    outer_match, inner_match = _HEADER.fullmatch(outer.mask), _HEADER.fullmatch(inner.mask)
    line_end = NEWLINE.match(part.text, inner.end)
    assert outer_match and inner_match and line_end
    start, end = outer_match.span("test")
    tests = [outer.text[start:end], inner.text[slice(*inner_match.span("test"))]]
    if inner_match["comment"] or "__name__" in outer.mask:
        return []
    try:
        test = " and ".join(_as_operand(test) for test in tests)
    except SyntaxError:  # it is newer than this Python
        return []

    splices = [
        Splice(outer.start + start, outer.start + end, test),
        Splice(inner.start, line_end.end(), ""),
    ]
    old_indent = body[0].indentation
    for statement in part.statements:
        if inner.end < statement.start <= body[-1].start:
            for row in statement.rows():
                if row.text.startswith(old_indent):
                    splices.append(
                        Splice(row.start, row.start + len(old_indent), inner.indentation)
                    )
    return splices


def _as_operand(test: str) -> str:
    match ast.parse(f"({test})", mode="eval").body:
        case ast.BoolOp(op=ast.Or()) | ast.IfExp() | ast.NamedExpr() | ast.Lambda() as node:
            has_parentheses = (node.lineno, node.col_offset) != (1, 1)
            return test if has_parentheses else f"({test})"
    return test
