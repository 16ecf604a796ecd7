"""The migration from start to end: each request is edited, bridged or left, and then the names."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...api import models
from ...api.old_sdk import FLOOR
from ...edits.applying import applied
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.syntax import Node, string
from ...report import Finding, Remark
from ...sources.pins import Pin, Pins, raised
from ...sources.project import Project
from .. import Options, Outcome, entries
from ..findings import is_ignored, located, location, out_of_reach
from . import bridging, keys
from .literals import other_use
from .survey import Asking, Mention, Survey, survey

MAX_TRACED = 3_000_000  # characters
_HAS_NEW_KEYS, _HAS_RESPONSES = "1.58", "1.66"


def plan(project: Project, options: Options) -> Outcome:
    found = survey(project, MAX_TRACED)
    assert options.model
    return _Planner(project, options, options.model, found).outcome() if found else Outcome()


@dataclass
class _Plan:
    """For one request. With no changes and no bridge, it is left."""

    changes: keys.Changes | None = None
    is_bridged: bool = False
    blockers: list[Remark] = field(default_factory=list)


class _Planner:
    def __init__(self, project: Project, options: Options, name: str, found: Survey) -> None:
        self.project, self.options, self.name, self.found = project, options, name, found
        self.facts, self.code = found.facts, found.facts.code
        self.model = models.model_named(name)
        self.pins, self.to_raise = Pins(project, "openai"), list[Pin]()
        self.carriers = {call for each in found.askings for call in each.request.carriers}
        self.plans: dict[Asking, _Plan] = {}
        self.routes = {each: bridging.route(self.facts, each).keys() for each in found.askings}

    def outcome(self) -> Outcome:
        self.plans = {
            each: self._in_source(each) for each in self.found.askings if self._is_due(each)
        }
        while demoted := list(self._entangled()):
            for asking, remark in demoted:
                self.plans[asking] = self._at_run_time(asking, remark)
        outcome = Outcome()
        self._edit(outcome)
        self._report(outcome)
        return outcome

    # Which requests

    def _retired(self, asking: Asking) -> dict[Node, str]:
        named = asking.literals.items()
        is_litellm = asking.request.client == "litellm"  # which has bare names of its own
        return {
            node: name
            for node, name in named
            if self._is_replaced(name) and not (is_litellm and models.is_placeholder(name))
        }

    def _is_replaced(self, name: str) -> bool:
        is_dead = models.is_replaceable(name) or models.is_placeholder(name)
        return is_dead and name.removeprefix("openai/") != self.name

    def _is_due(self, asking: Asking) -> bool:
        places = (asking.request.node, *asking.literals)
        if "openai" not in asking.hosts or asking.is_ignored:
            return False
        if not any(self.code.path(node) in self.project.chosen for node in places):
            return False
        if asking.bridged_model:
            return string(asking.bridged_model) != self.name
        if self.name in asking.literals.values() and self.model and not asking.is_on_responses:
            is_refused = keys.refusals(self.facts, asking.request, self.model)
            if is_refused or self._needs_responses(asking):
                return True
        return bool(self._retired(asking)) or (
            asking.is_open and not self._names_a_current_one(asking)
        )

    def _names_a_current_one(self, asking: Asking) -> bool:
        """Whether an unseen value only overrides a default, with no sign of a retired name."""
        is_told = bool(asking.literals)
        return is_told and not any(self._is_replaced(m.name) for m in self._sources(asking))

    def _sources(self, asking: Asking) -> list[Mention]:
        """Return the mentions from which an unseen model may come."""
        loose = (*self.found.mentions, *self.found.unread) if asking.is_open else ()
        return [m for m in loose if self._is_replaced(m.name) and m.may_be_a_setting]

    def _sharing(self, asking: Asking) -> list[Asking]:
        """Return the requests that would change their API together with this one."""
        route = self.routes[asking]
        return [each for each in self.routes if each is asking or self.routes[each] & route]

    def _needs_responses(self, asking: Asking) -> bool:
        return any(map(self._is_refused_on_chat, self._sharing(asking)))

    def _is_refused_on_chat(self, asking: Asking) -> bool:
        request = asking.request
        may_offer = keys.offers_tools(self.facts, request) or entries.is_open(
            self.facts, request.bodies
        )
        return bool(self.model and models.needs_responses(self.model, ["tools"] * may_offer))

    # How

    def _in_source(self, asking: Asking) -> _Plan:
        if remark := next(self._obstacles(asking), None):
            return self._at_run_time(asking, remark)
        if self.model is None or asking.is_on_responses:
            return _Plan(keys.Changes())
        try:
            is_sdk_old = bool(self._too_old(asking, _HAS_NEW_KEYS))
            changes = keys.changes_for(self.facts, asking.request, self.model, is_sdk_old)
            changes.apply(trial := Draft(self.code))
            for literal in self._retired(asking):
                trial.rename(literal, self.name)
        except CannotEdit as refusal:
            return self._at_run_time(asking, refusal.remark._replace(code="model-keys"))
        if remark := next(out_of_reach(self.project, trial), None):
            return self._at_run_time(asking, remark)
        return _Plan(changes)

    def _obstacles(self, asking: Asking) -> Iterator[Remark]:
        node, retired = asking.request.node, self._retired(asking)
        if self._needs_responses(asking) and not asking.is_on_responses:
            what = "requests" if self.model and self.model.chat == "nothing" else "tools"
            yield Remark("needs-responses", node, f"{self.name} takes {what} only on Responses")
        if asking.bridged_model or asking.hosts != {"openai"}:
            yield Remark("model-elsewhere", node, "this request may also go to another host")
        if asking.is_open and (self._sources(asking) or not asking.literals):
            yield Remark("model-elsewhere", node, "this request's model is set outside the code")
        for literal, name in asking.literals.items():
            if literal not in retired and models.model_named(name) != self.model:
                yield Remark("model-elsewhere", literal, f"the request may also name {name}")

    def _at_run_time(self, asking: Asking, remark: Remark) -> _Plan:
        request, draft = asking.request, Draft(self.code)
        to_responses = self._needs_responses(asking) and not asking.is_on_responses
        if not self.options.bridge:
            return _Plan(blockers=[remark])
        try:
            if any(
                getattr(v, "value", 1) not in (1, None)
                for b in request.bodies
                for v in self.facts.stored(b, "n")
            ):
                raise CannotEdit(
                    request.node, "the new model gives one answer, but this asks for more"
                )
            for literal, name in self._retired(asking).items():
                if not models.is_replaceable(name) and other_use(
                    self.facts, literal, name, self.carriers
                ):
                    raise CannotEdit(
                        literal, f"the bridge replaces only OpenAI's names, not {name}"
                    )
            if to_responses:
                for each in self._sharing(asking):
                    self._check_responses(each)
            bridging.wrap(self.facts, draft, asking, self.name, to_responses)
        except CannotEdit as refusal:
            return _Plan(blockers=[refusal.remark._replace(code=remark.code), remark])
        obstacles = list(out_of_reach(self.project, draft))
        return _Plan(blockers=[*obstacles, remark]) if obstacles else _Plan(is_bridged=True)

    def _check_responses(self, asking: Asking) -> None:
        node = asking.request.node
        if not self._is_due(asking):
            raise CannotEdit(node, "this shares its function with a request that is to stay")
        if asking.request.client != "sdk":
            raise CannotEdit(node, "only a request of the current SDK can be bridged to Responses")
        kept = (name for n, name in asking.literals.items() if n not in self._retired(asking))
        if asking.hosts != {"openai"} or not all(map(models.model_named, kept)):
            raise CannotEdit(node, "this may also go to a host that has no Responses API")
        for pin in self._too_old(asking, _HAS_RESPONSES):
            raise CannotEdit(node, f"the pinned openai{pin.allowed} has no Responses API")

    def _too_old(self, asking: Asking, version: str) -> list[Pin]:
        """Return the pins that hold the SDK below a version, unless they can be raised."""
        if asking.request.client not in ("sdk", "helper"):
            return []
        pins = self.pins.nearest(self.code.path(asking.request.node))
        pins = [pin for pin in pins if not pin.allows_from(version)]
        if self.options.sdk and len(raised(self.project, pins, FLOOR)) == len(
            {p.path for p in pins}
        ):
            self.to_raise += pins
            return []
        return pins

    def _kept(self, literal: Node, name: str) -> Remark | None:
        """Return the reason why a retired name must stay where it is written."""
        if use := other_use(self.facts, literal, name, self.carriers):
            return Remark("model-elsewhere", use, f"{name} is used here too, not only in requests")
        if is_ignored(self.code, literal) or self.code.path(literal) not in self.project.chosen:
            return Remark("model-elsewhere", literal, "this must change, but is to be left alone")
        for other in (each for each in self.found.askings if literal in each.literals):
            plan = self.plans.get(other)
            if other.hosts != {"openai"} or plan is None or plan.blockers:
                return Remark("model-elsewhere", other.request.node, f"this request keeps {name}")
        return None

    def _entangled(self) -> Iterator[tuple[Asking, Remark]]:
        """Yield the requests whose edits would reach a request or a use that does not want them."""
        for asking, plan in self.plans.items():
            if plan.changes is None:
                continue
            reasons = [self._kept(*named) for named in self._retired(asking).items()]
            for node in plan.changes.touched():
                reasons += [
                    Remark("model-keys", node, "another request shares this, and needs it as it is")
                    for other in self.found.askings
                    if any(
                        entry.holder is node for entry in self.facts.entries(other.request.bodies)
                    )
                    if not (
                        (theirs := self.plans.get(other))
                        and theirs.changes
                        and node in theirs.changes.touched()
                    )
                ]
            if reason := next(filter(None, reasons), None):
                yield asking, reason

    # The outcome

    def _wrapped(self, asking: Asking) -> Draft:
        to_responses = self._needs_responses(asking) and not asking.is_on_responses
        # On Responses the bridge adapts any request, so it needs the name only to replace one.
        is_named = to_responses and not any(
            each.is_open
            or each.bridged_model
            or any(self._kept(*named) for named in self._retired(each).items())
            for each in self._sharing(asking)
        )
        draft = Draft(self.code)
        bridging.wrap(self.facts, draft, asking, None if is_named else self.name, to_responses)
        return draft

    def _edit(self, outcome: Outcome) -> None:
        draft, changes = Draft(self.code), keys.Changes()
        for plan in self.plans.values():
            changes.merge(plan.changes or keys.Changes())
        literals = {n: name for each in self.plans for n, name in self._retired(each).items()}
        drafts = [draft, *(self._wrapped(each) for each, p in self.plans.items() if p.is_bridged)]
        try:
            changes.apply(draft)
            for literal, name in literals.items():
                if not self._kept(literal, name):
                    draft.rename(
                        literal,
                        "openai/" * name.startswith("openai/") + self.name.removeprefix("openai/"),
                    )
            for module in {module: None for each in drafts for module in each.edits}:
                involved = [each for each in drafts if module in each.edits]
                outcome.files[module.path] = applied(self.project, self.code, module, involved)
        except CannotEdit as refusal:
            remark = refusal.remark._replace(code="model-keys")
            self.plans, outcome.files = {each: _Plan(blockers=[remark]) for each in self.plans}, {}
        if outcome.files:
            outcome.files |= raised(
                self.project, [p for p in self.to_raise if p.path not in outcome.files], FLOOR
            )

    def _report(self, outcome: Outcome) -> None:
        notes: list[Remark] = []
        for asking, plan in self.plans.items():
            start = location(self.code, asking.request.node)[0]
            outcome.left += located(self.code, plan.blockers, start)
            for source in self._sources(asking) if plan.blockers else ():
                outcome.left.append(
                    Finding(
                        source.location,
                        "model-elsewhere",
                        f"it may be {source.name}, from here",
                        start,
                    )
                )
            notes += plan.changes.notes if plan.changes else ()
            for literal, name in self._retired(asking).items() if not plan.blockers else ():
                if models.is_placeholder(name):
                    notes.append(
                        Remark(
                            "changed-key",
                            literal,
                            f"OpenAI has no model `{name}`, so it was taken for a placeholder",
                        )
                    )
            if plan.is_bridged and (lost := self._dropped(asking)):
                notes.append(
                    Remark(
                        "changed-key",
                        asking.request.node,
                        f"the bridge leaves out {lost}, which {self.name} refuses",
                    )
                )
            if self.model is None and not plan.blockers:
                notes.append(
                    Remark(
                        "unknown-model",
                        asking.request.node,
                        f"nothing is known of {self.name}, so the keys are as they were",
                    )
                )
        for asking in (each for each in self.found.askings if "openai" not in each.hosts):
            if self._retired(asking) or "azure" in asking.hosts:
                host = "Azure" if "azure" in asking.hosts else "another host"
                notes.append(
                    Remark(
                        "other-host",
                        asking.request.node,
                        f"this goes to {host}, so its model is left alone",
                    )
                )
        outcome.notes += [
            n for n in located(self.code, notes) if n.location.path in self.project.chosen
        ]
        for mention in (*(m for m in self.found.mentions if m.is_sent), *self.found.unread):
            if self._is_replaced(mention.name) and mention.location.path in self.project.chosen:
                reason = f"{mention.name} is named for a request that is not followed"
                outcome.left.append(Finding(mention.location, "other-request", reason))

    def _dropped(self, asking: Asking) -> str:
        if self.model is None:
            return ""
        given = keys.keys_of(self.facts, asking.request)
        effort = models.effort_for(self.model, given, None, not self._needs_responses(asking))
        refused = set(models.refused_keys(self.model, effort)) - {"max_tokens", "n"}
        return ", ".join(f"`{key}`" for key in dict.fromkeys(given) if key in refused)
