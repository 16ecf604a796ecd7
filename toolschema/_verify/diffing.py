"""Diff two conversations or two outputs by lines, apart from what varies by itself.

  user: Is it clear in Oslo?
  call: get_weather({"city": "Oslo"})
- result: It is clear.
+ result: Error: outcome unknown.
"""

from __future__ import annotations

import difflib
import json
import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, timezone
from enum import Enum, auto
from typing import Literal, NamedTuple

from .conversation import Conversation, Message, same_json

_DIFF_LINES = 8
_WIDTH = 120
_LEAD = 30
_MOST_LINES_TO_DIFF = 5000
_WORD = re.compile(r"[\w.:+-]+|.", re.DOTALL)
_DATES = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y",
    "%d-%m-%Y", "%m-%d-%Y", "%Y年%m月%d日", "%B %d, %Y", "%B %d %Y", "%b %d, %Y", "%b %d %Y",
    "%d %B %Y", "%d %b %Y", "%B %d", "%b %d", "%d %B", "%A", "%a",
)  # fmt: skip


class Line(NamedTuple):
    """One thing that a request tells the model, such as a turn or a definition."""

    label: str
    text: str


class Change(NamedTuple):
    sign: Literal["-", "+"]
    line: Line
    previous: Line | None
    """The line before those that differ here."""


def lines_of(request: Conversation) -> list[Line]:
    """Return all that is compared. Ids, the model and its settings are not among it."""
    lines = []
    for turn in request.history:
        if isinstance(turn, Message):
            lines.append(Line(f"{turn.role} {turn.name}".strip(), turn.text))
            continue
        if turn.preamble:
            lines.append(Line("assistant", turn.preamble))
        if turn.arguments is not None:
            lines.append(Line("call", f"{turn.name}({same_json(turn.arguments)})"))
        if turn.result is not None:
            lines.append(Line("result", turn.result))
    for tool in sorted(request.tools, key=lambda tool: tool.name):
        lines.append(Line(f"tool {tool.name}", tool.description))
        parameters = tool.parameters or {"type": "object", "properties": {}}
        lines.append(Line(f"parameters of {tool.name}", _as_json(parameters)))
        if tool.strict:
            lines.append(Line("strict", tool.name))
    if request.tools and (request.choice != "auto" or request.chosen):
        lines.append(Line("choice", " ".join([request.choice, *request.chosen])))
    if request.answer_format:
        lines.append(Line("format", _as_json(request.answer_format)))
    return lines


def _as_json(value: object) -> str:
    return json.dumps(value, sort_keys=True, ensure_ascii=False)


def changes_between(
    old: list[Line], new: list[Line], is_alike: Callable[[Line, Line], bool]
) -> list[Change]:
    changes = []
    for previous, removed, added in _blocks(old, new):
        if len(removed) == len(added):
            pairs = [pair for pair in zip(removed, added, strict=True) if not is_alike(*pair)]
            removed, added = [was for was, _ in pairs], [now for _, now in pairs]
        changes += [Change("-", line, previous) for line in removed]
        changes += [Change("+", line, previous) for line in added]
    return changes


def _blocks(
    old: list[Line], new: list[Line]
) -> Iterator[tuple[Line | None, list[Line], list[Line]]]:
    """Yield each stretch that differs: the line before it, its old lines and its new ones."""
    previous = [None, *new]
    if [line.label for line in old] == [line.label for line in new]:
        for place, (was, now) in enumerate(zip(old, new, strict=True)):
            if was != now:
                yield previous[place], [was], [now]
        return
    matcher = difflib.SequenceMatcher(None, old, new)
    for tag, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        if tag != "equal":
            yield previous[new_start], old[old_start:old_end], new[new_start:new_end]


def diff_output(before: str, after: str, is_alike: Callable[[Line, Line], bool]) -> list[str]:
    old = [Line("", text) for text in before.splitlines()]
    new = [Line("", text) for text in after.splitlines()]
    start = _count_alike(old, new, is_alike)
    old, new = old[start:], new[start:]
    end = _count_alike(old[::-1], new[::-1], is_alike)
    old, new = old[: len(old) - end], new[: len(new) - end]
    # The time that difflib takes grows with the square of the lines.
    if len(old) != len(new) and min(len(old), len(new)) > _MOST_LINES_TO_DIFF:
        first = [Change("-", old[0], None), Change("+", new[0], None)]
        return [f"first at line {start + 1}:", *short_diff(first)]
    return short_diff(changes_between(old, new, is_alike))


def _count_alike(old: list[Line], new: list[Line], is_alike: Callable[[Line, Line], bool]) -> int:
    """Return how many lines are alike, up to the first two that are not."""
    for count, (was, now) in enumerate(zip(old, new, strict=False)):
        if was != now and not is_alike(was, now):
            return count
    return min(len(old), len(new))


def short_diff(changes: list[Change]) -> list[str]:
    rows: list[tuple[str, Line]] = []
    for sign, line, previous in changes[:_DIFF_LINES]:
        # A result means little without its call.
        is_shown = any(previous == earlier for _, earlier in rows)
        if line.label == "result" and previous and previous.label == "call" and not is_shown:
            rows.append((" ", previous))
        rows.append((sign, line))
    shown = []
    for mark, line in rows:
        rivals = [each.text for _, each in rows if each.label == line.label and each != line]
        label = f"{line.label}: " if line.label else ""
        shown.append(f"{mark} {label}{_excerpt(line.text, rivals)}")
    if len(changes) > _DIFF_LINES:
        shown.append(f"and {len(changes) - _DIFF_LINES} more lines")
    return shown


def _excerpt(text: str, rivals: list[str]) -> str:
    """Cut a long text down to where it parts from the rival that is most like it."""
    shared = max((_common_start(text, rival) for rival in rivals), default=0)
    start = shared - _LEAD if shared > _WIDTH - _LEAD else 0
    opening = "..." if start else ""
    closing = "..." if start + _WIDTH < len(text) else ""
    return opening + text[start : start + _WIDTH] + closing


def _common_start(one: str, other: str) -> int:
    differing = (place for place, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


# Text that varies by itself, such as a time or a random id


class _Wildcard(Enum):
    ONE_WORD = auto()
    ANY_TEXT = auto()


def clock_pattern(runs: list[tuple[datetime, datetime]]) -> re.Pattern[str]:
    """Match the present time as runs may have written it. Each is given as its start and end.

    That changes too slowly for another run to show that it varies. Any other date or time is
    data, and is not matched.
    """
    local = []
    for started, ended in runs:
        seconds = range(int((ended - started).total_seconds()) + 2)
        local += [started + timedelta(seconds=second) for second in seconds]
    moments = local + [moment.astimezone(timezone.utc) for moment in local]
    dates = set()
    for day in {moment.date() for moment in moments}:
        for form in _DATES:
            written = re.escape(day.strftime(form))
            dates.add(re.sub(r"(?<!\d)0", "[0 ]?", written))  # the day may lack its zero
    minutes = "|".join({f"{moment.minute:02}" for moment in moments})
    stamps = "|".join({str(int(moment.timestamp())) for moment in local})
    clock = rf"\d\d?:(?:{minutes})(?::\d\d(?:\.\d+)?)?(?: ?[AP]M)?"  # at any hour, for any zone
    choices = [*sorted(dates, key=len, reverse=True), clock, rf"(?:{stamps})[\d.]*"]
    return re.compile(rf"(?<!\d)(?:{'|'.join(choices)})(?![\da-z])")


def fits(old: str, new: str, reruns: list[str]) -> bool:
    """Whether `old` differs from `new` only where reruns of the new program differ too.

    With `new` as "Order 17 is late" and `reruns` as ["Order 52 is late"], "Order 8 is late" fits.
    "Order 8 of 9 is late" does not, since one word varied and the length never did.
    """
    if not reruns:
        return old == new
    old_words = _WORD.findall(old)
    reached = {0}  # how many of the old words the pattern so far may stand for
    for piece in _pattern(new, reruns):
        if piece is _Wildcard.ANY_TEXT:
            reached = set(range(min(reached), len(old_words) + 1))
        else:
            inside = [count for count in reached if count < len(old_words)]
            reached = {n + 1 for n in inside if piece in (_Wildcard.ONE_WORD, old_words[n])}
        if not reached:
            return False
    return len(old_words) in reached


def _pattern(text: str, reruns: list[str]) -> list[str | _Wildcard]:
    """Return the words of a text, with wildcards where a rerun has other words."""
    words = _WORD.findall(text)
    replaced: set[int] = set()
    resized: set[int] = set()
    inserted_before: set[int] = set()
    for rerun in reruns:
        matcher = difflib.SequenceMatcher(None, words, _WORD.findall(rerun))
        for tag, start, end, other_start, other_end in matcher.get_opcodes():
            if tag == "insert":
                inserted_before.add(start)
            elif end - start != other_end - other_start:
                resized.update(range(start, end))
            elif tag == "replace":
                replaced.update(range(start, end))

    pattern: list[str | _Wildcard] = []
    for place, word in enumerate(words):
        if place in inserted_before or place in resized:
            pattern.append(_Wildcard.ANY_TEXT)
        if place not in resized:
            pattern.append(_Wildcard.ONE_WORD if place in replaced else word)
    if len(words) in inserted_before:
        pattern.append(_Wildcard.ANY_TEXT)
    return pattern
