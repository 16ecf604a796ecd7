"""Choose the folder for a file's bridge, and an import that finds it however the file is run.

    app.py, notes/try.ipynb   from openai_bridge import bridge        beside it
    shop/chat/bot.py          from ..openai_bridge import bridge      once, at the package's top
                              from shop.openai_bridge import bridge   if it imports `shop` that way
    shop/cli.py               if __package__:                         beside it
                                  from .openai_bridge import bridge
                              else:
                                  from openai_bridge import bridge

The last form works both in a module and in a script. So it is the default, and each of the shorter
ones needs evidence from the project's own imports.
"""

import ast
import os
import re
from pathlib import Path
from typing import NamedTuple

from ...sources.errors import PYTHON_PARSER_ERRORS
from ...sources.project import Project
from ...sources.vendored import MODULE_NAME
from .statements import Imported, read_imports

_RUNS_AS_SCRIPT = re.compile(rb"""\A#!|["']__main__["']""")
_LOADS_BY_PATH = ("spec_from_file_location", "run_path", "SourceFileLoader", "load_source")
_DEFINITIONS = (
    ast.Import, ast.ImportFrom, ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Assign,
    ast.AnnAssign,
)  # fmt: skip
BUILD_FILES = ("pyproject.toml", "setup.py", "setup.cfg")


class Placement(NamedTuple):
    file: Path
    modules: list[str]
    """What to import from: one module, or one for use in a package and one for a script."""


def place_bridge(project: Project, importer: Path) -> Placement:
    folder, prefixes = _choose_folder(project, importer)
    file = _choose_file(project, folder)
    return Placement(file, [prefix + file.stem for prefix in prefixes])


def find_loader(project: Project, importer: Path) -> Path | None:
    """Return a file that may load another by its path, which lets that import no neighbour."""
    if importer.parent == project.root or project.users_of(importer):
        return None
    for path in project.python_files:
        if path.parent == importer.parent or project.is_test(path):
            continue
        names_it = project.mentions(path, [importer.stem, importer.parent.name])
        if names_it and project.mentions(path, _LOADS_BY_PATH):
            return path
    return None


def _choose_folder(project: Project, importer: Path) -> tuple[Path, list[str]]:
    """Return the bridge's folder, and what comes before its name in each import."""
    folder = importer.parent
    if importer.suffix != ".py":  # a notebook or a script, which nothing imports
        return folder, [""]

    imports = read_imports(project, importer)
    for imported in imports:
        package = _own_package_in(project, importer, imported)
        if package and imported.is_opening:
            return package, [f"{package.name}."]

    has_relative_import = any(each.dots and not each.is_conditional for each in imports)
    if has_relative_import or _is_only_a_module(project, importer):
        top = _find_top_package(project, folder)
        return top, ["." * (len(folder.relative_to(top).parts) + 1)]
    if _is_on_the_path(project, importer):
        return folder, [""]
    return folder, [".", ""]


def _own_package_in(project: Project, importer: Path, imported: Imported) -> Path | None:
    """For `from shop.prices import TAX` in a file below shop/, return that folder."""
    top, *below = imported.names
    if imported.dots or not below or _has_module(importer.parent, top):
        return None
    for folder in importer.parents:
        is_own = folder.name == top and folder.is_relative_to(project.root) and _is_package(folder)
        if is_own and _has_module(folder, below[0]) and below[0] != importer.stem:
            return folder
    return None


def _is_only_a_module(project: Project, importer: Path) -> bool:
    """Whether a file is imported as part of its package, and shows no sign of another use."""
    if importer.stem == "__init__":
        return True
    if not _is_package(importer.parent) or _may_be_a_script(project, importer):
        return False
    if _is_imported_by_name(project, importer.stem) or _imports_a_neighbour(project, importer):
        return False
    for user in project.users_of(importer):
        for imported in read_imports(project, user):
            names = imported.names
            if importer.stem in names and (imported.dots or importer.parent.name in names):
                return not project.is_test(user) or _is_installed(_outermost_package(importer))
    return _is_installed(_outermost_package(importer))


def _may_be_a_script(project: Project, file: Path) -> bool:
    """Whether a file has a `#!` line or a test of `__name__`, or does more than define things."""
    document = project.document(file)
    if document is None or _RUNS_AS_SCRIPT.search(project.data(file)):
        return True
    try:
        statements = ast.parse(document.text).body
    except PYTHON_PARSER_ERRORS:
        return True
    for statement in statements:
        is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if not is_docstring and not isinstance(statement, _DEFINITIONS):
            return True
    return False


def _is_on_the_path(project: Project, importer: Path) -> bool:
    """Whether a file's folder is in `sys.path` whenever the file runs."""
    folder = importer.parent
    if _imports_a_neighbour(project, importer):
        return True
    if _is_package(folder):
        return False
    return folder == project.root or not folder.name.isidentifier()


def _find_top_package(project: Project, folder: Path) -> Path:
    """Return the highest folder that a relative import is sure to reach from this one.

    A stray `backend/__init__.py` does not make a package of a folder that programs are run in.
    """
    package = folder
    while package != project.root and _is_package(package):
        is_top = _is_imported_by_name(project, package.name) or _is_installed(package)
        if is_top:
            return package
        package = package.parent
    return folder


def _outermost_package(file: Path) -> Path:
    package = file.parent
    while _is_package(package.parent) and package != package.parent:
        package = package.parent
    return package


def _is_installed(package: Path) -> bool:
    """Whether a package is where a build finds it: beside pyproject.toml, or in its `src`."""
    base = package.parent
    if base.name == "src":
        base = base.parent
    return any((base / name).is_file() for name in BUILD_FILES)


def _is_imported_by_name(project: Project, name: str) -> bool:
    """Whether any file has `import name` or `from name... import`, with no package before it."""
    for user in project.importers(name):
        if any(not each.dots and each.names[0] == name for each in read_imports(project, user)):
            return True
    return False


def _imports_a_neighbour(project: Project, importer: Path) -> bool:
    """Whether a file opens with `import helpers`, and the only helpers.py is beside it.

    A neighbour called requests.py proves nothing, so this one must define what is taken from it.
    """
    for imported in read_imports(project, importer):
        top, *below = imported.names
        neighbour = importer.with_name(f"{top}.py")
        if imported.dots or not imported.is_opening or not below or neighbour == importer:
            continue
        namesakes = [path for path in project.python_files if path.name == neighbour.name]
        if namesakes != [neighbour] or not project.mentions(neighbour, below[:1]):
            continue
        if all(each.names[0] != top for each in read_imports(project, neighbour)):
            return True
    return False


def _is_package(folder: Path) -> bool:
    return (folder / "__init__.py").is_file()


def _has_module(folder: Path, name: str) -> bool:
    return (folder / f"{name}.py").is_file() or _is_package(folder / name)


def _choose_file(project: Project, folder: Path) -> Path:
    """Return the folder's bridge, or else a name that no file has and that hides no module."""
    for bridge in sorted(project.bridges):
        if bridge.parent == folder and bridge.stem.isidentifier():
            return bridge
    taken = {path.stem for path in project.python_files}
    ours = {bridge.stem for bridge in project.bridges}
    name, number = MODULE_NAME, 1
    while True:
        file = folder / f"{name}.py"
        is_foreign = name in taken or (name not in ours and bool(project.importers(name)))
        if not (is_foreign or os.path.lexists(file) or os.path.lexists(folder / name)):
            return file
        number += 1
        name = f"{MODULE_NAME}_{number}"
