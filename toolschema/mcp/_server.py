"""Our tools behind the SDK's low-level server, which by itself validates nothing."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from mcp import types
from mcp.server import Server

from .._define.toolbox import Toolbox, Tools, stated
from .._dispatch import ainvoke
from .._errors import ToolError
from .._execute.jobs import injected_values
from .._execute.options import MAX_RESULT_CHARS
from .._records import Call, Part
from .._wire.functions.definitions import natural
from .._wire.parts import base64_in
from ._exits import catching_exits, exit_as_error


def server(
    tools: Tools,
    *,
    name: str = "toolschema",
    context: Any = None,
    approve: Callable[[Call], object] | None = None,
    around: Callable[[Call], Any] | None = None,
    max_result_chars: int = MAX_RESULT_CHARS,
) -> Server[Any]:
    """Return an `mcp.server.Server` that offers these tools, for any of the SDK's transports.

    Args:
        context: The values behind `Injected` parameters.
        approve: Decides on the calls that need approval. Without it they are refused.
        around: As on `dispatch`, like `max_result_chars`.
    """
    box = Toolbox(stated(tools))
    offered = [types.Tool(**natural(tool, "input_schema")) for tool in box.tools()]
    _check_context(box, context)

    async def list_tools(_: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=offered)

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            with exit_as_error(params.name):  # from a validator or from `approve`
                result = await ainvoke(
                    params.name,
                    params.arguments or {},
                    [box],
                    context=context,
                    approve=approve or _refuse,
                    around=catching_exits(around, box),
                    max_result_chars=max_result_chars,
                )
        except ToolError as error:
            text = types.TextContent(text=f"Error: {error}")
            return types.CallToolResult(content=[text], is_error=True)
        content = [types.TextContent(text=result.content), *map(_block, result.parts)]
        return types.CallToolResult(content=content, is_error=result.error is not None)

    return Server(name, on_list_tools=list_tools, on_call_tool=call_tool)


def _check_context(box: Toolbox, context: Any) -> None:
    """A client would only see an internal error, so this must fail at the start."""
    for tool in box.tools():
        injected_values(tool, Call("", tool.name, "{}", {}), context)


def _refuse(call: Call) -> str:
    return "It needs approval, and this server was given no approve function."


def _block(part: Part) -> Any:
    if (data := base64_in(part)) is None:
        return types.ResourceLink(name=part.name, uri=part.url, mime_type=part.media_type)
    if part.media_type.startswith("image/"):
        return types.ImageContent(data=data, mime_type=part.media_type)
    if part.media_type.startswith("audio/"):
        return types.AudioContent(data=data, mime_type=part.media_type)
    uri = f"attachment:///{quote(part.name, safe='')}"
    blob = types.BlobResourceContents(uri=uri, mime_type=part.media_type, blob=data)
    return types.EmbeddedResource(resource=blob)
