"""`Tool`, the one record behind every kind of tool. It knows no API's rules.

`build.py` makes it. `_wire` writes its definition, and `_execute` runs its calls.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .._errors import ToolError
from .._schema.nodes import Schema
from .layers import Confirm

Supplier = Literal["context", "call", "either"]
"""Where an injected value comes from. "either" is the context if it has one, else the call."""


@dataclass(frozen=True, eq=False)
class Tool:
    """All that is needed to offer a callable to a model, and to run its calls.

    It is cached, so it must not keep the callable alive: `parse` and `call` are given that.
    """

    name: str
    """Distinct among the tools offered with it, whatever their namespaces."""
    description: str
    schema: Schema
    """The arguments as the author means them. `natural_schema` lists its private keys."""
    definitions: dict[str, Schema]
    """The targets of the schema's references, by `$ref`."""
    strict: bool | None
    """True insists on strict mode and False declines it. None uses it where it fits."""
    read_arguments: Callable[[Any, str], Any]
    """(callable, the model's text) -> a dict of values, or a model. Raises `InvalidArguments`."""
    call: Callable[[Any, Any], Any]
    """(callable, what `parse` gave, with the injected values) -> the tool's value."""
    is_async: bool
    guards: Guards
    label: str
    """How a message to its author names the callable."""
    warnings: Sequence[str] = ()
    is_given: bool = False
    """Whether the author wrote the schema, which then goes out as it is."""
    free_text: FreeText | None = None
    group: Group | None = None
    name_in_group: str = ""
    """In a namespace, its own name. `name` then has the namespace's in it too."""
    original_name: str = ""
    """What its author calls it, if no API would take that and so `name` is an alias."""

    @property
    def name_in_calls(self) -> str:
        """The name that the application sees in a `Call`."""
        return self.original_name or self.name_in_group or self.name

    def parse(self, fn: Any, raw: str) -> Any:
        """Return a call's valid arguments, or raise the `ToolError` that the model is to read."""
        try:
            return self.read_arguments(fn, raw)
        except InvalidArguments as error:
            message = f"Invalid arguments for {self.name_in_group or self.name}: {error.for_call}"
        raise ToolError(message, "invalid_arguments")


class InvalidArguments(Exception):
    """What a model must correct in its JSON. Users never see this class, only a `ToolError`.

    Attributes:
        for_call: The words for a tool's arguments: "they are not valid JSON".
        for_answer: The words for a typed answer: "It is not valid JSON".
    """

    def __init__(self, *, for_call: str, for_answer: str) -> None:
        super().__init__(for_call)
        self.for_call = for_call
        self.for_answer = for_answer


@dataclass(frozen=True, slots=True)
class Guards:
    """What stands between valid arguments and the call."""

    confirm: Confirm
    timeout: float | None
    injected: Mapping[str, Supplier]


class FreeText(NamedTuple):
    """How a tool takes its one string where an API can send it without JSON."""

    key: str
    """The property that holds the string in the JSON form of the arguments."""
    description: str
    syntax: str | None
    """The language of `grammar`, "lark" or "regex", or None if any text will do."""
    grammar: str

    def as_arguments(self, text: str) -> str:
        """Return the JSON arguments that this text stands for."""
        return json.dumps({self.key: text}, ensure_ascii=False)


class Group(NamedTuple):
    """A namespace's settings, without its members. `toolbox.Namespace` has both."""

    name: str
    description: str
    defer: bool


class Selection(NamedTuple):
    """Some of a toolbox's tools, as a request names them."""

    tools: list[tuple[str, str | None]]
    """Each tool's name, with its namespace if the request gives one."""
    namespaces: list[tuple[str, list[str]]]
    """Each namespace with the members that are meant. An empty list means them all."""
