"""Open the objects in a tool's value, one layer at a time, for `serialising.py`.

A dataclass opens to its fields, a data frame to its rows, and a date to its text. Libraries are
known by the shape of their objects, and are never imported.
"""

from __future__ import annotations

import base64
import dataclasses
import enum
import re
from collections import UserString
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pydantic_core import SchemaSerializer

SCALARS = frozenset({str, int, float, bool, type(None)})
_ADDRESS = re.compile(r"<.* at 0x[0-9a-fA-F]+>", re.DOTALL)


class Pairs(list[tuple[Any, Any]]):
    """A mapping whose keys may repeat."""


class Unreadable:
    """Stands for an object that says nothing about its contents."""


@cache
def any_serializer() -> SchemaSerializer:
    """Return pydantic's serialiser for a value of any type."""
    from pydantic_core import SchemaSerializer  # not on import, which loads no dependency

    return SchemaSerializer({"type": "any"}, {"ser_json_inf_nan": "strings"})


def open_object(value: Any) -> Any:
    """Return `Pairs`, a list, an iterator, `Unreadable`, or a simpler object to open in turn."""
    kind = type(value)
    if kind is Pairs:
        return value
    if kind is dict:
        return Pairs(value.items())
    if kind is list or kind is tuple:
        return list(value)
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, (bytes, bytearray, memoryview)):
        return _open_bytes(bytes(value))
    if (text := as_text(value)) is not None:
        return text
    if isinstance(value, type):
        return str(value)
    if dataclasses.is_dataclass(value):
        return Pairs((f.name, getattr(value, f.name)) for f in dataclasses.fields(value))
    if kind.__name__ in ("NAType", "NaTType"):  # pandas' missing values
        return None
    if hasattr(kind, "iloc"):
        return _open_pandas(value)
    if is_file(value):
        return _read_file(value)
    if isinstance(value, Iterator):
        return value
    if names := column_names_of(value):
        return Pairs(zip(names, value, strict=True))
    if hasattr(kind, "__getitem__") and callable(getattr(value, "keys", None)):
        return Pairs((key, value[key]) for key in value.keys())  # noqa: SIM118 - not always a dict
    dtype = getattr(value, "dtype", None)
    if getattr(dtype, "kind", None) in ("M", "m", "V"):  # NumPy's times, durations and records
        return _open_numpy(value)
    for method in ("to_dicts", "to_pylist", "tolist"):  # Polars; Arrow; NumPy and array
        if hasattr(kind, method):
            return getattr(value, method)()
    return _open_other(value)


def column_names_of(row: Any) -> Iterable[Any] | None:
    """Return the names in a named tuple, or in a database's row that iterates over its values."""
    kind = type(row)
    if hasattr(kind, "_fields") and hasattr(kind, "_asdict"):
        return row._fields  # type: ignore[no-any-return]
    if kind.__module__ == "sqlite3" and hasattr(kind, "keys"):
        return row.keys()  # type: ignore[no-any-return]
    return None


def is_file(value: Any) -> bool:
    return hasattr(type(value), "__enter__") and hasattr(value, "read") and hasattr(value, "tell")


def _read_file(file: Any) -> Any:
    if hasattr(file, "getvalue"):
        return file.getvalue()
    contents = file.read()
    if not contents and (not hasattr(file, "seekable") or file.seekable()):
        file.seek(0)  # it was just written
        return file.read()
    return contents


def _open_bytes(data: bytes) -> Any:
    """Return the text, or `{"base64": ...}` for binary data."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"base64": base64.b64encode(data).decode()}


def _open_pandas(table: Any) -> Any:
    """Return a pandas frame as records, and a series by its labels."""
    index = table.index
    has_default_index = index.names == [None] and list(index) == list(range(len(index)))
    if table.ndim == 1:
        if has_default_index:
            return table.tolist()
        if index.nlevels == 1 and index.is_unique:
            return Pairs(zip(index, table.tolist(), strict=True))
        table = table.to_frame("value" if table.name is None else table.name)
    labels = []
    if not has_default_index:
        labels = ["index" if name is None else name for name in index.names]
    columns = [index.get_level_values(level).tolist() for level in range(len(labels))]
    columns += [column.tolist() for _, column in table.items()]
    names = [*labels, *table.columns]
    return [Pairs(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def _open_numpy(array: Any) -> Any:
    """`tolist` would drop a record's names, and make a bare count of a precise time."""
    if array.dtype.names:
        if array.ndim:
            return list(array)
        return Pairs((name, array[name]) for name in array.dtype.names)
    if array.dtype.kind == "V":  # raw bytes
        return array.tolist()
    return array.astype(str).tolist()


def _open_other(value: Any) -> Any:
    """Dates, decimals, UUIDs and the like are written as pydantic writes them."""
    from pydantic_core import to_jsonable_python

    is_network = type(value).__module__.startswith("ipaddress")  # 10.0.0.0/8 has millions of items
    if isinstance(value, Collection) and not is_network:
        return _items_or_text(value)
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    unknown: list[Any] = []
    form = to_jsonable_python(value, fallback=unknown.append)
    if not unknown:
        return form
    if isinstance(value, Iterable) and hasattr(value, "__len__"):
        return _items_or_text(value)
    try:
        text = str(value)
    except Exception:
        return Unreadable()
    if not _ADDRESS.fullmatch(text):  # as in "<Cart object at 0x7f3a>"
        return text
    return iter(value) if isinstance(value, Iterable) else Unreadable()


# Proxies, and objects that act as strings

_STRING_METHODS = ("encode", "lower", "startswith")
# Where wrapt, Django and ProxyTypes keep the real object.
_TARGETS = ("__wrapped__", "_wrapped", "__subject__")


def unwrap_proxy(value: Any) -> Any:
    """Return the object behind a proxy. A proxy is known by claiming that object's class."""
    claimed = getattr(value, "__class__", type(value))
    if claimed is type(value):
        return value
    if hasattr(value, "_get_current_object"):
        return value._get_current_object()  # Werkzeug and Celery
    for name in _TARGETS:
        target = getattr(value, name, None)
        if target is not None and target.__class__ is claimed:
            return unwrap_proxy(target)
    return value


def as_text(value: Any) -> str | None:
    """Return the text of a string, or of what acts as one, such as a lazy translation."""
    if issubclass(type(value), str):
        return str.__str__(value)
    if isinstance(value, (str, UserString)):
        return str(value)
    if _has_no_text(value) or not hasattr(type(value), "__len__"):
        return None
    if hasattr(type(value), "keys"):
        return None
    # Not hasattr: a dict with attribute access gives None for any name.
    if all(_has_method(value, name) for name in _STRING_METHODS):
        return str(value)
    return None


def _has_no_text(value: Any) -> bool:
    """Whether its class leaves `__str__` as `object` has it."""
    method: object = type(value).__str__
    return method is object.__str__


def _has_method(value: Any, name: str) -> bool:
    try:
        return callable(getattr(value, name, None))
    except Exception:  # its own `__getattr__` may raise anything
        return False


def _items_or_text(value: Any) -> list[Any] | str:
    """Return the items of a sized object, or its text if they are only the letters of that."""
    items = list(value)
    if _has_no_text(value) or not all(_is_letter(item, value) for item in items):
        return items
    text = str(value)
    return text if text == "".join(map(str, items)) else items


def _is_letter(item: Any, whole: Any) -> bool:
    return isinstance(item, (str, UserString, type(whole))) and len(item) == 1
