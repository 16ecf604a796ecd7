"""Warn when saved or compared runs lack a tool's result, so that a pass says nothing of it.

    call: high_tide({"harbour": "example"})    KeyError: 'example'

A program that crashes there before and after a migration has told the model the same both times.
"""

from __future__ import annotations

import shlex

from .conversation import Call, Message
from .report import Finding
from .runs import Program, Run, offered_tools
from .stand_in import Exchange


def missing_results(
    runs: list[Run], program: Program, compared: list[str] | None, *, ran_all: bool
) -> list[Finding]:
    """`compared` is None for runs that are only saved. `ran_all` is false under `--scenario`."""
    offered = offered_tools(runs)
    allowed = list(filter(program.permission.covers, offered))
    verb = "saved" if compared is None else "compared"
    if offered and not (program.permission.calls or program.permission.call_all):
        message = f"No tool was allowed to run, so no tool result was {verb}."
        remedy = (
            f"Allow each tool that is safe to run, with real arguments: {_flags_for(offered)}. "
            "Then save again from the old code."
        )
        return [Finding("warning", "no-result", message, remedy, scenarios=[runs[0].scenario.name])]

    # What answers a faulty call is an error, and not the tool's own result.
    sound = [run for run in runs if not run.scenario.fault]
    answered: set[str] = set()
    for run in sound:
        if compared is None or run.scenario.name in compared:
            answered |= _answered_tools(run, program.stdin.splitlines())
    lacking = [name for name in allowed if name not in answered]
    if not ran_all:
        lacking = [name for name in lacking if any(name in _called_tools(run) for run in sound)]
    if not lacking:
        return []

    message = f"No result of {' or '.join(lacking)} was {verb}."
    if not answered:
        message = f"No tool result was {verb}, for {' or '.join(lacking)}."
    message += " So a comparison can pass although the code that sends one is broken."
    remedy = (
        f"Give real arguments, with which the tool works: {_flags_for(lacking)}. Then save again "
        "from the old code. If the program never sends this result, check its output yourself."
    )
    calling = [run for run in sound if _called_tools(run).intersection(lacking)]
    scenarios = [run.scenario.name for run in calling or runs[:1]]
    return [Finding("warning", "no-result", message, remedy, scenarios=scenarios)]


def _flags_for(names: list[str]) -> str:
    return " ".join("--call " + shlex.quote(f"{name}={{...}}") for name in names)


def _called_tools(run: Run) -> set[str]:
    return {call.name for exchange in run.exchanges for call in exchange.calls}


def _answered_tools(run: Run, typed: list[str]) -> set[str]:
    """Return the tools whose result some later request holds."""
    answered = set()
    for place, exchange in enumerate(run.exchanges):
        for later in run.exchanges[place + 1 :] if exchange.calls else ():
            answered |= _answered_by(later, exchange, typed)
    return answered


def _answered_by(later: Exchange, exchange: Exchange, typed: list[str]) -> set[str]:
    if not (later.conversation and exchange.conversation):
        return set()
    called = {call.name for call in exchange.calls}
    earlier = exchange.conversation.history  # which may have examples of calls
    added = [turn for turn in later.conversation.history if turn not in earlier]
    results = [turn for turn in added if isinstance(turn, Call) and turn.is_answered]
    if len(called) == 1 and any(turn.arguments is None for turn in results):
        return called  # a legacy result with no call may have any name
    if results:
        return called.intersection(turn.name for turn in results)

    # Some programs pass a result on as an ordinary message, in the next round.
    if not (later.situation and exchange.situation):
        return set()
    is_next_round = later.situation.round > exchange.situation.round
    last = added[-1] if added else None
    if is_next_round and isinstance(last, Message) and last.text not in typed:
        return called
    return set()
