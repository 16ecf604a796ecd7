"""Trace some files, with those that import them and those that their values lead into."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..python.code import Code, Module
from ..python.facts import Facts
from ..python.graphs import closure
from ..python.imports import Imports
from ..python.tracing import Tracer
from ..python.values import Library, Unknown
from ..sources.errors import Unreadable
from ..sources.parsing import MAX_CHARACTERS
from ..sources.project import Project


def new_tracer(project: Project, library: Library) -> Tracer:
    return Tracer(Code(), Imports(project.root, project.python, library.packages), library)


def load(
    project: Project, code: Code, paths: Iterable[Path], room: int
) -> tuple[list[Module], int]:
    """Parse the files that there is room for, and return them with their size."""
    used, fitting, modules = 0, [], []
    new = (p for p in dict.fromkeys(paths) if p not in code.modules and p not in project.unreadable)
    for document in filter(None, map(project.document, new)):
        # One that is too large is refused unparsed, and so takes no room.
        size = len(document.text) if len(document.text) <= MAX_CHARACTERS else 0
        if used + size <= room:
            used += size
            fitting.append(document)
    for parsed in project.parsed(fitting):
        try:
            modules.append(code.add(parsed))
        except Unreadable as problem:
            project.unreadable[parsed.document.path] = problem
    return modules, used


def trace_around(
    project: Project,
    library: Library,
    seeds: list[Path],
    room: int,
    is_wanted: Callable[[Path], bool] = bool,
) -> tuple[Facts, bool]:
    """Return the facts, and whether every file that may use the seeds is among them."""
    tracer = new_tracer(project, library)
    wanted = users = closure(seeds, lambda path: filter(is_wanted, project.users_of(path)))
    while wanted:
        modules, used = load(project, tracer.code, wanted, room)
        room -= used
        facts = tracer.add(modules)
        roots = (value.root for value in facts.all_values() if isinstance(value, Unknown))
        wanted = sorted({root for root in roots if isinstance(root, Path)}) if modules else []
    facts = tracer.finish()
    return facts, not tracer.is_exhausted and all(path in tracer.code.modules for path in users)
