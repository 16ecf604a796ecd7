"""Work out how a file lays out its code, from the project's settings or else from the file.

    reply = create(model=model,         written by hand: no formatter aligns arguments like this
                   messages=history)

A file that shows no such sign is taken to be kept by black or ruff.
"""

import re
from typing import NamedTuple

from ..python.modules import Module
from ..sources.conventions import FORMATTER_LIMIT, Conventions
from .scanning import Scan, width_of

_PEP8_LIMIT = 79
_USUAL_LIMITS = (FORMATTER_LIMIT, 100, 120)

# These search the mask, so they see no string's or comment's contents.
_LONG_ROW = re.compile(rf"(?m)^[^\r\n#]{{{_PEP8_LIMIT + 1},}}")
_PLACE_TO_BREAK = re.compile(r"[(\[{,] *[^\s)\]}]")
_BREAK_IN_BRACKETS = re.compile(r"(?<=[(\[{])\s+|\s+(?=[)\]}])")
_COMMA_BEFORE_CLOSER = re.compile(r",\s*[)\]}]")
_LAST_OF_SEVERAL_ITEMS = re.compile(
    r"(?:,[ #c]*\r?\n[^\r\n#]*?|[)\]}])(,?)(?: *#c*)?\r?\n\s*[)\]}]"
)
_SIGNS_OF_HAND_LAYOUT = (
    re.compile(r",[^\s)\]]"),  # f(a,b)
    re.compile(r"\\\r?\n"),
    re.compile(r"\([^\s()#][^\r\n()#]*,\r?\n"),  # f(a,
    re.compile(r"\n(?!@|#)[^\r\n]*[^\s)c]\r?\n(?:\r?\n)?(?:def|class|async def) "),  # too close
    re.compile(r":\r?\n {2}\S"),
)
_SINGLE_QUOTED = re.compile(r"'s*'")


class Style(NamedTuple):
    limit: int
    indent: str
    """One level of indentation."""
    newline: str
    is_formatted: bool
    """Whether a formatter seems to keep the file, so that its choices are the ones to make."""
    adds_trailing_comma: bool
    has_magic_comma: bool
    """Whether a trailing comma keeps items on lines of their own."""

    def fits(self, line: str) -> bool:
        return width_of(line) <= self.limit


def find_style(module: Module, scan: Scan, conventions: Conventions) -> Style:
    if module.parsed.blanked_count:  # magics show nothing of the style
        scan = Scan(module.parsed.code)
    longest = _longest_breakable_row(scan)
    limit = _find_limit(scan, longest, conventions.line_limit)
    is_formatted = longest <= limit and not _is_laid_out_by_hand(module, scan, conventions)
    return Style(
        limit=limit,
        indent=module.tree.default_indent,
        newline=module.document.line_ending_at(0),
        is_formatted=is_formatted,
        adds_trailing_comma=is_formatted or _has_trailing_commas(scan),
        has_magic_comma=conventions.has_magic_comma,
    )


def _longest_breakable_row(scan: Scan) -> int:
    """Return the width of the longest line that shows a limit. A lone long string shows none."""
    longest = 0
    for row in _LONG_ROW.finditer(scan.mask):
        code = scan.text[row.start() : row.end()].rstrip()
        if "\n" not in code and _PLACE_TO_BREAK.search(row[0]):
            longest = max(longest, width_of(code))
    return longest


def _find_limit(scan: Scan, longest: int, configured: int | None) -> int:
    if configured:
        # A linter may allow 120 where a formatter, with no settings, wraps at 88.
        keeps_to_default = longest <= FORMATTER_LIMIT < configured
        if keeps_to_default and _wraps_between(scan, FORMATTER_LIMIT, configured):
            return FORMATTER_LIMIT
        return configured
    if longest <= _PEP8_LIMIT and _wraps_between(scan, _PEP8_LIMIT, FORMATTER_LIMIT):
        return _PEP8_LIMIT
    for limit in _USUAL_LIMITS:
        if longest <= limit:
            return limit
    return _USUAL_LIMITS[-1]


def _wraps_between(scan: Scan, narrow: int, wide: int) -> bool:
    """Whether a statement is wrapped that fits on one line under a wide limit, but not a narrow."""
    for statement in scan.statements:
        mask = statement.mask
        if "\n" not in mask or "#" in mask or _COMMA_BEFORE_CLOSER.search(mask):
            continue
        joined = " ".join(_BREAK_IN_BRACKETS.sub("", mask).split())
        is_plain = statement.text.isascii() and " (\n" not in mask and " (\r" not in mask
        if is_plain and narrow < width_of(statement.indentation + joined) <= wide:
            return True
    return False


def _is_laid_out_by_hand(module: Module, scan: Scan, conventions: Conventions) -> bool:
    if "\n\t" in scan.mask and module.tree.default_indent != "\t":
        return True
    if not conventions.allows_single_quotes:
        for string in _SINGLE_QUOTED.finditer(scan.mask):
            if '"' not in scan.text[string.start() : string.end()]:
                return True
    for start, end in module.document.cells:
        if any(sign.search(scan.mask, start, end) for sign in _SIGNS_OF_HAND_LAYOUT):
            return True
    return False


def _has_trailing_commas(scan: Scan) -> bool:
    """Go by the majority of the brackets that close on a line of their own."""
    commas = _LAST_OF_SEVERAL_ITEMS.findall(scan.mask)
    return commas.count(",") >= commas.count("")
