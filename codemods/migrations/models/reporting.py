"""Turn the decisions into findings: what is left for a person, and notes on what has changed."""

from ...api import models
from ...api.models import Model
from ...report import Finding, Remark
from ..findings import locate_node, locate_remarks
from . import keys
from .deciding import Decisions
from .model_requests import ModelRequest
from .switch import ModelSwitch

_MAX_SOURCES_SHOWN = 3


def add_notes(switch: ModelSwitch, decisions: Decisions) -> None:
    """Add to the verdict of each request that changes what a person should check about it."""
    for request, decision in decisions.items():
        verdict = decision.verdict
        if verdict.fate == "left":
            continue
        is_bridged = verdict.fate == "bridged"
        verdict.notes += _notes_on_names(switch, request, is_bridged=is_bridged)
        if switch.new_model is None:
            reason = f"nothing is known of {switch.new_name}, so no key changes"
            verdict.notes.append(Remark("unknown-model", request.node, reason))
        elif is_bridged:
            verdict.notes += _notes_on_dropped_keys(switch, request, switch.new_model)


def report_left(switch: ModelSwitch, decisions: Decisions) -> list[Finding]:
    """Return why requests are left, and the retired names that go to untraced requests."""
    findings = []
    for request, decision in decisions.items():
        if decision.verdict.fate != "left":
            continue
        request_place, _ = locate_node(switch.code, request.node)
        findings += locate_remarks(switch.code, decision.verdict.blockers, request_place)
        for source in switch.possible_sources(request)[:_MAX_SOURCES_SHOWN]:
            reason = f"it may be {source.name}, from here"
            findings.append(Finding(source.location, "model-elsewhere", reason, request_place))

    sent_mentions = [mention for mention in switch.inventory.mentions if mention.is_sent]
    for mention in sent_mentions + switch.inventory.untraced_mentions:
        if mention.name != switch.new_name and mention.location.path in switch.project.chosen:
            reason = f"{mention.name} is named for a request that is not followed"
            findings.append(Finding(mention.location, "other-request", reason))
    return findings


def report_notes(switch: ModelSwitch, decisions: Decisions) -> list[Finding]:
    """Return the verdicts' notes, with those on other hosts and on tests that expect old names."""
    remarks = []
    for decision in decisions.values():
        remarks += decision.verdict.notes
    remarks += _notes_on_other_hosts(switch)
    findings = locate_remarks(switch.code, remarks)

    if any(decision.verdict.fate != "left" for decision in decisions.values()):
        for mention in switch.inventory.mock_mentions:
            reason = f"this test expects {mention.name}"
            findings.append(Finding(mention.location, "model-source", reason))
    return [finding for finding in findings if finding.location.path in switch.project.chosen]


def _notes_on_names(
    switch: ModelSwitch, request: ModelRequest, *, is_bridged: bool
) -> list[Remark]:
    """Note a replaced placeholder, a replaced default, and two names that have become one."""
    notes = []
    replaced = switch.names_to_replace(request)
    for literal, name in replaced.items():
        if not switch.replaces(name):
            notes.append(Remark("model-source", literal, f"`{name}` was taken for a placeholder"))
        elif request.has_unseen_model and not is_bridged:
            reason = f"only this default changes, and the request's keys now suit {switch.new_name}"
            notes.append(Remark("model-source", literal, reason))

    distinct_names = list(dict.fromkeys(replaced.values()))
    if len(distinct_names) > 1:
        reason = f"{' and '.join(distinct_names)} are now the same model"
        notes.append(Remark("model-source", request.node, reason))
    return notes


def _notes_on_dropped_keys(
    switch: ModelSwitch, request: ModelRequest, model: Model
) -> list[Remark]:
    """Note the keys that the bridge will leave out of a request at run time."""
    request_keys = keys.list_keys(switch.facts, request)
    stays_on_chat = not switch.needs_responses(request)
    effort = models.effort_for(model, request_keys, asked=None, on_chat=stays_on_chat)
    # The bridge renames `max_tokens`, and a request that is seen to have `n=2` is not bridged.
    refused = set(models.refused_keys(model, effort)) - {"max_tokens", "n"}
    dropped = [key for key in dict.fromkeys(request_keys) if key in refused]
    if not dropped:
        return []
    listed = ", ".join(f"`{key}`" for key in dropped)
    reason = f"the bridge leaves out {listed}, which {switch.new_name} refuses"
    return [Remark("changed-key", request.node, reason)]


def _notes_on_other_hosts(switch: ModelSwitch) -> list[Remark]:
    """Note the requests that go to Azure, or that take a retired name to some other host."""
    notes = []
    for request in switch.inventory.requests:
        if "openai" in request.hosts:
            continue
        if "azure" in request.hosts:
            host = "Azure"
        elif any(switch.replaces(name) for name in request.name_literals.values()):
            host = "another host"
        else:
            continue
        reason = f"this goes to {host}, so its model is left alone"
        notes.append(Remark("other-host", request.node, reason))
    return notes
