"""Make files' new bytes from drafts, and check that they are sound. Every edit passes here."""

import ast
import builtins
import symtable
import warnings
from collections.abc import Sequence
from pathlib import Path

from ..python.code import Code
from ..python.graphs import closure
from ..python.modules import Module
from ..sources.errors import Unreadable
from ..sources.parsing import decode, parse
from ..sources.project import Project
from .draft import Draft
from .imports import add_import
from .splicing import CannotEdit, Edit, as_splices


def edited_files(project: Project, drafts: Sequence[Draft]) -> dict[Path, bytes]:
    """Return each file that the drafts change. Raise `CannotEdit` if one would be spoilt."""
    by_module: dict[Module, list[Draft]] = {}
    for draft in drafts:
        for module in draft.edits:
            by_module.setdefault(module, []).append(draft)
    return {module.path: edited_file(project, module, some) for module, some in by_module.items()}


def edited_file(project: Project, module: Module, drafts: Sequence[Draft]) -> bytes:
    project.progress(f"writing {module.path.name}")
    edits: list[Edit] = []
    for draft in drafts:  # flows may share a place, as they do a partial that is to be bridged
        done = set(edits)
        edits += [edit for edit in draft.edits[module] if edit not in done]
    imports = _import_edits(project, drafts[0].code, module, drafts, edits)
    try:
        data = module.document.edited(as_splices(module.document.text, imports + edits))
        _verify(module, data)
    except (Unreadable, UnicodeError) as error:
        raise CannotEdit(edits[0].node, f"the edited file would not be valid ({error})") from error
    return data


def _import_edits(
    project: Project, code: Code, module: Module, drafts: Sequence[Draft], edits: list[Edit]
) -> list[Edit]:
    first_uses = {}
    needs = [need for draft in drafts for need in draft.imports if code.module(need[1]) is module]
    for line, use in sorted(needs, key=lambda need: code.order(need[1]), reverse=True):
        first_uses[line] = use
    if not first_uses:
        return []
    own_names = set()
    for path in project.python:
        own_names |= {part.removesuffix(".py") for part in path.relative_to(project.root).parts}
    removed = {edit.node for edit in edits if not edit.text}
    draft = Draft(code)
    for line, use in first_uses.items():
        add_import(draft, line, use, own_names.__contains__, removed.__contains__)
    return draft.edits.get(module, [])


def _verify(before: Module, data: bytes) -> None:
    """Raise `Unreadable` if the new bytes are worse Python than the old."""
    old_code, document = before.parsed.code, decode(before.path, data)
    new_code = document.text
    # Python's own parser is enough, and much quicker, if it can read this file.
    if not _compiles(new_code):
        after = parse(document)
        new_code = after.code
        is_worse = _compiles(old_code) and not _compiles(new_code)
        if is_worse or after.blanked > before.parsed.blanked:
            raise Unreadable("it no longer compiles")

    if undefined := _names(new_code)[1] - set(dir(builtins)):
        defined, already_undefined = _names(old_code)
        if lost := sorted((undefined - already_undefined) & defined):
            raise Unreadable(f"`{lost[0]}` would still be used, but no longer defined")


def _compiles(code: str) -> bool:
    """Python refuses more than its grammar does. This one may also be too old for a file."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(code, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True


def _names(code: str) -> tuple[set[str], set[str]]:
    """Return the names that some scope defines, and those that are used where none is in reach."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            top = symtable.symtable(code, "", "exec")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return set(), set()
    defined, at_top, used = set(), set(), set()
    for table in closure([top], lambda table: table.get_children()):
        for symbol in table.get_symbols():
            is_global = table is top or symbol.is_global()
            if symbol.is_assigned() or symbol.is_imported() or symbol.is_parameter():
                defined.add(symbol.get_name())
                if is_global:
                    at_top.add(symbol.get_name())
            elif is_global and symbol.is_referenced():
                used.add(symbol.get_name())
    return defined, used - at_top
