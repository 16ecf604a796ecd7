"""Make a file's new bytes from drafts, and check that they are sound."""

import ast
import warnings
from collections.abc import Sequence

from ..python.code import Code, Module
from ..sources.errors import Unreadable
from ..sources.parsing import Parsed, decode, parse
from ..sources.project import Project
from .draft import Draft
from .imports import add_import
from .splicing import CannotEdit, Edit, as_splices


def applied(project: Project, code: Code, module: Module, drafts: Sequence[Draft]) -> bytes:
    edits: list[Edit] = []
    for draft in drafts:  # flows may share a place, as they do a partial that is to be bridged
        done = set(edits)
        edits += [edit for edit in draft.edits[module] if edit not in done]
    needs = [need for draft in drafts for need in draft.imports if code.module(need[1]) is module]
    imports, removed = Draft(code), {edit.node for edit in edits if not edit.text}
    local = (
        {
            part.removesuffix(".py")
            for path in project.python
            for part in path.parts[len(project.root.parts) :]
        }
        if needs
        else set()
    )
    for line, first_use in dict(sorted(needs, key=lambda need: -code.order(need[1]))).items():
        add_import(imports, line, first_use, local.__contains__, removed.__contains__)
    splices = as_splices(module.document.text, imports.edits.get(module, []) + edits)
    try:
        data = module.document.edited(splices)
        after = parse(decode(module.path, data))
        if after.blanked > module.parsed.blanked or _compiles(after) < _compiles(module.parsed):
            raise Unreadable("it no longer compiles")
    except (Unreadable, UnicodeError) as error:
        raise CannotEdit(edits[0].node, f"the edited file would not be valid ({error})") from error
    return data


def _compiles(parsed: Parsed) -> bool:
    """Python refuses more than its grammar does. This one may also be too old for a file."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(parsed.code, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True
