"""Two answers to a call that waits for approval, beside yes and no."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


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
