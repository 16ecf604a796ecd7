"""Decide each flow's fate, and apply the edits that follow from it.

A flow is rewritten if it passes checks/ and rules/ can edit all of it. If not, it is left, or with
`--bridge` its requests are wrapped, so that the program goes on seeing the legacy format:

-   client.chat.completions.create(messages=history, functions=SPECS)
+   bridge(client.chat.completions.create)(messages=history, functions=SPECS)
"""

from collections.abc import Sequence
from pathlib import Path

from ...edits.applying import apply_to_file
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.modules import Module
from ...python.syntax import callee_name
from ...report import Remark
from ...sources.project import Project
from ..codes import CODES
from ..findings import is_ignored
from ..verdict import Verdict
from ..wrapping import wrap_sender
from . import checks, rules
from .analysis import Analysis
from .checks.api_limits import ApiLimits, find_api_limits
from .flows import Flow
from .rules.plan import Plan

_LACKS_ITS_CALL = (
    "if the history lacks this result's call, the bridge adds one with empty arguments; append "
    "the model's message before the result, so that it sees its own"
)
_RISKY_PARSERS = {
    "eval": "runs whatever the model writes",
    "exec": "runs whatever the model writes",
    "literal_eval": "fails on JSON's true, false and null",
}


def decide_flows(analysis: Analysis, *, may_bridge: bool) -> dict[Flow, Verdict]:
    """Give a verdict to each flow in the chosen paths that is legacy, or may be."""
    chosen = [flow for flow in analysis.traced.flows if _is_in_chosen_paths(analysis, flow)]
    verdicts: dict[Flow, Verdict] = {}
    for flow in chosen:
        analysis.project.progress(f"rewriting {analysis.facts.code.path(flow.first_request).name}")
        if checks.may_be_legacy(analysis, flow):
            verdicts[flow] = _decide_flow(analysis, flow, may_bridge=may_bridge)

    if may_bridge and any(verdict.fate == "bridged" for verdict in verdicts.values()):
        for flow in chosen:
            if flow in verdicts:
                continue
            blockers = checks.find_blockers_beside_a_bridge(analysis, flow)
            if blockers:
                verdicts[flow] = _decide_flow(analysis, flow, blockers, may_bridge=True)
    return verdicts


def _is_in_chosen_paths(analysis: Analysis, flow: Flow) -> bool:
    requests = [request.node for request in flow.requests]
    nodes = [*requests, *flow.legacy_key_nodes(analysis.facts)]
    return any(analysis.facts.code.path(node) in analysis.project.chosen for node in nodes)


def _decide_flow(
    analysis: Analysis, flow: Flow, known_blockers: Sequence[Remark] = (), *, may_bridge: bool
) -> Verdict:
    if _has_ignore_comment(analysis, flow):
        return Verdict("ignored")
    notes = _note_risky_parsers(analysis.facts, flow)
    if all(request.is_bridged for request in flow.requests):
        return Verdict("bridged", notes=notes)

    limits = find_api_limits(analysis, flow)
    blockers = [*known_blockers, *checks.find_blockers(analysis, flow, limits)]
    if blockers:
        verdict = Verdict("left", blockers=blockers)
    else:
        verdict = _try_rewriting(analysis, flow, limits)

    if verdict.fate == "left" and may_bridge and checks.can_bridge_help(analysis, flow, limits):
        rewrite_blockers = verdict.blockers
        verdict = _try_bridging(analysis, flow, limits)
        if verdict.fate == "left":
            verdict.blockers = rewrite_blockers + verdict.blockers
        else:
            verdict.notes.insert(0, _note_why_bridged(rewrite_blockers))

    if limits.note and verdict.fate != "left":
        notes.append(limits.note)
    verdict.notes = notes + verdict.notes
    return verdict


def _note_why_bridged(blockers: list[Remark]) -> Remark:
    """Return a note at the main obstacle to a rewrite, which is the first in `CODES`."""
    main = min(blockers, key=lambda blocker: list(CODES).index(blocker.code))
    reason = f"this flow is bridged and not rewritten, because of {main.code}: {main.reason}"
    return Remark("bridged-flow", main.node, reason)


def _has_ignore_comment(analysis: Analysis, flow: Flow) -> bool:
    requests = [request.node for request in flow.requests]
    nodes = [*requests, *flow.legacy_key_nodes(analysis.facts), *analysis.uses_of(flow).renames]
    return any(is_ignored(analysis.facts.code, node) for node in nodes)


def _note_risky_parsers(facts: Facts, flow: Flow) -> list[Remark]:
    """Return a note for each `eval(call.arguments)` and the like. They do not stop a rewrite."""
    notes = []
    for part in flow.reply_parts:
        if part.kind != "arguments":
            continue
        for node in facts.expressions_of(part):
            parser = callee_name(facts.code.grandparent(node))
            if parser in _RISKY_PARSERS:
                reason = f"`{parser}` on the arguments {_RISKY_PARSERS[parser]}"
                notes.append(Remark("eval-arguments", node, reason))
    return notes


def _try_rewriting(analysis: Analysis, flow: Flow, limits: ApiLimits) -> Verdict:
    """Return the verdict "rewritten", or "left" with what stood in the way."""
    facts = analysis.facts
    timeline = checks.check_message_order(facts, flow)
    if timeline.blockers:
        return Verdict("left", blockers=timeline.blockers)

    uses = analysis.uses_of(flow)
    plan = Plan(facts, flow, uses, timeline, limits, Draft(facts.code))
    try:
        rules.rewrite(plan)
    except CannotEdit as refusal:
        return Verdict("left", blockers=[refusal.remark])

    blockers = checks.check_edited_files(analysis, plan.draft)
    if blockers:
        return Verdict("left", blockers=blockers)
    return Verdict("rewritten", plan.draft, notes=uses.notes + plan.notes)


def _try_bridging(analysis: Analysis, flow: Flow, limits: ApiLimits) -> Verdict:
    """Return the verdict "bridged", or "left" with what stood in the way."""
    blockers = checks.check_senders(flow)
    senders = []
    for request in flow.requests:
        if request.sender and not request.is_bridged and request.sender not in senders:
            senders.append(request.sender)
    options = []
    if limits.parallel_flag is None:
        options.append("limit_calls=False")

    draft = Draft(analysis.facts.code)
    try:
        for sender in senders:
            wrap_sender(analysis.facts, draft, sender, "bridge", options)
    except CannotEdit as refusal:
        blockers.append(refusal.remark)

    blockers += checks.check_edited_files(analysis, draft)
    if blockers:
        return Verdict("left", blockers=blockers)
    notes = []
    if not (flow.own_turns or flow.received_turns):
        notes = [Remark("inserted-turn", result.node, _LACKS_ITS_CALL) for result in flow.results]
    return Verdict("bridged", draft, notes=notes)


def apply_verdicts(
    analysis: Analysis, verdicts: dict[Flow, Verdict], *, may_bridge: bool
) -> dict[Path, bytes]:
    """Return the new contents of the files that change.

    A flow whose edits spoil one file must change none. Its entry in `verdicts` is replaced, and
    all the files are edited again.
    """
    project = analysis.project
    files = {}
    for module, drafts in _group_drafts_by_module(verdicts).items():
        try:
            files[module.path] = apply_to_file(project, module, list(drafts.values()))
        except CannotEdit as refusal:
            blockers = [refusal.remark]
            for flow in _find_flows_that_spoil(project, module, drafts):
                if verdicts[flow].fate == "rewritten":  # the bridge may still do
                    verdicts[flow] = _decide_flow(analysis, flow, blockers, may_bridge=may_bridge)
                else:
                    verdicts[flow] = Verdict("left", blockers=blockers)
            return apply_verdicts(analysis, verdicts, may_bridge=may_bridge)
    return files


def _group_drafts_by_module(verdicts: dict[Flow, Verdict]) -> dict[Module, dict[Flow, Draft]]:
    drafts: dict[Module, dict[Flow, Draft]] = {}
    for flow, verdict in verdicts.items():
        if verdict.draft is None:
            continue
        for module in verdict.draft.edits:
            drafts.setdefault(module, {})[flow] = verdict.draft
    return drafts


def _find_flows_that_spoil(
    project: Project, module: Module, drafts: dict[Flow, Draft]
) -> list[Flow]:
    """Return the flows whose edits fail on their own, or all of them if they fail only together."""
    spoiling = []
    for flow, draft in drafts.items():
        try:
            apply_to_file(project, module, [draft])
        except CannotEdit:
            spoiling.append(flow)
    return spoiling or list(drafts)
