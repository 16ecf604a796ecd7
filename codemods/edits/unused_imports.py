"""Remove the imports that only our edits left unused.

    -import json
     from shop import ask
    -print(json.dumps(ask()))
    +print(ask())

One stays if another file may take the name from this one, or if importing may have effects.
"""

import ast
import keyword
import re
import warnings
from itertools import pairwise
from pathlib import Path

from ..sources.documents import NEWLINE, Splice
from ..sources.errors import PYTHON_PARSER_ERRORS
from ..sources.project import Project
from .import_order import parse_import
from .scanning import Scan, Statement

# Nothing relies on these having been imported. Of any other module, one name must stay.
_WITHOUT_EFFECTS = frozenset({
    "ast", "asyncio", "collections", "contextlib", "copy", "dataclasses", "functools", "itertools",
    "json", "math", "os", "re", "sys", "time", "types", "typing", "typing_extensions", "uuid",
    "aiohttp", "httpx", "openai", "requests", "tiktoken", "toolschema",
})  # fmt: skip
# With these, a program can reach a name that it never spells.
_LOOKUPS = frozenset({"eval", "exec", "globals", "locals", "vars"})
_WORD = re.compile(r"\w+")
_VARIABLE = re.compile(r"(?<![\w.])\w+\b(?!=[^=])")


def find_newly_unused(project: Project, path: Path, old: Scan, cells: list[Scan]) -> set[str]:
    """Return the imported names that the old text used, and that nothing can be using now."""
    imported, dropped = set(), set()
    for statement in old.imports:
        imported.update(_WORD.findall(statement.mask))
    for text in old.statement_texts.difference(*(cell.statement_texts for cell in cells)):
        dropped.update(_WORD.findall(text))

    # A quick search settles nearly every file, which spares it being parsed.
    candidates = {name for name in imported & dropped if not keyword.iskeyword(name)}
    for cell in cells:
        for statement in cell.statements:
            if candidates and not statement.is_import:
                candidates.difference_update(_VARIABLE.findall(statement.mask))
    if not candidates or path.stem == "__init__":
        return set()

    used: set[str] = set()
    for cell in cells:
        used |= _names_used(cell.text)
    if not used.isdisjoint(_LOOKUPS):
        return set()
    unused = (candidates & _names_used(old.text)) - used
    return {name for name in unused if not _may_be_reexported(project, path, name)}


def _names_used(code: str) -> set[str]:
    """Return the names that code reads, with those in `__all__` and in quoted types."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            tree = ast.parse(code)
        except PYTHON_PARSER_ERRORS:  # a cell with magics, which may use any word
            return _words_outside_imports(code)

    names = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.Name):
            names.add(node.id)
        for part in _parts_that_quote_names(node):
            names.update(_WORD.findall(ast.unparse(part)))
    return names


def _words_outside_imports(code: str) -> set[str]:
    words = set()
    for statement in Scan(code).statements:
        if not statement.is_import:
            words.update(_WORD.findall(statement.text))
    return words


def _parts_that_quote_names(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.Subscript):  # Optional["Reply"]
        return [node.slice]
    if isinstance(node, (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.Call)):
        for child in ast.walk(node):
            if isinstance(child, ast.Name) and child.id in ("__all__", "cast", "TypeVar"):
                return [node]
    annotations = (getattr(node, "annotation", None), getattr(node, "returns", None))
    return [annotation for annotation in annotations if annotation]


def _may_be_reexported(project: Project, path: Path, name: str) -> bool:
    """Whether another file may have `from app import name`, `app.name` or `patch("app.name")`."""
    module, word = re.escape(path.stem), re.escape(name)
    taken = re.compile(
        rf"\b{module}\.{word}\b|\b{module}\s+import\s+(\*|\([^)]*\b{word}\b|(.|\\\r?\n)*\b{word}\b)"
        rf"|\b{module}\s+as\s[\s\S]*\.{word}\b|\b{module},\s*\\?[\"']{word}\b".encode()
    )
    others = (other for other in project.python_files if other != path)
    return any(taken.search(project.searchable(other)) for other in others)


def remove_imports(part: Scan, names: set[str]) -> list[Splice]:
    """Return the splices that take names out of the imports of a file, or of one of its cells."""
    splices = []
    code = [statement for statement in part.statements if not statement.is_comment]
    for index, statement in enumerate(code):
        node = parse_import(statement)
        if node is None or "#" in statement.mask:  # its comment may tell a linter to keep it
            continue
        kept = [alias for alias in node.names if not _is_unused(node, alias, names)]
        if len(kept) == len(node.names):
            continue
        if kept:
            splices += _remove_names(statement, node, kept)
        elif _has_no_effects(node, node.names[0]) and _can_leave_block(code, index):
            line_end = NEWLINE.match(part.text, statement.end)
            splices.append(
                Splice(statement.start, line_end.end() if line_end else statement.end, "")
            )
    return splices


def _is_unused(node: ast.Import | ast.ImportFrom, alias: ast.alias, names: set[str]) -> bool:
    if alias.asname == alias.name:  # the usual way to mark a re-export
        return False
    if isinstance(node, ast.Import) and not _has_no_effects(node, alias):
        return False
    return (alias.asname or alias.name.partition(".")[0]) in names


def _has_no_effects(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> bool:
    module = alias.name
    if isinstance(node, ast.ImportFrom):
        module = "." * node.level + (node.module or "")
    return module.partition(".")[0] in _WITHOUT_EFFECTS


def _can_leave_block(code: list[Statement], index: int) -> bool:
    """Whether a block has more than imports, and is no `try` that tests whether they work."""
    indentation = code[index].indentation
    if not indentation:
        return True
    first = index
    while first > 0 and code[first - 1].indentation.startswith(indentation):
        first -= 1
    if code[first - 1].mask.lstrip().startswith("try"):
        return False
    for statement in code[first:]:
        if not statement.indentation.startswith(indentation):
            break
        if not statement.is_import:
            return True
    return False


def _remove_names(
    statement: Statement, node: ast.Import | ast.ImportFrom, kept: list[ast.alias]
) -> list[Splice]:
    """Drop the rows of names that have one each, or else write the import again."""
    removed = {ast.unparse(alias) for alias in node.names if alias not in kept}
    splices = []
    rows = statement.rows()
    for row, next_row in pairwise(rows):
        if row.text.strip(" \t,") in removed:
            splices.append(Splice(row.start, next_row.start, ""))
    if len(splices) == len(removed):
        return splices
    node.names = kept
    return [Splice(statement.start, statement.end, statement.indentation + ast.unparse(node))]
