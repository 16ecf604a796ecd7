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
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from .documents import UTF16_MARKS
from .folders import Folders
from .project import Project
from .settings import read_text
from .writing import why_protected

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
_CLAUSE = re.compile(r"(?P<operator>===?|[~!<>]=|[<>^~=]|)[ \t]*v?(?P<version>\d[\w.*]*)")
# A package's name goes in for `%s`. The alternatives are what may stand between it and its clauses.
_PIN = r"""(?mix) (?:^|["'\s=:]|dependencies\.) %s (?:\[[^\]]*\])? \\?["'\]]? [ \t]*
    (?: \(                                                      # name (>=1)
      | [=:] \s* (?:\{ [^}]*? version"?\s*[=:]\s*)? ["']         # Poetry and Pipenv
      | \s+ version\s*=\s*"                                     # a table of its own in Poetry
      | (?=[=<>~!]) )
    (?P<clauses> (?:[ \t,]* [=<>~!^]{0,3} [ \t]* v?\d[\w.*]* (?![\w.*]))+ )"""
# A lock file also quotes what each package asks for, as in `docs = ["packaging (==20.9)"]`.
# These match only the version that is locked: in TOML or YAML, in Pipfile.lock, and in pip's form.
_LOCKED = (
    r"""(?mi)^[ -]*name ?[=:] "?%s"?\n *version ?[=:] ["']?(?P<clauses>\d[\w.]*)""",
    r"""(?i)"%s": *\{[^{}]*?"version": *"(?P<clauses>==\d[\w.]*)""",
    r"(?mi)^%s(?:\[[^\]]*\])?(?P<clauses>==\d[\w.]*)",
)
_ANY_NAME = r"[a-z][\w.-]*"
# conda names a build after the version, `name=1.0=build`, and also takes `- name 1.0 build`.
_WITH_BUILD = re.compile(r"[ \t]*(?P<version>==?\d[\w.*]*)=[\w.*+]+")
_SPACED_PIN = (
    r"(?mi)^[ \t]*-[ \t]+(?:\S+::)?%s[ \t]+"
    r"(?P<written>(?P<version>\d[\w.*]*)(?:[ \t]+[\w.*+]+)?)"
)
# Where a Python file names its own dependencies: in a `# /// script` block, or after `pip install`.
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
        """Whether it is like `==1.2.3` or `==1.2.*`, and not a range."""
        return all(clause.operator in ("==", "===") for clause in self.allowed)

    def allows_from(self, version: str) -> bool:
        """Whether this version, or any later one, is allowed."""
        floor = Version(version)
        # If any is, then so is the floor, a bound, or the release just after a bound.
        candidates = [floor]
        for clause in self.allowed:
            bound = Version(clause.version.removesuffix(".*"))
            candidates += [bound, Version(f"{bound.major}.{bound.minor}.{bound.micro + 1}")]
        return any(candidate >= floor and candidate in self.allowed for candidate in candidates)

    def allows_below(self, version: str) -> bool:
        """Whether any earlier version is allowed."""
        for clause in self.allowed:
            is_lower_bound = clause.operator in (">=", ">", "==", "===", "~=")
            if is_lower_bound and Version(clause.version.removesuffix(".*")) >= Version(version):
                return False
        return True


class _PinText(NamedTuple):
    """The text after a package's name, before it is parsed."""

    name: str
    offset: int
    written: str
    """All of it: `=0.28.1=pyhd8ed1ab_0`."""
    clauses: str
    """The part that is not conda's build: `=0.28.1`."""


class Manifests:
    """A project's manifests, each read once. `manifests_of` keeps them."""

    def __init__(self, project: Project) -> None:
        self.by_folder: dict[Path, list[Path]] = {}
        """The manifests for each folder's code, wherever they are kept."""
        self.texts: dict[Path, str] = {}
        """The text of each manifest, without its comments."""
        self.includes: dict[Path, list[Path]] = {}
        """The files that each manifest names."""
        folders = Folders(project)
        for path in (*project.other_files, *project.python_files):
            if _is_manifest(path):
                self._add(project, path, folders.served_by(path))

    def above(self, file: Path) -> list[Path]:
        """Return the manifests of every folder that a file is in."""
        manifests: list[Path] = []
        for folder in file.parents:
            manifests += self.by_folder.get(folder, ())
        return list(dict.fromkeys(manifests))

    def _add(self, project: Project, path: Path, folder: Path) -> None:
        """List a manifest for a folder, and with it the files that it includes."""
        listed = self.by_folder.setdefault(folder, [])
        if path in listed:  # files may include each other
            return
        listed.append(path)
        if path not in self.texts:
            self.texts[path] = re.sub(r"#.*", "", read_text(project, path))
        for name in _included_names(path, self.texts[path]):
            # pip starts from the file that includes, but a Dockerfile's commands from the project.
            for start in (path.parent, folder):
                included = Path(os.path.realpath(start / name))
                if included.is_relative_to(project.root) and os.path.isfile(included):
                    self.includes.setdefault(path, []).append(included)
                    self._add(project, included, folder)
                    break


def manifests_of(project: Project) -> Manifests:
    """Return a project's manifests, as the migrations so far have left them."""
    return project.keep(Manifests, lambda: Manifests(project))


def included_by(project: Project, manifest: Path) -> list[Path]:
    """Return the files that a manifest includes, at any depth."""
    includes = manifests_of(project).includes
    paths = [manifest]
    for path in paths:  # the list grows as it is walked
        paths += [included for included in includes.get(path, ()) if included not in paths]
    return paths[1:]


def is_lock_file(path: Path) -> bool:
    return path.suffix == ".lock" or (path.name.startswith("pylock") and path.suffix == ".toml")


def _is_manifest(path: Path) -> bool:
    if path.parent.name == "requirements" and path.suffix in (".txt", ".in", ".pip"):
        return True
    return bool(_MANIFEST.fullmatch(path.name))


def _included_names(path: Path, text: str) -> Iterator[str]:
    """Yield the files that a manifest includes: `base.txt` for `-r base.txt`."""
    if path.suffix in (".lock", ".json"):  # these list all that is installed themselves
        return
    for include in _INCLUDE.finditer(text):
        name = include["path"] or include["listed"]
        if name.isprintable():
            yield name.strip('"').replace("\\", "/")


class Pins:
    """The pins of one package. With None, all that looks like a pin, even `version = "1.0"`."""

    def __init__(self, project: Project, package: str | None) -> None:
        self._project = project
        name = _ANY_NAME
        if package:  # `typing-extensions` may be written `typing_extensions`
            name = "[-_.]".join(re.escape(word) for word in package.split("-"))
        name = f"(?P<name>{name})"
        self._pattern = re.compile(_PIN % name)
        self._spaced_pattern = re.compile(_SPACED_PIN % name)
        self._locked_patterns = [re.compile(pattern % name) for pattern in _LOCKED]
        self._manifests = manifests_of(project)
        self._by_folder: dict[Path, list[Pin]] = {}

    def around(self, file: Path) -> list[Pin]:
        """Return a script's own pins, and those of the nearest folder that has any."""
        script_pins = self._in_script(file)
        for folder in file.parents:
            folder_pins = self._in_folder(folder)
            if folder_pins:
                return script_pins + folder_pins
        return script_pins

    def nearest(self, file: Path) -> list[Pin]:
        """Return the pins around a file that decide what is installed for it.

        A script's own pins win over its folder's, and exact ones, as in a lock file, over ranges.
        """
        pins = self.around(file)
        script_pins = [pin for pin in pins if pin.path == file]
        if script_pins:
            pins = script_pins
        exact_pins = [pin for pin in pins if pin.is_exact]
        if exact_pins:
            return exact_pins
        return pins

    def _in_script(self, file: Path) -> list[Pin]:
        """Return the pins in a Python file or a notebook, such as `%pip install openai==0.28`."""
        data = self._project.data(file)
        if b" install" not in data and b"# /// script" not in data:
            return []
        text = read_text(self._project, file)
        pins: list[Pin] = []
        for stretch in _IN_SCRIPT.finditer(text):
            if not _is_commented_out(text, stretch.start()):
                pins += self._in_text(file, text, stretch.start(), stretch.end())
        return pins

    def _in_folder(self, folder: Path) -> list[Pin]:
        """Return the pins in the manifests that serve a folder."""
        if folder not in self._by_folder:
            pins: list[Pin] = []
            for path in self._manifests.by_folder.get(folder, ()):
                text = self._manifests.texts[path]
                pins += self._in_text(path, text, 0, len(text))
            self._by_folder[folder] = pins
        return self._by_folder[folder]

    def _in_text(self, path: Path, text: str, start: int, end: int) -> Iterator[Pin]:
        """Yield the pins in `text[start:end]`, except those whose version is malformed."""
        if is_lock_file(path):
            pin_texts = self._find_locked_texts(text)
        else:
            pin_texts = self._find_pin_texts(text, start, end)
        for pin_text in pin_texts:
            try:
                allowed = parse_clauses(pin_text.clauses)
            except InvalidSpecifier:
                continue
            line = text.count("\n", 0, pin_text.offset) + 1
            yield Pin(allowed, path, line, canonicalize_name(pin_text.name), pin_text.written)

    def _find_locked_texts(self, text: str) -> Iterator[_PinText]:
        for pattern in self._locked_patterns:
            for match in pattern.finditer(text):
                clauses = match["clauses"]
                yield _PinText(match["name"], match.start("clauses"), clauses, clauses)

    def _find_pin_texts(self, text: str, start: int, end: int) -> Iterator[_PinText]:
        for match in self._pattern.finditer(text, start, end):
            offset = match.start("clauses")
            with_build = _WITH_BUILD.match(text, offset)
            if with_build:
                yield _PinText(match["name"], offset, with_build[0].strip(), with_build["version"])
            else:
                yield _PinText(match["name"], offset, match["clauses"].strip(), match["clauses"])
        for match in self._spaced_pattern.finditer(text, start, end):
            yield _PinText(
                match["name"], match.start("written"), match["written"], match["version"]
            )


def _is_commented_out(text: str, offset: int) -> bool:
    """Whether a `#` comes earlier on the line. In a notebook, a line starts at a quote."""
    line_start = max(text.rfind(mark, 0, offset) for mark in ("\n", "\\n", '"'))
    return "#" in text[line_start + 1 : offset]


def parse_clauses(text: str) -> SpecifierSet:
    """Return what clauses such as `>=1.2, <2` or `^1.2` allow."""
    clauses = []
    for clause in _CLAUSE.finditer(text):
        clauses.append(_standard_clause(clause["operator"], clause["version"]))
    return SpecifierSet(",".join(clauses))


def _standard_clause(operator: str, version: str) -> str:
    """Translate the forms that only Poetry and conda know into pip's.

    `^1.2` is `>=1.2,==1.*`, `^0.28` and `~0.28` are `>=0.28,==0.28.*`, and `=1.2` is `==1.2.*`.
    """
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


def files_with_raised_pins(
    project: Project, pins: Iterable[Pin], floor: str, edited: Mapping[Path, bytes] | None = None
) -> dict[Path, bytes]:
    """Return the new bytes of each file in which pins can be replaced by a floor.

    With the floor 1.0, `openai==0.28.1` becomes `openai>=1.0`. `edited` has the files that the
    caller has changed already.
    """
    files: dict[Path, bytes] = {}
    for pin in dict.fromkeys(pins):
        if not can_edit(project, pin.path):
            continue
        # An earlier pin may be in the same file.
        data = files.get(pin.path) or (edited or {}).get(pin.path) or project.data(pin.path)
        new_data = _replace_pin(data, pin, floor)
        if new_data != data:
            files[pin.path] = new_data
    return files


def decode_manifest(data: bytes) -> tuple[list[str], str]:
    """Return a manifest's lines with their endings, and the encoding that gives its bytes back."""
    encoding = "latin-1"  # it keeps any bytes, and all that is edited is ASCII
    if data.startswith(UTF16_MARKS):  # as PowerShell's `pip freeze >` writes
        encoding = "utf-16-le" if data.startswith(b"\xff") else "utf-16-be"
    return re.findall(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+", data.decode(encoding)), encoding


def _replace_pin(data: bytes, pin: Pin, floor: str) -> bytes:
    """Return a file's bytes with `>=floor` for a pin, if the package's name is on the same line."""
    lines, encoding = decode_manifest(data)
    row = pin.line - 1
    name = "[-_]".join(re.escape(word) for word in pin.package.split("-"))
    pattern = f"(?i)({name}\\b.*?){re.escape(pin.written)}"
    if row < len(lines):
        lines[row] = re.sub(pattern, rf"\1>={floor}", lines[row], count=1)
    return "".join(lines).encode(encoding)


def can_edit(project: Project, path: Path) -> bool:
    """Whether a file may change, and is a list of dependencies that is kept by hand."""
    if path not in project.chosen or why_protected(path):
        return False
    try:
        lines, _ = decode_manifest(project.data(path))
    except UnicodeError:
        return False
    # Hashes would not match a newer release. Nulls are a sign of some other encoding.
    if any("--hash" in line or "\0" in line for line in lines):
        return False
    if _EDITABLE.fullmatch(path.name):
        return True
    # What is left to accept is a list of any name that a manifest includes, as with `-r base.pip`.
    return not _MANIFEST.fullmatch(path.name) and path not in project.python_files
