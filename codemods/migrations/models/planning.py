"""The migration from start to end: survey, judge each request, make the edits, and report."""

from pathlib import Path

from ...api.old_sdk import FLOOR
from ...edits.applying import edited_files
from ...edits.draft import Draft
from ...edits.splicing import CannotEdit
from ...sources.pins import raised
from ...sources.project import Project
from .. import Options, Outcome, budgets
from . import bridging, keys, reporting
from .deciding import Judge, Verdict
from .goal import Goal
from .survey import Asking, survey


def plan(project: Project, options: Options) -> Outcome:
    if not (options.model and (found := survey(project, budgets.BUDGET))):
        return Outcome()
    goal = Goal(project, found, options.model)
    judge = Judge(goal, options)
    try:
        files, verdicts = _edited(goal, judge), judge.verdicts
    except CannotEdit as refusal:
        left = Verdict(blockers=[refusal.remark._replace(code="model-keys")])
        files, verdicts = {}, dict.fromkeys(judge.verdicts, left)
    return Outcome(files, list(reporting.left(goal, verdicts)), reporting.notes(goal, verdicts))


def _edited(goal: Goal, judge: Judge) -> dict[Path, bytes]:
    draft, changes, verdicts = Draft(goal.code), keys.Changes(), judge.verdicts
    for verdict in verdicts.values():
        changes.merge(verdict.changes or keys.Changes())
    changes.apply(goal.facts, draft)
    for literal, name in {n: x for each in verdicts for n, x in goal.retired(each).items()}.items():
        if not judge.why_kept(literal, name):
            needs_prefix = name.startswith("openai/") and not goal.name.startswith("openai/")
            draft.rename(literal, "openai/" * needs_prefix + goal.name)
    drafts = [
        draft,
        *(_wrapped(goal, judge, each) for each in verdicts if verdicts[each].is_bridged),
    ]
    files = edited_files(goal.project, drafts)
    pins = (pin for verdict in verdicts.values() for pin in verdict.pins if pin.path not in files)
    return files | raised(goal.project, pins, FLOOR)


def _wrapped(goal: Goal, judge: Judge, asking: Asking) -> Draft:
    draft, to_responses = Draft(goal.code), goal.needs_responses(asking)
    # On Responses the bridge adapts every request, so it needs the name only to replace one.
    needs_name = not to_responses or any(
        each.has_unseen_model
        or each.bridged_model
        or any(judge.why_kept(*named) for named in goal.retired(each).items())
        for each in goal.sharing(asking)
    )
    bridging.wrap(goal.facts, draft, asking, goal.name if needs_name else None, to_responses)
    return draft
