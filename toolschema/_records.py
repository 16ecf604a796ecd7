"""The records that dispatching returns, and `Edit` and `Answer`, which an approver may give."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ._errors import ToolError

UNKNOWN_OUTCOME = (
    "Error: outcome unknown. No result was recorded; the call may or may not have run."
)
"""What the model is told of a call that has no result, as after an interruption."""


@dataclass(slots=True)
class Call:
    """One call that the model asked for.

    Attributes:
        id: What pairs it with its result in the history.
        name: The tool's name.
        raw: The arguments as JSON text, or a free-text tool's input.
        arguments: Validated values by parameter name, without injected values or the function's
            defaults.
        error: Why the call may not run, or None.
        namespace: The name of the tool's namespace, if it has one.
    """

    id: str
    name: str
    raw: str
    arguments: dict[str, Any]
    error: ToolError | None = None
    namespace: str | None = None


@dataclass(frozen=True, slots=True)
class Part:
    """An image or a document that goes with a result's text.

    Attributes:
        name: What the text calls it.
        media_type: Such as "image/png".
        url: A `data:` URL, or an address that the API fetches.
    """

    name: str
    media_type: str
    url: str


@dataclass(slots=True)
class Result:
    """The outcome of one call.

    Attributes:
        call: The call.
        value: What the function returned, or None if it failed.
        content: What the model is told.
        error: Why it failed or did not run, or None.
        seconds: How long it ran.
        parts: The files that are sent beside `content`, which names each.
    """

    call: Call
    value: Any
    content: str
    error: ToolError | None = None
    seconds: float = 0.0
    parts: tuple[Part, ...] = ()


@dataclass(slots=True)
class Turn:
    """A reply and the answers to its calls.

    Attributes:
        messages: The assistant's turn, then one result per call. Append these to the history.
        outputs: The results alone, under the server's own ids, for `previous_response_id`.
        results: A `Result` for each call, in order, apart from those that only you can answer, such
            as a shell call. It is empty if the model called nothing.
        text: What the model said.
        refusal: What it said instead, if it declined.
        truncated: Whether the reply was cut short or filtered.
        usage: The server's token counts.
        response_id: The server's id for the reply.
    """

    # list[Any], because the SDK's parameter types refuse list[dict[str, Any]].
    messages: list[Any]
    outputs: list[Any]
    results: list[Result]
    text: str | None
    refusal: str | None
    truncated: bool
    usage: dict[str, Any] | None
    response_id: str | None


@dataclass(frozen=True, slots=True)
class Edit:
    """Run the call with these arguments. They are validated, and the history shows them.

    Args:
        arguments: All of them, as in `{**call.arguments, "folder": "tmp"}`, or text in the form
            of `call.raw`.

    Raises:
        TypeError: `arguments` is neither a mapping nor text.

    Example:
        >>> from toolschema import Edit, invoke, tool
        >>> def refund(euros: int) -> str:
        ...     return f"Refunded {euros} euros."
        >>> tools = [tool(refund, confirm=True)]
        >>> invoke("refund", {"euros": 500}, tools, approve=lambda call: Edit({"euros": 50})).value
        'Refunded 50 euros.'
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
    """Do not run the call: this is its result. Like `Edit`, it is a decision on approval.

    Args:
        value: What the tool would have returned, a `ToolError` for a failure, or the `Result`
            of an `invoke` that ran elsewhere.

    Example:
        >>> from toolschema import Answer, invoke, tool
        >>> def ask_user(question: str) -> None: ...
        >>> tools = [tool(ask_user, confirm=True)]
        >>> arguments = {"question": "Which city?"}
        >>> invoke("ask_user", arguments, tools, approve=lambda call: Answer("Oslo")).content
        'Oslo'
    """

    value: Any
