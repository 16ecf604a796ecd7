"""The stable code of every finding, and what to do about it. Each has a section in the docs."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

from ..report import Report
from . import Options
from .bridges.source import allows_bridge

StepKind = Literal["change", "install", "test"]
STEP_ORDER: tuple[StepKind, ...] = ("change", "install", "test")

_VENDOR = "Run again with --vendor-bridge, whose one file needs no package and only Python 3.8."
_INSTALL = (
    "On Python 3.10 or later, run pip install path/to/checkout, and add `toolschema-openai @ URL` "
    "to the requirements, with the URL of a checkout, a wheel or a git repository."
)
_INSTALL_ALONE = (
    "On Python 3.10 or later, run pip install --no-deps path/to/checkout, and keep "
    "toolschema-openai out of the requirements. Its bridge needs no other package."
)


class Advice(NamedTuple):
    remedy: str | Callable[[Options], str]
    """What to do, or a function that words it for the flags of this run."""
    is_bridgeable: bool = False
    """Whether the bridge is another way out."""
    step: StepKind | None = None
    """For a note that is not routine, where it goes among the steps that end the report."""


def list_remedies(report: Report, options: Options) -> dict[str, str]:
    """Return what to do about each code, worded for this run's flags and what it found."""
    state = report.state
    is_imported = state.uses_package_bridge or state.uses_vendored_bridge
    options = options._replace(bridge=allows_bridge(options, is_imported=is_imported))
    remedies = {code: _remedy_for(code, options) for code in CODES}
    return remedies | dict.fromkeys(_PACKAGE_CODES, _remedy_for_package(report, options))


def _remedy_for(code: str, options: Options) -> str:
    advice = CODES[code]
    remedy = advice.remedy
    if callable(remedy):
        remedy = remedy(options)
    if advice.is_bridgeable and not options.bridge:
        return remedy.removesuffix(".") + ", or add --bridge or --vendor-bridge to the command."
    return remedy


def _remedy_for_package(report: Report, options: Options) -> str:
    """One remedy serves all that keeps the package from being installed, so none contradict."""
    install = _INSTALL
    if any(note.code == "bridge-conflict" for note in report.notes):
        install = _INSTALL_ALONE
    if report.state.can_vendor and not options.vendor_bridge:
        return f"{_VENDOR} To keep the package: {install}"
    return install


def _remedy_for_needs_responses(options: Options) -> str:
    remedy = "Choose a model that takes this on Chat Completions, such as gpt-6-luna"
    missing_flags = []
    if not options.bridge:
        missing_flags.append("--bridge")
    if not options.sdk:
        missing_flags.append("--sdk")
    if not missing_flags:
        return f"{remedy}."
    flags = " ".join(missing_flags)
    return f"{remedy}. Or, if the openai package sends the request, add {flags} to the command."


def _remedy_for_retired_model(options: Options) -> str:
    """A name that is still there after `--model` is one that it had to leave."""
    if options.model:
        return "Replace these retired names by hand, where they are still sent."
    return "Run with --model NAME, such as --model gpt-6-luna."


def _remedy_for_unpinned_sdk(options: Options) -> str:
    if options.sdk:
        return "Pin openai<1 until the code that was left has moved."
    return "Run with --sdk, or pin openai<1."


def _remedy_for_refused_key(options: Options) -> str:
    if options.model:
        return (
            "Change these requests by hand. Rename `max_tokens` to `max_completion_tokens`, send "
            'reasoning_effort="none" beside `tools`, and remove any other key that is refused.'
        )
    return "Run with --model and this model's name."


def _remedy_for_refused_api(options: Options) -> str:
    if options.model or options.bridge:
        return (
            'Call toolschema.bridge(client.responses.create, api="responses") in the place of '
            "`create`, with the same keys. That needs openai 1.66 or later."
        )
    return "Run with --bridge, --model and this model's name."


def _remedy_for_model_table(options: Options) -> str:
    return f"Add a row for {options.model or 'the new model'} to that table, and run again."


def _remedy_for_reply_model(options: Options) -> str:
    return (
        f"Add a row or a case for {options.model or 'the new model'}, which may have a date after "
        'it, or call tiktoken.get_encoding("o200k_base"). Then run again, with '
        "`# toolschema: ignore` on that line if it is still listed."
    )


def _remedy_for_old_api(options: Options) -> str:
    remedy = (
        "Raise the version where it is set, Azure's API to 2024-10-21 or openai to 1.32 or later, "
        "and run again."
    )
    if options.sdk:
        return remedy
    return f"{remedy} --sdk raises an Azure version that is written in the code."


def codes_about(topic: str) -> Collection[str]:
    """Return the codes that can keep a project on an old "format", "sdk" or "model"."""
    return {"format": _FORMAT_CODES, "sdk": _SDK_CODES, "model": _MODEL_CODES}[topic]


_FORMAT_CODES = {
    "unreadable-file": Advice(
        "Fix the file so that it can be read, and run again. Or migrate it by hand, and exclude "
        "it from later runs."
    ),
    "protected-file": Advice(
        "Make the file writable, or replace a hard link with a copy of the file, and run again."
    ),
    "outside-path": Advice("Run on a path that holds the whole flow, without excluding that file."),
    "old-api": Advice(_remedy_for_old_api),
    "unknown-request": Advice(
        "Move this request by hand to the tool-calling interface of whatever receives it. Or, "
        'if it is posted to Chat Completions, end its URL with a literal "/chat/completions", '
        "and run again."
    ),
    "framework-functions": Advice("Move by hand to the part of the framework that sends `tools`."),
    "too-tangled": Advice(
        "If a file was not read, run on a smaller path that holds it. Otherwise move the flow "
        "to `tools` by hand.",
        is_bridgeable=True,
    ),
    "stored-history": Advice(
        "Move the flow to `tools` by hand, with toolschema.repair where its history is loaded.",
        is_bridgeable=True,
    ),
    "trimmed-history": Advice(
        "Move the flow to `tools` by hand, with toolschema.repair after its history is cut.",
        is_bridgeable=True,
    ),
    "mixed-apis": Advice(
        "Move the flow to `tools` by hand, so that it sends and reads only the new keys.",
        is_bridgeable=True,
    ),
    "outside-reader": Advice(
        "Move the flow to `tools` by hand, together with the outside code that reads it.",
        is_bridgeable=True,
    ),
    "stream-shape": Advice(
        "Move the flow to `tools` by hand, with toolschema.dispatch or your own loop to gather "
        "`delta.tool_calls` from the whole stream.",
        is_bridgeable=True,
    ),
    "inspected-history": Advice(
        "Move the flow to `tools` by hand, and make this code expect the role `tool`, with the "
        "call's turn before each result.",
        is_bridgeable=True,
    ),
    "unanswered-call": Advice(
        "Add the call's turn to the history in a statement of its own, such as "
        "history.append(message), and run again. Or move the flow to `tools` by hand, with a "
        "result for every call.",
        is_bridgeable=True,
    ),
    "unpaired-result": Advice(
        "Move the flow to `tools` by hand, so that each result follows a call with the same id.",
        is_bridgeable=True,
    ),
    "dynamic-use": Advice(
        "Spell out its keys and roles and run again, or move the flow to `tools` by hand.",
        is_bridgeable=True,
    ),
    "unexplained-use": Advice(
        "Move this code to `tools` by hand. Or, if it has nothing to do with function calling, "
        "mark it `# toolschema: ignore`."
    ),
    "bridged-flow": Advice(
        "Nothing needs doing. The code keeps its legacy keys, and the API is sent `tools`."
    ),
    "inserted-turn": Advice("The API requires it; expect a few more prompt tokens."),
    "dropped-call": Advice("The API refuses an unanswered call. To keep one, give it a result."),
    "printed-reply": Advice("Update anything that parses this output."),
    "parallel-calls": Advice(
        "Raise the Azure API version to 2024-10-21, then send parallel_tool_calls=False."
    ),
    "old-provider": Advice("Raise the API version to 2024-10-21 before this is used with Azure."),
    "eval-arguments": Advice("Parse the arguments with json.loads."),
    "test-mock": Advice(
        "Run these tests, which may now fail. Give their mocks the new SDK's objects, with "
        "`tool_calls`, and expect the request as it is now sent.",
        step="test",
    ),
    "other-file": Advice("Check whether it feeds or reads these requests."),
}
_SDK_CODES = {
    "old-dependency": Advice(
        "Pin and install the range that the finding gives, or replace the package, and run again."
    ),
    "old-environment": Advice(
        "Change the variables as each finding says, in the same file, and run again."
    ),
    "old-sdk-use": Advice(
        "Change this use of the old SDK as the finding says, remove it, or write it for the new "
        "one, and run again. If code that works on the new SDK is still listed, mark it "
        "`# toolschema: ignore`."
    ),
    "old-sdk-mock": Advice(
        "Point the mock at the new SDK, as in "
        'patch("openai.resources.chat.completions.Completions.create"), or at AsyncCompletions '
        "with an AsyncMock, and run again. As it is, it would catch nothing on the new SDK, and "
        "its test would send real requests."
    ),
    "old-sdk-reply": Advice(
        "Read the reply where it arrives, and pass on plain values.", is_bridgeable=True
    ),
    "new-sdk": Advice(
        "Install the requirements again, or run pip install -U openai, in the program's own "
        "environment. If a note here renames an environment variable, rename it outside the "
        "project too.",
        step="install",
    ),
    "sdk-pin": Advice(
        "Make these changes to the requirements, or regenerate a lock file.", step="change"
    ),
    "sdk-errors": Advice("Check any code or alert that depends on an error's class or text."),
    "sdk-change": Advice("Check that nothing relies on the old behaviour."),
}
_MODEL_CODES = {
    "model-elsewhere": Advice(
        "Change the model's name by hand where it is set, adapt any keys that toolschema verify "
        "then shows to be refused, and mark the request `# toolschema: ignore` if it is still "
        "listed.",
        is_bridgeable=True,
    ),
    "model-table": Advice(_remedy_for_model_table),
    "reply-model": Advice(_remedy_for_reply_model),
    "model-keys": Advice(
        "If `n` asks for several answers, send one request for each. Otherwise change the "
        "model's name by hand, and adapt any keys that toolschema verify then shows to be "
        "refused.",
        is_bridgeable=True,
    ),
    "needs-responses": Advice(_remedy_for_needs_responses),
    "other-request": Advice(
        "Change the model's name by hand, and adapt any keys that toolschema verify then shows "
        "to be refused. A request for a plain completion must become a chat."
    ),
    "changed-key": Advice("Check that the answers are still what you need."),
    "model-source": Advice("Check whatever else sets, compares or expects this request's model."),
    "stale-table": Advice(
        "Put the new model's figures in the place of the old one's.", step="change"
    ),
    "other-host": Advice("Change the model or deployment there, when that provider retires it."),
    "unknown-model": Advice("Check which keys it refuses, and whether it takes tools on this API."),
}
# What still keeps a project from running, after any run.
_CLOSING_CODES = {
    "unpinned-sdk": Advice(_remedy_for_unpinned_sdk, step="change"),
    "unpinned-framework": Advice(
        "Pin the framework and openai to the versions that the project works with, which "
        "pip freeze shows there.",
        step="change",
    ),
    "retired-model": Advice(_remedy_for_retired_model, step="change"),
    "retired-special-model": Advice(
        "Replace these models by hand, each with the successor that is named, or a current "
        "model of its kind.",
        step="change",
    ),
    "retired-default": Advice(
        'Name a current model where a retired default is used, as in model="gpt-6-luna".',
        step="change",
    ),
    "retired-endpoint": Advice(
        "Rewrite these requests by hand, as their endpoint is going or gone.", step="change"
    ),
    "refused-key": Advice(_remedy_for_refused_key, step="change"),
    "refused-api": Advice(_remedy_for_refused_api, step="change"),
    "bridge-package": Advice("This file still needs toolschema-openai installed where it runs."),
    "bridge-edited": Advice("To get the current bridge, restore the file as it was written."),
    "bridge-shipping": Advice(
        "List the bridge's file here too, or it will be missing where the program is installed.",
        step="change",
    ),
}
# `list_remedies` words these for what the run found.
_PACKAGE_CODES = {
    "bridge-dependency": Advice(_INSTALL, step="install"),
    "bridge-conflict": Advice(_INSTALL, step="install"),
    "bridge-python": Advice(_INSTALL, step="install"),
}
CODES = _FORMAT_CODES | _SDK_CODES | _MODEL_CODES | _CLOSING_CODES | _PACKAGE_CODES
"""Findings and steps are shown in this order, the main obstacle first."""
