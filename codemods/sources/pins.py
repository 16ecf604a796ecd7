"""Which versions of a package a project allows, and how to allow newer ones.

    requirements.txt   openai==0.28.1
    pyproject.toml     openai = "^0.28"
    environment.yml    - openai=0.28.1=pyhd8ed1ab_0
    app.ipynb          %pip install openai==0.28.1

Each of these is one `Pin`. A *manifest* is a file that lists the dependencies of a folder, or
one that such a file includes, as with `-r base.txt`.
"""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from weakref import WeakKeyDictionary

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from .folders import Folders
from .project import Project
from .settings import read_text
from .writing import protection

_MANIFEST = re.compile(
    r".*(requirements|constraints).*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile"
    r"|(environment|conda)([-_.].*)?\.ya?ml|manifest\.json|.*\.lock|pylock.*\.toml|tox\.ini"
    r"|(.*\.)?(Docker|Container)file([-.].*)?"
)
# The others are generated, or hold commands in which `>` would mean something else.
_EDITABLE = re.compile(r".*\.(txt|in|ya?ml)|pyproject\.toml|setup\.(py|cfg)|Pipfile|manifest\.json")
_INCLUDE = re.compile(
    r"""(?x) (?<!\S) (?: -[rc] | --requirement | --constraint ) [ \t=]* (?:file:)?   # pip
        (?P<path> "[^"\n]+" | [^\s"']+ )
      | \bfile \s* [=:] \s* \[? \s* ["']? (?P<listed> [^\s"',]+ \.(?:txt|in) )      # setuptools"""
)
_CLAUSE = re.compile(r"(===?|[~!<>]=|[<>^~=]|)[ \t]*v?(\d[\w.*]*)")
# What may stand between a package's name and its clauses.
_PIN = r"""(?mix) (?:^|["'\s=:]|dependencies\.) %s (?:\[[^\]]*\])? \\?["'\]]? [ \t]*
    (?: \(                                                      # name (>=1)
      | [=:] \s* (?:\{ [^}]*? version"?\s*[=:]\s*)? ["']         # Poetry and Pipenv
      | \s+ version\s*=\s*"                                     # lock files
      | (?=[=<>~!]) )
    ( (?:[ \t,]* [=<>~!^]{0,3} [ \t]* v?\d[\w.*]* (?![\w.*]))+ )"""
# conda names a build after the version, `name=1.0=build`, and also takes `- name 1.0 build`.
_WITH_BUILD = re.compile(r"[ \t]*(?P<version>==?\d[\w.*]*)=[\w.*+]+")
_SPACED_PIN = r"(?mi)^[ \t]*-[ \t]+(?:\S+::)?%s[ \t]+((?P<version>\d[\w.*]*)(?:[ \t]+[\w.*+]+)?)"
_IN_SCRIPT = re.compile(r"(?ms)^# /// script$.*?^# ///|pip3? install[^\n]*")


class Pin(NamedTuple):
    allowed: SpecifierSet
    path: Path
    line: int
    package: str
    written: str
    """The text that follows the name, and that a floor would replace."""

    @property
    def is_exact(self) -> bool:
        return all(clause.operator in ("==", "===") for clause in self.allowed)

    def allows_from(self, version: str) -> bool:
        """Whether this version, or any later one, is allowed."""
        floor = Version(version)
        # If any is, then so is the floor, a bound, or the release just after a bound.
        candidates = [floor]
        for clause in self.allowed:
            bound = Version(clause.version.removesuffix(".*"))
            candidates += [bound, Version(f"{bound.major}.{bound.minor}.{bound.micro + 1}")]
        return any(each >= floor and each in self.allowed for each in candidates)


class Manifests:
    """A project's manifests, each read once. `manifests_of` keeps them."""

    def __init__(self, project: Project) -> None:
        self.by_folder: dict[Path, list[Path]] = {}
        """The manifests for each folder's code, wherever they are kept."""
        self.texts: dict[Path, str] = {}
        """Without comments."""
        folders = Folders(project)
        for path in (*project.others, *project.python):
            if _is_manifest(path):
                self._add(project, path, folders.served_by(path))

    def above(self, file: Path) -> list[Path]:
        """Return the manifests of every folder that a file is in."""
        found: list[Path] = []
        for folder in file.parents:
            found += self.by_folder.get(folder, ())
        return list(dict.fromkeys(found))

    def _add(self, project: Project, path: Path, folder: Path) -> None:
        listed = self.by_folder.setdefault(folder, [])
        if path in listed:  # files may include each other
            return
        listed.append(path)
        if path not in self.texts:
            self.read(project, path)
        for name in _included_names(path, self.texts[path]):
            # pip starts from the file that includes, but a Dockerfile's commands from the project.
            for start in (path.parent, folder):
                included = Path(os.path.realpath(start / name))
                if included.is_relative_to(project.root) and os.path.isfile(included):
                    self._add(project, included, folder)
                    break

    def read(self, project: Project, path: Path) -> None:
        self.texts[path] = re.sub(r"#.*", "", read_text(project, path))


_MANIFESTS: WeakKeyDictionary[Project, Manifests] = WeakKeyDictionary()


def manifests_of(project: Project) -> Manifests:
    """Return a project's manifests, as the migrations so far have left them."""
    if project not in _MANIFESTS:
        _MANIFESTS[project] = Manifests(project)
    manifests = _MANIFESTS[project]
    for change in project.changes():
        if change.path in manifests.texts:
            manifests.read(project, change.path)
    return manifests


def _is_manifest(path: Path) -> bool:
    if path.parent.name == "requirements" and path.suffix in (".txt", ".in", ".pip"):
        return True
    return bool(_MANIFEST.fullmatch(path.name))


def _included_names(path: Path, text: str) -> Iterator[str]:
    if path.suffix in (".lock", ".json"):  # these list all that is installed themselves
        return
    for found in _INCLUDE.finditer(text):
        name = found["path"] or found["listed"]
        if name.isprintable():
            yield name.strip('"').replace("\\", "/")


class Pins:
    """The pins of one package."""

    def __init__(self, project: Project, package: str) -> None:
        self._project = project
        self._package = package
        name = "[-_]".join(map(re.escape, package.split("-")))
        self._pattern = re.compile(_PIN % name)
        self._spaced_pattern = re.compile(_SPACED_PIN % name)
        self._manifests = manifests_of(project)
        self._by_folder: dict[Path, list[Pin]] = {}

    def around(self, file: Path) -> list[Pin]:
        """Return a script's own pins, and those of the nearest folder that has any."""
        own = self._in_script(file)
        for folder in file.parents:
            if pins := self._in_folder(folder):
                return own + pins
        return own

    def nearest(self, file: Path) -> list[Pin]:
        """Return those of them that decide what is installed."""
        pins = self.around(file)
        pins = [pin for pin in pins if pin.path == file] or pins
        return [pin for pin in pins if pin.is_exact] or pins

    def _in_script(self, file: Path) -> list[Pin]:
        data = self._project.data(file)
        if b" install" not in data and b"# /// script" not in data:
            return []
        text = read_text(self._project, file)
        pins: list[Pin] = []
        for stretch in _IN_SCRIPT.finditer(text):
            if not _is_commented_out(text, stretch.start()):
                pins += self._in_text(file, text, *stretch.span())
        return pins

    def _in_folder(self, folder: Path) -> list[Pin]:
        if folder not in self._by_folder:
            pins: list[Pin] = []
            for path in self._manifests.by_folder.get(folder, ()):
                text = self._manifests.texts[path]
                pins += self._in_text(path, text, 0, len(text))
            self._by_folder[folder] = pins
        return self._by_folder[folder]

    def _in_text(self, path: Path, text: str, start: int, end: int) -> Iterator[Pin]:
        for offset, written, version in self._matches(text, start, end):
            clauses = [_standard_clause(*clause) for clause in _CLAUSE.findall(version)]
            try:
                allowed = SpecifierSet(",".join(clauses))
            except InvalidSpecifier:
                continue
            yield Pin(allowed, path, text.count("\n", 0, offset) + 1, self._package, written)

    def _matches(self, text: str, start: int, end: int) -> Iterator[tuple[int, str, str]]:
        """Yield where each pin is, all of its text, and the part of that which is not a build."""
        for found in self._pattern.finditer(text, start, end):
            if with_build := _WITH_BUILD.match(text, found.start(1)):
                yield found.start(1), with_build[0].strip(), with_build["version"]
            else:
                yield found.start(1), found[1].strip(), found[1]
        for found in self._spaced_pattern.finditer(text, start, end):
            yield found.start(1), found[1], found["version"]


def _is_commented_out(text: str, offset: int) -> bool:
    """Whether a `#` comes earlier on the line. In a notebook, a line starts at a quote."""
    line_start = max(text.rfind(mark, 0, offset) for mark in ("\n", "\\n", '"'))
    return "#" in text[line_start + 1 : offset]


def _standard_clause(operator: str, version: str) -> str:
    """Translate the forms that only Poetry and conda know."""
    parts = version.split(".")
    if operator == "^" and parts[0] != "0":
        return f">={version},=={parts[0]}.*"
    if operator in ("^", "~"):
        return f">={version},=={'.'.join(parts[:2])}.*"
    if operator == "=" and "*" not in version:
        return f"=={version}.*"
    if operator in ("", "="):
        return f"=={version}"
    return operator + version


def raised(project: Project, pins: Iterable[Pin], floor: str) -> dict[Path, bytes]:
    """Return the files in which a pin can be replaced by a floor, with that done."""
    files: dict[Path, bytes] = {}
    for pin in dict.fromkeys(pins):
        if not _can_edit(project, pin.path):
            continue
        lines = (files.get(pin.path) or project.data(pin.path)).splitlines(keepends=True)
        pattern = f"(?i)({re.escape(pin.package)}\\b.*?){re.escape(pin.written)}"
        old = lines[pin.line - 1]
        new = re.sub(pattern.encode(), rb"\1>=" + floor.encode(), old, count=1)
        if new != old:
            lines[pin.line - 1] = new
            files[pin.path] = b"".join(lines)
    return files


def _can_edit(project: Project, path: Path) -> bool:
    if path not in project.chosen or protection(path):
        return False
    data = project.data(path)
    is_utf16 = b"\0" in data
    is_only_included = not _MANIFEST.fullmatch(path.name) and path not in project.python
    is_by_hand = is_only_included or bool(_EDITABLE.fullmatch(path.name))
    return is_by_hand and not is_utf16 and b"--hash" not in data
