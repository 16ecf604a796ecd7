"""Read a server's list of tools, even if the SDK finds fault with one of them."""

from __future__ import annotations

import dataclasses
from collections.abc import Awaitable, Callable
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.server import MCPServer, Server
from pydantic import ValidationError

_MAX_PAGES = 1000


async def list_tools(client: Client) -> list[Any]:
    """Return each tool as JSON. It may be malformed."""
    try:
        return await _read_pages(client)
    except ValidationError as error:  # for a whole page, if one tool has `"inputSchema": {}`
        if not isinstance(client.server, (str, StdioServerParameters, Server, MCPServer)):
            raise ValueError(
                "The MCP SDK refuses this server's list of tools, because one is malformed. To get "
                "the others, give Client a URL or StdioServerParameters in place of a transport."
            ) from error
    return await _read_unchecked(client)


async def _read_pages(client: Client) -> list[Any]:
    found = []
    cursor = None
    for _ in range(_MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        for remote in page.tools:
            found.append(
                {
                    "name": remote.name,
                    "title": remote.title,
                    "description": remote.description,
                    "inputSchema": remote.input_schema,
                }
            )
        if (cursor := page.next_cursor) is None:
            return found
    raise ValueError(
        f"The MCP server's list of tools did not end within {_MAX_PAGES:,} pages. "
        "Check its next_cursor."
    )


async def _read_unchecked(client: Client) -> list[Any]:
    """Only middleware sees a page before the SDK does, and only a new connection can have any."""
    found: list[Any] = []

    async def take_tools(message: Any, send: Callable[[Any], Awaitable[Any]]) -> Any:
        result = await send(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        found.extend(result["tools"])
        return {**result, "tools": []}

    middleware = [take_tools, *(client.middleware or ())]
    async with dataclasses.replace(client, middleware=middleware, cache=None) as second:
        await _read_pages(second)
    return found
