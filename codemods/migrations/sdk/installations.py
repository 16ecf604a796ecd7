"""Divide a project into installations: sets of files that run on one installed SDK.

    api/requirements.txt    api/server.py    # one installation
    bot/requirements.txt    bot/main.py      # another

The two are one if `bot/main.py` imports a user of the SDK from `api/`, or if they share an old pin.
An old script outside the command's paths is a *stray*, and holds nothing back, unless it is tied
to the chosen files in one of those ways.
"""

import re
from collections.abc import Collection, Hashable, Iterable
from pathlib import Path
from typing import NamedTuple

from ...api.old_replies import OldReplies
from ...api.old_sdk import NEED_OLD_SDK, find_first_use
from ...api.variables import may_choose_a_host
from ...python.facts import Facts
from ...python.graphs import find_group_leaders, reachable_from
from ...sources.pins import Pin, Pins, manifests_of
from ...sources.project import Project
from .. import budgets
from ..imported import find_imports
from ..loading import trace_around
from .dependencies import allows_old_sdk, collect_pins

_IMPORTS_SDK = re.compile(rb"(?:import|from) [^\n#]*?\bopenai\b")
_IMPORTS_SDK_UNDER_ALIAS = re.compile(rb"import openai as \w")
_NEW_SDK_USE = re.compile(rb"OpenAI\b *[(,\r\n]|\.chat\.completions|\.responses\.|openai\.types")


class Installation(NamedTuple):
    files: list[Path]
    facts: Facts
    is_fully_traced: bool
    """Whether every file that may use the SDK's replies was traced."""
    strays: list[Path]


def find_installations(project: Project) -> list[Installation]:
    """Trace each installation that may use the old SDK, and imports it in a chosen file."""
    file_groups = group_by_manifest(project)
    importers = {path for path in project.python_files if _IMPORTS_SDK.search(project.data(path))}
    pending = [files for files in file_groups if not project.chosen.isdisjoint(files)]
    strays: set[Path] = set()
    for files in pending:
        strays.update(_find_strays(project, files))
    traced: list[Installation] = []
    while pending:
        files = pending.pop(0)
        kept = [path for path in files if path not in strays]
        has_old_names = any(_may_use_old_sdk(project.data(path)) for path in kept)
        if not has_old_names and not may_only_import_old_sdk(project, kept):
            continue
        facts, is_fully_traced = _trace(project, kept, importers)
        outside_importers = importers.intersection(facts.code.modules) - set(files)
        if not strays.isdisjoint(facts.code.modules):  # the chosen code leads into it after all
            strays -= facts.code.modules.keys()
            pending.insert(0, files)
        elif outside_importers:
            # Imports lead into other groups, so merge those into this one and trace it again.
            linked = [group for group in file_groups if not outside_importers.isdisjoint(group)]
            others = [group for group in pending if group not in linked]
            pending = [_merge_groups([files, *linked]), *others]
        else:
            # A merged group replaces any part of it that was traced by itself.
            traced = [earlier for earlier in traced if set(files).isdisjoint(earlier.files)]
            its_strays = [path for path in files if path in strays]
            traced.append(Installation(kept, facts, is_fully_traced, its_strays))

    chosen = importers.intersection(project.chosen)
    return [installation for installation in traced if not chosen.isdisjoint(installation.files)]


def folders_above(files: Iterable[Path]) -> set[Path]:
    """Return every folder that holds one of the files, at any depth."""
    folders: set[Path] = set()
    for path in files:
        folders.update(path.parents)
    return folders


def group_by_manifest(project: Project) -> list[list[Path]]:
    """Group the Python files by the nearest folder that has a manifest, such as pyproject.toml.

    Folders that share an old pin, as with `-r ../base.txt`, are one group: raising it moves both.
    """
    manifest_folders = manifests_of(project).by_folder
    pins = Pins(project, "openai")
    folder_of: dict[Path, Path] = {}
    links: set[tuple[Path, Pin]] = set()
    for path in project.python_files:
        folder_of[path] = _nearest_folder(path, manifest_folders, default=project.root)
        for pin in pins.around(path):
            if allows_old_sdk(pin):
                links.add((folder_of[path], pin))

    group_of = find_group_leaders(links)
    file_groups: dict[Hashable, list[Path]] = {}
    for path, folder in folder_of.items():
        file_groups.setdefault(group_of(folder), []).append(path)
    return list(file_groups.values())


def _nearest_folder(path: Path, folders: Collection[Path], default: Path) -> Path:
    for folder in path.parents:
        if folder in folders:
            return folder
    return default


def _merge_groups(file_groups: list[list[Path]]) -> list[Path]:
    merged: list[Path] = []
    for files in file_groups:
        merged += files
    return list(dict.fromkeys(merged))


def _may_use_old_sdk(data: bytes) -> bool:
    """After `import openai as oai`, a search of the text cannot find `oai.Embedding`."""
    return bool(find_first_use(data) or _IMPORTS_SDK_UNDER_ALIAS.search(data))


def may_only_import_old_sdk(project: Project, files: list[Path]) -> bool:
    """Whether files import the SDK, and neither their code nor a pin shows that it is a new one.

    Many programs of 2023 post their own requests, with `"Bearer " + openai.api_key`.
    """
    if not find_imports(project, "openai", files):
        return False
    if any(_NEW_SDK_USE.search(project.data(path)) for path in files):
        return False
    return all(map(allows_old_sdk, collect_pins(Pins(project, "openai").nearest, files)))


def _find_strays(project: Project, files: list[Path]) -> list[Path]:
    """Return the old scripts outside the paths that no pin or import ties to the chosen files."""
    outside = [path for path in files if path not in project.chosen]
    on_frameworks: set[Path] = set()
    for framework in NEED_OLD_SDK.values():
        on_frameworks.update(project.importers(framework.module))
    candidates = [
        path for path in outside if path in on_frameworks or find_first_use(project.data(path))
    ]
    if not candidates:
        return []
    chosen = [path for path in files if path in project.chosen]
    with_importers = set(reachable_from(chosen, project.users_of))
    pins = Pins(project, "openai")
    our_pins = set(collect_pins(pins.around, chosen))

    strays = []
    for path in candidates:
        shares_pin = any(allows_old_sdk(pin) and pin in our_pins for pin in pins.around(path))
        is_tied = not with_importers.isdisjoint(reachable_from([path], project.users_of))
        if not shares_pin and not is_tied:
            strays.append(path)
    return strays


def _trace(project: Project, files: list[Path], importers: set[Path]) -> tuple[Facts, bool]:
    """Trace the files that use the SDK or choose its host, with the code around them."""
    seeds = [path for path in files if path in importers or find_first_use(project.data(path))]
    seeds += [path for path in files if may_choose_a_host(project.data(path))]
    return trace_around(project, OldReplies(), seeds, budgets.BUDGET)
