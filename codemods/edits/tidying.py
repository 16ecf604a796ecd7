"""Make an edited file look as its owner would have left it.

Unused imports go, new ones are sorted in, a test that became nested is joined, and long lines are
wrapped. Each step compares the file with its text before the edits, and leaves all else alone.
"""

import re
from collections.abc import Callable
from functools import partial

from ..python.modules import Module
from ..sources.conventions import find_conventions
from ..sources.documents import NEWLINE, Document, Splice
from ..sources.parsing import decode
from ..sources.project import Project
from .import_order import ImportSorter
from .layout import Layout
from .nested_ifs import join_nested_ifs
from .scanning import Scan, Statement, scan_text
from .style import find_style
from .unused_imports import find_newly_unused, remove_imports

_DEFINITION = re.compile(r"(async )?def |class |@")


class _EditedFile:
    def __init__(self, document: Document) -> None:
        self._load(document)

    def _load(self, document: Document) -> None:
        self.document = document
        self.cells = [scan_text(document.text[start:end]) for start, end in document.cells]
        self.whole = self.cells[0] if len(self.cells) == 1 else scan_text(document.text)

    def apply(self, find_splices: Callable[[Scan], list[Splice]]) -> None:
        """Make the splices that a step finds in each cell."""
        splices = []
        for span, cell in zip(self.document.cells, self.cells, strict=True):
            splices += [splice.relative_to(-span.start) for splice in find_splices(cell)]
        if splices:
            self._load(decode(self.document.path, self.document.bytes_after(splices)))


def tidy(project: Project, module: Module, data: bytes) -> bytes:
    """Return the tidied form of a module's new bytes."""
    old = scan_text(module.document.text)
    new = _EditedFile(decode(module.path, data))
    conventions = find_conventions(project, module.path)
    style = find_style(module, old, conventions)

    unused = find_newly_unused(project, module.path, old, new.cells)
    if unused:
        new.apply(partial(remove_imports, names=unused))
    if _imports_of(new.whole) != _imports_of(old):
        new.apply(partial(_close_gaps, old=old, newline=style.newline))
        new.apply(ImportSorter(project, module.path, old, new.whole, style.newline).sort)
    new.apply(partial(join_nested_ifs, old=old))
    new.apply(Layout(old, new.whole, style).wrap)
    return new.document.data


def _imports_of(scan: Scan) -> list[str]:
    return [statement.text for statement in scan.imports]


def _close_gaps(part: Scan, old: Scan, newline: str) -> list[Splice]:
    """Remove the blank lines that pile up where an import is taken out, or replaced by code."""
    splices = []
    statements = part.statements
    if statements and statements[0].start and part.text[: statements[0].end] not in old.text:
        splices.append(Splice(0, statements[0].start, ""))
    for index in range(1, len(statements)):
        above, below = statements[index - 1], statements[index]
        blank_lines = len(NEWLINE.findall(part.text, above.end, below.start)) - 1
        if blank_lines < 2 or part.text[above.start : below.end] in old.text:
            continue
        wanted = 2 if _is_beside_definition(above, statements[index:]) else 1
        if blank_lines > wanted:
            splices.append(Splice(above.end, below.start, newline * (wanted + 1)))
    return splices


def _is_beside_definition(above: Statement, below: list[Statement]) -> bool:
    """Whether a gap may be the two blank lines around a top-level function or class."""
    if below[0].indentation:
        return False
    code = next((statement for statement in below if not statement.is_comment), below[0])
    return bool(above.indentation or _DEFINITION.match(code.text))
