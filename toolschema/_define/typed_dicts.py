"""Let pydantic take `typing.TypedDict`, which it refuses before Python 3.12."""

from __future__ import annotations

import dataclasses
import sys
import types
import typing
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from threading import RLock
from typing import Any, get_args, get_origin

import typing_extensions

from .hints import alias_value, field_hints

_HOOK = "__get_pydantic_core_schema__"
_lock = RLock()


@contextmanager
def admitted(hints: Iterable[Any], local: dict[str, Any]) -> Iterator[None]:
    """Lend each such class a hook while a validator is built, and leave it as it was.

    Only a hook reaches the uses that cannot be rewritten, such as a dataclass's field.
    """
    found: dict[Any, dict[str, Any]] = {}
    if sys.version_info < (3, 12):
        _find(hints, local, found)
    with _lock:
        lent = [cls for cls in found if typing.is_typeddict(cls) and _HOOK not in vars(cls)]
        twins = [_hook(cls, found[cls] or cls.__annotations__) for cls in lent]
        for cls, hook in zip(lent, twins, strict=True):
            setattr(cls, _HOOK, hook)
        try:
            yield
        finally:
            for cls in lent:
                delattr(cls, _HOOK)


def _find(hints: Iterable[Any], local: dict[str, Any], found: dict[Any, dict[str, Any]]) -> None:
    """Gather the classes and aliases that the hints lead to, each with its fields."""
    for hint in hints:
        _find(get_args(hint), local, found)
        cls = get_origin(hint) or hint
        is_alias = alias_value(cls) is not cls
        has_fields = isinstance(cls, type) and (
            dataclasses.is_dataclass(cls)
            or issubclass(cls, tuple)
            or typing_extensions.is_typeddict(cls)
        )
        if (is_alias or has_fields) and cls not in found:
            found[cls] = {"": alias_value(cls)} if is_alias else field_hints(cls, local)
            _find(found[cls].values(), local, found)


def _hook(cls: Any, fields: dict[str, Any]) -> Any:
    """Return a hook that gives the schema of the class's twin from `typing_extensions`."""
    required, optional = typing_extensions.Required, typing_extensions.NotRequired
    annotations = {
        name: hint
        if get_origin(hint) in (required, optional)
        else (required if name in cls.__required_keys__ else optional)[hint]
        for name, hint in fields.items()
    }
    kept = {k: v for k, v in vars(cls).items() if k in ("__module__", "__pydantic_config__")}
    body = {**kept, "__doc__": cls.__doc__, "__annotations__": annotations}
    bases: tuple[Any, ...] = (typing_extensions.TypedDict,)
    if parameters := getattr(cls, "__parameters__", ()):
        bases += (typing.Generic[parameters],)  # type: ignore[index]
    twin: Any = types.new_class(cls.__name__, bases, exec_body=lambda space: space.update(body))
    # These lead to the docstrings of its fields.
    twin.__qualname__, twin.__orig_bases__ = cls.__qualname__, getattr(cls, "__orig_bases__", ())

    def core_schema(source: Any, handler: Any) -> Any:
        return handler.generate_schema(twin[get_args(source)] if get_args(source) else twin)

    return staticmethod(core_schema)
