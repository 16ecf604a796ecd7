"""A server that writes JSON-RPC by hand, and so can send what the SDK's server would not."""

import json
import sys

OBJECT = {"type": "object"}
TOOLS = [
    {"name": "good", "inputSchema": {**OBJECT, "properties": {"n": {"type": "integer"}}}},
    {"name": "empty", "inputSchema": {}},
    {"name": "bare", "description": 5},
    {"name": "odd_output", "inputSchema": OBJECT, "outputSchema": "none"},
    {"name": "garbled", "inputSchema": OBJECT},
    {"name": "dies", "inputSchema": OBJECT},
    {"name": "list", "inputSchema": {"type": "array"}},
    {"name": "text", "inputSchema": "none"},
    {"name": "junk", "inputSchema": {**OBJECT, "properties": ["a"], "$schema": "urn:what"}},
    {"inputSchema": OBJECT},
    None,
]


def answer(method, params):
    if method == "initialize":
        about = {"name": "raw", "version": "1"}
        return {"protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": about}
    if method == "tools/list" and not params.get("cursor"):
        return {"tools": TOOLS[:1], "nextCursor": "2"}
    if method == "tools/list":
        return {"tools": TOOLS[1:]}
    if method != "tools/call":
        return None
    if params["name"] == "dies":
        sys.exit()
    if params["name"] == "garbled":
        return {"content": "Done."}
    return {"content": [{"type": "text", "text": f"{params['name']} ran"}]}


for line in sys.stdin:
    request = json.loads(line)
    if "id" in request:
        result = answer(request["method"], request.get("params") or {})
        body = {"result": result} if result else {"error": {"code": -32601, "message": "No."}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **body}), flush=True)
