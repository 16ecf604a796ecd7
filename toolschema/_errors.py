"""The exceptions: the model's mistakes, the author's mistakes, and a pause for approval."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from ._records import Call

Kind = Literal[
    "unknown_tool", "invalid_arguments", "truncated", "declined", "timeout", "crashed", "failed"
]


class ToolError(Exception):
    """Why a call failed. Raise it in a tool to tell the model something.

    Of any other exception the model learns only the type, since its text may hold secrets.

    Args:
        message: What the model is told.
        kind: Sets the attribute.

    Attributes:
        kind: "unknown_tool", "invalid_arguments", "truncated", "declined", "timeout", "crashed"
            (the tool raised another exception, which is the `__cause__`) or "failed".

    Example:
        >>> from toolschema import ToolError, invoke
        >>> def find_order(number: int) -> str:
        ...     raise ToolError(f"There is no order {number}.")
        >>> invoke("find_order", {"number": 7}, [find_order]).content
        'Error: There is no order 7.'
    """

    kind: Kind = "failed"

    def __init__(self, message: str = "", kind: Kind = "failed") -> None:
        super().__init__(message)
        self.kind = kind

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle drops `__cause__`, and an arbitrary exception may not survive the trip.
        import pickle

        cause = self.__cause__
        try:
            pickle.loads(pickle.dumps(cause))
        except Exception:
            cause = RuntimeError(repr(cause))
        return type(self).__new__, (type(self), *self.args), {**vars(self), "__cause__": cause}


class DefinitionError(Exception):
    """The author's mistake: a tool or an agent is badly defined, or `context` lacks a value."""


class ApprovalRequired(Exception):
    """Calls wait for approval, and nothing in the reply has run.

    Attributes:
        calls: The calls that are waiting.
        reply: Plain JSON to pass to `dispatch` later, with `decisions`.

    Example:
        >>> from toolschema import ApprovalRequired, dispatch, tool
        >>> def refund(euros: int) -> str:
        ...     return f"Refunded {euros} euros."
        >>> tools = [tool(refund, confirm=True)]
        >>> function = {"name": "refund", "arguments": '{"euros": 50}'}
        >>> calls = [{"id": "call_1", "type": "function", "function": function}]
        >>> try:
        ...     dispatch({"role": "assistant", "tool_calls": calls}, tools)
        ... except ApprovalRequired as pause:
        ...     stored = pause.reply
        ...     print([(call.id, call.arguments) for call in pause.calls])
        [('call_1', {'euros': 50})]
        >>> dispatch(stored, tools, decisions={"call_1": True}).results[0].content
        'Refunded 50 euros.'
    """

    def __init__(self, calls: list[Call], reply: dict[str, Any]) -> None:
        super().__init__(calls, reply)
        self.calls: list[Call] = calls
        self.reply: dict[str, Any] = reply

    def __str__(self) -> str:
        names = ", ".join(dict.fromkeys(call.name for call in self.calls))
        return (
            f"Approval is needed for {names}; nothing has run. Pass approve=..., "
            "or store this error's .reply and dispatch it with decisions={call.id: True}."
        )


def unusable_tool_error(label: str, problems: Iterable[str]) -> DefinitionError:
    """Return one error that lists all of a callable's problems."""
    bullets = "".join(f"\n  - {problem}" for problem in dict.fromkeys(problems))
    return DefinitionError(f"{label} cannot be a tool:{bullets}")


def suggest_name(name: str, known: Iterable[str]) -> str:
    """Return a sentence that names the nearest known name, or nothing."""
    from difflib import get_close_matches

    by_lower = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name[:100].lower(), by_lower, n=1, cutoff=0.5)
    return f" Did you mean {by_lower[close[0]]!r}?" if close else ""
