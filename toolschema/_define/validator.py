"""Make the pydantic adapter that validates a signature's arguments, or a class's fields.

A signature is validated as a TypedDict. For `def search(query: str, limit: int = 10)`:

    class Arguments(TypedDict):
        query: str
        limit: NotRequired[int]
"""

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
from typing_extensions import NotRequired, Required, TypedDict

from .._errors import DefinitionError
from .hints import field_hints_of, unwrap_alias
from .natural_schema import Natural
from .signature import Signature


def fields_of(signature: Signature) -> dict[str, Any]:
    """Return the TypedDict's fields.

    Python applies plain defaults itself, so sentinels and secrets never reach pydantic.
    """
    fields: dict[str, Any] = {}
    for parameter in signature.parameters:
        hint = signature.hints.get(parameter.name, ...)
        if hint is ...:  # the model does not fill it
            continue
        if isinstance(parameter.default, FieldInfo):
            hint = Annotated[hint, parameter.default]
        elif parameter.default is not Parameter.empty or parameter.kind is Parameter.VAR_POSITIONAL:
            hint = NotRequired[hint]
        fields[parameter.name] = hint
    return fields


def make_arguments_adapter(fields: dict[str, Any], local: dict[str, Any]) -> TypeAdapter[Any]:
    """Return the adapter of a TypedDict with these fields, and no others."""
    arguments = cast(Any, TypedDict)("Arguments", fields)
    arguments.__pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)
    with _allow_typing_typeddicts(fields.values(), local):
        try:
            return _resolve_local_names(TypeAdapter(arguments), local)
        except SchemaError:  # the default engine is linear in time, but has no lookaround
            arguments.__pydantic_config__["regex_engine"] = "python-re"
            return _resolve_local_names(TypeAdapter(arguments), local)


def make_class_adapter(cls: Any, local: dict[str, Any]) -> TypeAdapter[Any]:
    """Return the adapter of a pydantic model or a TypedDict."""
    if hasattr(cls, "model_rebuild"):
        cls.model_rebuild(_types_namespace=local)
    with _allow_typing_typeddicts([cls], local):
        return _resolve_local_names(TypeAdapter(cls), local)


def find_unusable_fields(fields: dict[str, Any], local: dict[str, Any]) -> list[str]:
    """Find which parameters pydantic refuses, by trying each alone."""
    problems = []
    for name, hint in fields.items():
        try:
            Natural(make_arguments_adapter({name: hint}, local))
        except Exception as error:
            problems.append(f"{name}: {explain_type_error(error)}")
    return problems


def explain_type_error(error: Exception) -> str:
    """Say to a tool's author why pydantic could not build a type, and what to do."""
    if isinstance(error, DefinitionError):
        return str(error)
    # pydantic's message goes on to advise `arbitrary_types_allowed`, which would not help here.
    first_line = str(error).partition("\n")[0]
    cause = first_line.partition(". Set `arbitrary")[0].rstrip(".")
    return (
        f"a model cannot send this type ({cause}). "
        "Use a type that JSON can carry, or Injected[...] if the application supplies it."
    )


def is_simple(hint: Any) -> bool:
    """Whether strict validation alone settles that a value is right, and runs no user code."""
    origin = get_origin(hint)
    args = get_args(hint)
    if origin is Literal:
        return all(type(arg) is str for arg in args)
    is_optional = origin in (Union, UnionType) and type(None) in args
    if is_optional or origin in (list, NotRequired):
        return 0 < len(args) <= 2 and all(map(is_simple, args))
    return hint in (str, int, float, bool, type(None))


def _resolve_local_names(adapter: TypeAdapter[Any], local: dict[str, Any]) -> TypeAdapter[Any]:
    adapter.rebuild(_types_namespace=local)
    return adapter


# `typing.TypedDict`, which pydantic refuses before Python 3.12

_HOOK = "__get_pydantic_core_schema__"
_lock = RLock()


@contextmanager
def _allow_typing_typeddicts(hints: Iterable[Any], local: dict[str, Any]) -> Iterator[None]:
    """Lend each such class a hook while a validator is built, and leave it as it was.

    Only a hook reaches the uses that cannot be rewritten, such as a dataclass's field.
    """
    found: dict[Any, dict[str, Any]] = {}
    if sys.version_info < (3, 12):
        _collect_classes(hints, local, found)
    with _lock:
        lent = [cls for cls in found if typing.is_typeddict(cls) and _HOOK not in vars(cls)]
        hooks = [_make_hook(cls, found[cls] or cls.__annotations__) for cls in lent]
        for cls, hook in zip(lent, hooks, strict=True):
            setattr(cls, _HOOK, hook)
        try:
            yield
        finally:
            for cls in lent:
                delattr(cls, _HOOK)


def _collect_classes(
    hints: Iterable[Any], local: dict[str, Any], found: dict[Any, dict[str, Any]]
) -> None:
    """Gather the classes and aliases that the hints lead to, each with its fields."""
    for hint in hints:
        _collect_classes(get_args(hint), local, found)
        cls = get_origin(hint) or hint
        is_alias = unwrap_alias(cls) is not cls
        has_fields = isinstance(cls, type) and (
            dataclasses.is_dataclass(cls)
            or issubclass(cls, tuple)
            or typing_extensions.is_typeddict(cls)
        )
        if (is_alias or has_fields) and cls not in found:
            found[cls] = {"": unwrap_alias(cls)} if is_alias else field_hints_of(cls, local)
            _collect_classes(found[cls].values(), local, found)


def _make_hook(cls: Any, fields: dict[str, Any]) -> Any:
    """Return a hook that gives the schema of the class's twin from `typing_extensions`."""
    annotations = {}
    for name, hint in fields.items():
        if get_origin(hint) in (Required, NotRequired):
            annotations[name] = hint
        elif name in cls.__required_keys__:
            annotations[name] = Required[hint]
        else:
            annotations[name] = NotRequired[hint]
    kept = {k: v for k, v in vars(cls).items() if k in ("__module__", "__pydantic_config__")}
    body = {**kept, "__doc__": cls.__doc__, "__annotations__": annotations}
    bases: tuple[Any, ...] = (typing_extensions.TypedDict,)
    if parameters := getattr(cls, "__parameters__", ()):
        bases += (typing.Generic[parameters],)  # type: ignore[index]
    twin: Any = types.new_class(cls.__name__, bases, exec_body=lambda space: space.update(body))
    # These lead to the docstrings of its fields.
    twin.__qualname__ = cls.__qualname__
    twin.__orig_bases__ = getattr(cls, "__orig_bases__", ())

    def core_schema(source: Any, handler: Any) -> Any:
        return handler.generate_schema(twin[get_args(source)] if get_args(source) else twin)

    return staticmethod(core_schema)
