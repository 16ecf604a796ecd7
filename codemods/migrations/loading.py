"""Load files into a tracer, as far as there is room. Every migration reads code through this."""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..python.code import Code
from ..python.facts import Facts
from ..python.graphs import closure
from ..python.imports import Imports
from ..python.modules import Module
from ..python.tracing import Tracer
from ..python.values import Library, Unknown
from ..sources.parsing import MAX_CHARACTERS
from ..sources.project import Project


class Loader:
    """`facts` always describes the files that have been loaded so far."""

    def __init__(self, project: Project, library: Library) -> None:
        self.project = project
        self.code = Code()
        imports = Imports(project.root, project.python, library.packages)
        self.tracer = Tracer(self.code, imports, library, project.progress)
        self.facts = self.tracer.add([])

    def is_new(self, path: Path) -> bool:
        return path not in self.code.modules and path not in self.project.unreadable

    def load(self, paths: Iterable[Path], room: int) -> int:
        """Trace those of the files that fit in `room` characters, and return their size."""
        used, fitting = 0, []
        for path in filter(self.is_new, dict.fromkeys(paths)):
            document = self.project.document(path)
            if document is None:
                continue
            # One that is too large is refused unparsed, and so takes no room.
            size = len(document.text) if len(document.text) <= MAX_CHARACTERS else 0
            if used + size <= room:
                used += size
                fitting.append(document)

        modules = list(self.project.parsed(fitting, Module))
        for module in modules:
            self.code.add(module)
        if modules:
            self.facts = self.tracer.add(modules)
        return used

    def finish(self) -> None:
        """Assume the worst of whatever no loaded file supplies."""
        self.facts = self.tracer.finish()


def trace_around(
    project: Project,
    library: Library,
    seeds: list[Path],
    room: int,
    is_wanted: Callable[[Path], bool] = bool,
) -> tuple[Facts, bool]:
    """Trace some files, with those that import them and those that their values lead into.

    Return the facts, and whether every file that may use the seeds is among them.
    """
    loader = Loader(project, library)
    users = closure(seeds, lambda path: filter(is_wanted, project.users_of(path)))
    wanted = users
    while wanted:
        count = len(loader.code.modules)
        room -= loader.load(wanted, room)
        if len(loader.code.modules) == count:
            break
        wanted = _files_behind_unknowns(loader.facts)
    loader.finish()
    are_all_loaded = all(path in loader.code.modules for path in users)
    return loader.facts, are_all_loaded and not loader.tracer.is_exhausted


def _files_behind_unknowns(facts: Facts) -> list[Path]:
    roots = {value.root for value in facts.all_values() if isinstance(value, Unknown)}
    return sorted(root for root in roots if isinstance(root, Path))
