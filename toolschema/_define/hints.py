"""Evaluate annotations, and put them in a form that pydantic checks in full.

    "list[Order]"                becomes   list[Order]
    Annotated[str, "Where."]     becomes   Annotated[str, Field(description="Where.")]
    Iterable[int]                becomes   list[int]

A parameter with no annotation may get its type from the docstring, or from its default.
"""

from __future__ import annotations

import builtins
import collections.abc
import datetime
import enum
import inspect
import re
import types
import typing
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Annotated, Any, ForwardRef, Literal, Union, get_args, get_origin
from uuid import UUID

import typing_extensions
from pydantic import AfterValidator, Field, TypeAdapter

from .annotating import InjectedMarker

QUALIFIERS = (typing_extensions.Required, typing_extensions.NotRequired, typing_extensions.ReadOnly)


class Scope(dict[str, Any]):
    """The names that annotations can see. It notes those that are missing."""

    def __init__(self, module: dict[str, Any], local: dict[str, Any]) -> None:
        super().__init__(local)
        self.module = module
        self.missing: list[str] = []

    def __missing__(self, name: str) -> Any:
        for space in (self.module, vars(builtins)):
            if name in space:
                return space[name]
        self.missing.append(name)
        return UnknownName(name, (), {})

    def evaluate(self, hint: Any) -> Any:
        """Evaluate the outermost level of an annotation."""
        for _ in range(5):  # quoted twice, or an alias of an alias
            if isinstance(hint, ForwardRef):
                hint = hint.__forward_arg__
            if not isinstance(hint, str):
                break
            hint = eval(hint.strip(), {}, self)  # the author's own source, never a model's text
        return hint


class UnknownName(type):
    """Stands in for a name that is not defined at run time, however it is then used."""

    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return UnknownName(name, (), {})

    def __getitem__(cls, item: object) -> Any:
        return cls


def injected_type_of(hint: Any) -> Any:
    """Return T for `Injected[T]`, and None for anything else."""
    hint = unwrap_alias(hint)
    if get_origin(hint) is Annotated:
        inner, *extras = get_args(hint)
        if any(isinstance(extra, InjectedMarker) for extra in extras):
            return inner
    return None


def resolve_hint(hint: Any, scope: Scope, within: frozenset[str] = frozenset()) -> Any:
    """Evaluate an annotation at every level. `within` has the quoted ones that led to it."""
    if isinstance(hint, (str, ForwardRef)):
        text = hint if isinstance(hint, str) else hint.__forward_arg__
        if text in within:
            raise TypeError(f"the alias {text} refers to itself; declare it with TypeAliasType")
        return resolve_hint(scope.evaluate(hint), scope, within | {text})
    origin = get_origin(hint)
    args = get_args(hint)
    if origin is Annotated:
        extras = []
        for extra in args[1:]:
            description = description_in([extra])
            extras.append(Field(description=description) if description else extra)
        return Annotated[(resolve_hint(args[0], scope, within), *extras)]
    if origin in (Literal, collections.abc.Callable):
        return hint

    resolved = tuple(resolve_hint(arg, scope, within) for arg in args)
    # pydantic would check these only while the tool iterates, after it has started.
    if (origin or hint) is collections.abc.Iterable:
        return list[resolved[:1] or Any]  # type: ignore[misc]
    if (origin or hint) in (collections.abc.Iterator, collections.abc.Generator):
        return Annotated[list[resolved[:1] or Any], AfterValidator(iter)]  # type: ignore[misc]
    if all(new is old for new, old in zip(resolved, args, strict=True)):
        return hint
    if origin in QUALIFIERS:  # which take no tuple
        return origin[resolved[0]]
    generic = Union if origin is types.UnionType else origin
    return generic[resolved]


def field_hints_of(cls: type, local: dict[str, Any]) -> dict[str, Any]:
    """Return a class's evaluated annotations, or none if they cannot be evaluated."""
    try:
        names = {cls.__name__: cls, **local}
        return typing_extensions.get_type_hints(cls, localns=names, include_extras=True)
    except Exception:  # pydantic reports it, with the field's name
        return {}


def unwrap_alias(hint: Any) -> Any:
    """Return what a `type` statement or a `NewType` stands for. Anything else is itself."""
    if isinstance(hint, typing.NewType):
        return hint.__supertype__
    return hint.__value__ if type(hint).__name__ == "TypeAliasType" else hint


def description_in(metadata: Iterable[Any]) -> str | None:
    """Return the description among `Annotated` extras: a string, or a `Doc` of any library."""
    for extra in metadata:
        text = getattr(extra, "documentation", extra)
        if isinstance(text, str):
            return inspect.cleandoc(text)
    return None


def description_of(hint: Any, depth: int = 5) -> str | None:
    """Return a type's description, looking through aliases, qualifiers and `| None`."""
    hint = unwrap_alias(hint)
    origin = get_origin(hint)
    args = [arg for arg in get_args(hint) if arg is not type(None)]
    if origin is Annotated and (text := description_in(args[1:])):
        return text
    wraps_one = origin in (Union, types.UnionType, *QUALIFIERS) and len(args) == 1
    if depth > 0 and (wraps_one or origin is Annotated):
        return description_of(args[0], depth - 1)
    return None


# A parameter with no annotation

_WORDS: dict[str, Any] = {
    **{name: getattr(typing, name) for name in typing.__all__ if name[0].isupper()},
    **dict.fromkeys(("string", "text", "String", "字符串", "字串", "文字列", "문자열"), str),
    **dict.fromkeys(("integer", "Integer", "整数", "整數", "정수"), int),
    **dict.fromkeys(("number", "double", "浮点数", "浮點數"), float),
    **dict.fromkeys(("boolean", "Boolean", "布尔值", "布林值"), bool),
    **dict.fromkeys(("array", "sequence", "iterable", "列表"), list),
    **dict.fromkeys(("dictionary", "mapping", "字典"), dict),
    "any": Any,
    "date": datetime.date,
    "datetime": datetime.datetime,
    "Path": Path,
}
_OPTIONAL = re.compile(r"[,，]\s*(optional|required|default|可选|可選).*$", re.IGNORECASE)
_DEFAULT_TYPES = (bool, int, float, str, list, dict, tuple, set, frozenset)
_VALUE_TYPES = (enum.Enum, datetime.date, datetime.time, datetime.timedelta, Decimal, UUID)


def type_from_docstring(text: str, module: dict[str, Any]) -> Any:
    """Read a type as people write it in prose, or return None."""
    text = _rewrite_as_annotation(text)
    if not re.fullmatch(r"[\w\s\[\],.|'\"/-]+", text):  # above all, no calls
        return None
    scope = Scope(module, {word: hint for word, hint in _WORDS.items() if word not in module})
    if text in ("date", "datetime"):  # the module of that name is not meant
        return _WORDS[text]
    try:
        hint = scope.evaluate(text)
        if scope.missing or not (isinstance(hint, type) or typing.get_origin(hint)):
            return None
        TypeAdapter(hint).json_schema()
    except Exception:  # prose, or a type that JSON cannot carry
        return None
    return hint


def _rewrite_as_annotation(text: str) -> str:
    """Turn "list of ints or None, optional" into "list[int] | None"."""
    text = _OPTIONAL.sub("", text)
    text = re.sub(r":\w+:|[`~]|^optional$", "", text).strip()  # :class:`~Path`
    text = re.sub(r"^\{(.*)\}$", r"Literal[\1]", text)  # {"asc", "desc"}
    text = re.sub(r"\b(str|string|int|integer|float|number|bool|dict)s\b", r"\1", text)
    text = re.sub(r"(?i)\b(tuple) of (\w+)", r"tuple[\2, ...]", text)
    text = re.sub(r"(\w+) of (\w+)", r"\1[\2]", text)
    return text.replace(" or ", " | ")


def type_from_default(default: object) -> Any:
    """Return the type that a default suggests, or None."""
    if type(default) in _DEFAULT_TYPES or isinstance(default, (*_VALUE_TYPES, PurePath)):
        return type(default)
    return None
