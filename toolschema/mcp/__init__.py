"""An MCP server's tools as ours, and ours as an MCP server. It needs the extra `[mcp]`."""

try:
    from mcp import Client as _  # noqa: F401 - releases before 2.0 lack it
except ImportError as error:
    raise ImportError(
        "toolschema.mcp needs the official MCP SDK, which needs Python 3.11 or later. "
        "Install toolschema-openai with its [mcp] extra, or run: pip install 'mcp>=2.4,<3'",
        name="mcp",
    ) from error

from ._client import tools
from ._server import server

__all__ = ["server", "tools"]
