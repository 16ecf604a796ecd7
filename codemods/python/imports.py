"""Which of the project's files an import means."""

import sys
from collections.abc import Iterable
from pathlib import Path

import libcst as cst

from .syntax import dotted
from .values import Package, Unknown


class Imports:
    def __init__(self, root: Path, files: Iterable[Path], libraries: Iterable[str]) -> None:
        """A project's own file that is named like one of the `libraries` is taken for a wrapper."""
        self._root, self._libraries = root, {*libraries, *sys.stdlib_module_names}
        self._files: dict[Path, Path] = {}
        self._by_name: dict[str, set[Path]] = {}
        self._known: set[Path] = set()
        for file in files:
            if file.suffix.lower() == ".py":
                base = file.parent if file.stem == "__init__" else file.with_suffix("")
                self._files[base] = file
                while base not in self._known and base != base.parent:
                    self._known.add(base)
                    self._by_name.setdefault(base.name, set()).add(base)
                    base = base.parent

    def file_of(self, package: Package) -> Path | None:
        return self._files.get(package.path)

    def child(self, package: Package, name: str) -> Package | None:
        return Package(package.path / name) if package.path / name in self._known else None

    def source_of(self, statement: cst.ImportFrom, importer: Path) -> Package | Unknown:
        names = dotted(statement.module)
        if statement.relative and len(statement.relative) <= len(importer.parents):
            return Package(importer.parents[len(statement.relative) - 1].joinpath(*names))
        return self.absolute(names or ["?"], importer)

    def absolute(self, names: list[str], importer: Path) -> Package | Unknown:
        top = names[0]
        if top in self._libraries:
            return Unknown(tuple(names))
        found = {
            base for base in self._by_name.get(top, ()) if base.joinpath(*names[1:]) in self._known
        }
        nearby = [folder / top for folder in (*importer.parents, self._root / "src")]
        # With no neighbour of that name, the only one anywhere is meant: `sys.path` was edited.
        only = next(iter(found)) if len(found) == 1 else None
        base = next((path for path in nearby if path in found), only)
        return Package(base.joinpath(*names[1:])) if base else Unknown(tuple(names))
