"""`toolschema serve`: offer tools over MCP, on standard input and output."""

from __future__ import annotations

import sys
from collections.abc import Coroutine
from contextlib import redirect_stdout
from typing import Any

import click

from .._define.toolbox import Toolbox
from .targets import load_target, tools_in
from .terminal import Failure, definition_errors, escape_logs

_CLEAN_UP_SECONDS = 0.5


@click.command()
@click.argument("target")
def serve(target: str) -> None:
    """Serve the tools of TARGET over MCP, on standard input and output.

    TARGET is pkg.module, pkg.module:name or a file path. Injected values come from a mapping
    named `context` in that module. Calls that need approval are refused; to decide on them,
    name a toolschema.mcp.server(tools, approve=...) as TARGET.
    """
    try:
        from ..mcp import server
    except ImportError as error:
        raise Failure(str(error)) from error
    from mcp.server import Server

    module, loaded = load_target(target)
    if not isinstance(loaded, Server):
        with definition_errors():
            box = Toolbox(tools_in(loaded))
            if not box.names():
                raise Failure(f"{target} holds no tools. Mark some with @tool.")
            loaded = server([box], name=module.__name__, context=getattr(module, "context", None))
    escape_logs()
    _run_until_interrupted(_serve_over_stdio(loaded))


def _run_until_interrupted(serving: Coroutine[Any, Any, None]) -> None:
    """`asyncio.run` would wait after Ctrl-C for the thread that reads standard input."""
    import asyncio

    loop = asyncio.new_event_loop()
    asyncio.set_event_loop(loop)
    task = loop.create_task(serving)
    try:
        loop.run_until_complete(task)
    finally:
        if running := asyncio.all_tasks(loop):
            for each in running:
                each.cancel()
            loop.run_until_complete(asyncio.wait(running, timeout=_CLEAN_UP_SECONDS))


async def _serve_over_stdio(server: Any) -> None:
    from mcp.server.stdio import stdio_server

    async with stdio_server() as (read, write):
        with redirect_stdout(sys.stderr):  # or what a tool printed is flushed onto the wire at exit
            await server.run(read, write, server.create_initialization_options())
