"""Put one of toolschema's adapters around the function that sends a request.

-   client.chat.completions.create(...)
+   bridge(client.chat.completions.create, model="gpt-6-luna")(...)
"""

from collections.abc import Sequence
from typing import Literal

from ..edits.draft import Draft
from ..edits.imports import imported_as
from ..python.syntax import Node


def wrap_sender(
    draft: Draft,
    sender: Node,
    adapter: Literal["bridge", "old_replies"],
    options: Sequence[str] = (),
) -> None:
    """`options` are keyword arguments, as source text."""
    name = imported_as(draft, sender, "toolschema", adapter)
    draft.wrap(sender, f"{name}(", "".join(f", {option}" for option in options) + ")")
