"""Keeps a reply's items, reasoning included, for exactly as long as its message's objects live.

They are kept beside the objects and not in them, so nothing that prints, dumps or stores a message
can see them. They are found by an object's identity, so only a history that holds it gets them.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._wire.plain import fields, plain
from .._wire.reply import Json


class _Kept(NamedTuple):
    author: object
    said: Json
    """What the message said when the caller got it, which shows whether it has been edited."""
    turn: Json


_kept: dict[int, _Kept] = {}


def keep(message: Any, author: object, turn: Json) -> None:
    """Have `turn` stand for `message` in later requests to its author, who alone can read it."""
    kept = _Kept(author, _said(message), turn)
    for anchor in _anchors(message):
        _kept[id(anchor)] = kept
        weakref.finalize(anchor, _kept.pop, id(anchor), None)


def restored(messages: Iterable[Any], author: object) -> Iterator[Any]:
    used: dict[int, _Kept] = {}  # the API refuses an item that is sent twice
    for message in messages:
        kept = next(filter(None, (_kept.get(id(anchor)) for anchor in _anchors(message))), None)
        if kept and id(kept) not in used and (kept.author, kept.said) == (author, _said(message)):
            used[id(kept)] = kept
            yield kept.turn
        else:
            yield message


def _anchors(message: Any) -> list[set[str]]:
    """A history may hold the message itself, or a dict that was built around its calls."""
    calls = fields(message).get("tool_calls")
    first = calls[0] if calls and isinstance(calls, (list, tuple)) else None
    # On pydantic 1 an object takes no weak reference, but its own set of field names does.
    sets = (
        getattr(each, "model_fields_set", None)
        for each in (message, first, fields(message).get("function_call"))
    )
    return [each for each in sets if each is not None]


def _said(message: Any) -> Json:
    keys = ("role", "content", "refusal", "function_call", "tool_calls")
    return {key: plain(value) for key in keys if (value := fields(message).get(key))}
