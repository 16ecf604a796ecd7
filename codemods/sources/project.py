"""A project's files as bytes. Only those that a migration asks for are ever parsed."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from .changes import Change
from .discovery import Tree, is_python
from .documents import Document
from .errors import Unreadable
from .parsing import Parsed, decode, parse, screened

T = TypeVar("T")

_MAX_OTHER_BYTES = 5_000_000
_IMPORTED_NAMES = re.compile(rb"import[ \t]*(?:\([^)]{0,5000}|.{0,500})")
_NAME = re.compile(rb"[\w\x80-\xff]+")


class Project:
    def __init__(self, tree: Tree, jobs: int, progress: Callable[[str], object]) -> None:
        self.root, self.chosen = tree.root, tree.chosen
        self.unreadable = dict(tree.closed)
        self.python = [p for p in tree.files if p in tree.scripts or is_python(p)]
        self._data = {path: self._read(path) for path in self.python}
        self.others = [path for path in tree.files if path not in self._data]
        self._jobs, self.progress = jobs, progress
        self._names: dict[Path, frozenset[bytes]] = {}
        self._originals: dict[Path, bytes] = {}
        self._kept: dict[tuple[Path, Callable[..., Any]], Any] = {}
        """What was made of each tree, by the function that made it, until its file changes."""

    def _read(self, path: Path) -> bytes:
        try:
            return path.read_bytes()
        except OSError as error:
            self.unreadable[path] = Unreadable(f"it cannot be read ({error.strerror})")
            return b""

    def data(self, path: Path) -> bytes:
        return self._data[path] if path in self._data else self._read(path)

    def searchable(self, path: Path) -> bytes:
        """Return any file's bytes, in a form in which ASCII words can be found."""
        data = self._data.get(path, b"")
        with suppress(OSError):
            if path not in self._data and path.stat().st_size <= _MAX_OTHER_BYTES:
                data = path.read_bytes()
        is_utf16 = data.startswith((b"\xff\xfe", b"\xfe\xff"))  # as PowerShell's `>` writes
        data = data[2:].replace(b"\0", b"") if is_utf16 else data
        return data if b"\n" in data else data.replace(b"\r", b"\n")

    def is_test(self, path: Path) -> bool:
        in_tests = not {"test", "tests"}.isdisjoint(path.relative_to(self.root).parts[:-1])
        return in_tests or bool(re.fullmatch(r"test_.*|.*_tests?|tests?|conftest", path.stem))

    def document(self, path: Path) -> Document | None:
        try:
            return decode(path, self._data[path])
        except Unreadable as problem:
            self.unreadable[path] = problem
            return None

    def parsed(self, documents: Sequence[Document], make: Callable[[Parsed], T]) -> Iterator[T]:
        """Yield what `make` makes of each tree. Files that fail are added to `unreadable`."""
        new = [document for document in documents if (document.path, make) not in self._kept]
        with ThreadPoolExecutor(self._jobs) as pool:
            screenings = {document.path: pool.submit(screened, document) for document in new}
            for document in documents:
                path = document.path
                self.progress(f"reading {path.name}")
                try:
                    if path in screenings:
                        self._kept[path, make] = make(parse(screenings[path].result()))
                    yield self._kept[path, make]
                except Unreadable as problem:
                    self.unreadable[path] = problem

    def importers(self, name: str) -> list[Path]:
        """Return the files that have a name in an import statement."""
        return self._importers.get(name.encode(errors="replace"), [])

    def mentions(self, path: Path, names: Iterable[str]) -> bool:
        if path not in self._names:
            self._names[path] = frozenset(_NAME.findall(self._data[path]))
        return not self._names[path].isdisjoint(name.encode() for name in names)

    def users_of(self, module: Path) -> list[Path]:
        """Return the files that may import a module."""
        return self.importers(module.parent.name if module.stem == "__init__" else module.stem)

    def imports(self, importer: Path, module: Path) -> bool:
        return importer in self.users_of(module)

    @cached_property
    def _importers(self) -> dict[bytes, list[Path]]:
        index: dict[bytes, list[Path]] = {}
        for path, data in self._data.items():
            lines = [
                data[max(data.rfind(b"\n", 0, found.start()), found.start() - 200, 0) : found.end()]
                for found in _IMPORTED_NAMES.finditer(data)
            ]
            for name in set(_NAME.findall(b" ".join(lines))):
                index.setdefault(name, []).append(path)
        return index

    def update(self, files: dict[Path, bytes]) -> None:
        """Take one migration's output as the next one's input. Nothing is written."""
        self._originals = {path: self.data(path) for path in files} | self._originals
        self._data |= files
        self._kept = {key: kept for key, kept in self._kept.items() if key[0] not in files}
        self._names.clear()

    def line_as_read(self, path: Path, line: int) -> int:
        """Return where a line was before any migration, so that a report has one numbering."""
        if path not in self._originals:
            return line
        old, new = self._originals[path].splitlines(), self._data[path].splitlines()
        for _, start, end, new_start, new_end in SequenceMatcher(None, old, new).get_opcodes():
            if new_start < line <= new_end:
                return max(min(start + line - new_start, end), 1)
        return line

    def changes(self) -> list[Change]:
        return [Change(path, old, self._data[path]) for path, old in self._originals.items()]
