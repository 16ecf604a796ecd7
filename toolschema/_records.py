"""What dispatching returns."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._errors import ToolError

UNKNOWN_OUTCOME = (
    "Error: outcome unknown. No result was recorded; the call may or may not have run."
)


@dataclass(slots=True)
class Call:
    """One call that the model asked for."""

    id: str
    name: str
    raw: str
    """The arguments as JSON text, or a free-text tool's input."""
    arguments: dict[str, Any]
    """Validated values by parameter name, without injected values or the function's defaults."""
    error: ToolError | None = None
    """None when the call may run."""
    namespace: str | None = None


@dataclass(frozen=True, slots=True)
class Part:
    """An image or a document that goes with a result's text."""

    name: str
    media_type: str
    url: str
    """A `data:` URL, or an address that the API fetches."""


@dataclass(slots=True)
class Result:
    """The outcome of one call."""

    call: Call
    value: Any
    """What the function returned; None when it failed."""
    content: str
    """What the model is told."""
    error: ToolError | None = None
    seconds: float = 0.0
    parts: tuple[Part, ...] = ()
    """What is sent beside `content`, which names each part."""


@dataclass(slots=True)
class Turn:
    """A reply and the answers to its calls."""

    # list[Any], because the SDK's parameter types refuse list[dict[str, Any]].
    messages: list[Any]
    """The assistant's turn, then one result per call: append these to the history."""
    outputs: list[Any]
    """The results alone, under the server's own ids, for `previous_response_id`."""
    results: list[Result]
    text: str | None
    refusal: str | None
    truncated: bool
    """The reply was cut short or filtered."""
    usage: dict[str, Any] | None
    response_id: str | None


# Two answers to a call that waits for approval, beside yes and no.


@dataclass(frozen=True, slots=True)
class Edit:
    """Run the call with these arguments instead. They are validated, and the history shows them.

    Args:
        arguments: All of them, as in `{**call.arguments, "folder": "tmp"}`, or text in the form
            of `call.raw`.
    """

    arguments: Mapping[str, Any] | str

    def __post_init__(self) -> None:
        if not isinstance(self.arguments, (Mapping, str)):
            raise TypeError(
                "Edit takes a dict of all the arguments, JSON text or a free-text tool's input, "
                f"not {self.arguments!r:.80}."
            )


@dataclass(frozen=True, slots=True)
class Answer:
    """Do not run the call: this is its result.

    Args:
        value: What the tool would have returned, a `ToolError` for a failure, or the `Result`
            of an `invoke` that ran elsewhere.
    """

    value: Any
