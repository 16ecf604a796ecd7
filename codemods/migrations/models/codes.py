"""The stable code of each finding, and what to do about it."""

from .. import Options


def remedies(options: Options) -> dict[str, str]:
    or_bridge = "" if options.bridge else ", or run again with --bridge"
    flags = " ".join(["--bridge"] * (not options.bridge) + ["--sdk"] * (not options.sdk))
    return {
        "model-elsewhere": f"Change the name and what goes with it by hand{or_bridge}.",
        "model-keys": f"Adapt this request by hand{or_bridge}.",
        "needs-responses": "Choose a model that takes this on Chat Completions, such as gpt-6-luna"
        + f", or run again with {flags}" * bool(flags)
        + ".",
        "other-request": "Change the name by hand, with any keys that the new model refuses.",
        "changed-key": "Check that the answers are still what you need.",
        "model-source": "Check whatever else sets, compares or expects this request's model.",
        "other-host": "Change the model or deployment there, when that provider retires it.",
        "unknown-model": "Check which keys it refuses, and whether it takes tools on this API.",
    }
