"""An error that ends a command with one message and the exit code 2."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import click

from .._errors import DefinitionError
from .terminal import inert


class Failure(click.ClickException):
    exit_code = 2

    def format_message(self) -> str:
        return inert(self.message)


@contextmanager
def definition_errors() -> Iterator[None]:
    try:
        yield
    except DefinitionError as error:
        raise Failure(str(error)) from error
