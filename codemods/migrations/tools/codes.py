"""The stable code of each finding, and what to do about it."""

from .. import Options

_OR_BRIDGE = ", or run again with --bridge"

# A flow's findings are shown in this order: what most stands in the way comes first.
BLOCKERS = {
    "unreadable-file": "Fix the file, migrate it by hand, or skip it with --exclude.",
    "protected-file": "Make the file writable and unlinked, or apply the change from a copy.",
    "outside-path": "Run on a path that holds the whole flow, without excluding that file.",
    "old-api": "Raise the version and run again.",
    "unknown-request": "Move it to the tool-calling interface of whatever sends this request.",
    "too-tangled": f"Run on a smaller path, or migrate this by hand{_OR_BRIDGE}.",
    "stored-history": f"Migrate it by hand, with toolschema.repair where it is loaded{_OR_BRIDGE}.",
    "trimmed-history": f"Migrate it by hand, with toolschema.repair after the cut{_OR_BRIDGE}.",
    "mixed-apis": f"Remove the legacy branch by hand{_OR_BRIDGE}.",
    "outside-reader": f"Check what reads it there and migrate both together{_OR_BRIDGE}.",
    "stream-shape": f"Gather `delta.tool_calls` by hand or with toolschema.dispatch{_OR_BRIDGE}.",
    "inspected-history": f"Make this code expect the role `tool` and the call's turn{_OR_BRIDGE}.",
    "unanswered-call": f"Add the call's turn and its result in one statement{_OR_BRIDGE}.",
    "unpaired-result": f"Add the assistant's turn and its call id by hand{_OR_BRIDGE}.",
    "dynamic-use": f"Migrate this flow by hand{_OR_BRIDGE}.",
    "unexplained-use": "Migrate it by hand, or if it is unrelated, add `# toolschema: ignore`.",
}
NOTES = {
    "inserted-turn": "The API requires it; expect a few more prompt tokens.",
    "dropped-call": "The API refuses an unanswered call. To keep one, give it a result.",
    "printed-reply": "Update anything that parses this output.",
    "parallel-calls": "Raise the API version, then send parallel_tool_calls=False.",
    "old-provider": "Raise the version before this is used with Azure.",
    "eval-arguments": "Use json.loads.",
    "test-mock": "Give mocks `tool_calls`, and assert on `tools` and `tool_choice`.",
    "other-file": "Check whether it feeds or reads these requests.",
}


def remedies(options: Options) -> dict[str, str]:
    advice = "" if options.bridge else _OR_BRIDGE
    return {code: text.replace(_OR_BRIDGE, advice) for code, text in (BLOCKERS | NOTES).items()}
