"""Turn the decisions into findings: what is left for a person, and notes on what has changed."""

from ...api import models
from ...api.models import Model
from ...report import Finding, Remark
from ..entries import has_unseen_keys
from ..findings import locate_node, locate_remarks
from . import keys
from .deciding import Decision, Decisions, is_adapted_by_bridge
from .key_changes import describe_effort, describe_removal
from .model_requests import ModelRequest
from .reply_names import find_doubtful_uses
from .stale_tables import find_stale_tables
from .switch import ModelSwitch

_MAX_SOURCES_SHOWN = 3
_STOP_IN_BRIDGE = (
    "`stop` is not sent, but the text is cut at the first of its strings; the model writes on past "
    "it, and those tokens are billed"
)


def add_notes(switch: ModelSwitch, decisions: Decisions) -> None:
    """Add to the verdict of each request that changes what a person should check about it."""
    for request, decision in decisions.items():
        verdict = decision.verdict
        if verdict.fate == "left":
            continue
        is_bridged = verdict.fate == "bridged"
        verdict.notes += _notes_on_names(switch, request, is_bridged=is_bridged)
        verdict.notes += find_doubtful_uses(switch, request)
        if switch.new_model is None:
            reason = f"nothing is known of {switch.new_name}, so no key changes"
            verdict.notes.append(Remark("unknown-model", request.node, reason))
        elif is_adapted_by_bridge(request, decision):
            for change in _list_changes_by_bridge(switch, request, decision, switch.new_model):
                reason = f"in the bridge, {change}"
                verdict.notes.append(Remark("changed-key", request.node, reason))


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
        if mention.name == switch.new_name or not models.is_for_text(mention.name):
            continue  # the closing notes have those for images, speech and the like
        if mention.location.path in switch.project.chosen:
            reason = f"{mention.name} is named for a request that is not followed"
            findings.append(Finding(mention.location, "other-request", reason))
    return findings


def report_notes(switch: ModelSwitch, decisions: Decisions) -> list[Finding]:
    """Return the verdicts' notes, with those on other hosts and on tests that expect old names."""
    remarks = []
    for decision in decisions.values():
        remarks += decision.verdict.notes
    remarks += find_stale_tables(switch, decisions)
    remarks += _notes_on_other_hosts(switch)
    findings = locate_remarks(switch.code, remarks)

    if any(decision.verdict.fate != "left" for decision in decisions.values()):
        for mention in switch.inventory.mock_mentions:
            if switch.replaces(mention.name):
                reason = f"this test expects {mention.name}"
                findings.append(Finding(mention.location, "test-mock", reason))
    return [finding for finding in findings if finding.location.path in switch.project.chosen]


def _notes_on_names(
    switch: ModelSwitch, request: ModelRequest, *, is_bridged: bool
) -> list[Remark]:
    """Note a replaced default, and two names that have become one."""
    notes = []
    replaced = switch.names_to_replace(request)
    if request.has_unseen_model and not is_bridged:
        reason = f"only this default changes, and the request's keys now suit {switch.new_name}"
        notes += [Remark("model-source", literal, reason) for literal in replaced]

    distinct_names = list(dict.fromkeys(replaced.values()))
    if len(distinct_names) > 1:
        reason = f"{' and '.join(distinct_names)} are now the same model"
        notes.append(Remark("model-source", request.node, reason))
    return notes


def _list_changes_by_bridge(
    switch: ModelSwitch, request: ModelRequest, decision: Decision, model: Model
) -> list[str]:
    """Say what the bridge will do to each key of a request at run time."""
    facts = switch.facts
    sent_keys = keys.list_sent_keys(facts, request)
    on_chat = not (switch.needs_responses(request) or request.is_bridged_to_responses)
    asked = "none" if decision.turns_reasoning_off else keys.find_asked_effort(facts, request)
    old_models = switch.old_models(request)
    if request.has_unseen_model:
        old_models.append(Model())  # most retired models did not reason

    changes = []
    dropped_keys: list[str] = []
    for old_model in old_models:
        adaptation = models.adaptation_for(model, old_model, sent_keys, asked, on_chat)
        dropped_keys += [key for key in adaptation.refused_keys if key != "max_tokens"]
        changes += _describe_caps(sent_keys, adaptation)
        if asked == keys.RUN_TIME_EFFORT:
            changes.append("`reasoning_effort` is changed if the new model refuses it")
        elif adaptation.effort and adaptation.effort != asked:
            changes.append(describe_effort(adaptation.effort, asked))
    if not on_chat:
        dropped_keys += models.CHAT_ONLY_KEYS

    unseen_keys = []
    for key in dict.fromkeys(dropped_keys):
        if key == "n" and key in sent_keys:
            changes.append("`n` is left out if it is 1, and otherwise raises ValueError")
        elif key == "stop" and key in sent_keys:
            changes.append(_STOP_IN_BRIDGE)
        elif key in sent_keys:
            changes.append(f"`{key}` is left out: {describe_removal(key)}")
        else:
            unseen_keys.append(f"`{key}`")
    if unseen_keys and has_unseen_keys(facts, request.bodies):
        listed = ", ".join(unseen_keys)
        changes.append(f"keys that cannot be seen here change too: `max_tokens`, {listed}")
    return changes


def _describe_caps(sent_keys: list[str], adaptation: models.Adaptation) -> list[str]:
    changes = []
    if "max_tokens" in sent_keys and "max_tokens" in adaptation.refused_keys:
        changes.append("`max_tokens` becomes `max_completion_tokens`")
    for key in models.CAP_KEYS:
        if key in sent_keys and adaptation.starts_reasoning:
            room = models.REASONING_ROOM
            changes.append(f"a smaller `{key}` is raised by {room}, as reasoning counts against it")
    return changes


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
