"""Decide each flow's fate: rewritten whole, bridged, ignored, or left with reasons."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from ...api.versions import Versions
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.walking import TooTangled
from ...report import Remark
from ...sources.project import Project
from ..findings import is_ignored, out_of_reach
from ..wrapping import wrap_sender
from . import rules
from .blind_spots import blind_spots
from .flows import Flow
from .log import Log
from .notes import notes_on
from .pairing import log_of
from .rules.plan import Plan
from .support import Support, support_for
from .survey import Survey


@dataclass(frozen=True)
class Verdict:
    flow: Flow
    fate: Literal["rewritten", "bridged", "ignored", "left"]
    draft: Draft | None = None
    blockers: Sequence[Remark] = ()
    notes: Sequence[Remark] = ()


@dataclass
class Judge:
    project: Project
    facts: Facts
    bridge: bool

    def __post_init__(self) -> None:
        self._versions = Versions(self.project, self.facts)

    def verdict(self, flow: Flow, survey: Survey, blockers: Sequence[Remark]) -> Verdict:
        """Judge a flow, given the reasons to leave it that come from around it."""
        facts = self.facts
        places = [*(request.node for request in flow.requests), *flow.words(facts), *survey.renames]
        if any(is_ignored(facts.code, node) for node in places):
            return Verdict(flow, "ignored")
        notes = list(notes_on(facts, flow))
        if all(request.is_bridged for request in flow.requests):
            return Verdict(flow, "bridged", notes=notes)
        support = support_for(facts, flow, self._versions, self.project.root)
        notes += filter(None, [support.note])
        blockers = [*blockers, *survey.blockers, *blind_spots(facts, flow)]
        blockers += filter(None, [support.blocker])
        plan = Plan(facts, flow, survey, Log({}), support, Draft(facts.code))
        if not (blockers := blockers or self._rewrite(plan)):
            return Verdict(
                flow, "rewritten", plan.draft, notes=[*notes, *survey.notes, *plan.notes]
            )
        reads_raw_bytes = any(blocker.code == "unknown-request" for blocker in survey.blockers)
        if self.bridge and support.has_tools and not reads_raw_bytes:
            if not (obstacles := list(self._wrap(flow, draft := Draft(facts.code), support))):
                return Verdict(flow, "bridged", draft, notes=notes)
            blockers += obstacles
        return Verdict(
            flow, "left", blockers=blockers, notes=[n for n in notes if n != support.note]
        )

    def _rewrite(self, plan: Plan) -> list[Remark]:
        try:
            if plan.flow.has_calls_in_history:
                plan.log = log_of(plan.facts, plan.flow)
            if plan.log.blockers:
                return plan.log.blockers
            rules.rewrite(plan)
        except TooTangled:
            return [Remark("too-tangled", plan.flow.requests[0].node, "it has too many paths")]
        except CannotEdit as refusal:
            return [refusal.remark]
        return list(out_of_reach(self.project, plan.draft))

    def _wrap(self, flow: Flow, draft: Draft, support: Support) -> Iterator[Remark]:
        senders = []
        for request in (request for request in flow.requests if not request.is_bridged):
            if request.sender is None:
                yield Remark("unknown-request", request.node, "the bridge cannot wrap this request")
            else:
                senders.append(request.sender)
        try:
            for sender in dict.fromkeys(senders):
                wrap_sender(draft, sender, "bridge", [] if support.flag else ["limit_calls=False"])
        except CannotEdit as refusal:
            yield refusal.remark
        yield from out_of_reach(self.project, draft)
