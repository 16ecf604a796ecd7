"""What the APIs refuse and how they answer, whoever decides what the model says.

`ScriptedServer` and the stand-in of `verify` are both built on it. Each API has a module beside
this one, which lists a request's `problems` and writes a reply.
"""

from __future__ import annotations

from typing import Literal, NamedTuple

from .._wire.reply import Json
from . import _anthropic, _chat, _checks, _responses
from ._script import Reply

Api = Literal["chat", "responses", "anthropic"]

MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
"""What reading a request of the wrong shape raises."""


class Refusal(NamedTuple):
    """The HTTP status and the reasons with which an API turns a request down."""

    status: int
    problems: list[str]

    @property
    def message(self) -> str:
        return f"Invalid request: {'; '.join(self.problems)}."


def refuse_malformed(error: Exception) -> Refusal:
    """Return the refusal of a request that could not even be read."""
    return Refusal(400, [f"it is malformed ({error!r})"])


class Service:
    """Remembers what it has sent, since that decides what it takes back."""

    def __init__(self, check_formats: bool) -> None:
        self._check_formats = check_formats
        self._past = _responses.Past()

    def refusal(self, api: Api, body: Json) -> Refusal | None:
        """Return why the API would refuse this request, whichever model it names."""
        try:
            missing = _responses.find_missing_reasoning(body) if api == "responses" else None
            if missing:
                return Refusal(404, [f"{missing} was not stored. Send its encrypted_content"])
            if api == "chat":
                problems = list(_chat.problems(body, self._past.issued))
            elif api == "anthropic":
                problems = list(_anthropic.problems(body))
            else:
                problems = list(_responses.problems(body, self._past))
            if self._check_formats:
                problems += _checks.format_problems(body)
        except MALFORMED as error:
            return refuse_malformed(error)
        return Refusal(400, problems) if problems else None

    def answer(self, api: Api, body: Json, reply: Reply, number: int) -> Json | list[Json]:
        """Write a reply as the API sends it. `number` goes into its ids."""
        self._past.issued.update(call.id for call in reply.calls if call.id)
        if api == "chat":
            return _chat.write_reply(body, reply, number)
        if api == "anthropic":
            return _anthropic.write_reply(body, reply, number)
        response = _responses.write_response(body, reply, number)
        self._past.add(body, response)
        return _responses.write_events(response, reply) if body.get("stream") else response
