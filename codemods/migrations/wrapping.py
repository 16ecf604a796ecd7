"""Put one of toolschema's adapters around the function that sends a request.

-   client.chat.completions.create(...)
+   bridge(client.chat.completions.create, model="gpt-6-luna")(...)
"""

from collections.abc import Sequence
from typing import Literal

from ..edits.draft import Draft
from ..edits.imports import import_name
from ..python.syntax import Node


def wrap_sender(
    draft: Draft,
    sender: Node,
    adapter: Literal["bridge", "old_replies"],
    options: Sequence[str] = (),
) -> None:
    """Wrap `sender` in a call of the adapter, and import that.

    `options` are the adapter's keyword arguments, as source text: `model="gpt-6-luna"`.
    """
    name = import_name(draft, sender, "toolschema", adapter)
    more_arguments = "".join(f", {option}" for option in options)
    draft.wrap(sender, before=f"{name}(", after=f"{more_arguments})")
