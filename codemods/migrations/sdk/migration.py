"""The migration from start to end. Only one SDK can be installed, so a project moves as one."""

from pathlib import Path

from ...api.clients import Clients
from ...api.old_sdk import CLASSES
from ...edits.applying import edited_files
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...report import Finding
from ...sources.project import Project
from .. import Options, Outcome, entries
from ..findings import located, location, out_of_reach
from . import (
    calls,
    error_attributes,
    error_classes,
    imports,
    reply_conversion,
    type_annotations,
    unsupported,
)
from .context import Move
from .dependencies import Dependencies
from .installations import environments
from .lost_hosts import find_lost_hosts
from .settings import Settings

_CHANGES = (
    "this now needs the current SDK, which retries a failed request twice by itself, words its "
    "errors differently, and reads OPENAI_BASE_URL and OPENAI_ORG_ID in place of OPENAI_API_BASE "
    "and OPENAI_ORGANIZATION"
)


def plan(project: Project, options: Options) -> Outcome:
    outcome, dependencies = Outcome(), Dependencies(project)
    for files, facts, is_all_seen in environments(project):
        move = Move(facts, options, Draft(facts.code))
        clients = Clients(project, facts)
        found, settings = calls.find_calls(move), Settings(move, clients)
        missed = list(unsupported.in_unread_code(project, facts, files))
        is_old = found or any(
            path and path[0] in (*CLASSES, "error", "embeddings_utils")
            for path in move.uses.values()
        )
        if not (is_old or missed):
            continue
        _edit(move, settings, found, is_all_seen)
        edited = _verified(project, move)
        left = [*dependencies.holding_back(files), *missed]
        left += find_lost_hosts(project, files, move, clients, found)
        if any(entries.has_unseen_keys(facts, [call.body]) for call in found):
            left += dependencies.old_keywords(files)
        left += located(facts.code, move.blockers)
        start = location(facts.code, found[0].node)[0] if found else None
        if left:
            outcome.left += [finding._replace(flow=start) for finding in left]
            continue
        outcome.files |= edited
        first = found[0].node if found else next(iter(move.uses))
        outcome.notes.append(Finding(location(facts.code, first)[0], "new-sdk", _CHANGES))
        outcome.notes += located(facts.code, move.notes)
        dependencies.raise_pins(files, outcome)
    return outcome


def _edit(move: Move, settings: Settings, found: list[calls.Call], is_all_seen: bool) -> None:
    unsupported.check_uses(move)
    needs_dicts = False
    with move.attempt():
        needs_dicts = type_annotations.rewrite(move)
    settings.rewrite()
    error_classes.rewrite(move)
    error_attributes.rewrite(move)
    to_adapt = reply_conversion.rewrite(move, found, needs_dicts, is_all_seen)
    calls.rewrite(move, settings, found)
    reply_conversion.adapt(move, to_adapt)
    imports.rewrite(move)
    unsupported.check_strings(move, found)


def _verified(project: Project, move: Move) -> dict[Path, bytes]:
    move.blockers += out_of_reach(project, move.draft)
    try:
        return {} if move.blockers else edited_files(project, [move.draft])
    except CannotEdit as refusal:
        move.blockers.append(refusal.remark._replace(code="old-sdk-use"))
        return {}
