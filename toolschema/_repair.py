"""`repair`, which needs no dependency."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, Literal

from ._wire.chat.repair import repair_messages
from ._wire.responses.repair import mended
from ._wire.translation.request import as_items


def repair(messages: Iterable[Any], *, api: Literal["chat", "responses"] = "chat") -> list[Any]:
    """Return a sendable copy of a history: legacy turns converted, calls and results paired.

    With `api="responses"` it returns items, from a history of either API or of both.
    """
    if api == "chat":
        return repair_messages(messages)
    if api == "responses":
        return mended(as_items(messages))
    raise ValueError(f"api must be 'chat' or 'responses', not {api!r}.")
