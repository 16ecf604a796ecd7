"""A history of Chat messages, Responses items or both, as items."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import Any

from ..chat.repair import repair_messages
from ..plain import fields, listed_messages, plain
from ..reply import Json
from .history import items_of

_CHAT_PARTS = ("text", "image_url", "file", "input_audio")
_ITEM = "responses item"


def as_items(history: Iterable[Any]) -> list[Json]:
    entries = listed_messages(history)
    for position, entry in enumerate(map(fields, entries)):
        if not (entry.get("type") or entry.get("role") or entry.keys() == {"id"}):
            raise ValueError(
                f"messages[{position}] has neither a type nor a role: {entries[position]!r:.120}. "
                "Remove it."
            )
    if not any(_is_only_for_chat(fields(entry)) for entry in entries):
        return [_copy(entry) for entry in entries]
    # Items pass through the pairing in a wrapper, so that they keep their places.
    wrapped = [{"role": _ITEM, "item": _copy(e)} if _is_item(fields(e)) else e for e in entries]
    items: list[Json] = []
    for is_item, run in groupby(repair_messages(wrapped), lambda m: m["role"] == _ITEM):
        part = list(run)
        items += [each["item"] for each in part] if is_item else items_of(part)
    return items


def _is_item(entry: Mapping[str, Any]) -> bool:
    if entry.get("role") in ("tool", "function") or entry.get("tool_calls"):
        return False
    return bool(entry.get("type") or entry.get("phase") or not entry.get("role"))


def _is_only_for_chat(entry: Mapping[str, Any]) -> bool:
    if _is_item(entry):
        return False
    content = entry.get("content")
    parts = map(fields, content if isinstance(content, list) else ())
    return (
        entry["role"] in ("tool", "function")
        or entry.keys() - {"role", "content", "status"} != set()
        or not isinstance(content, (str, list))
        or any(part.get("type") in _CHAT_PARTS and part["type"] in part for part in parts)
    )


def _copy(entry: Any) -> Json:
    item: Json = plain(entry)
    if item.get("type") == "function_call_output" and "output" in item:
        item["output"] = plain(fields(entry)["output"], keep_nulls=True)  # the tool's own data
    return item
