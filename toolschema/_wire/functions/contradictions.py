"""Find schemas that the API accepts, but that no value can satisfy."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

from ..._define.nodes import Schema, choices, target_of, types_of

_RANGES = (("minLength", "maxLength"), ("minItems", "maxItems"), ("minProperties", "maxProperties"))
_ON_A_VALUE = (
    "type", "enum", "const", "pattern", "minLength", "maxLength", "multipleOf", "minimum",
    "maximum", "exclusiveMinimum", "exclusiveMaximum",
)  # fmt: skip


def contradictions(node: Schema, root: Schema) -> Iterator[str]:
    parts = _conjunction(node, root)
    listed = next((values for part in parts if (values := choices(part)) is not None), None)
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
            *([target_of(part["$ref"], root)] if "$ref" in part else ()),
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
