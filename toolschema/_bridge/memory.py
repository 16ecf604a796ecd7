"""Remember what the Responses API wants back, and a Chat Completions message has no place for.

Reasoning is kept for as long as the message object that the caller got. It is kept beside that
object and not in it, so nothing that prints, dumps or stores the message can see it, and only a
history that holds the very object gets it back.

A text's phase, commentary or final answer, is found by the text itself, since programs rebuild
messages from their text. Only a digest of the text is kept.

Both go back only to their `author`: the server and the model that wrote them.
"""

from __future__ import annotations

import hashlib
import threading
import weakref
from collections.abc import Iterable
from typing import Any, NamedTuple

from .._wire.plain import fields_of, plain, text_of
from .._wire.reply import Json

# Reasoning


class _Memory(NamedTuple):
    author: object
    snapshot: Json
    """What the message said when the caller got it, which shows whether it has been edited."""
    turn: Json
    """The message with the response's own items, reasoning included."""


_memories: dict[int, _Memory] = {}  # by the `id` of each of a message's anchors


def keep_reasoning(message: Any, author: object, turn: Json) -> None:
    """Have `turn` stand for `message` in later requests to its author, who alone can read it."""
    memory = _Memory(author, _snapshot_of(message), turn)
    for anchor in _anchors_of(message):
        _memories[id(anchor)] = memory
        # The entry goes when its anchor does, before another object can have the same `id`.
        weakref.finalize(anchor, _memories.pop, id(anchor), None)


def restore_reasoning(messages: Iterable[Any], author: object) -> list[Any]:
    """Return the history, with the remembered turn in place of each message that is unedited."""
    history = []
    restored: set[int] = set()  # the API refuses an item that is sent twice
    for message in messages:
        memory = _find_memory(message, author)
        if memory is None or id(memory.turn) in restored:
            history.append(message)
        else:
            history.append(memory.turn)
            restored.add(id(memory.turn))
    return history


def _find_memory(message: Any, author: object) -> _Memory | None:
    for anchor in _anchors_of(message):
        if memory := _memories.get(id(anchor)):
            is_unedited = memory.snapshot == _snapshot_of(message)
            return memory if memory.author == author and is_unedited else None
    return None


def _anchors_of(message: Any) -> list[set[str]]:
    """Return the objects by whose identity a message is recognised in a later history.

    A program may keep the SDK's message, or only its calls:

        history.append(message)
        history.append({"role": "assistant", "tool_calls": message.tool_calls})

    So the message and its first call each have an anchor. It is the object's own set of field
    names, which lives as long as the object and, unlike it on pydantic 1, takes a weak reference.
    """
    fields = fields_of(message)
    owners = [message]
    calls = fields.get("tool_calls")
    if calls and isinstance(calls, (list, tuple)):
        owners.append(calls[0])
    owners.append(fields.get("function_call"))
    anchors = [getattr(owner, "model_fields_set", None) for owner in owners]
    return [anchor for anchor in anchors if anchor is not None]


def _snapshot_of(message: Any) -> Json:
    fields = fields_of(message)
    keys = ("role", "content", "refusal", "function_call", "tool_calls")
    return {key: plain(fields[key]) for key in keys if fields.get(key)}


# Phases

_MAX_PHASES = 10_000

_phases: dict[bytes, str] = {}  # the one that was used longest ago is first
_lock = threading.Lock()


def keep_phase(author: object, text: str | None, phase: str | None) -> None:
    if not (text and phase):
        return
    key = _digest_of(author, text)
    with _lock:
        _phases.pop(key, None)
        _phases[key] = phase
        if len(_phases) > _MAX_PHASES:
            del _phases[next(iter(_phases))]


def restore_phases(author: object, history: list[Json]) -> None:
    """Give each of the assistant's messages the phase that its text had, in place."""
    for message in history:
        if message["role"] != "assistant":
            continue
        text = text_of(message.get("content"))
        if text and (phase := _phases.get(_digest_of(author, text))):
            message.setdefault("phase", phase)
            keep_phase(author, text, phase)  # it is still in use


def _digest_of(author: object, text: str) -> bytes:
    return hashlib.sha256(ascii((author, text.strip())).encode()).digest()
