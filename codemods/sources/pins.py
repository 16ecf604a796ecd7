"""Which versions of a package the nearest project allows, and how to allow newer ones."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from .project import Project
from .writing import protection

_MANIFEST = re.compile(
    r".*(requirements|constraints).*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile"
    r"|environment\.ya?ml|manifest\.json|.*\.lock|pylock.*\.toml|Dockerfile"
)
# The others are generated, or hold commands in which `>` would mean something else.
_BY_HAND = re.compile(r".*\.(txt|in|ya?ml)|pyproject\.toml|setup\.(py|cfg)|Pipfile|manifest\.json")
_CLAUSE = re.compile(r"(===?|[~!<>]=|[<>^~=]|)[ \t]*v?(\d[\w.*]*)")
# What may stand between a package's name and its clauses.
_PIN = r"""(?mix) (?:^|["'\s=:]|dependencies\.) %s (?:\[[^\]]*\])? \\?["'\]]? [ \t]*
    (?: \(                                                      # name (>=1)
      | [=:] \s* (?:\{ [^}]*? version"?\s*[=:]\s*)? ["']         # Poetry and Pipenv
      | \s+ version\s*=\s*"                                     # lock files
      | (?=[=<>~!]) )
    ( (?:[ \t,]* [=<>~!^]{0,3} [ \t]* v?\d[\w.*]* (?![\w.*]))+ )"""
_IN_CODE = re.compile(r"(?ms)^# /// script$.*?^# ///|pip3? install[^\n]*")


class Pin(NamedTuple):
    allowed: SpecifierSet
    path: Path
    line: int
    package: str
    written: str

    def allows_from(self, version: str) -> bool:
        """Whether this version, or any later one, is allowed."""
        bounds = (Version(clause.version.removesuffix(".*")) for clause in self.allowed)
        near = [each for v in bounds for each in (v, Version(f"{v.major}.{v.minor}.{v.micro + 1}"))]
        return any(v >= Version(version) and v in self.allowed for v in (*near, Version(version)))


def folder_of(manifest: Path) -> Path | None:
    """Return the folder whose dependencies a file lists, if it lists any."""
    if manifest.parent.name == "requirements" and manifest.suffix in (".txt", ".in"):
        return manifest.parent.parent
    return manifest.parent if _MANIFEST.fullmatch(manifest.name) else None


def raised(project: Project, pins: Iterable[Pin], floor: str) -> dict[Path, bytes]:
    """Return the files in which a pin can be replaced by a floor."""
    files: dict[Path, bytes] = {}
    for pin in dict.fromkeys(pins):
        data = files.get(pin.path) or project.data(pin.path)
        lines = data.splitlines(keepends=True)
        is_plain = _BY_HAND.fullmatch(pin.path.name) and b"--hash" not in data
        is_plain = is_plain and b"\0" not in data  # UTF-16
        if is_plain and pin.path in project.chosen and not protection(pin.path):
            old = re.compile(
                f"(?i)({re.escape(pin.package)}\\b.*?){re.escape(pin.written)}".encode()
            )
            lines[pin.line - 1], count = old.subn(rb"\1>=" + floor.encode(), lines[pin.line - 1], 1)
            files |= {pin.path: b"".join(lines)} if count else {}
    return files


class Pins:
    def __init__(self, project: Project, package: str) -> None:
        self._project, self._package = project, package
        self._pattern = re.compile(_PIN % "[-_]".join(map(re.escape, package.split("-"))))
        self._by_folder: dict[Path, list[Pin]] = {}
        for path in (*project.others, *project.python):
            if folder := folder_of(path):
                text = re.sub(r"#.*", "", self._text(path))
                self._by_folder.setdefault(folder, []).extend(self._pins(path, text, 0, len(text)))

    def around(self, file: Path) -> list[Pin]:
        """Return a script's own pins, and those of the nearest folder that has any."""
        text = self._text(file)
        own = [pin for m in _IN_CODE.finditer(text) for pin in self._pins(file, text, *m.span())]
        return own + next(filter(None, map(self._by_folder.get, file.parents)), [])

    def nearest(self, file: Path) -> list[Pin]:
        """Return those of them that decide what is installed."""
        pins = self.around(file)
        pins = [pin for pin in pins if pin.path == file] or pins
        exact = [p for p in pins if all(c.operator in ("==", "===") for c in p.allowed)]
        return exact or pins

    def _text(self, path: Path) -> str:
        return self._project.searchable(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def _pins(self, path: Path, text: str, start: int, end: int) -> Iterator[Pin]:
        for found in self._pattern.finditer(text, start, end):
            clauses = ",".join(_standard(*clause) for clause in _CLAUSE.findall(found[1]))
            with suppress(InvalidSpecifier):
                line = text.count("\n", 0, found.start(1)) + 1
                yield Pin(SpecifierSet(clauses), path, line, self._package, found[1].strip())


def _standard(operator: str, version: str) -> str:
    """Translate the forms that only Poetry and conda know."""
    parts = version.split(".")
    if operator in ("^", "~"):
        fixed = parts[: 1 if operator == "^" and parts[0] != "0" else 2]
        return f">={version},=={'.'.join(fixed)}.*"
    if operator in ("", "="):
        return f"=={version}" + ".*" * (operator == "=" and "*" not in version)
    return operator + version
