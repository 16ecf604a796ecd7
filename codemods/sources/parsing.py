"""Parse with libcst, in a way that no file can end the run.

What is not Python is *blanked*: written over with as many characters, so that offsets still hold.

    %pip install openai      ->  _
    files = !ls              ->  files = _
    a cell under `%%bash`    ->  only spaces

libcst's native parser can overflow the stack, which would end the process. So migrations run on a
large stack, and a long text is first tried in a process of its own.
"""

import operator
import re
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import libcst as cst

from .documents import Document, Splice, apply_splices
from .errors import Unreadable
from .notebooks import Notebook

T = TypeVar("T")

MAX_CHARACTERS = 2_000_000
# The native parser uses up to 3 kB of stack for a character, so with this stack only a text of
# more than `_SAFE_CHARACTERS` can overflow it.
_STACK_BYTES = 250 * 1024 * 1024
_SAFE_CHARACTERS = 64_000
_RECURSION_LIMIT = 15_000
_TRIAL_SECONDS = 60
_TRIAL_PROGRAM = f"""
import sys, threading
sys.path[:] = sys.argv[1:]
import libcst
threading.stack_size({_STACK_BYTES})
threading.Thread(target=libcst.parse_module, args=[sys.stdin.buffer.read().decode()]).start()
"""

_MAGIC_LINE = re.compile(
    r"""(?mx) ^(?P<before> [ \t]* (?:[\w., ]+=\ *)? ) (?P<magic>
        [%!](?![=\ ]) (?:.*\\\n)* [^\r\n]*      # %magic, !command
        | !\ +[a-z./][^\r\n]*                  # ! command
        | \?[^\r\n]* | [\w.*]+\?\??(?=\ *\r?$)  # ?help, help?
    )"""
)
_PASTED_PROMPT = re.compile(r"(?m)^In \[\d+\]:")
_PYTHON_CELL_MAGIC = re.compile(r"\s*%%(time|timeit|capture|prun)\b")
_NOT_NEWLINE = re.compile(r"[^\r\n]")


class Parsed(NamedTuple):
    document: Document
    tree: cst.Module
    code: str
    """The text that was parsed: the document's, with whatever is not Python blanked out."""

    @property
    def blanked_count(self) -> int:
        """How many characters are blanked out."""
        if self.code is self.document.text:
            return 0
        return sum(map(operator.ne, self.document.text, self.code))


def run_with_deep_stack(work: Callable[[], T]) -> T:
    """Call `work` on a thread with room for long expressions, such as 400 adjacent strings."""
    results: list[T] = []
    errors: list[BaseException] = []

    def run() -> None:
        try:
            results.append(work())
        except BaseException as error:
            errors.append(error)

    old_recursion_limit = sys.getrecursionlimit()
    old_stack_size = threading.stack_size(_STACK_BYTES)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    thread = threading.Thread(target=run, daemon=True)
    try:
        thread.start()
    finally:
        threading.stack_size(old_stack_size)
    while thread.is_alive():  # in short waits, so that Ctrl-C gets through on Windows
        thread.join(0.2)
    sys.setrecursionlimit(old_recursion_limit)
    if errors:
        raise errors[0]
    return results[0]


def decode(path: Path, data: bytes) -> Document:
    """Return a file's bytes as Python text, or raise `Unreadable`."""
    if path.suffix.lower() == ".ipynb":
        return Notebook(path, data)
    return Document(path, data)


def check_safe_to_parse(document: Document) -> None:
    """Raise `Unreadable` if parsing would crash or take too long. Any thread may call this."""
    if len(document.text) > MAX_CHARACTERS:
        raise Unreadable(f"it has more than {MAX_CHARACTERS:,} characters of code")
    if len(document.text) > _SAFE_CHARACTERS:
        _try_in_subprocess(_blank_magics(document.text))


def _try_in_subprocess(text: str) -> None:
    """Raise `Unreadable` if the parser crashes or hangs. A syntax error is left for `parse`."""
    # Isolated, and without "" for the working folder, so that nothing is imported from the
    # project being migrated.
    import_paths = [path for path in sys.path if path]
    try:
        process = subprocess.run(
            [sys.executable, "-I", "-c", _TRIAL_PROGRAM, *import_paths],
            input=text.encode(errors="replace"),
            capture_output=True,
            timeout=_TRIAL_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise Unreadable(f"parsing it takes more than {_TRIAL_SECONDS} seconds") from None
    if process.returncode != 0:
        raise Unreadable("it crashes the parser; an expression is too long or too deeply nested")


def parse(document: Document) -> Parsed:
    """Parse a document as it is, or failing that with what is not Python blanked out."""
    text = document.text
    # `In [1]: x = 1` would parse, as an annotation of `In[1]`.
    has_prompt = isinstance(document, Notebook) and _PASTED_PROMPT.search(text)
    if not has_prompt:
        with suppress(Unreadable):
            return Parsed(document, _parse_code(text), text)

    code = _blank_all_but_python(document)
    return Parsed(document, _parse_code(code), code)


def _parse_code(code: str) -> cst.Module:
    try:
        return cst.parse_module(code)
    except cst.ParserSyntaxError as error:
        reason = f"it cannot be parsed ({error.message.splitlines()[0]:.80})"
        raise Unreadable(reason, error.editor_line, error.editor_column) from error
    except Exception as error:
        raise Unreadable(f"the parser failed on it with {type(error).__name__}") from error


def _parses(code: str) -> bool:
    try:
        _parse_code(code + "\n")
    except Unreadable:
        return False
    return True


def _blank_all_but_python(document: Document) -> str:
    """Return a document's text without its magics, and a notebook's without its foreign cells."""
    if not isinstance(document, Notebook):
        return _blank_magics(document.text)
    splices = []
    for start, end in document.cells:
        splices.append(Splice(start, end, _blank_cell(document.text[start:end])))
    return apply_splices(document.text, splices)


def _blank_cell(cell: str) -> str:
    """Blank as little as it takes for a cell to parse: nothing, its magics, or all of it."""
    is_other_language = cell.lstrip().startswith("%%") and not _PYTHON_CELL_MAGIC.match(cell)
    if is_other_language or _PASTED_PROMPT.search(cell):
        return _blank(cell)
    if _parses(cell):
        return cell
    without_magics = _blank_magics(cell)
    if _parses(without_magics):
        return without_magics
    return _blank(cell)


def _blank_magics(text: str) -> str:
    """Turn each of IPython's magics into `_`, which can stand wherever the magic did."""

    def placeholder(line: re.Match[str]) -> str:
        return line["before"] + "_" + _blank(line["magic"][1:])

    return _MAGIC_LINE.sub(placeholder, text)


def _blank(text: str) -> str:
    return _NOT_NEWLINE.sub(" ", text)
