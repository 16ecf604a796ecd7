"""`repair`: make a stored history sendable again. It runs with no dependency installed."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from ._wire.chat.repair import repair_messages
from ._wire.responses.repair import repair_items
from ._wire.translation.request import convert_mixed_history


def repair(messages: Iterable[Any], *, api: Literal["chat", "responses"] = "chat") -> list[Any]:
    """Return a copy of a history that the API accepts.

    Legacy `function_call` turns become `tool_calls`, and each result is put after its call. A call
    with no result gets one that says its outcome is unknown. What is dropped or filled in is
    logged as a warning to the "toolschema" logger.

    Args:
        messages: The history, as dicts or the SDK's objects. It is not changed.
        api: Where it will be sent. "responses" takes a history of either API, or a mix of both.

    Returns:
        Plain dicts: messages for "chat", and input items for "responses".

    Raises:
        TypeError: If `messages` is a string or one message, and not a list.
        ValueError: If an entry is not a message or an item, or `api` is unknown.

    Example:
        >>> from toolschema import repair
        >>> stored = [
        ...     {"role": "assistant", "function_call": {"name": "now", "arguments": "{}"}},
        ...     {"role": "function", "name": "now", "content": "09:30"},
        ... ]
        >>> turn, result = repair(stored)
        >>> turn["tool_calls"][0]["function"]
        {'name': 'now', 'arguments': '{}'}
        >>> result["role"], result["tool_call_id"] == turn["tool_calls"][0]["id"]
        ('tool', True)
    """
    if api == "chat":
        return repair_messages(messages)
    if api == "responses":
        return repair_items(convert_mixed_history(messages))
    raise ValueError(f"api must be 'chat' or 'responses', not {api!r}.")
