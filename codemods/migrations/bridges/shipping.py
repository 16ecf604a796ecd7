"""See that the bridge goes wherever its importer is installed or copied.

    -py_modules=["app"],
    +py_modules=["app", "openai_bridge"],

A package takes all its files along, so only a list of single files can leave the bridge behind.
`py_modules` is edited. Any other list, such as `COPY app.py .` in a Dockerfile, gets a note.
"""

import re
from pathlib import Path

from ...report import Finding
from ...sources.pins import manifests_of
from ...sources.project import Project
from ...sources.writing import why_protected
from .. import Outcome
from ..findings import location_of_match
from .placing import BUILD_FILES

# An importer's name goes in for `%b`.
_IN_LIST = rb"""\bpy[_-]modules["']?\s*[=:]\s*[\[(][^\])]*?(?P<item>(?P<quote>["'])%b["'])"""
_IN_INI = rb"(?m)^py[_-]modules[ \t]*[=:](?:.*\n(?=[ \t]))*?.*?(?P<item>\b%b\b)(?P<quote>)"
_NAMED_FILE = rb"(?m)^[^#\n]*?(?<![\w.-])%b(?![\w.-])"
# An entry point, or the project's name, from which a build guesses its one module.
_NAMED_MODULE = rb"""(?mi)["'=\s]%b:\w|\bname\s*=\s*["']?%b["',\s]"""


def ship(project: Project, bridge: Path, importers: list[Path], outcome: Outcome) -> None:
    """Add to an outcome the manifests that now list a bridge, and notes on those that should."""
    for manifest in manifests_of(project).above(bridge):
        data = outcome.files.get(manifest) or project.data(manifest)
        if bridge.stem.encode() in data:
            continue
        if manifest.name in BUILD_FILES and not (bridge.parent / "__init__.py").exists():
            edited = _add_to_py_modules(manifest, data, bridge, importers)
            if edited and manifest in project.chosen and not why_protected(manifest):
                outcome.files[manifest] = edited
                continue
            mention = _find_in_build_file(manifest, data, bridge, importers)
        elif "file" in manifest.name:  # Dockerfile or Containerfile
            mention = _find_copy(data, importers)
        else:
            continue
        if mention:
            name = bridge.relative_to(project.root).as_posix()
            reason = f"this picks files one by one, and so may leave out {name}"
            where = location_of_match(manifest, mention)
            outcome.notes.append(Finding(where, "bridge-shipping", reason))


def _add_to_py_modules(
    manifest: Path, data: bytes, bridge: Path, importers: list[Path]
) -> bytes | None:
    if bridge.parent not in (manifest.parent, manifest.parent / "src"):
        return None
    pattern = _IN_INI if manifest.suffix == ".cfg" else _IN_LIST
    for importer in importers:
        found = re.search(pattern % re.escape(importer.stem.encode()), data)
        if found is None:
            continue
        start, end = found.span("item")
        new_item = found["quote"] + bridge.stem.encode() + found["quote"]
        before = data[data.rfind(b"\n", 0, start) + 1 : start]
        separator = b", "
        if not before.strip() and not data[end:].startswith(b", "):  # one to a line
            comma = b"," if found["quote"] else b""
            separator = comma + (b"\r\n" if b"\r\n" in data else b"\n") + before
        return data[:end] + separator + new_item + data[end:]
    return None


def _find_in_build_file(
    manifest: Path, data: bytes, bridge: Path, importers: list[Path]
) -> re.Match[bytes] | None:
    """Return where a build names an importer, or says that it picks single modules."""
    is_at_top = bridge.parent in (manifest.parent, manifest.parent / "src")
    for importer in importers:
        if found := re.search(_NAMED_FILE % re.escape(importer.name.encode()), data):
            return found
        stem = re.escape(importer.stem.encode()).replace(b"_", b"[-_]")
        if is_at_top and (found := re.search(_NAMED_MODULE % (stem, stem), data)):
            return found
    if not is_at_top:
        return None
    if found := re.search(rb"\bpy[_-]modules\b", data):
        return found
    # Left to find the code by itself, setuptools refuses a folder with two modules and no package.
    has_package = any(bridge.parent.glob("*/__init__.py"))
    if bridge.parent == manifest.parent and not has_package and b"packages" not in data:
        return re.search(rb"setuptools\.build_meta|\bsetup\(", data)
    return None


def _find_copy(data: bytes, importers: list[Path]) -> re.Match[bytes] | None:
    for importer in importers:
        for found in re.finditer(_NAMED_FILE % re.escape(importer.name.encode()), data):
            if found[0].lstrip().upper().startswith((b"COPY", b"ADD")):
                return found
    return None
