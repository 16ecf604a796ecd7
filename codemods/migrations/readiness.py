"""What still stands between a project and running. This changes nothing, and comes last."""

import re
from collections.abc import Iterator
from functools import cache

from ..api import models
from ..api.old_sdk import FLOOR, first_use
from ..report import Finding, Location, Remark
from ..sources.pins import Pins, manifests_of
from ..sources.project import Project
from . import Migration, Options, Outcome, budgets
from .findings import located, location_of_match
from .models import keys
from .models.survey import Survey, survey

PYTHON_FLOOR = "3.10"
_OUR_IMPORT = re.compile(rb"from toolschema import (?:\w+, )*(?:bridge|old_replies)\b")
_OUR_FLOORS = {"pydantic": "2.10", "click": "8.1", "typing-extensions": "4.12.2", "packaging": "22"}
_OLDER_PYTHON = re.compile(
    rb"""(?im)(?:python[\w-]*["']?\s*[=:~^<>\s"'-]+|python:)(?:2\.|3\.[0-9]\b)"""
)


def plan(project: Project, options: Options) -> Outcome:
    notes = [*_old_sdk(project), *_our_dependency(project)]
    if found := survey(project, budgets.CLOSING_NOTES, needs_a_name=True):
        notes += [*_retired(found), *located(found.facts.code, _refused(found))]
    paths = project.chosen | {n.location.path for n in notes if n.location.path.name == ".env"}
    return Outcome(notes=[note for note in notes if note.location.path in paths])


def _old_sdk(project: Project) -> Iterator[Finding]:
    pins = cache(lambda: Pins(project, "openai"))
    for path in project.python:
        if not (use := first_use(data := project.data(path))):
            continue
        is_comment = b"#" in data[data.rfind(b"\n", 0, use.start()) + 1 : use.start()]
        if not is_comment and all(pin.allows_from(FLOOR) for pin in pins().nearest(path)):
            reason = "this needs openai 0.x, and no pin keeps a new install from breaking it"
            yield Finding(location_of_match(path, use), "unpinned-sdk", reason)


def _retired(found: Survey) -> Iterator[Finding]:
    ours = [each for each in found.askings if "openai" in each.hosts and not each.is_ignored]
    unserved = [each for each in ours if not each.bridged_model]
    remarks = [
        Remark("retired-model", node, fate)
        for each in ours
        for node, name in each.literals.items()
        if (fate := models.fate(name)) and not (each.bridged_model and models.is_replaceable(name))
    ]
    yield from located(found.facts.code, remarks)
    may_be_read = any(each.has_unseen_model for each in unserved) or not found.askings
    loose = (m for m in found.mentions if m.is_sent or (may_be_read and m.may_be_a_setting))
    for mention in (*loose, *found.unread):
        yield Finding(mention.location, "retired-model", models.fate(mention.name) or "")


def _refused(found: Survey) -> Iterator[Remark]:
    for each in found.askings:
        if (
            each.hosts != {"openai"}
            or each.is_ignored
            or each.bridged_model
            or each.is_on_responses
        ):
            continue
        for name in dict.fromkeys(each.literals.values()):
            if (model := models.model_named(name)) is None or model.shutdown:
                continue
            refused = keys.refusals(found.facts, each.request, model)
            if each.request.client != "responses" and models.needs_responses(model, refused):
                what = "requests" if model.chat == "nothing" else "tools"
                yield Remark(
                    "refused-api", each.request.node, f"{name} takes {what} only on Responses"
                )
            elif refused:
                listed = ", ".join(f"`{key}`" for key in refused)
                yield Remark(
                    "refused-key", each.request.node, f"{name} refuses {listed} as this is written"
                )


def _our_dependency(project: Project) -> Iterator[Finding]:
    uses = ((path, _OUR_IMPORT.search(project.data(path))) for path in project.python)
    path, use = next(((path, use) for path, use in uses if use), (None, None))
    if path is None or use is None:
        return
    manifests = manifests_of(project).above(path)
    if not any(b"toolschema" in project.searchable(manifest) for manifest in manifests):
        reason = f"this needs toolschema-openai, and so Python {PYTHON_FLOOR} or later"
        yield Finding(location_of_match(path, use), "bridge-dependency", reason)
    for package, floor in _OUR_FLOORS.items():
        for pin in (p for p in Pins(project, package).nearest(path) if not p.allows_from(floor)):
            reason = f"{package}{pin.allowed} conflicts with toolschema-openai, which needs {floor}"
            yield Finding(Location(pin.path, pin.line, 1), "bridge-conflict", reason)
    for manifest in manifests:
        if not manifest.name.endswith(".lock") and (
            old := _OLDER_PYTHON.search(project.searchable(manifest))
        ):
            reason = f"this allows an older Python, and the bridge needs {PYTHON_FLOOR}"
            yield Finding(location_of_match(manifest, old), "bridge-python", reason)


MIGRATION = Migration(name="closing notes", is_chosen=lambda options: True, plan=plan)
