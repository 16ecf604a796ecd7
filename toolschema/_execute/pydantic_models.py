"""A pydantic model in a result. Its own serialiser decides which fields are shown, and how."""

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

from .objects import SCALARS, Pairs, any_serializer, column_names, is_file

_LIKE_A_CYCLE = 250  # levels, beyond which pydantic takes any value for one


def dumped(model: Any) -> Any:
    found: set[str] = set()
    _survey(model, {}, found)
    if "cycle" in found:  # which pydantic refuses
        return _shown_fields(model)
    # JSON mode consumes iterators, and loses what they gave if it then fails on binary data.
    if "iterator" not in found:
        with suppress(ValueError):
            return _restored(*_as_json(model), model)
    return _restored(any_serializer().to_python(model, warnings=False), {}, model)


def _as_json(model: Any) -> tuple[Any, dict[str, Any]]:
    """Return the JSON form, in which a token stands for each object that pydantic does not know."""
    unknown: dict[str, Any] = {}

    def token_for(value: Any) -> str:
        unknown[token := os.urandom(16).hex()] = value
        return token

    form = any_serializer().to_python(model, mode="json", warnings=False, fallback=token_for)
    return form, unknown


def _restored(form: Any, unknown: dict[str, Any], original: Any) -> Any:
    """Put the unknown objects back, and the names that named tuples have lost."""
    if isinstance(form, str):
        return unknown.get(form, form)
    if isinstance(form, Iterator) and is_file(original):  # not its lines from where it stands
        return original
    members = _members(original)
    if type(form) is dict:
        by_key = {str(key): member for key, member in members}
        for name, field in getattr(original, "__pydantic_fields__", {}).items():
            by_key.setdefault(field.serialization_alias or name, by_key.get(name))
        return {key: _restored(item, unknown, by_key.get(str(key))) for key, item in form.items()}
    if type(form) not in (list, tuple):
        return form
    if hasattr(original, "__pydantic_root_model__") and members:
        return _restored(form, unknown, members[0][1])
    if len(members) != len(form):
        return [_restored(item, unknown, None) for item in form]
    items = [_restored(item, unknown, own) for item, (_, own) in zip(form, members, strict=True)]
    names = column_names(original)
    return Pairs(zip(names, items, strict=True)) if names else items


def _survey(value: Any, is_open: dict[int, bool], found: set[str], depth: int = 0) -> None:
    """Note whether there is an iterator or a cycle inside, and consume nothing."""
    if type(value) in SCALARS or "cycle" in found:
        return
    if is_open.get(id(value)) or depth > _LIKE_A_CYCLE:
        found.add("cycle")
    elif isinstance(value, Iterator) or is_file(value):
        found.add("iterator")
    elif id(value) not in is_open:
        is_open[id(value)] = True
        for _, member in _members(value):
            _survey(member, is_open, found, depth + 1)
        is_open[id(value)] = False


def _members(value: Any) -> list[tuple[Any, Any]]:
    if hasattr(type(value), "__pydantic_fields__"):
        return _shown_fields(value)
    if dataclasses.is_dataclass(type(value)):
        return [(field.name, getattr(value, field.name)) for field in dataclasses.fields(value)]
    if isinstance(value, Mapping):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, (list, tuple, set, frozenset)) else []


def _shown_fields(model: Any) -> Pairs:
    names = [name for name, field in type(model).__pydantic_fields__.items() if not field.exclude]
    extra = getattr(model, "__pydantic_extra__", None) or {}
    return Pairs([*((name, getattr(model, name, None)) for name in names), *extra.items()])


# Models that hold only what pydantic writes without loss: no file, iterator or named tuple.
#
# Pydantic can write thousands of them in one step. Most fields are cleared by their declared type.
# The values of the others, such as `Any` or `dict`, are looked at in bulk, a level at a time.

# The kinds of pydantic's core schema that hold no other schema.
_LEAVES = frozenset(
    {
        *("none", "bool", "int", "float", "decimal", "str", "bytes", "literal", "enum"),
        *("date", "time", "datetime", "timedelta", "uuid", "url", "multi-host-url"),
    }
)
# The kinds that do, with the keys under which they hold them.
_HOLDERS = {
    **dict.fromkeys(("model", "model-field", "dataclass", "dataclass-field"), ("schema",)),
    **dict.fromkeys(("typed-dict-field", "nullable", "default", "custom-error"), ("schema",)),
    **dict.fromkeys(("function-before", "function-after", "function-wrap"), ("schema",)),
    **dict.fromkeys(("model-fields", "dataclass-args", "typed-dict"), ("fields",)),
    **dict.fromkeys(("list", "set", "frozenset", "tuple"), ("items_schema",)),
    **dict.fromkeys(("union", "tagged-union"), ("choices",)),
    "dict": ("keys_schema", "values_schema"),
    "lax-or-strict": ("strict_schema",),
    "json-or-python": ("json_schema",),
    "chain": ("steps",),
}
_PLAIN_VALUES = SCALARS | {bytes, date, datetime, time, timedelta, Decimal, UUID}
_MAX_LEVELS = 12

_open_fields: WeakKeyDictionary[type, list[str] | None] = WeakKeyDictionary()


def json_form(value: Any) -> Any:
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
    elif (names := _open_fields_of(kind)) is None:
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


def _open_fields_of(kind: type) -> list[str] | None:
    """Return the fields whose types do not settle it, or None if this is no model to look into."""
    if not hasattr(kind, "__pydantic_serializer__"):
        return None
    if kind not in _open_fields:
        _open_fields[kind] = _find_open_fields(getattr(kind, "__pydantic_core_schema__", {}))
    return _open_fields[kind]


def _find_open_fields(schema: Any) -> list[str] | None:
    definitions = {each["ref"]: each for each in schema.get("definitions", ())}
    if _is_plain(schema.get("schema") if definitions else schema, definitions, set()):
        return []
    while schema and not _allows_extras(schema):  # down past the model's own validators
        if schema["type"] == "model-fields":
            fields = schema["fields"]
            return [name for name in fields if not _is_plain(fields[name], definitions, set())]
        if schema.get("root_model"):
            return ["root"]
        schema = definitions.get(schema.get("schema_ref")) or schema.get("schema")
    return None


def _allows_extras(schema: Any) -> bool:
    extras = schema.get("extra_behavior") or schema.get("config", {}).get("extra_fields_behavior")
    return bool(extras == "allow")


def _is_plain(schema: Any, definitions: dict[str, Any], followed: set[str]) -> bool:
    if not isinstance(schema, dict):  # left out, which means any value
        return False
    if schema.get("type") in _LEAVES:
        return True
    if ref := schema.get("schema_ref"):
        if ref in followed:
            return True
        followed.add(ref)
        return _is_plain(definitions.get(ref), definitions, followed)
    if schema.get("type") not in _HOLDERS or _allows_extras(schema):
        return False
    for key in _HOLDERS[schema["type"]]:
        held = schema.get(key)
        if key in ("fields", "choices") and isinstance(held, dict):
            held = list(held.values())
        for inner in held if isinstance(held, list) else [held]:
            # A union's choice may come with a label.
            inner = inner[0] if isinstance(inner, tuple) else inner
            if not _is_plain(inner, definitions, followed):
                return False
    return True
