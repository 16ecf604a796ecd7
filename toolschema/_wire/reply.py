"""A request, a reply and an answer in no API's terms."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .._define.tool import Tool
    from .._records import Part

Json = dict[str, Any]

BROKE_OFF = "broke_off"
"""The finish reason, or status, that an assembler gives a stream that ended without one."""


class Request(NamedTuple):
    instructions: str
    history: list[Any]
    tools: Sequence[Tool]
    options: Mapping[str, Any]
    stream: bool
    may_force: bool
    """Whether a choice in the options may still force a call."""
    output: Tool | None = None
    """A tool whose arguments have the shape that the answer must have."""


@dataclass(slots=True)
class RawCall:
    """A call to one of our tools, mended but not yet validated."""

    id: str
    name: str
    arguments: str
    source: Json
    """The call as the server sent it. Calls unpacked from one batch share it."""
    server_id: Any
    cut: bool = False
    kind: str = "function"
    """The dialect's own word, by which it chooses the form of the result."""
    namespace: str | None = None
    is_text: bool = False
    """Whether `arguments` is free text."""


class Answer(NamedTuple):
    call: RawCall
    id: str
    text: str
    parts: Sequence[Part]
    failed: bool


@dataclass(slots=True)
class Reply:
    body: Json
    """The reply as it was received, in plain JSON, with its `id` and `usage`."""
    messages: list[Json]
    """The assistant's turn, fit to send back."""
    calls: list[RawCall]
    foreign: list[str]
    """The ids of the calls that only the caller can answer."""
    ids: list[str]
    """Every id given out, in order."""
    text: str | None
    refusal: str | None
    truncated: bool
    write_results: Callable[[Sequence[Answer]], list[Json]]
    """Gives the messages that follow the turn, from all of its answers in order."""
    with_text: Sequence[RawCall] = ()
    """The calls in order, with the free-text ones, which are foreign until they are claimed."""

    def claim(self, is_ours: Callable[[str, str | None], bool]) -> None:
        """Take on the free-text calls whose name and namespace are those of one of our tools."""
        if len(self.with_text) > len(self.calls):
            self.calls = [
                c for c in self.with_text if not c.is_text or is_ours(c.name, c.namespace)
            ]
            ours = {call.id for call in self.calls}
            self.foreign = [call_id for call_id in self.foreign if call_id not in ours]
