"""Call an MCP server's tool and read its result. A failure says whether the tool may have run."""

from __future__ import annotations

import asyncio
import base64
import json
import logging
from typing import Any
from urllib.parse import unquote

from mcp import Client, ConnectionClosedError, MCPError, RequestTimeoutError, types
from mcp.client import ClientRequestContext
from pydantic import TypeAdapter

from .._errors import ToolError
from .._files import File

logger = logging.getLogger("toolschema")

_MAY_HAVE_RUN = "The action may have been carried out, so check before you call again."
_POLL_SECONDS = 0.25
_REPLY: TypeAdapter[Any] = TypeAdapter(dict[str, Any])


async def call_tool(client: Client, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
    """Return the server's result, or raise a `ToolError`."""
    try:
        session = client.session
    except RuntimeError:
        raise ToolError("The call did not run, because the MCP client is closed.") from None
    try:
        if client.extensions:  # only `call_tool` can finish the results that they claim
            return await client.call_tool(name, arguments)
        return await _send_call(client, session, name, arguments)
    except RequestTimeoutError as error:
        text = f"The MCP server did not answer in time. {_MAY_HAVE_RUN}"
        raise ToolError(text, "timeout") from error
    except ConnectionClosedError as error:
        raise ToolError(f"The connection to the MCP server closed. {_MAY_HAVE_RUN}") from error
    except MCPError as error:
        raise ToolError(f"The MCP server answered: {error}") from error
    except ToolError:
        raise
    except Exception as error:
        logger.exception("The MCP server's answer for %r could not be read.", name)
        raise ToolError(f"The MCP server's answer could not be read. {_MAY_HAVE_RUN}") from error


async def _send_call(
    client: Client, session: Any, name: str, arguments: dict[str, Any]
) -> types.CallToolResult:
    """Like `client.call_tool`, which throws away a result that misses the tool's `outputSchema`."""
    params = types.CallToolRequestParams(name=name, arguments=arguments)
    for _ in range(client.input_required_max_rounds + 1):
        try:
            reply = await session.send_request(types.CallToolRequest(params=params), _REPLY)
        except MCPError as error:
            if error.code != types.HEADER_MISMATCH:
                raise
            # It has not run. The SDK reads the list again to learn which headers it needs.
            return await client.call_tool(name, arguments)
        if reply.get("resultType") != "input_required":
            return types.CallToolResult.model_validate(reply, by_name=False)
        question = types.InputRequiredResult.model_validate(reply, by_name=False)
        params = types.CallToolRequestParams(
            name=name,
            arguments=arguments,
            input_responses=await _answer_questions(session, question),
            request_state=question.request_state,
        )
    raise ToolError(f"The MCP server kept asking for more input. {_MAY_HAVE_RUN}")


async def _answer_questions(
    session: Any, question: types.InputRequiredResult
) -> dict[str, Any] | None:
    """Have the client's callbacks answer what the server asks before it goes on."""
    if not question.input_requests:  # it only wants to be asked again
        await asyncio.sleep(_POLL_SECONDS)
        return None
    answers = {}
    for key, request in question.input_requests.items():
        meta = request.params.meta if request.params else None
        context = ClientRequestContext(session=session, request_id=key, meta=meta)
        answer = await session.dispatch_input_request(context, request)
        if isinstance(answer, types.ErrorData):
            raise ToolError(f"The MCP server asked for input, and got none: {answer.message}")
        answers[key] = answer
    return answers


# Reading the result


def value_of(result: types.CallToolResult) -> Any:
    """Return a server's text, data and files as a tool's value, or raise its error."""
    pieces = [_read_block(block) for block in result.content]
    text = "\n".join(piece for piece in pieces if isinstance(piece, str))
    files = [piece for piece in pieces if isinstance(piece, File)]
    data = result.structured_content
    if result.is_error:
        if not text:
            text = "The tool failed." if data is None else json.dumps(data)
        for file in files:
            text += f"\n[{file.name} was not sent]"
        raise ToolError(text)

    values: list[Any] = []
    if text:
        values.append(text)
    # Structured content is meant to repeat the text, but some servers only announce it there.
    if data is not None and not _is_repeated_in(data, pieces):
        values.append(data)
    values += files
    if not values:
        return ""
    return values[0] if len(values) == 1 else values


def _is_repeated_in(data: Any, pieces: list[str | File]) -> bool:
    """Whether the text blocks already say all that the structured content does."""
    # The SDK sends `[1, 2]` as the data `{"result": [1, 2]}`, with the blocks "1" and "2".
    is_wrapped = isinstance(data, dict) and list(data) == ["result"]
    inner = data["result"] if is_wrapped else data
    has_block_per_item = isinstance(inner, list) and 0 < len(inner) == len(pieces)
    if has_block_per_item and all(map(_is_text_of, pieces, inner)):
        return True
    return any(_is_text_of(piece, data) or _is_text_of(piece, inner) for piece in pieces)


def _is_text_of(piece: str | File, data: Any) -> bool:
    try:
        return isinstance(piece, str) and bool(piece == data or json.loads(piece) == data)
    except (ValueError, RecursionError):
        return False


def _read_block(block: Any) -> str | File:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, (types.ImageContent, types.AudioContent)):
        return _decode_file(block.data, None, block.mime_type)
    if not isinstance(block, types.EmbeddedResource):  # a link, which is never followed
        return str(block.model_dump_json(by_alias=True, exclude_none=True))
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"{resource.uri}:\n{resource.text}"
    name = unquote(str(resource.uri).rpartition("/")[2])
    return _decode_file(resource.blob, name, resource.mime_type)


def _decode_file(encoded: str, name: str | None, media_type: str | None) -> str | File:
    """A broken attachment does not undo the action, so the rest of the result still goes out."""
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return f"[{name or media_type} was not sent, as it is not valid base64]"
    if not data:
        return f"[{name or media_type} was not sent, as it is empty]"
    return File(data, name=name, media_type=media_type)
