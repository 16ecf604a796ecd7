"""What a model would lack in a definition that the API accepts."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from .nodes import Schema, listed_values, resolve_ref, types_of, walk
from .patterns import is_portable

_OF_A_SCHEMA = ("required", "properties", "additionalProperties", "$defs", "definitions")


def find_shortcomings(function: dict[str, Any]) -> Iterator[str]:
    if not function.get("description"):
        yield "has no description; say what the tool does and when to use it"
    for keyword in _OF_A_SCHEMA:
        if keyword in function:
            yield f"{keyword}: stands beside parameters, where it means nothing; move it inside"
    root = function.get("parameters") or {}
    nodes = [(path, node) for path, node in walk(root) if isinstance(node, dict)]
    combined = _combined([node for _, node in nodes])
    for path, node in nodes:
        for name, child in node.get("properties", {}).items():
            if id(node) not in combined and not _is_described(child, root):
                yield f"{path}.{name}: has no description; document it".lstrip(".")
        # A part of a combination may require a property that another part declares.
        is_alone = id(node) not in combined and not node.keys() & {
            "allOf",
            "anyOf",
            "oneOf",
            "$ref",
        }
        for name in node.get("required", ()) if is_alone else ():
            if name not in node.get("properties", {}):
                yield f"{path}.{name}: is required, but is not a property".lstrip(".")
        yield from (f"{path or 'parameters'}: {text}" for text in _weaknesses(node, root))


def _combined(nodes: list[Schema]) -> set[int]:
    """Return the ids of the schemas that only add a condition to another."""
    parts = []
    for node in nodes:
        parts += [node[keyword] for keyword in ("not", "if", "then", "else") if keyword in node]
        parts += node.get("dependentSchemas", {}).values()
        for part in (*node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ())):
            if "properties" in node or (isinstance(part, dict) and "properties" not in part):
                parts.append(part)
    return set(map(id, parts))


def _weaknesses(node: Schema, root: Schema) -> Iterator[str]:
    yield from contradictions(node, root)
    if not is_portable(node.get("pattern", "")):
        yield "its pattern has syntax that servers read differently; keep to ECMAScript's"
    if node.keys() & {"anyOf", "oneOf"} and _is_untagged(node, root):
        yield (
            "is a union of objects with no tag; give each a Literal field, "
            "or the choice is a guess, and slow if the union is recursive"
        )


def _plain(node: Any, root: Schema) -> list[Schema]:
    """Flatten unions and references of any form, passing over boolean schemas."""
    found, pending, seen = [], [node], set()
    while pending:
        if isinstance(node := pending.pop(), dict) and id(node) not in seen:
            seen.add(id(node))
            inner = [*node.get("anyOf", ()), *node.get("oneOf", ())]
            inner += [resolve_ref(node["$ref"], root)] if "$ref" in node else []
            found += [] if inner else [node]
            pending += reversed(inner)
    return found


def _is_described(node: Any, root: Schema) -> bool:
    if not isinstance(node, dict) or len(listed_values(node) or ()) == 1:  # a tag explains itself
        return True
    parts = [
        node,
        *(plain for part in [node, *node.get("allOf", ())] for plain in _plain(part, root)),
    ]
    texts = [part.get("description") for part in parts]
    return any(text and not text.startswith("Default: ") for text in texts)


def _is_untagged(union: Schema, root: Schema) -> bool:
    objects = [node["properties"] for node in _plain(union, root) if "properties" in node]
    if len(objects) < 2:
        return False
    for name in objects[0]:
        tags = [
            {repr(v) for node in _plain(fields.get(name), root) for v in listed_values(node) or ()}
            for fields in objects
        ]
        if all(tags) and sum(map(len, tags)) == len(set().union(*tags)):
            return False
    return True


# Find schemas that the API accepts, but that no value can satisfy.

_RANGES = (("minLength", "maxLength"), ("minItems", "maxItems"), ("minProperties", "maxProperties"))
_ON_A_VALUE = (
    "type", "enum", "const", "pattern", "minLength", "maxLength", "multipleOf", "minimum",
    "maximum", "exclusiveMinimum", "exclusiveMaximum",
)  # fmt: skip


def contradictions(node: Schema, root: Schema) -> Iterator[str]:
    parts = _conjunction(node, root)
    listed = next((values for part in parts if (values := listed_values(part)) is not None), None)
    if listed == []:
        yield "its enum is empty, so nothing satisfies it"
    elif refused := [value for value in listed or () if not _satisfies(value, parts)]:
        yield f"lists {refused!r:.60}, which its own type or limits refuse"
    elif not _common_types(parts):
        yield "must have two types at once, so nothing satisfies it"
    for low, high in _RANGES:
        if _tightest(max, parts, low, 0) > _tightest(min, parts, high, math.inf):
            yield f"{low} is above {high}, so nothing satisfies it"
    if not _has_numbers(parts):
        yield "no number lies within its limits"
    if any(part.get("not") in (True, {}) for part in parts):
        yield "its `not` refuses every value"
    for name in node.get("required", ()):
        if node.get("properties", {}).get(name) is False:
            yield f"requires {name}, which it also forbids"
    if "properties" in node and _requires_itself(node, root):
        yield "requires itself without end; let the recursive part be null or a list"


def _conjunction(node: Any, root: Schema) -> list[Schema]:
    """Return the schemas that a value must satisfy together."""
    parts = [node] if isinstance(node, dict) else []
    for part in parts:  # which grows on the way
        inner = [
            *part.get("allOf", ()),
            *([resolve_ref(part["$ref"], root)] if "$ref" in part else ()),
        ]
        parts += [p for p in inner if isinstance(p, dict) and all(p is not q for q in parts)]
    return parts


def _satisfies(value: Any, parts: list[Schema]) -> bool:
    from jsonschema import Draft202012Validator

    own = [{key: part[key] for key in _ON_A_VALUE if key in part} for part in parts]
    return all(Draft202012Validator(part).is_valid(value) for part in own)


def _common_types(parts: list[Schema]) -> set[str]:
    stated = [set(types_of(part)) for part in parts if "type" in part]
    widened = [kinds | {"integer"} if "number" in kinds else kinds for kinds in stated]
    return set.intersection(*widened) if widened else {"any"}


def _tightest(pick: Any, parts: list[Schema], keyword: str, default: float) -> Any:
    return pick((part[keyword] for part in parts if keyword in part), default=default)


def _has_numbers(parts: list[Schema]) -> bool:
    low, above = (_tightest(max, parts, key, -math.inf) for key in ("minimum", "exclusiveMinimum"))
    high, below = (_tightest(min, parts, key, math.inf) for key in ("maximum", "exclusiveMaximum"))
    start, end = max(low, above), min(high, below)
    step = _tightest(max, parts, "multipleOf", int(_common_types(parts) - {"null"} == {"integer"}))
    if step >= 1 and -math.inf < start <= end < math.inf:
        first = -(-start // step) * step
        return any(low <= n <= high and above < n < below for n in (first, first + step))
    return bool(start < end or (start == end and above < start < below))


def _requires_itself(start: Schema, root: Schema) -> bool:
    pending, seen = [start], set()
    while pending:
        node = pending.pop()
        if types_of(node) == ["array"] and node.get("minItems"):
            needed = [node.get("items")]
        elif types_of(node) == ["object"]:
            needed = [node.get("properties", {}).get(name) for name in node.get("required", ())]
        else:
            continue
        for part in (part for child in needed for part in _conjunction(child, root)):
            if part is start:
                return True
            if id(part) not in seen:
                seen.add(id(part))
                pending.append(part)
    return False
