"""What the stand-in model says in each scenario.

A scenario is a function that returns its own reply where a request allows it, and None elsewhere.
So the requests of earlier runs tell whether another scenario is worth a run.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

from ..testing import Reply, ScriptedCall
from .conversation import PREAMBLE, Call, Conversation, Message, Tool
from .samples import NoSample, sample


@dataclass(frozen=True)
class Permission:
    """The tools that the user lets the stand-in call."""

    calls: list[tuple[str, str | None]]
    """Each `--call`: a name, and its arguments as JSON if they were given."""
    call_all: bool = False
    unknown_name: bool = False
    """Whether an unknown name may be sent although it could fall through to any tool."""

    def covers(self, name: str) -> bool:
        return self.call_all or any(name == named for named, _ in self.calls)

    def allows_unknown_name(self, tools: list[Tool]) -> bool:
        """`if name == "look_up": ... else: delete()` would run a tool that was not named."""
        return self.unknown_name or all(self.covers(tool.name) for tool in tools)


class CannotAnswer(Exception):
    """The request demands a reply that the stand-in may not give, or cannot make up."""


class Candidate(NamedTuple):
    """A tool that may be called."""

    tool: Tool
    given: str | None

    def call(self, variant: int = 0) -> ScriptedCall:
        if self.tool.kind == "custom":
            text = json.loads(self.given) if self.given else "example"
            return ScriptedCall(self.tool.name, text if isinstance(text, str) else json.dumps(text))
        if self.given:
            return ScriptedCall(self.tool.name, self.given)
        return self._with(sample(self.tool.parameters or {"type": "object"}, variant=variant))

    def call_without_optional(self) -> ScriptedCall | None:
        """Return None if there is nothing to leave out."""
        schema, full = self.tool.parameters, self.call()
        if not schema:
            return None
        arguments, least = json.loads(full.arguments), sample(schema, leave_out=True)
        if not isinstance(arguments, dict):
            return None
        fewer = {key: value for key, value in arguments.items() if key in least}
        if self.tool.strict:  # every key must be there, and null stands for a missing one
            fewer |= {key: None for key in fewer if least[key] is None}
        return self._with(fewer) if fewer != arguments else None

    def _with(self, arguments: object) -> ScriptedCall:
        return ScriptedCall(self.tool.name, json.dumps(arguments, ensure_ascii=False))


@dataclass
class Situation:
    """A request, as far as the stand-in's reply depends on it."""

    conversation: Conversation
    permission: Permission
    round: int
    """How many replies with calls this question has had."""

    @cached_property
    def offered(self) -> list[Tool]:
        """The program's own tools that the request lets the model call."""
        asked = self.conversation
        own = [tool for tool in asked.tools if tool.kind in ("function", "custom")]
        if asked.choice == "none":
            return []
        return [tool for tool in own if not asked.chosen or tool.name in asked.chosen]

    @cached_property
    def candidates(self) -> list[Candidate]:
        """In the order of the `--call` flags, and then by name."""
        tools = {tool.name: tool for tool in self.offered}
        wanted = list(self.permission.calls)
        if self.permission.call_all:
            wanted += [(name, None) for name in sorted(tools.keys() - dict(wanted).keys())]
        named = [Candidate(tools[name], given) for name, given in wanted if name in tools]
        return [candidate for candidate in named if _has_arguments(candidate)]

    @property
    def can_open(self) -> bool:
        """Whether a first call can be made here."""
        return self.round == 0 and bool(self.candidates)

    @property
    def is_forced(self) -> bool:
        return self.conversation.choice == "forced"

    def nth_call(self, position: int) -> ScriptedCall:
        """Take the tools in turn. One that comes round again gets other arguments."""
        variant, index = divmod(position, len(self.candidates))
        try:
            return self.candidates[index].call(variant)
        except NoSample:
            return self.candidates[index].call()


def _has_arguments(candidate: Candidate) -> bool:
    try:
        candidate.call()
    except NoSample:
        return False
    return True


def _text(situation: Situation) -> Reply:
    if situation.conversation.choice in ("forced", "required") and situation.offered:
        return _demanded_call(situation)
    shape = situation.conversation.answer_format
    if shape.get("type") == "json_schema":
        try:
            return Reply(json.dumps(sample(shape.get("schema") or {"type": "object"})))
        except NoSample:
            raise CannotAnswer("no answer could be made up to fit its response format") from None
    questions = [
        t for t in situation.conversation.history if isinstance(t, Message) and t.role == "user"
    ]
    text = f"This is the stand-in's answer {len(questions)}."
    return Reply(json.dumps({"answer": text}) if shape.get("type") == "json_object" else text)


def _demanded_call(situation: Situation) -> Reply:
    callable_names = {candidate.tool.name for candidate in situation.candidates}
    others = [tool.name for tool in situation.offered if tool.name not in callable_names]
    # A loop that requires a call in every reply ends by one of its tools, perhaps one of these.
    if not situation.candidates or (others and situation.round > len(situation.candidates) + 1):
        raise CannotAnswer(f"it demands a call, and the stand-in may not call {', '.join(others)}")
    return Reply(calls=[situation.nth_call(situation.round)])


def _one_call(situation: Situation) -> Reply | None:
    return Reply(calls=[situation.nth_call(0)]) if situation.can_open else None


def _calls_to(names: list[str], situation: Situation) -> Reply | None:
    for candidate in situation.candidates:
        if names[situation.round : situation.round + 1] == [candidate.tool.name]:
            return Reply(calls=[candidate.call()])
    return None


def _two_calls(situation: Situation) -> Reply | None:
    if situation.can_open and situation.conversation.parallel and not situation.is_forced:
        return Reply(calls=[situation.nth_call(0), situation.nth_call(1)])
    return None


def _second_round(situation: Situation) -> Reply | None:
    return (
        Reply(calls=[situation.nth_call(1)])
        if situation.round == 1 and situation.candidates
        else None
    )


def _text_with_call(situation: Situation) -> Reply | None:
    return (
        Reply(PREAMBLE, [situation.nth_call(0)])
        if situation.can_open and not situation.is_forced
        else None
    )


def _optional_left_out(situation: Situation) -> Reply | None:
    for candidate in situation.candidates if situation.can_open else ():
        try:
            if call := candidate.call_without_optional():
                return Reply(calls=[call])
        except NoSample:
            continue
    return None


def _broken_json(situation: Situation) -> Reply | None:
    for candidate in situation.candidates if situation.can_open else ():
        if candidate.tool.kind == "function" and not candidate.tool.strict:
            return Reply(calls=[_cut(candidate.call())])
    return None


def _unknown_name(situation: Situation) -> Reply | None:
    is_safe = situation.permission.allows_unknown_name(situation.conversation.tools)
    if situation.can_open and not situation.is_forced and is_safe:
        return Reply(calls=[ScriptedCall("no_such_tool", situation.nth_call(0).arguments)])
    return None


def _cut_reply(situation: Situation) -> Reply | None:
    return (
        Reply(calls=[_cut(situation.nth_call(0))], finish_reason="length")
        if situation.can_open
        else None
    )


def _cut(call: ScriptedCall) -> ScriptedCall:
    return ScriptedCall(call.name, call.arguments[:-1])


class Scenario(NamedTuple):
    name: str
    play: Callable[[Situation], Reply | None]
    why_unplayed: str = "no request allowed it"
    """Why it was not played, if it was not although tools could be called."""
    fault: str = ""
    """What the model does wrong. A program that fails on that gets only a warning."""

    def reply(self, situation: Situation) -> Reply:
        return self.play(situation) or _one_call(situation) or _text(situation)


TEXT = Scenario("text", _text)
ONE_CALL = Scenario("one-call", _one_call)
UNKNOWN_NAME = Scenario(
    "unknown-name",
    _unknown_name,
    "every call is forced",
    "a call to a tool that does not exist",
)
SCENARIOS = [
    TEXT,
    ONE_CALL,
    Scenario("two-calls", _two_calls, "no request allows two calls in one reply"),
    Scenario("second-round", _second_round, "no request offered tools after a first result"),
    Scenario("text-with-call", _text_with_call, "every call is forced"),
    Scenario(
        "optional-left-out",
        _optional_left_out,
        "no call, as given or made up, has an optional argument",
    ),
    Scenario(
        "broken-json", _broken_json, "strict mode rules it out", "arguments that are not JSON"
    ),
    UNKNOWN_NAME,
    Scenario("cut-reply", _cut_reply, fault="a reply that is cut off in the middle of a call"),
]


def calls_to(names: list[str]) -> Scenario:
    """Call these tools, one in each round. A tool may be on offer only after a handoff."""
    why_unplayed = "no request offers those tools in that order"
    return Scenario(f"call:{','.join(names)}", partial(_calls_to, names), why_unplayed)


def scenario_named(name: str) -> Scenario | None:
    if name.startswith("call:"):
        return calls_to(name.removeprefix("call:").split(","))
    return next((scenario for scenario in SCENARIOS if scenario.name == name), None)


# How far a question has come


class _Count(NamedTuple):
    rounds: int = 0
    forced: int = 0


class Rounds:
    """Counts the rounds of calls that a question has had, which decides when it is answered.

    Most requests show that by their results:

        user: Is it clear?   call: get_weather(...)   result: Yes.         one round

    Some programs pass a result on as an ordinary message, which looks like a new question:

        user: Is it clear?   user: The function said: Yes.

    So a request also counts as the next round of an earlier one that it extends: the stand-in
    answered ("Is it clear?",) with a call, so ("Is it clear?", "The function said: Yes.") has had
    one. Neither way depends on the order in which separate conversations arrive, so threads and
    tasks get steady answers.

    With `count_repeats`, a request that is sent again also counts as the next round.
    """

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
