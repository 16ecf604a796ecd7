"""Load files into a tracer, as far as there is room. Every migration reads code through this.

*Room* is a number of characters of source, from one of the limits in `budgets.py`.
"""

from collections.abc import Callable, Iterable
from pathlib import Path

from ..python.code import Code
from ..python.facts import Facts
from ..python.graphs import reachable_from
from ..python.imports import Imports
from ..python.modules import Module
from ..python.tracing import Tracer
from ..python.values import Library, Unknown
from ..sources.documents import Document
from ..sources.parsing import MAX_CHARACTERS
from ..sources.project import Project


def index_imports(project: Project, library: Library) -> Imports:
    """To the tracer, the project's own bridge is toolschema's."""
    copies = dict.fromkeys(project.bridges, "toolschema")
    return Imports(project.root, project.python_files, library.packages, copies)


class Loader:
    """Parses and traces files in batches. `facts` describes those loaded so far."""

    def __init__(self, project: Project, library: Library) -> None:
        self.project = project
        self.code = Code()
        imports = index_imports(project, library)
        self.tracer = Tracer(self.code, imports, library, project.progress)
        self.facts = self.tracer.add([])

    def is_new(self, path: Path) -> bool:
        """Whether a file has been neither loaded nor found to be unreadable."""
        return path not in self.code.modules and path not in self.project.unreadable

    def load(self, paths: Iterable[Path], room: int) -> int:
        """Trace those of the files that fit in `room` characters, and return their size."""
        used = 0
        fitting = []
        for path in dict.fromkeys(paths):
            if not self.is_new(path):
                continue
            document = self.project.document(path)
            if document is None:
                continue
            size = _room_needed(document)
            if used + size <= room:
                used += size
                fitting.append(document)

        modules = list(self.project.parse_all(fitting, Module))
        for module in modules:
            self.code.add(module)
        if modules:
            self.facts = self.tracer.add(modules)
        return used

    def finish(self) -> None:
        """Assume the worst of whatever no loaded file supplies."""
        self.facts = self.tracer.finish()


def _room_needed(document: Document) -> int:
    if len(document.text) > MAX_CHARACTERS:
        return 0  # it will be reported as unreadable, without being parsed
    return len(document.text)


def trace_around(
    project: Project,
    library: Library,
    seeds: list[Path],
    room: int,
    is_wanted: Callable[[Path], bool] = lambda path: True,
) -> tuple[Facts, bool]:
    """Trace the seed files, those that import them, and those that their values lead into.

    An importer for which `is_wanted` is false is passed over. Return the facts, and whether the
    seeds and all their other importers were traced to the end.
    """

    def wanted_importers(path: Path) -> list[Path]:
        return [importer for importer in project.users_of(path) if is_wanted(importer)]

    loader = Loader(project, library)
    seeds_and_importers = reachable_from(seeds, wanted_importers)
    batch = seeds_and_importers
    while batch:
        count_before = len(loader.code.modules)
        room -= loader.load(batch, room)
        if len(loader.code.modules) == count_before:
            break
        batch = _files_behind_unknowns(loader.facts)
    loader.finish()

    are_all_loaded = all(path in loader.code.modules for path in seeds_and_importers)
    return loader.facts, are_all_loaded and not loader.tracer.is_exhausted


def _files_behind_unknowns(facts: Facts) -> list[Path]:
    """Return the unloaded files that values come from: tools.py, after `from tools import run`."""
    files = set()
    for value in facts.all_values():
        if isinstance(value, Unknown) and isinstance(value.root, Path):
            files.add(value.root)
    return sorted(files)
