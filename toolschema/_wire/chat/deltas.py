"""Add up a message's deltas, whatever fields a provider has put in them."""

from __future__ import annotations

from typing import Any

from ..reply import Json

# Servers may repeat these whole in every delta. All other text arrives in pieces.
_WHOLE = frozenset({"role", "id", "type", "name", "format", "thought_signature", "channel"})
# A list item with one of these is a block of text or reasoning, which later items continue.
_PROSE = ("text", "thinking", "summary")


class _Pieces(list[str]):
    """Text that is joined once at the end, which keeps assembly linear."""


def merge(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        held = whole.get(key)
        if isinstance(value, str) and type(held) is list:  # text, after blocks of reasoning
            _extend(held, _as_parts(value))
        elif isinstance(value, str) and key not in _WHOLE:
            if not isinstance(held, _Pieces):
                held = whole[key] = _Pieces()
            if not (key == "signature" and value == "".join(held)):
                held.append(value)
        elif isinstance(value, dict):
            if not isinstance(held, dict):
                held = whole[key] = {}
            merge(held, value)
        elif isinstance(value, list):
            if type(held) is not list:
                text, held = joined(held), []
                whole[key] = held
                _extend(held, _as_parts(text))
            _extend(held, value)
        elif value != "" or held is None:
            whole[key] = value


def _as_parts(text: Any) -> list[Json]:
    return [{"type": "text", "text": text}] if text and isinstance(text, str) else []


def _extend(held: list[Any], items: list[Any]) -> None:
    for position, item in enumerate(items):
        if not isinstance(item, dict):
            held.append(item)
            continue
        # Blocks with an index may be streamed side by side. The others follow one another.
        earlier = held if "index" in item else held[-1:] if position == 0 else []
        block = next((b for b in reversed(earlier) if _is_same_block(b, item)), None)
        if block is None or not _continues(block, item):
            held.append(block := {})
        elif item.get("signature") and item.get("thinking") == joined(block.get("thinking", "")):
            item = {**item, "thinking": ""}  # LiteLLM says it all again with the signature
        merge(block, item)


def _is_same_block(block: Any, item: Json) -> bool:
    return isinstance(block, dict) and all(
        block[key] == item[key] for key in ("index", "type", "id") if key in block and key in item
    )


def _continues(block: Json, item: Json) -> bool:
    if "data" in item:  # encrypted, and so sent whole, unless an id ties its pieces together
        return bool(item.get("id")) and joined(block.get("data")) != item["data"]
    if any(item.get(key) for key in _PROSE):
        return not joined(block.get("signature"))  # a signature closes its block
    return not item.keys().isdisjoint(("index", "signature", *_PROSE))


def joined(value: Any) -> Any:
    if isinstance(value, _Pieces):
        return "".join(value)
    if isinstance(value, dict):
        return {key: joined(item) for key, item in value.items()}
    return [joined(item) for item in value] if isinstance(value, list) else value
