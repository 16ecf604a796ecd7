"""Read a file's import statements without tracing it. Strings and comments do not count.

from shop.chat import ask, log    # names shop.chat.ask and shop.chat.log
import json                       # names json
"""

import ast
from pathlib import Path
from typing import NamedTuple

from ...edits.import_order import parse_import
from ...edits.scanning import scan_text
from ...report import Location
from ...sources.project import Project


class Imported(NamedTuple):
    """One name of an import statement."""

    names: list[str]
    dots: int
    """How many a relative import starts with."""
    is_opening: bool
    """Whether only imports and a docstring come before it, so that it needs nothing set up."""
    is_conditional: bool
    """Whether it is indented, and so may not run."""
    location: Location


def read_imports(project: Project, path: Path) -> list[Imported]:
    return project.keep((Imported, path), lambda: _read_imports(project, path))


def _read_imports(project: Project, path: Path) -> list[Imported]:
    document = project.document(path)
    if document is None:
        return []
    code = [each for each in scan_text(document.text).statements if not each.is_comment]
    found = []
    is_opening = True
    for index, statement in enumerate(code):
        node = parse_import(statement)
        if node is None:
            is_docstring = index == 0 and statement.text.rstrip().endswith(('"""', "'''"))
            is_opening = is_opening and is_docstring
            continue
        module, dots = [], 0
        if isinstance(node, ast.ImportFrom):
            module, dots = (node.module.split(".") if node.module else []), node.level
        position = document.locate(statement.start + len(statement.indentation))
        location = Location(path, position.line, position.column)
        for alias in node.names:
            names = module + alias.name.split(".")
            found.append(Imported(names, dots, is_opening, bool(statement.indentation), location))
    return found
