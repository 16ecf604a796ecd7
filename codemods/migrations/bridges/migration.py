"""Settle each file's bridge, once the other migrations have wrapped what they must.

A file takes the bridge from one place. If any of its calls needs the package, all use that.
Without a flag for the bridge, only the files that this run has changed anyway are edited.
"""

from pathlib import Path

from ...api.shapes import ChatCompletions
from ...edits.applying import apply_to_file
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.modules import Module
from ...report import Finding, Location, Remark
from ...sources import vendored
from ...sources.errors import MigrationError
from ...sources.project import Project
from ...sources.writing import why_protected
from .. import Migration, Options, Outcome, budgets
from ..findings import is_ignored, locate_remarks
from ..loading import trace_around
from . import editing
from .placing import Placement, find_loader, place_bridge
from .shipping import ship
from .source import find_package_users, find_vendored_users, is_vendoring
from .uses import Uses, find_nested_calls, find_uses, find_wrapped_functions, why_package_is_needed


def migrate(project: Project, options: Options) -> Outcome:
    outcome = Outcome()
    changed = {change.path for change in project.changes()}
    editable = project.chosen if options.bridge or options.vendor_bridge else changed
    users = {*find_package_users(project), *(find_vendored_users(project) & editable)}
    if users:
        _settle_files(project, options, sorted(users), editable, outcome)

    for bridge in sorted(project.bridges):
        # A file that has changed may rely on what only today's bridge does.
        edited_users = users & {*changed, *outcome.files}
        is_relied_on = any(user.is_relative_to(bridge.parent) for user in edited_users)
        if is_relied_on or (options.vendor_bridge and bridge in project.chosen):
            _update_bridge(project, options, bridge, outcome)
    return outcome


def _settle_files(
    project: Project, options: Options, users: list[Path], editable: set[Path], outcome: Outcome
) -> None:
    facts, _ = trace_around(project, ChatCompletions(), users, budgets.BUDGET)
    obstacles = _find_obstacles(project, facts, users)
    package_users = find_package_users(project)
    outcome.state.can_vendor = any(obstacles.get(path) == [] for path in package_users)
    wants_own = is_vendoring(project, options)

    importers: dict[Path, list[Path]] = {}
    for path, remarks in obstacles.items():
        # --bridge alone moves no file that it has no other cause to change.
        may_move = options.vendor_bridge or (wants_own and _is_changed(project, path))
        if path not in editable or why_protected(path):
            continue
        placement = place_bridge(project, path) if may_move and not remarks else None
        try:
            bridge = _edit_file(project, facts, path, placement, bool(remarks), outcome)
        except CannotEdit as refusal:
            if remarks and path in find_vendored_users(
                project
            ):  # its new calls would fail on the one file
                raise MigrationError(
                    f"{path} now needs the package's bridge, but its import cannot be edited "
                    f"({refusal.remark.reason}). Make it `from toolschema import bridge`, and run "
                    "again. No file was changed."
                ) from refusal
            remarks.append(refusal.remark._replace(code="bridge-package"))
            continue
        if bridge:
            importers.setdefault(bridge, []).append(path)

    for bridge, its_importers in importers.items():
        if bridge not in project.bridges:
            outcome.files[bridge] = vendored.stamp(options.bridge_source)
        ship(project, bridge, its_importers, outcome)
    for path in users:
        if wants_own and path in project.chosen:
            outcome.notes += _explain_package(path, package_users, facts, obstacles.get(path))


def _find_obstacles(project: Project, facts: Facts, paths: list[Path]) -> dict[Path, list[Remark]]:
    """Return why each traced file needs the package. The list is empty if it does not."""
    wrapped = find_wrapped_functions(facts)
    obstacles: dict[Path, list[Remark]] = {path: [] for path in paths if path in facts.code.modules}
    for path, module in facts.code.modules.items():
        uses = find_uses(project, facts, module)
        remarks = why_package_is_needed(facts, uses, wrapped)
        if path in obstacles:
            obstacles[path] += remarks + _find_fixed_imports(project, facts, module, uses)
            continue
        for other in obstacles:  # `from .llm import bridge`
            if remarks and project.may_import(path, other):
                obstacles[other] += remarks
    return obstacles


def _find_fixed_imports(project: Project, facts: Facts, module: Module, uses: Uses) -> list[Remark]:
    """Return why a file's imports from the package cannot be moved."""
    reason = None
    places = [*uses.from_package, *uses.mentions]
    if uses.from_project or not places:
        return []
    if not uses.from_package:
        reason = "only `from toolschema import ...` is switched over"
    elif any(is_ignored(facts.code, statement) for statement in uses.from_package):
        reason = "this import is marked to be ignored"
    elif why_not := why_protected(module.path):
        reason = f"this file is {why_not}"
    elif loader := find_loader(project, module.path):
        reason = f"{loader.name} may load this by its path, and it would not find a neighbour"
    return [Remark("bridge-package", places[0], reason)] if reason else []


def _edit_file(
    project: Project,
    facts: Facts,
    path: Path,
    placement: Placement | None,
    needs_package: bool,
    outcome: Outcome,
) -> Path | None:
    """Add a file's new bytes to the outcome. Return the bridge that it newly imports, if any."""
    module = facts.code.modules[path]
    uses = find_uses(project, facts, module)
    draft = Draft(facts.code)
    nested = find_nested_calls(facts, uses)
    editing.merge_wrappers(draft, nested)
    is_all_merged = len(nested) == list(uses.mentions.values()).count("old_replies")
    dropped = "old_replies" if nested and is_all_merged else None

    bridge = None
    if placement and uses.from_package:
        editing.import_from_project(draft, uses, placement.modules, dropped)
        bridge = placement.file
    elif needs_package and uses.from_project and _is_changed(project, path):
        editing.import_from_package(draft, uses, dropped)
    else:
        editing.drop_member(draft, uses.from_package + uses.from_project, dropped)
    if draft.edits:
        outcome.files[path] = apply_to_file(project, module, [draft])
    return bridge


def _is_changed(project: Project, path: Path) -> bool:
    return any(change.path == path for change in project.changes())


def _explain_package(
    path: Path, package_users: dict[Path, Location], facts: Facts, remarks: list[Remark] | None
) -> list[Finding]:
    """Say why a file takes the bridge from the package. `remarks` is None if it was not traced."""
    if remarks is not None:
        return locate_remarks(facts.code, remarks)
    if path not in package_users:
        return []
    reason = "this file could not be traced, so its bridge comes from the package"
    return [Finding(package_users[path], "bridge-package", reason)]


def _update_bridge(project: Project, options: Options, bridge: Path, outcome: Outcome) -> None:
    """Replace an older bridge, unless somebody has made it their own."""
    old = project.data(bridge)
    new = vendored.stamp(options.bridge_source)
    if vendored.with_lf(old) == new:
        return
    if vendored.is_edited(old):
        why_not: str | None = "edited"
    else:
        why_not = "a link" if bridge.is_symlink() else why_protected(bridge)
    if why_not:
        reason = f"this bridge is {why_not}, so it is used as it is and not updated"
        outcome.notes.append(Finding(Location(bridge, 1, 1), "bridge-edited", reason))
    elif b"\r\n" in old:
        outcome.files[bridge] = new.replace(b"\n", b"\r\n")
    else:
        outcome.files[bridge] = new


MIGRATION = Migration(name="the bridge", is_chosen=lambda options: True, migrate=migrate)
