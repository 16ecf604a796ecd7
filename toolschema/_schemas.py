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
    """Return one tool's definition, as the JSON that a request carries.

    Args:
        fn: A function, a method or a pydantic model. It need not be marked with `@tool`.
        api: Whose form to write: "chat", "responses", "anthropic" or "realtime".
        strict: False gives the natural schema, for a host that has no strict mode.
            Otherwise the tool's own setting holds.

    Returns:
        A new dict, which is yours to change.

    Raises:
        DefinitionError: `fn` cannot be a tool. The message lists every reason.
        ValueError: `api` is not one of those above.

    Example:
        >>> import json
        >>> from toolschema import schema
        >>> def weather(city: str):
        ...     '''Get the weather.
        ...
        ...     Args:
        ...         city: Such as Paris.
        ...     '''
        >>> print(json.dumps(schema(weather), indent=2))
        {
          "type": "function",
          "function": {
            "name": "weather",
            "description": "Get the weather.",
            "parameters": {
              "type": "object",
              "properties": {
                "city": {
                  "type": "string",
                  "description": "Such as Paris."
                }
              },
              "required": [
                "city"
              ],
              "additionalProperties": false
            },
            "strict": true
          }
        }
    """
    return _write_definitions([tool_of(fn)], api, strict)[0]


def schemas(
    tools: Tools | None = None, *, api: Api = "chat", strict: bool | None = None
) -> list[Any]:
    """Return the definitions of several tools, to pass as a request's `tools`.

    Args:
        tools: Functions, models, namespaces, and objects or modules with `@tool` members, or a
            mapping of names to functions. The default is every module-level `@tool` so far.
        api: Whose form to write: "chat", "responses", "anthropic" or "realtime".
        strict: False gives every tool its natural schema, for a host that has no strict mode.
            Otherwise each tool's own setting holds.

    Returns:
        A new list of dicts, which is yours to change.

    Raises:
        DefinitionError: Something cannot be a tool, two tools have one name, or there are more
            than a request takes.
        TypeError: `tools` is not a collection, as with one function and no brackets.
        ValueError: `api` is not one of those above.

    Example:
        >>> from toolschema import schemas
        >>> def weather(city: str):
        ...     '''Get the weather.'''
        >>> def add(a: int, b: int):
        ...     '''Add two numbers.'''
        >>> [each["function"]["name"] for each in schemas([weather, add])]
        ['weather', 'add']
        >>> [each["name"] for each in schemas([weather, add], api="responses")]
        ['weather', 'add']
    """
    return _write_definitions(Toolbox(tools).tools(), api, strict)


def tool_choice(fn: Callable[..., Any], *, api: Api = "chat") -> Any:
    """Return the `tool_choice` of a request that must call this tool.

    Args:
        fn: The tool. It must be among the request's `tools` too.
        api: Whose form to write: "chat", "responses", "anthropic" or "realtime".

    Returns:
        A new dict that names the tool.

    Raises:
        DefinitionError: `fn` cannot be a tool.
        ValueError: `api` is not one of those above.

    Example:
        >>> from toolschema import tool_choice
        >>> def weather(city: str):
        ...     '''Get the weather.'''
        >>> tool_choice(weather)
        {'type': 'function', 'function': {'name': 'weather'}}
        >>> tool_choice(weather, api="responses")
        {'type': 'function', 'name': 'weather'}
    """
    from ._wire import dialect

    return dialect(api).choice(tool_of(fn))


def _write_definitions(tools: list[Tool], api: Api, strict: bool | None) -> list[Any]:
    from ._wire import dialect
    from ._wire.definitions import with_strictness

    return dialect(api).definitions([with_strictness(tool, strict) for tool in tools])
