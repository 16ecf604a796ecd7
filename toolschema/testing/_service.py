"""What the APIs refuse and how they answer, whoever decides what the model says."""

from __future__ import annotations

from typing import Literal, NamedTuple

from .._wire.reply import Json
from . import _anthropic, _chat, _checks, _responses
from ._script import Reply

Api = Literal["chat", "responses", "anthropic"]

MALFORMED = (AttributeError, LookupError, TypeError, ValueError)
"""What reading a request of the wrong shape raises."""


class Refusal(NamedTuple):
    status: int
    problems: list[str]

    @property
    def message(self) -> str:
        return f"Invalid request: {'; '.join(self.problems)}."


def malformed(error: Exception) -> Refusal:
    return Refusal(400, [f"it is malformed ({error!r})"])


class Service:
    """Remembers what it has sent, since that decides what it takes back."""

    def __init__(self, check_formats: bool) -> None:
        self._check_formats = check_formats
        self._past = _responses.Past()

    def refusal(self, api: Api, body: Json) -> Refusal | None:
        """Return why the API would refuse this request, whichever model it names."""
        try:
            if api == "responses" and (missing := _responses.missing_item(body)):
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
            return malformed(error)
        return Refusal(400, problems) if problems else None

    def answer(self, api: Api, body: Json, reply: Reply, number: int) -> Json | list[Json]:
        """Write a reply as the API sends it. `number` goes into its ids."""
        self._past.issued.update(call.id for call in reply.calls if call.id)
        if api == "chat":
            return _chat.completion(body, reply, number)
        if api == "anthropic":
            return _anthropic.message(body, reply, number)
        response = _responses.response(body, reply, number)
        self._past.add(body, response)
        return _responses.events(response, reply) if body.get("stream") else response
