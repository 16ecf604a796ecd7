"""The migration from start to end. Only one SDK can be installed, so a project moves as one."""

import re
from collections.abc import Iterator
from pathlib import Path

import libcst as cst

from ...api.old_sdk import CLASSES, IN_TEXT, OldReplies
from ...edits.applying import applied
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.syntax import callee_name, string
from ...report import Finding
from ...sources.pins import folder_of
from ...sources.project import Project
from .. import Options, Outcome, entries
from ..findings import has_ignore_comment, located, location, location_of_match, out_of_reach
from ..loading import trace_around
from . import calls, errors, imports, replies
from .dependencies import Dependencies
from .move import Move
from .settings import Settings

MAX_TRACED = 3_000_000  # characters
_IMPORTS_IT = re.compile(rb"(?:import|from) [^\n#]*?\bopenai\b")
_TAKE_A_NAME = ("patch", "setattr", "import_module")
_RENAMED_ERRORS = ("InvalidRequestError", "ServiceUnavailableError", "TryAgain")
_CHANGES = (
    "this now needs the current SDK, which retries a failed request twice by itself, words its "
    "errors differently, and reads OPENAI_BASE_URL and OPENAI_ORG_ID in place of OPENAI_API_BASE "
    "and OPENAI_ORGANIZATION"
)


def plan(project: Project, options: Options) -> Outcome:
    outcome, dependencies = Outcome(), Dependencies(project)
    for files, facts, is_all_seen in _environments(project):
        move = Move(facts, options, Draft(facts.code))
        found, settings = calls.find_calls(move), Settings(move)
        missed = list(_missed(project, facts, files))
        is_old = found or any(
            path and path[0] in (*CLASSES, "error", "embeddings_utils")
            for path in move.uses.values()
        )
        if not (is_old or missed):
            continue
        _edit(move, settings, found, is_all_seen)
        edited = _verified(project, move)
        left = [*dependencies.holding_back(files), *missed]
        left += dependencies.lost_settings(files, {setting.name for setting in settings.assigned})
        if any(entries.is_open(facts, [call.body]) for call in found):
            left += dependencies.old_keywords(files)
        left += located(facts.code, move.blockers)
        start = location(facts.code, found[0].node)[0] if found else None
        if left:
            outcome.left += [finding._replace(flow=start) for finding in left]
            continue
        outcome.files |= edited
        outcome.notes += [Finding(start, "new-sdk", _CHANGES)] if start else []
        outcome.notes += located(facts.code, move.notes)
        dependencies.raise_pins(files, outcome)
    return outcome


def _environments(project: Project) -> Iterator[tuple[list[Path], Facts, bool]]:
    """Trace each set of files that are installed together, and that use the old SDK.

    A folder with its own list of dependencies stands alone, unless imports cross its edge.
    """
    folders = {folder_of(path) for path in (*project.others, *project.python)}
    by_folder: dict[Path, list[Path]] = {}
    for path in project.python:
        home = next((folder for folder in path.parents if folder in folders), project.root)
        by_folder.setdefault(home, []).append(path)
    users = {path for path in project.python if _IMPORTS_IT.search(project.data(path))}
    pending = [each for each in by_folder.values() if not project.chosen.isdisjoint(each)]
    done: list[tuple[list[Path], Facts, bool]] = []
    while pending:
        files = pending.pop(0)
        if not any(
            IN_TEXT.search(project.data(path)) or _uses_an_alias(project, path) for path in files
        ):
            continue
        seeds = [path for path in files if path in users or IN_TEXT.search(project.data(path))]
        facts, is_all_seen = trace_around(project, OldReplies(), seeds, MAX_TRACED)
        reached = users.intersection(facts.code.modules).difference(files)
        if reached:
            tied = [each for each in by_folder.values() if not reached.isdisjoint(each)]
            files = list(dict.fromkeys([*files, *(path for each in tied for path in each)]))
            pending = [files, *(each for each in pending if each not in tied)]
        else:
            done = [each for each in done if set(files).isdisjoint(each[0])]
            done.append((files, facts, is_all_seen))
    return (each for each in done if not project.chosen.isdisjoint(set(each[0]) & users))


def _uses_an_alias(project: Project, path: Path) -> bool:
    return bool(re.search(rb"import openai as \w", project.data(path)))


def _edit(move: Move, settings: Settings, found: list[calls.Call], is_all_seen: bool) -> None:
    imports.check_uses(move)
    needs_dicts = False
    with move.attempt():
        needs_dicts = imports.rewrite_annotations(move)
    settings.rewrite()
    errors.rewrite(move)
    to_adapt = replies.rewrite(move, found, needs_dicts, is_all_seen)
    calls.rewrite(move, settings, found)
    replies.adapt(move, to_adapt)
    imports.rewrite_imports(move)
    _check_strings(move, found)


def _check_strings(move: Move, found: list[calls.Call]) -> None:
    """Find the old SDK's words in strings, where no rule would see them."""
    facts, code = move.facts, move.facts.code
    is_open = any(entries.is_open(facts, [call.body]) for call in found)
    seen = {entry.key_node for call in found for entry in facts.entries([call.body])}
    for node in (node for module in code.modules.values() for node in module.nodes):
        text, caller = string(node) or "", callee_name(code.parent(code.parent(node)))
        if caller in _TAKE_A_NAME and IN_TEXT.search(text.encode(errors="replace")):
            move.block(node, "this names part of the old SDK, so a mock would stop working")
        if text in _RENAMED_ERRORS:
            move.block(node, f"no error is called {text} now")
        is_key = isinstance(code.parent(node), (cst.DictElement, cst.Index)) and node not in seen
        if is_open and is_key and text in calls.OLD_KEYWORDS:
            move.block(node, "this key may reach a request whose keywords cannot all be seen")


def _missed(project: Project, facts: Facts, files: list[Path]) -> Iterator[Finding]:
    """Report each use in what was not traced: whole files, and the magics of notebooks."""
    for path in files:
        if module := facts.code.modules.get(path):
            text, kept = module.document.text, module.parsed.code
            for found in IN_TEXT.finditer(text.encode("ascii", "replace")) if text != kept else ():
                if text[slice(*found.span())] != kept[slice(*found.span())]:
                    line, column, hint = module.document.locate(found.start())
                    where = location_of_match(path, found)._replace(line=line, column=column)
                    yield Finding(
                        where, "old-sdk-use", f"{hint}this is in a magic or a broken cell"
                    )
        elif first := IN_TEXT.search(project.data(path)):
            where = location_of_match(path, first)
            if not has_ignore_comment(
                project.data(path).split(b"\n")[where.line - 1].decode("latin-1")
            ):
                why = project.unreadable.get(path, "there was no room to read it")
                yield Finding(where, "old-sdk-use", f"this file uses the old SDK, but {why}")


def _verified(project: Project, move: Move) -> dict[Path, bytes]:
    move.blockers += out_of_reach(project, move.draft)
    files = {}
    for module in move.draft.edits if not move.blockers else ():
        try:
            files[module.path] = applied(project, move.facts.code, module, [move.draft])
        except CannotEdit as refusal:
            move.blockers.append(refusal.remark._replace(code="old-sdk-use"))
    return files
