"""Which of the project's files an import means.

    import app.helpers        Package(root/app/helpers), if there is such a file or folder
    from . import helpers     looks in Package(<the importer's folder>)
    import requests           Unknown(("requests",)), since it is not the project's

`sys.path` is not known, so an absolute import is looked for in each folder above the importer,
nearest first, and then in `src`.
"""

import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

import libcst as cst

from .syntax import dotted_names
from .values import Package, Unknown


class Imports:
    """An index of the project's modules by *module path*: `app/helpers` for app/helpers.py."""

    def __init__(
        self,
        root: Path,
        files: Iterable[Path],
        libraries: Iterable[str],
        copies: Mapping[Path, str] | None = None,
    ) -> None:
        """Index the Python files among `files`.

        An absolute import of one of the `libraries`, or of a standard module, always means that
        library. A file of the project with the same name is taken for a wrapper around it.
        `copies` are files that stand for a library, by its name: to import one is to import that.
        """
        self._root = root
        self._libraries = {*libraries, *sys.stdlib_module_names}
        self._files: dict[Path, Path] = {}
        """Each file, by its module path."""
        self._module_paths: set[Path] = set()
        """Those of the files, and every folder above one: a package needs no `__init__.py`."""
        self._paths_by_name: dict[str, set[Path]] = {}
        """The module paths, by their last component."""
        for file in files:
            if file.suffix.lower() == ".py":
                self._add_file(file)
        self._copies: dict[Path, Unknown] = {}
        for file, library in (copies or {}).items():
            self._add_file(file)
            self._copies[file.with_suffix("")] = Unknown((library,))

    def _module_at(self, path: Path) -> Package | Unknown:
        return self._copies.get(path) or Package(path)

    def _add_file(self, file: Path) -> None:
        path = file.parent if file.stem == "__init__" else file.with_suffix("")
        self._files[path] = file
        while path not in self._module_paths and path != path.parent:
            self._module_paths.add(path)
            self._paths_by_name.setdefault(path.name, set()).add(path)
            path = path.parent

    def file_of(self, package: Package) -> Path | None:
        """Return the file with a package's code, or None for a folder without `__init__.py`."""
        return self._files.get(package.path)

    def find_submodule(self, package: Package, name: str) -> Package | Unknown | None:
        path = package.path / name
        if path in self._module_paths:
            return self._module_at(path)
        return None

    def resolve_from(self, statement: cst.ImportFrom, importer: Path) -> Package | Unknown:
        """Return the module that `from module import ...` takes its names from."""
        names = dotted_names(statement.module)
        dots = len(statement.relative)
        if 0 < dots <= len(importer.parents):
            return self._module_at(importer.parents[dots - 1].joinpath(*names))
        return self.resolve_absolute(names or ["?"], importer)

    def resolve_absolute(self, names: list[str], importer: Path) -> Package | Unknown:
        """Return the module that `import app.helpers` means, given `["app", "helpers"]`."""
        top, *below = names
        if top in self._libraries:
            return Unknown(tuple(names))

        candidates = set()
        for path in self._paths_by_name.get(top, ()):
            if path.joinpath(*below) in self._module_paths:
                candidates.add(path)

        for folder in (*importer.parents, self._root / "src"):
            if folder / top in candidates:
                return self._module_at(folder.joinpath(*names))
        # With no neighbour of that name, the only one anywhere is meant: `sys.path` was edited.
        if len(candidates) == 1:
            return self._module_at(candidates.pop().joinpath(*below))
        return Unknown(tuple(names))
