"""Find the places at which a run of tokens can be broken into lines.

    [f(a, b) for a in rows if a]      the pairs: `[ ]`, with `( )` inside it
     f(a, b) | for a in rows | if a   the loosest places inside `[ ]`

The order of looseness is black's.
"""

import keyword
from collections.abc import Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from .scanning import CLOSERS, OPENERS, Token


class Looseness(IntEnum):
    NONE = 0
    DOT = 1
    POWER = 2
    PRODUCT = 3
    SUM = 4
    SHIFT = 5
    BIT_AND = 6
    BIT_XOR = 7
    BIT_OR = 8
    COMPARISON = 9
    STRINGS = 10
    LOGIC = 11
    CONDITION = 12
    COMMA = 13
    COMPREHENSION = 14


_OPERATORS = {
    "**": Looseness.POWER,
    **dict.fromkeys(("*", "/", "//", "%", "@"), Looseness.PRODUCT),
    **dict.fromkeys(("+", "-"), Looseness.SUM),
    **dict.fromkeys(("<<", ">>"), Looseness.SHIFT),
    "&": Looseness.BIT_AND,
    "^": Looseness.BIT_XOR,
    "|": Looseness.BIT_OR,
    **dict.fromkeys(("<", ">", "<=", ">=", "==", "!=", "in", "is", "not"), Looseness.COMPARISON),
    **dict.fromkeys(("and", "or"), Looseness.LOGIC),
    **dict.fromkeys(("if", "else"), Looseness.CONDITION),
}


class Pair(NamedTuple):
    """The indexes of two brackets that match."""

    opener: int
    closer: int

    def inside(self, tokens: Sequence[Token]) -> list[Token]:
        return list(tokens[self.opener + 1 : self.closer])


def outer_pairs(tokens: Sequence[Token]) -> list[Pair]:
    """Return the pairs that no other encloses. A bracket whose match is elsewhere is in none."""
    pairs: list[Pair] = []
    openers = []
    for index, token in enumerate(tokens):
        if token.text in OPENERS:
            openers.append(index)
        elif token.text in CLOSERS and openers:
            opener = openers.pop()
            while pairs and pairs[-1].opener > opener:
                pairs.pop()
            pairs.append(Pair(opener, index))
    return pairs


def outer_indexes(tokens: Sequence[Token]) -> list[int]:
    """Return the indexes of the tokens that are in no pair, and of the outer pairs themselves."""
    indexes: list[int] = []
    start = 0
    for pair in outer_pairs(tokens):
        indexes += range(start, pair.opener + 1)
        start = pair.closer
    return [*indexes, *range(start, len(tokens))]


def loosest_places(tokens: Sequence[Token]) -> tuple[Looseness, list[int]]:
    """Return the loosest kind of place outside the pairs, and the code after each such place."""
    places: dict[Looseness, list[int]] = {}
    awaited = None  # the commas of `lambda a, b:` and `for a, b in` are no places
    code = [index for index in outer_indexes(tokens) if not tokens[index].is_comment]
    for previous, index in pairwise([-1, *code]):
        text = tokens[index].text
        if awaited:
            if text == awaited:
                awaited = None
            continue
        if text in ("lambda", "for"):
            awaited = ":" if text == "lambda" else "in"
        if previous >= 0:
            kind = _looseness_before(tokens[previous], tokens[index])
            if text == "if" and Looseness.COMPREHENSION in places:
                kind = Looseness.COMPREHENSION
            if kind:
                places.setdefault(kind, []).append(index)
    loosest = max(places, default=Looseness.NONE)
    return loosest, places.get(loosest, [])


def _looseness_before(previous: Token, token: Token) -> Looseness:
    if token.text in CLOSERS:
        return Looseness.NONE
    if previous.text == ",":
        return Looseness.COMMA
    if not ends_operand(previous):  # so the `-` of `-1` and the `*` of `*args` are no operators
        return Looseness.NONE
    if token.text in ("for", "async"):
        return Looseness.COMPREHENSION
    if token.text == "." and previous.text in CLOSERS:
        return Looseness.DOT
    if token.is_string and previous.is_string:
        return Looseness.STRINGS
    return _OPERATORS.get(token.text, Looseness.NONE)


def ends_operand(token: Token) -> bool:
    text = token.text
    if keyword.iskeyword(text):
        return text in ("True", "False", "None")
    return text in CLOSERS or text == "..." or text[-1].isalnum() or text[-1] in "_\"'"


def is_trailer(tokens: Sequence[Token], opener: int) -> bool:
    """Whether a bracket opens a call or a subscript, and not a literal or a group."""
    return opener > 0 and ends_operand(tokens[opener - 1])


def has_magic_comma(tokens: Sequence[Token]) -> bool:
    """Whether any pair has a trailing comma, other than the one that makes `(a,)` a tuple."""
    for index in range(1, len(tokens)):
        if tokens[index - 1].text != "," or tokens[index].text not in CLOSERS:
            continue
        pairs = outer_pairs(tokens[: index + 1])
        if not pairs or pairs[-1].closer != index:
            continue
        pair = pairs[-1]
        tuple_bracket = "[" if is_trailer(tokens, pair.opener) else "("
        is_import = pair.opener > 0 and tokens[pair.opener - 1].text == "import"
        if tokens[pair.opener].text != tuple_bracket or is_import:
            return True
        if loosest_places(pair.inside(tokens))[0] is Looseness.COMMA:
            return True
    return False
