"""A conversation as labelled lines, and a short diff of two such lists.

  user: Is it clear in Oslo?
  call: get_weather({"city": "Oslo"})
- result: It is clear.
+ result: Error: outcome unknown.
"""

from __future__ import annotations

import difflib
import json
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from .conversation import Conversation, Message, same_json

_DIFF_LINES = 8
_WIDTH = 120
_LEAD = 30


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
