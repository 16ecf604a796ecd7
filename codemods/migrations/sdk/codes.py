"""The stable code of each finding, and what to do about it."""

from .. import Options


def remedies(options: Options) -> dict[str, str]:
    or_bridge = "" if options.bridge else ", or run again with --bridge"
    return {
        "old-dependency": "Upgrade or replace that package, then run again.",
        "old-environment": "Set OPENAI_BASE_URL, or AZURE_OPENAI_ENDPOINT, beside it.",
        "old-sdk-use": "Change this by hand, or mark it `# toolschema: ignore`, and run again.",
        "old-sdk-reply": f"Read the reply where it arrives, and pass on plain values{or_bridge}.",
        "new-sdk": "Run pip install -U openai, and rename those variables where they are set.",
        "sdk-pin": "Change this line, or regenerate the file.",
        "sdk-errors": "Check any code or alert that depends on which error it was.",
        "sdk-change": "Check that nothing relies on the old behaviour.",
    }
