"""Write a tool's schema the way OpenAI takes it: lean, and strict where asked.

For `limit: int = 10`, the natural schema and what goes out in strict mode are:

    {"type": "integer", "default": 10}
    {"type": ["integer", "null"], "description": "Default: 10."}

A keyword that cannot go out becomes words in the description, and validation still enforces it.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from copy import deepcopy
from typing import Any

from .nodes import (
    Schema,
    allows_null,
    alternatives_of,
    encoded_type_of,
    enum_values_of,
    is_any,
    nodes_in,
    tuple_keys_of,
    types_of,
)
from .patterns import has_backtracking, is_portable
from .rules import STRICT_FORMATS, is_strict_literal

DEFAULT_LABEL = "Default: "
"""What stands before a default in a description."""

# The keywords that go out in any mode, unless `_may_keep` finds that the node cannot carry them.
_ALWAYS = (
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems",
    "maxItems",
)  # fmt: skip
# The words for a keyword that `_may_keep` refuses. Strict mode keeps only some patterns and
# formats, and none of the rest.
_IN_WORDS = {
    "minLength": "Minimum length: {}.",
    "maxLength": "Maximum length: {}.",
    "minProperties": "Minimum entries: {}.",
    "maxProperties": "Maximum entries: {}.",
    "uniqueItems": "Items are unique.",
    "pattern": "Must match {}",
    "format": "Format: {}.",
}
# These always become words, since they are not JSON Schema constraints.
_NEVER = {
    "max_digits": "Maximum digits: {}.",
    "decimal_places": "Maximum decimal places: {}.",
    "ge": "At least {}.",
    "gt": "More than {}.",
    "le": "At most {}.",
    "lt": "Less than {}.",
    "examples": "Examples: {}.",
    "contentMediaType": "Text of type {}.",
    "deprecated": "Deprecated.",
    "x-naive": "An ISO 8601 date and time, with no offset.",
}
_SCALARS = ("string", "integer", "number", "boolean", "null")


def complete_schema(schema: Schema) -> Schema:
    """Copy a hand-written schema, adding only what the APIs refuse to go without."""
    root = deepcopy(schema)
    root["type"] = "object"
    root.setdefault("properties", {})
    for node in nodes_in(root):
        if "type" in node and "array" in types_of(node):
            node.setdefault("items", {})
    return root


class Publisher:
    """Writes a natural schema once, as `schema`, and notes what did not fit strict mode."""

    def __init__(self, root: Schema, definitions: dict[str, Schema], *, strict: bool) -> None:
        self.definitions = definitions
        self.strict = strict
        self.reencoded: list[str] = []
        """Parts that strict mode can carry only in another form."""
        self.misfits: list[str] = []
        """Parts that strict mode cannot carry."""
        self._shared: dict[str, Schema] = {}
        self._uses = self._count_uses(root)
        self.schema = self._write_object(root, "")
        if self._shared:
            self.schema["$defs"] = {ref.split("/")[-1]: node for ref, node in self._shared.items()}

    def _count_uses(self, root: Schema) -> Counter[str]:
        """Count the references to each definition. One that is used once is written in place."""
        uses: Counter[str] = Counter()
        pending = [root]
        while pending:
            for node in nodes_in(pending.pop()):
                if "x-keys" in node:
                    pending.append(node["x-keys"])
                if ref := node.get("$ref"):
                    uses[ref] += 1
                    if uses[ref] == 1:
                        pending.append(self.definitions[ref])
        return uses

    def _write_node(self, node: Schema, path: str) -> Schema:
        """Return a new node as it goes out. `path` says where it stands, for messages."""
        notes = [node.get("description")]
        if "$ref" in node:
            out = self._write_reference(node["$ref"], path)
        elif branches := node.get("anyOf") or node.get("oneOf"):
            self._check_overlap(node, path)
            out = _join_branches([self._write_node(branch, path) for branch in branches])
        else:
            out = self._write_plain(node, path)
        notes.append(out.pop("description", None))

        for keyword, value in node.items():
            if (keyword in _ALWAYS or keyword in _IN_WORDS) and self._may_keep(keyword, value, out):
                out[keyword] = value
            elif keyword in _ALWAYS and "prefixItems" not in node:
                notes.append(f"{keyword}: {value}.")
            elif keyword in _IN_WORDS and value not in ("binary", "password"):
                notes.append(_IN_WORDS[keyword].format(value))
            elif keyword in _NEVER and value is not False:
                notes.append(_NEVER[keyword].format(_show(value)))
        if self._may_state_default(node) and not _has_default_in_description(node):
            notes.append(f"{DEFAULT_LABEL}{_show([node['default']])}.")
        return _add_description(out, notes)

    def _may_keep(self, keyword: str, value: Any, out: Schema) -> bool:
        """Whether a keyword can go out as it is, beside what `out` already has."""
        if "$ref" in out or (keyword.endswith("Items") and out.get("type") != "array"):
            return False
        if keyword == "format":
            return value in STRICT_FORMATS
        if keyword == "pattern":
            return is_portable(value) and not (self.strict and has_backtracking(value))
        return keyword in _ALWAYS or not self.strict

    def _may_state_default(self, node: Schema) -> bool:
        """Numbers, booleans and listed values may be shown. Other defaults may be secrets."""
        default = node.get("default")
        if default is None or "const" in node:
            return False
        if isinstance(default, (int, float)):
            return True
        alternatives = alternatives_of(node, self.definitions)
        return any(default in (enum_values_of(plain) or ()) for plain in alternatives)

    def _write_reference(self, ref: str, path: str) -> Schema:
        target = self.definitions[ref]
        if self._uses[ref] == 1 or not target:
            return self._write_node(target, path)
        if ref not in self._shared:
            self._shared[ref] = {}  # in place first, since it may refer to itself
            self._shared[ref] = self._write_node(target, path)
        return {"$ref": ref}

    def _write_plain(self, node: Schema, path: str) -> Schema:
        """Write the type of a node that is neither a reference nor a union."""
        kinds = types_of(node)
        if (values := enum_values_of(node)) is not None:
            return self._write_enum(node, values, path)
        if self.strict and (encoding := encoded_type_of(node, self.definitions)):
            what = "a mapping" if kinds == ["object"] else "a list of mixed or unknown types"
            self.reencoded.append(f"{path}: is {what}")
            return self._write_encoded(node, encoding, path)
        if kinds == ["object"]:
            if "properties" in node:
                return self._write_object(node, path)
            return self._write_mapping(node, path)
        if kinds == ["array"]:
            return self._write_array(node, path)
        if not kinds:
            self.misfits.append(f"{path}: can be any value; give it a type")
            return {}
        return {"type": node["type"]}

    def _write_enum(self, node: Schema, values: list[Any], path: str) -> Schema:
        kinds = types_of(node)
        out: Schema = {"type": kinds[0] if len(kinds) == 1 else kinds}
        if not set(kinds) <= set(_SCALARS):
            self.misfits.append(f"{path}: lists values that are not scalars; use names instead")
            return {"enum": values}
        if self.strict and not all(map(is_strict_literal, values)):
            return {**out, "description": f"One of: {_show(values)}."}
        return {**out, "const": values[0]} if "const" in node else {**out, "enum": list(values)}

    def _write_object(self, node: Schema, path: str) -> Schema:
        required = node.get("required", [])
        properties = {}
        for name, child in node["properties"].items():
            properties[name] = self._write_node(child, f"{path}.{name}".lstrip("."))
            if self.strict and name not in required:
                properties[name] = self._make_nullable(child, properties[name])
        extra = node.get("additionalProperties", False)
        if extra is not False:
            self.reencoded.append(f"{path or 'parameters'}: allows extra keys")
        if not properties and (path or extra is not False):
            self.misfits.append(f"{path or 'parameters'}: has no fields; add some")
        out: Schema = {"type": "object", "properties": properties}
        if self.strict or required:
            out["required"] = list(properties if self.strict else required)
        if self.strict or extra is False:
            out["additionalProperties"] = False
        elif isinstance(extra, dict) and extra:
            out["additionalProperties"] = self._write_node(extra, f"{path}[]")
        return out

    def _make_nullable(self, node: Schema, out: Schema) -> Schema:
        """Strict mode has no optional properties, so there null stands for "use the default"."""
        # A tag has one value anyway, and null would hide which branch of a union is meant.
        if "const" in node or allows_null(node, self.definitions):
            return out
        description = out.pop("description", None)
        return _add_description(_join_branches([out, {"type": "null"}]), [description])

    def _write_mapping(self, node: Schema, path: str) -> Schema:
        out: Schema = {"type": "object"}
        values = node.get("additionalProperties", {})
        if not is_any(values, self.definitions):
            out["additionalProperties"] = self._write_node(values, f"{path}[]")
        keys = self._write_node(node["x-keys"], path) if node.get("x-keys") else {}
        if keys.get("type") == "integer":
            names = "|".join(map(str, keys["enum"])) if "enum" in keys else "-?[0-9]+"
            out["propertyNames"] = {"pattern": f"^({names})$"}
        elif keys.get("type") in ("number", "boolean"):
            out["description"] = f"Each key is a {keys['type']}."
        elif keys not in ({}, {"type": "string"}):
            out["propertyNames"] = keys
        return out

    def _write_array(self, node: Schema, path: str) -> Schema:
        fixed = node.get("prefixItems")
        has_rest = isinstance(node.get("items"), dict)
        rest = node["items"] if has_rest else {}
        if not fixed:
            if node.get("maxItems") == 0:
                return {"type": "array", "items": {"type": "null"}}
            return {"type": "array", "items": self._write_node(rest, f"{path}[]")}

        items = [self._write_node(item, f"{path}[]") for item in fixed]
        if has_rest:
            items.append(self._write_node(rest, f"{path}[]"))
        out: Schema = {"type": "array", "items": items[0]}
        if any(item != items[0] for item in items):  # else `tuple[int, int]` is a plain list
            out["prefixItems"] = items[: len(fixed)]
            out["items"] = items[-1] if has_rest else {}
        if "x-names" in node:
            out["description"] = f"Items: {', '.join(node['x-names'])}."
        return out

    def _write_encoded(self, node: Schema, encoding: str, path: str) -> Schema:
        """Write a mapping or a tuple as the JSON type that `encoded_type_of` gives it."""
        if encoding == "string":
            return {"type": "string", "description": f"A JSON {node['type']}, written as text."}
        if encoding == "object":
            keys = tuple_keys_of(node)
            properties = dict(zip(keys, node["prefixItems"], strict=True))
            required = keys[: node.get("minItems", len(keys))]
            return self._write_object({"properties": properties, "required": required}, path)
        key = {"type": "string"} if is_any(node.get("x-keys"), self.definitions) else node["x-keys"]
        entry = {"key": key, "value": node["additionalProperties"]}
        pair = self._write_object({"properties": entry, "required": list(entry)}, f"{path}[]")
        return {"type": "array", "items": pair}

    def _check_overlap(self, union: Schema, path: str) -> None:
        """Note a union such as `dict[str, int] | list[Pair]`, where both would be arrays."""
        alternatives = alternatives_of(union, self.definitions)
        encodings = [encoded_type_of(plain, self.definitions) for plain in alternatives]
        kinds = [set(types_of(plain)) for plain in alternatives]
        # An encoded member claims both its own JSON type and that of its encoding.
        for position, encoding in enumerate(encodings):
            if encoding:
                kinds[position].add(encoding)
        for position, encoding in enumerate(encodings):
            others = kinds[:position] + kinds[position + 1 :]
            if encoding and any(kinds[position] & other for other in others):
                self.misfits.append(
                    f"{path}: is a union whose members would look alike once re-encoded; "
                    "use separate parameters, or models with a tag"
                )
                return


def _join_branches(branches: list[Schema]) -> Schema:
    """Join branches in the fewest words: `{"type": ["string", "null"]}` where that will do."""
    members: list[Schema] = []
    for branch in branches:
        inner = branch["anyOf"] if branch.keys() == {"anyOf"} else [branch]
        for member in inner:
            if member not in members:
                members.append(member)
    if {} in members:
        return {}
    if len(members) == 1:
        return members[0]

    kinds = []
    for member in members:
        if "type" not in member or not set(types_of(member)) <= set(_SCALARS):
            return {"anyOf": members}
        kinds += types_of(member)
    kinds = list(dict.fromkeys(kinds))
    detailed = [member for member in members if member.keys() != {"type"}]
    if not detailed:
        return {"type": kinds}
    only_adds_null = len(members) == 2 and {"type": "null"} in members
    if only_adds_null and enum_values_of(detailed[0]) is None:  # an enum would refuse the null
        return {**detailed[0], "type": kinds}
    return {"anyOf": members}


def _has_default_in_description(node: Schema) -> bool:
    """Whether the author has said it already, as in "Defaults to 10"."""
    value = re.escape(_show(node["default"]))
    mention = rf"(?i)default.*(?<![\w.]){value}(?!\w|\.\d)"
    return re.search(mention, node.get("description") or "") is not None


def _add_description(node: Schema, notes: list[str | None]) -> Schema:
    """Return the node with these notes, each once, as its description."""
    texts = list(dict.fromkeys(note for note in notes if note))
    if not texts:
        return node
    sentences = [text + "." if text[-1].isalnum() else text for text in texts[:-1]]
    if "$ref" in node:  # nothing may stand beside it
        node = {"anyOf": [node]}
    return {**node, "description": " ".join([*sentences, texts[-1]])}


def _show(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(json.dumps(item, ensure_ascii=False, default=str) for item in value)
    return json.dumps(value) if isinstance(value, bool) else str(value)
