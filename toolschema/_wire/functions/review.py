"""What a model would lack in a definition that the API accepts."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..._define.nodes import Schema, choices, target_of, walk
from .contradictions import contradictions
from .patterns import is_portable

_OF_A_SCHEMA = ("required", "properties", "additionalProperties", "$defs", "definitions")


def shortcomings(function: dict[str, Any]) -> Iterator[str]:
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
            inner += [target_of(node["$ref"], root)] if "$ref" in node else []
            found += [] if inner else [node]
            pending += reversed(inner)
    return found


def _is_described(node: Any, root: Schema) -> bool:
    if not isinstance(node, dict) or len(choices(node) or ()) == 1:  # a tag explains itself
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
            {repr(v) for node in _plain(fields.get(name), root) for v in choices(node) or ()}
            for fields in objects
        ]
        if all(tags) and sum(map(len, tags)) == len(set().union(*tags)):
            return False
    return True
