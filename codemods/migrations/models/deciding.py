"""Decide each request's fate: edited in the source, bridged, or left with reasons."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...api import models
from ...api.old_sdk import FLOOR
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.syntax import Node
from ...report import Remark
from ...sources.pins import Pin, raised
from .. import Options
from ..findings import is_ignored, out_of_reach
from . import bridging, keys
from .goal import Goal
from .literals import is_carried, other_use
from .survey import Asking

_HAS_NEW_KEYS, _HAS_RESPONSES = "1.58", "1.66"


@dataclass
class Verdict:
    changes: keys.Changes | None = None
    is_bridged: bool = False
    pins: list[Pin] = field(default_factory=list)
    """Those that must be raised."""
    blockers: list[Remark] = field(default_factory=list)


class Judge:
    def __init__(self, goal: Goal, options: Options) -> None:
        self._goal, self._options, self._facts = goal, options, goal.facts
        askings = goal.found.askings
        self._carriers = {call for each in askings for call in each.request.carriers}
        self.verdicts = {each: self._in_source(each) for each in askings if goal.is_due(each)}
        while demoted := list(self._entangled()):
            for asking, remark in demoted:
                self.verdicts[asking] = self._at_run_time(asking, remark)

    def _in_source(self, asking: Asking) -> Verdict:
        goal, changes, trial = self._goal, keys.Changes(), Draft(self._goal.code)
        if remark := next(self._obstacles(asking), None):
            return self._at_run_time(asking, remark)
        try:
            if goal.model and not asking.is_on_responses:  # where the bridge adapts the keys
                is_sdk_old = bool(goal.pins_below(asking, _HAS_NEW_KEYS))
                old = (models.model_named(name) for name in goal.retired(asking).values())
                did_reason = {bool(each and models.reasons(each, None)) for each in old} == {True}
                changes = keys.changes_for(
                    self._facts, asking.request, goal.model, is_sdk_old, did_reason
                )
            changes.apply(self._facts, trial)
            for literal in goal.retired(asking):
                trial.rename(literal, goal.name)
        except CannotEdit as refusal:
            return self._at_run_time(asking, refusal.remark._replace(code="model-keys"))
        remark = next(out_of_reach(goal.project, trial), None)
        return self._at_run_time(asking, remark) if remark else Verdict(changes)

    def _obstacles(self, asking: Asking) -> Iterator[Remark]:
        goal, node = self._goal, asking.request.node
        if goal.needs_responses(asking):
            yield Remark("needs-responses", node, f"{goal.name} takes this only on Responses")
        if asking.bridged_model or asking.hosts != {"openai"}:
            yield Remark("model-elsewhere", node, "this request may also go to another host")
        if goal.is_set_outside(asking):
            yield Remark("model-elsewhere", node, "this request's model is set somewhere else")
        for literal, name in asking.literals.items():
            if literal not in goal.retired(asking) and models.model_named(name) != goal.model:
                yield Remark("model-elsewhere", literal, f"the request may also name {name}")

    def _at_run_time(self, asking: Asking, remark: Remark) -> Verdict:
        goal, draft, facts = self._goal, Draft(self._goal.code), self._facts
        if not self._options.bridge:
            return Verdict(blockers=[remark])
        sharing = goal.sharing(asking) if goal.needs_responses(asking) else []
        try:
            for entry in facts.entries(asking.request.bodies, "n") if goal.model else ():
                if any(getattr(v, "value", 1) not in (1, None) for v in facts.values(entry.value)):
                    raise CannotEdit(entry.holder, keys.ONE_ANSWER)
            pins = [pin for each in sharing for pin in self._for_responses(each)]
            bridging.wrap(facts, draft, asking, goal.name, bool(sharing))
        except CannotEdit as refusal:
            return Verdict(blockers=[refusal.remark._replace(code=remark.code), remark])
        if obstacles := list(out_of_reach(goal.project, draft)):
            return Verdict(blockers=[*obstacles, remark])
        return Verdict(is_bridged=True, pins=pins)

    def _for_responses(self, asking: Asking) -> list[Pin]:
        """Make sure that a request can move there, and return the pins to raise for it."""
        goal, node = self._goal, asking.request.node
        kept = (name for n, name in asking.literals.items() if n not in goal.retired(asking))
        if not goal.is_due(asking):
            raise CannotEdit(node, "this shares its function with a request that is to stay")
        if asking.request.client != "sdk":
            raise CannotEdit(node, "only `create` of the current SDK can be bridged to Responses")
        if asking.hosts != {"openai"} or not all(map(models.model_named, kept)):
            raise CannotEdit(node, "this may also go to a host that has no Responses API")
        pins = goal.pins_below(asking, _HAS_RESPONSES)
        for pin in pins:
            if not (self._options.sdk and raised(goal.project, [pin], FLOOR)):
                raise CannotEdit(
                    node, f"openai{pin.allowed} ({pin.path.name}) has no Responses API"
                )
        return pins

    def why_kept(self, literal: Node, name: str) -> Remark | None:
        """Return the reason why a retired name must stay where it is written."""
        goal = self._goal
        if use := other_use(self._facts, literal, name, self._carriers):
            return Remark("model-elsewhere", use, f"{name} is used here too, not only in requests")
        for each in (each for each in goal.found.askings if literal in each.literals):
            options = (v for v in each.models if getattr(v, "root", "") == "argparse")
            for node in (node for option in options for node in self._facts.places(option)):
                if not is_carried(self._facts, node, self._carriers):
                    return Remark("model-elsewhere", node, f"{name} is used here too")
        if is_ignored(goal.code, literal) or goal.code.path(literal) not in goal.project.chosen:
            return Remark("model-elsewhere", literal, "this must change, but is to be left alone")
        for other in (each for each in goal.found.askings if literal in each.literals):
            verdict = self.verdicts.get(other)
            if other.hosts != {"openai"} or verdict is None or verdict.blockers:
                return Remark("model-elsewhere", other.request.node, f"this request keeps {name}")
        return None

    def _entangled(self) -> Iterator[tuple[Asking, Remark]]:
        """Yield the requests whose edits would reach a request or a use that does not want them."""
        refused = {
            entry.holder
            for each in self._goal.found.askings
            for changes in [self.verdicts.get(each, Verdict()).changes or keys.Changes()]
            for entry in self._facts.entries(each.request.bodies)
            if entry.holder not in changes.touched()
        }
        for asking, verdict in self.verdicts.items():
            if verdict.changes is not None:
                reasons = [self.why_kept(*named) for named in self._goal.retired(asking).items()]
                reasons += [
                    Remark("model-keys", node, "another request shares this, and needs it as it is")
                    for node in verdict.changes.touched()
                    if node in refused
                ]
                if reason := next(filter(None, reasons), None):
                    yield asking, reason
