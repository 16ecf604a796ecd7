"""Call a server's tool, and be truthful about whether it ran."""

from __future__ import annotations

import asyncio
import logging
from typing import Any

from mcp import Client, ConnectionClosedError, MCPError, RequestTimeoutError, types
from mcp.client import ClientRequestContext
from pydantic import TypeAdapter

from .._errors import ToolError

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
        return await _exchange(client, session, name, arguments)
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


async def _exchange(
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
            input_responses=await _answers(session, question),
            request_state=question.request_state,
        )
    raise ToolError(f"The MCP server kept asking for more input. {_MAY_HAVE_RUN}")


async def _answers(session: Any, question: types.InputRequiredResult) -> dict[str, Any] | None:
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
