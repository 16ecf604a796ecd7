"""What `verify` found, as text for a person and as JSON for a program."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from .terminal import inert_code, shown_path

if TYPE_CHECKING:
    from .._verify.report import Finding
    from .._verify.verdict import Verdict

_COLOURS = {"failure": "red", "warning": "yellow", "note": "cyan"}
_MIGRATE = "toolschema migrate --sdk --model gpt-6-luna --vendor-bridge ."


def as_text(verdict: Verdict, saved: Path | None) -> str:
    lines: list[str] = []
    for finding in verdict.findings:
        lines += [*_finding_lines(finding), ""]
    if verdict.untried:
        lines.append(click.style("Not tried:", bold=True))
        lines += [*(f"    {inert_code(note)}" for note in verdict.untried), ""]

    lines.append(f"Ran: {inert_code(', '.join(run.scenario.name for run in verdict.runs))}.")
    if saved:
        lines.append(f"Saved the runs in {inert_code(str(saved))}.")
    if verdict.compared is not None:
        lines.append(
            f"Compared with the saved runs: {inert_code(', '.join(verdict.compared)) or 'none'}."
        )
    severities = [finding.severity for finding in verdict.findings]
    counts = [_format_count(severities.count(word), word) for word in ("failure", "warning")]
    requests = _format_count(sum(len(run.exchanges) for run in verdict.runs), "request")
    totals = f"{' and '.join(counts)} in {_format_count(len(verdict.runs), 'run')}, {requests}."
    if saved and verdict.compared is None and verdict.needs_only_migration:
        lines.append(click.style(f"Saved: {totals}", bold=True))
        lines += _next_steps(verdict, saved)
    else:
        word = "Passed" if verdict.passed else "Failed"
        lines.append(click.style(f"{word}: {totals}", bold=True))
    return "\n".join(lines)


def _next_steps(verdict: Verdict, saved: Path) -> Iterator[str]:
    yield "Each failure is expected before a migration, though it makes the exit code 1."
    for finding in verdict.findings:
        if finding.code in ("no-result", "not-offered"):
            yield f"Before you migrate, see the warning {finding.code} above, and save again."
    yield f"Next, migrate. For most projects: {_MIGRATE}"
    yield (
        f"Then repeat this command with --against {inert_code(shlex.quote(str(saved)))} in place "
        "of --save, and a Python that has the new requirements."
    )


def _finding_lines(finding: Finding) -> Iterator[str]:
    label = click.style(f"{finding.severity} {finding.code}", fg=_COLOURS[finding.severity])
    yield f"{label}: {inert_code(finding.message)}"
    first, *others = finding.scenarios
    where = f"In {first}"
    if finding.request:
        where += f", request {finding.request}"
    if others:
        where += f"; also in {', '.join(others)}"
    body = [f"{where}."]
    if place := finding.place:
        body.append(f"{shown_path(Path(place.path))}:{place.line}: {place.source:.200}")
    for line in [*body, *finding.detail, f"Fix: {finding.remedy}"]:
        yield f"    {inert_code(line)}"


def _format_count(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def as_json(verdict: Verdict, saved: Path | None) -> dict[str, Any]:
    def record(finding: Finding) -> dict[str, Any]:
        place = finding.place
        return {
            "severity": finding.severity,
            "code": finding.code,
            "message": finding.message,
            "remedy": finding.remedy,
            "scenarios": finding.scenarios,
            "request": finding.request,
            "path": place and shown_path(Path(place.path)),
            "line": place and place.line,
            "detail": finding.detail,
        }

    return {
        "passed": verdict.passed,
        "findings": list(map(record, verdict.findings)),
        "not_tried": verdict.untried,
        "runs": [
            {
                "scenario": run.scenario.name,
                "requests": len(run.exchanges),
                "ending": run.ending,
                "output": run.outcome.stdout,
            }
            for run in verdict.runs
        ],
        "compared": verdict.compared,
        "saved": saved and str(saved),
    }
