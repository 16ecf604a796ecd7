"""The sets of files that are installed together, and so must be on one SDK."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...api.old_sdk import OldReplies, first_use
from ...api.variables import may_choose_a_host
from ...python.facts import Facts
from ...sources.project import Project
from .. import budgets
from ..loading import trace_around
from .dependencies import installed_together

_IMPORTS_IT = re.compile(rb"(?:import|from) [^\n#]*?\bopenai\b")


def environments(project: Project) -> Iterator[tuple[list[Path], Facts, bool]]:
    """Trace each set of files that are installed together, and that use the old SDK.

    A folder with its own list of dependencies stands alone, unless imports cross its edge.
    """
    by_folder = installed_together(project)
    users = {path for path in project.python if _IMPORTS_IT.search(project.data(path))}
    pending = [each for each in by_folder.values() if not project.chosen.isdisjoint(each)]
    done: list[tuple[list[Path], Facts, bool]] = []
    while pending:
        files = pending.pop(0)
        if not any(
            first_use(project.data(path)) or _uses_an_alias(project, path) for path in files
        ):
            continue
        seeds = [path for path in files if path in users or first_use(project.data(path))]
        seeds += [path for path in files if may_choose_a_host(project.data(path))]
        facts, is_all_seen = trace_around(project, OldReplies(), seeds, budgets.BUDGET)
        reached = users.intersection(facts.code.modules).difference(files)
        if reached:
            tied = [each for each in by_folder.values() if not reached.isdisjoint(each)]
            files = list(dict.fromkeys([*files, *(path for each in tied for path in each)]))
            pending = [files, *(each for each in pending if each not in tied)]
        else:
            done = [each for each in done if set(files).isdisjoint(each[0])]
            done.append((files, facts, is_all_seen))
    return (each for each in done if not project.chosen.isdisjoint(set(each[0]) & users))


def _uses_an_alias(project: Project, path: Path) -> bool:
    return bool(re.search(rb"import openai as \w", project.data(path)))
