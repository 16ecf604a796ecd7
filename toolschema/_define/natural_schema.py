"""The schema of the arguments as Python means them, before any API's rules apply.

It is pydantic's schema with private keys, which no definition may let out:

- `default`, which may be a secret;
- `x-keys` (a mapping's key type), `x-names` (a named tuple's fields), `x-decimal`, `x-int-enum`
  and `x-naive` (a date and time with no offset);
- `x-aliases` (other keys, each with the property that it stands for, or None if it leads to
  several) and `x-paths` (where pydantic looks for a property, if not under its key);
- `x-before`, the position in `validators` of the author's code that sees the value first.
"""

from __future__ import annotations

import enum
import math
import re
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from .._errors import DefinitionError
from .._schema.nodes import Schema, listed_values
from .docstring import class_docs, class_docstring

_NAIVE = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?$"
_FLAGS = {re.IGNORECASE: "i", re.MULTILINE: "m", re.DOTALL: "s", re.VERBOSE: "x"}


class Natural(NamedTuple):
    root: Schema
    definitions: dict[str, Schema]
    """By their `$ref`."""
    validators: list[Any]
    """The core schemas of the author's before, wrap and plain validators."""


def natural_schema(adapter: TypeAdapter[Any]) -> Natural:
    generator = _Generator()
    root = generator.generate(adapter.core_schema)
    definitions = {f"#/$defs/{name}": node for name, node in root.pop("$defs", {}).items()}
    if "$ref" in root:  # a recursive model
        root = {**definitions[root.pop("$ref")], **root}
    return Natural(root, definitions, generator.validators)


def with_default(node: Schema, default: object) -> Schema:
    """Note a default, if it is a JSON scalar."""
    value = default.value if isinstance(default, enum.Enum) else default
    scalar = value is None or isinstance(value, (str, int))
    if scalar or (isinstance(value, float) and math.isfinite(value)):
        return {**node, "default": value}
    return node


class _Generator(GenerateJsonSchema):
    def __init__(self) -> None:
        super().__init__()
        self.validators: list[Any] = []

    def sort(self, value: Schema, parent_key: str | None = None) -> Schema:
        return value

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
            "x-keys": self._keys(schema.get("keys_schema", anything)),
        }
        self.update_with_validations(node, schema, self.ValidationsMapping.object)
        return node

    def _keys(self, schema: Any) -> Schema:
        """JSON keys are strings, and pydantic reads only some types back from them."""
        keys = self.generate_inner(schema)
        plains = [self.resolve_ref_schema(k) for k in keys.get("anyOf", [keys])]
        if len(plains) > 1 and {"type": "string"} in plains:
            return {"type": "string"}
        for plain in plains:
            is_listed = not all(isinstance(value, str) for value in listed_values(plain) or ())
            if plain.get("type") in ("array", "object", "null") or (
                is_listed and not plain.get("x-int-enum")
            ):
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
        number = next(b for b in super().decimal_schema(schema)["anyOf"] if b["type"] == "number")
        digits = {key: schema[key] for key in ("max_digits", "decimal_places") if key in schema}
        text = {"type": "string", "pattern": r"^-?[0-9]+(\.[0-9]+)?$"}
        return {"anyOf": [{**number, "x-decimal": True}, text], **digits}

    def str_schema(self, schema: Any) -> Schema:
        node = super().str_schema(schema)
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
        return self._seen_first(super().function_before_schema(schema), schema)

    def function_wrap_schema(self, schema: Any) -> Schema:
        return self._seen_first(super().function_wrap_schema(schema), schema)

    def function_plain_schema(self, schema: Any) -> Schema:
        return self._seen_first(super().function_plain_schema(schema), schema)

    def _seen_first(self, node: Schema, schema: Any) -> Schema:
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


def _with_names(node: Schema, cls: Any) -> Schema:
    if not hasattr(cls, "_fields"):
        return node
    names = list(cls._fields)
    docs = class_docs(cls, names)
    for name, item in zip(names, node.get("prefixItems", ()), strict=False):
        if name in docs.texts:
            item.setdefault("description", docs.texts[name])
    return {**node, "x-names": names, "description": docs.description}


def _with_fields(node: Schema, core: Any) -> Schema:
    """Add an object's aliases, and the descriptions that pydantic does not read."""
    if "properties" not in node:
        return node
    properties, cls, fields = node["properties"], core.get("cls"), field_locations(core)
    node.update(alias_notes(fields, properties))
    if cls is None or cls.__module__.startswith(__package__):
        return node
    docs = class_docs(cls, properties)
    for name, text in docs.texts.items():
        if (key := property_of(name, fields.get(name, []))) in properties:
            properties[key].setdefault("description", text)
    stated = node.get("description", "")
    if stated in ("", class_docstring(cls)) or stated.startswith(f"{cls.__name__}("):
        node["description"] = docs.description
    return node


# The other keys under which pydantic takes a field.

AliasPath = list[str | int]


def field_locations(core: Any) -> dict[str, list[AliasPath]]:
    """Return where each field of a model, dataclass or TypedDict is looked for, in order."""
    config = core.get("config") or {}
    while "fields" not in core or core["type"] == "dataclass":
        if (core := core.get("schema")) is None:  # a root model, or a plain validator
            return {}
    fields = core["fields"]
    by_name = config.get("populate_by_name") or config.get("validate_by_name")
    found: dict[str, Any] = {}
    for name, field in fields.items() if isinstance(fields, dict) else _named(fields):
        alias = field.get("validation_alias") if config.get("validate_by_alias", True) else None
        paths = [[alias]] if isinstance(alias, str) else alias or []
        paths = [paths] if paths and not isinstance(paths[0], list) else paths
        found[name] = [*paths, [name]] if by_name or not paths else paths
    return found


def _named(fields: list[Any]) -> list[tuple[str, Any]]:
    return [(field["name"], field) for field in fields]


def property_of(name: str, paths: list[AliasPath]) -> str:
    """Return the key that pydantic's schema gives a field."""
    return next((str(path[0]) for path in paths if len(path) == 1), name)


def alias_notes(fields: dict[str, list[AliasPath]], properties: Schema) -> Schema:
    """Return `x-aliases` and `x-paths` for an object, where it has any."""
    aliases: dict[str, str | None] = {}
    moved = {}
    for name, paths in fields.items():
        if (key := property_of(name, paths)) not in properties:
            continue
        for head, *rest in paths:
            if head not in properties:
                aliases[str(head)] = None if rest else key
        if [key] not in paths:
            moved[key] = paths[0]
    return {keyword: v for keyword, v in (("x-aliases", aliases), ("x-paths", moved)) if v}


def move_to_paths(values: dict[str, Any], moved: dict[str, AliasPath]) -> None:
    """Put each property where its `AliasPath` will look for it."""
    for key, item in [(key, values.pop(key)) for key in moved if key in values]:
        values.update(_placed(values, moved[key], item))


def _placed(holder: Any, path: AliasPath, item: Any) -> Any:
    if not path:
        return item
    step = path[0]
    if isinstance(step, str):
        mapping = holder if isinstance(holder, dict) else {}
        return {**mapping, step: _placed(mapping.get(step), path[1:], item)}
    items = list(holder) if isinstance(holder, list) else []
    items += [None] * ((step + 1 if step >= 0 else -step) - len(items))
    items[step] = _placed(items[step], path[1:], item)
    return items
