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
    """Why a call failed. Raise it in a tool to tell the model something."""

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
    """The author's mistake: a tool cannot be offered or run as it is written."""


class ApprovalRequired(Exception):
    """Calls wait for approval, and nothing in the reply has run.

    Attributes:
        calls: The calls that are waiting.
        reply: Plain JSON to pass to `dispatch` later, with `decisions`.
    """

    def __init__(self, calls: list[Call], reply: dict[str, Any]) -> None:
        super().__init__(calls, reply)
        self.calls = calls
        self.reply = reply

    def __str__(self) -> str:
        names = ", ".join(dict.fromkeys(call.name for call in self.calls))
        return (
            f"Approval is needed for {names}; nothing has run. Pass approve=..., "
            "or store this error's .reply and dispatch it with decisions={call.id: True}."
        )


def cannot_be_a_tool(label: str, problems: Iterable[str]) -> DefinitionError:
    listed = "".join(f"\n  - {problem}" for problem in dict.fromkeys(problems))
    return DefinitionError(f"{label} cannot be a tool:{listed}")


def suggestion(name: str, known: Iterable[str]) -> str:
    """Return a sentence that names the nearest known name, or nothing."""
    from difflib import get_close_matches

    by_lower = {candidate.lower(): candidate for candidate in known}
    close = get_close_matches(name[:100].lower(), by_lower, n=1, cutoff=0.5)
    return f" Did you mean {by_lower[close[0]]!r}?" if close else ""
