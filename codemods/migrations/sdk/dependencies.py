"""Bring an installation's requirements in line with the new SDK.

openai==0.28.1              is raised to the oldest SDK that the new code is tested on
typing-extensions==4.7.1    is raised too, or pip could not install that SDK
pydantic==1.8               is too old as well, but the program may need it, so it gets a note
import requests             came with the old SDK, and is added to the requirements
some-package==1.2           may cap the SDK for all that can be told, so it gets a note
"""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet

from ...api.old_sdk import (
    CAME_WITH_OLD_EXTRAS,
    CAME_WITH_OLD_SDK,
    NEW_SDK_NEEDS,
    NEWEST_SDK_NEEDS,
    SDK_FLOOR,
)
from ...report import Finding, Location
from ...sources.dependents import find_dependents
from ...sources.pins import Pin, Pins, files_with_raised_pins, is_lock_file, manifests_of
from ...sources.project import Project
from ...sources.requirements import Listing, find_listings, is_listed_beside, with_added_package
from .. import Outcome
from ..imported import find_imports

_SAFE_TO_RAISE = {"typing-extensions": "4.14"}
"""Their later versions take nothing away."""
_WITHOUT_SDK = {
    "openai", "python", "pip", "python-dotenv", "tiktoken", *NEW_SDK_NEEDS,
    *CAME_WITH_OLD_SDK.values(), *CAME_WITH_OLD_EXTRAS.values(),
}  # fmt: skip
"""Packages that are known not to depend on the SDK."""


def update_requirements(project: Project, files: Sequence[Path], outcome: Outcome) -> None:
    """Add to `outcome` the manifests that change, and a note on each change that is not made."""
    for pin in collect_pins(Pins(project, "openai").around, files):
        if allows_old_sdk(pin):
            _raise_pin(project, pin, SDK_FLOOR, outcome)
    own_manifests = _find_own_manifests(project, files)
    for package in NEW_SDK_NEEDS:
        for pin in collect_pins(Pins(project, package).nearest, files):
            if pin.path in own_manifests or pin.path in files:
                _check_pin_for_new_sdk(project, pin, outcome)
    add_packages(project, files, outcome)
    outcome.notes += _note_possible_caps(project, files)


def allows_old_sdk(pin: Pin) -> bool:
    return "0.28.1" in pin.allowed or not pin.allows_from(SDK_FLOOR)


def allows_only_old_sdk(pin: Pin) -> bool:
    return not pin.allows_from("1")


def collect_pins(pins_for: Callable[[Path], Iterable[Pin]], files: Sequence[Path]) -> list[Pin]:
    """Return the pins of all the files, each once."""
    pins: list[Pin] = []
    for path in files:
        pins += pins_for(path)
    return list(dict.fromkeys(pins))


# Pins


def _find_own_manifests(project: Project, files: Sequence[Path]) -> set[Path]:
    """Return those of each file's nearest folder with any. Others are for another installation."""
    by_folder = manifests_of(project).by_folder
    manifests: set[Path] = set()
    for path in files:
        for folder in path.parents:
            if folder in by_folder:
                manifests.update(by_folder[folder])
                break
    return manifests


def _raise_pin(project: Project, pin: Pin, floor: str, outcome: Outcome) -> bool:
    """Raise a pin, or else ask for that. Return whether it was raised."""
    raised = files_with_raised_pins(project, [pin], floor, edited=outcome.files)
    outcome.files |= raised
    if not raised:
        _add_note(outcome, pin, f"must become {pin.package}>={floor}", "sdk-pin")
    return bool(raised)


def _check_pin_for_new_sdk(project: Project, pin: Pin, outcome: Outcome) -> None:
    floor = NEW_SDK_NEEDS[pin.package]
    newest_needs = NEWEST_SDK_NEEDS.get(pin.package, "")
    if not pin.allows_from(floor) and pin.package in _SAFE_TO_RAISE:
        floor = _SAFE_TO_RAISE[pin.package]
        if _raise_pin(project, pin, floor, outcome):
            _add_note(outcome, pin, f"is now >={floor}, which the new SDK needs", "sdk-change")
    elif not pin.allows_from(floor):
        _add_note(
            outcome, pin, f"must become {pin.package}{newest_needs or '>=' + floor}", "sdk-pin"
        )
    elif not pin._replace(allowed=pin.allowed & SpecifierSet(newest_needs)).allows_from(floor):
        reason = f"keeps pip from the newest SDK, which needs {pin.package}{newest_needs}"
        _add_note(outcome, pin, reason, "sdk-change")


def _add_note(outcome: Outcome, pin: Pin, words: str, code: str) -> None:
    place = Location(pin.path, pin.line, 1)
    outcome.notes.append(Finding(place, code, f"{pin.package}{pin.allowed} {words}"))


# Packages that may hold the SDK back. Those that are known to are in frameworks.py.


def _note_possible_caps(project: Project, files: Sequence[Path]) -> list[Finding]:
    """Return one note, if an exact pin may be of a package whose bounds on the SDK are unknown."""
    remedy = "if pip reports a conflict over openai, raise the pin of the package that it names"
    for pin in collect_pins(Pins(project, "openai").nearest, files):
        dependents = find_dependents(project, pin.path, "openai")
        if dependents is None:
            continue
        names = sorted({each.package for each in dependents if each.bounds is None})
        if not names:
            return []
        reason = f"openai is also needed by {', '.join(names)}, which may hold it back; {remedy}"
        return [Finding(Location(pin.path, pin.line, 1), "new-sdk", reason)]

    for pin in collect_pins(Pins(project, None).around, files):
        if not pin.is_exact or pin.package in _WITHOUT_SDK:
            continue
        is_package = is_lock_file(pin.path) or "constraints" in pin.path.name
        if is_package or find_listings(project, pin.package, files):
            reason = f"one of the other pinned packages may hold the SDK back; {remedy}"
            return [Finding(Location(pin.path, pin.line, 1), "new-sdk", reason)]
    return []


# Packages that came with the old SDK


def add_packages(project: Project, files: Sequence[Path], outcome: Outcome) -> None:
    """List each package that the files import beside `openai`, wherever that is listed alone."""
    listings = find_listings(project, "openai", files)
    packages = dict(CAME_WITH_OLD_SDK)
    if any(listing.has_extras for listing in listings):
        packages |= CAME_WITH_OLD_EXTRAS

    additions: list[tuple[Listing, str]] = []
    for module, package in packages.items():
        imports = find_imports(project, module, files)
        if not imports:
            continue
        lacking = [each for each in listings if not is_listed_beside(project, each, package)]
        additions += [(listing, package) for listing in lacking]
        if not listings and not find_listings(project, package, files):
            reason = f"{package} came with the 0.x SDK, and must now be installed by itself"
            outcome.notes.append(Finding(imports[0], "sdk-pin", reason))

    # From the bottom up, so that each listing is still on its line.
    for listing, package in sorted(set(additions), reverse=True):
        data = outcome.files.get(listing.path) or project.data(listing.path)
        new_data = with_added_package(project, data, listing, package)
        place = Location(listing.path, listing.line, 1)
        if new_data is None:
            reason = f"{package} came with the 0.x SDK, and must now be listed here too"
            outcome.notes.append(Finding(place, "sdk-pin", reason))
        else:
            outcome.files[listing.path] = new_data
