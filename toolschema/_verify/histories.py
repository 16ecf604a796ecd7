"""Hold the histories that a program sends against the calls that the stand-in really made.

The API accepts all of these histories, so nothing else shows that the model is being misled.
"""

from __future__ import annotations

from collections.abc import Iterator

from .._records import UNKNOWN_OUTCOME
from ..testing import ScriptedCall
from .conversation import Call, Turn, same_json
from .report import Finding, clipped
from .runs import Run
from .stand_in import Exchange

ONE_OF_TWO = "one of two"
"""The cause of a call that is dropped because its reply holds another."""


def history_findings(run: Run, is_complete: bool) -> Iterator[Finding]:
    """`is_complete` is false if the run broke off, so that results may be missing for that."""
    accepted = [each for each in run.exchanges if each.conversation and not each.refusal]
    yield from _false_calls(accepted, is_faulty=bool(run.scenario.fault))
    if is_complete and not run.scenario.fault:
        yield from _unanswered_calls(accepted)


def _history(exchange: Exchange) -> list[Turn]:
    return exchange.conversation.history if exchange.conversation else []


def _calls_in(history: list[Turn]) -> list[Call]:
    return [turn for turn in history if isinstance(turn, Call)]


def _is_same(call: Call, made: ScriptedCall) -> bool:
    return call.name == made.name and same_json(call.arguments or "") == same_json(made.arguments)


def _false_calls(exchanges: list[Exchange], is_faulty: bool) -> Iterator[Finding]:
    replies: list[list[ScriptedCall]] = []
    examples: set[tuple[str, str | None]] = set()
    for exchange in exchanges:
        for call in _calls_in(_history(exchange)):
            if not replies:  # it is part of the prompt, or of a stored history
                examples.add((call.name, call.arguments))
            elif (call.name, call.arguments) in examples or call.arguments is None:
                continue
            elif not is_faulty and not _was_made(call, replies):  # a faulty call must be mended
                yield _invented(call, replies[-1], exchange.number)
            if call.result == UNKNOWN_OUTCOME:
                yield Finding(
                    "warning",
                    "unknown-outcome",
                    f"The model is told that the outcome of its call to {call.name} is unknown.",
                    "`bridge` and `repair` say this of a call for which they find no result. Add "
                    "the result directly after its call, under the same name.",
                    request=exchange.number,
                )
        if exchange.calls:
            replies.append(exchange.calls)


def _was_made(call: Call, replies: list[list[ScriptedCall]]) -> bool:
    """A lone call needs no id to be known again: legacy calls have none, and streams lose it."""
    for reply in replies:
        if any(_is_same(call, made) and (len(reply) == 1 or call.id == made.id) for made in reply):
            return True
    return False


def _invented(call: Call, latest: list[ScriptedCall], number: int) -> Finding:
    def shown(name: str, arguments: str | None, call_id: str | None) -> str:
        return f"{name}({clipped(arguments or '')})" + (f" as {call_id}" if len(latest) > 1 else "")

    return Finding(
        "warning",
        "invented-call",
        f"The history has a call to {call.name} that the model never made.",
        "Add the assistant's turn as it came, once and before its results, and give each result "
        "its call's id or name.",
        request=number,
        detail=[
            *(f"the model called {shown(made.name, made.arguments, made.id)}" for made in latest),
            f"the history has  {shown(call.name, call.arguments, call.id)}",
        ],
    )


def _unanswered_calls(exchanges: list[Exchange]) -> Iterator[Finding]:
    for position, exchange in enumerate(exchanges):
        if exchange.conversation and exchange.conversation.choice in ("forced", "required"):
            continue  # such a call is often only a way to get JSON, or to end a loop
        unanswered = []
        for made in exchange.calls:
            later = exchanges[position + 1 :]
            if not any(_answers(each, made, _history(exchange), exchanges) for each in later):
                unanswered.append(made)
        if unanswered:
            yield _unanswered(unanswered, exchange)


def _answers(
    later: Exchange, made: ScriptedCall, earlier: list[Turn], exchanges: list[Exchange]
) -> bool:
    history = _history(later)
    if history[: len(earlier)] == earlier:
        history = history[len(earlier) :]
    for call in _calls_in(history):
        is_bare_result = call.arguments is None or call.arguments == "{}"  # the bridge adds {}
        is_for_it = call.id == made.id or _is_same(call, made) or is_bare_result
        if call.result_name and call.result_name == _last_called(exchanges, before=later):
            is_for_it = call.result_name == made.name  # and not for the call that it follows
        if is_for_it and call.is_answered:
            return True
    return False


def _last_called(exchanges: list[Exchange], before: Exchange) -> str | None:
    for exchange in reversed(exchanges):
        if exchange.calls and exchange.number < before.number:
            return exchange.calls[-1].name
    return None


def _unanswered(calls: list[ScriptedCall], exchange: Exchange) -> Finding:
    if len(calls) < len(exchange.calls):
        cause, which = ONE_OF_TWO, "was one of two in its reply, and "
        remedy = "Answer every call in a reply, or send parallel_tool_calls=False."
    elif exchange.situation and exchange.situation.round > 0:
        cause, which = "follow-up", "came in the reply to a result, and "
        remedy = "Loop until a reply has no calls, or offer no tools in the last request."
    else:
        cause, which = "any call", ""
        remedy = "Send its result to the model, unless the program is meant to stop at the call."
    message = f"A call to {calls[0].name} {which}never got a result."
    return Finding("warning", "unanswered-call", message, remedy, cause, exchange.number)
