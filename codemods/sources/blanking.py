"""Blank out a file's strings and comments, so that a search finds only code that runs.

    \"\"\">>> openai.Model.list()\"\"\"        blanked
    print(f"Got {openai.Model.list()}")    what is in the braces stays

This only tokenizes, and so is much quicker than parsing.
"""

import io
import re
import tokenize
from contextlib import suppress
from itertools import accumulate

from .documents import Document, Splice, apply_splices

_TEXT_TOKENS = ("STRING", "COMMENT", "FSTRING_MIDDLE", "TSTRING_MIDDLE")
_F_PREFIX = re.compile(r"(?i)r?f")


def blank_strings_and_comments(document: Document) -> str:
    """Return a document's text with spaces in their place, so that every offset stays."""
    splices = []
    for cell in document.cells:
        text = document.text[cell.start : cell.end]
        splices.append(Splice(cell.start, cell.end, _blank_cell(text)))
    return apply_splices(document.text, splices)


def _blank_cell(text: str) -> str:
    lines = io.StringIO(text, newline="").readlines()
    line_starts = [0, *accumulate(map(len, lines))]
    splices = []
    # What follows a syntax error is kept, as it may be code.
    with suppress(tokenize.TokenError, SyntaxError, ValueError):
        for token in tokenize.generate_tokens(iter(lines).__next__):
            if tokenize.tok_name[token.type] in _TEXT_TOKENS:
                start = line_starts[token.start[0] - 1] + token.start[1]
                splices.append(Splice(start, start + len(token.string), _blank_token(token)))
    return apply_splices(text, splices)


def _blank_token(token: tokenize.TokenInfo) -> str:
    if token.type != tokenize.STRING or not _F_PREFIX.match(token.string):
        return " " * len(token.string)
    # Before Python 3.12, an f-string is one token with the code in it.
    depth = 0
    kept = []
    for character in token.string.replace("{{", "  "):
        if character == "{":
            depth += 1
        kept.append(character if depth else " ")
        if character == "}" and depth:
            depth -= 1
    return "".join(kept)
