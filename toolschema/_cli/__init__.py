"""The `toolschema` command. Exit codes: 0 all is well, 1 something needs attention, 2 an error."""

import io
import sys

import click

from .chat import chat
from .check import check
from .migrate import migrate
from .schema import schema
from .serve import serve
from .verify import verify


@click.group(
    commands=[schema, check, migrate, verify, chat, serve],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="toolschema-openai")
def main() -> None:
    """Define, check and migrate OpenAI tools, and verify programs that use them."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # the locale may lack a character
            stream.reconfigure(errors="backslashreplace")
