"""A signature or a class as a pydantic validator."""

from __future__ import annotations

import dataclasses
import sys
import types
import typing
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from inspect import Parameter
from threading import RLock
from types import UnionType
from typing import Annotated, Any, Literal, Union, cast, get_args, get_origin

import typing_extensions
from pydantic import ConfigDict, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import SchemaError
from typing_extensions import NotRequired, TypedDict

from .._errors import DefinitionError
from .hints import alias_value, field_hints
from .natural_schema import natural_schema
from .signature import Signature


def fields_of(signature: Signature) -> dict[str, Any]:
    """Python applies plain defaults itself, so sentinels and secrets never reach pydantic."""
    fields: dict[str, Any] = {}
    for parameter in signature.parameters:
        if (hint := signature.hints.get(parameter.name, ...)) is ...:
            continue
        if isinstance(parameter.default, FieldInfo):
            hint = Annotated[hint, parameter.default]
        elif parameter.default is not Parameter.empty or parameter.kind is Parameter.VAR_POSITIONAL:
            hint = NotRequired[hint]
        fields[parameter.name] = hint
    return fields


def arguments_adapter(fields: dict[str, Any], local: dict[str, Any]) -> TypeAdapter[Any]:
    arguments = cast(Any, TypedDict)("Arguments", fields)
    arguments.__pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)
    with admitted(fields.values(), local):
        try:
            return _completed(TypeAdapter(arguments), local)
        except SchemaError:  # the default engine is linear in time, but has no lookaround
            arguments.__pydantic_config__["regex_engine"] = "python-re"
            return _completed(TypeAdapter(arguments), local)


def adapter_of(cls: Any, local: dict[str, Any]) -> TypeAdapter[Any]:
    """Return the adapter of a pydantic model or a TypedDict."""
    if hasattr(cls, "model_rebuild"):
        cls.model_rebuild(_types_namespace=local)
    with admitted([cls], local):
        return _completed(TypeAdapter(cls), local)


def _completed(adapter: TypeAdapter[Any], local: dict[str, Any]) -> TypeAdapter[Any]:
    adapter.rebuild(_types_namespace=local)
    return adapter


def blame(fields: dict[str, Any], local: dict[str, Any]) -> list[str]:
    """Find which parameters pydantic refuses, by trying each alone."""
    problems = []
    for name, hint in fields.items():
        try:
            natural_schema(arguments_adapter({name: hint}, local))
        except Exception as error:
            problems.append(f"{name}: {explain(error)}")
    return problems


def explain(error: Exception) -> str:
    if isinstance(error, DefinitionError):
        return str(error)
    cause = str(error).partition("\n")[0].partition(". Set `arbitrary")[0].rstrip(".")
    return (
        f"a model cannot send this type ({cause}). "
        "Use a type that JSON can carry, or Injected[...] if the application supplies it."
    )


def is_simple(hint: Any) -> bool:
    """Whether strict validation alone settles that a value is right, and runs no user code."""
    origin, args = get_origin(hint), get_args(hint)
    if origin is Literal:
        return all(type(arg) is str for arg in args)
    if origin in (list, NotRequired) or (origin in (Union, UnionType) and type(None) in args):
        return 0 < len(args) <= 2 and all(map(is_simple, args))
    return hint in (str, int, float, bool, type(None))


# Let pydantic take `typing.TypedDict`, which it refuses before Python 3.12.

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
