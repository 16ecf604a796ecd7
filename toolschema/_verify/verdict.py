"""All of `verify` but its command line: run the scenarios, judge each run, and compare."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from .comparing import Comparer, output_difference
from .findings import findings_of
from .histories import ONE_OF_TWO
from .report import Finding, merge_by_cause, untried
from .results import missing_results
from .runs import Program, Run, Runner, defined_tools
from .saved import Recording, Saved, recording_of
from .scenarios import Scenario

# Reading a call that is not there raises another of these in each dialect and SDK.
_MISSING_VALUE = {"AttributeError", "KeyError", "TypeError"}


@dataclass
class Verdict:
    runs: list[Run]
    findings: list[Finding]
    untried: list[str]
    compared: list[str] | None = None
    """The scenarios that were held against saved runs, if there were any such runs."""

    @property
    def passed(self) -> bool:
        return not any(finding.severity == "failure" for finding in self.findings)

    @property
    def needs_only_migration(self) -> bool:
        """Whether there are failures, and all are those that an old program is expected to have."""
        failures = [finding for finding in self.findings if finding.severity == "failure"]
        return bool(failures) and all(finding.is_for_migrate for finding in failures)


def verify_program(
    program: Program,
    chosen: list[Scenario],
    saved: Saved | None,
    on_start: Callable[[str], None],
    *,
    will_save: bool = False,
) -> Verdict:
    runner = Runner(program, on_start)
    runs = runner.run_all(chosen)
    verdict = Verdict(runs, [], untried(runs, program.permission, chosen))
    comparer = Comparer(runner.run)
    recordings = {each.scenario: each for each in saved.runs} if saved else {}
    compared = []
    for run in runs:
        name = run.scenario.name
        found = findings_of(run, is_first=run is runs[0])
        before = recordings.get(name)
        if saved and (not before or (run.played and not before.played)):
            verdict.untried.append(f"Comparing {name}: the saved runs did not play it.")
            _fail_newly_dropped_calls(found, saved)
        # If it failed on a faulty reply then, any way of handling that now is as good.
        elif before and run.exchanges and (before.ending == "exit 0" or not run.scenario.fault):
            found = _with_comparison(found, before, run, comparer)
            if not any(finding.code == "unsteady" for finding in found):
                compared.append(name)
        for finding in found:
            finding.scenarios = [name]
        verdict.findings += found
    verdict.findings += _names_not_offered(runs, program)
    verdict.compared = compared if saved else None
    # A result that the new program has lost is its own failure, and saving again would not help.
    has_regressed = saved and not (verdict.passed or verdict.needs_only_migration)
    if (saved or will_save) and not has_regressed:
        verdict.findings += missing_results(runs, program, verdict.compared, ran_all=not chosen)
    verdict.findings = merge_by_cause(verdict.findings)
    return verdict


def _names_not_offered(runs: list[Run], program: Program) -> list[Finding]:
    """With a slip in its only `--call`, a pass would have tried no tool."""
    named = [name for name, _ in program.permission.calls]
    offered = sorted({tool.name for tool in defined_tools(runs)})
    if not named or not offered or any(map(program.permission.covers, offered)):
        return []
    message = f"No request offered {' or '.join(named)}, so no tool was called."
    remedy = f"Give --call one of these: {', '.join(offered)}."
    return [Finding("warning", "not-offered", message, remedy, scenarios=[runs[0].scenario.name])]


def _fail_newly_dropped_calls(found: list[Finding], saved: Saved) -> None:
    """A legacy reply had one call at most, so the old program could not drop a second."""
    if any(request.parallel and request.tools for run in saved.runs for request in run.requests):
        return
    for finding in found:
        if finding.cause == ONE_OF_TWO:
            finding.severity = "failure"
            finding.message += " The saved program never got two calls at once."


def _with_comparison(
    found: list[Finding], before: Recording, run: Run, comparer: Comparer
) -> list[Finding]:
    after, difference = recording_of(run), comparer.difference(before, run)
    breaks = [each for each in found if each.breaks_run]
    is_same_error = before.error == after.error or {before.error, after.error} <= _MISSING_VALUE
    if is_same_error and (not difference or difference.severity == "note"):
        for finding in breaks:
            if finding.code in ("crash", "runaway"):  # the program's own, and not the migration's
                finding.severity = "warning"
                finding.message += " So did the saved run."
    elif difference and difference.code == "changed-ending" and breaks:  # one cause
        breaks[-1].severity = "failure"
        breaks[-1].message += " The saved run ended otherwise."
        breaks[-1].detail += difference.detail
        return found
    return found + [each for each in (difference, output_difference(before, after)) if each]
