"""OpenAI's rules for a function definition, and the reasons why it would refuse one.

    {"type": "array"}    an array needs items

They judge hand-written schemas, and serve `toolschema check` and the scripted server.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .._limits import NAME
from .nodes import (
    JSON_TYPES,
    Definitions,
    References,
    Schema,
    children_of,
    enum_values_of,
    nodes_in,
    types_of,
    walk,
)
from .patterns import has_backtracking, is_compilable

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

    definitions = References(root)
    is_well_formed = True
    for path, node in walk(root):
        # Each check relies on the one before it.
        texts = list(_check_form(node))
        if texts:
            is_well_formed = False
        elif isinstance(node, dict):
            texts += _check_meaning(node, definitions)
        if not texts and function.get("strict"):
            texts += _check_strict_mode(node)
        found += [f"{path or 'parameters'}: {text}" for text in texts]
    if function.get("strict") and is_well_formed:
        found += check_size_limits(root)
    return found


def tool_list_problems(functions: list[Any]) -> list[str]:
    """Return why the API would refuse these definitions together, though each may be right."""
    names: list[Any] = [
        function.get("name") for function in functions if isinstance(function, dict)
    ]
    repeated = sorted({name for name in names if is_legal_name(name) and names.count(name) > 1})
    found = [f"{name} is defined more than once; rename one" for name in repeated]
    if len(functions) > MAX_TOOLS:
        found.append(f"there are {len(functions)} tools; a request takes at most {MAX_TOOLS}")
    return found


def _check_form(node: Any) -> Iterator[str]:
    """Find keywords whose values have the wrong type, such as `"required": true`."""
    if isinstance(node, bool):
        return
    if not isinstance(node, dict):
        yield f"must be a schema object, not {node!r:.40}"
        return
    for keyword, value in node.items():
        if not _is_valid_setting(keyword, value):
            yield f"{value!r:.40} is not a valid value for {keyword}"


def _is_valid_setting(keyword: str, value: Any) -> bool:
    expected = _KEYWORD_TYPES.get(keyword, object)
    if not isinstance(value, expected):
        return False
    if isinstance(value, bool) and expected in (int, (int, float)):
        return False
    if expected is int:
        return bool(value >= 0)
    return value != [] or keyword not in ("type", "anyOf", "oneOf", "allOf")


def _check_meaning(node: Schema, definitions: Definitions) -> Iterator[str]:
    for name in types_of(node):
        if name not in JSON_TYPES.values():
            yield f"{name!r} is not a JSON type; use one of {', '.join(JSON_TYPES.values())}"
    if not all(isinstance(name, str) for name in node.get("required", ())):
        yield "required must list property names"
    if "type" in node and "array" in types_of(node) and "items" not in node:
        yield "an array needs items"
    if not is_compilable(node.get("pattern", "")):
        yield f"{node['pattern']!r:.60} is not a pattern that servers can read"
    if "$ref" in node and definitions[node["$ref"]] is None:
        yield f"{node['$ref']} refers to no schema in this definition"


def _check_strict_mode(node: Any) -> Iterator[str]:
    if not isinstance(node, dict) or not node.keys() & {"type", "anyOf", "oneOf", "$ref"}:
        yield "strict mode needs a type, a union or a reference here"
        return
    for keyword in _NOT_STRICT:
        if keyword in node:
            yield f"strict mode does not take {keyword}"
    if "$ref" in node and len(node) > 1:
        yield "strict mode allows nothing beside $ref; wrap it in anyOf"
    if not re.fullmatch(r"#(/(\$defs|definitions)/[^/]+)?", node.get("$ref", "#")):
        yield "strict mode can refer only to the root or a top-level definition"
    if node.get("format", "date") not in STRICT_FORMATS:
        yield f"strict mode does not take the format {node['format']!r}"
    if has_backtracking(node.get("pattern", "")):
        yield "strict mode does not take lookaround or backreferences in a pattern"
    if not all(map(is_strict_literal, enum_values_of(node) or ())):
        yield "strict mode does not take quotes or newlines in enum values"
    if "object" in types_of(node) or "properties" in node:
        if node.get("additionalProperties") is not False:
            yield 'strict mode needs "additionalProperties": false'
        if odd := set(node.get("properties", ())) ^ set(node.get("required", ())):
            yield f"strict mode needs required to list exactly the properties: {sorted(odd)}"


def check_size_limits(root: Schema) -> list[str]:
    """Return the size limits of strict mode that a schema goes over."""
    property_names: list[Any] = []
    values: list[Any] = []
    enum_values = 0
    longest_enum = 0
    for node in nodes_in(root):
        property_names += node.get("properties", ())
        values += enum_values_of(node) or ()
        enum = node.get("enum", ())
        enum_values += len(enum)
        if len(enum) > 250:
            longest_enum = max(longest_enum, _count_characters(enum))
    shared = {**root.get("$defs", {}), **root.get("definitions", {})}
    depth = max(_depth_of(node) for node in (root, *shared.values()))
    characters = _count_characters([*property_names, *shared, *values])
    measures = (
        (len(property_names), 5000, "properties"),
        (depth, 10, "levels of nesting"),
        (enum_values, 1000, "enum values"),
        (characters, 120_000, "characters of names and enum values"),
        (longest_enum, 15_000, "characters in one enum of over 250 values"),
    )
    return [
        f"parameters: {count:,} {what}, but strict mode allows {limit:,}"
        for count, limit, what in measures
        if count > limit
    ]


def _count_characters(values: list[Any]) -> int:
    return sum(len(str(value)) for value in values)


def _depth_of(node: Any) -> int:
    """Count the objects that are nested in one another. Each of `$defs` is counted apart."""
    if not isinstance(node, dict):
        return 0
    deepest = 0
    for step, child in children_of(node):
        if not step.startswith((".$defs.", ".definitions.")):
            deepest = max(deepest, _depth_of(child))
    return deepest + 1 if "properties" in node else deepest


def is_legal_name(name: object) -> bool:
    return isinstance(name, str) and NAME.fullmatch(name) is not None


def is_strict_literal(value: object) -> bool:
    """Whether strict mode takes this as a value of `enum` or `const`."""
    return not (isinstance(value, str) and ('"' in value or "\n" in value))
