"""The pass before pydantic: undo strict mode's encodings, and catch what lax validation lets by.

It follows the tool's natural schema. What it does not understand, it leaves for pydantic.
A value that an author's validator sees first is left as it was sent.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from pydantic_core import SchemaValidator, from_json, to_json, to_jsonable_python

from .._errors import suggestion
from .._limits import MAX_DEPTH
from .._schema.nodes import (
    JSON_TYPES,
    Schema,
    allows_null,
    alternatives,
    listed_values,
    other_form,
    tuple_keys,
    types_of,
)
from .natural_schema import Natural, move_to_paths

KeyPath = tuple[str | int, ...]

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_MOMENTS = ("date-time", "date", "time")
_MAX_SUGGESTIONS = 30  # each one searches every name, and no more than this are shown


class TooDeep(ValueError):
    def __init__(self) -> None:
        super().__init__(f"they are nested more than {MAX_DEPTH} levels deep")


class ExactFloat(float):
    """A number that remembers its digits, for `Decimal` parameters."""

    text: str

    def __new__(cls, text: str) -> ExactFloat:
        number = super().__new__(cls, text)
        number.text = text
        return number


def unknown_key(key: str, known: Iterable[str]) -> str:
    hint = suggestion(key, known) or f" Expected: {', '.join(known) or 'none':.300}."
    return f"unknown key.{hint}"


def _kind(value: Any) -> str:
    return JSON_TYPES.get(type(value), "number")


class Decoder:
    """Decodes one call's arguments, and collects what is wrong with them."""

    def __init__(self, natural: Natural, reencoded: bool) -> None:
        self.problems: dict[KeyPath, str] = {}
        self._definitions = natural.definitions
        self._validators = natural.validators
        self._reencoded = reencoded
        self._as_sent = False
        # Holds each value too, so that its id cannot be reused.
        self._fits_cache: dict[tuple[int, int], tuple[bool, Any]] = {}

    def decode(self, node: Schema, value: Any, path: KeyPath = ()) -> Any:
        options = [node] if "type" in node else alternatives(node, self._definitions)
        hooks = self._hooks(node) if self._validators else {}
        if isinstance(value, str) and not any(self._fits(option, value) for option in options):
            is_encoded = self._reencoded and any(
                other_form(option, self._definitions) == "string" for option in options
            )
            if is_encoded or not (hooks or self._as_sent):
                value = _from_text(value, options)
        if isinstance(value, (dict, list)) and len(path) >= MAX_DEPTH:
            raise TooDeep
        chosen = options[0] if len(options) == 1 else self._choose(options, value, len(path))
        if id(chosen) in hooks:
            return self._for_validator(hooks[id(chosen)], chosen, options, value, path)
        return self._branch(chosen, options, value, path)

    def _branch(self, node: Schema, options: list[Schema], value: Any, path: KeyPath) -> Any:
        value = self._natural_form(node, value, path)
        if isinstance(value, dict):
            decoded = self._object(node, value, path)
            return (
                decoded if len(options) == 1 else self._unambiguous(decoded, value, node, options)
            )
        if isinstance(value, list):
            return [self.decode(_item(node, i), item, (*path, i)) for i, item in enumerate(value)]
        decoded = self._scalar(node, value, path)
        # A float would lose these digits before any validator could see them.
        is_long = type(value) is ExactFloat and Decimal(value.text) != Decimal(repr(value))
        return value if self._as_sent and not is_long else decoded

    def _hooks(self, node: Schema, outer: int | None = None, depth: int = 10) -> dict[int, int]:
        """Return the outermost validator of each branch that has one, by the branch's id."""
        outer = node.get("x-before") if outer is None else outer
        branches = node.get("anyOf") or node.get("oneOf")
        if "$ref" in node:
            branches = [self._definitions[node["$ref"]]]
        if not (branches and depth):
            return {} if outer is None else {id(node): outer}
        return {k: v for part in branches for k, v in self._hooks(part, outer, depth - 1).items()}

    def _for_validator(
        self, hook: int, node: Schema, options: list[Schema], value: Any, path: KeyPath
    ) -> Any:
        """Undo only our own encodings, and object only to what the validator does not put right."""
        outer, self.problems = (self.problems, self._as_sent), {}
        self._as_sent = True
        decoded = self._branch(node, options, value, path)
        doubts = self.problems
        if isinstance(decoded, (dict, list)):
            doubts = doubts and self._left_by(hook, node, decoded, path)
        elif not isinstance(value, bool) and (not isinstance(value, float) or math.isfinite(value)):
            doubts = {}  # how to read a word or a number is the validator's to say
        self.problems, self._as_sent = outer
        self.problems |= doubts
        return decoded

    def _left_by(self, hook: int, node: Schema, value: Any, path: KeyPath) -> dict[KeyPath, str]:
        """Try a validator alone, since pydantic would pass over an unknown key that it leaves."""
        core = self._validators[hook]
        alone = {"type": core["type"], "function": core["function"], "schema": {"type": "any"}}
        try:
            made = SchemaValidator(alone).validate_json(to_json(value))  # type: ignore[arg-type,unused-ignore]
            made = to_jsonable_python(made, serialize_unknown=True)
        except Exception:  # it refuses the value, or needs its model, so the doubts stand
            return self.problems
        self.problems = {}
        self._branch(node, [node], made, path)
        return self.problems

    def _object(self, node: Schema, value: dict[str, Any], path: KeyPath) -> dict[str, Any]:
        properties, required = node.get("properties", {}), node.get("required", ())
        extra = node.get("additionalProperties", "properties" not in node)
        aliases = node.get("x-aliases", {})
        decoded: dict[str, Any] = {}
        given: dict[str, str] = {}
        for key, item in value.items():
            name = aliases.get(key, key)
            if name is None:  # an alias's path begins here
                decoded[key] = self.decode(_ANY, item, (*path, key))
            elif (child := properties.get(name)) is not None:
                if item is not None or name in required or allows_null(child, self._definitions):
                    decoded[key] = self.decode(child, item, (*path, key))
                    if (
                        decoded[first := given.setdefault(name, key)] != decoded[key]
                        and first != key
                    ):
                        self.problems[(*path, key)] = f"is another name for {first}. Send only one."
                elif "const" in child:  # a union needs its tag
                    decoded[key] = child["const"]
            elif extra is not False:
                decoded[key] = self.decode(_ANY if extra is True else extra, item, (*path, key))
            else:
                self._unknown_key(key, properties, path)
                if self._as_sent:
                    decoded[key] = self.decode(_ANY, item, (*path, key))
        if "x-paths" in node:
            move_to_paths(decoded, node["x-paths"])
        return decoded

    def _unknown_key(self, key: str, known: Iterable[str], path: KeyPath) -> None:
        is_shown = len(self.problems) < _MAX_SUGGESTIONS
        self.problems[(*path, key)] = unknown_key(key, known) if is_shown else "unknown key."

    def _scalar(self, node: Schema, value: Any, path: KeyPath) -> Any:
        kind, kinds = _kind(value), types_of(node)
        is_number = kind in ("integer", "number")
        numeric = "number" in kinds or "integer" in kinds
        if kind == "number" and not math.isfinite(value):
            self.problems[path] = "must be a finite number."
        elif kind == "integer" and kinds == ["number"] and value.bit_length() > 1023:
            self.problems[path] = "is too large."
        elif (form := "date-time" if "x-naive" in node else node.get("format")) in _MOMENTS:
            # pydantic would read these as timestamps, making 2024 a moment in 1970.
            if is_number or (kind == "string" and _NUMBER.fullmatch(value)):
                self.problems[path] = f"must be an ISO 8601 {form}, not a number."
        elif kind in kinds or not kinds:
            return value.text if "x-decimal" in node and type(value) is ExactFloat else value
        elif numeric and kind == "number" and value.is_integer():
            return int(value)
        elif self._as_sent and kind == "string" and _from_text(value, [node]) is not value:
            return value  # pydantic reads it as we would have
        elif numeric and kind in ("boolean", "string"):
            self.problems[path] = f"must be a number, not {json.dumps(value):.40}."
        elif kinds == ["boolean"] and kind != "null":
            self.problems[path] = f"must be true or false, not {json.dumps(value):.40}."
        return value

    def _natural_form(self, node: Schema, value: Any, path: KeyPath | None = None) -> Any:
        """Turn key/value pairs back into a mapping, and an object back into a tuple."""
        if not self._reencoded:
            return value
        if isinstance(value, list) and "x-keys" in node:
            if not all(isinstance(p, dict) and p.keys() == {"key", "value"} for p in value):
                return value
            keys = [p["key"] if isinstance(p["key"], str) else json.dumps(p["key"]) for p in value]
            if len(set(keys)) < len(keys) and path is not None:
                self.problems[path] = "a key appears more than once."
            return dict(zip(keys, (pair["value"] for pair in value), strict=True))
        if isinstance(value, dict) and "prefixItems" in node:
            keys = tuple_keys(node)
            if value.keys() == set(keys):
                items = list(zip(node["prefixItems"], map(value.get, keys), strict=True))
                return [self._or_default(child, item) for child, item in items]
        return value

    def _or_default(self, node: Schema, value: Any) -> Any:
        is_default = value is None and not allows_null(node, self._definitions)
        return node.get("default") if is_default else value

    def _choose(self, options: list[Schema], value: Any, depth: int) -> Schema:
        """Return the first branch that fits, or else the one most likely meant."""
        kind = _kind(value)
        same_kind = [option for option in options if kind in (types_of(option) or [kind])]
        if len(same_kind) == 1:
            return same_kind[0]
        fitting = [option for option in options if self._fits(option, value, depth)]
        if kind != "object" or not (candidates := fitting or same_kind):
            return (fitting or same_kind or options)[0]

        def likeness(option: Schema) -> tuple[bool, int, int]:
            known = option.get("properties", {})
            tags = [value[k] in c for k in value if k in known and (c := listed_values(known[k]))]
            return all(tags), len(known.keys() & value.keys()), -len(known)

        return max(candidates, key=likeness)

    def _unambiguous(
        self, decoded: dict[str, Any], sent: dict[str, Any], node: Schema, options: list[Schema]
    ) -> dict[str, Any]:
        """Put defaults back where dropping their nulls would make the value look like a rival."""
        rivals = [option for option in options if option is not node and "properties" in option]
        if len(decoded) < len(sent) and any(self._fits(rival, decoded) for rival in rivals):
            for key, child in node.get("properties", {}).items():
                if key in sent and child.get("default") is not None:
                    decoded.setdefault(key, child["default"])
        return decoded

    def _fits(self, node: Schema, value: Any, depth: int = 0) -> bool:
        """Whether a value has the right shape. Remembered, so that nested unions stay linear."""
        if not isinstance(value, (dict, list)):
            return any(
                _scalar_fits(plain, value) for plain in alternatives(node, self._definitions)
            )
        if depth >= MAX_DEPTH:
            raise TooDeep
        for plain in alternatives(node, self._definitions):
            key = (id(plain), id(value))
            if key not in self._fits_cache:
                self._fits_cache[key] = (self._container_fits(plain, value, depth + 1), value)
            if self._fits_cache[key][0]:
                return True
        return False

    def _container_fits(self, node: Schema, value: Any, depth: int) -> bool:
        if not types_of(node):
            return True
        value = self._natural_form(node, value)
        if _kind(value) not in types_of(node):
            return False
        if isinstance(value, list):
            sized = node.get("minItems", 0) <= len(value) <= node.get("maxItems", math.inf)
            return sized and all(self._fits(_item(node, i), v, depth) for i, v in enumerate(value))
        properties, required = node.get("properties", {}), node.get("required", ())
        extra = node.get("additionalProperties", "properties" not in node)
        if aliases := node.get("x-aliases"):
            names = ((aliases.get(key, key), item) for key, item in value.items())
            value = {name: item for name, item in names if name is not None}
        for key, item in value.items():
            child = properties.get(key, extra)
            is_default = item is None and key in properties and key not in required
            if child is False or not (
                child is True or is_default or self._fits(child, item, depth)
            ):
                return False
        return all(key in value for key in required)


_ANY: Schema = {}


def _item(node: Schema, position: int) -> Schema:
    fixed = node.get("prefixItems", ())
    item = fixed[position] if position < len(fixed) else node.get("items")
    return item if isinstance(item, dict) else _ANY


def _scalar_fits(node: Schema, value: Any) -> bool:
    kind, kinds = _kind(value), types_of(node)
    if kinds and kind not in kinds and not (kind == "integer" and "number" in kinds):
        return False
    return (allowed := listed_values(node)) is None or value in allowed


def _from_text(text: str, options: list[Schema]) -> Any:
    """Read a string that no branch takes as the value that it spells."""
    kinds = {kind for option in options for kind in types_of(option)}
    try:
        if kinds & {"integer", "number"} and _NUMBER.fullmatch(text):
            return int(text) if text.strip().lstrip("+-").isdigit() else float(text)
        if "boolean" in kinds and text.lower() in ("true", "false"):
            return text.lower() == "true"
        if kinds & {"object", "array"} and text.lstrip().startswith(("{", "[")):
            return from_json(text)
    except ValueError:
        pass
    return text
