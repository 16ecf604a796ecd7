"""What the API accepts as a function definition."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .._limits import NAME
from .nodes import JSON_TYPES, Schema, children, listed_values, resolve_ref, types_of, walk
from .patterns import backtracks, compiles

MAX_TOOLS = 128
STRICT_FORMATS = (
    "date-time",
    "time",
    "date",
    "duration",
    "email",
    "hostname",
    "ipv4",
    "ipv6",
    "uuid",
)
NOT_AT_THE_TOP = ("anyOf", "oneOf", "allOf", "enum", "not")
_NOT_STRICT = (
    "allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas",
    "propertyNames", "patternProperties", "minProperties", "maxProperties", "uniqueItems",
    "prefixItems", "contains", "unevaluatedItems", "unevaluatedProperties", "contentEncoding",
    "contentMediaType",
)  # fmt: skip
_KEYWORD_TYPES: dict[str, Any] = {
    **dict.fromkeys(("required", "enum", "anyOf", "oneOf", "allOf", "prefixItems"), list),
    **dict.fromkeys(
        ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions"), dict
    ),
    **dict.fromkeys(("description", "pattern", "format", "$ref"), str),
    **dict.fromkeys(("items", "additionalProperties", "propertyNames", "contains"), (dict, bool)),
    **dict.fromkeys(("not", "if", "then", "else"), (dict, bool)),
    **dict.fromkeys(("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"), (int, float)),
    **dict.fromkeys(("minItems", "maxItems", "minLength", "maxLength"), int),
    **dict.fromkeys(("minProperties", "maxProperties"), int),
    "multipleOf": (int, float),
    "uniqueItems": bool,
    "type": (str, list),
}


def is_legal_name(name: object) -> bool:
    return isinstance(name, str) and NAME.fullmatch(name) is not None


def is_strict_literal(value: object) -> bool:
    return not (isinstance(value, str) and ('"' in value or "\n" in value))


def tool_list_problems(functions: list[Any]) -> list[str]:
    """Check what concerns a request's definitions together."""
    names: list[Any] = [
        function.get("name") for function in functions if isinstance(function, dict)
    ]
    repeated = sorted({name for name in names if is_legal_name(name) and names.count(name) > 1})
    found = [f"{name} is defined more than once; rename one" for name in repeated]
    if len(functions) > MAX_TOOLS:
        found.append(f"there are {len(functions)} tools; a request takes at most {MAX_TOOLS}")
    return found


def definition_problems(function: Any) -> list[str]:
    """Return why the API would refuse `{name, description, parameters, strict}`."""
    if not isinstance(function, dict):
        return ["a definition must be an object"]
    found = []
    if not is_legal_name(function.get("name")):
        found.append("name: use 1 to 64 ASCII letters, digits, '_' or '-'")
    if not isinstance(function.get("description") or "", str):
        found.append("description: must be a string")
    root = function.get("parameters")
    if root is None:
        return found
    if not isinstance(root, dict) or root.get("type") != "object" or "properties" not in root:
        return [*found, 'parameters: must have "type": "object" and a "properties" key']
    unions = [key for key in NOT_AT_THE_TOP if key in root]
    found += [f"parameters: {key} is not allowed at the top level" for key in unions]

    nodes = [(path or "parameters", node) for path, node in walk(root)]
    for path, node in nodes:
        texts = list(_malformed(node))
        if not texts and isinstance(node, dict):
            texts += _invalid(node, root)
        if not texts and function.get("strict"):
            texts += _not_strict(node)
        found += [f"{path}: {text}" for text in texts]
    if function.get("strict") and not any(list(_malformed(node)) for _, node in nodes):
        found += limits_passed(root)
    return found


def _malformed(node: Any) -> Iterator[str]:
    if not isinstance(node, (dict, bool)):
        yield f"must be a schema object, not {node!r:.40}"
    for keyword, value in node.items() if isinstance(node, dict) else ():
        kind = _KEYWORD_TYPES.get(keyword, object)
        is_flag = isinstance(value, bool) and kind in (int, (int, float))
        is_empty = value == [] and keyword in ("type", "anyOf", "oneOf", "allOf")
        if not isinstance(value, kind) or is_flag or is_empty or (kind is int and value < 0):
            yield f"{value!r:.40} is not a valid value for {keyword}"


def _invalid(node: Schema, root: Schema) -> Iterator[str]:
    for name in types_of(node):
        if name not in JSON_TYPES.values():
            yield f"{name!r} is not a JSON type; use one of {', '.join(JSON_TYPES.values())}"
    if not all(isinstance(name, str) for name in node.get("required", ())):
        yield "required must list property names"
    if "type" in node and "array" in types_of(node) and "items" not in node:
        yield "an array needs items"
    if not compiles(node.get("pattern", "")):
        yield f"{node['pattern']!r:.60} is not a pattern that servers can read"
    if resolve_ref(node.get("$ref", "#"), root) is None:
        yield f"{node['$ref']} refers to no schema in this definition"


def _not_strict(node: Any) -> Iterator[str]:
    if not isinstance(node, dict) or not node.keys() & {"type", "anyOf", "oneOf", "$ref"}:
        yield "strict mode needs a type, a union or a reference here"
        return
    yield from (f"strict mode does not take {key}" for key in _NOT_STRICT if key in node)
    if "$ref" in node and len(node) > 1:
        yield "strict mode allows nothing beside $ref; wrap it in anyOf"
    if not re.fullmatch(r"#(/(\$defs|definitions)/[^/]+)?", node.get("$ref", "#")):
        yield "strict mode can refer only to the root or a top-level definition"
    if node.get("format", "date") not in STRICT_FORMATS:
        yield f"strict mode does not take the format {node['format']!r}"
    if backtracks(node.get("pattern", "")):
        yield "strict mode does not take lookaround or backreferences in a pattern"
    if not all(map(is_strict_literal, listed_values(node) or ())):
        yield "strict mode does not take quotes or newlines in enum values"
    if "object" in types_of(node) or "properties" in node:
        if node.get("additionalProperties") is not False:
            yield 'strict mode needs "additionalProperties": false'
        if odd := set(node.get("properties", ())) ^ set(node.get("required", ())):
            yield f"strict mode needs required to list exactly the properties: {sorted(odd)}"


def limits_passed(root: Schema) -> list[str]:
    """Return the strict-mode size limits that a schema goes over."""
    nodes = [node for _, node in walk(root) if isinstance(node, dict)]
    names = [name for node in nodes for name in node.get("properties", ())]
    enums = [node["enum"] for node in nodes if "enum" in node]
    defined = {**root.get("$defs", {}), **root.get("definitions", {})}
    texts = [*names, *defined, *(v for node in nodes for v in listed_values(node) or ())]
    long_enums = [sum(len(str(value)) for value in enum) for enum in enums if len(enum) > 250]
    measures = (
        (len(names), 5000, "properties"),
        (max(map(_depth, [root, *defined.values()])), 10, "levels of nesting"),
        (sum(map(len, enums)), 1000, "enum values"),
        (sum(len(str(text)) for text in texts), 120_000, "characters of names and enum values"),
        (max(long_enums, default=0), 15_000, "characters in one enum of over 250 values"),
    )
    return [
        f"parameters: {count:,} {what}, but strict mode allows {limit:,}"
        for count, limit, what in measures
        if count > limit
    ]


def _depth(node: Any) -> int:
    if not isinstance(node, dict):
        return 0
    below = (
        _depth(child)
        for step, child in children(node)
        if not step.startswith((".$defs.", ".definitions."))
    )
    return ("properties" in node) + max(below, default=0)
