"""A connected server's tools, as tools with a given JSON Schema."""

from __future__ import annotations

import asyncio
import base64
import json
import logging
from collections.abc import Callable, Coroutine
from typing import Any
from urllib.parse import unquote

from mcp import Client, MCPError, types

from .._define.given_schema import parts_of, schema_problems
from .._define.marking import tool
from .._define.namespaces import distinct_name, legal_name
from .._define.nodes import Schema
from .._errors import ToolError
from .._files import File
from .._limits import NAME
from .._records import Call

logger = logging.getLogger("toolschema")

_MAX_PAGES = 1000
_BLOCKED_SECONDS = 2
_NOT_AT_THE_TOP = ("anyOf", "oneOf", "allOf", "enum", "not")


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
        # One bad tool must not cost the user all the others.
        if problems := list(schema_problems(remote.input_schema)):
            logger.warning("The MCP tool %r is left out: %r", remote.name, problems)
            continue
        mark = tool(
            name=name,
            description=remote.description or remote.title or "",
            parameters=_offerable(remote.input_schema),
            confirm=confirm,
            timeout=timeout,
        )
        found.append(mark(_proxy(client, remote.name)))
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


def _offerable(schema: Schema) -> Schema:
    """Model APIs refuse a union at the top, but take one under a condition that always holds."""
    if not schema.keys() & set(_NOT_AT_THE_TOP):
        return schema
    moved = {key: schema[key] for key in (*_NOT_AT_THE_TOP, "if", "then", "else") if key in schema}
    kept = {key: value for key, value in schema.items() if key not in moved}
    if "additionalProperties" not in schema:  # some servers show a model only these
        names = [name for p in parts_of(schema, schema, False) for name in p.get("properties", ())]
        kept["properties"] = {name: {} for name in names} | schema.get("properties", {})
    return {**kept, "if": {}, "then": moved}


def _proxy(client: Client, name: str) -> Callable[..., Any]:
    home = asyncio.get_running_loop()

    async def mcp_tool(**arguments: Any) -> Any:
        try:
            result = await _on(home, lambda: client.call_tool(name, arguments))
        except MCPError as error:
            raise ToolError(f"The MCP server answered: {error}") from error
        return _value(result)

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


def _value(result: types.CallToolResult) -> Any:
    pieces = [_piece(block) for block in result.content]
    text = "\n".join(piece for piece in pieces if isinstance(piece, str))
    files = [piece for piece in pieces if isinstance(piece, File)]
    data = result.structured_content
    if result.is_error:
        text = text or ("The tool failed." if data is None else json.dumps(data))
        raise ToolError(text + "".join(f"\n[{file.name} was not sent]" for file in files))
    # Structured content is meant to repeat the text, but some servers only announce it there.
    told = [text] if text else []
    if data is not None and not _repeats(data, pieces):
        told.append(data)
    values = [*told, *files]
    return values[0] if len(values) == 1 else values or ""


def _repeats(data: Any, pieces: list[str | File]) -> bool:
    if not pieces or (isinstance(data, dict) and list(data) == ["result"]):  # the SDK's wrapper
        return bool(pieces)
    for piece in pieces:
        try:
            if piece == data or (isinstance(piece, str) and json.loads(piece) == data):
                return True
        except (ValueError, RecursionError):
            continue
    return False


def _piece(block: Any) -> str | File:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, (types.ImageContent, types.AudioContent)):
        return File(base64.b64decode(block.data), media_type=block.mime_type)
    if not isinstance(block, types.EmbeddedResource):  # a link, which is never followed
        return str(block.model_dump_json(by_alias=True, exclude_none=True))
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"{resource.uri}:\n{resource.text}"
    name = unquote(str(resource.uri).rpartition("/")[2])
    return File(base64.b64decode(resource.blob), name=name, media_type=resource.mime_type)
