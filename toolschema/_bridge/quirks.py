"""Put the mending of other servers' quirks around the core, which expects OpenAI's shapes.

The code that mends is `dispatch`'s and `repair`'s. A history or a reply that is regular, with
nothing to mend, does not load it.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from .._limits import NAME, sendable_text
from . import core
from .core import fields


def convert_reply(new_readers: NewReaders, outcome: Any) -> Any:
    """Convert a completion or a stream, now or once it has been awaited."""
    readers = new_readers()
    if inspect.isawaitable(outcome):
        return core.when_ready(outcome, partial(convert_reply, new_readers))
    if "choices" in fields(outcome):
        return readers.whole(outcome)
    if is_stream(outcome):
        return core.ConvertedReply(outcome, readers)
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
    if isinstance(messages, list) and all(map(_is_regular_message, messages)):
        return messages
    from .._wire.chat.repair import mend_messages
    from .mending import restore_attached

    # Arguments stay as they were: some legacy programs asked for Python literals.
    return restore_attached(mend_messages(messages, mend_argument_text=False))


class Readers:
    """All the readers of one reply or one stream, chained into one. It is false if there are none.

    A reader changes what the caller gets. `whole` converts a reply, `add` takes a chunk and returns
    those that are ready, and `rest` returns what was still held when the stream ended.
    """

    def __init__(self, asked: dict[str, Any], sent: dict[str, Any]) -> None:
        self._readers = core.readers_for(asked, sent)
        self.is_legacy = any(isinstance(reader, core.LegacyReader) for reader in self._readers)
        if self.is_legacy:
            self._readers.insert(-1, _LazyMender())  # just before the `LegacyReader`

    def __bool__(self) -> bool:
        return bool(self._readers)

    @property
    def has_stopped(self) -> bool:
        """Whether the text was cut at a stop sequence."""
        return any(isinstance(each, core.StopReader) and each.has_stopped for each in self._readers)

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
    ready = []
    for chunk in chunks:
        ready += reader.add(chunk)
    return ready


class _LazyMender:
    """A reader that leaves the core with the one call that the model meant."""

    def __init__(self) -> None:
        self._chunks: Any = None

    def whole(self, reply: Any) -> Any:
        choices = core.choices_of(reply)
        if len(choices) <= 1 and all(map(_is_regular_choice, choices)):
            return reply
        from .mending import mend_reply

        return mend_reply(reply)

    def add(self, chunk: Any) -> list[Any]:
        from .mending import ChunkMender

        self._chunks = self._chunks or ChunkMender()
        return list(self._chunks.add(chunk))

    def rest(self) -> list[Any]:
        return list(self._chunks.rest()) if self._chunks else []


def _is_regular_message(message: Any) -> bool:
    """Whether this is text, a legacy call or a legacy result, with nothing to mend."""
    data = core.values_in(fields(message))
    role = data.get("role")
    content = data.get("content")
    if type(role) is not str or role == "tool" or data.keys() & {"tool_calls", "tool_call_id"}:
        return False
    if "function_call" in data:
        is_text = content is None or _is_sendable(content)
        return is_text and _is_regular_function(data["function_call"])
    if role == "function" and not _is_name(data.get("name")):
        return False
    return _is_sendable(content)


def _is_regular_choice(choice: Any) -> bool:
    """Whether this has no call, or just one that is exactly as OpenAI would send it."""
    message = core.part_of(choice, "message")
    calls = message.get("tool_calls") or []
    if message.get("function_call") is not None or not isinstance(calls, list) or len(calls) > 1:
        return False
    if not calls:
        return True
    call = fields(calls[0])
    function = fields(call.get("function"))
    # A signature comes under a key of its own, or inside a long id.
    has_signature = call.keys() - {"id", "type", "function"} or len(str(call.get("id"))) > 64
    if has_signature or not _is_regular_function(function):
        return False
    if function["name"].startswith("multi_tool_use") or not function["arguments"].startswith("{"):
        return False
    return fields(choice).get("finish_reason") in ("tool_calls", "stop")


def _is_regular_function(function: Any) -> bool:
    data = fields(function)
    has_no_more = data.keys() == {"name", "arguments"}
    return has_no_more and _is_name(data["name"]) and _is_sendable(data["arguments"])


def _is_name(name: Any) -> bool:
    return isinstance(name, str) and NAME.fullmatch(name) is not None


def _is_sendable(text: Any) -> bool:
    return isinstance(text, str) and sendable_text(text) == text
