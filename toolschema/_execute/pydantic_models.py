"""Dump the pydantic models in a tool's value. Their serialisers decide which fields are shown.

`dump_plain_models` is the quick way, for models that pydantic writes without loss. `dump_model`
takes any other, and keeps what pydantic would spoil: files, iterators, named tuples and cycles.
"""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from operator import attrgetter
from typing import Any
from uuid import UUID
from weakref import WeakKeyDictionary

from .objects import SCALARS, Pairs, any_serializer, column_names_of, is_file

_LIKE_A_CYCLE = 250  # levels, beyond which pydantic takes any value for one


def dump_model(model: Any) -> Any:
    """Return a model's fields as data, with the objects that need more work left as they are."""
    found: set[str] = set()
    _find_obstacles(model, {}, found)
    if "cycle" in found:  # which pydantic refuses
        return _shown_fields_of(model)
    # JSON mode consumes iterators, and loses what they gave if it then fails on binary data.
    if "iterator" not in found:
        with suppress(ValueError):
            form, unknown = _dump_with_tokens(model)
            return _restore_objects(form, unknown, model)
    return _restore_objects(any_serializer().to_python(model, warnings=False), {}, model)


def _dump_with_tokens(model: Any) -> tuple[Any, dict[str, Any]]:
    """Return the JSON form, in which a token stands for each object that pydantic does not know."""
    unknown: dict[str, Any] = {}

    def token_for(value: Any) -> str:
        token = os.urandom(16).hex()
        unknown[token] = value
        return token

    form = any_serializer().to_python(model, mode="json", warnings=False, fallback=token_for)
    return form, unknown


def _restore_objects(form: Any, unknown: dict[str, Any], original: Any) -> Any:
    """Put the unknown objects back, and the names that named tuples have lost."""
    if isinstance(form, str):
        return unknown.get(form, form)
    if isinstance(form, Iterator) and is_file(original):  # not its lines from where it stands
        return original
    members = _members_of(original)
    if type(form) is dict:
        by_key = {str(key): member for key, member in members}
        for name, field in getattr(original, "__pydantic_fields__", {}).items():
            by_key.setdefault(field.serialization_alias or name, by_key.get(name))
        return {
            key: _restore_objects(item, unknown, by_key.get(str(key))) for key, item in form.items()
        }
    if type(form) not in (list, tuple):
        return form
    if hasattr(original, "__pydantic_root_model__") and members:
        return _restore_objects(form, unknown, members[0][1])
    if len(members) != len(form):
        return [_restore_objects(item, unknown, None) for item in form]
    items = [
        _restore_objects(item, unknown, own) for item, (_, own) in zip(form, members, strict=True)
    ]
    names = column_names_of(original)
    return Pairs(zip(names, items, strict=True)) if names else items


def _find_obstacles(value: Any, is_open: dict[int, bool], found: set[str], depth: int = 0) -> None:
    """Add "iterator" or "cycle" to `found` if there is one inside, and consume nothing.

    `is_open` says of each object met so far, by id, whether the search is still inside it.
    """
    if type(value) in SCALARS or "cycle" in found:
        return
    if is_open.get(id(value)) or depth > _LIKE_A_CYCLE:
        found.add("cycle")
    elif isinstance(value, Iterator) or is_file(value):
        found.add("iterator")
    elif id(value) not in is_open:
        is_open[id(value)] = True
        for _, member in _members_of(value):
            _find_obstacles(member, is_open, found, depth + 1)
        is_open[id(value)] = False


def _members_of(value: Any) -> list[tuple[Any, Any]]:
    """Return what a container holds, each item with its name, key or position."""
    if hasattr(type(value), "__pydantic_fields__"):
        return _shown_fields_of(value)
    if dataclasses.is_dataclass(type(value)):
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, (list, tuple, set, frozenset)):
        return list(enumerate(value))
    return []


def _shown_fields_of(model: Any) -> Pairs:
    shown = Pairs()
    for name, field in type(model).__pydantic_fields__.items():
        if not field.exclude:
            shown.append((name, getattr(model, name, None)))
    extra = getattr(model, "__pydantic_extra__", None) or {}
    shown.extend(extra.items())
    return shown


# Plain models
#
# They hold no file, iterator or named tuple, so pydantic can write thousands of them in one step.
# Most fields are known to be plain by their declared type. The others, such as `Any` or `dict`,
# are *loose*: their values are looked at in bulk, a level at a time.

# The kinds of pydantic's core schema that hold no other schema.
_LEAVES = frozenset({
    "none", "bool", "int", "float", "decimal", "str", "bytes", "literal", "enum",
    "date", "time", "datetime", "timedelta", "uuid", "url", "multi-host-url",
})  # fmt: skip
# The kinds that do, with the keys under which they hold them.
_HOLDERS = {
    "model": ("schema",),
    "model-field": ("schema",),
    "dataclass": ("schema",),
    "dataclass-field": ("schema",),
    "typed-dict-field": ("schema",),
    "nullable": ("schema",),
    "default": ("schema",),
    "custom-error": ("schema",),
    "function-before": ("schema",),
    "function-after": ("schema",),
    "function-wrap": ("schema",),
    "model-fields": ("fields",),
    "dataclass-args": ("fields",),
    "typed-dict": ("fields",),
    "list": ("items_schema",),
    "set": ("items_schema",),
    "frozenset": ("items_schema",),
    "tuple": ("items_schema",),
    "union": ("choices",),
    "tagged-union": ("choices",),
    "dict": ("keys_schema", "values_schema"),
    "lax-or-strict": ("strict_schema",),
    "json-or-python": ("json_schema",),
    "chain": ("steps",),
}
_PLAIN_VALUES = SCALARS | {bytes, date, datetime, time, timedelta, Decimal, UUID}
_MAX_LEVELS = 12

_loose_fields: WeakKeyDictionary[type, list[str] | None] = WeakKeyDictionary()


def dump_plain_models(value: Any) -> Any:
    """Return a plain model, or a list, tuple or dict of them, as JSON-like data. Otherwise None."""
    members = [value]
    if type(value) is list or type(value) is tuple:
        members = list(value)
    elif type(value) is dict:
        if any(type(key) is not str for key in value):  # 1 and "1" would clash
            return None
        members = list(value.values())
    kinds = set(map(type, members)) - SCALARS
    if not all(hasattr(kind, "__pydantic_serializer__") for kind in kinds):
        return None
    if not _are_plain(members):
        return None
    try:
        # Not straight to text, in which a model would write NaN as null.
        return any_serializer().to_python(value, mode="json", warnings=False)
    except ValueError:  # a cycle, binary data, or an odd object that was assigned to a field
        return None


def _are_plain(values: list[Any]) -> bool:
    """Whether these values, and all that is inside them, are plain."""
    seen: set[int] = set()
    for _ in range(_MAX_LEVELS):
        kinds = set(map(type, values)) - _PLAIN_VALUES
        if not kinds:
            return True
        inner: list[Any] = []
        for kind in kinds:
            found = _values_inside([value for value in values if type(value) is kind], kind, seen)
            if found is None:
                return False
            inner += found
        values = inner
    return False


def _values_inside(holders: list[Any], kind: type, seen: set[int]) -> list[Any] | None:
    """Return what is left to look at in objects of one type, or None if they are not plain."""
    inner: list[Any] = []
    if kind is dict:
        inner += chain.from_iterable(map(dict.values, holders))
    elif kind is list or kind is tuple:
        inner += chain.from_iterable(holders)
    elif (names := _loose_fields_of(kind)) is None:
        return None
    else:
        try:
            for name in names:
                inner += map(attrgetter(name), holders)
        except AttributeError:  # left out by `model_construct`
            return None
    if not _PLAIN_VALUES.issuperset(map(type, inner)):
        count = len(seen)
        seen.update(map(id, holders))
        if len(seen) - count < len(holders):  # a cycle, or sharing that may double at each level
            return None
    return inner


def _loose_fields_of(kind: type) -> list[str] | None:
    """Return the names of the loose fields, or None if this is no model to look into."""
    if not hasattr(kind, "__pydantic_serializer__"):
        return None
    if kind not in _loose_fields:
        _loose_fields[kind] = _find_loose_fields(getattr(kind, "__pydantic_core_schema__", {}))
    return _loose_fields[kind]


def _find_loose_fields(schema: Any) -> list[str] | None:
    definitions = {each["ref"]: each for each in schema.get("definitions", ())}
    root = schema.get("schema") if definitions else schema
    if _is_plain_schema(root, definitions, set()):
        return []
    while schema and not _allows_extras(schema):  # down past the model's own validators
        if schema["type"] == "model-fields":
            fields = schema["fields"]
            return [
                name for name in fields if not _is_plain_schema(fields[name], definitions, set())
            ]
        if schema.get("root_model"):
            return ["root"]
        schema = definitions.get(schema.get("schema_ref")) or schema.get("schema")
    return None


def _allows_extras(schema: Any) -> bool:
    extras = schema.get("extra_behavior") or schema.get("config", {}).get("extra_fields_behavior")
    return bool(extras == "allow")


def _is_plain_schema(schema: Any, definitions: dict[str, Any], followed: set[str]) -> bool:
    """Whether a core schema admits only plain values. `followed` has the references met so far."""
    if not isinstance(schema, dict):  # left out, which means any value
        return False
    if schema.get("type") in _LEAVES:
        return True
    if ref := schema.get("schema_ref"):
        if ref in followed:
            return True
        followed.add(ref)
        return _is_plain_schema(definitions.get(ref), definitions, followed)
    if schema.get("type") not in _HOLDERS or _allows_extras(schema):
        return False
    for key in _HOLDERS[schema["type"]]:
        held = schema.get(key)
        if key in ("fields", "choices") and isinstance(held, dict):
            held = list(held.values())
        if not isinstance(held, list):
            held = [held]
        for inner in held:
            if isinstance(inner, tuple):  # a union's choice, with its label
                inner = inner[0]
            if not _is_plain_schema(inner, definitions, followed):
                return False
    return True
