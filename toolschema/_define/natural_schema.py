"""Make the *natural schema*: that of the arguments as Python means them, before any API's rules.

It is pydantic's schema with private keys, which no definition may let out:

- `default`, which may be a secret;
- `x-keys` (a mapping's key type), `x-names` (a named tuple's fields), `x-decimal`, `x-int-enum`
  and `x-naive` (a date and time with no offset);
- `x-aliases` (other keys, each with the property that it stands for, or None if it leads to
  several) and `x-paths` (where pydantic looks for a property, if not under its key);
- `x-before`, the number of the author's validator that sees the value first.
"""

from __future__ import annotations

import enum
import math
import re
from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from .._errors import DefinitionError
from .._schema.nodes import (
    Schema,
    allows_type,
    alternatives_of,
    branches_of,
    enum_values_of,
    follow,
)
from .docstring import class_docstring_of, read_class_docs

AliasPath = list[str | int]
"""The keys and positions by which pydantic finds a field's value."""

_NAIVE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?$"
_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}


class Natural:
    """A tool's natural schema. What it says of a node is remembered, since each call asks again."""

    def __init__(self, adapter: TypeAdapter[Any]) -> None:
        generator = _Generator()
        root = generator.generate(adapter.core_schema)
        shared = root.pop("$defs", {})
        self.definitions = {f"#/$defs/{name}": node for name, node in shared.items()}
        if "$ref" in root:  # a recursive model
            root = {**self.definitions[root.pop("$ref")], **root}
        self.root: Schema = root
        self.has_decimals = generator.has_decimals
        self._validators = generator.validators
        self._alternatives_by_id: dict[int, list[Schema]] = {}
        self._validators_by_id: dict[int, dict[int, Any]] = {}

    def alternatives_of(self, node: Schema) -> list[Schema]:
        if id(node) not in self._alternatives_by_id:
            self._alternatives_by_id[id(node)] = alternatives_of(node, self.definitions)
        return self._alternatives_by_id[id(node)]

    def allows_null(self, node: Schema) -> bool:
        return any(allows_type(plain, "null") for plain in self.alternatives_of(node))

    def validators_of(self, node: Schema) -> dict[int, Any]:
        """Return the author's outermost validator for each alternative that has one, by its id."""
        if not self._validators:
            return {}
        if id(node) not in self._validators_by_id:
            found = {}
            for part in follow([node], self._branches_above_validators, depth_first=True):
                if "x-before" in part:
                    for plain in self.alternatives_of(part):
                        found[id(plain)] = self._validators[part["x-before"]]
            self._validators_by_id[id(node)] = found
        return self._validators_by_id[id(node)]

    def _branches_above_validators(self, node: Schema) -> list[Any]:
        return [] if "x-before" in node else branches_of(node, self.definitions)


def with_default(node: Schema, default: object) -> Schema:
    """Return the node with a `default`, if the default is a JSON scalar."""
    value = default.value if isinstance(default, enum.Enum) else default
    is_finite_float = isinstance(value, float) and math.isfinite(value)
    if value is None or isinstance(value, (str, int)) or is_finite_float:
        return {**node, "default": value}
    return node


class _Generator(GenerateJsonSchema):
    """pydantic's generator, with our private keys. It calls `x_schema` for each core type `x`."""

    def __init__(self) -> None:
        super().__init__()
        self.validators: list[Any] = []
        """The core schemas of the author's before, wrap and plain validators."""
        self.has_decimals = False

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value  # keep the author's order

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def default_schema(self, schema: Any) -> Schema:
        node = self.generate_inner(schema["schema"])
        if schema.get("default_factory") in (list, dict):
            return {**node, "default": schema["default_factory"]()}
        return with_default(node, schema.get("default", ...))

    def dict_schema(self, schema: Any) -> Schema:
        anything = {"type": "any"}
        node = {
            "type": "object",
            "additionalProperties": self.generate_inner(schema.get("values_schema", anything)),
            "x-keys": self._generate_keys(schema.get("keys_schema", anything)),
        }
        self.update_with_validations(node, schema, self.ValidationsMapping.object)
        return node

    def _generate_keys(self, schema: Any) -> Schema:
        """JSON keys are strings, and pydantic reads only some types back from them."""
        keys = self.generate_inner(schema)
        plains = [self.resolve_ref_schema(k) for k in keys.get("anyOf", [keys])]
        if len(plains) > 1 and {"type": "string"} in plains:
            return {"type": "string"}
        for plain in plains:
            if not _can_be_key(plain):
                raise DefinitionError(
                    "JSON cannot carry this mapping's keys. Use strings, numbers, "
                    "a StrEnum or an IntEnum as keys, or a list of models."
                )
        return keys

    def enum_schema(self, schema: Any) -> Schema:
        if any(isinstance(member.value, tuple) for member in schema["members"]):
            raise DefinitionError("JSON cannot carry this Enum's values. Use strings or numbers.")
        return {**super().enum_schema(schema), "x-int-enum": schema.get("sub_type") == "int"}

    def decimal_schema(self, schema: Any) -> Schema:
        self.has_decimals = True
        branches = super().decimal_schema(schema)["anyOf"]
        number = next(branch for branch in branches if branch["type"] == "number")
        digits = {key: schema[key] for key in ("max_digits", "decimal_places") if key in schema}
        text = {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?$"}
        return {"anyOf": [{**number, "x-decimal": True}, text], **digits}

    def str_schema(self, schema: Any) -> Schema:
        node = super().str_schema(schema)
        # JSON has no place for the flags of `re.compile("a", re.I)`, except in the pattern.
        flags = getattr(schema.get("pattern"), "flags", 0)
        letters = "".join(letter for flag, letter in _FLAGS.items() if flags & flag)
        if letters and not re.match(r"\(\?[a-z]+\)", node["pattern"]):
            node["pattern"] = f"(?{letters}){node['pattern']}"
        return node

    def datetime_schema(self, schema: Any) -> Schema:
        if schema.get("tz_constraint") != "naive":
            return super().datetime_schema(schema)
        # The format "date-time" demands the very offset that this type refuses.
        return {"type": "string", "pattern": _NAIVE, "x-naive": True}

    def function_before_schema(self, schema: Any) -> Schema:
        return self._note_validator(super().function_before_schema(schema), schema)

    def function_wrap_schema(self, schema: Any) -> Schema:
        return self._note_validator(super().function_wrap_schema(schema), schema)

    def function_plain_schema(self, schema: Any) -> Schema:
        return self._note_validator(super().function_plain_schema(schema), schema)

    def _note_validator(self, node: Schema, schema: Any) -> Schema:
        function = schema["function"]["function"]
        home = getattr(getattr(function, "func", function), "__module__", None) or ""
        if home.partition(".")[0] == "pydantic":  # how it builds a URL or a Sequence
            return node
        self.validators.append(schema)
        return {**node, "x-before": len(self.validators) - 1}

    def call_schema(self, schema: Any) -> Schema:
        return _with_names(super().call_schema(schema), schema["function"])

    def named_tuple_schema(self, schema: Any) -> Schema:  # newer pydantic releases
        return _with_names(super().named_tuple_schema(schema), schema["cls"])  # type: ignore[misc,unused-ignore]

    def model_schema(self, schema: Any) -> Schema:
        return _with_fields(super().model_schema(schema), schema)

    def dataclass_schema(self, schema: Any) -> Schema:
        return _with_fields(super().dataclass_schema(schema), schema)

    def typed_dict_schema(self, schema: Any) -> Schema:
        return _with_fields(super().typed_dict_schema(schema), schema)


def _can_be_key(plain: Schema) -> bool:
    if plain.get("type") in ("array", "object", "null"):
        return False
    lists_only_strings = all(isinstance(value, str) for value in enum_values_of(plain) or ())
    return lists_only_strings or bool(plain.get("x-int-enum"))


def _with_names(node: Schema, cls: Any) -> Schema:
    """Add a named tuple's field names and descriptions."""
    if not hasattr(cls, "_fields"):
        return node
    names = list(cls._fields)
    docs = read_class_docs(cls, names)
    for name, item in zip(names, node.get("prefixItems", ()), strict=False):
        if name in docs.texts:
            item.setdefault("description", docs.texts[name])
    return {**node, "x-names": names, "description": docs.description}


def _with_fields(node: Schema, core: Any) -> Schema:
    """Add an object's aliases, and the descriptions that pydantic does not read."""
    if "properties" not in node:
        return node
    properties = node["properties"]
    paths_by_field = _alias_paths_of(core)
    _note_aliases(node, paths_by_field)
    cls = core.get("cls")
    if cls is None or cls.__module__.startswith(__package__):  # our own TypedDict of parameters
        return node
    docs = read_class_docs(cls, properties)
    for name, text in docs.texts.items():
        key = _property_of(name, paths_by_field.get(name, []))
        if key in properties:
            properties[key].setdefault("description", text)
    # pydantic gives the whole docstring, or a dataclass's generated one. Any other is the author's.
    description = node.get("description", "")
    if description in ("", class_docstring_of(cls)) or description.startswith(f"{cls.__name__}("):
        node["description"] = docs.description
    return node


# Aliases: the other keys under which pydantic takes a field


def _alias_paths_of(core: Any) -> dict[str, list[AliasPath]]:
    """Return where each field of a model, dataclass or TypedDict is looked for, in order."""
    config = core.get("config") or {}
    while "fields" not in core or core["type"] == "dataclass":
        core = core.get("schema")
        if core is None:  # a root model, or a plain validator
            return {}
    fields = core["fields"]
    if not isinstance(fields, dict):  # a dataclass has a list
        fields = {field["name"]: field for field in fields}
    by_name = config.get("populate_by_name") or config.get("validate_by_name")
    found = {}
    for name, field in fields.items():
        paths = []
        if config.get("validate_by_alias", True):
            paths = _as_paths(field.get("validation_alias"))
        if by_name or not paths:
            paths.append([name])
        found[name] = paths
    return found


def _as_paths(alias: Any) -> list[AliasPath]:
    """A core schema has an alias as "a", a path as ["a", 0], and choices as [["a"], ["b", 0]]."""
    if isinstance(alias, str):
        return [[alias]]
    if not alias:
        return []
    return list(alias) if isinstance(alias[0], list) else [alias]


def _property_of(name: str, paths: list[AliasPath]) -> str:
    """Return the key that pydantic's schema gives a field."""
    return next((str(path[0]) for path in paths if len(path) == 1), name)


def _note_aliases(node: Schema, paths_by_field: dict[str, list[AliasPath]]) -> None:
    """Give an object `x-aliases` and `x-paths`, where it has any."""
    properties = node["properties"]
    aliases: dict[str, str | None] = {}
    moved = {}
    for name, paths in paths_by_field.items():
        key = _property_of(name, paths)
        if key not in properties:
            continue
        for head, *rest in paths:
            if head not in properties:
                aliases[str(head)] = None if rest else key
        if [key] not in paths:
            moved[key] = paths[0]
    if aliases:
        node["x-aliases"] = aliases
    if moved:
        node["x-paths"] = moved
