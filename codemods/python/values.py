"""The values by which the tracer describes what an expression may be when the program runs.

A value is not a real object. It stands for all the objects that come from one place in the source,
and an expression has a list of them, one for each thing that it may be. Suppose that the `Library`
describes an API called `weather`, and that helpers.py is in the project:

    import os, helpers, weather           # helpers      Package(.../helpers)
                                          # os           Unknown(("os",))
    class Bot:                            # Bot          Class(<class Bot>)
        def ask(self): ...
    bot = Bot()                           # bot          Instance(<class Bot>)
    ask = bot.ask                         # ask          Func(<def ask>, bound=True)
    later = functools.partial(ask)        # later        Partial(<the call>)
    city = "Oslo" if bot else None        # city         Const("Oslo") and Const(None)
    home = os.environ["HOME"]             # home         Unknown(("os", "environ", "HOME"))
    reply = weather.forecast(city=city)   # reply        Part(<the call>, "reply", ...)
    today = reply.today                   # today        Part(<the call>, "day", ...)
    line = f"Today: {today}"              # line         Text() and Text(<the Part of `today`>)
    history = [today]                     # history      Container(<the display>, "list")

Values are immutable, and equal when their fields are, so a caller can make one to ask about it:
`facts.expressions_of(Container(node, "list"))`. What a container or an instance holds is not in the
value. It is in the tracer's tables, and `Facts` looks it up.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

import libcst as cst

from .syntax import Function, Node


@dataclass(frozen=True, slots=True)
class Const:
    """A literal string, integer, True, False or None."""

    value: Hashable
    origin: Node | None = None
    """For a string, the literal or the named constant that it comes from.

    Equal strings from two places are two values, so that each can be traced back and edited.
    """

    def __hash__(self) -> int:
        if self.origin:
            return id(self.origin)
        return hash(self.value)


@dataclass(frozen=True, slots=True)
class Unknown:
    """A value from code that is not traced, known by the path that led to it.

    `requests.Session().post` is `Unknown(("requests", "Session", <the call>, "post"))`.

    The path starts with a root:

        a string      an outside package, "builtins", or a name that nothing defines
        a `Path`      a file of the project that is not loaded
        a `Param`     a parameter that a caller which cannot be seen may fill
        a `Call`      a call that the `Library` knows, for a piece of its result that it ignores
        ""            no known start: the rest of the path is only how a callee is spelled
        "?"           nothing is known

    Each later step is the name of an attribute or a key, the node of a call, "[]" for any item,
    or "+" for the result of an operator.
    """

    path: tuple[Hashable, ...]
    _hash: int = field(init=False, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "_hash", hash(self.path))  # nodes are slow to hash

    def __hash__(self) -> int:
        return self._hash

    def with_step(self, step: Hashable) -> Unknown:
        """Return the unknown whose path is one step longer."""
        return Unknown((*self.path, step))

    @property
    def root(self) -> Hashable:
        return self.path[0]

    @property
    def names(self) -> tuple[str, ...]:
        """The strings in the path: `("requests", "Session", "post")`."""
        return tuple(step for step in self.path if isinstance(step, str))


@dataclass(frozen=True, slots=True)
class Container:
    """Every list, tuple or dict that one node makes, however often it runs.

    The kinds are:

        list        items whose positions are not tracked: a list, set, generator or `*args`
        tuple       items at known positions, as in `(name, arguments)`
        dict        a dict
        keywords    the dict in `**kwargs`, or the keywords of a call that the `Library` knows
    """

    node: Node
    kind: Literal["list", "tuple", "dict", "keywords"]

    def __hash__(self) -> int:
        return id(self.node)


@dataclass(frozen=True, slots=True)
class Part:
    """What a call that the `Library` knows has returned, or a piece of that.

    These are what a migration follows. Only the `Library` interprets `kind` and `style`.
    """

    origin: cst.Call
    kind: str
    """Which piece it is, such as "reply" or "message"."""
    style: str
    """How it is read, such as "object" for `reply.id` and "dict" for `reply["id"]`."""

    def with_kind(self, kind: str, style: str | None = None) -> Part:
        """Return another piece of the same call's result, by default in the same style."""
        return replace(self, kind=kind, style=style or self.style)


@dataclass(frozen=True, slots=True)
class Text:
    """A string that is put together at run time."""

    source: Value | None = None
    """One value that went into it and is worth following: `reply` in `json.dumps(reply)`."""


@dataclass(frozen=True, slots=True)
class Func:
    """A function or a lambda of the project."""

    node: Function
    bound: bool = False
    """Whether its first parameter is filled already, as in `bot.ask`."""


@dataclass(frozen=True, slots=True)
class Wrapped:
    """A function, as seen from inside a decorator that only passes calls through.

    Calling it gives the function's results, but passes no arguments. decorators.py says why.
    """

    node: Function


@dataclass(frozen=True, slots=True)
class Class:
    """A class of the project."""

    node: cst.ClassDef


@dataclass(frozen=True, slots=True)
class Instance:
    """Every instance of a class of the project. They share one set of fields."""

    node: cst.ClassDef


@dataclass(frozen=True, slots=True)
class Package:
    """A module or package of the project, by its path without a suffix."""

    path: Path


@dataclass(frozen=True, slots=True)
class Partial:
    """The result of `functools.partial(function, ...)`, or of one of the `Library`'s adapters."""

    node: cst.Call
    adapter: str = ""
    """The adapter's name. It is empty for `functools.partial`."""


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
"""A value about which nothing is known."""
NONE = Const(None)
CAUGHT = Const(Exception)
"""A caught exception. Some wrappers return one in place of their result."""
SESSION = Unknown(("streamlit", "session_state"))
"""The one store outside the project that holds only what the project itself puts there."""
ANY_KEY = ...
"""The key under which a list's items, and a dict's values for unknown keys, are kept."""


class Entry(NamedTuple):
    """A place in the source that writes a known key into a dict, or passes a keyword."""

    key: str
    node: Node
    """The whole of `"key": value`, `key=value`, `d["key"] = value` or `d.setdefault(...)`."""
    key_node: Node
    value: cst.BaseExpression


class Argument(NamedTuple):
    """One argument of a call, with its values."""

    arg: cst.Arg | None
    """None if it is not written out: the function under a decorator, or an item under `map`."""
    values: Values

    @property
    def keyword(self) -> str | None:
        if self.arg and self.arg.keyword:
            return self.arg.keyword.value
        return None

    @property
    def star(self) -> str:
        """The `*` or `**` before the argument, or an empty string."""
        return self.arg.star if self.arg else ""

    @property
    def is_positional(self) -> bool:
        """Whether it has neither a keyword nor a star."""
        return not (self.keyword or self.star)


Effect = Literal[
    "enters",  # ask(x): they fill the parameters of a function of the project
    "shows",  # a decorator's wrapper sees them on their way, or a callback gets their items
    "keeps",  # history.append(x): they are stored or returned as they are
    "copies",  # list(x): their contents go into another container
    "iterates",  # enumerate(x): their items are gone through
    "formats",  # str(x): they are made into text
    "unknown",  # anything may happen to them
]
"""What a call does with its arguments."""


class Target(NamedTuple):
    """One thing that a call may run, and what becomes of its arguments."""

    effect: Effect
    callee: Value
    """For a method of a container, a string or a `Part`, this is the receiver."""
    args: Sequence[Argument] = ()
    """The arguments as the callee gets them, with those that a partial adds."""
    sender: cst.BaseExpression | None = None
    """The expression that names the callee: `ask` in `ask(x)`, and in `partial(ask)(x)` too."""
    adapters: Sequence[Partial] = ()
    """The `Library`'s adapters that the call goes through, outermost first."""


class Library(Protocol):
    """What the tracer is told about the API whose results it is to follow."""

    packages: frozenset[str]
    """The top-level packages that are never the project's own, whatever its files are called."""
    adapters: frozenset[tuple[str, ...]]
    """The dotted names of functions that take a function, and return one that stands in for it."""

    def adapted(self, callee: Unknown, adapters: Sequence[Partial]) -> Unknown:
        """Return the function that a callee passes for, behind these adapters."""

    def is_notable(self, text: str) -> bool:
        """Whether a string must be followed however many others it meets."""

    def result(self, callee: Unknown, call: cst.Call) -> Part | None:
        """Return what a call gives, or None if the callee is not one of the API's."""

    def member(self, part: Part, name: str) -> Value:
        """Return the value of `part.name` or `part["name"]`."""

    def method(self, part: Part, name: str) -> Value:
        """Return the value of `part.name(...)`."""

    def item(self, part: Part) -> Value:
        """Return the value of `part[0]`, or of `item` in `for item in part`."""

    def converted(self, part: Part, how: Literal["json", "dict"]) -> Value:
        """Return a part as it is after `json.loads`, or after `dict()`."""


def as_text(pieces: Iterable[Value], library: Library) -> list[Value]:
    """Return the values of a string that these values are formatted into.

    That is a plain `Text()`, and a `Text` for each `Part` or notable string among the pieces. A
    container is not followed into a longer text, or nearly every string would lead to one.
    """
    texts: list[Value] = [Text()]
    for piece in pieces:
        source = source_of(piece)
        if type(source) is Part or library.is_notable(string_of(source) or ""):
            texts.append(Text(source))
    return texts


def string_of(value: object) -> str | None:
    """Return the string in a `Const`, or None for any other value."""
    if isinstance(value, Const) and isinstance(value.value, str):
        return value.value
    return None


def source_of(value: Value) -> Value:
    """Return what a text was made from, and any other value as it is."""
    if isinstance(value, Text) and value.source:
        return value.source
    return value


def keys_of(values: Values) -> list[Hashable]:
    """Return the keys that `table[index]` may use, given the values of `index`.

    If any of them is not a constant, it may be any key, and the answer is `[ANY_KEY]`.
    """
    keys = []
    for value in values:
        if not isinstance(value, Const):
            return [ANY_KEY]
        keys.append(value.value)
    return keys


def is_list(value: object) -> bool:
    """Whether a value is a container of items: a list, tuple, set or generator."""
    return isinstance(value, Container) and value.kind in ("list", "tuple")


def is_dict(value: object) -> bool:
    """Whether a value is a container with keys: a dict, or a call's keywords."""
    return isinstance(value, Container) and value.kind in ("dict", "keywords")


def is_text(value: object) -> bool:
    """Whether a value is a string, either literal or put together at run time."""
    return isinstance(value, Text) or string_of(value) is not None
