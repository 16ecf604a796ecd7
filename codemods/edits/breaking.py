"""Break one statement, or one line of it, into lines that fit. The choices are black's and ruff's.

    reply = create(model=model, tools=[{"type": "function", "function": f} for f in SPECS])

becomes, each only if the one before is too wide:

    reply = create(                  reply = create(
        model=model, tools=[...]         model=model,
    )                                    tools=[...],
                                     )

Tokens and the spaces between them are kept. Only line ends, trailing commas and parentheses are
added. Each function takes the indentation of its first line, and returns lines with theirs.
"""

from itertools import pairwise

from .brackets import (
    Looseness,
    Pair,
    has_magic_comma,
    is_trailer,
    loosest_places,
    outer_indexes,
    outer_pairs,
)
from .scanning import CLOSERS, DIRECTIVE, OPENERS, Token
from .style import Style

_COMMA = Token(",")
_ASSIGNMENTS = ("=", "+=", "-=", "*=", "/=", "//=", "%=", "|=", "&=", "^=")


def join(tokens: list[Token], indent: str = "") -> str:
    return indent + tokens[0].text + "".join([token.space + token.text for token in tokens[1:]])


class Breaker:
    def __init__(self, style: Style) -> None:
        self._style = style

    def statement(self, tokens: list[Token], indent: str) -> list[str]:
        """Lay out a simple statement, or the header of a compound one."""
        if not self._style.has_magic_comma:
            tokens = _without_trailing_commas(tokens)
        value = _find_value(tokens)
        if value and self._style.is_formatted:
            tokens = _without_parentheses(tokens, value)
            value = _find_value(tokens)
        if self._is_one_line(tokens, indent):
            return [join(tokens, indent)]
        if value and tokens[-1].is_comment and value.start + 1 == value.stop == len(tokens) - 1:
            value = slice(value.start, len(tokens))  # a lone name or literal keeps its comment
        if value and self._needs_parentheses(tokens, value, indent):
            return self._parenthesize(tokens, value, indent)
        if _is_definition(tokens):
            return self._open_pair(tokens, outer_pairs(tokens)[0], indent)
        return self.at_brackets(tokens, indent)

    def items(self, tokens: list[Token], indent: str) -> list[str]:
        """Lay out all that is between two brackets."""
        kind, places = loosest_places(tokens)
        if kind is not Looseness.COMMA:
            return self.expression(tokens, indent)
        if self._style.adds_trailing_comma:
            tokens = _with_trailing_comma(tokens)
        return self._break_at(tokens, places, indent)

    def expression(self, tokens: list[Token], indent: str) -> list[str]:
        """Lay out tokens that are inside brackets, where a line can end anywhere."""
        if len(tokens) > 1 and tokens[0].is_comment:
            return [join(tokens[:1], indent), *self.expression(tokens[1:], indent)]
        if len(tokens) > 1 and tokens[-1].is_comment and tokens[-1].starts_row:
            return [*self.expression(tokens[:-1], indent), join(tokens[-1:], indent)]
        if self._is_one_line(tokens, indent):
            return [join(tokens, indent)]
        kind, places = loosest_places(tokens)
        # Black puts such a value in parentheses. Ruff keeps them, and also does without.
        if kind is Looseness.CONDITION and not any(tokens[place].starts_row for place in places):
            value = _find_item_value(tokens)
            if value:
                return self._parenthesize(tokens, value, indent)
        if kind is Looseness.NONE or (kind is Looseness.DOT and len(places) == 1):
            return self.at_brackets(tokens, indent)
        return self._break_at(tokens, places, indent)

    def at_brackets(self, tokens: list[Token], indent: str) -> list[str]:
        """Lay out tokens by opening one of their pairs, which is safe in any statement."""
        if not self._is_one_line(tokens, indent):
            pair = self._choose_pair(tokens, indent)
            if pair:
                return self._open_pair(tokens, pair, indent)
        return [join(tokens, indent)]

    def _is_one_line(self, tokens: list[Token], indent: str) -> bool:
        if tokens[-1].is_comment and DIRECTIVE.match(tokens[-1].text) and len(tokens) > 1:
            tokens = tokens[:-1]  # formatters do not count it
        line = join(tokens, indent)
        if not self._style.fits(line) or "\n" in line:
            return False
        if "#" in line and any(token.is_comment for token in tokens[:-1]):
            return False
        return not (self._style.is_formatted and has_magic_comma(tokens))

    def _break_at(self, tokens: list[Token], places: list[int], indent: str) -> list[str]:
        lines = []
        for start, end in pairwise([0, *places, len(tokens)]):
            lines += self.expression(tokens[start:end], indent)
        return lines

    def _choose_pair(self, tokens: list[Token], indent: str) -> Pair | None:
        """Return the last pair that opens within the limit, or failing that the first."""
        pairs = [pair for pair in outer_pairs(tokens) if pair.closer > pair.opener + 1]
        if not self._style.is_formatted:  # only a formatter puts the 0 of `[0]` on its own line
            pairs = [pair for pair in pairs if not _is_short_subscript(tokens, pair)]
        for pair in reversed(pairs):
            if self._is_one_line(tokens[: pair.opener + 1], indent):
                return pair
        return pairs[0] if pairs else None

    def _open_pair(self, tokens: list[Token], pair: Pair, indent: str) -> list[str]:
        """Put what is inside a pair on indented lines of its own."""
        head, body, tail = tokens[: pair.opener + 1], pair.inside(tokens), tokens[pair.closer :]
        if body and body[0].is_comment and not body[0].starts_row:
            head.append(body.pop(0))
        if not body:
            return [join(tokens, indent)]
        deeper = indent + self._style.indent
        # Arguments share one line if they can, but the items of a literal never do.
        may_share = is_trailer(tokens, pair.opener) and body[-1].text != ","
        if may_share and not body[-1].is_comment and self._is_one_line(body, deeper):
            body_lines = [join(body, deeper)]
        elif _is_definition(tokens) and self._style.adds_trailing_comma:
            body_lines = self.items(_with_trailing_comma(body), deeper)
        else:
            body_lines = self.items(body, deeper)
        return [join(head, indent), *body_lines, *self.at_brackets(tail, indent)]

    def _parenthesize(self, tokens: list[Token], value: slice, indent: str) -> list[str]:
        head = [*tokens[: value.start], Token("(", tokens[value.start].space)]
        body = tokens[value]
        tail = [Token(")"), *tokens[value.stop :]]
        deeper = indent + self._style.indent
        if tokens[0].text == "from" and self._style.adds_trailing_comma:
            body = _with_trailing_comma(body)
        return [*self.at_brackets(head, indent), *self.items(body, deeper), join(tail, indent)]

    def _needs_parentheses(self, tokens: list[Token], value: slice, indent: str) -> bool:
        """Whether a statement's value is better put in parentheses than opened at a pair."""
        body = tokens[value]
        if tokens[0].text == "from":
            return body[0].text not in ("(", "*")
        kind, places = loosest_places(body)
        if len(places) > 1 or kind in (Looseness.COMMA, Looseness.STRINGS):
            return True
        pair = self._choose_pair(tokens, indent)
        opens_in_time = (
            pair is not None
            and pair.opener >= value.start
            and self._style.fits(join(tokens[: pair.opener + 1], indent))
        )
        if kind > Looseness.DOT:
            return not (opens_in_time and _is_bracketed_at_an_end(body))
        if opens_in_time:
            return False
        # Parentheses are of use only if they make the first line fit.
        return self._style.fits(self.at_brackets(body, indent + self._style.indent)[0])


def _find_value(tokens: list[Token]) -> slice | None:
    """Return the part of a statement that may be put in parentheses: `b` in `a = b` and `if b:`."""
    end = len(tokens) - 1 if tokens[-1].is_comment else len(tokens)
    outer = {index: tokens[index].text for index in outer_indexes(tokens[:end])}
    first = tokens[1].text if tokens[0].text == "async" else tokens[0].text
    is_header = tokens[end - 1].text == ":"
    if ";" in outer.values():
        return None

    starts = []
    if is_header and first in ("if", "elif", "while"):
        starts = [1]
    elif is_header and first == "for":
        starts = [index + 1 for index, text in outer.items() if text == "in"][:1]
    elif first == "return" or (first == "assert" and "," not in outer.values()):
        starts = [1]
    elif first == "from":
        starts = [index + 1 for index, text in outer.items() if text == "import"]
    elif not is_header:
        for index, text in outer.items():
            if text == "lambda":
                break
            if text in _ASSIGNMENTS:
                starts.append(index + 1)
    if is_header:
        end -= 1
    return slice(starts[-1], end) if starts and starts[-1] < end else None


def _find_item_value(tokens: list[Token]) -> slice | None:
    """Return the value of `key=value,`, of `"key": value,` or of `lambda: value`."""
    end = len(tokens)
    while tokens[end - 1].is_comment or tokens[end - 1].text == ",":
        end -= 1
    value = None
    for index in outer_indexes(tokens):
        if tokens[index].text == "if":
            break
        if tokens[index].text in ("=", ":"):
            value = slice(index + 1, end)
    return value


def _without_parentheses(tokens: list[Token], value: slice) -> list[Token]:
    """Drop the parentheses around a value that only let it span lines, as a formatter does."""
    body = tokens[value]
    if body[0].text != "(" or len(body) < 3 or outer_pairs(body) != [Pair(0, len(body) - 1)]:
        return tokens
    inside = body[1:-1]
    outer = {inside[index].text for index in outer_indexes(inside)}
    if not inside[0].starts_row or not outer.isdisjoint((",", "for", ":=", "yield")):
        return tokens
    inside[0] = inside[0]._replace(space=" ")
    return [*tokens[: value.start], *inside, *tokens[value.stop :]]


def _with_trailing_comma(tokens: list[Token]) -> list[Token]:
    end = len(tokens)
    while end > 1 and tokens[end - 1].is_comment:
        end -= 1
    if tokens[end - 1].text == ",":
        return tokens
    return [*tokens[:end], _COMMA, *tokens[end:]]


def _without_trailing_commas(tokens: list[Token]) -> list[Token]:
    """Drop the commas that end a line before a closing bracket, unless they make a tuple."""
    kept: list[Token] = []
    for token in tokens:
        closes_on_own_row = token.text in CLOSERS and token.starts_row
        if closes_on_own_row and kept[-1].text == "," and has_magic_comma([*kept, token]):
            kept.pop()
        kept.append(token)
    return kept


def _is_definition(tokens: list[Token]) -> bool:
    return any(token.text == "def" for token in tokens[:2])


def _is_short_subscript(tokens: list[Token], pair: Pair) -> bool:
    is_subscript = tokens[pair.opener].text == "[" and is_trailer(tokens, pair.opener)
    return is_subscript and len(pair.inside(tokens)) <= 2


def _is_bracketed_at_an_end(tokens: list[Token]) -> bool:
    """Whether an operation starts with a literal, or ends with a literal or with arguments."""
    if tokens[0].text in OPENERS and tokens[1].text not in CLOSERS:
        return True
    if tokens[-1].text not in CLOSERS or tokens[-2].text in OPENERS:
        return False
    return tokens[-1].text != "]" or not is_trailer(tokens, outer_pairs(tokens)[-1].opener)
