"""Turn the verdicts, and the legacy words that no verdict covers, into findings."""

from ...report import Finding, Location
from ...sources.project import Project
from .. import Outcome
from ..codes import CODES
from ..findings import locate_node, locate_remarks
from ..mocks import mentions_a_request
from ..verdict import Verdict
from .analysis import Analysis
from .flows import Flow
from .words.unparsed import locate_first_word


def report_verdicts(analysis: Analysis, verdicts: dict[Flow, Verdict], outcome: Outcome) -> None:
    code = analysis.facts.code
    codes_by_weight = list(CODES)
    for flow, verdict in verdicts.items():
        flow_location, _ = locate_node(code, flow.first_request)
        blockers = locate_remarks(code, verdict.blockers, flow_location)
        outcome.fates.append(verdict.fate)
        outcome.left += sorted(blockers, key=lambda finding: codes_by_weight.index(finding.code))
        outcome.notes += locate_remarks(code, verdict.notes, flow_location)


def report_unclaimed_words(
    analysis: Analysis, verdicts: dict[Flow, Verdict], outcome: Outcome
) -> None:
    """Report each legacy word that is not edited, bridged, ignored, unrelated or reported."""
    project, code, unclaimed = analysis.project, analysis.facts.code, analysis.unclaimed
    reported_nodes = set()
    flows_kept_legacy = []
    for flow, verdict in verdicts.items():
        reported_nodes.update({blocker.node for blocker in verdict.blockers})
        if verdict.fate in ("bridged", "ignored"):
            flows_kept_legacy.append(flow)

    remarks = []
    for word in unclaimed.unexplained:
        if word.node in reported_nodes or code.path(word.node) not in project.chosen:
            continue
        if not any(unclaimed.can_stay_with(word, flow) for flow in flows_kept_legacy):
            remarks.append(word.remark)
    outcome.left += locate_remarks(code, remarks)

    for finding in unclaimed.in_unparsed_cells:
        if finding.location.path in project.chosen:
            outcome.left.append(finding)
    for path in analysis.traced.files_over_budget:
        reason = "too much code has legacy words for this file to be read too"
        outcome.left.append(Finding(locate_first_word(project, path), "too-tangled", reason))


def report_mocks_and_data_files(analysis: Analysis, outcome: Outcome) -> None:
    """Add notes on the files that have legacy words, but that the migration never edits."""
    project = analysis.project
    is_any_rewritten = "rewritten" in outcome.fates
    notes = []
    for path in analysis.traced.mock_tests:
        if mentions_a_request(project, path):  # which its mocks may leave to reach the API
            reason = "this test has mocks, so its legacy requests are not rewritten"
        elif is_any_rewritten:
            reason = "this test fakes or checks legacy shapes"
        else:
            continue
        notes.append(Finding(locate_first_word(project, path), "test-mock", reason))
    if is_any_rewritten:
        for file in analysis.unclaimed.data_files:
            notes.append(Finding(file.location, "other-file", "this uses the legacy keys"))
    outcome.notes += [note for note in notes if note.location.path in project.chosen]


def report_unreadable_files(project: Project, outcome: Outcome) -> None:
    for path, problem in project.unreadable.items():
        if path in project.chosen:
            where = Location(path, problem.line, problem.column)
            outcome.left.append(Finding(where, "unreadable-file", str(problem)))
