"""The stable code of every finding, and what to do about it. Each has a section in the docs."""

from collections.abc import Callable
from typing import NamedTuple

from . import Options


class Advice(NamedTuple):
    remedy: str | Callable[[Options], str]
    """What to do, or a function that words it for the flags of this run."""
    is_bridgeable: bool = False
    """Whether `--bridge` is another way out."""
    is_standing: bool = False
    """Whether it is a note on what must be done before the project can run."""


def remedy_for(code: str, options: Options) -> str:
    """Return what to do about a code, worded for the flags of this run."""
    advice = CODES[code]
    remedy = advice.remedy
    if callable(remedy):
        remedy = remedy(options)
    if advice.is_bridgeable and not options.bridge:
        return remedy.removesuffix(".") + ", or run again with --bridge."
    return remedy


def _remedy_for_needs_responses(options: Options) -> str:
    remedy = "Choose a model that takes this on Chat Completions, such as gpt-6-luna"
    missing_flags = []
    if not options.bridge:
        missing_flags.append("--bridge")
    if not options.sdk:
        missing_flags.append("--sdk")
    if not missing_flags:
        return f"{remedy}."
    return f"{remedy}, or run again with {' '.join(missing_flags)}."


def _remedy_for_retired_model(options: Options) -> str:
    if options.model:
        return "Change it by hand."
    return "Run with --model NAME, such as --model gpt-6-luna."


def _remedy_for_unpinned_sdk(options: Options) -> str:
    if options.sdk:
        return "Pin openai<1 until the code that was left has moved."
    return "Run with --sdk, or pin openai<1."


def _remedy_for_refused_key(options: Options) -> str:
    if options.model:
        return "Adapt those keys by hand, or wrap the request in toolschema.bridge with its model."
    return "Run with --model and this model's name."


def _remedy_for_refused_api(options: Options) -> str:
    if options.model or options.bridge:
        return 'Send it through toolschema.bridge(client.responses.create, api="responses").'
    return "Run with --bridge, --model and this model's name."


def _remedy_for_model_table(options: Options) -> str:
    return f"Add a row for {options.model or 'the new model'} to that table, and run again."


def _remedy_for_reply_model(options: Options) -> str:
    return (
        f"Add a row or a case for {options.model or 'the new model'}, which may have a date after "
        "it, or give tiktoken an encoding's name. Then run again, with `# toolschema: ignore` on "
        "this line if it is still listed."
    )


CODES = {
    # From `functions` to `tools`. Findings are shown in this order, the main obstacle first.
    "unreadable-file": Advice("Fix the file, migrate it by hand, or skip it with --exclude."),
    "protected-file": Advice(
        "Make the file writable and unlinked, or apply the change from a copy."
    ),
    "outside-path": Advice("Run on a path that holds the whole flow, without excluding that file."),
    "old-api": Advice("Raise the version and run again."),
    "unknown-request": Advice(
        "Move it to the tool-calling interface of whatever sends this request."
    ),
    "framework-functions": Advice("Change this by hand to what sends `tools`."),
    "too-tangled": Advice("Run on a smaller path, or migrate this by hand.", is_bridgeable=True),
    "stored-history": Advice(
        "Migrate it by hand, with toolschema.repair where it is loaded.", is_bridgeable=True
    ),
    "trimmed-history": Advice(
        "Migrate it by hand, with toolschema.repair after the cut.", is_bridgeable=True
    ),
    "mixed-apis": Advice("Remove the legacy branch by hand.", is_bridgeable=True),
    "outside-reader": Advice(
        "Check what reads it there and migrate both together.", is_bridgeable=True
    ),
    "stream-shape": Advice(
        "Gather `delta.tool_calls` by hand or with toolschema.dispatch.", is_bridgeable=True
    ),
    "inspected-history": Advice(
        "Make this code expect the role `tool` and the call's turn.", is_bridgeable=True
    ),
    "unanswered-call": Advice(
        "Add the call's turn and its result in one statement.", is_bridgeable=True
    ),
    "unpaired-result": Advice(
        "Add the assistant's turn and its call id by hand.", is_bridgeable=True
    ),
    "dynamic-use": Advice("Migrate this flow by hand.", is_bridgeable=True),
    "unexplained-use": Advice(
        "Migrate it by hand, or if it is unrelated, add `# toolschema: ignore`."
    ),
    "inserted-turn": Advice("The API requires it; expect a few more prompt tokens."),
    "dropped-call": Advice("The API refuses an unanswered call. To keep one, give it a result."),
    "printed-reply": Advice("Update anything that parses this output."),
    "parallel-calls": Advice("Raise the API version, then send parallel_tool_calls=False."),
    "old-provider": Advice("Raise the version before this is used with Azure."),
    "eval-arguments": Advice("Use json.loads."),
    "test-mock": Advice("Give mocks `tool_calls`, and assert on `tools` and `tool_choice`."),
    "other-file": Advice("Check whether it feeds or reads these requests."),
    # --sdk
    "old-dependency": Advice("Upgrade or replace that package, then run again."),
    "old-environment": Advice("Set OPENAI_BASE_URL, or AZURE_OPENAI_ENDPOINT, beside it."),
    "old-sdk-use": Advice("Change this by hand, or mark it `# toolschema: ignore`, and run again."),
    "old-sdk-reply": Advice(
        "Read the reply where it arrives, and pass on plain values.", is_bridgeable=True
    ),
    "new-sdk": Advice(
        "Run pip install -U openai, and rename those variables where they are set.",
        is_standing=True,
    ),
    "sdk-pin": Advice("Change this line, or regenerate the file.", is_standing=True),
    "sdk-errors": Advice("Check any code or alert that depends on which error it was."),
    "sdk-change": Advice("Check that nothing relies on the old behaviour."),
    # --model
    "model-elsewhere": Advice("Change the name and what goes with it by hand.", is_bridgeable=True),
    "model-table": Advice(_remedy_for_model_table),
    "reply-model": Advice(_remedy_for_reply_model),
    "model-keys": Advice("Adapt this request by hand.", is_bridgeable=True),
    "needs-responses": Advice(_remedy_for_needs_responses),
    "other-request": Advice("Change the name by hand, with any keys that the new model refuses."),
    "changed-key": Advice("Check that the answers are still what you need."),
    "model-source": Advice("Check whatever else sets, compares or expects this request's model."),
    "stale-table": Advice("Put the new model's figures in the place of the old one's."),
    "other-host": Advice("Change the model or deployment there, when that provider retires it."),
    "unknown-model": Advice("Check which keys it refuses, and whether it takes tools on this API."),
    # What still keeps a project from running, after any run.
    "unpinned-sdk": Advice(_remedy_for_unpinned_sdk, is_standing=True),
    "unpinned-framework": Advice(
        "Pin the framework and openai to the versions that the project works with, which "
        "pip freeze shows there.",
        is_standing=True,
    ),
    "retired-model": Advice(_remedy_for_retired_model, is_standing=True),
    "retired-special-model": Advice(
        "Change it by hand, since a general model cannot simply take its place.", is_standing=True
    ),
    "retired-default": Advice("Name a current model here.", is_standing=True),
    "retired-endpoint": Advice("Rewrite this request by hand.", is_standing=True),
    "refused-key": Advice(_remedy_for_refused_key, is_standing=True),
    "refused-api": Advice(_remedy_for_refused_api, is_standing=True),
    "bridge-dependency": Advice(
        "Run pip install path/to/checkout, and add `toolschema-openai @ URL` to the "
        "requirements, with the URL of a checkout, a wheel or a git repository.",
        is_standing=True,
    ),
    "bridge-conflict": Advice(
        "Install toolschema-openai with --no-deps: the bridge needs none.", is_standing=True
    ),
    "bridge-python": Advice("Run the program on Python 3.10 or later.", is_standing=True),
}
