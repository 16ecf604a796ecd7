"""Read which packages depend on another, from a lock file or a compiled requirements file.

poetry.lock         openai = ">=0.27,<0.28"             under [package.dependencies]
pdm.lock            dependencies = ["openai<0.28"]
uv.lock             dependencies = [{name = "openai"}]  with no bounds
requirements.txt    # via chainlit                      after `openai==0.27.8`, with no bounds
"""

import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from .pins import is_lock_file, parse_clauses
from .project import Project
from .settings import read_text

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

# A package's name goes in for `%s`. Its entry goes on in the indented lines, through any hashes.
_COMPILED_ENTRY = r"(?mi)^%s(?:\[[^\]]*\])?==.*(?:\n[ \t]+.*)*"
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*")


class Dependent(NamedTuple):
    package: str
    bounds: list[str] | None
    """The ranges that it allows, of which one must hold. None if the file does not tell."""


def find_dependents(project: Project, path: Path, package: str) -> list[Dependent] | None:
    """Return the packages that depend on one, or None if the file has no record of that."""
    text = read_text(project, path)
    if is_lock_file(path) and "[[package" in text:
        try:
            return _find_in_toml(tomllib.loads(text), package)
        except (ValueError, LookupError, TypeError, AttributeError):  # not as its tool writes it
            return None
    return _find_in_comments(text, package)


def _find_in_toml(lock: dict[str, Any], package: str) -> list[Dependent] | None:
    entries = lock.get("package") or lock["packages"]
    if not any("dependencies" in entry for entry in entries):  # pylock.toml need not have them
        return None
    dependents = []
    for entry in entries:
        if not {"editable", "virtual"}.isdisjoint(entry.get("source", ())):
            continue  # uv lists the project itself
        name = canonicalize_name(entry["name"])
        needs = entry.get("dependencies", [])
        if isinstance(needs, dict):
            if package in needs:
                dependents.append(Dependent(name, _read_poetry_bounds(needs[package])))
            continue
        for need in needs:
            if isinstance(need, dict):
                if need["name"] == package:
                    dependents.append(Dependent(name, None))
            elif canonicalize_name(Requirement(need).name) == package:
                dependents.append(Dependent(name, [str(Requirement(need).specifier)]))
    return dependents


def _read_poetry_bounds(need: Any) -> list[str] | None:
    """Read `"<1 || >1.2"`, `{version = "<1", optional = true}`, or a list of such tables."""
    if isinstance(need, str):
        need = {"version": need}
    bounds = []
    for table in need if isinstance(need, list) else [need]:
        if table.get("optional") or "version" not in table:  # it holds only with an extra
            return None
        bounds += [str(parse_clauses(part)) for part in table["version"].split("||")]
    return bounds


def _find_in_comments(text: str, package: str) -> list[Dependent] | None:
    entry = re.search(_COMPILED_ENTRY % re.escape(package), text)
    if entry is None or "# via" not in entry[0]:
        return None
    dependents = []
    for source in re.split(r"[#,]", entry[0].partition("# via")[2]):
        # The others are the project's own files: `-r requirements.in`, `app (pyproject.toml)`.
        if _NAME.fullmatch(source.strip()):
            dependents.append(Dependent(canonicalize_name(source.strip()), None))
    return dependents
