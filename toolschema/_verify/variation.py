"""Tell text that varies by itself, such as a time or a random id, from text that was changed."""

from __future__ import annotations

import difflib
import re
from datetime import datetime, timedelta, timezone
from enum import Enum, auto

_WORD = re.compile(r"[\w.:+-]+|.", re.DOTALL)
_DATES = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y",
    "%d-%m-%Y", "%m-%d-%Y", "%Y年%m月%d日", "%B %d, %Y", "%B %d %Y", "%b %d, %Y", "%b %d %Y",
    "%d %B %Y", "%d %b %Y", "%B %d", "%b %d", "%d %B", "%A", "%a",
)  # fmt: skip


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
