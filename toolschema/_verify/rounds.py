"""Count the rounds of calls that a question has had, which decides when the stand-in answers it.

Most requests show that by their results:

    user: Is it clear?   call: get_weather(...)   result: Yes.         one round

Some programs pass a result on as an ordinary message, which looks like a new question:

    user: Is it clear?   user: The function said: Yes.

So a request also counts as the next round of an earlier one that it extends: the stand-in answered
("Is it clear?",) with a call, so ("Is it clear?", "The function said: Yes.") has had one.
Neither way depends on the order in which separate conversations arrive, so threads and tasks get
steady answers.
"""

from __future__ import annotations

from typing import NamedTuple

from .conversation import PREAMBLE, Call, Conversation, Message


class _Count(NamedTuple):
    rounds: int = 0
    forced: int = 0


class Rounds:
    """With `count_repeats`, a request that is sent again also counts as the next round."""

    def __init__(self, count_repeats: bool) -> None:
        self._count_repeats = count_repeats
        self._after: dict[tuple[str, ...], _Count] = {}  # by `_said`

    def count(self, request: Conversation) -> int:
        """Forced calls do not count against a request in which the model is free to choose."""
        rounds, forced = self._before(request)
        return rounds if request.choice == "forced" else rounds - forced

    def note_reply(self, request: Conversation, has_calls: bool) -> None:
        rounds, forced = self._before(request)
        after = _Count(rounds + 1, forced + (request.choice == "forced"))
        self._after[_said(request)] = after if has_calls else _Count()

    def _before(self, request: Conversation) -> _Count:
        results = 0
        for turn in request.history:
            if isinstance(turn, Call):
                results += turn.is_answered
            elif turn.role == "user":
                results = 0
        said = _said(request)
        # A history that is cut to its last turns can be the same after each result.
        ends_in_result = any(isinstance(t, Call) and t.is_answered for t in request.history[-1:])
        longest = len(said) if self._count_repeats or ends_in_result else len(said) - 1
        for length in range(longest, -1, -1):
            if earlier := self._after.get(said[:length]):
                return earlier._replace(rounds=max(results, earlier.rounds))
        return _Count(results)


def _said(request: Conversation) -> tuple[str, ...]:
    """Return the messages and answered calls, without what a program may change or drop."""
    said = []
    for turn in request.history:
        if isinstance(turn, Message) and turn.role != "system" and turn.text not in ("", PREAMBLE):
            said.append(turn.text)
        elif isinstance(turn, Call) and turn.is_answered:
            said.append(turn.name)
    return tuple(said)
