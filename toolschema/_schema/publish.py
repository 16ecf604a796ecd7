"""Write the natural schema the way OpenAI takes it: lean, and strict where asked."""

from __future__ import annotations

import json
import re
from collections import Counter
from copy import deepcopy
from typing import Any

from .nodes import (
    Schema,
    allows_null,
    alternatives,
    is_any,
    listed_values,
    other_form,
    tuple_keys,
    types_of,
    walk,
)
from .patterns import backtracks, is_portable
from .rules import STRICT_FORMATS, is_strict_literal

_ALWAYS = (
    "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minItems",
    "maxItems",
)  # fmt: skip
# Strict mode takes none of these everywhere, so there they become words.
_IN_WORDS = {
    "minLength": "Minimum length: {}.",
    "maxLength": "Maximum length: {}.",
    "minProperties": "Minimum entries: {}.",
    "maxProperties": "Maximum entries: {}.",
    "uniqueItems": "Items are unique.",
    "pattern": "Must match {}",
    "format": "Format: {}.",
}
# These are not JSON Schema constraints at all.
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


class Publisher:
    """One rendering of a schema, with notes on what did not fit strict mode."""

    def __init__(self, root: Schema, definitions: dict[str, Schema], strict: bool) -> None:
        self.definitions = definitions
        self.strict = strict
        self.reencoded: list[str] = []
        """Parts that strict mode can carry only in another form."""
        self.misfits: list[str] = []
        """Parts that strict mode cannot carry."""
        self._shared: dict[str, Schema] = {}
        self._uses = self._count_uses(root)
        self.schema = self._object(root, "")
        if self._shared:
            self.schema["$defs"] = {ref.split("/")[-1]: node for ref, node in self._shared.items()}

    def _count_uses(self, root: Schema) -> Counter[str]:
        uses: Counter[str] = Counter()
        pending = [root]
        while pending:
            for _, node in walk(pending.pop()):
                pending += [node["x-keys"]] if "x-keys" in node else []
                if ref := node.get("$ref"):
                    uses[ref] += 1
                    pending += [self.definitions[ref]] if uses[ref] == 1 else []
        return uses

    def _node(self, node: Schema, path: str) -> Schema:
        notes = [node.get("description")]
        if "$ref" in node:
            out = self._reference(node["$ref"], path)
        elif branches := node.get("anyOf") or node.get("oneOf"):
            self._check_overlap(node, path)
            out = _union([self._node(branch, path) for branch in branches])
        else:
            out = self._plain(node, path)
        notes.append(out.pop("description", None))

        for keyword, value in node.items():
            if (keyword in _ALWAYS or keyword in _IN_WORDS) and self._takes(keyword, value, out):
                out[keyword] = value
            elif keyword in _ALWAYS and "prefixItems" not in node:
                notes.append(f"{keyword}: {value}.")
            elif keyword in _IN_WORDS and value not in ("binary", "password"):
                notes.append(_IN_WORDS[keyword].format(value))
            elif keyword in _NEVER and value is not False:
                notes.append(_NEVER[keyword].format(_show(value)))
        if self._may_state_default(node):
            stated = rf"(?i)default.*(?<![\w.]){re.escape(_show(node['default']))}(?!\w|\.\d)"
            if not re.search(stated, notes[0] or ""):
                notes.append(f"Default: {_show([node['default']])}.")
        return _described(out, notes)

    def _takes(self, keyword: str, value: Any, out: Schema) -> bool:
        if "$ref" in out or (keyword.endswith("Items") and out.get("type") != "array"):
            return False
        if keyword == "format":
            return value in STRICT_FORMATS
        if keyword == "pattern":
            return is_portable(value) and not (self.strict and backtracks(value))
        return keyword in _ALWAYS or not self.strict

    def _may_state_default(self, node: Schema) -> bool:
        """Numbers, booleans and listed values may be shown. Other defaults may be secrets."""
        default = node.get("default")
        if default is None or "const" in node:
            return False
        listed = (listed_values(plain) or () for plain in alternatives(node, self.definitions))
        return isinstance(default, (int, float)) or any(default in values for values in listed)

    def _reference(self, ref: str, path: str) -> Schema:
        target = self.definitions[ref]
        if self._uses[ref] == 1 or not target:
            return self._node(target, path)
        if ref not in self._shared:
            self._shared[ref] = {}  # in place first, since it may refer to itself
            self._shared[ref] = self._node(target, path)
        return {"$ref": ref}

    def _plain(self, node: Schema, path: str) -> Schema:
        kinds = types_of(node)
        if (values := listed_values(node)) is not None:
            return self._listed(node, values, path)
        if self.strict and (form := other_form(node, self.definitions)):
            what = "a mapping" if kinds == ["object"] else "a list of mixed or unknown types"
            self.reencoded.append(f"{path}: is {what}")
            return self._reencode(node, form, path)
        if kinds == ["object"]:
            return self._object(node, path) if "properties" in node else self._mapping(node, path)
        if kinds == ["array"]:
            return self._array(node, path)
        if not kinds:
            self.misfits.append(f"{path}: can be any value; give it a type")
            return {}
        return {"type": node["type"]}

    def _listed(self, node: Schema, values: list[Any], path: str) -> Schema:
        kinds = types_of(node)
        out: Schema = {"type": kinds[0] if len(kinds) == 1 else kinds}
        if not set(kinds) <= set(_SCALARS):
            self.misfits.append(f"{path}: lists values that are not scalars; use names instead")
            return {"enum": values}
        if self.strict and not all(map(is_strict_literal, values)):
            return {**out, "description": f"One of: {_show(values)}."}
        return {**out, "const": values[0]} if "const" in node else {**out, "enum": list(values)}

    def _object(self, node: Schema, path: str) -> Schema:
        required = node.get("required", [])
        properties = {
            name: self._member(child, name in required, f"{path}.{name}".lstrip("."))
            for name, child in node["properties"].items()
        }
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
            out["additionalProperties"] = self._node(extra, f"{path}[]")
        return out

    def _member(self, node: Schema, required: bool, path: str) -> Schema:
        """Strict mode has no optional members, so there null stands for "use the default"."""
        out = self._node(node, path)
        # A tag has one value anyway, and null would hide which branch of a union is meant.
        if required or not self.strict or "const" in node or allows_null(node, self.definitions):
            return out
        description = out.pop("description", None)
        return _described(_union([out, {"type": "null"}]), [description])

    def _mapping(self, node: Schema, path: str) -> Schema:
        out: Schema = {"type": "object"}
        if not is_any(values := node.get("additionalProperties", {}), self.definitions):
            out["additionalProperties"] = self._node(values, f"{path}[]")
        keys = self._node(node["x-keys"], path) if node.get("x-keys") else {}
        if keys.get("type") == "integer":
            names = "|".join(map(str, keys["enum"])) if "enum" in keys else "-?[0-9]+"
            out["propertyNames"] = {"pattern": f"^({names})$"}
        elif keys.get("type") in ("number", "boolean"):
            out["description"] = f"Each key is a {keys['type']}."
        elif keys not in ({}, {"type": "string"}):
            out["propertyNames"] = keys
        return out

    def _array(self, node: Schema, path: str) -> Schema:
        rest = [node["items"]] if isinstance(node.get("items"), dict) else []
        if not node.get("prefixItems"):
            if node.get("maxItems") == 0:
                return {"type": "array", "items": {"type": "null"}}
            return {"type": "array", "items": self._node(rest[0] if rest else {}, f"{path}[]")}
        items = [self._node(item, f"{path}[]") for item in node["prefixItems"] + rest]
        out: Schema = {"type": "array", "items": items[0]}
        if any(item != items[0] for item in items):
            out.update(
                prefixItems=items[: len(node["prefixItems"])], items=items[-1] if rest else {}
            )
        if "x-names" in node:
            out["description"] = f"Items: {', '.join(node['x-names'])}."
        return out

    def _reencode(self, node: Schema, form: str, path: str) -> Schema:
        if form == "string":
            return {"type": "string", "description": f"A JSON {node['type']}, written as text."}
        if form == "object":
            keys = tuple_keys(node)
            properties = dict(zip(keys, node["prefixItems"], strict=True))
            required = keys[: node.get("minItems", len(keys))]
            return self._object({"properties": properties, "required": required}, path)
        key = {"type": "string"} if is_any(node.get("x-keys"), self.definitions) else node["x-keys"]
        entry = {"key": key, "value": node["additionalProperties"]}
        pair = self._object({"properties": entry, "required": list(entry)}, f"{path}[]")
        return {"type": "array", "items": pair}

    def _check_overlap(self, union: Schema, path: str) -> None:
        plains = alternatives(union, self.definitions)
        forms = [other_form(plain, self.definitions) for plain in plains]
        kinds = [
            {*types_of(plain), form} - {None} for plain, form in zip(plains, forms, strict=True)
        ]
        for position, form in enumerate(forms):
            others = kinds[:position] + kinds[position + 1 :]
            if form and any(kinds[position] & other for other in others):
                self.misfits.append(
                    f"{path}: is a union whose members would look alike once re-encoded; "
                    "use separate parameters, or models with a tag"
                )
                return


def _union(branches: list[Schema]) -> Schema:
    """Join branches in the fewest words."""
    flat: list[Schema] = []
    for branch in branches:
        for part in branch["anyOf"] if branch.keys() == {"anyOf"} else [branch]:
            flat += [] if part in flat else [part]
    if {} in flat or len(flat) == 1:
        return {} if {} in flat else flat[0]
    kinds = [kind for part in flat for kind in types_of(part)]
    detailed = [part for part in flat if part.keys() != {"type"}]
    only_adds_null = len(detailed) == 1 and len(flat) == 2 and {"type": "null"} in flat
    scalar = all("type" in part for part in flat) and set(kinds) <= set(_SCALARS)
    if scalar and (not detailed or (only_adds_null and listed_values(detailed[0]) is None)):
        return {**(detailed[0] if detailed else {}), "type": list(dict.fromkeys(kinds))}
    return {"anyOf": flat}


def _described(node: Schema, notes: list[str | None]) -> Schema:
    texts = list(dict.fromkeys(filter(None, notes)))
    if not texts:
        return node
    ended = [text + "." if text[-1].isalnum() else text for text in texts[:-1]]
    # Nothing may stand beside $ref.
    return {
        **({"anyOf": [node]} if "$ref" in node else node),
        "description": " ".join([*ended, texts[-1]]),
    }


def _show(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(json.dumps(item, ensure_ascii=False, default=str) for item in value)
    return json.dumps(value) if isinstance(value, bool) else str(value)


# A hand-written schema, as it goes out.


def complete_schema(schema: Schema) -> Schema:
    """Return a copy, adding only what the APIs refuse to go without. The meaning stays."""
    root = deepcopy(schema)
    root["type"] = "object"
    root.setdefault("properties", {})
    for _, node in walk(root):
        if isinstance(node, dict) and "type" in node and "array" in types_of(node):
            node.setdefault("items", {})
    return root
