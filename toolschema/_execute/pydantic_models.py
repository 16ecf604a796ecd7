"""A pydantic model in a result. Its own serialiser decides which fields are shown, and how."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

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
