"""Remembers which of a model's texts were commentary and which were final answers.

The Responses API wants that `phase` back, and a Chat Completions message has no place for it.
Programs rebuild messages from their text, so it is found by the text, of which a digest is kept.
"""

from __future__ import annotations

import hashlib
import threading
from typing import Any

from .._wire.plain import text_of

_MOST_KEPT = 10_000

_phases: dict[bytes, str] = {}  # the one that was used longest ago is first
_lock = threading.Lock()


def keep(author: object, text: str | None, phase: str | None) -> None:
    if not (text and phase):
        return
    key = _key(author, text)
    with _lock:
        _phases.pop(key, None)
        _phases[key] = phase
        if len(_phases) > _MOST_KEPT:
            del _phases[next(iter(_phases))]


def restore(author: object, history: list[dict[str, Any]]) -> None:
    for message in history:
        text = text_of(message.get("content")) if message["role"] == "assistant" else None
        if text and (phase := _phases.get(_key(author, text))):
            message.setdefault("phase", phase)
            keep(author, text, phase)


def _key(author: object, text: str) -> bytes:
    return hashlib.sha256(ascii((author, text.strip())).encode()).digest()
