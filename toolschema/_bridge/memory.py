"""Keeps a reply's items, reasoning included, for exactly as long as its message's objects live.

They are kept beside the objects and not in them, so nothing that prints, dumps or stores a message
can see them. They are found by an object's identity, so only a history that holds it gets them.
"""

from __future__ import annotations

import hashlib
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from .._wire.plain import fields_of, plain, text_of
from .._wire.reply import Json


class _Kept(NamedTuple):
    author: object
    said: Json
    """What the message said when the caller got it, which shows whether it has been edited."""
    turn: Json


_kept: dict[int, _Kept] = {}


def keep_reasoning(message: Any, author: object, turn: Json) -> None:
    """Have `turn` stand for `message` in later requests to its author, who alone can read it."""
    kept = _Kept(author, _said(message), turn)
    for anchor in _anchors(message):
        _kept[id(anchor)] = kept
        weakref.finalize(anchor, _kept.pop, id(anchor), None)


def restore_reasoning(messages: Iterable[Any], author: object) -> Iterator[Any]:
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
    calls = fields_of(message).get("tool_calls")
    first = calls[0] if calls and isinstance(calls, (list, tuple)) else None
    # On pydantic 1 an object takes no weak reference, but its own set of field names does.
    sets = (
        getattr(each, "model_fields_set", None)
        for each in (message, first, fields_of(message).get("function_call"))
    )
    return [each for each in sets if each is not None]


def _said(message: Any) -> Json:
    keys = ("role", "content", "refusal", "function_call", "tool_calls")
    return {key: plain(value) for key in keys if (value := fields_of(message).get(key))}


# Remembers which of a model's texts were commentary and which were final answers.
#
# The Responses API wants that `phase` back, and a Chat Completions message has no place for it.
# Programs rebuild messages from their text, so it is found by the text, of which a digest is kept.

_MOST_KEPT = 10_000

_phases: dict[bytes, str] = {}  # the one that was used longest ago is first
_lock = threading.Lock()


def keep_phase(author: object, text: str | None, phase: str | None) -> None:
    if not (text and phase):
        return
    key = _key(author, text)
    with _lock:
        _phases.pop(key, None)
        _phases[key] = phase
        if len(_phases) > _MOST_KEPT:
            del _phases[next(iter(_phases))]


def restore_phases(author: object, history: list[dict[str, Any]]) -> None:
    for message in history:
        text = text_of(message.get("content")) if message["role"] == "assistant" else None
        if text and (phase := _phases.get(_key(author, text))):
            message.setdefault("phase", phase)
            keep_phase(author, text, phase)


def _key(author: object, text: str) -> bytes:
    return hashlib.sha256(ascii((author, text.strip())).encode()).digest()
