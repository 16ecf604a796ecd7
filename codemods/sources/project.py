"""A project's files as bytes. Only those that a migration asks for are ever parsed.

Questions such as "who imports this?" are answered by searching the bytes, so they may name a file
too many. A migration's output replaces the bytes in memory, for the next migration to read.
"""

import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from .changes import Change
from .discovery import Tree, is_python
from .documents import UTF16_MARKS, Document
from .errors import Unreadable
from .parsing import Parsed, check_safe_to_parse, decode, parse
from .vendored import MODULE_NAME, is_bridge

T = TypeVar("T")

_MAX_OTHER_BYTES = 5_000_000
# From `import` to the end of its line, or of its parentheses.
_IMPORT_TAIL = re.compile(rb"import[ \t]*(?:\([^)]{0,5000}|.{0,500})")
_MAX_BYTES_BEFORE_IMPORT = 200
_WORD = re.compile(rb"[\w\x80-\xff]+")
_TEST_FILE_STEM = re.compile(r"test_.*|.*_tests?|tests?|conftest")


class Project:
    def __init__(self, tree: Tree, jobs: int, progress: Callable[[str], object]) -> None:
        self.root = tree.root
        self.chosen = tree.chosen
        """The files that may change."""
        self.unreadable = dict(tree.unreadable_folders)
        """Files are added as they turn out to be."""
        self.progress = progress
        """Call this with a few words on what is being done."""
        self.python_files = [
            path for path in tree.files if path in tree.named_files or is_python(path)
        ]
        """The Python files and notebooks."""
        self._data = {path: self._read(path) for path in self.python_files}
        """The current bytes of those, and of any other file that a migration has changed."""
        self.other_files = [path for path in tree.files if path not in self._data]
        self.bridges = self._set_bridges_aside()
        """The copies of the one-file bridge. They are in neither list, so nothing analyses them."""

        self._jobs = jobs
        self._originals: dict[Path, bytes | None] = {}
        """What each changed file held before any migration. None for a new one."""
        self._words: dict[Path, frozenset[bytes]] = {}
        self._imported_names: dict[Path, frozenset[bytes]] = {}
        self._built: dict[Path, dict[Callable[[Parsed], Any], Any]] = {}
        """What `parse_all` made of each file, by the function that made it, until it changes."""
        self._files_by_text: dict[bytes, set[Path]] = {}
        self._kept: dict[Hashable, Any] = {}

    def _set_bridges_aside(self) -> set[Path]:
        bridges = {path for path, data in self._data.items() if is_bridge(path, data)}
        self.python_files = [path for path in self.python_files if path not in bridges]
        for path in bridges:
            del self._data[path]
        # One that git ignores, or that is a link, is not in the tree.
        for folder in {path.parent for path in self.python_files}:
            path = folder / f"{MODULE_NAME}.py"
            if is_bridge(path, _read_unless_huge(path)):
                bridges.add(path)
        return bridges

    # Reading

    def data(self, path: Path) -> bytes:
        """Return any file's exact bytes, as the migrations so far have left them."""
        if path in self._data:
            return self._data[path]
        return self._read(path)

    def _read(self, path: Path) -> bytes:
        try:
            return path.read_bytes()
        except OSError as error:
            self.unreadable[path] = Unreadable(f"it cannot be read ({error.strerror})")
            return b""

    def searchable(self, path: Path) -> bytes:
        """Return any file's bytes, in a form in which ASCII words and line feeds can be found."""
        data = self._data.get(path)
        if data is None:
            data = _read_unless_huge(path)
        if data.startswith(UTF16_MARKS):  # as PowerShell's `>` writes
            data = data[2:].replace(b"\0", b"")
        if b"\n" not in data:
            data = data.replace(b"\r", b"\n")
        return data

    def document(self, path: Path) -> Document | None:
        """Decode a Python file. If that fails, add it to `unreadable` and return None."""
        try:
            return decode(path, self._data[path])
        except Unreadable as problem:
            self.unreadable[path] = problem
            return None

    def parse_all(self, documents: Sequence[Document], build: Callable[[Parsed], T]) -> Iterator[T]:
        """Yield `build(parse(document))` for each, which is worked out once until a file changes.

        A file that fails is added to `unreadable`, and passed over.
        """
        with ThreadPoolExecutor(self._jobs) as pool:
            # A check may wait for a subprocess, so these run ahead while this thread parses.
            safety_checks = {}
            for document in documents:
                if build not in self._built.setdefault(document.path, {}):
                    safety_checks[document.path] = pool.submit(check_safe_to_parse, document)

            for document in documents:
                path = document.path
                self.progress(f"reading {path.name}")
                if path in safety_checks:
                    try:
                        safety_checks[path].result()
                        self._built[path][build] = build(parse(document))
                    except Unreadable as problem:
                        self.unreadable[path] = problem
                        continue
                yield self._built[path][build]

    def keep(self, key: Hashable, work_out: Callable[[], T]) -> T:
        """Return something that is known of the whole project, worked out once until it changes."""
        if key not in self._kept:
            self._kept[key] = work_out()
        known: T = self._kept[key]
        return known

    # Searching

    def is_test(self, path: Path) -> bool:
        """Whether a file is named like a test, or is in a folder of tests."""
        folder_names = path.relative_to(self.root).parts[:-1]
        if "test" in folder_names or "tests" in folder_names:
            return True
        return bool(_TEST_FILE_STEM.fullmatch(path.stem))

    def mentions(self, path: Path, names: Iterable[str]) -> bool:
        """Whether a Python file has one of the names as a whole word, even in a comment."""
        if path not in self._words:
            self._words[path] = frozenset(_WORD.findall(self._data[path]))
        return any(name.encode() in self._words[path] for name in names)

    def files_with(self, *texts: bytes) -> set[Path]:
        """Return the Python files that hold any of the texts. Each is searched for only once."""
        files: set[Path] = set()
        for text in texts:
            if text not in self._files_by_text:
                holders = {path for path in self.python_files if text in self.searchable(path)}
                self._files_by_text[text] = holders
            files |= self._files_by_text[text]
        return files

    def importers(self, name: str) -> list[Path]:
        """Return the files that have a name anywhere in an import statement."""
        return self._importers_by_word.get(name.encode(errors="replace"), [])

    def importers_of_variable(self, name: str) -> list[Path]:
        """Return the files with `from ... import messages`, and not `from messages import ...`."""
        found = []
        for path in self.importers(name):
            if path not in self._imported_names:
                tails = _IMPORT_TAIL.findall(self._data[path])
                self._imported_names[path] = frozenset(_WORD.findall(b" ".join(tails)))
            if name.encode() in self._imported_names[path]:
                found.append(path)
        return found

    def users_of(self, module: Path) -> list[Path]:
        """Return the files that may import a module."""
        if module.stem == "__init__":
            return self.importers(module.parent.name)
        return self.importers(module.stem)

    def star_importers(self, module: Path) -> list[Path]:
        """Return the files that may have `from module import *`."""
        name = module.parent.name if module.stem == "__init__" else module.stem
        pattern = re.compile(rb"\b%b[ \t]+import[ \t]*\*" % re.escape(os.fsencode(name)))
        return [path for path in self.importers(name) if pattern.search(self._data[path])]

    def may_import(self, importer: Path, module: Path) -> bool:
        """Whether one file may import another."""
        return importer in self.users_of(module)

    @cached_property
    def _importers_by_word(self) -> dict[bytes, list[Path]]:
        importers: dict[bytes, list[Path]] = {}
        for path in self.python_files:
            for word in _words_in_imports(self._data[path]):
                importers.setdefault(word, []).append(path)
        return importers

    # Changing

    def update(self, files: dict[Path, bytes]) -> None:
        """Take one migration's output as the next one's input. Nothing is written."""
        replaced = {path: self.data(path) if os.path.lexists(path) else None for path in files}
        self._originals = replaced | self._originals  # a file's first original stays
        self._data.update(files)
        for path, data in files.items():
            if is_bridge(path, data):
                self.bridges.add(path)
            self._built.pop(path, None)
            self._words.pop(path, None)
            self._imported_names.pop(path, None)
        for path in files.keys() & self.python_files:
            for text, holders in self._files_by_text.items():
                holders.discard(path)
                if text in self.searchable(path):
                    holders.add(path)
        if files:
            self._kept.clear()

    def original_line(self, path: Path, line: int) -> int:
        """Return where a line was before any migration, so that a report has one numbering.

        For a line that a migration added, that is the old line above it.
        """
        original = self._originals.get(path)
        if original is None:
            return line
        old_lines = original.splitlines()
        new_lines = self._data[path].splitlines()
        blocks = SequenceMatcher(a=old_lines, b=new_lines).get_opcodes()
        for _, old_start, old_end, new_start, new_end in blocks:
            if new_start < line <= new_end:
                old_line = min(old_start + (line - new_start), old_end)
                return max(old_line, 1)
        return line

    def changes(self) -> list[Change]:
        """Return what the migrations so far have done to each file, taken together."""
        return [Change(path, old, self._data[path]) for path, old in self._originals.items()]


def _read_unless_huge(path: Path) -> bytes:
    """Return a file's bytes, or none if it is very large or cannot be read."""
    try:
        if path.stat().st_size > _MAX_OTHER_BYTES:
            return b""
        return path.read_bytes()
    except OSError:
        return b""


def _words_in_imports(data: bytes) -> set[bytes]:
    """Return every word of a file's imports: `from a.b import c` has a, b, c and the keywords."""
    statements = []
    for tail in _IMPORT_TAIL.finditer(data):
        line_start = data.rfind(b"\n", 0, tail.start()) + 1
        start = max(line_start, tail.start() - _MAX_BYTES_BEFORE_IMPORT)
        statements.append(data[start : tail.end()])
    return set(_WORD.findall(b" ".join(statements)))
