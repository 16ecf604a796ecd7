"""What a project needs from outside its code: packages, pins and environment variables."""

import re
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path

from ...api.old_sdk import FLOOR, NEED_OLD_SDK, NEW_SDK_NEEDS, ONLY_OLD_SDK
from ...report import Finding, Location
from ...sources.pins import Pin, Pins, raised
from ...sources.project import Project
from ...sources.settings import Setting, find_settings, read_settings
from .. import Outcome
from ..findings import location_of_match

_OLD_KEYWORDS = ("request_timeout", "deployment_id", "engine")
_NEW_ADDRESSES = ("OPENAI_BASE_URL", "AZURE_OPENAI_ENDPOINT")


class Dependencies:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._pins_of = cache(lambda package: Pins(project, package))

    def holding_back(self, files: Sequence[Path]) -> Iterator[Finding]:
        """Report the packages that call the old SDK themselves."""
        project = self._project
        for package, version in NEED_OLD_SDK.items():
            for pin in dict.fromkeys(p for f in files for p in self._pins_of(package).nearest(f)):
                if not pin.allows_from(version):
                    reason = f"{package}{pin.allowed} needs the 0.x SDK; {version} does not"
                    yield Finding(Location(pin.path, pin.line, 1), "old-dependency", reason)
        for module in ONLY_OLD_SDK:
            is_own = any(module in path.with_suffix("").parts for path in project.python)
            for path in () if is_own else set(files).intersection(project.importers(module)):
                if found := re.search(
                    rb"(?:from|import) " + module.encode() + rb"\b", project.data(path)
                ):
                    reason = f"{module} works only with the 0.x SDK"
                    yield Finding(location_of_match(path, found), "old-dependency", reason)

    def _settings_of(self, files: Sequence[Path], words: Sequence[str]) -> list[Setting]:
        folders = {folder for file in files for folder in file.parents}
        return [each for each in find_settings(self._project, words) if each.path.parent in folders]

    def lost_settings(self, files: Sequence[Path], assigned: Collection[str]) -> Iterator[Finding]:
        """Report the variables that decide the host, where the code does not."""
        settings = self._settings_of(files, ["openai_"])
        for path in files:
            settings += read_settings(self._project, path, ["openai_"])
        has_new_address = {each.path for each in settings if each.key in _NEW_ADDRESSES}
        for setting in settings:
            place = Location(setting.path, setting.line, 1)
            is_lost = "api_base" not in assigned and setting.path not in has_new_address
            if setting.key == "OPENAI_API_BASE" and is_lost:
                reason = "the new SDK ignores OPENAI_API_BASE, and would call OpenAI instead"
                yield Finding(place, "old-environment", reason)
            is_azure = setting.key == "OPENAI_API_TYPE" and setting.value.startswith("azure")
            if is_azure and "api_base" in assigned and "api_type" not in assigned:
                reason = "this makes `api_base` Azure's; set `openai.api_type` beside that"
                yield Finding(place, "old-sdk-use", reason)

    def old_keywords(self, files: Sequence[Path]) -> Iterator[Finding]:
        """Report the first key in each settings file that only the old SDK takes."""
        reported = set()
        for setting in self._settings_of(files, _OLD_KEYWORDS):
            has_value = setting.value not in ("", "null", "{", "[")
            if setting.key in _OLD_KEYWORDS and has_value and setting.path not in reported:
                reported.add(setting.path)
                place = Location(setting.path, setting.line, setting.column)
                reason = "this key may reach a request whose keywords cannot all be seen"
                yield Finding(place, "old-sdk-use", reason)

    def raise_pins(self, files: Sequence[Path], outcome: Outcome) -> None:
        pins: list[Pin] = [pin for file in files for pin in self._pins_of("openai").around(file)]
        pins = [pin for pin in dict.fromkeys(pins) if _allows_the_old_sdk(pin)]
        changed = raised(self._project, [p for p in pins if p.path not in outcome.files], FLOOR)
        outcome.files |= changed
        too_low = {pin: FLOOR for pin in pins if pin.path not in changed}
        for package, floor in NEW_SDK_NEEDS.items():
            others = (pin for file in files for pin in self._pins_of(package).nearest(file))
            too_low |= {pin: floor for pin in others if not pin.allows_from(floor)}
        for pin, floor in too_low.items():
            reason = f"{pin.package}{pin.allowed} must become {pin.package}>={floor}"
            outcome.notes.append(Finding(Location(pin.path, pin.line, 1), "sdk-pin", reason))


def _allows_the_old_sdk(pin: Pin) -> bool:
    return "0.28.1" in pin.allowed or not pin.allows_from(FLOOR)
