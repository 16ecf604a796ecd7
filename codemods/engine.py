"""Run the chosen migrations in turn, and return a report. Nothing here prints or writes.

    report = plan([Path("src")], Options(sdk=True))
    write_all(report.changes)

The command needs nothing else from this package but the types in `report.py`.
"""

import gc
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from .migrations import Migration, Options, Outcome, models, readiness, sdk, tools
from .migrations.bridges import migration as bridges
from .migrations.bridges.source import find_users, find_users_in_place_of_flag
from .migrations.codes import list_remedies
from .report import Finding, Location, Report
from .sources.changes import unified_diff
from .sources.discovery import Tree, find_trees
from .sources.errors import MigrationError
from .sources.parsing import run_with_deep_stack
from .sources.project import Project
from .sources.writing import write_all
from .summary import describe_outcome, list_steps

__all__ = [
    "MIGRATIONS",
    "MigrationError",
    "Options",
    "describe_outcome",
    "list_steps",
    "plan",
    "unified_diff",
    "write_all",
]

MIGRATIONS = (
    sdk.AZURE_VERSION,
    tools.MIGRATION,
    sdk.MIGRATION,
    models.MIGRATION,
    bridges.MIGRATION,
    readiness.MIGRATION,
)
"""In the order in which they run. Each reads the output of those before it."""


def plan(
    paths: Sequence[Path],
    options: Options = Options(),  # noqa: B008
    *,
    excludes: Sequence[str] = (),
    jobs: int = 1,
    progress: Callable[[str], object] = lambda text: None,
) -> Report:
    """Work out what would change in the paths, and what would be left for a person.

    `excludes` are .gitignore patterns. `jobs` is how many large files may be checked at once.
    `progress` is called with a line on what is being done.
    """
    report = Report()
    with _pause_garbage_collection():
        for tree in find_trees(paths, excludes):
            run_with_deep_stack(partial(_migrate_project, tree, jobs, options, report, progress))
    report.changes.sort()
    report.remedies = list_remedies(report, options)
    return report


@contextmanager
def _pause_garbage_collection() -> Iterator[None]:
    """Syntax trees are millions of long-lived objects, which the collector would scan in vain."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _migrate_project(
    tree: Tree, jobs: int, options: Options, report: Report, progress: Callable[[str], object]
) -> None:
    """Run each chosen migration on one project, and add the results to the report."""
    migration_name = ""
    has_old_trees = False  # of files that have changed since, which take most of the memory

    def show_step(step: str) -> None:
        progress(f"{migration_name}: {step}")

    project = Project(tree, jobs, show_step)
    bridge_users = find_users_in_place_of_flag(project, options)  # before the run adds its own

    def run(migration: Migration) -> Outcome:
        nonlocal migration_name, has_old_trees
        if has_old_trees and migration is not readiness.MIGRATION:  # which parses little
            gc.collect()
        migration_name = migration.name
        show_step("searching")
        outcome = migration.migrate(project, options)
        # Before the update, since the findings' lines are those of the text that was read.
        outcome.left = [_with_original_lines(project, finding) for finding in outcome.left]
        outcome.notes = [_with_original_lines(project, finding) for finding in outcome.notes]
        project.update(outcome.files)
        has_old_trees = bool(outcome.files)
        return outcome

    outcomes: dict[Migration, Outcome] = {}
    for migration in MIGRATIONS:
        if not migration.is_chosen(options):
            continue
        outcomes[migration] = run(migration)
        # A flow that was left may be one that can move on the new SDK, as a later run would find.
        is_sdk_moved = migration is sdk.MIGRATION and bool(outcomes[migration].files)
        if is_sdk_moved and "left" in outcomes[tools.MIGRATION].fates:
            second = run(tools.MIGRATION)
            if second.files:
                outcomes[tools.MIGRATION] = _combine_attempts(outcomes[tools.MIGRATION], second)

    for outcome in outcomes.values():
        report.left += outcome.left
        report.notes += outcome.notes
        report.flows.update(outcome.fates)
        report.state.add(outcome.state)
    changes = project.changes()
    report.changes += changes
    if bridge_users and find_users(project).intersection(change.path for change in changes):
        for path in bridge_users:
            report.bridge_allowed_by.append(path.relative_to(project.root).as_posix())
    chosen_python = project.chosen.intersection(project.python_files)
    changed_others = {change.path for change in changes}.difference(project.python_files)
    report.files += len(chosen_python) + len(changed_others)


def _combine_attempts(first: Outcome, second: Outcome) -> Outcome:
    """The second attempt sees every flow again, except those that the first has rewritten."""
    noted = {(note.location.path, note.location.line, note.code) for note in first.notes}
    notes = list(first.notes)
    for note in second.notes:
        if (note.location.path, note.location.line, note.code) not in noted:
            notes.append(note)
    rewritten = [fate for fate in first.fates if fate == "rewritten"]
    return Outcome(left=second.left, notes=notes, fates=rewritten + second.fates)


def _with_original_lines(project: Project, finding: Finding) -> Finding:
    """Return a finding with the line numbers that its files had before any migration."""

    def renumber(location: Location) -> Location:
        return location._replace(line=project.original_line(location.path, location.line))

    finding = finding._replace(location=renumber(finding.location))
    if finding.flow is not None:
        finding = finding._replace(flow=renumber(finding.flow))
    return finding
