"""The migration from start to end: trace, check, decide, edit and report."""

from ...api.versions import Versions
from ...sources.project import Project
from .. import Options, Outcome
from ..bridges.source import may_bridge
from . import reporting
from .analysis import Analysis
from .checks.uses import check_uses
from .flows import Flow
from .loading import TracedProject, trace_project
from .use_summary import UseSummary
from .verdicts import apply_verdicts, decide_flows
from .words.unclaimed import UnclaimedWords


def migrate(project: Project, options: Options) -> Outcome:
    outcome = Outcome()
    traced = trace_project(project)
    if traced is not None:
        analysis = _analyse_flows(project, traced)
        is_allowed = may_bridge(project, options)
        verdicts = decide_flows(analysis, may_bridge=is_allowed)
        outcome.files = apply_verdicts(analysis, verdicts, may_bridge=is_allowed)
        reporting.report_verdicts(analysis, verdicts, outcome)
        reporting.report_unclaimed_words(analysis, verdicts, outcome)
        reporting.report_mocks_and_data_files(analysis, outcome)
    reporting.report_unreadable_files(project, outcome)
    return outcome


def _analyse_flows(project: Project, traced: TracedProject) -> Analysis:
    """Check the uses of every legacy flow, which shows the legacy words that no flow claims."""
    facts = traced.facts
    uses: dict[Flow, UseSummary] = {}
    for flow in traced.flows:
        if flow.is_legacy:
            project.progress(f"checking {facts.code.path(flow.first_request).name}")
            uses[flow] = check_uses(facts, flow)
    unclaimed = UnclaimedWords(project, traced, uses)
    return Analysis(project, traced, uses, unclaimed, Versions(project, facts))
