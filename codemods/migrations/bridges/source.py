"""The one answer to "may this project use the bridge, and from where?".

--vendor-bridge, or a file imports the project's own bridge    from the project
--bridge, or a file imports toolschema's                       from the package
neither                                                        not at all
"""

import re
from pathlib import Path

from ...report import Location
from ...sources.project import Project
from .. import Options
from ..findings import location_of_match
from .statements import read_imports

ADAPTERS = ("bridge", "old_replies")
_CALL_ON_PACKAGE = re.compile(rb"\btoolschema\.(?:bridge|old_replies)\(")


def may_bridge(project: Project, options: Options) -> bool:
    return allows_bridge(options, is_imported=bool(find_users(project)))


def allows_bridge(options: Options, *, is_imported: bool) -> bool:
    """A run with no flag at all, as from a commit hook, wraps nothing."""
    if options.bridge or options.vendor_bridge:
        return True
    return is_imported and bool(options.sdk or options.model)


def find_users_in_place_of_flag(project: Project, options: Options) -> list[Path]:
    """Return the files whose imports allow the bridge, if no flag does."""
    if options.bridge or options.vendor_bridge or not allows_bridge(options, is_imported=True):
        return []
    return sorted(find_users(project))


def find_users(project: Project) -> set[Path]:
    """Return the files that import either bridge."""
    return {*find_package_users(project), *find_vendored_users(project)}


def is_vendoring(project: Project, options: Options) -> bool:
    """Whether what is wrapped takes the bridge from the project, where that can serve it."""
    return options.vendor_bridge or bool(find_vendored_users(project))


def find_package_users(project: Project) -> dict[Path, Location]:
    """Return the files that take `bridge` or `old_replies` from toolschema, and where."""
    return project.keep(find_package_users, lambda: _search_for_package_users(project))


def _search_for_package_users(project: Project) -> dict[Path, Location]:
    users: dict[Path, Location] = {}
    for path in _files_with(project, "toolschema"):
        for imported in read_imports(project, path):
            package, *members = imported.names
            if package != "toolschema" or imported.dots:
                continue
            if members and members[0] in ADAPTERS:
                users.setdefault(path, imported.location)
            elif not members and (call := _CALL_ON_PACKAGE.search(project.data(path))):
                users.setdefault(path, location_of_match(path, call))
    return users


def find_vendored_users(project: Project) -> set[Path]:
    """Return the files that import a bridge of the project's own."""
    users = set()
    for module in {bridge.stem for bridge in project.bridges}:
        for path in _files_with(project, module):
            if any(module in imported.names for imported in read_imports(project, path)):
                users.add(path)
    return users


def _files_with(project: Project, word: str) -> list[Path]:
    return [path for path in project.python_files if word.encode() in project.data(path)]
