"""What keeps the package from being installed, in a project that takes the bridge from it.

requirements.txt   pydantic==1.10.2            conflicts with what toolschema needs
pyproject.toml     requires-python = ">=3.8"   allows a Python that it does not run on
"""

import re
from pathlib import Path

from ...report import Finding, Location
from ...sources.pins import Pins, is_lock_file, manifests_of
from ...sources.project import Project
from .source import find_package_users

PYTHON_FLOOR = "3.10"
REQUIREMENTS: dict[str, tuple[str, str | None]] = {
    "click": ("8.1", None),
    "docstring-parser": ("0.16", None),
    "jsonschema": ("4.18", None),
    "libcst": ("1.8", None),
    "packaging": ("22", None),
    "pathspec": ("1.0", None),
    "prompt-toolkit": ("3.0.39", None),
    "psutil": ("5.9.6", None),
    "pydantic": ("2.10", "3"),
    "python-dotenv": ("1.0", None),
    "regex": ("2023.12.25", None),
    "trustme": ("1.2", None),
    "typing-extensions": ("4.12.2", None),
}
"""Each package that toolschema limits: its oldest version, and the first that is too new."""
# Not `python-dateutil==2.8`, nor a marker such as `python_version >= "3.8"`.
_OLDER_PYTHON = re.compile(
    r"""(?imx) (?<![\w-])
    (?: (?: requires-python | python_requires | python_(?:full_)?version ) ["']? [ ]* =(?!=)
      | python:                                                 # FROM python:3.9
      | (?: ^ | -[ ]+ ) python (?![\w-]) )                      # Poetry and conda
    [=~^>\s"']* (?: 2\. | 3\.[0-9]\b )"""
)


def check_requirements(project: Project) -> list[Finding]:
    """Check each set of manifests once, for the first chosen file that needs the package."""
    first_users: dict[tuple[Path, ...], Location] = {}
    for path, location in find_package_users(project).items():
        if path in project.chosen:
            first_users.setdefault(tuple(manifests_of(project).above(path)), location)

    findings = []
    for manifests, location in first_users.items():
        if not any(b"toolschema" in project.searchable(manifest) for manifest in manifests):
            reason = f"this needs toolschema-openai, and so Python {PYTHON_FLOOR} or later"
            findings.append(Finding(location, "bridge-dependency", reason))
        findings += _find_conflicting_pins(project, location.path)
        findings += _find_older_pythons(project, manifests)
    return list(dict.fromkeys(findings))


def _find_conflicting_pins(project: Project, importer: Path) -> list[Finding]:
    findings = []
    for package, (floor, ceiling) in REQUIREMENTS.items():
        for pin in Pins(project, package).nearest(importer):
            if not pin.allows_from(floor):
                needed = floor
            elif ceiling and not pin.allows_below(ceiling):
                needed = f"a version below {ceiling}"
            else:
                continue
            reason = (
                f"{package}{pin.allowed} conflicts with toolschema-openai, which needs {needed}"
            )
            findings.append(Finding(Location(pin.path, pin.line, 1), "bridge-conflict", reason))
    return findings


def _find_older_pythons(project: Project, manifests: tuple[Path, ...]) -> list[Finding]:
    findings = []
    for manifest in manifests:
        if is_lock_file(manifest):  # it lists the Pythons that its packages allow
            continue
        text = manifests_of(project).texts[manifest]  # which has no comments
        match = _OLDER_PYTHON.search(text)
        if match:
            lines = text[: match.start()].split("\n")
            place = Location(manifest, len(lines), len(lines[-1]) + 1)
            reason = f"this allows an older Python, and toolschema-openai needs {PYTHON_FLOOR}"
            findings.append(Finding(place, "bridge-python", reason))
    return findings
