"""The pass before pydantic: undo strict mode's encodings, and catch what lax validation lets by.

    limit: int = 10           {"limit": null}                           the key is dropped
    stock: dict[str, int]     {"stock": [{"key": "a", "value": 1}]}     {"stock": {"a": 1}}
    count: int                {"count": true}                           must be a number

It follows the tool's natural schema. What it does not understand, it leaves for pydantic.
"""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterable
from decimal import Decimal
from typing import Any

from pydantic_core import SchemaValidator, from_json, to_json, to_jsonable_python

from .._errors import suggest_name
from .._limits import MAX_DEPTH
from .._schema.nodes import Schema, encoded_type_of, types_of
from .branches import ANY, Chooser, TooDeep, extra_schema_of, item_schema_of, json_type_of
from .natural_schema import AliasPath, Natural

KeyPath = tuple[str | int, ...]
"""Where a value stands in the arguments, such as `("items", 0, "name")`."""

TOO_DEEP = f"nested more than {MAX_DEPTH} levels deep."

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*", re.ASCII)
_TIME_FORMATS = ("date-time", "date", "time")
_MAX_SUGGESTIONS = 30  # each one searches every name, and no more than this are shown


class Decoder:
    """Decodes one call's arguments, and collects in `problems` what is wrong with them.

    With `as_sent`, it undoes only our own encodings. That is for a value that the author's own
    validator sees first, which must get "3" if the model sent "3".
    """

    def __init__(self, natural: Natural, chooser: Chooser, *, as_sent: bool = False) -> None:
        self.problems: dict[KeyPath, str] = {}
        self._natural = natural
        self._chooser = chooser
        self._as_sent = as_sent

    def decode(self, node: Schema, value: Any, path: KeyPath = ()) -> Any:
        """Return the value as pydantic should get it."""
        branches = [node] if "type" in node else self._natural.alternatives_of(node)
        validators = self._natural.validators_of(node)
        if isinstance(value, str):
            value = self._decode_string(branches, value, has_validator=bool(validators))
        if isinstance(value, (dict, list)) and len(path) >= MAX_DEPTH:
            raise TooDeep
        branch = branches[0]
        if len(branches) > 1:
            branch = self._chooser.choose_branch(branches, value, len(path))
        if id(branch) in validators:
            return self._decode_for_validator(validators[id(branch)], branch, branches, value, path)
        return self._decode_branch(branch, branches, value, path)

    def _decode_string(self, branches: list[Schema], text: str, *, has_validator: bool) -> Any:
        """Read a string that no branch takes, such as "3" for an int, as what it spells."""
        if any(self._chooser.is_match(branch, text) for branch in branches):
            return text
        if has_validator or self._as_sent:
            encodings = [encoded_type_of(each, self._natural.definitions) for each in branches]
            if not (self._chooser.is_encoded and "string" in encodings):
                return text
        return _parse_string(text, branches)

    def _decode_branch(self, node: Schema, branches: list[Schema], sent: Any, path: KeyPath) -> Any:
        """Decode a value by `node`, the plain branch that was chosen among `branches`."""
        value = self._chooser.undo_encoding(node, sent)
        if isinstance(value, dict):
            if isinstance(sent, list) and len(value) < len(sent):  # it came as key/value pairs
                self.problems[path] = "a key appears more than once."
            decoded = self._decode_object(node, value, path)
            if len(branches) > 1 and len(decoded) < len(value):
                self._restore_defaults(decoded, value, node, branches)
            return decoded
        if isinstance(value, list):
            items = []
            for position, item in enumerate(value):
                items.append(self.decode(item_schema_of(node, position), item, (*path, position)))
            return items
        scalar = self._decode_scalar(node, value, path)
        if self._as_sent and not _is_too_long_for_float(value):
            return value
        return scalar

    def _decode_object(self, node: Schema, value: dict[str, Any], path: KeyPath) -> dict[str, Any]:
        properties = node.get("properties", {})
        required = node.get("required", ())
        aliases = node.get("x-aliases", {})
        decoded: dict[str, Any] = {}
        first_keys: dict[str, str] = {}  # for each property, the key under which it first came
        for key, item in value.items():
            here = (*path, key)
            name = aliases.get(key, key)
            child = properties.get(name)
            if name is None:  # an alias's path begins here
                decoded[key] = self.decode(ANY, item, here)
            elif child is None:
                extra = extra_schema_of(node)
                if extra is False:
                    self._note_unknown_key(key, properties, here)
                if extra is not False or self._as_sent:
                    decoded[key] = self.decode(
                        ANY if isinstance(extra, bool) else extra, item, here
                    )
            elif item is None and name not in required and not self._natural.allows_null(child):
                # This null means "use the default", so it is dropped. But a union needs its tag.
                if "const" in child:
                    decoded[key] = child["const"]
            else:
                decoded[key] = self.decode(child, item, here)
                first = first_keys.setdefault(name, key)
                if first != key and decoded[first] != decoded[key]:
                    self.problems[here] = f"is another name for {first}. Send only one."
        if "x-paths" in node:
            _move_to_paths(decoded, node["x-paths"])
        return decoded

    def _note_unknown_key(self, key: str, known: Iterable[str], path: KeyPath) -> None:
        is_shown = len(self.problems) < _MAX_SUGGESTIONS
        self.problems[path] = describe_unknown_key(key, known) if is_shown else "unknown key."

    def _restore_defaults(
        self, decoded: dict[str, Any], sent: dict[str, Any], node: Schema, branches: list[Schema]
    ) -> None:
        """Put defaults back where dropping their nulls made the value look like another branch."""
        rivals = [branch for branch in branches if branch is not node and "properties" in branch]
        if any(self._chooser.is_match(rival, decoded) for rival in rivals):
            for key, child in node.get("properties", {}).items():
                if key in sent and child.get("default") is not None:
                    decoded.setdefault(key, child["default"])

    def _decode_scalar(self, node: Schema, value: Any, path: KeyPath) -> Any:
        kind = json_type_of(value)
        allowed = types_of(node)
        wants_number = "number" in allowed or "integer" in allowed
        text_format = "date-time" if "x-naive" in node else node.get("format")
        if kind == "number" and not math.isfinite(value):
            self.problems[path] = "must be a finite number."
        elif kind == "integer" and allowed == ["number"] and value.bit_length() > 1023:
            self.problems[path] = "is too large."
        elif text_format in _TIME_FORMATS:
            # pydantic would read these as timestamps, making 2024 a moment in 1970.
            if kind in ("integer", "number") or (kind == "string" and _NUMBER.fullmatch(value)):
                self.problems[path] = f"must be an ISO 8601 {text_format}, not a number."
        elif kind in allowed or not allowed:
            if "x-decimal" in node and type(value) is ExactFloat:
                return value.text
        elif wants_number and kind == "number" and value.is_integer():
            return int(value)
        elif self._as_sent and kind == "string" and _parse_string(value, [node]) is not value:
            pass  # pydantic reads it as we would have
        elif wants_number and kind in ("boolean", "string"):
            self.problems[path] = f"must be a number, not {json.dumps(value):.40}."
        elif allowed == ["boolean"] and kind != "null":
            self.problems[path] = f"must be true or false, not {json.dumps(value):.40}."
        return value

    def _decode_for_validator(
        self, validator: Any, node: Schema, branches: list[Schema], value: Any, path: KeyPath
    ) -> Any:
        """Decode a value that the author's validator sees first, and may put right.

        A validator may rename the key "zip" to "postcode", or read "three" as 3. So what looks
        wrong here is a problem only if the validator leaves it so.
        """
        trial = Decoder(self._natural, self._chooser, as_sent=True)
        decoded = trial._decode_branch(node, branches, value, path)
        if not trial.problems:
            return decoded
        if isinstance(decoded, (dict, list)):
            # pydantic would pass over an unknown key that the validator leaves, so look now.
            try:
                result = _run_alone(validator, decoded)
            except Exception:  # it refuses the value, or needs its model, so the problems stand
                pass
            else:
                trial.problems.clear()
                trial._decode_branch(node, [node], result, path)
            self.problems.update(trial.problems)
        elif not _is_word_or_number(value):  # how to read those is the validator's to say
            self.problems.update(trial.problems)
        return decoded


def describe_unknown_key(key: str, known: Iterable[str]) -> str:
    hint = suggest_name(key, known) or f" Expected: {', '.join(known) or 'none':.300}."
    return f"unknown key.{hint}"


def _run_alone(validator: Any, value: Any) -> Any:
    """Return what an author's validator makes of a value, without the validation after it."""
    alone: Any = {
        "type": validator["type"],
        "function": validator["function"],
        "schema": {"type": "any"},
    }
    result = SchemaValidator(alone).validate_json(to_json(value))
    return to_jsonable_python(result, serialize_unknown=True)


# Numbers and strings


class ExactFloat(float):
    """A number that remembers its digits, for `Decimal` parameters."""

    text: str

    def __new__(cls, text: str) -> ExactFloat:
        number = super().__new__(cls, text)
        number.text = text
        return number


def _is_too_long_for_float(value: Any) -> bool:
    """Whether a float would lose digits, as of 0.10000000000000000001, before any validator."""
    return type(value) is ExactFloat and Decimal(value.text) != Decimal(repr(value))


def _is_word_or_number(scalar: Any) -> bool:
    """Whether it is anything but true, false, NaN or an infinity."""
    if isinstance(scalar, float):
        return math.isfinite(scalar)
    return not isinstance(scalar, bool)


def _parse_string(text: str, branches: list[Schema]) -> Any:
    """Return the value that a string spells, if a branch takes its type, or else the string."""
    kinds: set[str] = set()
    for branch in branches:
        kinds.update(types_of(branch))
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


# Alias paths


def _move_to_paths(values: dict[str, Any], paths: dict[str, AliasPath]) -> None:
    """Put each property where pydantic will look for it.

    For `AliasPath("names", 0)`, `{"first": "Ada"}` becomes `{"names": ["Ada"]}`.
    """
    # All are taken out first, since one's path may begin at another's key.
    moving = {key: values.pop(key) for key in paths if key in values}
    for key, item in moving.items():
        values.update(_place_item(values, paths[key], item))


def _place_item(holder: Any, path: AliasPath, item: Any) -> Any:
    """Return a copy of a dict or a list, with the item at this path within it."""
    if not path:
        return item
    step = path[0]
    if isinstance(step, str):
        mapping = holder if isinstance(holder, dict) else {}
        return {**mapping, step: _place_item(mapping.get(step), path[1:], item)}
    items = list(holder) if isinstance(holder, list) else []
    length = step + 1 if step >= 0 else -step
    while len(items) < length:
        items.append(None)
    items[step] = _place_item(items[step], path[1:], item)
    return items
