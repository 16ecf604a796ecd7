"""Each API's JSON: tool definitions going out, calls coming in, and results going back.

The module or folder for one API is called a dialect. `Dialect` lists what it must provide, and
no dialect imports another. The modules beside them hold what they share.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Protocol, get_args

from . import anthropic, chat, realtime, responses
from .mending import Ids
from .reply import Json, ModelReply, PartialCall, Request

if TYPE_CHECKING:
    from .._define.tool import Selection, Tool


Api = Literal["chat", "responses", "anthropic", "realtime"]
LoopApi = Literal["chat", "responses"]
"""The APIs that `run` can speak."""


class Dialect(Protocol):
    """What `schemas` and `dispatch` need of an API. The API's module has these members."""

    TITLE: str

    def definitions(self, tools: Sequence[Tool]) -> list[Json]:
        """Return a request's `tools`, or raise `DefinitionError`."""

    def choice(self, tool: Tool) -> Json:
        """Return the `tool_choice` that forces a tool."""

    def recognise(self, data: Any) -> Json | None:
        """Return a whole reply as plain JSON, or None if it is not this API's.

        What this returns may be stored and passed in again, so it must recognise that too.
        """

    def assembler_for(self, event: Any) -> Assembler | None:
        """Return an assembler, if this event belongs to a stream of this API."""

    def read(self, body: Json, ids: Ids) -> ModelReply:
        """Find the calls in what `recognise` returned."""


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

    def unanswered_ids(self, history: Sequence[Any]) -> list[str]:
        """Return the ids of the calls for which the API would refuse this history."""


class Assembler(Protocol):
    """Puts the events of one stream together into a whole reply."""

    def add(self, event: Any) -> str | None:
        """Take an event, and return the text for the user that it holds."""

    def calls(self) -> list[PartialCall]:
        """Return the calls that have begun, for display."""

    def absorb_error(self, error: Exception, source: Any) -> bool:
        """Take note of an exception that only says how the reply ended, or return False."""

    def assemble(self) -> Json:
        """Return the reply in a form that `recognise` takes."""


LOOP_DIALECTS: dict[str, LoopDialect] = {"chat": chat, "responses": responses}
# In the order of recognition: a Realtime response would pass for one of the Responses API.
DIALECTS: dict[str, Dialect] = {
    "chat": chat,
    "realtime": realtime,
    "responses": responses,
    "anthropic": anthropic,
}


def dialect(api: str) -> Dialect:
    """Return the dialect that a user's `api=` names."""
    _check_api(api, get_args(Api))
    return DIALECTS[api]


def loop_dialect(api: str) -> LoopDialect:
    """Return the dialect that `api=` names, which must be one that `run` can speak."""
    if api in DIALECTS and api not in LOOP_DIALECTS:
        raise ValueError(
            f"api must be {' or '.join(map(repr, LOOP_DIALECTS))} here, not {api!r}. "
            "For that API, use schemas and dispatch in a loop of your own."
        )
    _check_api(api, get_args(LoopApi))
    return LOOP_DIALECTS[api]


def _check_api(api: str, names: Sequence[str]) -> None:
    if api not in names:
        raise ValueError(f"api must be {' or '.join(map(repr, names))}, not {api!r}.")
