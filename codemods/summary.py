"""Sum a report up: where the project stands, and the steps that are left, in order.

The project is now on the current SDK and gpt-6-luna. It stays on `functions`, because of
stored-history.

1. Move the flow to `tools` by hand, ..., or add --bridge or --vendor-bridge to the command.
2. Install the requirements again, or run pip install -U openai.
3. Compare the new program with the saved runs: ...
"""

from collections.abc import Iterable

from .migrations import Options
from .migrations.codes import CODES, STEP_ORDER, codes_about
from .report import Finding, Report, Step

_STEPS_WITH_PLACES = {
    "sdk": ("unpinned-sdk", "unpinned-framework"),
    "model": ("retired-model", "retired-special-model"),
}
_HOW_TO_SAVE = (
    "toolschema verify --call-all --save ../before.json -- OLD_PYTHON YOUR_SCRIPT. OLD_PYTHON is "
    "the Python of an environment with the old requirements, which need not be toolschema's. "
    "Every tool really runs; use --call NAME=JSON instead to choose tools and their arguments."
)
_SAVE = f"While the program is as it was, save its conversations: {_HOW_TO_SAVE}"
_SAVE_AFTERWARDS = (
    "Save the old program's conversations, unless you have. The files are rewritten now, so use "
    "a copy of the old code, or run this between git stash and git stash pop: "
    f"{_HOW_TO_SAVE}"
)
_WRITE = "Run this command again without --diff or --check, to write the changes."
_COMPARE = (
    "Compare the new program with the saved runs, giving the same --call flags: toolschema verify "
    "--call-all --against ../before.json -- NEW_PYTHON YOUR_SCRIPT. NEW_PYTHON is the Python of "
    "an environment with the requirements as they are after these steps."
)


def describe_outcome(report: Report, options: Options, *, is_written: bool) -> str:
    """Say which SDK, model and format the project is on, and what stays behind and why."""
    old_models = [name for name, is_retired in report.state.models.items() if is_retired]
    current_models = [name for name in report.state.models if name not in old_models]
    format_codes = _find_codes_left(report, "format")
    has_tools = report.flows["rewritten"] or report.flows["bridged"]

    current = []
    if report.state.uses_sdk and not report.state.uses_old_sdk and not report.state.sdk_pins:
        current.append("the current SDK")
    current += sorted(current_models)
    if has_tools:
        current.append(_describe_tools(report, is_in_part=bool(format_codes)))

    old = []
    if report.state.uses_old_sdk:
        reason = _explain(report, "sdk", is_given=options.sdk)
        old.append(f"on openai 0.x{reason}")
    else:
        for pin, file_name in report.state.sdk_pins.items():
            old.append(f"on {pin}, which {file_name} pins")
    if old_models:
        reason = _explain(report, "model", is_given=bool(options.model))
        old.append(f"on {_join(sorted(old_models))}{reason}")
    if format_codes:
        old.append(f"on `functions`, because of {_join(format_codes)}")
    elif report.flows["ignored"]:
        old.append("on `functions` where that is marked to be ignored")

    sentences = []
    if current:
        verb = "is"
        if report.changes:
            verb = "is now" if is_written else "would be"
        sentences.append(f"The project {verb} on {_join(current)}.")
    if old:
        subject = "It" if current else "The project"
        sentences.append(f"{subject} stays {'; '.join(old)}.")
    if report.state.uses_vendored_bridge:
        sentences.append(_describe_vendored_bridge(report))
    elif report.state.uses_package_bridge and options.vendor_bridge:
        sentences.append("Its bridge comes from toolschema-openai, for the reasons noted.")
    if report.bridge_allowed_by:
        sentences.append(_explain_bridge_without_flag(report.bridge_allowed_by))
    return " ".join(sentences)


def _explain_bridge_without_flag(files: list[str]) -> str:
    first, *others = files
    who = f"{first} and {len(others)} more already import" if others else f"{first} already imports"
    return f"The bridge was allowed without a flag, because {who} it."


def _describe_vendored_bridge(report: Report) -> str:
    if report.state.uses_package_bridge:
        return "It has its own copy of the bridge, but some files still need toolschema-openai."
    return "It has its own copy of the bridge, which needs no package."


def _describe_tools(report: Report, *, is_in_part: bool) -> str:
    words = "in part on `tools`" if is_in_part else "`tools`"
    if report.flows["bridged"]:
        return f"{words} (through the bridge)"
    return words


def _find_codes_left(report: Report, topic: str) -> list[str]:
    codes = [finding.code for finding in report.left if finding.code in codes_about(topic)]
    return list(dict.fromkeys(codes))


def _explain(report: Report, topic: str, *, is_given: bool) -> str:
    if not is_given:
        return f", because --{topic} was not given"
    codes = _find_codes_left(report, topic)
    if codes:
        return f", because of {_join(codes)}"
    if any(note.code in _STEPS_WITH_PLACES[topic] for note in report.notes):
        return " in places that the steps name"
    return ""


def _join(words: list[str]) -> str:
    if len(words) == 1:
        return words[0]
    return f"{', '.join(words[:-1])} and {words[-1]}"


def list_steps(report: Report, *, is_written: bool) -> list[Step]:
    """Return what was left, what else to change and install, the tests, and how to verify."""
    steps = _one_step_for_each_remedy(report, report.left)
    for kind in STEP_ORDER:
        # The old program may not run once the new requirements are installed.
        if kind == "install" and report.changes and is_written:
            steps.append(Step(_SAVE_AFTERWARDS))
        notes = [note for note in report.notes if CODES[note.code].step == kind]
        steps += _one_step_for_each_remedy(report, notes)
    if not report.changes:
        return steps
    if is_written:
        return [*steps, Step(_COMPARE)]
    return [Step(_SAVE), Step(_WRITE), *steps, Step(_COMPARE)]


def _one_step_for_each_remedy(report: Report, findings: Iterable[Finding]) -> list[Step]:
    by_code: dict[str, list[Finding]] = {}
    for finding in findings:
        by_code.setdefault(finding.code, []).append(finding)
    by_remedy: dict[str, list[Finding]] = {}
    for code in CODES:
        if code in by_code:
            by_remedy.setdefault(report.remedies[code], []).extend(by_code[code])
    return [Step(remedy, alike) for remedy, alike in by_remedy.items()]
