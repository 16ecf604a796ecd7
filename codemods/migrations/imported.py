"""Find where files import a package, by their text, so that files that are not traced count too.

import os, requests
from requests.auth import HTTPBasicAuth
"import requests\\n",                      # in a notebook
"""

import re
from collections.abc import Sequence
from pathlib import Path

from ..report import Location
from ..sources.project import Project
from .findings import has_ignore_comment, location_of_match

_IMPORT = rb"""(?mx) (?: ^[ \t]*"? | \\n | \[" | [;:] | \A\xef\xbb\xbf ) [ \t]*
    (?: from [ \t]+ | import [ \t]+ (?: [\w.]+ (?:[ \t]+as[ \t]+\w+)? [ \t]*,[ \t]* )* )
    %b \b (?P<rest> [^\n]* )"""


def find_imports(project: Project, module: str, files: Sequence[Path]) -> list[Location]:
    """Return each file's first import of a module, unless that is the project's own."""
    importers = sorted(set(files).intersection(project.importers(module)))
    if not importers or _is_own_module(project, module, importers):
        return []
    pattern = re.compile(_IMPORT % module.encode())
    places = []
    for path in importers:
        for match in pattern.finditer(project.data(path)):
            if not has_ignore_comment(match["rest"].decode("latin-1")):
                places.append(location_of_match(path, match)._replace(column=1))
                break
    return places


def _is_own_module(project: Project, module: str, importers: list[Path]) -> bool:
    """Whether the project has a module or package of that name where an importer would find it."""
    folders = {project.root, project.root / "src", *(path.parent for path in importers)}
    for path in project.python_files:
        own = path.parent if path.name == "__init__.py" else path.with_suffix("")
        if own.name == module and own.parent in folders and path.suffix == ".py":
            is_submodule = (own.parent / "__init__.py") in project.python_files
            if not is_submodule:
                return True
    return False
