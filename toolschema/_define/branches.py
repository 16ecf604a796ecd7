"""Choose the branch of a union that a value is meant for, by its shape alone.

For `pet: Cat | Dog`, the value `{"kind": "dog", "tricks": []}` is decoded as a `Dog`. Only types,
keys, tags and lengths are looked at. pydantic checks the rest later.
"""

from __future__ import annotations

import json
import math
from typing import Any

from .._limits import MAX_DEPTH
from .._schema.nodes import JSON_TYPES, Schema, allows_type, enum_values_of, tuple_keys_of, types_of
from .natural_schema import Natural

ANY: Schema = {}


class TooDeep(ValueError):
    """A value is nested more than `MAX_DEPTH` levels deep."""


class Chooser:
    """Matches one call's values to branches. It remembers, so that nested unions stay linear."""

    def __init__(self, natural: Natural, *, is_encoded: bool) -> None:
        self.is_encoded = is_encoded
        """Whether the schema went out with the encodings of `strict=True`."""
        self._natural = natural
        # By the ids of a node and a value. It holds the value too, so that its id is not reused.
        self._matches: dict[tuple[int, int], tuple[bool, Any]] = {}

    def choose_branch(self, branches: list[Schema], value: Any, depth: int) -> Schema:
        """Return the first branch that matches, or else the one most likely meant."""
        kind = json_type_of(value)
        same_kind = [branch for branch in branches if allows_type(branch, kind)]
        if len(same_kind) == 1:
            return same_kind[0]
        matching = [branch for branch in branches if self.is_match(branch, value, depth)]
        candidates = matching or same_kind
        if not candidates:
            return branches[0]
        if kind == "object":
            return max(candidates, key=lambda branch: _likeness_of(branch, value))
        return candidates[0]

    def is_match(self, node: Schema, value: Any, depth: int = 0) -> bool:
        """Whether a value has the shape that a node asks for."""
        plains = self._natural.alternatives_of(node)
        if not isinstance(value, (dict, list)):
            return any(_is_scalar_match(plain, value) for plain in plains)
        if depth >= MAX_DEPTH:
            raise TooDeep
        for plain in plains:
            key = (id(plain), id(value))
            if key not in self._matches:
                self._matches[key] = (self._is_container_match(plain, value, depth + 1), value)
            is_match, _ = self._matches[key]
            if is_match:
                return True
        return False

    def undo_encoding(self, node: Schema, value: Any) -> Any:
        """Turn key/value pairs back into a mapping, and an object back into a tuple."""
        if not self.is_encoded:
            return value
        if isinstance(value, list) and "x-keys" in node and all(map(_is_pair, value)):
            mapping = {}
            for pair in value:
                key = pair["key"] if isinstance(pair["key"], str) else json.dumps(pair["key"])
                mapping[key] = pair["value"]
            return mapping
        if isinstance(value, dict) and "prefixItems" in node:
            keys = tuple_keys_of(node)
            if value.keys() == set(keys):
                children = zip(node["prefixItems"], keys, strict=True)
                return [self._replace_null(child, value[key]) for child, key in children]
        return value

    def _replace_null(self, node: Schema, value: Any) -> Any:
        """A tuple's item cannot be left out, so a null that means its default becomes that."""
        if value is None and not self._natural.allows_null(node):
            return node.get("default")
        return value

    def _is_container_match(self, node: Schema, value: Any, depth: int) -> bool:
        if not types_of(node):
            return True
        value = self.undo_encoding(node, value)
        if json_type_of(value) not in types_of(node):
            return False
        if isinstance(value, dict):
            return self._is_object_match(node, value, depth)
        if not node.get("minItems", 0) <= len(value) <= node.get("maxItems", math.inf):
            return False
        for position, item in enumerate(value):
            if not self.is_match(item_schema_of(node, position), item, depth):
                return False
        return True

    def _is_object_match(self, node: Schema, value: dict[str, Any], depth: int) -> bool:
        properties = node.get("properties", {})
        required = node.get("required", ())
        aliases = node.get("x-aliases", {})
        by_name = {aliases.get(key, key): item for key, item in value.items()}
        by_name.pop(None, None)  # the keys at which an alias's path begins
        extra = extra_schema_of(node)
        for name, item in by_name.items():
            child = properties.get(name, extra)
            if child is False:
                return False
            means_default = item is None and name in properties and name not in required
            if child is True or means_default:
                continue
            if not self.is_match(child, item, depth):
                return False
        return all(name in by_name for name in required)


def _likeness_of(branch: Schema, value: dict[str, Any]) -> tuple[bool, int, int]:
    """Rank a branch: the right tags first, then the most keys in common, then the fewest others."""
    properties = branch.get("properties", {})
    common = properties.keys() & value.keys()
    has_right_tags = True
    for key in common:
        allowed = enum_values_of(properties[key])
        if allowed and value[key] not in allowed:
            has_right_tags = False
    return has_right_tags, len(common), -len(properties)


def _is_scalar_match(node: Schema, value: Any) -> bool:
    kind = json_type_of(value)
    if not allows_type(node, kind) and not (kind == "integer" and allows_type(node, "number")):
        return False
    allowed = enum_values_of(node)
    return allowed is None or value in allowed


def _is_pair(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() == {"key", "value"}


def json_type_of(value: Any) -> str:
    return JSON_TYPES.get(type(value), "number")  # the only other class is `ExactFloat`


def item_schema_of(node: Schema, position: int) -> Schema:
    """Return the schema for one item of a list or a tuple."""
    fixed = node.get("prefixItems", ())
    item = fixed[position] if position < len(fixed) else node.get("items")
    return item if isinstance(item, dict) else ANY


def extra_schema_of(node: Schema) -> Any:
    """Return the schema for an object's other keys. An object with fields takes none, unasked."""
    return node.get("additionalProperties", "properties" not in node)
