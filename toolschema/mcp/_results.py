"""What an MCP server answered, as a tool's value."""

from __future__ import annotations

import base64
import json
from typing import Any
from urllib.parse import unquote

from mcp import types

from .._errors import ToolError
from .._files import File


def value_of(result: types.CallToolResult) -> Any:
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
    # The SDK wraps what is not an object, and writes a list as one block for each item.
    inner = data["result"] if isinstance(data, dict) and list(data) == ["result"] else data
    if isinstance(inner, list) and 0 < len(inner) == len(pieces) and all(map(_says, pieces, inner)):
        return True
    return any(_says(piece, data) or _says(piece, inner) for piece in pieces)


def _says(piece: str | File, data: Any) -> bool:
    try:
        return isinstance(piece, str) and bool(piece == data or json.loads(piece) == data)
    except (ValueError, RecursionError):
        return False


def _piece(block: Any) -> str | File:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, (types.ImageContent, types.AudioContent)):
        return _file(block.data, None, block.mime_type)
    if not isinstance(block, types.EmbeddedResource):  # a link, which is never followed
        return str(block.model_dump_json(by_alias=True, exclude_none=True))
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"{resource.uri}:\n{resource.text}"
    name = unquote(str(resource.uri).rpartition("/")[2])
    return _file(resource.blob, name, resource.mime_type)


def _file(encoded: str, name: str | None, media_type: str | None) -> str | File:
    """A broken attachment does not undo the action, so the rest of the result still goes out."""
    try:
        data = base64.b64decode(encoded)
    except ValueError:
        return f"[{name or media_type} was not sent, as it is not valid base64]"
    if not data:
        return f"[{name or media_type} was not sent, as it is empty]"
    return File(data, name=name, media_type=media_type)
