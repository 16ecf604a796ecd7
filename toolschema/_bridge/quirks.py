"""Puts the mending of other servers' quirks around the core, which expects OpenAI's shapes.

The code that mends is `dispatch`'s and `repair`'s. A plain history or reply does not load it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from .._limits import NAME, sendable_text
from . import core
from .core import fields


class Readers:
    """All that is done to one reply or one stream, in order."""

    def __init__(self, asked: dict[str, Any], sent: dict[str, Any]) -> None:
        self._readers = core.readers_for(asked, sent)
        self._stop = next((r for r in self._readers if isinstance(r, core.StopReader)), None)
        self.is_legacy = any(isinstance(reader, core.LegacyReader) for reader in self._readers)
        if self.is_legacy:
            self._readers.insert(-1, _Mender())

    def __bool__(self) -> bool:
        return bool(self._readers)

    @property
    def has_stopped(self) -> bool:
        return self._stop is not None and self._stop.has_stopped

    def whole(self, reply: Any) -> Any:
        for reader in self._readers:
            reply = reader.whole(reply)
        return reply

    def add(self, chunk: Any) -> list[Any]:
        chunks = [chunk]
        for reader in self._readers:
            chunks = _add_each(reader, chunks)
        return chunks

    def rest(self) -> list[Any]:
        chunks: list[Any] = []
        for reader in self._readers:
            chunks = _add_each(reader, chunks) + reader.rest()
        return chunks


NewReaders = Callable[[], Readers]
"""A response's body can be read more than once, and each reading needs readers of its own."""


def _add_each(reader: Any, chunks: list[Any]) -> list[Any]:
    return [ready for chunk in chunks for ready in reader.add(chunk)]


class _Mender:
    """Leaves the core with the one call that the model meant."""

    def __init__(self) -> None:
        self._chunks: Any = None

    def whole(self, reply: Any) -> Any:
        if all(map(_is_plain_choice, core.choices_of(reply))) and len(core.choices_of(reply)) < 2:
            return reply
        from .mending import mend_reply

        return mend_reply(reply)

    def add(self, chunk: Any) -> list[Any]:
        from .mending import ChunkMender

        self._chunks = self._chunks or ChunkMender()
        return list(self._chunks.add(chunk))

    def rest(self) -> list[Any]:
        return list(self._chunks.rest()) if self._chunks else []


def convert(new_readers: NewReaders, outcome: Any) -> Any:
    """Convert a completion or a stream, now or once it has been awaited."""
    readers = new_readers()
    if inspect.isawaitable(outcome):
        return core.when_ready(outcome, partial(convert, new_readers))
    if "choices" in fields(outcome):
        return readers.whole(outcome)
    if is_stream(outcome):
        return core.Converted(outcome, readers)
    if readers.is_legacy:
        raise TypeError(
            f"bridge expected a completion or a stream, but got {type(outcome).__name__}."
        )
    return outcome


def is_stream(outcome: Any) -> bool:
    return hasattr(outcome, "__aiter__") or hasattr(outcome, "__next__")


def is_raw(outcome: Any) -> bool:
    """Whether this is from the SDK's `with_raw_response` or `with_streaming_response`."""
    is_manager = hasattr(outcome, "__enter__") or hasattr(outcome, "__aenter__")
    return hasattr(outcome, "http_response") or (is_manager and not is_stream(outcome))


def mend_history(messages: Any) -> list[Any]:
    """Return a history that the core can take."""
    if isinstance(messages, list) and all(map(_is_plain_message, messages)):
        return messages
    from .._wire.chat.repair import mend_messages
    from .mending import restore_attached

    # Arguments stay as they were: some legacy programs asked for Python literals.
    return restore_attached(mend_messages(messages, mends_text=False))


def _is_plain_message(message: Any) -> bool:
    data = core.given(fields(message))
    role, content = data.get("role"), data.get("content")
    if type(role) is not str or role == "tool" or data.keys() & {"tool_calls", "tool_call_id"}:
        return False
    if "function_call" in data:
        is_text = content is None or _is_sendable(content)
        return is_text and _is_plain_function(data["function_call"])
    return _is_sendable(content) and (role != "function" or _is_name(data.get("name")))


def _is_plain_choice(choice: Any) -> bool:
    message, finish = core.part_of(choice, "message"), fields(choice).get("finish_reason")
    calls = message.get("tool_calls") or []
    if message.get("function_call") is not None or not isinstance(calls, list) or len(calls) > 1:
        return False
    for call in map(fields, calls):
        function = fields(call.get("function"))
        has_more = call.keys() - {"id", "type", "function"} or len(str(call.get("id"))) > 64
        if has_more or finish not in ("tool_calls", "stop") or not _is_plain_function(function):
            return False
        if function["name"].startswith("multi_tool_use") or function["arguments"][:1] != "{":
            return False
    return True


def _is_plain_function(function: Any) -> bool:
    data = fields(function)
    has_no_more = data.keys() == {"name", "arguments"}
    return has_no_more and _is_name(data["name"]) and _is_sendable(data["arguments"])


def _is_name(name: Any) -> bool:
    return isinstance(name, str) and NAME.fullmatch(name) is not None


def _is_sendable(text: Any) -> bool:
    return isinstance(text, str) and sendable_text(text) == text
