"""Rewrite an MCP server's `inputSchema` in the forms that model APIs take, with the same meaning.

{"items": [a, b]}                           becomes  {"prefixItems": [a, b], "items": {}}
{"minimum": 0, "exclusiveMinimum": true}    becomes  {"exclusiveMinimum": 0}
{"anyOf": [a, b]}, at the top,              becomes  {"if": {}, "then": {"anyOf": [a, b]}}
"""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from .._define.given_schema import check_schema, walk_any_draft
from .._errors import DefinitionError
from .._schema.nodes import References, Schema, possible_parts_of
from .._schema.publish import complete_schema
from .._schema.rules import NOT_AT_THE_TOP, definition_problems


def adapt_schema(schema: Any) -> Schema:
    """Return the schema as it can be offered, or raise a `DefinitionError` that says why not."""
    if schema is None:  # as some servers have it for a tool with no parameters
        schema = {}
    if not isinstance(schema, dict):
        raise DefinitionError(f"its inputSchema is {schema!r:.40}, and not an object.")
    if problems := list(check_schema(schema)):
        raise DefinitionError(" ".join(problems))
    root = _rewrite_schema(schema)
    # Checked again, since a reference may have led into a part that was moved.
    problems = list(check_schema(root)) or _check_api_rules(root)
    if problems:
        raise DefinitionError(" ".join(problems))
    return root


def _check_api_rules(schema: Schema) -> list[str]:
    """Patterns do not count, as one that an API cannot read is enforced without being sent."""
    root = complete_schema(schema)
    for _, node in list(walk_any_draft(root)):
        node.pop("pattern", None)
    return definition_problems({"name": "any", "parameters": root})


def _rewrite_schema(schema: Schema) -> Schema:
    root = deepcopy(schema)
    old_nodes = [node for _, node in walk_any_draft(root) if _has_old_syntax(node)]
    if old_nodes:
        root.pop("$schema", None)
    for node in old_nodes:
        _update_syntax(node)
    if root.keys() & set(NOT_AT_THE_TOP):
        return _move_union_down(root)
    return root


def _has_old_syntax(node: Schema) -> bool:
    flags = (node.get("exclusiveMinimum"), node.get("exclusiveMaximum"))
    return isinstance(node.get("items"), list) or any(isinstance(flag, bool) for flag in flags)


def _update_syntax(node: Schema) -> None:
    if isinstance(node.get("items"), list):
        node.update(prefixItems=node["items"], items=node.pop("additionalItems", {}))
    for flag, limit in (("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")):
        if isinstance(node.get(flag), bool):
            is_exclusive = node.pop(flag)
            if is_exclusive and limit in node:
                node[flag] = node.pop(limit)


def _move_union_down(root: Schema) -> Schema:
    """A union is refused at the top, but taken under a condition that always holds."""
    moved = {key: root[key] for key in (*NOT_AT_THE_TOP, "if", "then", "else") if key in root}
    kept = {key: value for key, value in root.items() if key not in moved}
    if "additionalProperties" not in root:  # some servers show a model only these
        properties: Schema = {}
        for part in possible_parts_of(root, References(root)):
            for name in part.get("properties", ()):
                properties[name] = {}
        kept["properties"] = properties | root.get("properties", {})
    return {**kept, "if": {}, "then": moved}
