"""The migration from start to end.

Only one SDK can be installed at a time, so the files of an installation move whole or not at all.
Every rule runs even after one has found a blocker, so that one report has all that is in the way.
"""

from pathlib import Path

from ...api.clients import Clients
from ...api.old_sdk import CLASSES, find_first_use
from ...edits.applying import apply_drafts
from ...edits.splicing import CannotEdit
from ...report import Finding
from ...sources.project import Project
from .. import Options, Outcome
from ..findings import find_unwritable_files, locate_node, locate_remarks, location_of_match
from . import (
    calls,
    dependencies,
    environment,
    error_attributes,
    error_classes,
    error_texts,
    imports,
    reply_conversion,
    type_annotations,
    unsupported,
    uploads,
)
from .context import RuleContext
from .frameworks import find_old_frameworks
from .installations import (
    Installation,
    find_installations,
    group_by_manifest,
    may_only_import_old_sdk,
)
from .lost_hosts import find_lost_hosts, find_variables
from .requests import Request, find_requests, may_have_unseen_keywords
from .settings import SETTING_NAMES, Settings

_NAMES_OF_OLD_CODE = (*CLASSES, "error", "embeddings_utils", "openai_object")
_NEW_SDK_NOTE = (
    "this now needs the current SDK, which retries a failed request twice by itself, words its "
    "errors differently, and reads OPENAI_BASE_URL and OPENAI_ORG_ID in place of OPENAI_API_BASE "
    "and OPENAI_ORGANIZATION"
)


def migrate(project: Project, options: Options) -> Outcome:
    outcome = Outcome()
    with_old_code: set[Path] = set()
    for installation in find_installations(project):
        if _migrate_installation(project, installation, options, outcome):
            with_old_code.update(installation.files, installation.strays)

    # A program may be on the old SDK through a framework alone.
    for files in group_by_manifest(project):
        chosen = [path for path in files if path in project.chosen]
        if chosen and with_old_code.isdisjoint(files):
            outcome.left += find_old_frameworks(project, chosen, has_old_code=False)
    return outcome


def _migrate_installation(
    project: Project, installation: Installation, options: Options, outcome: Outcome
) -> bool:
    """Add to `outcome` the new files, or why they are left. Return whether there is old code."""
    facts, files = installation.facts, installation.files
    context = RuleContext(project, facts, options)
    clients = Clients(project, facts)

    # 1. Find the old code.
    requests = find_requests(facts)
    untraced_uses = unsupported.find_untraced_uses(project, facts.code, files)
    if not (requests or untraced_uses or _names_old_code(context)):
        if not (_uses_only_settings(context) and may_only_import_old_sdk(project, files)):
            return False
        if not _relies_on_old_settings(context):
            dependencies.add_packages(project, files, outcome)
            return False

    # 2. Draft the edits, and check that they give valid files.
    _apply_rules(context, clients, requests, installation.is_fully_traced)
    new_files = _render_files(project, context)

    # 3. Look for obstacles beyond the rules' reach, such as a pin or a line of `.env`.
    variables = find_variables(project, files, clients)
    obstacles = find_old_frameworks(project, files, has_old_code=True)
    obstacles += untraced_uses
    obstacles += find_lost_hosts(context, clients, variables, requests)
    obstacles += environment.find_lost_keys(variables)
    if may_have_unseen_keywords(facts, requests):
        obstacles += unsupported.find_old_keywords_in_settings(project, files)

    # 4. Leave everything, or change everything.
    if obstacles or context.verdict.blockers:
        context.leave()
        outcome.left += _report_blockers(context, requests, obstacles)
    else:
        outcome.files |= new_files
        outcome.notes += _report_notes(context, requests)
        is_key_in_code = ("api_key",) in context.sdk_uses.values()
        outcome.notes += environment.find_changed_variables(
            variables, is_key_in_code=is_key_in_code
        )
        outcome.notes += _report_strays(project, installation.strays)
        dependencies.update_requirements(project, files, outcome)
    return True


def _report_strays(project: Project, strays: list[Path]) -> list[Finding]:
    reason = "this is outside the paths and still needs openai 0.x, so upgrading here breaks it"
    findings = []
    for path in strays:
        use = find_first_use(project.data(path))
        if use:
            findings.append(Finding(location_of_match(path, use), "sdk-change", reason))
    return findings


def _names_old_code(context: RuleContext) -> bool:
    """Whether the code has a name that only 0.x has, such as `openai.error.Timeout`."""
    return any(path and path[0] in _NAMES_OF_OLD_CODE for path in context.sdk_uses.values())


def _uses_only_settings(context: RuleContext) -> bool:
    return all(not path or path[0] in SETTING_NAMES for path in context.sdk_uses.values())


def _relies_on_old_settings(context: RuleContext) -> bool:
    """Whether the code reads a setting that it never sets, to which only 0.x gave a default."""
    read, assigned = set(), set()
    for use, path in context.sdk_uses.items():
        if path and context.code.is_store(use):
            assigned.add(path[0])
        elif path:
            read.add(path[0])
    return bool(read - assigned)


def _apply_rules(
    context: RuleContext, clients: Clients, requests: list[Request], is_fully_traced: bool
) -> None:
    settings = Settings(context, clients)
    unsupported.block_removed_names(context)
    settings.rewrite()
    error_classes.rewrite(context)
    error_attributes.rewrite(context)
    error_texts.add_notes(context, requests)
    uploads.rewrite(context, requests)

    # Replies come before annotations, which name the classes that they turn out to have.
    senders_to_wrap = reply_conversion.rewrite(context, requests, is_fully_traced)
    type_annotations.rewrite(context)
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
