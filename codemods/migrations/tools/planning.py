"""The migration from start to end: trace, judge each flow, verify the edits, and report."""

from collections.abc import Iterator
from pathlib import Path

from ...edits.applying import edited_file
from ...edits.splicing import CannotEdit
from ...python.modules import Module
from ...report import Finding, Location, Remark
from ...sources.project import Project
from .. import Options, Outcome
from ..codes import CODES
from ..findings import located, location
from ..mocks import makes_a_request
from .flows import Flow
from .loading import Traced, trace
from .surroundings import Surroundings
from .survey import Survey
from .unparsed import first_word_in
from .uses import survey
from .verdicts import Judge, Verdict


def plan(project: Project, options: Options) -> Outcome:
    outcome = Outcome()
    if traced := trace(project):
        _plan_flows(project, traced, options, outcome)
    for path, problem in project.unreadable.items():
        if path in project.chosen:
            where = Location(path, problem.line, problem.column)
            outcome.left.append(Finding(where, "unreadable-file", str(problem)))
    return outcome


def _plan_flows(project: Project, traced: Traced, options: Options, outcome: Outcome) -> None:
    facts, code = traced.facts, traced.facts.code

    def surveyed(flow: Flow) -> Survey:
        project.progress(f"checking {code.path(flow.requests[0].node).name}")
        return survey(facts, flow)

    surveys = {flow: surveyed(flow) for flow in traced.flows if flow.is_legacy}
    around, judge = Surroundings(project, traced, surveys), Judge(project, facts, options.bridge)

    def is_chosen(flow: Flow) -> bool:
        places = [*(request.node for request in flow.requests), *flow.words(facts)]
        return any(code.path(node) in project.chosen for node in places)

    verdicts: dict[Flow, Verdict] = {}
    for flow in filter(is_chosen, traced.flows):
        project.progress(f"rewriting {code.path(flow.requests[0].node).name}")
        if (blockers := list(around.blockers(flow))) or flow.is_legacy:
            verdicts[flow] = judge.verdict(flow, surveys.get(flow, Survey()), blockers)
    # A request that offers no functions may still send what a bridged flow has stored.
    if options.bridge and any(verdict.fate == "bridged" for verdict in verdicts.values()):
        for flow in filter(is_chosen, traced.flows):
            is_carrier = around.may_send_stored_turns(flow) or (
                flow.has_unseen_keys and traced.tangled
            )
            if is_carrier and flow not in verdicts:
                remark = Remark("stored-history", flow.requests[0].node, "it may send legacy turns")
                verdicts[flow] = judge.verdict(flow, Survey(), [remark])
    outcome.files = _verified(project, judge, verdicts)

    for flow, verdict in verdicts.items():
        start = location(code, flow.requests[0].node)[0]
        outcome.fates.append(verdict.fate)
        left = located(code, verdict.blockers, start)
        outcome.left += sorted(left, key=lambda finding: list(CODES).index(finding.code))
        outcome.notes += located(code, verdict.notes, start)
    outcome.left += _loose_ends(project, traced, around, list(verdicts.values()))
    notes = _notes_on_other_files(project, traced, around, "rewritten" in outcome.fates)
    outcome.notes += [note for note in notes if note.location.path in project.chosen]


def _notes_on_other_files(
    project: Project, traced: Traced, around: Surroundings, is_rewritten: bool
) -> Iterator[Finding]:
    for path in traced.mocks:
        if makes_a_request(project, path):  # which its mocks may leave to reach the API
            reason = "this test has mocks, so its legacy requests are not rewritten"
            yield Finding(first_word_in(project, path), "test-mock", reason)
        elif is_rewritten:
            reason = "this test fakes or checks legacy shapes"
            yield Finding(first_word_in(project, path), "test-mock", reason)
    for file in around.data_files if is_rewritten else ():
        yield Finding(file.location, "other-file", "this uses the legacy keys")


def _loose_ends(
    project: Project, traced: Traced, around: Surroundings, verdicts: list[Verdict]
) -> Iterator[Finding]:
    """Report each legacy word that is not edited, bridged, ignored, unrelated or reported."""
    code = traced.facts.code
    reported = {remark.node for verdict in verdicts for remark in verdict.blockers}
    settled = [verdict.flow for verdict in verdicts if verdict.fate in ("bridged", "ignored")]
    remarks = [
        stray.remark
        for stray in around.strays
        if stray.node not in reported and code.path(stray.node) in project.chosen
        if not any(around.is_served_by(stray, flow) for flow in settled)
    ]
    yield from located(code, remarks, None)
    yield from (finding for finding in around.blanked if finding.location.path in project.chosen)
    for path in traced.passed_over:
        reason = "too much code has legacy words for this file to be read too"
        yield Finding(first_word_in(project, path), "too-tangled", reason)


def _verified(project: Project, judge: Judge, verdicts: dict[Flow, Verdict]) -> dict[Path, bytes]:
    """Apply the edits and parse the outcome. A flow that spoils one file changes none."""
    involved: dict[Module, list[Verdict]] = {}
    for verdict in verdicts.values():
        for module in verdict.draft.edits if verdict.draft else ():
            involved.setdefault(module, []).append(verdict)

    def attempt(module: Module, some: list[Verdict]) -> bytes | Remark:
        try:
            return edited_file(project, module, [v.draft for v in some if v.draft])
        except CannotEdit as refusal:
            return refusal.remark

    files = {}
    for module, some in involved.items():
        if isinstance(result := attempt(module, some), bytes):
            files[module.path] = result
            continue
        for verdict in [v for v in some if not isinstance(attempt(module, [v]), bytes)] or some:
            left = Verdict(verdict.flow, "left", blockers=[result])
            verdicts[verdict.flow] = (
                judge.verdict(verdict.flow, Survey(), [result])
                if verdict.fate == "rewritten"
                else left
            )
        return _verified(project, judge, verdicts)
    return files
