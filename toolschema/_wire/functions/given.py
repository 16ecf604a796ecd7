"""A hand-written schema, as it goes out."""

from __future__ import annotations

from copy import deepcopy

from ..._define.nodes import Schema, types_of, walk


def completed(schema: Schema) -> Schema:
    """Return a copy, adding only what the APIs refuse to go without. The meaning stays."""
    root = deepcopy(schema)
    root["type"] = "object"
    root.setdefault("properties", {})
    for _, node in walk(root):
        if isinstance(node, dict) and "type" in node and "array" in types_of(node):
            node.setdefault("items", {})
    return root
