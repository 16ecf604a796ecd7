"""The warnings of `toolschema check`: what is wrong with a definition that the API accepts.

    {"type": "string"}                                   has no description
    {"type": "integer", "minimum": 5, "maximum": 1}      no number lies within its limits

It reads a definition's JSON, whether `@tool` made it or a person wrote it.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from .nodes import (
    Definitions,
    References,
    Schema,
    certain_parts_of,
    enum_values_of,
    follow,
    leaves_of,
    nodes_in,
    types_of,
    walk,
)
from .patterns import is_portable
from .publish import DEFAULT_LABEL

_SCHEMA_KEYWORDS = ("required", "properties", "additionalProperties", "$defs", "definitions")
_RANGES = (("minLength", "maxLength"), ("minItems", "maxItems"), ("minProperties", "maxProperties"))
_SCALAR_KEYWORDS = (
    "type", "enum", "const", "pattern", "minLength", "maxLength", "multipleOf", "minimum",
    "maximum", "exclusiveMinimum", "exclusiveMaximum",
)  # fmt: skip


def find_shortcomings(function: dict[str, Any]) -> Iterator[str]:
    """Yield the warnings for `{name, description, parameters}`."""
    if not function.get("description"):
        yield "has no description; say what the tool does and when to use it"
    for keyword in _SCHEMA_KEYWORDS:
        if keyword in function:
            yield f"{keyword}: stands beside parameters, where it means nothing; move it inside"
    root = function.get("parameters") or {}
    definitions = References(root)
    conditions = _ids_of_conditions(root)
    for path, node in walk(root):
        if not isinstance(node, dict):
            continue
        if id(node) not in conditions:
            for text in _check_properties(node, definitions):
                yield f"{path}.{text}".lstrip(".")
        for text in _check_node(node, definitions):
            yield f"{path or 'parameters'}: {text}"


def _ids_of_conditions(root: Schema) -> set[int]:
    """Find the schemas that only add a condition to another, such as `{"required": ["a"]}`."""
    parts = []
    for node in nodes_in(root):
        parts += [node[keyword] for keyword in ("not", "if", "then", "else") if keyword in node]
        parts += node.get("dependentSchemas", {}).values()
        for part in (*node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ())):
            if "properties" in node or (isinstance(part, dict) and "properties" not in part):
                parts.append(part)
    return {id(part) for part in parts}


def _check_properties(node: Schema, definitions: Definitions) -> Iterator[str]:
    properties = node.get("properties", {})
    for name, child in properties.items():
        if not _is_described(child, definitions):
            yield f"{name}: has no description; document it"
    if node.keys() & {"allOf", "anyOf", "oneOf", "$ref"}:
        return  # it may require a property that one of its parts declares
    for name in node.get("required", ()):
        if name not in properties:
            yield f"{name}: is required, but is not a property"


def _check_node(node: Schema, definitions: Definitions) -> Iterator[str]:
    yield from _find_contradictions(node, definitions)
    if not is_portable(node.get("pattern", "")):
        yield "its pattern has syntax that servers read differently; keep to ECMAScript's"
    if node.keys() & {"anyOf", "oneOf"} and _is_untagged(node, definitions):
        yield (
            "is a union of objects with no tag; give each a Literal field, "
            "or the choice is a guess, and slow if the union is recursive"
        )


def _is_described(node: Any, definitions: Definitions) -> bool:
    if not isinstance(node, dict) or len(enum_values_of(node) or ()) == 1:  # a tag explains itself
        return True
    parts = [node]
    for part in (node, *node.get("allOf", ())):
        parts += _members_of(part, definitions)
    texts = [part.get("description") for part in parts]
    # A default does not say what a parameter is for. In JSON, only its label shows it to be one.
    return any(text and not text.startswith(DEFAULT_LABEL) for text in texts)


def _is_untagged(union: Schema, definitions: Definitions) -> bool:
    """Whether a union has several objects, and no property whose value tells them apart."""
    members = _members_of(union, definitions)
    objects = [member["properties"] for member in members if "properties" in member]
    if len(objects) < 2:
        return False
    for name in objects[0]:
        tags = [_tag_values_of(properties.get(name), definitions) for properties in objects]
        are_distinct = sum(map(len, tags)) == len(set().union(*tags))
        if all(tags) and are_distinct:
            return False
    return True


def _tag_values_of(node: Any, definitions: Definitions) -> set[str]:
    values: set[str] = set()
    for member in _members_of(node, definitions):
        values.update(repr(value) for value in enum_values_of(member) or ())
    return values


def _members_of(union: Any, definitions: Definitions) -> list[Schema]:
    """Flatten a union. Written by hand, one node may have `anyOf`, `oneOf` and `$ref` at once."""

    def next_of(node: Schema) -> list[Any]:
        members = [*node.get("anyOf", ()), *node.get("oneOf", ())]
        if "$ref" in node:
            members.append(definitions[node["$ref"]])
        return members

    return leaves_of(union, next_of)


# Schemas that no value can satisfy


def _find_contradictions(node: Schema, definitions: Definitions) -> Iterator[str]:
    parts = certain_parts_of(node, definitions)
    values = _first_enum_of(parts)
    refused = [value for value in values or () if not _is_valid(value, parts)]
    if values == []:
        yield "its enum is empty, so nothing satisfies it"
    elif refused:
        yield f"lists {refused!r:.60}, which its own type or limits refuse"
    elif not _common_types_of(parts):
        yield "must have two types at once, so nothing satisfies it"
    for low, high in _RANGES:
        if _highest_of(parts, low, default=0) > _lowest_of(parts, high):
            yield f"{low} is above {high}, so nothing satisfies it"
    if not _has_number_in_range(parts):
        yield "no number lies within its limits"
    if any(part.get("not") in (True, {}) for part in parts):
        yield "its `not` refuses every value"
    for name in node.get("required", ()):
        if node.get("properties", {}).get(name) is False:
            yield f"requires {name}, which it also forbids"
    if "properties" in node and _is_endless(node, definitions):
        yield "requires itself without end; let the recursive part be null or a list"


def _first_enum_of(parts: list[Schema]) -> list[Any] | None:
    for part in parts:
        if (values := enum_values_of(part)) is not None:
            return values
    return None


def _is_valid(value: Any, parts: list[Schema]) -> bool:
    from jsonschema import Draft202012Validator

    for part in parts:
        limits = {key: part[key] for key in _SCALAR_KEYWORDS if key in part}
        if not Draft202012Validator(limits).is_valid(value):
            return False
    return True


def _common_types_of(parts: list[Schema]) -> set[str]:
    allowed = []
    for part in parts:
        if "type" in part:
            kinds = set(types_of(part))
            if "number" in kinds:
                kinds.add("integer")
            allowed.append(kinds)
    return set.intersection(*allowed) if allowed else {"any"}


def _highest_of(parts: list[Schema], keyword: str, default: float = -math.inf) -> Any:
    return max((part[keyword] for part in parts if keyword in part), default=default)


def _lowest_of(parts: list[Schema], keyword: str) -> Any:
    return min((part[keyword] for part in parts if keyword in part), default=math.inf)


def _has_number_in_range(parts: list[Schema]) -> bool:
    minimum = _highest_of(parts, "minimum")
    maximum = _lowest_of(parts, "maximum")
    above = _highest_of(parts, "exclusiveMinimum")
    below = _lowest_of(parts, "exclusiveMaximum")

    def is_in_range(number: float) -> bool:
        return bool(minimum <= number <= maximum and above < number < below)

    start = max(minimum, above)
    end = min(maximum, below)
    is_integer = _common_types_of(parts) - {"null"} == {"integer"}
    step = _highest_of(parts, "multipleOf", default=1 if is_integer else 0)
    if step >= 1 and -math.inf < start <= end < math.inf:
        first = -(-start // step) * step  # rounded up, and exact for large integers
        return is_in_range(first) or is_in_range(first + step)
    return start < end or is_in_range(start)


def _is_endless(start: Schema, definitions: Definitions) -> bool:
    """Whether each value must hold another like it, as in a list whose `next` cannot be null."""

    def required_parts_of(node: Schema) -> list[Schema]:
        children = []
        if types_of(node) == ["array"] and node.get("minItems"):
            children = [node.get("items")]
        elif types_of(node) == ["object"]:
            children = [node.get("properties", {}).get(name) for name in node.get("required", ())]
        parts = []
        for child in children:
            parts += certain_parts_of(child, definitions)
        return parts

    return any(part is start for part in follow(required_parts_of(start), required_parts_of))
