"""`toolschema.mcp.tools`: list a connected server's tools, and make a local tool of each."""

from __future__ import annotations

import asyncio
import dataclasses
import logging
from collections.abc import Awaitable, Callable, Coroutine
from copy import deepcopy
from typing import Any

from mcp import Client, StdioServerParameters
from mcp.server import MCPServer, Server
from pydantic import ValidationError

from .._define.cache import tool_of
from .._define.given_schema import check_schema, walk_any_draft
from .._define.marking import tool
from .._errors import DefinitionError, ToolError
from .._limits import NAME, legal_name, make_distinct_name
from .._records import Call
from .._schema.nodes import References, Schema, possible_parts_of
from .._schema.publish import complete_schema
from .._schema.rules import NOT_AT_THE_TOP, definition_problems
from ._calling import call_tool, value_of

logger = logging.getLogger("toolschema")

_BLOCKED_SECONDS = 2
_MAX_PAGES = 1000


async def tools(
    client: Client,
    *,
    confirm: bool | Callable[[Call], object] = False,
    timeout: float | None = None,
) -> list[Callable[..., Any]]:
    """Return the tools of a connected `mcp.Client`. They work while it stays connected.

    Args:
        client: The client, inside its `async with` block.
        confirm: As on `@tool`, for each of them. The server's own hints are not trusted.
        timeout: As on `@tool`, for each of them.

    Returns:
        Tools for `schemas`, `adispatch` or an `Agent`. One that the server defines badly is left
        out, with a warning in the log.

    Raises:
        DefinitionError: `timeout` is not valid.
        ValueError: The server's list of tools cannot be read.
    """
    tool(confirm=confirm, timeout=timeout)  # so that the caller's mistake is not blamed on a tool
    remote_tools = {}
    for remote in await _list_tools(client):
        if isinstance(remote, dict) and isinstance(remote.get("name"), str):
            remote_tools[remote["name"]] = remote
        else:
            logger.warning("An MCP tool with no name is left out: %.200r", remote)

    found: list[Callable[..., Any]] = []
    for name, offered_name in _choose_legal_names(list(remote_tools)).items():
        proxy = _make_proxy(client, name)
        proxy.__name__ = offered_name  # by which the caller can choose among them
        try:
            mark = tool(
                name=offered_name,
                description=_description_of(remote_tools[name]),
                parameters=adapt_schema(remote_tools[name].get("inputSchema")),
                confirm=confirm,
                timeout=timeout,
            )
            tool_of(mark(proxy))  # built now, since a fault found later would stop a whole request
        except Exception as error:  # one bad tool must not cost the user all the others
            logger.warning("The MCP tool %r is left out: %r", name, str(error))
        else:
            found.append(proxy)
    return found


def _choose_legal_names(names: list[str]) -> dict[str, str]:
    """Give each tool a name that model APIs take, such as `files_read` for `files.read`."""
    taken = {name for name in names if NAME.fullmatch(name)}
    offered = {}
    for name in names:
        legal = legal_name(name)
        if not NAME.fullmatch(legal) or (legal != name and legal in taken):
            legal = make_distinct_name(name, taken)
        taken.add(legal)
        offered[name] = legal
    return offered


def _description_of(remote: dict[str, Any]) -> str:
    for text in (remote.get("description"), remote.get("title")):
        if text and isinstance(text, str):
            return text
    return ""


def _make_proxy(client: Client, name: str) -> Callable[..., Any]:
    """Return a function that calls one of the server's tools."""
    home = asyncio.get_running_loop()

    async def mcp_tool(**arguments: Any) -> Any:
        return value_of(await _await_on(home, lambda: call_tool(client, name, arguments)))

    return mcp_tool


async def _await_on(
    home: asyncio.AbstractEventLoop, ask: Callable[[], Coroutine[Any, Any, Any]]
) -> Any:
    """Await on the loop that owns the connection. `dispatch` runs tools on a loop of its own."""
    if asyncio.get_running_loop() is home:
        return await ask()
    # First see that the loop answers at all: `dispatch`, called on it, would block it for good.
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


# Reading the list of tools


async def _list_tools(client: Client) -> list[Any]:
    """Return each tool as JSON, even if the SDK finds fault with one. It may be malformed."""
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
        cursor = page.next_cursor
        if cursor is None:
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


# Rewriting a tool's `inputSchema` in the forms that model APIs take, with the same meaning
#
# {"items": [a, b]}                           becomes  {"prefixItems": [a, b], "items": {}}
# {"minimum": 0, "exclusiveMinimum": true}    becomes  {"exclusiveMinimum": 0}
# {"anyOf": [a, b]}, at the top,              becomes  {"if": {}, "then": {"anyOf": [a, b]}}


def adapt_schema(schema: Any) -> Schema:
    """Return the schema as it can be offered, or raise a `DefinitionError` that says why not."""
    if schema is None:  # as some servers have it for a tool with no parameters
        schema = {}
    if not isinstance(schema, dict):
        raise DefinitionError(f"its inputSchema is {schema!r:.40}, and not an object.")
    if problems := list(check_schema(schema)):
        raise DefinitionError(" ".join(problems))
    root = _rewrite_schema(schema)
    # Checked again, since a reference may have led into a part that was moved.
    problems = list(check_schema(root)) or _check_api_rules(root)
    if problems:
        raise DefinitionError(" ".join(problems))
    return root


def _check_api_rules(schema: Schema) -> list[str]:
    """Patterns do not count, as one that an API cannot read is enforced without being sent."""
    root = complete_schema(schema)
    for _, node in list(walk_any_draft(root)):
        node.pop("pattern", None)
    return definition_problems({"name": "any", "parameters": root})


def _rewrite_schema(schema: Schema) -> Schema:
    root = deepcopy(schema)
    old_nodes = [node for _, node in walk_any_draft(root) if _has_old_syntax(node)]
    if old_nodes:
        root.pop("$schema", None)
    for node in old_nodes:
        _update_syntax(node)
    if root.keys() & set(NOT_AT_THE_TOP):
        return _move_union_down(root)
    return root


def _has_old_syntax(node: Schema) -> bool:
    flags = (node.get("exclusiveMinimum"), node.get("exclusiveMaximum"))
    return isinstance(node.get("items"), list) or any(isinstance(flag, bool) for flag in flags)


def _update_syntax(node: Schema) -> None:
    if isinstance(node.get("items"), list):
        node.update(prefixItems=node["items"], items=node.pop("additionalItems", {}))
    for flag, limit in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool):
            is_exclusive = node.pop(flag)
            if is_exclusive and limit in node:
                node[flag] = node.pop(limit)


def _move_union_down(root: Schema) -> Schema:
    """A union is refused at the top, but taken under a condition that always holds."""
    moved = {key: root[key] for key in (*NOT_AT_THE_TOP, "if", "then", "else") if key in root}
    kept = {key: value for key, value in root.items() if key not in moved}
    if "additionalProperties" not in root:  # some servers show a model only these
        properties: Schema = {}
        for part in possible_parts_of(root, References(root)):
            for name in part.get("properties", ()):
                properties[name] = {}
        kept["properties"] = properties | root.get("properties", {})
    return {**kept, "if": {}, "then": moved}
