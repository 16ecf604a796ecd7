"""What an expression may evaluate to."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import libcst as cst

from .syntax import Function, Node


@dataclass(frozen=True, slots=True)
class Const:
    value: Hashable
    origin: Node | None = None
    """For a string, the literal or the named constant that it comes from."""

    def __hash__(self) -> int:
        return id(self.origin) if self.origin else hash(self.value)


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value from code that is not traced, known by the path that led to it.

    The root is a library's name, a file that is not loaded, a parameter that no known caller
    fills, or "?". Each step is an attribute, a key, or the node of a call.
    """

    path: tuple[Hashable, ...]
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash(self.path))  # nodes are slow to hash

    def __hash__(self) -> int:
        return self._hash

    def then(self, step: Hashable) -> Unknown:
        return Unknown((*self.path, step))

    @property
    def root(self) -> Hashable:
        return self.path[0]

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(step for step in self.path if isinstance(step, str))


@dataclass(frozen=True, slots=True)
class Container:
    """Every list, tuple or dict that one expression makes, or that `*args` or `**kwargs` holds."""

    node: Node
    kind: Literal["list", "tuple", "dict", "keywords"]

    def __hash__(self) -> int:
        return id(self.node)


@dataclass(frozen=True, slots=True)
class Part:
    """What a call that the `Library` knows has returned, or a piece of that."""

    origin: cst.Call
    kind: str
    style: str

    def to(self, kind: str, style: str | None = None) -> Part:
        return replace(self, kind=kind, style=style or self.style)


@dataclass(frozen=True, slots=True)
class Text:
    """A string that is put together at run time, perhaps from a value that is being followed."""

    source: Value | None = None


@dataclass(frozen=True, slots=True)
class Func:
    node: Function
    bound: bool = False


@dataclass(frozen=True, slots=True)
class Wrapped:
    """A function, as seen by a decorator that only passes calls through."""

    node: Function


@dataclass(frozen=True, slots=True)
class Class:
    node: cst.ClassDef


@dataclass(frozen=True, slots=True)
class Instance:
    node: cst.ClassDef


@dataclass(frozen=True, slots=True)
class Package:
    """A module or package of the project, by its path without a suffix."""

    path: Path


@dataclass(frozen=True, slots=True)
class Partial:
    """The result of `functools.partial(...)`, or of one of the `Library`'s adapters."""

    node: cst.Call
    adapter: str = ""


Value = (
    Const
    | Unknown
    | Container
    | Part
    | Text
    | Func
    | Wrapped
    | Class
    | Instance
    | Package
    | Partial
)
Values = Sequence[Value]

ANY = Unknown(("?",))
NONE = Const(None)
CAUGHT = Const(Exception)
"""A caught exception. Some wrappers return one in place of their result."""
SESSION = Unknown(("streamlit", "session_state"))
"""The one store outside the project that holds only what the project itself puts there."""
ITEMS = ...
"""The key under which a list's items, and a dict's values for unknown keys, are kept."""


class Entry(NamedTuple):
    """A place that writes a known key into a dict, or passes a keyword."""

    key: str
    holder: Node
    key_node: Node
    value: cst.BaseExpression


class Given(NamedTuple):
    """One argument of a call. A decorator's has no node."""

    arg: cst.Arg | None
    values: Values

    @property
    def keyword(self) -> str | None:
        return self.arg.keyword.value if self.arg and self.arg.keyword else None

    @property
    def star(self) -> str:
        return self.arg.star if self.arg else ""


Effect = Literal["enters", "shows", "keeps", "copies", "iterates", "formats", "unknown"]


class Target(NamedTuple):
    """One thing that a call may run, and what becomes of its arguments.

    enters: they fill the parameters of a project's function.
    shows: a decorator's wrapper sees them on their way there, or a callback gets their items.
    keeps, copies, iterates, formats: a known function stores or returns them as they are, makes a
    container like them, goes through their items, or makes text of them.
    unknown: anything may happen.
    """

    effect: Effect
    callee: Value
    args: Sequence[Given] = ()
    sender: cst.BaseExpression | None = None
    """The expression that names the callee, which for a partial is not the call's own."""
    adapters: Sequence[Partial] = ()


class Library(Protocol):
    """What the tracer is told about the API whose results it is to follow."""

    packages: frozenset[str]
    adapters: frozenset[tuple[str, ...]]
    """Functions that take a function, and return one that stands in for it."""

    def adapted(self, callee: Unknown, adapters: Sequence[Partial]) -> Unknown:
        """Return the function that a callee passes for, behind these adapters."""

    def is_notable(self, text: str) -> bool:
        """Whether a string must be followed however many others it meets."""

    def result(self, callee: Unknown, call: cst.Call) -> Part | None: ...

    def member(self, part: Part, name: str) -> Value: ...

    def method(self, part: Part, name: str) -> Value: ...

    def item(self, part: Part) -> Value: ...

    def converted(self, part: Part, how: Literal["json", "dict"]) -> Value:
        """Return a part as it is after `json.loads`, or after `dict()`."""


def as_text(sources: Iterable[Value], library: Library) -> list[Value]:
    """Return the string that these values are formatted into.

    A container is not followed into a longer text, or nearly every string would lead to one.
    """
    made_from = (source_of(value) for value in sources)
    followed = (v for v in made_from if type(v) is Part or library.is_notable(string_of(v) or ""))
    return [Text(), *map(Text, followed)]


def string_of(value: object) -> str | None:
    return value.value if isinstance(value, Const) and isinstance(value.value, str) else None


def source_of(value: Value) -> Value:
    """Return what a text was made from, and any other value as it is."""
    return value.source if isinstance(value, Text) and value.source else value


def keys_of(values: Values) -> list[Hashable]:
    """Return the keys that these values stand for. One that is not known stands for all."""
    keys = [value.value if isinstance(value, Const) else ITEMS for value in values]
    return [ITEMS] if ITEMS in keys else keys


def is_list(value: object) -> bool:
    return isinstance(value, Container) and value.kind in ("list", "tuple")


def is_dict(value: object) -> bool:
    return isinstance(value, Container) and value.kind in ("dict", "keywords")


def is_text(value: object) -> bool:
    return isinstance(value, Text) or string_of(value) is not None
