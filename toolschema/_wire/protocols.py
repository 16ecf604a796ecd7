"""What a module or folder provides to support an API."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from .mending import Ids
from .reply import Json, PartialCall, Reply, Request

if TYPE_CHECKING:
    from .._define.tool import Tool


class Assembler(Protocol):
    """Gathers one stream's events."""

    def add(self, event: Any) -> str | None:
        """Take an event, and return its text."""

    def calls(self) -> list[PartialCall]:
        """Return the calls that have begun, for display."""

    def absorb(self, error: Exception, source: Any) -> bool:
        """Return whether an exception from the stream only says how the reply ended."""

    def whole(self) -> Json:
        """Return the reply in a form that `recognise` takes."""


class Dialect(Protocol):
    TITLE: str

    def definitions(self, tools: Sequence[Tool]) -> list[Json]:
        """Return a request's `tools`, or raise `DefinitionError`."""

    def choice(self, tool: Tool) -> Json:
        """Return the `tool_choice` that forces a tool."""

    def recognise(self, data: Any) -> Json | None:
        """Return a whole reply of this API as plain JSON, which it must recognise again."""

    def assembler(self, event: Any) -> Assembler | None:
        """Return an assembler, if this event belongs to a stream of this API."""

    def read(self, body: Json, ids: Ids) -> Reply:
        """Find the calls in what `recognise` gave. The `Reply` says how to write their results."""


class LoopDialect(Dialect, Protocol):
    """What `run` needs as well."""

    def request(self, client: Any, request: Request) -> partial[Any]:
        """Return the client's method with its arguments, not yet called."""

    def allowed(self, options: Mapping[str, Any]) -> list[Json] | None:
        """Return the tools, each with a `name`, to which these options narrow the choice."""

    def offered(self, keywords: Mapping[str, Any]) -> list[Json]:
        """Return the tools, each with a `name`, that a request with these keywords defines."""

    def reasoning_in(self, data: Any, has_begun: bool) -> str:
        """Return the new reasoning in an event or a whole body, given whether any came before."""

    def final_text(self, reply: Reply) -> str:
        """Return the model's answer, without any preamble."""

    def user_message(self, text: str) -> Json:
        """Return a message that tells the model something."""

    def call_ids(self, history: Sequence[Any]) -> set[str]:
        """Return the ids in use."""

    def unanswered(self, history: Sequence[Any]) -> list[str]:
        """Return the ids of the calls for which the API would refuse this history."""
