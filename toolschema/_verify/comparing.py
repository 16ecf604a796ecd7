"""Compare a run with a saved one, apart from what a migration is meant to change."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .conversation import NULL, Call, Conversation, Message, Turn, same_json
from .diffing import (
    Change,
    Line,
    changes_between,
    clock_pattern,
    diff_output,
    fits,
    lines_of,
    short_diff,
)
from .report import Finding
from .runs import Run
from .saved import Recording, recording_of
from .scenarios import Scenario

_Made = set[tuple[str, str]]
"""The name and the arguments of each call that the stand-in made."""

_RERUNS = 2
_REMEDY = (
    "If an edit caused this and it is not meant, undo it. If stored data did, reset that before "
    "each run, and save again from the old code. Otherwise save the runs again."
)


class Comparer:
    """`rerun` runs a scenario again with another seed, to see what varies by itself."""

    def __init__(self, rerun: Callable[[Scenario, int], Run]) -> None:
        self._rerun = rerun
        self._confirmed: list[list[str]] = []
        """The diffs that reruns did not explain. Another scenario with one needs no reruns."""

    def difference(self, before: Recording, run: Run) -> Finding | None:
        """Return the first difference in the requests, or else in the ending.

        It is only a note if reruns show that the program varies there by itself.
        """
        after = recording_of(run)
        calls = [call for exchange in run.exchanges for call in exchange.calls]
        made = {(call.name, same_json(call.arguments)) for call in calls}
        first = _difference(before, after, [], made)
        if first is None or first.detail in self._confirmed:
            return first

        reruns: list[Recording] = []
        for seed in range(1, _RERUNS + 1):
            reruns.append(recording_of(self._rerun(run.scenario, seed)))
            remaining = _difference_despite_reruns(before, after, reruns, made)
            if remaining is None:
                message = "This differs from the saved run, but also from one run to the next."
                remedy = "No fix is needed if it is a value such as an id, or a stored history."
                return replace(
                    first, severity="note", code="varies", message=message, remedy=remedy
                )
        assert remaining
        if remaining.code == "unsteady":
            remaining.detail = first.detail
        else:
            self._confirmed.append(remaining.detail)
        return remaining


def output_difference(before: Recording, after: Recording) -> Finding | None:
    if "runaway" in (before.ending, after.ending):  # its output ends wherever it was stopped
        return None
    detail = diff_output(before.output, after.output, _likeness(before, after, {}))
    if not detail:
        return None
    message = "The program's output is not what it was in the saved run."
    remedy = "See that it is harmless. A migration may change how a reply looks when printed."
    return Finding("note", "output", message, remedy, detail=detail)


def _difference_despite_reruns(
    before: Recording, after: Recording, reruns: list[Recording], made: _Made
) -> Finding | None:
    if any(_shape(rerun) != _shape(after) for rerun in reruns):
        # As with a stored history, which grows with each run.
        before, after, *reruns = map(_last_questions, [before, after, *reruns])
    if all(_shape(rerun) == _shape(after) for rerun in reruns):
        return _difference(before, after, reruns, made)

    # The runs cannot be laid side by side, but a difference that each of them has is real.
    first, *others = [_difference(before, each, [], made) for each in (after, *reruns)]
    if first and all(other and other.detail == first.detail for other in others):
        return first
    return Finding(
        "warning",
        "unsteady",
        "The program's requests differ from one run to the next, so they were not compared.",
        "Give each run the same start, with a command that first resets what is stored.",
    )


def _difference(
    before: Recording, after: Recording, reruns: list[Recording], made: _Made
) -> Finding | None:
    """`reruns` are further runs of the new program, with as many requests and lines."""
    is_alike = _likeness(before, after, _variants(after, reruns))
    unmatched = list(before.requests)
    for number, new in enumerate(after.requests[: len(unmatched)], 1):
        if changes := _take_match(unmatched, new, made, is_alike):
            message = "The model is not told what it was told in the saved run."
            cause, detail = _subject(changes[0]), short_diff(changes)
            return Finding("failure", "changed", message, _REMEDY, cause, number, detail=detail)

    is_as_long = len(before.requests) == len(after.requests)
    if before.ending == after.ending and (is_as_long or after.ending == "runaway"):
        return None
    old_end, new_end = (f"{r.ending} after request {len(r.requests)}" for r in (before, after))
    message = "The run does not end as the saved one did."
    detail = [f"- {old_end}", f"+ {new_end}"]
    return Finding("failure", "changed-ending", message, _REMEDY, detail=detail)


def _subject(change: Change) -> str:
    """Say what has changed, such as "result get_weather". Each tool's change is its own cause."""
    line = change.line
    call = change.previous if line.label == "result" else line
    if call and call.label == "call":
        return f"{line.label} {call.text.partition('(')[0]}"
    return line.label


def _take_match(
    unmatched: list[Conversation],
    new: Conversation,
    made: _Made,
    is_alike: Callable[[Line, Line], bool],
) -> list[Change]:
    """Remove the old request that says the same, or return the changes from the nearest one.

    That is usually the first, but the requests of threads and tasks come in any order.
    """
    attempts = []
    for old in unmatched:
        was, now = _undo_expected_changes(old, new, made)
        changes = changes_between(lines_of(was), lines_of(now), is_alike)
        if not changes:
            unmatched.remove(old)
            return []
        attempts.append(changes)
    return min(attempts, key=len)


def _likeness(
    before: Recording, after: Recording, variants: dict[Line, list[str]]
) -> Callable[[Line, Line], bool]:
    """Return a test of whether two lines differ only in what varies by itself."""
    either_clock = clock_pattern([(before.started, before.ended), (after.started, after.ended)])

    def without_clock(text: str) -> str:
        # Both clocks, or "Open on Monday" would be masked only in the run that was on a Monday.
        return either_clock.sub("<now>", text)

    def is_alike(was: Line, now: Line) -> bool:
        if was.label != now.label:
            return False
        texts = [was.text, now.text, *variants.get(now, [])]
        old, new, *reruns = texts
        if fits(old, new, reruns):
            return True
        old, new, *reruns = map(without_clock, texts)
        return fits(old, new, reruns)

    return is_alike


def _variants(after: Recording, reruns: list[Recording]) -> dict[Line, list[str]]:
    """Return what each line that varies has been in the further runs."""
    variants: dict[Line, list[str]] = {}
    for other in reruns:
        unmatched = list(map(lines_of, other.requests))
        for lines in map(lines_of, after.requests):
            of_its_size = [each for each in unmatched if len(each) == len(lines)]
            twin = max(of_its_size, key=lambda each: len(set(each) & set(lines)))
            unmatched.remove(twin)
            for line, variant in zip(lines, twin, strict=True):
                if variant != line:
                    variants.setdefault(line, []).append(variant.text)
    return variants


def _shape(recording: Recording) -> object:
    sizes = sorted(len(lines_of(request)) for request in recording.requests)
    return sizes, recording.ending


def _last_questions(recording: Recording) -> Recording:
    """Keep of each history the user's last message, what follows it, and the system's last."""
    requests = []
    for request in recording.requests:
        roles = [turn.role if isinstance(turn, Message) else "" for turn in request.history]
        start = max((place for place, role in enumerate(roles) if role == "user"), default=0)
        earlier = zip(roles[:start], request.history, strict=False)
        prompts = [turn for role, turn in earlier if role == "system"]
        requests.append(replace(request, history=[*prompts[-1:], *request.history[start:]]))
    return replace(recording, requests=requests)


def _undo_expected_changes(
    old: Conversation, new: Conversation, made: _Made
) -> tuple[Conversation, Conversation]:
    """Undo what a move to `tools`, or to another API, has to change in a history."""
    old_history = _part_false_pairs(old.history, new.history, made)
    new_history = list(new.history)
    # A call that got no result may be dropped, or be answered as "outcome unknown".
    for call in [turn for turn in old_history if isinstance(turn, Call) and not turn.is_answered]:
        old_history.remove(call)
        twin = next((turn for turn in new_history if _is_unanswered_twin(turn, call)), None)
        if twin:
            new_history.remove(twin)

    for place, (was, now) in enumerate(zip(old_history, new_history, strict=False)):
        if isinstance(was, Call) and isinstance(now, Call):
            if was.result == NULL and now.result in ("", "null", "None"):
                old_history[place] = was = replace(was, result=now.result)
            # A result with no call gets the model's call, or from the bridge one with no arguments.
            added = now.name, same_json(now.arguments or "{}")
            if was.arguments is None and (added in made or added == (was.name, "{}")):
                old_history[place] = replace(now, result=was.result)
        elif isinstance(was, Message) and isinstance(now, Message) and old.api != new.api:
            old_history[place] = replace(was, name=now.name)  # Responses has no speakers' names
    return replace(old, history=old_history), replace(new, history=new_history)


def _part_false_pairs(old: list[Turn], new: list[Turn], made: _Made) -> list[Turn]:
    """Take a legacy result away from the call before it, if it was another call's.

        call: get_weather(...)    result, under the name get_tide: 09:10

    Either the name is a slip, or get_weather got no result and the call to get_tide was never
    added. It is the second if the model called get_tide, and the new history says so too.
    """
    called = {name for name, _ in made}
    new_names = iter([turn.name for turn in new if isinstance(turn, Call) and turn.is_answered])
    parted: list[Turn] = []
    for turn in old:
        if isinstance(turn, Call) and turn.is_answered:
            name = next(new_names, None)
            if name == turn.result_name and name in called:
                parted += [replace(turn, result=None), Call(name, None, turn.result)]
                continue
        parted.append(turn)
    return parted


def _is_unanswered_twin(turn: Turn, call: Call) -> bool:
    return isinstance(turn, Call) and not turn.is_answered and turn.name == call.name
