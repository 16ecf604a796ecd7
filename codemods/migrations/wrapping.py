"""Put one of toolschema's adapters around the function that sends a request.

-   client.chat.completions.create(...)
+   bridge(client.chat.completions.create, model="gpt-6-luna")(...)
"""

from collections.abc import Sequence
from typing import Literal

import libcst as cst

from ..edits.draft import Draft
from ..edits.imports import import_name
from ..python.facts import Facts
from ..python.syntax import Node
from ..python.values import Unknown


def wrap_sender(
    facts: Facts,
    draft: Draft,
    sender: Node,
    adapter: Literal["bridge", "old_replies"],
    options: Sequence[str] = (),
) -> None:
    """Wrap `sender` in a call of the adapter, and import that.

    `options` are the adapter's keyword arguments, as source text: `model="gpt-6-luna"`.
    bridges/migration.py later joins two wrappers into one, and settles where they come from.
    """
    name = _find_imported_name(facts, sender, adapter)
    if name is None:
        name = import_name(draft, sender, "toolschema", adapter)
    more_arguments = "".join(f", {option}" for option in options)
    draft.wrap(sender, before=f"{name}(", after=f"{more_arguments})")


def _find_imported_name(facts: Facts, near: Node, adapter: str) -> str | None:
    """Return the name under which a file has an adapter already, from either bridge."""
    code = facts.code
    top = code.module(near).top
    for name, bindings in top.bindings.items():
        nodes = [binding.node for binding in bindings]
        if code.scope(near).owner(name) is not top or code.order(nodes[0]) > code.order(near):
            continue
        if all(_imports_adapter(facts, node, adapter) for node in nodes):
            return name
    return None


def _imports_adapter(facts: Facts, binding: Node, adapter: str) -> bool:
    if not isinstance(binding, cst.ImportAlias) or binding.evaluated_name != adapter:
        return False
    statement = facts.code.parent(binding)
    if not isinstance(statement, cst.ImportFrom):
        return False
    return list(facts.values_bound_at(binding)) == [Unknown(("toolschema", adapter))]
