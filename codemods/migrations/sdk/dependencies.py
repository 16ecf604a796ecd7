"""Raise the SDK's pin, and check the other packages that an installation depends on.

openai==0.28.1        is raised to the oldest SDK that the new code is tested on
langchain==0.0.200    calls the old SDK itself, and so holds the installation back
pydantic==1.8         is too old for the new SDK, and gets a note
"""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ...api.old_sdk import NEED_OLD_SDK, NEW_SDK_NEEDS, ONLY_OLD_SDK, SDK_FLOOR
from ...report import Finding, Location
from ...sources.pins import Pin, Pins, files_with_raised_pins
from ...sources.project import Project
from .. import Outcome
from ..findings import location_of_match


def find_old_dependencies(project: Project, files: Sequence[Path]) -> list[Finding]:
    """Report the pinned or imported packages that call the old SDK themselves."""
    findings = []
    for package, version in NEED_OLD_SDK.items():
        for pin in _pins_below(project, package, version, files):
            reason = f"{package}{pin.allowed} needs the 0.x SDK; {version} does not"
            findings.append(Finding(Location(pin.path, pin.line, 1), "old-dependency", reason))
    for module in ONLY_OLD_SDK:
        findings += _report_imports(project, module, files)
    return findings


def _report_imports(project: Project, module: str, files: Sequence[Path]) -> list[Finding]:
    """Report each file's first import of a module that has no version for the new SDK."""
    if any(module in path.with_suffix("").parts for path in project.python_files):
        return []  # the project has its own copy, which moves with it
    statement = re.compile(rb"(?:from|import) %b\b" % module.encode())
    findings = []
    for path in sorted(set(files).intersection(project.importers(module))):
        match = statement.search(project.data(path))
        if match:
            reason = f"{module} works only with the 0.x SDK"
            findings.append(Finding(location_of_match(path, match), "old-dependency", reason))
    return findings


def raise_pins(project: Project, files: Sequence[Path], outcome: Outcome) -> None:
    """Add to `outcome` the files with the SDK's pins raised, and notes on the pins that are not."""
    sdk_pins = _collect_pins(Pins(project, "openai").around, files)
    old_pins = [pin for pin in sdk_pins if allows_old_sdk(pin)]
    # A file that the rules have edited, such as a script with its own pin, is not edited again.
    editable = [pin for pin in old_pins if pin.path not in outcome.files]
    outcome.files |= files_with_raised_pins(project, editable, SDK_FLOOR)
    for pin in old_pins:
        if pin not in editable or not files_with_raised_pins(project, [pin], SDK_FLOOR):
            outcome.notes.append(_ask_to_raise(pin, SDK_FLOOR))
    for package, floor in NEW_SDK_NEEDS.items():
        for pin in _pins_below(project, package, floor, files):
            outcome.notes.append(_ask_to_raise(pin, floor))


def allows_old_sdk(pin: Pin) -> bool:
    return "0.28.1" in pin.allowed or not pin.allows_from(SDK_FLOOR)


def _pins_below(project: Project, package: str, version: str, files: Sequence[Path]) -> list[Pin]:
    """Return the files' nearest pins of a package that rule out `version` and all after it."""
    pins = _collect_pins(Pins(project, package).nearest, files)
    return [pin for pin in pins if not pin.allows_from(version)]


def _collect_pins(pins_for: Callable[[Path], Iterable[Pin]], files: Sequence[Path]) -> list[Pin]:
    """Return the pins of all the files, each once."""
    pins: list[Pin] = []
    for path in files:
        pins += pins_for(path)
    return list(dict.fromkeys(pins))


def _ask_to_raise(pin: Pin, floor: str) -> Finding:
    reason = f"{pin.package}{pin.allowed} must become {pin.package}>={floor}"
    return Finding(Location(pin.path, pin.line, 1), "sdk-pin", reason)
