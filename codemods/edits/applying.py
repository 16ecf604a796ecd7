"""Make files' new bytes from drafts, and check that they are sound. Every edit passes here.

For each file, the drafts' edits are merged, the imports that they need are added, and the result
is spliced into the text and tidied. It is refused if it stops compiling, or loses a name that it
still uses:

    -import openai
     openai.api_key = KEY
"""

import ast
import builtins
import symtable
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..python.graphs import reachable_from
from ..python.modules import Module
from ..sources.conventions import find_conventions
from ..sources.errors import PYTHON_PARSER_ERRORS, Unreadable
from ..sources.parsing import decode, parse
from ..sources.project import Project
from .draft import Draft
from .imports import add_imports
from .splicing import CannotEdit, Edit, resolve_edits
from .tidying import tidy


class _Names(NamedTuple):
    defined: set[str]
    """The names that any scope of a file defines."""
    undefined: set[str]
    """The names that it reads as globals, but does not define. They include builtins."""


def apply_drafts(project: Project, drafts: Sequence[Draft]) -> dict[Path, bytes]:
    """Return each file that the drafts change. Raise `CannotEdit` if one would be spoilt."""
    drafts_by_module: dict[Module, list[Draft]] = {}
    for draft in drafts:
        for module in draft.edits:
            drafts_by_module.setdefault(module, []).append(draft)

    files = {}
    for module, its_drafts in drafts_by_module.items():
        files[module.path] = apply_to_file(project, module, its_drafts)
    return files


def apply_to_file(project: Project, module: Module, drafts: Sequence[Draft]) -> bytes:
    """Return one file's new bytes, given the drafts that edit it."""
    project.progress(f"writing {module.path.name}")
    edits = _merge_edits(module, drafts)
    import_edits = _make_import_edits(project, module, drafts, edits)
    try:
        splices = resolve_edits(module.document.text, import_edits + edits)
        data = tidy(project, module, module.document.bytes_after(splices))
        _verify(module, data)
    except (Unreadable, UnicodeError) as error:
        raise CannotEdit(edits[0].node, f"the edited file would not be valid ({error})") from error
    return data


def _merge_edits(module: Module, drafts: Sequence[Draft]) -> list[Edit]:
    """Return the drafts' edits to a module, without those that an earlier draft makes too.

    Two flows that send through one `partial(create)` each ask for it to be bridged.
    """
    edits: list[Edit] = []
    for draft in drafts:
        from_earlier_drafts = set(edits)
        edits += [edit for edit in draft.edits[module] if edit not in from_earlier_drafts]
    return edits


def _make_import_edits(
    project: Project, module: Module, drafts: Sequence[Draft], edits: list[Edit]
) -> list[Edit]:
    """Return the edits that add each import that the drafts need in a module, once."""
    code = drafts[0].code
    needs = []
    for draft in drafts:
        needs += [need for need in draft.imports if code.module(need.use) is module]
    if not needs:
        return []

    # From the bottom of the file up, so that an import's first use overwrites its later ones.
    needs.sort(key=lambda need: code.order(need.use), reverse=True)
    first_uses = {need.new_import: need.use for need in needs}

    import_draft = Draft(code)
    add_imports(
        import_draft,
        first_uses,
        removed={edit.node for edit in edits if not edit.is_insertion},
        one_name_each=find_conventions(project, module.path).one_name_per_import,
    )
    return import_draft.edits.get(module, [])


def _verify(before: Module, data: bytes) -> None:
    """Raise `Unreadable` if the new bytes are worse Python than the old."""
    old_code = before.parsed.code
    document = decode(before.path, data)
    new_code = document.text
    # Python's own parser is much quicker than libcst, but cannot read a line such as `%pip list`.
    if not _compiles(new_code):
        after = parse(document)
        new_code = after.code
        has_stopped_compiling = _compiles(old_code) and not _compiles(new_code)
        # In a notebook, a cell that an edit has broken is blanked out, and the rest compiles.
        if has_stopped_compiling or after.blanked_count > before.parsed.blanked_count:
            raise Unreadable("it no longer compiles")
    _check_no_definition_is_lost(old_code, new_code)


def _check_no_definition_is_lost(old_code: str, new_code: str) -> None:
    """Raise `Unreadable` if the edits remove the definition of a name that is still used."""
    undefined = _find_names(new_code).undefined - set(dir(builtins))
    if not undefined:
        return
    old_names = _find_names(old_code)
    lost = (undefined - old_names.undefined) & old_names.defined
    if lost:
        raise Unreadable(f"`{min(lost)}` would still be used, but no longer defined")


def _compiles(code: str) -> bool:
    """Whether the running Python accepts the code.

    It refuses more than libcst does: `f(a=1, a=2)`, and syntax that is newer than itself.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(code, "", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
        except PYTHON_PARSER_ERRORS:
            return False
    return True


def _find_names(code: str) -> _Names:
    """Return a file's defined and undefined names, or none if Python cannot read it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            top = symtable.symtable(code, "", "exec")
        except PYTHON_PARSER_ERRORS:
            return _Names(defined=set(), undefined=set())

    defined = set()
    defined_globals = set()
    used_globals = set()
    for table in reachable_from([top], lambda table: table.get_children()):
        for symbol in table.get_symbols():
            name = symbol.get_name()
            is_global = table is top or symbol.is_global()
            if symbol.is_assigned() or symbol.is_imported() or symbol.is_parameter():
                defined.add(name)
                if is_global:
                    defined_globals.add(name)
            elif is_global and symbol.is_referenced():
                used_globals.add(name)
    return _Names(defined, undefined=used_globals - defined_globals)
