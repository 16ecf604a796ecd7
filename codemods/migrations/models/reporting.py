"""What is left for a person, and the notes on what has changed."""

from collections.abc import Iterator, Mapping

from ...api import models
from ...report import Finding, Remark
from ..findings import located, location
from . import keys
from .deciding import Verdict
from .goal import Goal
from .survey import Asking

_SOURCES_SHOWN = 3


def left(goal: Goal, verdicts: Mapping[Asking, Verdict]) -> Iterator[Finding]:
    for asking, verdict in verdicts.items():
        start = location(goal.code, asking.request.node)[0]
        yield from located(goal.code, verdict.blockers, start)
        for source in goal.sources(asking)[:_SOURCES_SHOWN] if verdict.blockers else ():
            reason = f"it may be {source.name}, from here"
            yield Finding(source.location, "model-elsewhere", reason, start)
    for mention in (*(m for m in goal.found.mentions if m.is_sent), *goal.found.unread):
        if mention.name != goal.name and mention.location.path in goal.project.chosen:
            reason = f"{mention.name} is named for a request that is not followed"
            yield Finding(mention.location, "other-request", reason)


def notes(goal: Goal, verdicts: Mapping[Asking, Verdict]) -> list[Finding]:
    done = [(asking, verdict) for asking, verdict in verdicts.items() if not verdict.blockers]
    remarks = [remark for each in done for remark in _on_a_change(goal, *each)]
    for asking in (each for each in goal.found.askings if "openai" not in each.hosts):
        if "azure" in asking.hosts or any(map(goal.replaces, asking.literals.values())):
            host = "Azure" if "azure" in asking.hosts else "another host"
            reason = f"this goes to {host}, so its model is left alone"
            remarks.append(Remark("other-host", asking.request.node, reason))
    found = located(goal.code, remarks)
    for mention in goal.found.mocked if done else ():
        found.append(Finding(mention.location, "model-source", f"this test expects {mention.name}"))
    return [n for n in found if n.location.path in goal.project.chosen]


def _on_a_change(goal: Goal, asking: Asking, verdict: Verdict) -> Iterator[Remark]:
    node = asking.request.node
    yield from verdict.changes.notes if verdict.changes else ()
    for literal, name in goal.retired(asking).items():
        if not goal.replaces(name):
            yield Remark("model-source", literal, f"`{name}` was taken for a placeholder")
        elif asking.has_unseen_model and not verdict.is_bridged:
            reason = f"only this default changes, and the request's keys now suit {goal.name}"
            yield Remark("model-source", literal, reason)
    if len(names := dict.fromkeys(goal.retired(asking).values())) > 1:
        yield Remark("model-source", node, f"{' and '.join(names)} are now the same model")
    if goal.model is None:
        yield Remark("unknown-model", node, f"nothing is known of {goal.name}, so no key changes")
    elif verdict.is_bridged:
        given, is_on_chat = (
            keys.keys_of(goal.facts, asking.request),
            not goal.needs_responses(asking),
        )
        effort = models.effort_for(goal.model, given, None, is_on_chat)
        refused = set(models.refused_keys(goal.model, effort)) - {"max_tokens", "n"}
        if lost := ", ".join(f"`{key}`" for key in dict.fromkeys(given) if key in refused):
            reason = f"the bridge leaves out {lost}, which {goal.name} refuses"
            yield Remark("changed-key", node, reason)
