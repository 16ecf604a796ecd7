"""Uses of the old SDK that no rule deals with. Any of them keeps the project from moving."""

from collections.abc import Iterator
from pathlib import Path

import libcst as cst

from ...api.old_sdk import ENDPOINTS, IN_TEXT, first_use, is_gone
from ...python.facts import Facts
from ...python.syntax import callee_name, string
from ...report import Finding
from ...sources.project import Project
from .. import entries
from ..escapes import escape_at
from ..findings import has_ignore_comment, location_of_match
from .calls import OLD_KEYWORDS, Call, is_an_alias
from .context import Move
from .error_classes import class_named
from .settings import NAMES

_REMEDIES = {
    "proxy": "set HTTPS_PROXY instead",
    "api_key_path": "read the file into `api_key` instead",
    "requestssession": "use `openai.http_client` instead",
    "aiosession": "give the async client an `http_client` instead",
}
_TAKE_A_NAME = ("patch", "setattr", "import_module")
_RENAMED_ERRORS = ("InvalidRequestError", "ServiceUnavailableError", "TryAgain")


def check_uses(move: Move) -> None:
    """Block each use of what is gone, unless a rule rewrites it."""
    for use, path in move.uses.items():
        is_helper = path[:1] == ("embeddings_utils",) and isinstance(use, cst.Name)
        is_dealt_with = (
            class_named(path)
            or ".".join(path[-2:]) in ENDPOINTS
            or is_helper
            or is_an_alias(move, use, path)
        )
        if not path:
            if (escape := escape_at(move.facts, use)) and escape.callee:
                move.block(use, f"the SDK may be used elsewhere: {escape.how}")
        elif path in (("log",), ("debug",)):
            move.note(use, f"`openai.{path[0]}` has no effect now; set OPENAI_LOG instead")
        elif is_gone(path[0]) and path[0] not in NAMES and not is_dealt_with:
            remedy = _REMEDIES.get(path[0], "there is no rewrite for it")
            move.block(use, f"`openai.{'.'.join(path)}` is gone; {remedy}")


def check_strings(move: Move, found: list[Call]) -> None:
    """Find the old SDK's words in strings, where no rule would see them."""
    facts, code = move.facts, move.facts.code
    is_open = any(entries.has_unseen_keys(facts, [call.body]) for call in found)
    seen = {entry.key_node for call in found for entry in facts.entries([call.body])}
    for node in code.nodes():
        text, caller = string(node) or "", callee_name(code.grandparent(node))
        if caller in _TAKE_A_NAME and first_use(text.encode(errors="replace")):
            move.block(node, "this names part of the old SDK, so a mock would stop working")
        if text in _RENAMED_ERRORS:
            move.block(node, f"no error is called {text} now")
        is_key = isinstance(code.parent(node), (cst.DictElement, cst.Index)) and node not in seen
        if is_open and is_key and text in OLD_KEYWORDS:
            move.block(node, "this key may reach a request whose keywords cannot all be seen")


def in_unread_code(project: Project, facts: Facts, files: list[Path]) -> Iterator[Finding]:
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
        elif first := first_use(project.data(path)):
            where = location_of_match(path, first)
            if not has_ignore_comment(
                project.data(path).split(b"\n")[where.line - 1].decode("latin-1")
            ):
                why = project.unreadable.get(path, "there was no room to read it")
                yield Finding(where, "old-sdk-use", f"this file uses the old SDK, but {why}")
