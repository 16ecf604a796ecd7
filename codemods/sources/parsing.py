"""Parse with libcst, in a way that no file can end the run."""

import re
import subprocess
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TypeVar

import libcst as cst

from .documents import Document
from .errors import Unreadable
from .notebooks import Notebook

T = TypeVar("T")

MAX_CHARACTERS = 2_000_000
_PROBE_SECONDS = 60
# The native parser uses up to 3 kB of stack for a character, so with this stack only a longer
# text can overflow it. Those are tried in a process of their own first.
_STACK = 250 * 1024 * 1024
_SURELY_SAFE = 64_000
_RECURSION_LIMIT = 15_000
_PROBE = f"""
import sys, threading
sys.path[:] = sys.argv[1:]
import libcst
threading.stack_size({_STACK})
threading.Thread(target=libcst.parse_module, args=[sys.stdin.buffer.read().decode()]).start()
"""

_MAGIC_LINE = re.compile(
    r"""(?mx) ^[ \t]* (?:[\w., ]+=\ *)? (
        [%!](?![=\ ]) (?:.*\\\n)* [^\r\n]*      # %magic, !command
        | !\ +[a-z./][^\r\n]*                  # ! command
        | \?[^\r\n]* | [\w.*]+\?\??(?=\ *\r?$)  # ?help, help?
    )"""
)
_PROMPT = re.compile(r"(?m)^In \[\d+\]:")
_PYTHON_CELL = re.compile(r"\s*%%(time|timeit|capture|prun)\b")
_NOT_NEWLINE = re.compile(r"[^\r\n]")


class Parsed(NamedTuple):
    document: Document
    tree: cst.Module
    code: str
    """The text that was parsed: the document's, with whatever is not Python blanked out."""

    @property
    def blanked(self) -> int:
        """How many characters are blanked out."""
        text = self.document.text
        return 0 if self.code is text else sum(map(str.__ne__, text, self.code))


def with_deep_stack(work: Callable[[], T]) -> T:
    """Run on a thread with room for long expressions, such as 400 adjacent strings."""
    results: list[T] = []
    errors: list[BaseException] = []

    def target() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    old_limit, old_size = sys.getrecursionlimit(), threading.stack_size(_STACK)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    thread = threading.Thread(target=target, daemon=True)
    try:
        thread.start()
    finally:
        threading.stack_size(old_size)
    while thread.is_alive():  # in short waits, so that Ctrl-C gets through on Windows
        thread.join(0.2)
    sys.setrecursionlimit(old_limit)
    if errors:
        raise errors[0]
    return results[0]


def decode(path: Path, data: bytes) -> Document:
    return (Notebook if path.suffix.lower() == ".ipynb" else Document)(path, data)


def screened(document: Document) -> Document:
    """Make sure that parsing a file is safe. Any thread may call this."""
    if len(document.text) > MAX_CHARACTERS:
        raise Unreadable(f"it has more than {MAX_CHARACTERS:,} characters of code")
    if len(document.text) > _SURELY_SAFE:
        _probe(_without_magics(document.text))
    return document


def _probe(text: str) -> None:
    # Isolated, so that nothing is imported from the project being migrated.
    command = [sys.executable, "-I", "-c", _PROBE, *filter(None, sys.path)]
    try:
        done = subprocess.run(
            command,
            input=text.encode(errors="replace"),
            capture_output=True,
            timeout=_PROBE_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unreadable(f"parsing it takes more than {_PROBE_SECONDS} seconds") from None
    if done.returncode:
        raise Unreadable("it crashes the parser; an expression is too long or too deeply nested")


def parse(document: Document) -> Parsed:
    text = document.text
    try:
        if isinstance(document, Notebook) and _PROMPT.search(text):
            raise Unreadable("a pasted prompt would pass for an annotation")
        return Parsed(document, _parse(text), text)
    except Unreadable:
        pieces, position = [], 0
        for start, end in document.cells:
            pieces += [
                text[position:start],
                _as_python(text[start:end], isinstance(document, Notebook)),
            ]
            position = end
        code = "".join(pieces) + text[position:]
    return Parsed(document, _parse(code), code)


def _parse(code: str) -> cst.Module:
    try:
        return cst.parse_module(code)
    except cst.ParserSyntaxError as error:
        reason = f"it cannot be parsed ({error.message.splitlines()[0]:.80})"
        raise Unreadable(reason, error.editor_line, error.editor_column) from error
    except Exception as error:
        raise Unreadable(f"the parser failed on it with {type(error).__name__}") from error


def _as_python(cell: str, may_skip: bool) -> str:
    """Turn magics into `_`, or in a notebook blank a cell that is not Python. Offsets are kept."""
    if not may_skip:
        return _without_magics(cell)
    is_foreign = cell.lstrip().startswith("%%") and not _PYTHON_CELL.match(cell)
    for attempt in () if is_foreign or _PROMPT.search(cell) else (cell, _without_magics(cell)):
        try:
            _parse(attempt + "\n")
        except Unreadable:
            continue
        return attempt
    return _NOT_NEWLINE.sub(" ", cell)


def _without_magics(text: str) -> str:
    def blank(match: re.Match[str]) -> str:
        return match[0].removesuffix(match[1]) + "_" + _NOT_NEWLINE.sub(" ", match[1][1:])

    return _MAGIC_LINE.sub(blank, text)
