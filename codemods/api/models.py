"""The one table of models. The bridge reads it too, so it imports only the standard library.

As of 2026-12-25. Names and dates are from the types of openai 3.76.1, and how each model reasons
is from the model profiles of pydantic-ai 2.82.0. Where both are silent, the stricter rule stands.
"""

import re
from collections.abc import Collection
from typing import Final, Literal, NamedTuple

AS_OF = "2026-12-25"
SAMPLING = (
    "temperature", "top_p", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs",
    "top_logprobs",
)  # fmt: skip
CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
OFFERS = ("tools", "functions")
AZURE_TOOLS, AZURE_PARALLEL_FLAG = "2023-12-01", "2024-09-01"
"""The first Azure API versions that take `tools`, and `parallel_tool_calls`."""
REASONING_ROOM = 25_000
"""The tokens that are added to a smaller cap, because reasoning counts against it."""


class Model(NamedTuple):
    reasoning: Literal["never", "off", "on", "always"] = "never"
    """`off` and `on` are defaults, which `reasoning_effort` can change."""
    chat: Literal["tools", "tools without reasoning", "nothing"] = "tools"
    """What it takes on Chat Completions."""
    shutdown: str = ""
    specialty: Literal["", "audio", "search", "plain text", "other"] = ""
    """What it is used for, if a general model could not take its place."""


_PLAIN, _THINKER, _PRO = Model(), Model("always"), Model("always", "nothing")
_AUDIO, _SEARCH = Model(specialty="audio"), Model(specialty="search")
_TEXT, _SPECIAL = Model(specialty="plain text"), _PRO._replace(specialty="other")
_QUIET: Final = "tools without reasoning"

_ROWS: list[tuple[str, Model, str]] = [
    ("", Model("always", _QUIET), "gpt-6-astra gpt-6.2-astra gpt-6.3-astra gpt-6.1-sol "
     "gpt-6.2-sol"),
    ("", Model("on", _QUIET), "gpt-6-sol gpt-6-luna gpt-6.1-terra gpt-5.6-sol gpt-5.6-terra "
     "gpt-5.6-luna gpt-5.5"),
    ("", Model("off", _QUIET), "gpt-5.4 gpt-5.4-mini"),
    ("", Model("off"), "gpt-5.2"),
    ("", _AUDIO, "gpt-audio-1.5"),
    ("", _PRO, "gpt-5.5-pro gpt-5.2-pro gpt-5.6-cyber gpt-6-cyber gpt-6-rosalind "
     "gpt-rosalind-research gpt-6.2-astra-law gpt-6.3-astra-law gpt-6-astra-healthcare "
     "gpt-6.2-astra-healthcare gpt-6.3-astra-healthcare gpt-6.1-sol-healthcare "
     "gpt-6.2-sol-healthcare"),
    ("", Model("on", "nothing"), "gpt-6.1-terra-healthcare gpt-6-luna-healthcare"),
    ("2027-04-01", Model("off", _QUIET), "gpt-5.4-nano"),
    ("2027-04-01", Model("off"), "gpt-5.1"),
    ("2027-01-20", _AUDIO, "gpt-audio-mini"),
    ("2027-01-14", _PLAIN, "gpt-4o gpt-4o-mini gpt-4.1 gpt-4.1-mini"),
    ("2026-12-14", _SPECIAL, "gpt-daybreak-blue-latest gpt-daybreak-red-latest"),
    ("2026-12-11", _THINKER, "gpt-5 gpt-5-mini gpt-5-nano o3"),
    ("2026-12-11", _PRO, "gpt-5-pro o3-pro"),
    ("2026-10-23", _PRO, "o1-pro"),
    ("2026-10-23", _THINKER, "o1 o3-mini o4-mini"),
    ("2026-10-23", _PLAIN, "gpt-3.5-turbo gpt-3.5-turbo-0125 gpt-4 gpt-4-0613 gpt-4-turbo "
     "gpt-4-1106-preview gpt-4o-2024-05-13 gpt-4.1-nano"),
    ("2026-09-28", _PLAIN, "gpt-3.5-turbo-1106"),
    ("2026-09-28", _TEXT, "gpt-3.5-turbo-instruct davinci-002 babbage-002"),
    ("2026-08-10", _THINKER, "gpt-5.2-chat-latest gpt-5.3-chat-latest"),
    ("2026-07-23", _THINKER, "gpt-5.1-chat-latest gpt-5.1-codex"),
    ("2026-07-23", _PRO, "gpt-5-codex gpt-5.1-codex-max"),
    ("2026-07-23", _SPECIAL, "o3-deep-research o4-mini-deep-research computer-use-preview"),
    ("2026-07-23", _AUDIO, "gpt-audio-mini-2025-10-06"),
    ("2026-07-23", _PLAIN, "gpt-5-chat-latest"),
    ("2026-07-23", _SEARCH, "gpt-4o-search-preview gpt-4o-mini-search-preview"),
    ("2026-05-07", _AUDIO, "gpt-4o-audio-preview gpt-4o-mini-audio-preview"),
    ("2026-03-26", _PLAIN, "gpt-4-0314 gpt-4-0125-preview gpt-4-turbo-preview"),
    ("2026-02-17", _PLAIN, "chatgpt-4o-latest"),
    ("2026-02-12", _THINKER, "codex-mini-latest"),
    ("2025-10-27", _THINKER, "o1-mini"),
    ("2025-10-10", _AUDIO, "gpt-4o-audio-preview-2024-10-01"),
    ("2025-07-28", _THINKER, "o1-preview"),
    ("2025-07-14", _PLAIN, "gpt-4.5-preview"),
    ("2025-06-06", _PLAIN, "gpt-4-32k gpt-4-32k-0314 gpt-4-32k-0613"),
    ("2024-12-06", _PLAIN, "gpt-4-vision-preview gpt-4-1106-vision-preview"),
    ("2024-09-13", _PLAIN, "gpt-3.5-turbo-0301 gpt-3.5-turbo-0613 gpt-3.5-turbo-16k "
     "gpt-3.5-turbo-16k-0613"),
    ("2024-01-04", _TEXT, "text-davinci-003 text-davinci-002 "
     "text-curie-001 text-babbage-001 text-ada-001 code-davinci-002"),
]  # fmt: skip
MODELS = {
    name: model._replace(shutdown=date) for date, model, names in _ROWS for name in names.split()
}
"""A dated snapshot with no row of its own is like the model that it is a snapshot of."""

_OTHER_FAMILIES = re.compile(
    r"llama|llava|stral|mixtral|gemm|gemini|claude|sonnet|opus|haiku|qw[eq]|phi|deepseek|grok|kimi"
    r"|bard|glm|sonar|command|granite|falcon|vicuna|zephyr|hermes|orca"
    r"|coder|chat|local|auto|default|tgi"
)
_SNAPSHOT = re.compile(r"-20\d\d-\d\d-\d\d$")


def model_named(name: object) -> Model | None:
    """Look a name up, with or without LiteLLM's `openai/` before it."""
    if not isinstance(name, str):
        return None
    name = name.removeprefix("openai/")
    return MODELS.get(name) or MODELS.get(_SNAPSHOT.sub("", name))


def is_replaceable(name: object) -> bool:
    """Whether a model is retired or retiring, and any current one can do its work."""
    model = model_named(name)
    return bool(model and model.shutdown and not model.specialty)


def is_placeholder(name: str) -> bool:
    """Whether a name is a bare word, as no model of OpenAI's or of a known vendor's is."""
    return bool(re.fullmatch(r"[a-z]+", name)) and not _OTHER_FAMILIES.search(name)


def describe_shutdown(name: str) -> str | None:
    if not (model := model_named(name)) or not model.shutdown:
        return None
    return f"{name} {'was shut' if model.shutdown <= AS_OF else 'shuts'} down on {model.shutdown}"


def needs_responses(model: Model, keys: Collection[str]) -> bool:
    """Whether a request with these keys is refused on Chat Completions, whatever else it says."""
    is_stuck = model.reasoning == "always" and model.chat == _QUIET
    return model.chat == "nothing" or (is_stuck and any(key in keys for key in OFFERS))


def effort_for(model: Model, keys: Collection[str], asked: str | None, on_chat: bool) -> str | None:
    """Return the `reasoning_effort` with which a request keeps most of what it has."""
    if model.reasoning == "never":
        return None
    if model.reasoning == "always":
        return "low" if asked in ("none", "minimal") else asked
    if asked == "minimal":
        return "none"
    if not reasons(model, asked):
        return asked
    if on_chat and refuses_tools(model, asked) and any(key in keys for key in OFFERS):
        return "none"
    return "none" if not asked and any(key in keys for key in (*SAMPLING, *CAPS)) else asked


def reasons(model: Model, effort: str | None) -> bool:
    return effort != "none" if effort else model.reasoning in ("on", "always")


def refuses_tools(model: Model, effort: str | None) -> bool:
    """Whether tools are a 400 on Chat Completions at this effort."""
    return model.chat == _QUIET and reasons(model, effort)


def refused_keys(model: Model, effort: str | None) -> tuple[str, ...]:
    """Return the keys that are a 400 at this effort. `max_tokens` only needs its new name."""
    if model.reasoning == "never":
        return ("reasoning_effort",)
    return ("max_tokens", "stop", "n", *(SAMPLING if reasons(model, effort) else ()))


def refuses_parallel_flag(model: str) -> bool:
    """The o-series refuses `parallel_tool_calls`, even when it is false."""
    return bool(re.search(r"(^|/)o[134](-|$)", model))
