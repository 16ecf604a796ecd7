"""Whether a hand-written JSON Schema is sound, and whether a signature can take what it allows."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from inspect import Parameter
from typing import Any

from jsonschema import Draft4Validator, Draft7Validator, Draft202012Validator
from jsonschema.validators import validator_for

from .._schema.nodes import Schema, parts_of, resolve_ref, types_of, walk
from .patterns import compile_pattern
from .signature import Signature


def draft_of(root: Schema) -> Any:
    """Return the validator class. Undeclared, it is the newest under which the schema is valid."""
    drafts: list[Any] = [Draft202012Validator, Draft7Validator, Draft4Validator]
    if isinstance(root.get("$schema"), str):
        return validator_for(root, default=drafts[0])
    return next((draft for draft in drafts if draft(draft.META_SCHEMA).is_valid(root)), drafts[0])


def schema_problems(root: Schema) -> Iterator[str]:
    draft = draft_of(root)
    if errors := list(draft(draft.META_SCHEMA).iter_errors(root)):
        for error in errors:
            place = ".".join(map(str, ["parameters", *error.absolute_path]))
            yield f"{place}: is not valid JSON Schema ({error.message:.200})."
        return
    if "object" not in (types_of(root) or ["object"]):
        yield 'parameters: must have "type": "object". Put the value in a property.'
    for path, node in subschemas(root):
        yield from (f"{path or 'parameters'}: {text}" for text in _unusable(node, root))


def subschemas(root: Schema) -> Iterator[tuple[str, Schema]]:
    """Like `walk`, with the places of older drafts, and any that only a reference leads to."""
    pending: list[tuple[Any, str]] = [(root, "")]
    seen: set[int] = set()
    while pending:
        for path, node in walk(*pending.pop()):
            if isinstance(node, dict) and id(node) not in seen:
                seen.add(id(node))
                yield path, node
                items, needs, ref = node.get("items"), node.get("dependencies"), node.get("$ref")
                more = [*(items if isinstance(items, list) else ())]
                more += needs.values() if isinstance(needs, dict) else ()
                more += [resolve_ref(ref, root)] if isinstance(ref, str) else []
                pending += [(each, path) for each in more]


def _unusable(node: Schema, root: Schema) -> Iterator[str]:
    for ref in (node.get("$ref"), node.get("$dynamicRef")):
        if isinstance(ref, str) and resolve_ref(ref, root) is None:
            yield f"{ref} is not in this schema, and nothing is fetched. Put it under $defs."
    target = resolve_ref(node["$ref"], root) if isinstance(node.get("$ref"), str) else None
    if any(part is node for part in parts_of(target, root, certain=True)):
        yield f"{node['$ref']} leads back here with nothing in between. Break the circle."
    for pattern in (node.get("pattern", ""), *node.get("patternProperties", ())):
        try:
            compile_pattern(pattern)
        except ValueError as error:
            yield f"{pattern!r:.60} is not a regular expression ({error}). Correct it."


class Fit:
    """How a schema's properties meet a function's parameters."""

    def __init__(self, root: Schema, signature: Signature, chain: list[Any]) -> None:
        parts = parts_of(root, root, certain=False)
        properties = {k: v for part in parts for k, v in part.get("properties", {}).items()}
        named = {p.name: p for p in signature.parameters if p.name not in signature.injected}
        bound = [key for layer in chain if isinstance(layer, partial) for key in layer.keywords]
        listed = [name for part in parts for name in part.get("required", ())]
        self.known = list(dict.fromkeys([*properties, *listed]))
        self.takes_any = signature.takes_any_keyword
        self.reserved = {*signature.declared, *signature.injected, *bound} - (
            named.keys() & self.known
        )
        """What the model may never set, even if the schema and `**kwargs` would let it."""
        self.defaults: dict[str, Any] = {}
        """The schema's own, for the parameters that have none."""
        self.problems: list[str] = []

        for name in self.known:
            if name in self.reserved:
                self._note(name, "is supplied by the application. Take it out of the schema.")
            elif name not in named and not self.takes_any:
                self._note(name, "is in the schema but is not a parameter. Add it, or **kwargs.")
        if not self.takes_any and any(map(_invites_more, parts)):
            self._note("parameters", "invites keys of any name. Give the function **kwargs.")
        required = {n for part in parts_of(root, root, True) for n in part.get("required", ())}
        for name, parameter in named.items():
            has_default = parameter.default is not Parameter.empty
            if has_default or name in required or parameter.kind is Parameter.VAR_POSITIONAL:
                continue
            if isinstance(node := properties.get(name), dict) and "default" in node:
                self.defaults[name] = node["default"]
            elif name in properties:
                self._note(name, "is optional in the schema. Give it a default, or require it.")
            else:
                self._note(name, "is not in the schema. Add it, or give it a default.")

    def takes(self, key: str) -> bool:
        return key in self.known or (self.takes_any and key not in self.reserved)

    def _note(self, name: str, text: str) -> None:
        self.problems.append(f"{name}: {text}")


def _invites_more(part: Schema) -> bool:
    extra = part.get("additionalProperties")
    return bool(part.get("patternProperties") or (isinstance(extra, dict) and extra))
