"""`toolschema schema`: print tools' definitions."""

import json
from typing import Any

import click

from .._wire import DIALECTS
from .targets import load_target, tools_in
from .terminal import definition_errors, inert


@click.command()
@click.argument("target")
@click.option("--api", type=click.Choice(list(DIALECTS)), default="chat", show_default=True)
def schema(target: str, api: Any) -> None:
    """Print the tools of TARGET as a JSON list.

    TARGET is pkg.module, pkg.module:name or a file path. It is imported.
    """
    from .._schemas import schemas

    with definition_errors():
        definitions = schemas(tools_in(load_target(target)[1]), api=api)
    # As bytes, because JSON is UTF-8 whatever the locale.
    click.echo(inert(json.dumps(definitions, indent=2, ensure_ascii=False)).encode())
