"""Find the packages that call the old SDK themselves, and so would break if it were upgraded.

    langchain==0.0.200                              # pinned to such a version
    from langchain.chat_models import ChatOpenAI    # not pinned, so such a one may be installed
    from openai_function_call import ...            # has no version for the new SDK
    openai = ">=0.27,<0.28"                         # in a lock file, as any package's dependency

Upgrading the package is not enough if its later versions lack what the program imports. So the
remedy is a range, such as `langchain>=0.0.332,<0.1`.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from packaging.specifiers import SpecifierSet

from ...api.old_sdk import CAP_NEW_SDK, NEED_OLD_SDK, ONLY_OLD_SDK, SDK_FLOOR, Framework
from ...report import Finding, Location
from ...sources.dependents import find_dependents
from ...sources.pins import Pin, Pins
from ...sources.project import Project
from ..imported import find_imports
from .dependencies import allows_only_old_sdk, collect_pins

# The modules from which only programs of the old SDK's time import its wrappers.
_EARLY_IMPORTS = {
    "langchain": re.compile(rb"from langchain(?:\.(?:chat_models|llms|embeddings)[\w.]*)? import"),
    "llama_index": re.compile(rb"from llama_index import"),
}
_LATER_MODULES = {
    "langchain": ("langchain_openai", "langchain_community", "langchain_core"),
}


def find_old_frameworks(
    project: Project, files: Sequence[Path], *, has_old_code: bool
) -> list[Finding]:
    """Report each such package of an installation, at its pin or else at its first import.

    If the files' own code does not call the old SDK, there must be another sign that it is in use.
    """
    findings = []
    sdk_pins = collect_pins(Pins(project, "openai").nearest, files)
    is_on_old_sdk = has_old_code or any(allows_only_old_sdk(pin) for pin in sdk_pins)
    for package, framework in NEED_OLD_SDK.items():
        first_import = _find_use(project, framework, files)
        # A package that is pinned but not imported may still be run by another, or by a command.
        may_be_used = has_old_code and package != "chromadb"
        if first_import is None and not may_be_used:
            continue
        pins = collect_pins(Pins(project, package).nearest, files)
        remedy = f"pin {package}{_range_of(framework)}, and install that"
        for pin in pins:
            if not pin.allows_from(framework.first_free):
                reason = f"{package}{pin.allowed} needs the 0.x SDK; {remedy}"
                findings.append(Finding(Location(pin.path, pin.line, 1), "old-dependency", reason))
        if first_import is None or framework.has_cap:
            continue
        if any(_settles_version(pin, framework) for pin in pins):
            continue
        if is_on_old_sdk or _has_early_imports(project, framework, files):
            reason = (
                f"{package} needs the 0.x SDK before {framework.first_free}, and no pin rules that "
                f"out; {remedy}"
            )
            findings.append(Finding(first_import, "old-dependency", reason))

    for module in ONLY_OLD_SDK:
        places = find_imports(project, module, files)
        if has_old_code and not places:
            pins = collect_pins(Pins(project, module.replace("_", "-")).nearest, files)
            places = [Location(pin.path, pin.line, 1) for pin in pins]
        for place in places:
            reason = f"{module} works only with the 0.x SDK"
            findings.append(Finding(place, "old-dependency", reason))

    if has_old_code:
        reported = {finding.location for finding in findings}
        for pin, cap in _find_caps(project, files, sdk_pins).items():
            place = Location(pin.path, pin.line, 1)
            reason = (
                f"{pin.package}{pin.allowed} requires openai{cap}; pin or lock a version that "
                f"allows openai>={SDK_FLOOR}, and install that"
            )
            if place not in reported:
                findings.append(Finding(place, "old-dependency", reason))
    return findings


def _find_caps(project: Project, files: Sequence[Path], sdk_pins: list[Pin]) -> dict[Pin, str]:
    """Return the pins of packages that keep the SDK below its floor, each with its cap."""
    caps: dict[Pin, str] = {}
    for package, by_version in CAP_NEW_SDK.items():
        for pin in collect_pins(Pins(project, package).nearest, files):
            for version, cap in by_version.items():
                if pin.allowed == f"=={version}":
                    caps[pin] = cap

    for sdk_pin in sdk_pins:
        for package, bounds in find_dependents(project, sdk_pin.path, "openai") or ():
            if bounds is None or package.replace("-", "_") in ONLY_OLD_SDK:  # none to move to
                continue
            asked = [sdk_pin._replace(allowed=SpecifierSet(bound)) for bound in bounds]
            if any(each.allows_from(SDK_FLOOR) for each in asked):
                continue
            for pin in collect_pins(Pins(project, package).nearest, files):
                if pin.path == sdk_pin.path:
                    caps[pin] = " or ".join(bounds)
    return caps


def _range_of(framework: Framework) -> str:
    if framework.reorganised_in:
        return f">={framework.first_free},<{framework.reorganised_in}"
    return f">={framework.first_free}"


def _settles_version(pin: Pin, framework: Framework) -> bool:
    """Whether a pin allows only versions that need the old SDK, or only ones that do not."""
    return not pin.allows_from(framework.first_free) or not pin.allows_below(framework.first_free)


def _find_use(project: Project, framework: Framework, files: Sequence[Path]) -> Location | None:
    """Return the first import of a framework in a file where it may call the SDK."""
    names = re.compile(rb"\b(?:%b)\b" % framework.only_through.encode())
    for place in find_imports(project, framework.module, files):
        if names.search(project.data(place.path)):
            return place
    return None


def _has_early_imports(project: Project, framework: Framework, files: Sequence[Path]) -> bool:
    for module in _LATER_MODULES.get(framework.module, ()):
        if find_imports(project, module, files):
            return False
    pattern = _EARLY_IMPORTS.get(framework.module)
    if pattern is None:
        return False
    places = find_imports(project, framework.module, files)
    return any(pattern.search(project.data(place.path)) for place in places)
