"""The migration from start to end.

Only one SDK can be installed at a time, so the files of an installation move whole or not at all.
Every rule runs even after one has found a blocker, so that one report has all that is in the way.
"""

from pathlib import Path

from ...api.clients import Clients
from ...api.old_sdk import CLASSES
from ...edits.applying import apply_drafts
from ...edits.splicing import CannotEdit
from ...report import Finding
from ...sources.project import Project
from .. import Options, Outcome
from ..findings import find_unwritable_files, locate_node, locate_remarks
from . import (
    calls,
    dependencies,
    error_attributes,
    error_classes,
    imports,
    reply_conversion,
    type_annotations,
    unsupported,
)
from .context import RuleContext
from .installations import Installation, find_installations
from .lost_hosts import find_lost_hosts
from .requests import Request, find_requests, may_have_unseen_keywords
from .settings import Settings

_NAMES_OF_OLD_CODE = (*CLASSES, "error", "embeddings_utils")
_NEW_SDK_NOTE = (
    "this now needs the current SDK, which retries a failed request twice by itself, words its "
    "errors differently, and reads OPENAI_BASE_URL and OPENAI_ORG_ID in place of OPENAI_API_BASE "
    "and OPENAI_ORGANIZATION"
)


def migrate(project: Project, options: Options) -> Outcome:
    outcome = Outcome()
    for installation in find_installations(project):
        _migrate_installation(project, installation, options, outcome)
    return outcome


def _migrate_installation(
    project: Project, installation: Installation, options: Options, outcome: Outcome
) -> None:
    """Add either the installation's new files to `outcome`, or the reasons why it is left."""
    facts, files = installation.facts, installation.files
    context = RuleContext(facts, options)
    clients = Clients(project, facts)

    # 1. Find the old code.
    requests = find_requests(facts)
    untraced_uses = unsupported.find_untraced_uses(project, facts.code, files)
    if not (requests or untraced_uses or _names_old_code(context)):
        return

    # 2. Draft the edits, and check that they give valid files.
    _apply_rules(context, clients, requests, installation.is_fully_traced)
    new_files = _render_files(project, context)

    # 3. Look for obstacles beyond the rules' reach, such as a pin or a line of `.env`.
    obstacles = dependencies.find_old_dependencies(project, files)
    obstacles += untraced_uses
    obstacles += find_lost_hosts(project, files, context, clients, requests)
    if may_have_unseen_keywords(facts, requests):
        obstacles += unsupported.find_old_keywords_in_settings(project, files)

    # 4. Leave everything, or change everything.
    if obstacles or context.verdict.blockers:
        context.leave()
        outcome.left += _report_blockers(context, requests, obstacles)
    else:
        outcome.files |= new_files
        outcome.notes += _report_notes(context, requests)
        dependencies.raise_pins(project, files, outcome)


def _names_old_code(context: RuleContext) -> bool:
    """Whether the code has a name that only 0.x has, such as `openai.error.Timeout`."""
    return any(path and path[0] in _NAMES_OF_OLD_CODE for path in context.sdk_uses.values())


def _apply_rules(
    context: RuleContext, clients: Clients, requests: list[Request], is_fully_traced: bool
) -> None:
    settings = Settings(context, clients)
    unsupported.block_removed_names(context)
    type_annotations.rewrite(context)
    settings.rewrite()
    error_classes.rewrite(context)
    error_attributes.rewrite(context)

    # Replies come before calls, since they decide which calls need `with_raw_response`.
    senders_to_wrap = reply_conversion.rewrite(context, requests, is_fully_traced)
    calls.rewrite(context, settings, requests)
    # The wrapper goes around the function's new name, so it comes after calls.
    reply_conversion.wrap_in_old_replies(context, senders_to_wrap)

    # Only the rules above can tell where `import openai` is needed.
    imports.rewrite(context)
    unsupported.block_old_names_in_strings(context, requests)


def _render_files(project: Project, context: RuleContext) -> dict[Path, bytes]:
    """Return the edited files' contents. If they cannot be written, block and return none."""
    blockers = context.verdict.blockers
    blockers.extend(find_unwritable_files(project, context.draft))
    if blockers:
        return {}
    try:
        return apply_drafts(project, [context.draft])
    except CannotEdit as refusal:
        blockers.append(refusal.remark._replace(code="old-sdk-use"))
        return {}


def _report_blockers(
    context: RuleContext, requests: list[Request], obstacles: list[Finding]
) -> list[Finding]:
    """Return all that is in the way, to be listed under the first request if there is one."""
    findings = obstacles + locate_remarks(context.code, context.verdict.blockers)
    heading = None
    if requests:
        heading, _ = locate_node(context.code, requests[0].node)
    return [finding._replace(flow=heading) for finding in findings]


def _report_notes(context: RuleContext, requests: list[Request]) -> list[Finding]:
    """Return the note that every migrated installation gets, and then the rules' notes."""
    first_use = requests[0].node if requests else next(iter(context.sdk_uses))
    place, _ = locate_node(context.code, first_use)
    return [
        Finding(place, "new-sdk", _NEW_SDK_NOTE),
        *locate_remarks(context.code, context.verdict.notes),
    ]
