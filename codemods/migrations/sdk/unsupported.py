"""Find the uses of the old SDK that no rule rewrites. Each blocks the whole installation.

openai.requestssession = session              # a name that is gone
mock.patch("openai.ChatCompletion.create")    # an old name in a string
%time openai.ChatCompletion.create(...)       # code that is not traced
request_timeout: 30                           # in a settings file that may fill `**options`
"""

from pathlib import Path

import libcst as cst

from ...api.old_sdk import OLD_SDK_USE, find_first_use, is_gone
from ...python.code import Code
from ...python.modules import Module
from ...python.syntax import Node, callee_name, string_value
from ...report import Finding, Location
from ...sources.folders import Folders
from ...sources.project import Project
from ...sources.settings import find_settings
from ..escapes import escape_at
from ..findings import has_ignore_comment, location_of_match
from ..mocks import is_mock
from .calls import endpoint_at, is_class_alias
from .context import RuleContext, SdkPath
from .error_classes import error_class_at
from .installations import folders_above
from .requests import Request, may_have_unseen_keywords
from .settings import SETTING_NAMES

_REMEDIES = {
    "api_key_path": "read the file into `api_key` instead",
    "requestssession": "use `openai.http_client` instead",
    "aiosession": "give the async client an `http_client` instead",
}
_TAKE_A_DOTTED_NAME = ("patch", "setattr", "import_module")
_RENAMED_ERRORS = ("InvalidRequestError", "ServiceUnavailableError", "TryAgain")
_OLD_KEYWORDS_IN_CODE = ("request_timeout", "deployment_id", "api_base", "api_type")
_OLD_KEYWORDS_IN_SETTINGS = ("request_timeout", "deployment_id", "engine")
_NOT_A_SCALAR = ("", "null", "{", "[")
_MAY_REACH_A_REQUEST = "this key may reach a request whose keywords cannot all be seen"


# Names


def block_removed_names(context: RuleContext) -> None:
    """Block each use of what the new SDK lacks, unless a rule rewrites it."""
    for use, path in context.sdk_uses.items():
        if not path:  # the module itself, as in `library.setup(openai)`
            escape = escape_at(context.facts, use)
            if escape and escape.callee:
                context.block(use, f"the SDK may be used elsewhere: {escape.how}")
        elif path in (("log",), ("debug",)):
            context.note(use, f"`openai.{path[0]}` has no effect now; set OPENAI_LOG instead")
        elif is_gone(path[0]) and not _has_a_rule(context, use, path):
            remedy = _REMEDIES.get(path[0], "there is no rewrite for it")
            context.block(use, f"`openai.{'.'.join(path)}` is gone; {remedy}")


def _has_a_rule(context: RuleContext, use: Node, path: SdkPath) -> bool:
    if path[0] in (*SETTING_NAMES, "proxy") or error_class_at(path) or endpoint_at(path):
        return True
    if path[0] == "embeddings_utils" and isinstance(use, cst.Name):
        return True  # imports.py puts a definition in the place of its import
    return is_class_alias(context, use, path)


# Strings and settings files


def block_old_names_in_strings(context: RuleContext, requests: list[Request]) -> None:
    code = context.code
    has_unseen_keywords = may_have_unseen_keywords(context.facts, requests)
    traced_keys: set[Node] = set()
    for request in requests:
        traced_keys.update(entry.key_node for entry in context.facts.entries([request.body]))

    for node in code.nodes():
        text = string_value(node)
        if not text:
            continue
        is_dotted_name = callee_name(code.grandparent(node)) in _TAKE_A_DOTTED_NAME
        if is_dotted_name and find_first_use(text.encode(errors="replace")):
            reason = "this names part of the old SDK, so the mock would stop working"
            context.block(node, reason, "old-sdk-mock")
        if text in _RENAMED_ERRORS:  # type(error).__name__ == "InvalidRequestError"
            context.block(node, f"no error is called {text} now")
        if has_unseen_keywords and text in _OLD_KEYWORDS_IN_CODE and node not in traced_keys:
            is_key = isinstance(code.parent(node), (cst.DictElement, cst.Index))
            if is_key:
                context.block(node, _MAY_REACH_A_REQUEST)


def find_old_keywords_in_settings(project: Project, files: list[Path]) -> list[Finding]:
    """Report the first key in each of the files' settings files that only the old SDK takes."""
    folders = Folders(project)
    our_folders = folders_above(files)
    findings: dict[Path, Finding] = {}
    for setting in find_settings(project, _OLD_KEYWORDS_IN_SETTINGS):
        if setting.key not in _OLD_KEYWORDS_IN_SETTINGS or setting.value in _NOT_A_SCALAR:
            continue
        if folders.served_by(setting.path) in our_folders and setting.path not in findings:
            place = Location(setting.path, setting.line, setting.column)
            findings[setting.path] = Finding(place, "old-sdk-use", _MAY_REACH_A_REQUEST)
    return list(findings.values())


# Code that was not traced


def find_untraced_uses(project: Project, code: Code, files: list[Path]) -> list[Finding]:
    """Search the text that the tracer never saw: whole files, and parts of notebooks."""
    findings = []
    for path in files:
        if path in code.modules:
            findings += _find_in_unparsed_cells(code.modules[path])
        else:
            findings += _find_in_unread_file(project, path)
    return findings


def _find_in_unparsed_cells(module: Module) -> list[Finding]:
    """Report each use in a notebook's magics and broken cells, which the parser was not given."""
    full_text = module.document.text
    parsed_text = module.parsed.code  # has the same offsets, with those parts masked
    if full_text == parsed_text:
        return []
    findings = []
    # One byte for each character keeps the offsets right.
    for match in OLD_SDK_USE.finditer(full_text.encode("ascii", "replace")):
        start, end = match.span()
        if full_text[start:end] != parsed_text[start:end]:
            line, column, hint = module.document.locate(start)
            reason = f"{hint}this is in a magic or a broken cell"
            findings.append(Finding(Location(module.path, line, column), "old-sdk-use", reason))
    return findings


def _find_in_unread_file(project: Project, path: Path) -> list[Finding]:
    """Report the first use in a file that could not be parsed, or did not fit in the budget."""
    data = project.data(path)
    match = find_first_use(data)
    if match is None:
        return []
    place = location_of_match(path, match)
    line = data.split(b"\n")[place.line - 1]
    if has_ignore_comment(line.decode("latin-1")):
        return []
    why = project.unreadable.get(path, "there was no room to read it")
    code = "old-sdk-mock" if is_mock(project, path) else "old-sdk-use"
    return [Finding(place, code, f"this file uses the old SDK, but {why}")]
