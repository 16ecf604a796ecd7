"""What a module or folder provides to support an API."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

from . import anthropic, chat, realtime, responses
from .mending import Ids
from .reply import Json, ModelReply, PartialCall, Request

if TYPE_CHECKING:
    from .._define.tool import Selection, Tool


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

    def read(self, body: Json, ids: Ids) -> ModelReply:
        """Find the calls in what `recognise` gave. The `Reply` says how to write their results."""


class LoopDialect(Dialect, Protocol):
    """What `run` needs as well."""

    def request(self, client: Any, request: Request) -> partial[Any]:
        """Return the client's method with its arguments, not yet called."""

    def allowed_tools(self, options: Mapping[str, Any]) -> Selection | None:
        """Return the tools to which these options narrow the choice."""

    def offered_tools(self, keywords: Mapping[str, Any]) -> Selection:
        """Return the tools that a request with these keywords defines."""

    def reasoning_in(self, data: Any, has_begun: bool) -> str:
        """Return the new reasoning in an event or a whole body, given whether any came before."""

    def final_text(self, reply: ModelReply) -> str:
        """Return the model's answer, without any preamble."""

    def user_message(self, text: str) -> Json:
        """Return a message that tells the model something."""

    def call_ids(self, history: Sequence[Any]) -> set[str]:
        """Return the ids in use."""

    def unanswered(self, history: Sequence[Any]) -> list[str]:
        """Return the ids of the calls for which the API would refuse this history."""


# Message shapes, one folder per API: definitions out, calls in, results out.

Api = Literal["chat", "responses", "anthropic", "realtime"]
LoopApi = Literal["chat", "responses"]

LOOP_DIALECTS: dict[str, LoopDialect] = {"chat": chat, "responses": responses}
# In the order of recognition: a Realtime response would pass for one of the Responses API.
DIALECTS: dict[str, Dialect] = {
    "chat": chat,
    "realtime": realtime,
    "responses": responses,
    "anthropic": anthropic,
}


def dialect(api: str) -> Dialect:
    return DIALECTS[_known(api, list(get_args(Api)))]


def loop_dialect(api: str) -> LoopDialect:
    if api in DIALECTS and api not in LOOP_DIALECTS:
        raise ValueError(
            f"api must be {' or '.join(map(repr, LOOP_DIALECTS))} here, not {api!r}. "
            "For that API, use schemas and dispatch in a loop of your own."
        )
    return LOOP_DIALECTS[_known(api, list(LOOP_DIALECTS))]


def _known(api: str, names: list[str]) -> str:
    if api not in names:
        raise ValueError(f"api must be {' or '.join(map(repr, names))}, not {api!r}.")
    return api
