"""Models whose fields are all of types that pydantic writes without loss.

Such a model cannot hold a file, an iterator or a named tuple, so pydantic can write thousands of
them in one step, with no look at each value from Python.
"""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

from .objects import SCALARS, any_serializer

# The kinds of pydantic's core schema that hold no other schema.
_LEAVES = frozenset(
    {
        *("none", "bool", "int", "float", "decimal", "str", "literal", "enum"),
        *("date", "time", "datetime", "timedelta", "uuid", "url", "multi-host-url"),
        "definition-ref",  # its target is among the "definitions"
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
    "definitions": ("schema", "definitions"),
    "lax-or-strict": ("strict_schema",),
    "json-or-python": ("json_schema",),
    "chain": ("steps",),
}

_verdicts: WeakKeyDictionary[type, bool] = WeakKeyDictionary()


def json_form(value: Any) -> Any:
    """Return a plain model, or a list, tuple or dict of them, as JSON-like data. Otherwise None."""
    if type(value) is list or type(value) is tuple:
        kinds = set(map(type, value))
    elif type(value) is dict:
        kinds = set(map(type, value.values()))
    else:
        kinds = {type(value)}
    if dict in kinds or list in kinds or not all(map(_is_plain_class, kinds - SCALARS)):
        return None
    if type(value) is dict and any(type(key) is not str for key in value):  # 1 and "1" would clash
        return None
    try:
        # Not straight to text, in which a model would write NaN as null.
        return any_serializer().to_python(value, mode="json", warnings=False)
    except ValueError:  # a cycle, or an odd object that was assigned to a field
        return None


def _is_plain_class(kind: type) -> bool:
    if not hasattr(kind, "__pydantic_serializer__"):
        return False
    if kind not in _verdicts:
        _verdicts[kind] = _is_plain(getattr(kind, "__pydantic_core_schema__", None))
    return _verdicts[kind]


def _is_plain(schema: Any) -> bool:
    if not isinstance(schema, dict):  # left out, which means any value
        return False
    if schema["type"] in _LEAVES:
        return True
    extras = schema.get("extra_behavior") or schema.get("config", {}).get("extra_fields_behavior")
    if schema["type"] not in _HOLDERS or extras == "allow":
        return False
    for key in _HOLDERS[schema["type"]]:
        held = schema.get(key)
        if key in ("fields", "choices") and isinstance(held, dict):
            held = list(held.values())
        for inner in held if isinstance(held, list) else [held]:
            # A union's choice may come with a label.
            if not _is_plain(inner[0] if isinstance(inner, tuple) else inner):
                return False
    return True
