"""A connected server's tools, as tools with a given JSON Schema."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Coroutine
from typing import Any

from mcp import Client, MCPError, types

from .._define.given_schema import schema_problems
from .._define.marking import tool
from .._define.namespaces import distinct_name, legal_name
from .._errors import ToolError
from .._limits import NAME
from .._records import Call
from .._wire.functions import rules
from .._wire.functions.given import completed
from ._results import value_of
from ._schemas import offerable

logger = logging.getLogger("toolschema")

_MAX_PAGES = 1000
_BLOCKED_SECONDS = 2


async def tools(
    client: Client,
    *,
    confirm: bool | Callable[[Call], object] = False,
    timeout: float | None = None,
) -> list[Callable[..., Any]]:
    """Return the tools of a connected `mcp.Client`. They work while it stays connected.

    Args:
        confirm: As on `@tool`, for each of them. The server's own hints are not trusted.
        timeout: As on `@tool`, for each of them.
    """
    listed = await _listed(client)
    taken = {name for name in listed if NAME.fullmatch(name)}
    found: list[Callable[..., Any]] = []
    for name, remote in listed.items():
        if not NAME.fullmatch(name):
            legal = legal_name(name)
            is_free = NAME.fullmatch(legal) and legal not in taken
            taken.add(name := legal if is_free else distinct_name(name, taken))
        schema = remote.input_schema
        if not (problems := list(schema_problems(schema))):
            schema = offerable(schema)
            problems = list(schema_problems(schema))  # a reference may have led into a moved part
            problems += rules.problems({"name": name, "parameters": completed(schema)})
        if problems:  # one bad tool must not cost the user all the others
            logger.warning("The MCP tool %r is left out: %r", remote.name, problems)
            continue
        mark = tool(
            name=name,
            description=remote.description or remote.title or "",
            parameters=schema,
            confirm=confirm,
            timeout=timeout,
        )
        proxy = _proxy(client, remote.name)
        proxy.__name__ = name  # by which the caller can choose among them
        found.append(mark(proxy))
    return found


async def _listed(client: Client) -> dict[str, types.Tool]:
    found: dict[str, types.Tool] = {}
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        found |= {remote.name: remote for remote in page.tools}
        if (cursor := page.next_cursor) is None:
            return found
    raise ValueError(
        f"The MCP server's list of tools did not end within {_MAX_PAGES:,} pages. "
        "Check its next_cursor."
    )


def _proxy(client: Client, name: str) -> Callable[..., Any]:
    home = asyncio.get_running_loop()

    async def mcp_tool(**arguments: Any) -> Any:
        try:
            result = await _on(home, lambda: client.call_tool(name, arguments))
        except MCPError as error:
            raise ToolError(f"The MCP server answered: {error}") from error
        return value_of(result)

    return mcp_tool


async def _on(home: asyncio.AbstractEventLoop, ask: Callable[[], Coroutine[Any, Any, Any]]) -> Any:
    """Await on the loop that owns the connection. `dispatch` runs tools on a loop of its own."""
    if asyncio.get_running_loop() is home:
        return await ask()
    answered: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    if home.is_running():
        answered = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(asyncio.sleep(0), home))
        await asyncio.wait([answered], timeout=_BLOCKED_SECONDS)
    if not answered.done():
        answered.cancel()
        raise ToolError(
            "The call did not run, because the MCP client's event loop is blocked or closed. "
            "Use adispatch, ainvoke or arun while the client is connected."
        )
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(ask(), home))
