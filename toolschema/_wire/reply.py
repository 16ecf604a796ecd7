"""The records in which dialects take requests and results, and give replies.

They have no API's shape. A dialect reads a reply into a `ModelReply` that holds `RawCall`s, and
writes a `CallResult` for each. The functions at the end help it to write a result's files.
"""

from __future__ import annotations

import base64
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from .._define.tool import Tool
    from .._records import Part

Json = dict[str, Any]

BROKE_OFF = "broke_off"
"""The finish reason, or status, that an assembler gives a stream that ended without one."""


class Request(NamedTuple):
    """What the loop wants to send, for a dialect to write in its API's form."""

    instructions: str
    history: list[Any]
    tools: Sequence[Tool]
    options: Mapping[str, Any]
    stream: bool
    may_force: bool
    """Whether a `tool_choice` in the options may force a call: only in an agent's first request."""
    output: Tool | None = None
    """A tool whose arguments have the shape that the answer's text must have."""
    answer_tool: str | None = None
    """The name of the one among `tools` through which the model gives a typed answer instead."""


@dataclass(slots=True)
class RawCall:
    """A call to one of our tools, mended but not yet validated."""

    id: str
    name: str
    arguments: str
    source: Json
    """The call as the server sent it. Calls unpacked from a `multi_tool_use.parallel` share it."""
    server_id: Any
    """The id that the server sent, which differs from `id` if it was missing or in use."""
    cut: bool = False
    """Whether the reply may have ended before the arguments did. Such a call never runs."""
    kind: str = "function"
    """The dialect's own word, by which it chooses the form of the result."""
    namespace: str | None = None
    is_text: bool = False
    """Whether `arguments` is free text."""
    in_history: Json = field(default_factory=dict)
    """The part of the reply's `messages` that holds the arguments."""
    aliases: Mapping[str, str] | None = None
    """The names under which the model knows properties whose own names the API refuses."""


class PartialCall(NamedTuple):
    """A call that a stream has begun."""

    key: Hashable
    """The same for as long as the stream lasts."""
    id: Any
    name: Any
    pieces: list[str]
    namespace: str | None = None
    is_exact: bool = False
    """Whether the pieces can only be joined as they are, with no placeholder or repeat."""


def write_arguments(call: RawCall, arguments: str) -> None:
    """Replace a call's arguments in the history, on an API that holds them as text."""
    call.in_history["input" if call.is_text else "arguments"] = arguments


class CallResult(NamedTuple):
    """What to tell the model about one call."""

    call: RawCall
    id: str
    text: str
    parts: Sequence[Part]
    failed: bool


@dataclass(slots=True)
class ModelReply:
    """One whole reply of a model, as a dialect has read it."""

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
    write_results: Callable[[Sequence[CallResult]], list[Json]]
    """Gives the messages that follow the turn, from all of its answers in order."""
    all_calls: Sequence[RawCall] = ()
    """`calls` and the free-text calls, in order. Those are foreign until `claim` takes them on."""
    write_arguments: Callable[[RawCall, str], None] = write_arguments
    """Puts other arguments, free text or a JSON object, in a call's place in `messages`."""
    restore_names: Callable[[RawCall, Tool], str] | None = None
    """Gives a call's arguments in its tool's own names, where the API knows it by others."""

    def claim(self, is_ours: Callable[[str, str | None], bool]) -> None:
        """Take on the free-text calls whose name and namespace are those of one of our tools."""
        if len(self.all_calls) <= len(self.calls):  # no free-text call is left to claim
            return
        self.calls = []
        for call in self.all_calls:
            if not call.is_text or is_ours(call.name, call.namespace):
                self.calls.append(call)
        our_ids = {call.id for call in self.calls}
        self.foreign = [call_id for call_id in self.foreign if call_id not in our_ids]


# The files in a result

PDF = "application/pdf"
_IMAGE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")
_TEXT_TYPE_ENDINGS = ("json", "xml", "yaml", "toml", "javascript", "sql")


def write_parts(
    result: CallResult, write_part: Callable[[Part], Json | None]
) -> tuple[str, list[tuple[Part, Json]]]:
    """Return a result's text, and each of its parts with the JSON that `write_part` makes of it.

    `write_part` returns None for a type that its API does not take. The text then says so.
    """
    text = result.text
    files = []
    for part in result.parts:
        if content := write_part(part):
            files.append((part, content))
        else:
            what = part.media_type if base64_in(part) else f"{part.media_type} from {part.url}"
            text += f"\n[{part.name} was not sent: this API does not take {what}]"
    return text, files


def is_image(part: Part) -> bool:
    return part.media_type in _IMAGE_TYPES


def base64_in(part: Part) -> str | None:
    """Return a part's data, or None for a part that is only an address."""
    return part.url.partition(",")[2] if part.url.startswith("data:") else None


def text_in(part: Part) -> str | None:
    """Return the contents of a text file, or None for any other part."""
    if not (part.media_type.startswith("text/") or part.media_type.endswith(_TEXT_TYPE_ENDINGS)):
        return None
    data = base64_in(part)
    if not data:
        return None
    try:
        return base64.b64decode(data).decode()
    except ValueError:
        return None
