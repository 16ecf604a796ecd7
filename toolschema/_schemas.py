"""Tools as the JSON that a request carries."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ._define.cache import tool_of
from ._define.toolbox import Toolbox, Tools
from ._wire import Api, dialect


def schema(fn: Callable[..., Any], *, api: Api = "chat") -> Any:
    """Return one tool's definition as a fresh dict."""
    return dialect(api).definitions([tool_of(fn)])[0]


def schemas(tools: Tools | None = None, *, api: Api = "chat") -> list[Any]:
    """Return the definitions of `tools`, or of every module-level `@tool` imported so far."""
    return dialect(api).definitions(Toolbox(tools).tools())


def tool_choice(fn: Callable[..., Any], *, api: Api = "chat") -> Any:
    """Return the `tool_choice` value that forces a call to this tool."""
    return dialect(api).choice(tool_of(fn))
