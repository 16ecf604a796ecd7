"""A migration's report, as text for a person and as JSON for a program."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

import click

from .terminal import inert_code, shown_path

if TYPE_CHECKING:
    from codemods.report import Finding, Location, Report

K = TypeVar("K")

_PLACES_SHOWN = 3
# Their reasons name a key, a model or an endpoint, which must not be lost among "N more".
_EVERY_REASON_SHOWN = ("changed-key", "retired-special-model", "retired-endpoint")
_INSTALL = (
    "This project now depends on toolschema-openai. Add it to its requirements, and install it "
    "from a checkout, a wheel or a git URL: pip install path/to/checkout"
)


def as_text(report: Report, written: bool) -> str:
    standing = [note for note in report.notes if note.code in report.standing]
    notes = [note for note in report.notes if note.code not in report.standing]
    lines = list(_by_code(report, notes, "note ", "yellow"))
    left = _grouped(report.left, lambda finding: finding.flow)
    for flow, findings in sorted(left.items(), key=lambda group: group[0] is None):
        heading = f"Left: the flow that starts at {_place(flow)}" if flow else "Outside any flow:"
        lines += [""] * bool(lines) + [click.style(heading, bold=True)]
        lines += _by_code(report, findings, "", "red")
    verb = "changed" if written else "would change"
    lines += [""] * bool(lines) + [
        f"{verb} {inert_code(shown_path(c.path))}" for c in report.changes
    ]
    if standing:
        lines += [""] * bool(lines) + [click.style("Before this project can run:", bold=True)]
        lines += _by_code(report, standing, "note ", "yellow")

    flows = ", ".join(f"{count} {fate}" for fate, count in report.flows.items() if count)
    summary = f"{len(report.changes)} of {report.files} files {verb}."
    if flows:
        summary += f" Flows: {flows}."
    elif not (report.left or report.changes or standing):
        summary += " No legacy use found."
    summary += f" Other findings: {len(left[None])}." if None in left else ""
    return "\n".join([*lines, click.style(summary, bold=True)])


def _by_code(report: Report, findings: list[Finding], label: str, colour: str) -> Iterator[str]:
    for code, alike in _grouped(findings, lambda finding: finding.code).items():
        shown = alike[:_PLACES_SHOWN]
        if code in _EVERY_REASON_SHOWN:
            firsts = [same[0] for same in _grouped(alike, lambda finding: finding.reason).values()]
            shown += [finding for finding in firsts if finding not in shown]
        for finding in shown:
            styled = click.style(label + code, fg=colour)
            yield f"{_place(finding.location)}: {styled}: {inert_code(finding.reason)}"
        if rest := len(alike) - len(shown):
            yield f"    And {rest} more, which --format json lists."
        yield f"    {report.remedies[code]}"


def _grouped(findings: Iterable[Finding], key: Callable[[Finding], K]) -> dict[K, list[Finding]]:
    groups: dict[K, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(key(finding), []).append(finding)
    return groups


def _place(location: Location) -> str:
    return f"{inert_code(shown_path(location.path))}:{location.line}:{location.column}"


def as_json(report: Report, written: bool, patch: bytes | None) -> dict[str, Any]:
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

    return {
        "written": written,
        "files": report.files,
        "changed": [shown_path(change.path) for change in report.changes],
        "flows": dict(report.flows),
        "left": list(map(record, report.left)),
        "notes": list(map(record, report.notes)),
        **({"dependency": _INSTALL} if report.flows["bridged"] else {}),
        **({} if patch is None else {"diff": patch.decode(errors="replace")}),
    }
