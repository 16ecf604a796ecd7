"""Say what a server's schema says in the forms that model APIs take."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from .._define.given_schema import schema_problems, subschemas
from .._errors import DefinitionError
from .._schema.nodes import Schema, parts_of
from .._schema.publish import complete_schema
from .._schema.rules import NOT_AT_THE_TOP, definition_problems


def offerable(schema: Any) -> Schema:
    """Raises `DefinitionError` if there is no such form."""
    if schema is None:  # as some servers have it for a tool with no parameters
        schema = {}
    if not isinstance(schema, dict):
        raise DefinitionError(f"its inputSchema is {schema!r:.40}, and not an object.")
    if found := list(schema_problems(schema)):
        raise DefinitionError(" ".join(found))
    root = _rewritten(schema)
    # Checked again, since a reference may have led into a part that was moved.
    if found := list(schema_problems(root)) or _refused_by_the_api(root):
        raise DefinitionError(" ".join(found))
    return root


def _refused_by_the_api(schema: Schema) -> list[str]:
    """Patterns do not count, as one that an API cannot read is enforced without being sent."""
    root = complete_schema(schema)
    for _, node in list(subschemas(root)):
        node.pop("pattern", None)
    return definition_problems({"name": "any", "parameters": root})


def _rewritten(schema: Schema) -> Schema:
    root = deepcopy(schema)
    if old := [node for _, node in subschemas(root) if _is_old(node)]:
        root.pop("$schema", None)
        for node in old:
            _modernise(node)
    return _with_union_below(root) if root.keys() & set(NOT_AT_THE_TOP) else root


def _is_old(node: Schema) -> bool:
    flags = (node.get("exclusiveMinimum"), node.get("exclusiveMaximum"))
    return isinstance(node.get("items"), list) or any(isinstance(flag, bool) for flag in flags)


def _modernise(node: Schema) -> None:
    if isinstance(node.get("items"), list):
        node.update(prefixItems=node["items"], items=node.pop("additionalItems", {}))
    for flag, limit in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool) and node.pop(flag) and limit in node:
            node[flag] = node.pop(limit)


def _with_union_below(root: Schema) -> Schema:
    """A union is refused at the top, but taken under a condition that always holds."""
    moved = {key: root[key] for key in (*NOT_AT_THE_TOP, "if", "then", "else") if key in root}
    kept = {key: value for key, value in root.items() if key not in moved}
    if "additionalProperties" not in root:  # some servers show a model only these
        names = [name for p in parts_of(root, root, False) for name in p.get("properties", ())]
        kept["properties"] = {name: {} for name in names} | root.get("properties", {})
    return {**kept, "if": {}, "then": moved}
