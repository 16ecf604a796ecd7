"""Write text and errors to the terminal.

Text from a model, a tool or a file is first made *inert*, so that it cannot steer the terminal.
"""

from __future__ import annotations

import json
import logging
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from .._errors import DefinitionError

# Control characters but for tabs and newlines, and those that reorder or break a line.
_ACTIVE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def inert(text: str) -> str:
    """Escape what a terminal would act on. Inside a JSON string, the escapes mean the same."""
    return _ACTIVE.sub(lambda found: _escape_character(found[0]), text)


def inert_line(text: str) -> str:
    """Escape all that cannot be seen, for a line on which a decision rests."""
    return "".join(c if c.isprintable() else _escape_character(c) for c in text)


def inert_code(text: str) -> str:
    """Escape a file's name or a line of its code, as Python would write them."""
    return "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)


def _escape_character(character: str) -> str:
    return json.dumps(character)[1:-1]


def shown_path(path: Path) -> str:
    """Name a file from the current folder, if it is under that."""
    here = Path.cwd().resolve()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def show_progress(text: str) -> None:
    """On a terminal, write over the last line of progress. Empty text clears it."""
    if sys.stderr.isatty():
        click.echo(f"\r{inert_code(text):60.60}\r", nl=False, err=True)


class _InertFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return inert(super().format(record))


def escape_logs() -> None:
    """A traceback may quote what the model sent."""
    handler = logging.StreamHandler()
    handler.setFormatter(_InertFormatter())
    logger = logging.getLogger("toolschema")
    logger.addHandler(handler)
    logger.propagate = False


class Failure(click.ClickException):
    """An error that ends a command with one message and the exit code 2."""

    exit_code = 2

    def format_message(self) -> str:
        return inert(self.message)


@contextmanager
def definition_errors() -> Iterator[None]:
    """Turn a `DefinitionError` into a `Failure`."""
    try:
        yield
    except DefinitionError as error:
        raise Failure(str(error)) from error
