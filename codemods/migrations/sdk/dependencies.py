"""What a project needs from outside its code, and what of that must move with the SDK.

openai==0.28.1        is raised to the floor
langchain==0.0.200    calls the old SDK itself, and so holds the project back
pydantic==1.8         is too old for the new SDK, and gets a note
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path

from ...api.old_sdk import FLOOR, NEED_OLD_SDK, NEW_SDK_NEEDS, ONLY_OLD_SDK
from ...python.graphs import groups
from ...report import Finding, Location
from ...sources.folders import Folders
from ...sources.pins import Pin, Pins, manifests_of, raised
from ...sources.project import Project
from ...sources.settings import find_settings
from .. import Outcome
from ..findings import location_of_match

_OLD_KEYWORDS = ("request_timeout", "deployment_id", "engine")
_NOT_A_SCALAR = ("", "null", "{", "[")


def installed_together(project: Project) -> dict[Hashable, list[Path]]:
    """Group the Python files by the nearest folder that has a manifest.

    Folders that share an old pin, as with `-r ../base.txt`, are one group: raising it moves both.
    """
    folders = manifests_of(project).by_folder
    pins = Pins(project, "openai")
    homes: dict[Path, Path] = {}
    links: set[tuple[Path, Pin]] = set()
    for path in project.python:
        homes[path] = next((folder for folder in path.parents if folder in folders), project.root)
        for pin in pins.around(path):
            if _allows_the_old_sdk(pin):
                links.add((homes[path], pin))
    group_of = groups(links)
    together: dict[Hashable, list[Path]] = {}
    for path, home in homes.items():
        together.setdefault(group_of(home), []).append(path)
    return together


class Dependencies:
    def __init__(self, project: Project) -> None:
        self._project = project

    def holding_back(self, files: Sequence[Path]) -> Iterator[Finding]:
        """Report the packages that call the old SDK themselves."""
        for package, version in NEED_OLD_SDK.items():
            for pin in self._pins_below(package, version, files):
                reason = f"{package}{pin.allowed} needs the 0.x SDK; {version} does not"
                yield Finding(Location(pin.path, pin.line, 1), "old-dependency", reason)
        for module in ONLY_OLD_SDK:
            yield from self._imports_of(module, files)

    def _imports_of(self, module: str, files: Sequence[Path]) -> Iterator[Finding]:
        project = self._project
        if any(module in path.with_suffix("").parts for path in project.python):
            return  # the project has its own copy, which moves with it
        statement = re.compile(rb"(?:from|import) %b\b" % module.encode())
        for path in sorted(set(files).intersection(project.importers(module))):
            if found := statement.search(project.data(path)):
                reason = f"{module} works only with the 0.x SDK"
                yield Finding(location_of_match(path, found), "old-dependency", reason)

    def old_keywords(self, files: Sequence[Path]) -> Iterator[Finding]:
        """Report the first key in each settings file that only the old SDK takes."""
        folders = Folders(self._project)
        above = {folder for file in files for folder in file.parents}
        reported = set()
        for setting in find_settings(self._project, _OLD_KEYWORDS):
            if setting.key not in _OLD_KEYWORDS or setting.value in _NOT_A_SCALAR:
                continue
            if folders.served_by(setting.path) in above and setting.path not in reported:
                reported.add(setting.path)
                place = Location(setting.path, setting.line, setting.column)
                reason = "this key may reach a request whose keywords cannot all be seen"
                yield Finding(place, "old-sdk-use", reason)

    def raise_pins(self, files: Sequence[Path], outcome: Outcome) -> None:
        """Raise the SDK's pins, and note each pin that the user must raise."""
        pins = Pins(self._project, "openai")
        around = dict.fromkeys(pin for file in files for pin in pins.around(file))
        old = [pin for pin in around if _allows_the_old_sdk(pin)]
        # A file that the rules have edited, such as a script with its own pin, is not edited again.
        editable = [pin for pin in old if pin.path not in outcome.files]
        outcome.files |= raised(self._project, editable, FLOOR)
        for pin in old:
            if pin not in editable or not raised(self._project, [pin], FLOOR):
                outcome.notes.append(_must_be_raised(pin, FLOOR))
        for package, floor in NEW_SDK_NEEDS.items():
            for pin in self._pins_below(package, floor, files):
                outcome.notes.append(_must_be_raised(pin, floor))

    def _pins_below(self, package: str, version: str, files: Sequence[Path]) -> list[Pin]:
        pins = Pins(self._project, package)
        nearest = dict.fromkeys(pin for file in files for pin in pins.nearest(file))
        return [pin for pin in nearest if not pin.allows_from(version)]


def _must_be_raised(pin: Pin, floor: str) -> Finding:
    reason = f"{pin.package}{pin.allowed} must become {pin.package}>={floor}"
    return Finding(Location(pin.path, pin.line, 1), "sdk-pin", reason)


def _allows_the_old_sdk(pin: Pin) -> bool:
    return "0.28.1" in pin.allowed or not pin.allows_from(FLOOR)
