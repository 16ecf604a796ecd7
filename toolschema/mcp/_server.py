"""`toolschema.mcp.server`: our tools behind the SDK's low-level server, which validates nothing."""

from __future__ import annotations

import inspect
import logging
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, nullcontext
from typing import Any
from urllib.parse import quote

from mcp import types
from mcp.server import Server

from .._define.toolbox import Toolbox, Tools, require_tools
from .._dispatch import ainvoke
from .._errors import ToolError
from .._execute.options import MAX_RESULT_CHARS, injected_values_of
from .._records import Call, Part
from .._wire.definitions import natural_definition
from .._wire.reply import base64_in

logger = logging.getLogger("toolschema")


def server(
    tools: Tools,
    *,
    name: str = "toolschema",
    context: Any = None,
    approve: Callable[[Call], object] | None = None,
    around: Callable[[Call], Any] | None = None,
    max_result_chars: int = MAX_RESULT_CHARS,
) -> Server[Any]:
    """Offer tools over MCP. Each call goes through the checks of `invoke`.

    Args:
        tools: What may run.
        name: The server's name, as clients see it.
        context: The values behind `Injected` parameters.
        approve: Decides on the calls that need approval. Without it they are refused.
        around: Gets each call, and returns a context manager in which the tool runs.
        max_result_chars: Longer content is cut, with a note.

    Returns:
        An `mcp.server.Server`, for any of the SDK's transports.

    Raises:
        DefinitionError: A tool is badly defined, or `context` lacks a value.
    """
    box = Toolbox(require_tools(tools))
    offered = [types.Tool(**natural_definition(tool, "input_schema")) for tool in box.tools()]
    _check_context(box, context)

    async def list_tools(_: Any, params: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=offered)

    async def call_tool(_: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            with _exit_as_error(params.name):  # from a validator or from `approve`
                result = await ainvoke(
                    params.name,
                    params.arguments or {},
                    [box],
                    context=context,
                    approve=approve or _decline_call,
                    around=_catch_exits(around, box),
                    max_result_chars=max_result_chars,
                )
        except ToolError as error:
            text = types.TextContent(text=f"Error: {error}")
            return types.CallToolResult(content=[text], is_error=True)
        content = [types.TextContent(text=result.content), *map(_content_block_of, result.parts)]
        return types.CallToolResult(content=content, is_error=result.error is not None)

    return Server(name, on_list_tools=list_tools, on_call_tool=call_tool)


def _check_context(box: Toolbox, context: Any) -> None:
    """A client would only see an internal error, so this must fail at the start."""
    for tool in box.tools():
        injected_values_of(tool, Call("", tool.name, "{}", {}), context)


def _decline_call(call: Call) -> str:
    return "It needs approval, and this server was given no approve function."


def _content_block_of(part: Part) -> Any:
    data = base64_in(part)
    if data is None:
        return types.ResourceLink(name=part.name, uri=part.url, mime_type=part.media_type)
    if part.media_type.startswith("image/"):
        return types.ImageContent(data=data, mime_type=part.media_type)
    if part.media_type.startswith("audio/"):
        return types.AudioContent(data=data, mime_type=part.media_type)
    uri = f"attachment:///{quote(part.name, safe='')}"
    blob = types.BlobResourceContents(uri=uri, mime_type=part.media_type, blob=data)
    return types.EmbeddedResource(resource=blob)


# A tool's `sys.exit()` becomes an error result, before it can end the event loop


@contextmanager
def _exit_as_error(name: str) -> Iterator[None]:
    try:
        yield
    except SystemExit as error:  # as argparse and click raise on a bad argument
        logger.error("The tool %s tried to exit.", name, exc_info=error)
        raise ToolError("The tool failed with SystemExit.", "crashed") from error


def _catch_exits(around: Callable[[Call], Any] | None, box: Toolbox) -> Callable[[Call], Any]:
    """Return an `around` that holds the caller's. Only it runs on the tool's own task or thread."""

    def around_call(call: Call) -> Any:
        manager = around(call) if around else nullcontext()
        is_sync_manager = hasattr(manager, "__enter__")
        is_async = hasattr(manager, "__aenter__") or inspect.isawaitable(manager)
        found = box.find(call.name, call.namespace)
        tool_is_async = found is not None and found[1].is_async
        if is_async and (tool_is_async or not is_sync_manager):
            return _enter_async(manager, call.name)
        if is_sync_manager:
            return _enter(manager, call.name)
        return manager  # which `ainvoke` will refuse

    return around_call


@contextmanager
def _enter(manager: Any, name: str) -> Iterator[None]:
    with _exit_as_error(name), manager:
        yield


@asynccontextmanager
async def _enter_async(manager: Any, name: str) -> AsyncIterator[None]:
    with _exit_as_error(name):
        while not hasattr(manager, "__aenter__") and inspect.isawaitable(manager):
            manager = await manager
        async with AsyncExitStack() as stack:
            if hasattr(manager, "__aenter__"):
                await stack.enter_async_context(manager)
            else:
                stack.enter_context(manager)
            yield
