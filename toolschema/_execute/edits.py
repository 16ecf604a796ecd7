"""Turn a person's edit into JSON text, which is then validated as a model's would be.

The person sees validated values, and those do not always lead back to themselves: a validator
may have turned euros into cents, and a `SecretStr` is written as stars. So whatever they left
unchanged is taken from the text that the model sent.

    sent    {"euros": 5, "to": "Ann"}
    seen    {"euros": 500, "to": "Ann"}
    edited  {"euros": 500, "to": "Bob"}
    result  {"euros": 5, "to": "Bob"}
"""

from __future__ import annotations

import dataclasses
import json
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

from .._define.layers import layers_of
from .._define.settings import settings_of
from .._limits import MAX_DEPTH, sendable_text
from .._wire.mending import is_json_object, mend_arguments
from .jobs import Job
from .objects import SCALARS, as_text


class _Opaque:
    """Stands for an object that has no JSON form, and tells whether it has been changed."""

    def __init__(self, value: Any) -> None:
        self.kind = type(value).__name__
        try:
            self.state = f"{self.kind} {getattr(value, '__dict__', value)!r}"
        except Exception:
            self.state = f"{self.kind} {id(value)}"


def edit_as_json(job: Job, arguments: Mapping[str, Any] | str, seen: Any = None) -> str:
    """Return the JSON text of an edit. `seen` is `as_data` of what the person was shown."""
    if isinstance(arguments, str):
        text = sendable_text(arguments)
        free_text = job.tool.free_text
        if free_text and (job.is_text or not is_json_object(text)):
            return free_text.as_arguments(text)
        return mend_arguments(text)

    if seen is None:
        seen = as_data(job.call.arguments)
    before = _rename_to_aliases(job, seen)
    after = _rename_to_aliases(job, as_data(arguments))
    sent = json.loads(job.json_text) if is_json_object(job.json_text) else None
    if job.call.error is not None:  # then the person has seen no values
        return _as_json(after)
    merged = _merge(sent, before, after)
    return _as_json(_undo_bad_merges(job, merged, after))


def _undo_bad_merges(job: Job, merged: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """Undo the merge for each argument that it keeps from being what the person asked for.

    A validator that sorts a list, say, makes its items differ in place from those sent.
    """
    doubtful = [key for key in after if key in merged and not is_same(merged[key], after[key])]
    if not doubtful:
        return merged
    found = _validate_as_data(job, merged)
    missed = {key: after[key] for key in doubtful if not is_same(found.get(key), after[key])}
    if not missed:
        return merged
    found = _validate_as_data(job, merged | missed)
    corrected = dict(merged)
    for key, value in missed.items():
        if is_same(found.get(key), value):
            corrected[key] = value
    return corrected


def _validate_as_data(job: Job, data: dict[str, Any]) -> dict[str, Any]:
    """Return what the tool would get for these arguments, or nothing if they are invalid."""
    try:
        values = job.tool.parse(job.fn, _as_json(data))
        return _rename_to_aliases(job, as_data(dict(values)))
    except Exception:  # the job's own validation will explain it
        return {}


def _as_json(data: Any) -> str:
    return sendable_text(json.dumps(data, ensure_ascii=False, default=_refuse_opaque))


def as_data(value: Any, holders: tuple[int, ...] = ()) -> Any:
    """Return JSON-like data from which validation would make this value.

    A model's own serialisers are passed over, since they hide fields and add computed ones.
    `holders` has the ids of the objects that this one is inside.
    """
    if type(value) in SCALARS:
        return value
    if id(value) in holders or len(holders) > 2 * MAX_DEPTH:
        return _Opaque(value)
    holders = (*holders, id(value))
    if hasattr(type(value), "get_secret_value"):
        return as_data(value.get_secret_value(), holders)
    if hasattr(type(value), "__pydantic_root_model__") and value.__pydantic_root_model__:
        return as_data(value.root, holders)
    if (members := _members_of(value)) is not None:
        return {_key_text(key): as_data(item, holders) for key, item in members.items()}
    if isinstance(value, (list, tuple, set, frozenset, deque)):
        return [as_data(item, holders) for item in value]
    if isinstance(value, Iterator):  # reading it would leave nothing for the tool
        return _Opaque(value)
    if (text := as_text(value)) is not None:
        return text

    from pydantic_core import to_jsonable_python

    try:
        return to_jsonable_python(value)
    except Exception:
        return _Opaque(value)


def is_same(first: Any, second: Any) -> bool:
    """Compare two results of `as_data`. Unlike `==`, it tells 1 from True."""
    if type(first) is not type(second):
        return False
    if isinstance(first, dict):
        return first.keys() == second.keys() and all(is_same(first[k], second[k]) for k in first)
    if isinstance(first, list):
        return len(first) == len(second) and all(map(is_same, first, second))
    if isinstance(first, _Opaque):
        return bool(first.state == second.state)
    return first is second or bool(first == second)


def _merge(sent: Any, before: Any, after: Any) -> Any:
    """Return `after`, with each part that equals `before` in the form in which it was sent."""
    if is_same(before, after):
        return sent
    if isinstance(sent, dict) and isinstance(before, dict) and isinstance(after, dict):
        return _merge_objects(sent, before, after)
    is_list = isinstance(sent, list) and isinstance(before, list) and isinstance(after, list)
    if is_list and len(sent) == len(before):
        return _merge_lists(sent, before, after)
    return after


def _merge_objects(sent: Any, before: Any, after: Any) -> dict[str, Any]:
    # A key that was sent but not seen is another alias, or one that a validator has replaced.
    has_other_keys = any(key not in before and sent[key] is not None for key in sent)
    merged = {}
    for key, value in after.items():
        if key in before and key in sent:
            merged[key] = _merge(sent[key], before[key], value)
        elif has_other_keys or key not in before or not is_same(before[key], value):
            merged[key] = value  # anything else is a default, which stays one
    return merged


def _merge_lists(sent: list[Any], before: list[Any], after: list[Any]) -> list[Any]:
    if sorted(map(_fingerprint_of, sent)) == sorted(map(_fingerprint_of, before)):
        return after  # validation has changed nothing but the order, as it does for a set
    # By value, because items may have been added, removed or moved.
    forms = {_fingerprint_of(item): form for item, form in zip(before, sent, strict=True)}
    merged = []
    for position, item in enumerate(after):
        fingerprint = _fingerprint_of(item)
        if fingerprint in forms:
            merged.append(forms[fingerprint])
        elif len(after) == len(before):
            merged.append(_merge(sent[position], before[position], item))
        else:
            merged.append(item)
    return merged


def _fingerprint_of(data: Any) -> str:
    """Return text that is equal for equal results of `as_data`."""
    return json.dumps(data, sort_keys=True, default=lambda each: [each.state])


def _members_of(value: Any) -> Mapping[Any, Any] | None:
    """Return the fields of a mapping, a model or a dataclass, by the keys that a call uses."""
    if isinstance(value, Mapping):
        return value
    kind = type(value)
    declared = getattr(kind, "__pydantic_fields__", None) or {}
    if dataclasses.is_dataclass(kind):
        names = [field.name for field in dataclasses.fields(kind) if field.init]
    elif hasattr(kind, "__pydantic_fields__"):
        names = list(declared)
    else:
        return None
    members = {_alias_of(name, declared.get(name)): getattr(value, name) for name in names}
    return members | (getattr(value, "__pydantic_extra__", None) or {})


def _alias_of(name: str, field: Any) -> str:
    """Return the key under which a call gives a pydantic field."""
    alias = getattr(field, "validation_alias", None)
    for choice in getattr(alias, "choices", [alias]):
        if isinstance(choice, str):
            return choice
    return name


def _key_text(key: Any) -> str:
    data = as_data(key)
    return data if isinstance(data, str) else _fingerprint_of(data)


def _rename_to_aliases(job: Job, data: dict[str, Any]) -> dict[str, Any]:
    """Rename parameters to their aliases: `call.arguments` has the first, and a call the second."""
    properties = list(job.tool.schema.get("properties", ()))
    if job.tool.is_given or all(key in properties for key in data):
        return data
    names = _parameter_names_of(job.fn)
    if len(names) != len(properties):
        return data
    aliases = dict(zip(names, properties, strict=True))
    return {aliases.get(key, key): value for key, value in data.items()}


def _parameter_names_of(fn: Any) -> list[str]:
    """Return the Python names of the parameters that the model fills, in the schema's order."""
    from typing_extensions import is_typeddict

    from .._define.signature import read_signature

    chain = layers_of(fn)
    if is_typeddict(chain[-1]):
        return list(chain[-1].__annotations__)
    if isinstance(chain[-1], type) and hasattr(chain[-1], "model_fields"):
        return list(chain[-1].model_fields)
    settings = settings_of(chain)
    signature = read_signature(chain, settings.local_names or {}, settings.strict)
    return [each.name for each in signature.parameters if each.name in signature.hints]


def _refuse_opaque(opaque: _Opaque) -> None:
    raise TypeError(
        f"The edited arguments hold a {opaque.kind}, which JSON cannot carry. "
        "Give the value as the model would send it. Nothing has run."
    )
