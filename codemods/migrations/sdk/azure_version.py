"""Raise an Azure API version that is written in the code, and keeps a flow from using `tools`.

    openai.api_version = "2023-07-01-preview"    ->    openai.api_version = "2024-10-21"

This is a step of `--sdk` that runs before the move to `tools`, so that the flow moves in the same
run. It serves both SDKs, since the version is only a part of the address.
"""

import re

import libcst as cst

from ...api.models import AZURE_PARALLEL_FLAG
from ...api.versions import CURRENT_AZURE_VERSION, Versions
from ...edits.applying import apply_drafts
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...python.facts import Facts
from ...python.syntax import Node, callee_name
from ...python.values import Const, Unknown
from ...report import Remark
from ...sources.project import Project
from .. import Options, Outcome
from ..findings import find_unwritable_files, is_ignored, locate_remarks
from ..tools.loading import TracedProject, trace_project

_VERSION = re.compile(r"(?:^|(?<=api-version=))20\d\d-\d\d-\d\d(?:-preview)?")
_MAY_HOLD_A_VERSION = re.compile(rb"""["'=]202[234]-\d\d-\d\d(?:-preview)?\\?["'&]""")
_ONLY_IN_OLD_VERSIONS = ("dataSources",)
_CLIENT_PACKAGES = (
    "openai",
    "litellm",
    "os",
    "requests",
    "httpx",
    "aiohttp",
    "logging",
    "builtins",
)


def migrate(project: Project, options: Options) -> Outcome:
    outcome = Outcome()
    if not any(_MAY_HOLD_A_VERSION.search(project.data(path)) for path in project.python_files):
        return outcome
    traced = trace_project(project)
    if traced is None:
        return outcome

    drafts = []
    notes = []
    for literal in _find_old_versions(project, traced):
        draft = Draft(traced.facts.code)
        try:
            old_version = _replace_version(draft, literal)
        except CannotEdit:
            continue  # the move to `tools` reports the version
        if not any(find_unwritable_files(project, draft)):
            drafts.append(draft)
            reason = f"Azure API version {old_version} is now {CURRENT_AZURE_VERSION}, for tools"
            notes.append(Remark("sdk-change", literal, reason))
    outcome.files = apply_drafts(project, drafts)
    outcome.notes = locate_remarks(traced.facts.code, notes)
    return outcome


def _find_old_versions(project: Project, traced: TracedProject) -> list[Node]:
    """Return the literals that a legacy flow needs raised, and that nothing needs as they are."""
    facts = traced.facts
    versions = Versions(project, facts)
    wanted: dict[Node, None] = {}
    kept: set[Node] = set()
    for flow in traced.flows:
        is_ignored_flow = any(is_ignored(facts.code, request.node) for request in flow.requests)
        keys = [key for body in flow.bodies for key in facts.keys(body)]
        for request in flow.requests:
            for version in versions.azure_versions(request):
                if version.literal is None or version.date >= AZURE_PARALLEL_FLAG:
                    continue
                if any(key in _ONLY_IN_OLD_VERSIONS for key in keys):
                    kept.add(version.literal)
                elif flow.is_legacy and not is_ignored_flow:
                    wanted[version.literal] = None
    return [
        literal
        for literal in wanted
        if literal not in kept
        and not is_ignored(facts.code, literal)
        and not _has_other_users(facts, literal)
    ]


def _has_other_users(facts: Facts, literal: Node) -> bool:
    """Whether a version is compared, or is given to a package such as Azure's for searching."""
    code = facts.code
    for value in facts.values(literal):
        if not isinstance(value, Const):
            continue
        for node in facts.expressions_of(value):
            parent = code.parent(node)
            if isinstance(parent, (cst.Comparison, cst.ComparisonTarget, cst.Index)):
                return True
            call = code.parent(parent)
            if not isinstance(parent, cst.Arg) or "OpenAI" in callee_name(call):
                continue
            for target in facts.targets(call):
                is_lost = target.effect == "unknown" and isinstance(target.callee, Unknown)
                if is_lost and not _keeps_to_openai(target.callee, call):
                    return True
    return False


def _keeps_to_openai(callee: object, call: Node) -> bool:
    is_default = callee_name(call) in ("get", "getenv")  # config.get("VERSION", "2023-07-01")
    return is_default or (isinstance(callee, Unknown) and callee.root in _CLIENT_PACKAGES)


def _replace_version(draft: Draft, literal: Node) -> str:
    """Edit a string or a piece of an f-string, and return the version that it had."""
    start, end = draft.code.span(literal)
    if isinstance(literal, cst.SimpleString):
        start += len(literal.prefix) + len(literal.quote)
    match = _VERSION.search(draft.code.file_text(literal)[start:end])
    if match is None:
        raise CannotEdit(literal, "the version is not spelled out here")
    draft.splice(literal, start + match.start(), start + match.end(), CURRENT_AZURE_VERSION)
    return match[0]
