"""Choose the lines of an edited file to wrap, and check that wrapping leaves the program as it is.

    -reply = create(model=model, messages=history, functions=SPECS)
    +reply = create(
    +    model=model,
    +    messages=history,
    +    tools=[{"type": "function", "function": f} for f in SPECS],
    +)

In a file that a formatter keeps, an edited statement is laid out as the formatter would. In any
other, only the edited lines that are too long change.
"""

import ast
import re
import warnings
from difflib import get_close_matches
from functools import cached_property
from itertools import pairwise

from ..sources.documents import NEWLINE, Splice
from ..sources.errors import PYTHON_PARSER_ERRORS
from .brackets import outer_indexes, outer_pairs
from .breaking import Breaker, join
from .scanning import CLOSERS, DIRECTIVE, OPENERS, Scan, Statement, Token, indentation_of, width_of
from .style import Style

_FORMATTER_SWITCH = re.compile(r"(?m)^\s*# ?(?:fmt: ?(on|off))")
_SMALL_GROWTH = 20
"""A line that was too long already is wrapped only if it grows by more columns than this."""
# What a clause needs above it in order to parse.
_OPENINGS = {
    "elif": "if _: pass\n",
    "else": "if _: pass\n",
    "except": "try: pass\n",
    "case": "match _:\n ",
}


class Layout:
    """Wraps what differs from one text: a file's before it was edited."""

    def __init__(self, old: Scan, new: Scan, style: Style) -> None:
        self._old = old
        self._new = new
        self._style = style
        self._breaker = Breaker(style)

    def wrap(self, part: Scan) -> list[Splice]:
        """Return the splices that lay out the new file, or one of its cells."""
        splices = []
        for statement in part.statements:
            if statement.text in self._old.statement_texts or statement.is_comment:
                continue
            text = self._lay_out(statement)
            if text == statement.text:
                continue
            switches = _FORMATTER_SWITCH.findall(part.text, 0, statement.start)
            if switches[-1:] != ["off"]:
                splices.append(Splice(statement.start, statement.end, text))
        return splices

    def _lay_out(self, statement: Statement) -> str:
        """Return a statement's new text, which is its old one unless another is shown sound."""
        if self._style.is_formatted:
            text = self._format(statement)
            if text == statement.text:
                return text
            may_reformat = len(statement.rows()) == 1 or self._agrees_with_file
            if may_reformat and _is_sound(statement, text):
                return text

        text = statement.text
        rows = statement.rows()
        for number in reversed(range(len(rows))):  # from the end, so that offsets hold
            row = rows[number]
            if self._needs_wrapping(row):
                lines = self._wrap_row(rows, number)
                start, end = row.start - statement.start, row.end - statement.start
                text = text[:start] + self._style.newline.join(lines) + text[end:]
        return text if text != statement.text and _is_sound(statement, text) else statement.text

    def _format(self, statement: Statement) -> str:
        if statement.is_comment or (
            len(statement.rows()) == 1 and self._style.fits(statement.text)
        ):
            return statement.text
        lines = self._breaker.statement(statement.tokens(), statement.indentation)
        return self._style.newline.join(lines)

    @cached_property
    def _agrees_with_file(self) -> bool:
        """Whether we would have laid out the statements that were edited just as the file had."""
        remaining = self._new.statement_texts
        for statement in self._old.statements:
            if statement.text not in remaining and self._format(statement) != statement.text:
                return False
        return True

    @cached_property
    def _old_long_lines(self) -> list[str]:
        return [line for line in NEWLINE.split(self._old.text) if not self._style.fits(line)]

    def _needs_wrapping(self, row: Statement) -> bool:
        if self._style.fits(row.text.rstrip()) or row.text in self._old_long_lines:
            return False
        if row.is_comment or NEWLINE.search(row.text) or DIRECTIVE.search(_comment_of(row)):
            return False
        replaced = [line for line in self._old_long_lines if line not in self._new.text]
        for old_line in get_close_matches(row.text, replaced, n=1):
            return width_of(row.text) - width_of(old_line) > _SMALL_GROWTH
        return True

    def _wrap_row(self, rows: list[Statement], number: int) -> list[str]:
        """Lay out one line of a statement, whose other lines stay as they are."""
        tokens, indent = rows[number].tokens(), rows[number].indentation
        if len(rows) == 1:
            return self._breaker.statement(tokens, indent)
        above = "".join(row.mask.partition("#")[0] for row in rows[:number]).rstrip()
        below = rows[number + 1].text if number + 1 < len(rows) else ""
        depth = _depth_after(above)

        starts_items = above.endswith(OPENERS) and _is_balanced(tokens)
        if starts_items and below.lstrip().startswith(CLOSERS):
            return self._breaker.items(tokens, indent)

        lines = []
        for items, its_indent in self._fill_lines(tokens, indent, depth, below):
            if depth > 0 and _is_balanced(items):
                lines += self._breaker.expression(items, its_indent)
            else:
                lines += self._breaker.at_brackets(items, its_indent)
        return lines

    def _fill_lines(
        self, tokens: list[Token], indent: str, depth: int, below: str
    ) -> list[tuple[list[Token], str]]:
        """Share a line's items among as few lines as can hold them, each with its indentation.

        `depth` is how many brackets are open above the line, and `below` is the next line.
        """
        starts = {0: indent}
        opened = 0
        for index in outer_indexes(tokens)[:-1]:
            text, following = tokens[index].text, tokens[index + 1]
            opened += (text in OPENERS) - (text in CLOSERS)
            if text != "," or depth + opened <= 0 or following.is_comment:
                continue
            if following.text in CLOSERS:
                continue
            if opened <= 0:
                starts[index + 1] = indent
            elif below.lstrip().startswith(CLOSERS):
                starts[index + 1] = indent + self._style.indent
            else:  # the bracket opens on this line, and the next line shows where its items go
                starts[index + 1] = indentation_of(below)

        lines: list[tuple[list[Token], str]] = []
        for start, end in pairwise([*starts, len(tokens)]):
            item = tokens[start:end]
            if lines and self._style.fits(join(lines[-1][0] + item, lines[-1][1])):
                lines[-1][0].extend(item)
            else:
                lines.append((item, starts[start]))
        return lines


def _is_sound(statement: Statement, wrapped: str) -> bool:
    """Whether new text is the same program, in which each directive still has its line."""
    if "#" in statement.mask:
        new_lines = {line.strip() for line in NEWLINE.split(wrapped)}
        for row in statement.rows():
            if DIRECTIVE.search(_comment_of(row)) and row.text.strip() not in new_lines:
                return False
    return is_same_program(statement.text, wrapped)


def _comment_of(row: Statement) -> str:
    return row.text[row.mask.index("#") :] if "#" in row.mask else ""


def _depth_after(mask: str) -> int:
    return sum(map(mask.count, OPENERS)) - sum(map(mask.count, CLOSERS))


def _is_balanced(tokens: list[Token]) -> bool:
    brackets = [index for index in outer_indexes(tokens) if tokens[index].text in OPENERS + CLOSERS]
    return len(brackets) == 2 * len(outer_pairs(tokens))


def is_same_program(statement: str, wrapped: str) -> bool:
    """Whether two layouts of a statement have one syntax tree, and the same comments."""
    tree = _dump_tree(statement)
    if tree is None or tree != _dump_tree(wrapped):
        return False
    return "#" not in statement or _comments_in(statement) == _comments_in(wrapped)


def _comments_in(text: str) -> list[str]:
    tokens = Statement(0, text, Scan(text).mask).tokens()
    return [token.text for token in tokens if token.is_comment]


def _dump_tree(statement: str) -> str | None:
    """Return the syntax tree of a statement, a header or a decorator, if Python can read it."""
    statement = statement.lstrip()
    first_word = re.split(r"\W", statement, maxsplit=1)[0]
    endings = ("", "\n  pass", "\n case _: pass", "\ndef _(): pass")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        for opening in ("", _OPENINGS.get(first_word, "")):
            for ending in endings:
                try:
                    return ast.dump(ast.parse(opening + statement + ending))
                except PYTHON_PARSER_ERRORS:
                    continue
    return None
