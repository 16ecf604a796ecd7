"""Find the statements and tokens of edited text, which has no syntax tree yet.

Strings and comments are first *masked*, so that any bracket or line end that is left is code:

    text   print("a (", b)  # why
    mask   print("sss", b)  #cccc

`tokenize` would take several times as long as all the rest of applying an edit. Whatever is laid
out from these tokens is checked with Python's own parser.
"""

import re
import unicodedata
from functools import cached_property, lru_cache
from typing import NamedTuple

OPENERS = ("(", "[", "{")
CLOSERS = (")", "]", "}")

_STRING_OR_COMMENT = re.compile(
    r"""\#[^\r\n]*
    | \"\"\" [^"\\]* (?: (?:\\. | "(?!"")) [^"\\]* )* \"\"\"
    | ''' [^'\\]* (?: (?:\\. | '(?!'')) [^'\\]* )* '''
    | " [^"\\\r\n]* (?: \\(?:\r\n|.) [^"\\\r\n]* )* "
    | ' [^'\\\r\n]* (?: \\(?:\r\n|.) [^'\\\r\n]* )* '
    """,
    re.VERBOSE | re.DOTALL,
)
_ROW = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_TOKEN = re.compile(
    r"""(\s*) ( \w*"s*" | \w*'s*' | \#c* | \.?\d[\w.]*(?:(?<=[eE])[-+]\d+)? | \w+ | \.\.\. | ->
    | (?: \*\* | // | << | >> | [-+*/%@&|^<>=!:] ) =? | \S )""",
    re.VERBOSE,
)
_AS_PARENTHESES = str.maketrans("[]{}", "()()")
_TAB_WIDTH = 4
# Such a comment holds for its own line, so wrapping would part it from its code.
DIRECTIVE = re.compile(r"(?i)#\s*(noqa|nosec|(type|pyright|ty|pylint|ruff|fmt):)")


class Token(NamedTuple):
    text: str
    space: str = ""
    """What separates it from the token before, when they share a line."""
    starts_row: bool = False

    @property
    def is_string(self) -> bool:
        return self.text[-1] in "\"'" and not self.is_comment

    @property
    def is_comment(self) -> bool:
        return self.text[0] == "#"


class Statement(NamedTuple):
    """A logical line, from its indentation up to its line end. A line of comment is one too."""

    start: int
    text: str
    mask: str

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def indentation(self) -> str:
        return indentation_of(self.text)

    @property
    def is_comment(self) -> bool:
        return self.mask.lstrip().startswith("#")

    @property
    def is_import(self) -> bool:
        return self.mask.lstrip().startswith(("import ", "from ")) and ";" not in self.mask

    def rows(self) -> list["Statement"]:
        """Return its physical lines. Those that a string spans count as one."""
        rows = []
        for row in _ROW.finditer(self.mask):
            if row[1].strip():
                rows.append(
                    Statement(self.start + row.start(), self.text[slice(*row.span(1))], row[1])
                )
        return rows

    def tokens(self) -> list[Token]:
        tokens: list[Token] = []
        for match in _TOKEN.finditer(self.mask):
            text = self.text[match.start(2) : match.end()]
            space = match[1]
            starts_row = "\n" in space or "\r" in space
            if starts_row and tokens:
                is_tight = tokens[-1].text in OPENERS or text in (*CLOSERS, ".", ",")
                space = "" if is_tight else " "
            tokens.append(Token(text, space, starts_row))
        return tokens


class Scan:
    """The text of a file or of a notebook's cell. Offsets count from its start."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.mask = _STRING_OR_COMMENT.sub(_mask, text)

    @cached_property
    def statements(self) -> list[Statement]:
        statements = []
        start = depth = 0
        for row in _ROW.finditer(self.mask.translate(_AS_PARENTHESES)):
            code = row[1]
            depth += code.count("(") - code.count(")")
            if depth > 0 or code.endswith("\\"):
                continue
            if code and not code.isspace():
                end = row.end(1)
                statements.append(Statement(start, self.text[start:end], self.mask[start:end]))
            start, depth = row.end(), 0
        return statements

    @cached_property
    def imports(self) -> list[Statement]:
        return [each for each in self.statements if "import" in each.mask and each.is_import]

    @cached_property
    def statement_texts(self) -> set[str]:
        return {statement.text for statement in self.statements}


@lru_cache(maxsize=256)
def scan_text(text: str) -> Scan:
    """Return a text's scan. What one migration writes, the next one reads."""
    return Scan(text)


def _mask(match: re.Match[str]) -> str:
    text = match[0]
    if text[0] == "#":
        return "#".ljust(len(text), "c")
    return text[0] + "s" * (len(text) - 2) + text[0]


def indentation_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def width_of(line: str) -> int:
    """Return how many columns a line takes, as formatters count them."""
    line = line.expandtabs(_TAB_WIDTH)
    if line.isascii():
        return len(line)
    return len(line) + sum(unicodedata.east_asian_width(letter) in "WF" for letter in line)
