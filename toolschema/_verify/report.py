"""What `verify` reports: its findings, and what the runs did not try."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from ..testing._checks import shutdown_date
from .process import Place
from .runs import Run, defined_tools, never_called, offered_tools
from .scenarios import ONE_CALL, SCENARIOS, UNKNOWN_NAME, Permission, Scenario

Severity = Literal["failure", "warning", "note"]


@dataclass
class Finding:
    severity: Severity
    code: str
    message: str
    remedy: str
    cause: str = ""
    """Findings with the same code and cause are shown once."""
    request: int | None = None
    place: Place | None = None
    detail: list[str] = field(default_factory=list)
    scenarios: list[str] = field(default_factory=list)
    """Those that showed it. `request` and `detail` are from the first."""
    is_for_migrate: bool = False
    """Whether it is what `toolschema migrate` is there to remove."""

    @property
    def breaks_run(self) -> bool:
        return self.code in ("refused", "crash", "hang", "runaway")


def merge_by_cause(findings: Iterable[Finding]) -> list[Finding]:
    """Return one finding for each cause, the failures first."""
    by_cause: dict[tuple[str, str], Finding] = {}
    order = ["failure", "warning", "note"]
    for finding in sorted(findings, key=lambda finding: order.index(finding.severity)):
        first = by_cause.setdefault((finding.code, finding.cause), finding)
        first.scenarios = list(dict.fromkeys([*first.scenarios, *finding.scenarios]))
    return list(by_cause.values())


def clipped(text: str, width: int = 200) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."


def untried(runs: list[Run], permission: Permission, chosen: list[Scenario]) -> list[str]:
    """Say what the runs did not try, so that a pass is not taken for more than it is."""
    if not runs[0].exchanges:
        return []
    notes = [*_tools(runs, permission), *_scenarios(runs, permission, chosen), *_models(runs)]
    for run in runs:
        if last := run.unanswered:
            notes.append(f"What follows request {last.number}, since {last.why_unanswered}.")
    return list(dict.fromkeys(notes))


def _tools(runs: list[Run], permission: Permission) -> Iterator[str]:
    situations = [each.situation for run in runs for each in run.exchanges if each.situation]
    callable_names = {each.tool.name for situation in situations for each in situation.candidates}
    missed, offered = never_called(runs), offered_tools(runs)
    if unnamed := [name for name in missed if not permission.covers(name)]:
        flags = " ".join(f"--call {shlex.quote(name)}" for name in unnamed)
        yield f"Tools that were offered and never called. To let them really run, add: {flags}"
    for name in missed:
        if name in callable_names:
            yield f"The tool {name}: no scenario that was run came to call it."
        elif permission.covers(name):
            flag = shlex.quote(f"{name}={{...}}")
            yield f"The tool {name}: no arguments could be made up for it. Add --call {flag}."
    for name in dict(permission.calls):
        if name not in offered:
            others = ", ".join(offered) or "none"
            yield f"The tool {name}: no request offered it. Those on offer: {others}."


def _scenarios(runs: list[Run], permission: Permission, chosen: list[Scenario]) -> Iterator[str]:
    played = {run.scenario.name for run in runs if run.played}
    could_call = any(run.allows(ONE_CALL) for run in runs)
    by_reason: dict[str, list[str]] = {}
    for scenario in chosen or SCENARIOS:
        if scenario.name in played:
            continue
        was_run = any(run.scenario.name == scenario.name for run in runs)
        if runs[-1].is_dead_end and not was_run:
            reason = f"they would only end as {runs[-1].scenario.name} did"
        elif not could_call:
            reason = "there was no tool that the stand-in could call"
        elif scenario is UNKNOWN_NAME and not permission.allows_unknown_name(defined_tools(runs)):
            reason = "it could fall through to a tool that you did not name"
        else:
            reason = scenario.why_unplayed
        by_reason.setdefault(reason, []).append(scenario.name)
    for reason, names in by_reason.items():
        yield f"{', '.join(names)}: {reason}."


def _models(runs: list[Run]) -> Iterator[str]:
    for exchange in (each for run in runs for each in run.exchanges if each.conversation):
        name = exchange.body.get("model")
        if not isinstance(name, str):
            continue
        if exchange.is_azure:
            yield f"The rules and dates of {name}, which is a deployment on Azure."
        elif shutdown_date(name) is None:
            yield f"The rules and dates of {name}, which is not in the table of models."
