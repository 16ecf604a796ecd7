"""Wrap a request in `toolschema.bridge`, for flows that cannot be rewritten."""

from ....edits.draft import Draft
from ....edits.imports import imported_as
from ....python.syntax import Node
from ..support import Support


def wrap(draft: Draft, sender: Node, support: Support) -> None:
    bridge = imported_as(draft, sender, "toolschema", "bridge")
    draft.wrap(sender, f"{bridge}(", ")" if support.flag else ", limit_calls=False)")
