"""Keeps a reply's items, reasoning included, for exactly as long as its message object lives.

They are kept beside the object and not in it, so nothing that prints, dumps or stores a message
can see them. They are found by the object's identity, so only a history that holds it gets them.
"""

from __future__ import annotations

import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._wire.plain import plain

Json = dict[str, Any]


class _Kept(NamedTuple):
    model: Any
    seen: Json
    """The message as the caller got it, which shows whether it has been edited."""
    turn: Json


_kept: dict[int, _Kept] = {}


def _anchor(message: Any) -> Any:
    # Every message has a set of its own, and on pydantic 1 only that takes a weak reference.
    return getattr(message, "model_fields_set", None)


def keep(message: Any, model: Any, turn: Json) -> None:
    """Have `turn` stand for `message` in later requests to the same model."""
    anchor = _anchor(message)
    _kept[id(anchor)] = _Kept(model, plain(message), turn)
    weakref.finalize(anchor, _kept.pop, id(anchor), None)


def restored(messages: Iterable[Any], model: Any) -> Iterator[Any]:
    used = set()  # the API refuses an item that is sent twice
    for message in messages:
        key = id(_anchor(message))
        kept = None if key in used else _kept.get(key)
        used.add(key)
        is_intact = kept and kept.model == model and kept.seen == plain(message)
        yield kept.turn if kept and is_intact else message
