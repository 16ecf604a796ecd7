"""Decide the fate of each request that must change.

    create(model="gpt-4")                # rewritten: the name and the keys are edited in place
    create(model=os.environ["MODEL"])    # bridged under --bridge, and otherwise left

Each request is first tried by itself. But requests may share a name or a dict of keys, so one that
is not rewritten can hold back another. Decisions are revised until no such conflict remains.
"""

from dataclasses import dataclass, field

from ...api import models
from ...api.old_sdk import SDK_FLOOR
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.syntax import Node
from ...report import Remark
from ...sources.pins import Pin, files_with_raised_pins
from .. import Options
from ..bridges.source import may_bridge
from ..findings import find_unwritable_files, is_ignored
from ..verdict import Verdict
from . import bridging
from .key_changes import KeyChanges, check_bridge_can_drop_n, plan_key_changes, plan_no_reasoning
from .keys import list_bodies
from .model_requests import ModelRequest
from .name_uses import NameUses
from .reply_names import find_broken_uses
from .switch import ModelSwitch

_FIRST_SDK_WITH_NEW_KEYS = "1.58"
_FIRST_SDK_WITH_RESPONSES = "1.66"


@dataclass
class Decision:
    """A request's verdict, with what only `--model` needs in order to carry it out.

    The verdict has no draft. Requests share names and dicts, so editing.py drafts them together.
    """

    verdict: Verdict
    key_changes: KeyChanges = field(default_factory=KeyChanges)
    """Empty unless the request is rewritten, or `turns_reasoning_off`."""
    pins_to_raise: list[Pin] = field(default_factory=list)
    """Empty unless the request is bridged to Responses."""
    turns_reasoning_off: bool = False
    """Whether a bridged request gets `reasoning_effort="none"`, in place of its old name."""


Decisions = dict[ModelRequest, Decision]
"""A request that need not change has no entry."""


def decide_requests(switch: ModelSwitch, options: Options) -> Decisions:
    decisions: Decisions = {}
    for request in switch.inventory.requests:
        if switch.must_change(request):
            decisions[request] = _decide_alone(switch, options, request)
    while conflicts := _find_conflicts(switch, decisions):
        for request, obstacle in conflicts.items():
            decisions[request] = _bridge_or_leave(switch, options, request, obstacle)
    return decisions


def leave_all(decisions: Decisions, refusal: CannotEdit) -> Decisions:
    """Return new decisions that leave every request, for when their edits fail together."""
    blocker = refusal.remark._replace(code="model-keys")
    return {request: _leave([blocker]) for request in decisions}


def is_adapted_by_bridge(request: ModelRequest, decision: Decision) -> bool:
    """Whether the keys of a request that changes are adapted at run time, and not in the source."""
    return decision.verdict.fate == "bridged" or request.is_bridged_to_responses


def _leave(blockers: list[Remark]) -> Decision:
    return Decision(Verdict("left", blockers=blockers))


# Rewriting a request in place


def _decide_alone(switch: ModelSwitch, options: Options, request: ModelRequest) -> Decision:
    """Decide on a request as if it shared nothing, by making its edits in a throwaway draft."""
    # The bridge is no way out of these, since the reply names the new model under it too.
    if broken_uses := find_broken_uses(switch, request):
        return _leave(broken_uses)

    obstacle = _find_obstacle_to_rewriting(switch, request)
    if obstacle:
        return _bridge_or_leave(switch, options, request, obstacle)

    # A loop may rely on where its answers end, and only the bridge can still end them there.
    if switch.refuses_stop(request):
        obstacle = Remark("model-keys", request.node, f"{switch.new_name} refuses `stop`")
        bridged = _bridge_or_leave(switch, options, request, obstacle)
        if bridged.verdict.fate == "bridged":
            return _free_old_name(switch, request) or bridged

    trial = Draft(switch.code)
    try:
        key_changes = _plan_keys(switch, request)
        key_changes.apply(switch.facts, trial)
        for literal in switch.names_to_replace(request):
            trial.rename(literal, switch.new_name)
    except CannotEdit as refusal:
        obstacle = refusal.remark._replace(code="model-keys")
        return _bridge_or_leave(switch, options, request, obstacle)

    unreachable = list(find_unwritable_files(switch.project, trial))
    if unreachable:
        return _bridge_or_leave(switch, options, request, unreachable[0])

    return Decision(Verdict("rewritten", notes=list(key_changes.notes)), key_changes)


def _find_obstacle_to_rewriting(switch: ModelSwitch, request: ModelRequest) -> Remark | None:
    """Return why a new name and new keys would not be right for every run of a request."""
    node = request.node
    if switch.needs_responses(request):
        return Remark("needs-responses", node, f"{switch.new_name} takes this only on Responses")
    if request.bridged_model or request.hosts != {"openai"}:
        return Remark("model-elsewhere", node, "this request may also go to another host")
    if switch.is_model_set_elsewhere(request):
        return Remark("model-elsewhere", node, "this request's model is set somewhere else")
    replaced = switch.names_to_replace(request)
    for literal, name in request.name_literals.items():
        if literal not in replaced and models.model_named(name) != switch.new_model:
            return Remark("model-elsewhere", literal, f"the request may also name {name}")
    return None


def _plan_keys(switch: ModelSwitch, request: ModelRequest) -> KeyChanges:
    if switch.new_model is None:
        return KeyChanges()
    if request.is_bridged_to_responses:  # there, the bridge adapts the keys at run time
        return KeyChanges()
    return plan_key_changes(
        switch.facts,
        request,
        switch.new_model,
        switch.old_models(request),
        is_sdk_old=bool(switch.pins_below(request, _FIRST_SDK_WITH_NEW_KEYS)),
    )


# Bridging a request


def _bridge_or_leave(
    switch: ModelSwitch, options: Options, request: ModelRequest, obstacle: Remark
) -> Decision:
    """Decide on a request that `obstacle` keeps from being rewritten."""
    if not may_bridge(switch.project, options):
        return _leave([obstacle])

    to_responses = switch.needs_responses(request)
    pins: list[Pin] = []
    trial = Draft(switch.code)
    try:
        if switch.new_model:
            check_bridge_can_drop_n(switch.facts, request)
        if to_responses:
            for moving in switch.requests_moving_with(request):
                _check_can_move_to_responses(switch, moving)
                pins += _find_pins_to_raise(switch, options, moving)
        bridging.wrap_request(
            switch.facts, trial, request, model_name=switch.new_name, to_responses=to_responses
        )
    except CannotEdit as refusal:
        return _leave([refusal.remark._replace(code=obstacle.code), obstacle])

    unreachable = list(find_unwritable_files(switch.project, trial))
    if unreachable:
        return _leave([*unreachable, obstacle])
    return Decision(Verdict("bridged"), pins_to_raise=pins)


def _free_old_name(switch: ModelSwitch, request: ModelRequest) -> Decision | None:
    """Write into a bridged request what the bridge would learn from its name, so that can go.

    - create(model="gpt-4", stop="END")
    + bridge(create, model="gpt-6-luna")(model="gpt-6-luna", stop="END", reasoning_effort="none")
    """
    if not switch.name_only_turns_reasoning_off(request):
        return None
    is_sdk_old = bool(switch.pins_below(request, _FIRST_SDK_WITH_NEW_KEYS))
    trial = Draft(switch.code)
    try:
        key_changes = plan_no_reasoning(switch.facts, request, is_sdk_old=is_sdk_old)
        key_changes.apply(switch.facts, trial)
    except CannotEdit:
        return None
    if any(find_unwritable_files(switch.project, trial)):
        return None
    verdict = Verdict("bridged", notes=list(key_changes.notes))
    return Decision(verdict, key_changes, turns_reasoning_off=True)


def _check_can_move_to_responses(switch: ModelSwitch, request: ModelRequest) -> None:
    """Raise `CannotEdit` unless the bridge can send this request to the Responses API."""
    node = request.node
    if not switch.must_change(request):
        raise CannotEdit(node, "this shares its function with a request that is to stay")
    if request.client_kind != "sdk":
        raise CannotEdit(node, "only `create` of the current SDK can be bridged to Responses")
    if request.hosts != {"openai"} or _keeps_an_unknown_name(switch, request):
        raise CannotEdit(node, "this may also go to a host that has no Responses API")


def _keeps_an_unknown_name(switch: ModelSwitch, request: ModelRequest) -> bool:
    """Whether a request may still name a model that is not OpenAI's, such as `"llama3"`."""
    replaced = switch.names_to_replace(request)
    for literal, name in request.name_literals.items():
        if literal not in replaced and models.model_named(name) is None:
            return True
    return False


def _find_pins_to_raise(switch: ModelSwitch, options: Options, request: ModelRequest) -> list[Pin]:
    """Return the pins of an SDK without the Responses API. Raise `CannotEdit` if one must stay."""
    pins = switch.pins_below(request, _FIRST_SDK_WITH_RESPONSES)
    for pin in pins:
        can_raise = options.sdk and files_with_raised_pins(switch.project, [pin], SDK_FLOOR)
        if not can_raise:
            reason = f"openai{pin.allowed} ({pin.path.name}) has no Responses API"
            raise CannotEdit(request.node, reason)
    return pins


# Conflicts over what requests share


def why_name_must_stay(
    switch: ModelSwitch, decisions: Decisions, literal: Node, name: str
) -> Remark | None:
    """Return why a retired name cannot be replaced in its literal, or None if it can."""
    users = [request for request in switch.inventory.requests if literal in request.name_literals]
    uses = NameUses(switch.facts, name, switch.replacement_for(name), switch.carriers)
    if obstacle := uses.find_obstacle(literal, users):
        return obstacle

    if is_ignored(switch.code, literal) or switch.code.path(literal) not in switch.project.chosen:
        return Remark("model-elsewhere", literal, "this must change, but is to be left alone")

    for request in users:
        will_change = request in decisions and decisions[request].verdict.fate != "left"
        if request.hosts != {"openai"} or not will_change:
            return Remark("model-elsewhere", request.node, f"this request keeps {name}")
        decision = decisions[request]
        if decision.turns_reasoning_off:
            continue
        if is_adapted_by_bridge(request, decision) and switch.bridge_needs_name(request, name):
            return Remark("model-elsewhere", request.node, f"the bridge must see {name} here")
    return None


def _find_conflicts(switch: ModelSwitch, decisions: Decisions) -> dict[ModelRequest, Remark]:
    """Return the requests whose edits would change what other code needs as it is."""
    kept_entries = _find_kept_entries(switch, decisions)
    conflicts = {}
    for request, decision in decisions.items():
        if decision.verdict.fate != "rewritten" and not decision.turns_reasoning_off:
            continue
        conflict = _find_conflict(switch, decisions, request, kept_entries)
        if conflict:
            conflicts[request] = conflict
    return conflicts


def _find_conflict(
    switch: ModelSwitch, decisions: Decisions, request: ModelRequest, kept_entries: set[Node]
) -> Remark | None:
    for literal, name in switch.names_to_replace(request).items():
        if conflict := why_name_must_stay(switch, decisions, literal, name):
            return conflict
    for node in decisions[request].key_changes.touched_nodes():
        if node in kept_entries:
            return Remark("model-keys", node, "another request shares this, and needs it as it is")
    return None


def _find_kept_entries(switch: ModelSwitch, decisions: Decisions) -> set[Node]:
    """Return the arguments and dict items that at least one request sends and does not change."""
    kept = set()
    for request in switch.inventory.requests:
        touched: list[Node] = []
        if request in decisions:
            touched = decisions[request].key_changes.touched_nodes()
        for entry in switch.facts.entries(list_bodies(switch.facts, request)):
            if entry.node not in touched:
                kept.add(entry.node)
    return kept
