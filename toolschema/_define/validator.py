"""A signature or a class as a pydantic validator."""

from __future__ import annotations

from inspect import Parameter
from types import UnionType
from typing import Annotated, Any, Literal, Union, cast, get_args, get_origin

from pydantic import ConfigDict, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import SchemaError
from typing_extensions import NotRequired, TypedDict

from .._errors import DefinitionError
from .natural_schema import natural_schema
from .signature import Signature
from .typed_dicts import admitted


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
