"""Run the chosen migrations in turn, and return a report. Nothing here prints or writes."""

import gc
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from .migrations import Options, models, readiness, sdk, tools
from .migrations.codes import CODES, remedy_for
from .report import Finding, Location, Report
from .sources.changes import unified_diff
from .sources.discovery import Tree, find_trees
from .sources.errors import MigrationError
from .sources.parsing import with_deep_stack
from .sources.project import Project
from .sources.writing import write_all

__all__ = ["MIGRATIONS", "MigrationError", "Options", "plan", "unified_diff", "write_all"]

MIGRATIONS = (tools.MIGRATION, sdk.MIGRATION, models.MIGRATION, readiness.MIGRATION)
"""In the order in which they run. Each reads the output of those before it."""


def plan(
    paths: Sequence[Path],
    options: Options = Options(),  # noqa: B008
    *,
    excludes: Sequence[str] = (),
    jobs: int = 1,
    progress: Callable[[str], object] = lambda text: None,
) -> Report:
    report = Report(
        remedies={code: remedy_for(code, options) for code in CODES},
        standing={code for code, advice in CODES.items() if advice.is_standing},
    )
    was_collecting = gc.isenabled()
    gc.disable()  # syntax trees are millions of objects, which live as long as a migration
    try:
        for tree in find_trees(paths, excludes):
            with_deep_stack(partial(_migrate, tree, jobs, options, report, progress))
    finally:
        if was_collecting:
            gc.enable()
    report.changes.sort()
    return report


def _migrate(
    tree: Tree, jobs: int, options: Options, report: Report, progress: Callable[[str], object]
) -> None:
    stage = ""
    project = Project(tree, jobs, lambda step: progress(f"{stage}: {step}"))
    report.files += len(project.chosen.intersection(project.python))
    for migration in MIGRATIONS:
        if migration.is_chosen(options):
            stage = migration.name
            project.progress("searching")
            outcome = migration.plan(project, options)
            report.left += (_as_read(project, finding) for finding in outcome.left)
            report.notes += (_as_read(project, finding) for finding in outcome.notes)
            project.update(outcome.files)
            if outcome.files:
                gc.collect()  # their old trees
            report.flows.update(outcome.fates)
    report.changes += (changes := project.changes())
    report.files += len({change.path for change in changes}.difference(project.python))


def _as_read(project: Project, finding: Finding) -> Finding:
    def moved(at: Location) -> Location:
        return at._replace(line=project.line_as_read(at.path, at.line))

    return finding._replace(
        location=moved(finding.location), flow=finding.flow and moved(finding.flow)
    )
