"""The one record behind every kind of tool. It knows no API's rules."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from .._schema.nodes import Schema
from .layers import Confirm

Supplier = Literal["context", "call", "either"]
"""Where an injected value comes from. "either" is the context if it has one, else the call."""


@dataclass(frozen=True, slots=True)
class Guards:
    """What stands between valid arguments and the call."""

    confirm: Confirm
    timeout: float | None
    injected: Mapping[str, Supplier]


class FreeText(NamedTuple):
    """How a tool takes its one string where an API can send it without JSON."""

    key: str
    description: str
    syntax: str | None
    grammar: str

    def as_arguments(self, text: str) -> str:
        return json.dumps({self.key: text}, ensure_ascii=False)


class Group(NamedTuple):
    """A namespace."""

    name: str
    description: str
    defer: bool


@dataclass(frozen=True, eq=False)
class Tool:
    """It is cached, so it must not keep its callable alive: `parse` and `call` are given that."""

    name: str
    """Distinct among the tools offered with it, whatever their namespaces."""
    description: str
    schema: Schema
    """The arguments as the author means them. `natural_schema` lists its private keys."""
    definitions: dict[str, Schema]
    """The targets of the schema's references, by `$ref`."""
    strict: bool | None
    """Whether the author insists on, or declines, an API's constrained mode."""
    parse: Callable[[Any, str], Any]
    """(callable, the model's text) -> a dict of values, or a model. Raises `ToolError`."""
    call: Callable[[Any, Any], Any]
    """(callable, what `parse` gave, with the injected values) -> the tool's value."""
    is_async: bool
    guards: Guards
    label: str
    """Where its author will find it."""
    warnings: Sequence[str] = ()
    is_given: bool = False
    """Whether the author wrote the schema, which then goes out as it is."""
    free_text: FreeText | None = None
    group: Group | None = None
    name_in_group: str = ""
    given_name: str = ""
    """What its author calls it, if no API would take that and so `name` is an alias."""

    @property
    def name_in_calls(self) -> str:
        return self.given_name or self.name_in_group or self.name


class Selection(NamedTuple):
    """Some of a toolbox's tools, as a request names them."""

    tools: list[tuple[str, str | None]]
    """Each tool's name, with its namespace if the request gives one."""
    namespaces: list[tuple[str, list[str]]]
    """Each namespace with the members that are meant. An empty list means them all."""
