"""A server written on the SDK alone, which lists one awkward tool on each page."""

import asyncio

from mcp import MCPError, types
from mcp.server import Server
from mcp.server.stdio import stdio_server

OBJECT = {"type": "object"}
SCHEMAS = {
    "files.read": {
        **OBJECT,
        "properties": {"from": {"$ref": "#/$defs/n"}},
        "$defs": {"n": {"type": "integer"}},
    },
    "files_read": OBJECT,
    "either": {**OBJECT, "anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
    "pair": {
        **OBJECT,
        "$schema": "http://json-schema.org/draft-07/schema#",
        "properties": {"p": {"type": "array", "items": [{"type": "string"}]}},
    },
    "remote": {**OBJECT, "properties": {"x": {"$ref": "other.json"}}},
    **dict.fromkeys(["picture", "data", "fails", "raises", "hangs"], OBJECT),
}


async def list_tools(_, params):
    page = int((params and params.cursor) or 0)
    name = list(SCHEMAS)[page]
    following = str(page + 1) if page + 1 < len(SCHEMAS) else None
    return types.ListToolsResult(
        tools=[types.Tool(name=name, input_schema=SCHEMAS[name])], next_cursor=following
    )


async def call_tool(_, params):
    if params.name == "raises":
        raise MCPError(-32602, "No such row.")
    if params.name == "hangs":
        await asyncio.Event().wait()
    if params.name == "data":
        return types.CallToolResult(content=[], structured_content={"n": 1})
    if params.name == "pair":
        said = [types.TextContent(text=text) for text in params.arguments["p"]]
        return types.CallToolResult(content=said, structured_content={"result": ["a", "b"]})
    content = [types.TextContent(text=f"{params.name} {params.arguments}")]
    if params.name == "picture":
        content.append(types.ImageContent(data="iVBORw0KGgo=", mime_type="image/png"))
    return types.CallToolResult(content=content, is_error=params.name == "fails")


async def main():
    server = Server("sdk", on_list_tools=list_tools, on_call_tool=call_tool)
    async with stdio_server() as (read, write):
        await server.run(read, write, server.create_initialization_options())


asyncio.run(main())
