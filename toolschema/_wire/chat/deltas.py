"""Add up the deltas of a streamed message, whatever fields a provider has put in them.

    {"content": "He"}, {"content": "llo"}                                  text is joined
    {"role": "assistant"}, {"role": "assistant"}                           a label is replaced
    {"blocks": [{"thinking": "H"}]}, {"blocks": [{"thinking": "m"}]}       a block is continued

Call `merge_delta` for each delta, and `join_pieces` to get plain JSON.
"""

from __future__ import annotations

from typing import Any

from ..reply import Json

# Servers may repeat these whole in every delta. All other text arrives in pieces.
_LABELS = frozenset({"role", "id", "type", "name", "format", "thought_signature", "channel"})
# A list item with one of these is a block of text or reasoning, which later items continue.
_TEXT_KEYS = ("text", "thinking", "summary")


class _Pieces(list[str]):
    """Text that is joined once at the end, which keeps assembly linear."""


def merge_delta(total: Json, delta: Json) -> None:
    """Add a delta to the total of those before it."""
    for key, value in delta.items():
        earlier = total.get(key)
        if isinstance(value, str) and type(earlier) is list:  # text, after blocks of reasoning
            _merge_blocks(earlier, _as_blocks(value))
        elif isinstance(value, str) and key not in _LABELS:
            if not isinstance(earlier, _Pieces):
                total[key] = _Pieces()
            is_repeat = key == "signature" and value == "".join(total[key])
            if not is_repeat:
                total[key].append(value)
        elif isinstance(value, dict):
            if not isinstance(earlier, dict):
                total[key] = {}
            merge_delta(total[key], value)
        elif isinstance(value, list):
            if type(earlier) is not list:  # any text so far becomes the first block
                total[key] = []
                _merge_blocks(total[key], _as_blocks(join_pieces(earlier)))
            _merge_blocks(total[key], value)
        elif value != "" or earlier is None:
            total[key] = value


def join_pieces(value: Any) -> Any:
    """Return a copy of what `merge_delta` has gathered, with each text in one piece."""
    if isinstance(value, _Pieces):
        return "".join(value)
    if isinstance(value, dict):
        return {key: join_pieces(item) for key, item in value.items()}
    if isinstance(value, list):
        return [join_pieces(item) for item in value]
    return value


def _as_blocks(text: Any) -> list[Json]:
    return [{"type": "text", "text": text}] if text and isinstance(text, str) else []


def _merge_blocks(blocks: list[Any], items: list[Any]) -> None:
    """Add each item of a delta's list to the block that it continues, or as a new block."""
    for position, item in enumerate(items):
        if not isinstance(item, dict):
            blocks.append(item)
            continue
        if "index" in item:  # such blocks may be streamed side by side
            block = _find_block(blocks, item)
        elif position == 0:  # the others follow one another
            block = _find_block(blocks[-1:], item)
        else:
            block = None

        if block is None or not _is_continued_by(block, item):
            block = {}
            blocks.append(block)
        elif item.get("signature") and item.get("thinking") == join_pieces(
            block.get("thinking", "")
        ):
            item = {**item, "thinking": ""}  # LiteLLM says it all again with the signature
        merge_delta(block, item)


def _find_block(blocks: list[Any], item: Json) -> Json | None:
    """Return the last block whose index, type and id do not contradict the item's."""
    for block in reversed(blocks):
        if isinstance(block, dict):
            shared = block.keys() & item.keys() & {"index", "type", "id"}
            if all(block[key] == item[key] for key in shared):
                return block
    return None


def _is_continued_by(block: Json, item: Json) -> bool:
    if "data" in item:  # encrypted, and so sent whole, unless an id ties its pieces together
        return bool(item.get("id")) and join_pieces(block.get("data")) != item["data"]
    if any(item.get(key) for key in _TEXT_KEYS):
        return not join_pieces(block.get("signature"))  # a signature closes its block
    return any(key in item for key in ("index", "signature", *_TEXT_KEYS))
