"""A migration's report, as text for a person and as JSON for a program."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from .terminal import inert_code, shown_path

if TYPE_CHECKING:
    from codemods.report import Finding, Location, Report, Step

K = TypeVar("K")

_PLACES_SHOWN = 3
# Their reasons name a key, a model, an endpoint or a package, which "N more" must not hide.
_EVERY_REASON_SHOWN = (
    "changed-key", "retired-special-model", "retired-endpoint", "sdk-pin", "new-sdk",
    "bridge-conflict",
)  # fmt: skip
_INSTALL = (
    "This project now depends on toolschema-openai. Add it to its requirements, and install it "
    "from a checkout, a wheel or a git URL: pip install path/to/checkout"
)


def as_text(report: Report, outcome: str, steps: list[Step], written: bool) -> str:
    """Routine notes come first, so that the outcome and the steps are what stays on the screen."""
    verb = "changed" if written else "would change"
    sections = [
        _routine_notes(report, steps),
        *_left_by_flow(report),
        _changed_files(report, written),
        [click.style(line, bold=True) for line in _summary(report, outcome, steps, verb)],
        _numbered_steps(report, steps),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _changed_files(report: Report, written: bool) -> list[str]:
    lines = []
    for change in report.changes:
        if change.before is None:
            verb = "added" if written else "would add"
        else:
            verb = "changed" if written else "would change"
        lines.append(f"{verb} {inert_code(shown_path(change.path))}")
    return lines


def _routine_notes(report: Report, steps: list[Step]) -> list[str]:
    in_steps = {finding for step in steps for finding in step.findings}
    notes = [note for note in report.notes if note not in in_steps]
    lines = []
    for code, alike in _group_by(notes, lambda finding: finding.code).items():
        lines += _note_lines(alike)
        lines.append(f"    {report.remedies[code]}")
    return lines


def _left_by_flow(report: Report) -> list[list[str]]:
    sections = []
    by_flow = _group_by(report.left, lambda finding: finding.flow)
    for flow in sorted(by_flow, key=lambda flow: flow is None):
        heading = f"Left: the flow that starts at {_place(flow)}" if flow else "Outside any flow:"
        lines = [click.style(heading, bold=True)]
        for alike in _group_by(by_flow[flow], lambda finding: finding.code).values():
            lines += _finding_lines(alike, "red")
        sections.append(lines)
    return sections


def _summary(report: Report, outcome: str, steps: list[Step], verb: str) -> list[str]:
    counts = f"{len(report.changes)} of {report.files} files {verb}."
    flows = [f"{count} {fate}" for fate, count in report.flows.items() if count]
    if flows:
        counts += f" Flows: {', '.join(flows)}."
    elif not steps and not report.state.uses_old_sdk:
        counts += " No legacy use found."
    if outcome:
        return [counts, inert_code(outcome)]
    return [counts]


def _numbered_steps(report: Report, steps: list[Step]) -> list[str]:
    if not steps:
        return []
    left = set(report.left)
    lines = [click.style("To do:", bold=True)]
    for number, step in enumerate(steps, 1):
        lines.append(f"{number}. {inert_code(step.action)}")
        if step.findings and step.findings[0] in left:
            lines.append(f"   {_refer_to(step.findings)}")
        elif step.findings:
            for alike in _group_by(step.findings, lambda finding: finding.code).values():
                lines += [f"   {line}" for line in _finding_lines(alike, "yellow")]
    return lines


def _refer_to(findings: Sequence[Finding]) -> str:
    """What was left has been listed by flow, so its step gives only the places."""
    places = list(dict.fromkeys(_place(finding.location) for finding in findings))
    text = ", ".join(places[:_PLACES_SHOWN])
    if len(places) > _PLACES_SHOWN:
        text += f" and {len(places) - _PLACES_SHOWN} more"
    return f"See {click.style(findings[0].code, fg='red')} above, at {text}."


def _note_lines(alike: Sequence[Finding]) -> list[str]:
    """List the routine notes of one code: each reason once, with its count of further places."""
    groups = list(_group_by(alike, lambda finding: finding.reason).values())
    if alike[0].code not in _EVERY_REASON_SHOWN:
        groups = groups[:_PLACES_SHOWN]
    styled = click.style(f"note {alike[0].code}", fg="yellow")
    lines = []
    for first, *further in groups:
        line = f"{_place(first.location)}: {styled}: {inert_code(first.reason)}"
        if further:
            line += f" (and in {len(further)} more {'place' if len(further) == 1 else 'places'})"
        lines.append(line)
    hidden = len(alike) - sum(map(len, groups))
    if hidden:
        lines.append(f"    And {hidden} more, which --format json lists.")
    return lines


def _finding_lines(alike: Sequence[Finding], colour: str) -> list[str]:
    """List the first few findings of one code."""
    code = alike[0].code
    shown = list(alike[:_PLACES_SHOWN])
    if code in _EVERY_REASON_SHOWN:
        for same_reason in _group_by(alike, lambda finding: finding.reason).values():
            if same_reason[0] not in shown:
                shown.append(same_reason[0])
    elif code == "test-mock":  # every test that may fail, once
        shown = [same[0] for same in _group_by(alike, lambda each: each.location.path).values()]
    styled = click.style(code, fg=colour)
    lines = [f"{_place(each.location)}: {styled}: {inert_code(each.reason)}" for each in shown]
    if len(alike) > len(shown):
        lines.append(f"    And {len(alike) - len(shown)} more, which --format json lists.")
    return lines


def _group_by(findings: Iterable[Finding], key: Callable[[Finding], K]) -> dict[K, list[Finding]]:
    groups: dict[K, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return groups


def _place(location: Location) -> str:
    return f"{inert_code(shown_path(location.path))}:{location.line}:{location.column}"


def as_json(
    report: Report, outcome: str, steps: list[Step], written: bool, patch: bytes | None
) -> dict[str, Any]:
    def place(location: Location) -> dict[str, Any]:
        return {**location._asdict(), "path": shown_path(location.path)}

    def record(finding: Finding) -> dict[str, Any]:
        return {
            **place(finding.location),
            "code": finding.code,
            "reason": finding.reason,
            "remedy": report.remedies[finding.code],
            "flow": finding.flow and place(finding.flow),
        }

    def step_record(step: Step) -> dict[str, Any]:
        return {"action": step.action, "code": step.findings[0].code if step.findings else None}

    content: dict[str, Any] = {
        "written": written,
        "files": report.files,
        "changed": [shown_path(change.path) for change in report.changes],
        "flows": dict(report.flows),
        "left": list(map(record, report.left)),
        "notes": list(map(record, report.notes)),
        "outcome": outcome,
        "steps": list(map(step_record, steps)),
    }
    if report.state.uses_package_bridge:
        content["dependency"] = _INSTALL
    if patch is not None:
        content["diff"] = patch.decode(errors="replace")
    return content
