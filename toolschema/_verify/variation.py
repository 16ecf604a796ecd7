"""Tell text that varies by itself, such as a time or a random id, from text that was changed."""

from __future__ import annotations

import difflib
import glob
import re
from datetime import datetime, timedelta, timezone
from fnmatch import fnmatchcase

_WORD = re.compile(r"[\w.:+-]+|.", re.DOTALL)
_DATES = (
    "%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%Y",
    "%d-%m-%Y", "%m-%d-%Y", "%Y年%m月%d日", "%B %d, %Y", "%B %d %Y", "%b %d, %Y", "%b %d %Y",
    "%d %B %Y", "%d %b %Y", "%B %d", "%b %d", "%d %B", "%A", "%a",
)  # fmt: skip


def clock_pattern(started: datetime, ended: datetime) -> re.Pattern[str]:
    """Match the ways in which a run may have written the date or the time at which it ran.

    These change too slowly for another run to show that they vary. Any other date or time is
    data, and is not matched.
    """
    seconds = range(int((ended - started).total_seconds()) + 2)
    local = [started + timedelta(seconds=second) for second in seconds]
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


def fits(old: str, new: str, again: list[str]) -> bool:
    """Whether `old` differs from `new` only where other runs of the new program differ too.

    With `new` as "Order 17 is late" and `again` as ["Order 52 is late"], "Order 8 is late" fits.
    """
    if not again:
        return old == new
    words = _WORD.findall(new)
    pattern = [glob.escape(word) for word in words] + [""]
    for other in again:
        matcher = difflib.SequenceMatcher(None, words, _WORD.findall(other))
        for tag, start, end, _, _ in matcher.get_opcodes():
            if tag == "insert":
                pattern[start] = f"*{pattern[start]}"
            elif tag != "equal":
                pattern[start:end] = "*" * (end - start)
    return fnmatchcase(old, "".join(pattern))
