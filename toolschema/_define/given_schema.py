"""Check a *given* schema, one that is written by hand for `@tool(parameters=...)`.

It must be valid JSON Schema that needs nothing from outside, and the function must be able to
take whatever it allows:

    @tool(parameters={"properties": {"query": {"type": "string"}}})
    def search(query): ...    # query: is optional in the schema. Give it a default, or require it.
"""

from __future__ import annotations

from collections.abc import Container, Iterator
from functools import partial
from inspect import Parameter
from typing import Any

from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator
from jsonschema.validators import validator_for

from .._schema.nodes import (
    Definitions,
    References,
    Schema,
    allows_type,
    certain_parts_of,
    possible_parts_of,
    walk,
)
from .patterns import compile_pattern
from .signature import Signature


def check_schema(root: Schema) -> Iterator[str]:
    """Yield the reasons why arguments cannot be validated against this schema."""
    draft = draft_of(root)
    if errors := list(draft(draft.META_SCHEMA).iter_errors(root)):
        for error in errors:
            place = ".".join(map(str, ["parameters", *error.absolute_path]))
            yield f"{place}: is not valid JSON Schema ({error.message:.200})."
        return
    if not allows_type(root, "object"):
        yield 'parameters: must have "type": "object". Put the value in a property.'
    definitions = References(root)
    for path, node in walk_any_draft(root):
        for text in _check_node(node, definitions):
            yield f"{path or 'parameters'}: {text}"


def _check_node(node: Schema, definitions: Definitions) -> Iterator[str]:
    for ref in (node.get("$ref"), node.get("$dynamicRef")):
        if isinstance(ref, str) and definitions[ref] is None:
            yield f"{ref} is not in this schema, and nothing is fetched. Put it under $defs."
    if isinstance(node.get("$ref"), str):
        parts = certain_parts_of(definitions[node["$ref"]], definitions)
        if any(part is node for part in parts):
            yield f"{node['$ref']} leads back here with nothing in between. Break the circle."
    for pattern in (node.get("pattern", ""), *node.get("patternProperties", ())):
        try:
            compile_pattern(pattern)
        except ValueError as error:
            yield f"{pattern!r:.60} is not a regular expression ({error}). Correct it."


def draft_of(root: Schema) -> Any:
    """Return the validator class. Undeclared, it is the newest under which the schema is valid."""
    if isinstance(root.get("$schema"), str):
        return validator_for(root, default=Draft202012Validator)
    for draft in (Draft202012Validator, Draft7Validator, Draft4Validator):
        if draft(draft.META_SCHEMA).is_valid(root):
            return draft
    return Draft202012Validator


def walk_any_draft(root: Schema) -> Iterator[tuple[str, Schema]]:
    """Like `walk`, with the places of older drafts, and any that only a reference leads to."""
    definitions = References(root)
    pending: list[tuple[Any, str]] = [(root, "")]
    seen: set[int] = set()
    while pending:
        start, start_path = pending.pop()
        for path, node in walk(start, start_path):
            if isinstance(node, dict) and id(node) not in seen:
                seen.add(id(node))
                yield path, node
                pending += [(child, path) for child in _other_children_of(node, definitions)]


def _other_children_of(node: Schema, definitions: Definitions) -> list[Any]:
    children = []
    if isinstance(node.get("items"), list):
        children += node["items"]
    if isinstance(node.get("dependencies"), dict):
        children += node["dependencies"].values()
    if isinstance(node.get("$ref"), str):
        children.append(definitions[node["$ref"]])
    return children


# The schema and the function


class Fit:
    """How a schema's properties meet a function's parameters.

    Attributes:
        known: The keys that the schema names.
        reserved: What the model may never set, even if the schema and `**kwargs` would let it.
        defaults: The schema's own, for the parameters that have none.
        problems: Where the two disagree.
    """

    def __init__(self, root: Schema, signature: Signature, chain: list[Any]) -> None:
        definitions = References(root)
        parts = possible_parts_of(root, definitions)
        properties: Schema = {}
        for part in parts:
            properties.update(part.get("properties", {}))
        self.known = list(dict.fromkeys([*properties, *_required_keys_of(parts)]))
        self.defaults: dict[str, Any] = {}
        self.problems: list[str] = []
        self._takes_any_key = signature.takes_any_keyword

        fillable = {p.name: p for p in signature.parameters if p.name not in signature.injected}
        self.reserved = {*signature.declared, *signature.injected}
        for layer in chain:
            if isinstance(layer, partial):
                self.reserved.update(layer.keywords)
        self.reserved -= fillable.keys() & self.known

        self._check_keys(parts, fillable)
        always_required = _required_keys_of(certain_parts_of(root, definitions))
        for name, parameter in fillable.items():
            has_default = parameter.default is not Parameter.empty
            is_optional = has_default or parameter.kind is Parameter.VAR_POSITIONAL
            if not is_optional and name not in always_required:
                self._find_default(name, properties)

    def allows_key(self, key: str) -> bool:
        """Whether the model may send this key."""
        return key in self.known or (self._takes_any_key and key not in self.reserved)

    def _check_keys(self, parts: list[Schema], fillable: Container[str]) -> None:
        """Each key that the schema invites needs a parameter to go to."""
        for name in self.known:
            if name in self.reserved:
                self._note(name, "is supplied by the application. Take it out of the schema.")
            elif name not in fillable and not self._takes_any_key:
                self._note(name, "is in the schema but is not a parameter. Add it, or **kwargs.")
        if not self._takes_any_key and any(map(_is_open, parts)):
            self._note("parameters", "invites keys of any name. Give the function **kwargs.")

    def _find_default(self, name: str, properties: Schema) -> None:
        """The function needs this parameter, and a valid call may leave it out."""
        node = properties.get(name)
        if isinstance(node, dict) and "default" in node:
            self.defaults[name] = node["default"]
        elif name in properties:
            self._note(name, "is optional in the schema. Give it a default, or require it.")
        else:
            self._note(name, "is not in the schema. Add it, or give it a default.")

    def _note(self, name: str, text: str) -> None:
        self.problems.append(f"{name}: {text}")


def _required_keys_of(parts: list[Schema]) -> list[str]:
    keys = []
    for part in parts:
        keys += part.get("required", ())
    return keys


def _is_open(part: Schema) -> bool:
    """Whether it describes keys beyond its `properties`, and so invites them."""
    extra = part.get("additionalProperties")
    return bool(part.get("patternProperties") or (isinstance(extra, dict) and extra))
