"""Tools as the JSON that a request carries.

The APIs are loaded by the first call, since a module that defines tools often imports these too.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ._define.cache import tool_of
from ._define.toolbox import Toolbox, Tools

if TYPE_CHECKING:
    from ._define.tool import Tool
    from ._wire import Api


def schema(fn: Callable[..., Any], *, api: Api = "chat", strict: bool | None = None) -> Any:
    """Return one tool's definition as a fresh dict. `strict` is as for `schemas`."""
    return _definitions([tool_of(fn)], api, strict)[0]


def schemas(
    tools: Tools | None = None, *, api: Api = "chat", strict: bool | None = None
) -> list[Any]:
    """Return the definitions of `tools`, or of every module-level `@tool` imported so far.

    Args:
        strict: False gives every tool its natural schema, for a host that has no strict mode.
            Otherwise each tool's own setting holds.
    """
    return _definitions(Toolbox(tools).tools(), api, strict)


def tool_choice(fn: Callable[..., Any], *, api: Api = "chat") -> Any:
    """Return the `tool_choice` value that forces a call to this tool."""
    from ._wire import dialect

    return dialect(api).choice(tool_of(fn))


def _definitions(tools: list[Tool], api: Api, strict: bool | None) -> list[Any]:
    from ._wire import dialect
    from ._wire.definitions import with_strictness

    return dialect(api).definitions([with_strictness(tool, strict) for tool in tools])
