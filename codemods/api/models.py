"""The one table of models. The bridge reads it too, so it imports only the standard library.

As of 2026-12-25. Names and dates are from the types of openai 3.76.1, and how each model reasons
is from the model profiles of pydantic-ai 2.82.0. Where both are silent, the stricter rule stands.
"""

import re
from collections.abc import Collection
from typing import Final, Literal, NamedTuple

AS_OF = "2026-12-25"
"""The day on which the table was last checked."""
SAMPLING_KEYS = (
    "temperature", "top_p", "frequency_penalty", "presence_penalty", "logit_bias", "logprobs",
    "top_logprobs",
)  # fmt: skip
"""The keys that a model refuses while it reasons."""
CAP_KEYS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
"""The keys that limit the tokens of an answer."""
TOOL_KEYS = ("tools", "functions")
"""The keys that offer the model something to call."""
AZURE_TOOLS = "2023-12-01"
"""The first Azure API version that takes `tools`."""
AZURE_PARALLEL_FLAG = "2024-09-01"
"""The first Azure API version that takes `parallel_tool_calls`."""
REASONING_ROOM = 25_000
"""The tokens that are added to a smaller cap, because reasoning counts against it."""


class Model(NamedTuple):
    reasoning: Literal["never", "off", "on", "always"] = "never"
    """`off` and `on` are defaults, which `reasoning_effort` can change."""
    chat: Literal["tools", "tools without reasoning", "nothing"] = "tools"
    """What it takes on Chat Completions."""
    shutdown: str = ""
    """The day on which it stops answering, if one is announced."""
    specialty: Literal["", "audio", "search", "plain text", "other"] = ""
    """What it is used for, if a general model could not take its place."""


_PLAIN = Model()
_REASONER = Model(reasoning="always")
_RESPONSES_ONLY = Model(reasoning="always", chat="nothing")
_AUDIO = Model(specialty="audio")
_SEARCH = Model(specialty="search")
_TEXT = Model(specialty="plain text")
_SPECIAL = Model(reasoning="always", chat="nothing", specialty="other")
_TOOLS_WITHOUT_REASONING: Final = "tools without reasoning"

# Each row has a day of shutdown, what the models are like, and their names.
_ROWS: list[tuple[str, Model, str]] = [
    ("", Model("always", _TOOLS_WITHOUT_REASONING), "gpt-6-astra gpt-6.2-astra gpt-6.3-astra "
     "gpt-6.1-sol gpt-6.2-sol"),
    ("", Model("on", _TOOLS_WITHOUT_REASONING), "gpt-6-sol gpt-6-luna gpt-6.1-terra gpt-5.6-sol "
     "gpt-5.6-terra gpt-5.6-luna gpt-5.5"),
    ("", Model("off", _TOOLS_WITHOUT_REASONING), "gpt-5.4 gpt-5.4-mini"),
    ("", Model("off"), "gpt-5.2"),
    ("", _AUDIO, "gpt-audio-1.5"),
    ("", _RESPONSES_ONLY, "gpt-5.5-pro gpt-5.2-pro gpt-5.6-cyber gpt-6-cyber gpt-6-rosalind "
     "gpt-rosalind-research gpt-6.2-astra-law gpt-6.3-astra-law gpt-6-astra-healthcare "
     "gpt-6.2-astra-healthcare gpt-6.3-astra-healthcare gpt-6.1-sol-healthcare "
     "gpt-6.2-sol-healthcare"),
    ("", Model("on", "nothing"), "gpt-6.1-terra-healthcare gpt-6-luna-healthcare"),
    ("2027-04-01", Model("off", _TOOLS_WITHOUT_REASONING), "gpt-5.4-nano"),
    ("2027-04-01", Model("off"), "gpt-5.1"),
    ("2027-01-20", _AUDIO, "gpt-audio-mini"),
    ("2027-01-14", _PLAIN, "gpt-4o gpt-4o-mini gpt-4.1 gpt-4.1-mini"),
    ("2026-12-14", _SPECIAL, "gpt-daybreak-blue-latest gpt-daybreak-red-latest"),
    ("2026-12-11", _REASONER, "gpt-5 gpt-5-mini gpt-5-nano o3"),
    ("2026-12-11", _RESPONSES_ONLY, "gpt-5-pro o3-pro"),
    ("2026-10-23", _RESPONSES_ONLY, "o1-pro"),
    ("2026-10-23", _REASONER, "o1 o3-mini o4-mini"),
    ("2026-10-23", _PLAIN, "gpt-3.5-turbo gpt-3.5-turbo-0125 gpt-4 gpt-4-0613 gpt-4-turbo "
     "gpt-4-1106-preview gpt-4o-2024-05-13 gpt-4.1-nano"),
    ("2026-09-28", _PLAIN, "gpt-3.5-turbo-1106"),
    ("2026-09-28", _TEXT, "gpt-3.5-turbo-instruct davinci-002 babbage-002"),
    ("2026-08-10", _REASONER, "gpt-5.2-chat-latest gpt-5.3-chat-latest"),
    ("2026-07-23", _REASONER, "gpt-5.1-chat-latest gpt-5.1-codex"),
    ("2026-07-23", _RESPONSES_ONLY, "gpt-5-codex gpt-5.1-codex-max"),
    ("2026-07-23", _SPECIAL, "o3-deep-research o4-mini-deep-research computer-use-preview"),
    ("2026-07-23", _AUDIO, "gpt-audio-mini-2025-10-06"),
    ("2026-07-23", _PLAIN, "gpt-5-chat-latest"),
    ("2026-07-23", _SEARCH, "gpt-4o-search-preview gpt-4o-mini-search-preview"),
    ("2026-05-07", _AUDIO, "gpt-4o-audio-preview gpt-4o-mini-audio-preview"),
    ("2026-03-26", _PLAIN, "gpt-4-0314 gpt-4-0125-preview gpt-4-turbo-preview"),
    ("2026-02-17", _PLAIN, "chatgpt-4o-latest"),
    ("2026-02-12", _REASONER, "codex-mini-latest"),
    ("2025-10-27", _REASONER, "o1-mini"),
    ("2025-10-10", _AUDIO, "gpt-4o-audio-preview-2024-10-01"),
    ("2025-07-28", _REASONER, "o1-preview"),
    ("2025-07-14", _PLAIN, "gpt-4.5-preview"),
    ("2025-06-06", _PLAIN, "gpt-4-32k gpt-4-32k-0314 gpt-4-32k-0613"),
    ("2024-12-06", _PLAIN, "gpt-4-vision-preview gpt-4-1106-vision-preview"),
    ("2024-09-13", _PLAIN, "gpt-3.5-turbo-0301 gpt-3.5-turbo-0613 gpt-3.5-turbo-16k "
     "gpt-3.5-turbo-16k-0613"),
    ("2024-01-04", _TEXT, "text-davinci-003 text-davinci-002 "
     "text-curie-001 text-babbage-001 text-ada-001 code-davinci-002"),
]  # fmt: skip


def _index_rows() -> dict[str, Model]:
    by_name = {}
    for shutdown, model, names in _ROWS:
        for name in names.split():
            by_name[name] = model._replace(shutdown=shutdown)
    return by_name


MODELS = _index_rows()
"""A dated snapshot with no row of its own is like the model that it is a snapshot of."""

# Bare words that may name a real model, such as `llama` or `sonnet`, or one that a server picks.
_OTHER_FAMILIES = re.compile(
    r"llama|llava|stral|mixtral|gemm|gemini|claude|sonnet|opus|haiku|qw[eq]|phi|deepseek|grok|kimi"
    r"|bard|glm|sonar|command|granite|falcon|vicuna|zephyr|hermes|orca"
    r"|coder|chat|local|auto|default|tgi"
)
_SNAPSHOT_DATE = re.compile(r"-20\d\d-\d\d-\d\d$")


def model_named(name: object) -> Model | None:
    """Look a name up, with or without LiteLLM's `openai/` before it."""
    if not isinstance(name, str):
        return None
    name = name.removeprefix("openai/")
    if name in MODELS:
        return MODELS[name]
    return MODELS.get(_SNAPSHOT_DATE.sub("", name))


def is_replaceable(name: object) -> bool:
    """Whether a model is retired or retiring, and any current one can do its work."""
    model = model_named(name)
    if model is None:
        return False
    return bool(model.shutdown) and not model.specialty


def is_placeholder(name: str) -> bool:
    """Whether a name is a bare word, such as `mine`, that is no known vendor's model."""
    return bool(re.fullmatch(r"[a-z]+", name)) and not _OTHER_FAMILIES.search(name)


def describe_shutdown(name: str) -> str | None:
    """Return a sentence on when a model is shut down, or None if it is current or unknown."""
    model = model_named(name)
    if model is None or not model.shutdown:
        return None
    if model.shutdown <= AS_OF:
        return f"{name} was shut down on {model.shutdown}"
    return f"{name} shuts down on {model.shutdown}"


def needs_responses(model: Model, keys: Collection[str]) -> bool:
    """Whether a request with these keys is refused on Chat Completions, at any effort."""
    if model.chat == "nothing":
        return True
    never_takes_tools = model.reasoning == "always" and model.chat == _TOOLS_WITHOUT_REASONING
    return never_takes_tools and _has_any(keys, TOOL_KEYS)


def effort_for(model: Model, keys: Collection[str], asked: str | None, on_chat: bool) -> str | None:
    """Return the `reasoning_effort` with which a request keeps most of its keys.

    `asked` is the effort that the request has. None, there and in the result, means no such key.
    """
    if model.reasoning == "never":
        return None
    if model.reasoning == "always":
        return "low" if asked in ("none", "minimal") else asked
    if asked == "minimal":
        return "none"
    if not will_reason(model, asked):
        return asked

    # The model would reason, but need not. Turn that off if it would cost the request something.
    if on_chat and refuses_tools(model, asked) and _has_any(keys, TOOL_KEYS):
        return "none"
    if not asked and _has_any(keys, SAMPLING_KEYS + CAP_KEYS):
        return "none"
    return asked


def _has_any(keys: Collection[str], wanted: Collection[str]) -> bool:
    return any(key in keys for key in wanted)


def will_reason(model: Model, effort: str | None) -> bool:
    """Whether a model reasons at this effort, or by default if the effort is None."""
    if effort:
        return effort != "none"
    return model.reasoning in ("on", "always")


def refuses_tools(model: Model, effort: str | None) -> bool:
    """Whether tools are a 400 on Chat Completions at this effort."""
    return model.chat == _TOOLS_WITHOUT_REASONING and will_reason(model, effort)


def refused_keys(model: Model, effort: str | None) -> tuple[str, ...]:
    """Return the keys that are a 400 at this effort. `max_tokens` only needs its new name."""
    if model.reasoning == "never":
        return ("reasoning_effort",)
    always_refused = ("max_tokens", "stop", "n")
    if will_reason(model, effort):
        return always_refused + SAMPLING_KEYS
    return always_refused


def refuses_parallel_flag(model: str) -> bool:
    """Whether a model is of the o-series, which refuses `parallel_tool_calls` even when false."""
    return bool(re.search(r"(^|/)o[134](-|$)", model))
