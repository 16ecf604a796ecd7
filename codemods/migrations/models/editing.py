"""Carry out the decisions: edit keys and names, add the bridge, and raise the SDK's pins.

    - MODEL = "gpt-4"
    + MODEL = "gpt-6-luna"
      create(model=MODEL, messages=first)
      create(model=MODEL, messages=second)

All requests are drafted together, so that what they share is edited once.
"""

from pathlib import Path

from ...api.old_sdk import SDK_FLOOR
from ...edits.applying import apply_drafts
from ...edits.draft import Draft
from ...python.syntax import Node
from ...report import Finding, Location
from ...sources.pins import Pin, files_with_raised_pins
from .. import Outcome
from . import bridging
from .deciding import Decisions, why_name_must_stay
from .key_changes import KeyChanges
from .model_requests import ModelRequest
from .switch import ModelSwitch


def edit_files(switch: ModelSwitch, decisions: Decisions) -> dict[Path, bytes]:
    """Return the new contents of the Python files that change, or raise `CannotEdit`."""
    shared_draft = Draft(switch.code)
    _change_keys(switch, decisions, shared_draft)
    _replace_names(switch, decisions, shared_draft)
    drafts = [shared_draft]
    for request, decision in decisions.items():
        if decision.verdict.fate == "bridged":
            drafts.append(_draft_bridge(switch, decisions, request))
    return apply_drafts(switch.project, drafts)


def raise_pins(switch: ModelSwitch, decisions: Decisions, outcome: Outcome) -> None:
    """Add to an outcome the files whose pins are raised, and a note on each pin that cannot be.

    A `setup.py` with a request in it cannot be edited again, as `files_with_raised_pins` starts
    from its old text.
    """
    pins: list[Pin] = []
    for decision in decisions.values():
        pins += decision.pins_to_raise
    editable = []
    for pin in dict.fromkeys(pins):
        if pin.path in outcome.files:
            reason = f"{pin.package}{pin.allowed} must become {pin.package}>={SDK_FLOOR}"
            outcome.notes.append(Finding(Location(pin.path, pin.line, 1), "sdk-pin", reason))
        else:
            editable.append(pin)
    outcome.files |= files_with_raised_pins(switch.project, editable, SDK_FLOOR)


def _change_keys(switch: ModelSwitch, decisions: Decisions, draft: Draft) -> None:
    all_changes = KeyChanges()
    for decision in decisions.values():
        all_changes.merge(decision.key_changes)
    all_changes.apply(switch.facts, draft)


def _replace_names(switch: ModelSwitch, decisions: Decisions, draft: Draft) -> None:
    old_names: dict[Node, str] = {}
    for request in decisions:
        old_names |= switch.names_to_replace(request)
    for literal, old_name in old_names.items():
        if not why_name_must_stay(switch, decisions, literal, old_name):
            draft.rename(literal, switch.replacement_for(old_name))


def _draft_bridge(switch: ModelSwitch, decisions: Decisions, request: ModelRequest) -> Draft:
    to_responses = switch.needs_responses(request)
    model_name: str | None = switch.new_name
    # On Responses the bridge adapts every request, so it needs the name only to replace one.
    if to_responses:
        group = switch.requests_moving_with(request)
        if not any(_may_keep_old_name(switch, decisions, member) for member in group):
            model_name = None
    draft = Draft(switch.code)
    bridging.wrap_request(
        switch.facts, draft, request, model_name=model_name, to_responses=to_responses
    )
    return draft


def _may_keep_old_name(switch: ModelSwitch, decisions: Decisions, request: ModelRequest) -> bool:
    """Whether a request may still name its old model after the literals have been edited."""
    if request.has_unseen_model or request.bridged_model:
        return True
    for literal, name in switch.names_to_replace(request).items():
        if why_name_must_stay(switch, decisions, literal, name):
            return True
    return False
