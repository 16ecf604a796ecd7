"""Which versions of a package the nearest project allows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from .project import Project

_MANIFEST = re.compile(
    r".*(requirements|constraints).*\.(txt|in)|pyproject\.toml|setup\.(py|cfg)|Pipfile"
    r"|environment\.ya?ml|manifest\.json|.*\.lock|pylock.*\.toml|Dockerfile"
)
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


class Pins:
    def __init__(self, project: Project, package: str) -> None:
        self._project, self._pattern = project, re.compile(_PIN % re.escape(package))
        self._by_folder: dict[Path, list[Pin]] = {}
        for path in (*project.others, *project.python):
            is_listed = path.parent.name == "requirements" and path.suffix in (".txt", ".in")
            if is_listed or _MANIFEST.fullmatch(path.name):
                text = re.sub(r"#.*", "", self._text(path))
                folder = path.parent.parent if is_listed else path.parent
                self._by_folder.setdefault(folder, []).extend(self._pins(path, text, 0, len(text)))

    def nearest(self, file: Path) -> list[Pin]:
        """Return a script's own pins, or else those of the nearest folder that has any."""
        text = self._text(file)
        own = [pin for m in _IN_CODE.finditer(text) for pin in self._pins(file, text, *m.span())]
        pins: list[Pin] = own or next(filter(None, map(self._by_folder.get, file.parents)), [])
        exact = [p for p in pins if all(c.operator in ("==", "===") for c in p.allowed)]
        return exact or pins

    def _text(self, path: Path) -> str:
        return self._project.searchable(path).decode("utf-8-sig", "replace").replace("\r\n", "\n")

    def _pins(self, path: Path, text: str, start: int, end: int) -> Iterator[Pin]:
        for found in self._pattern.finditer(text, start, end):
            clauses = ",".join(_standard(*clause) for clause in _CLAUSE.findall(found[1]))
            with suppress(InvalidSpecifier):
                yield Pin(SpecifierSet(clauses), path, text.count("\n", 0, found.start(1)) + 1)


def _standard(operator: str, version: str) -> str:
    """Translate the forms that only Poetry and conda know."""
    parts = version.split(".")
    if operator in ("^", "~"):
        fixed = parts[: 1 if operator == "^" and parts[0] != "0" else 2]
        return f">={version},=={'.'.join(fixed)}.*"
    if operator in ("", "="):
        return f"=={version}" + ".*" * (operator == "=" and "*" not in version)
    return operator + version
