"""The one table of models. The bridge reads it too, so it imports only the standard library.

The bridge that `migrate` writes into a project gets a copy of the functions and constants that it
uses. So those run on Python 3.8, and their lines are at most 88 characters long.

As of 2026-12-25. Names and dates are from the types of openai 3.77.0, and how each model reasons
is from pydantic-ai 2.82.0 and LiteLLM. Where they differ or are silent, the stricter rule stands.
"""

import re
from collections.abc import Collection
from typing import Final, Literal, NamedTuple

AS_OF = "2026-12-25"
"""The day on which the table was last checked."""
SAMPLING_KEYS = ("temperature", "top_p", "logprobs", "top_logprobs")
"""The keys that a model refuses while it reasons."""
WITHHELD_KEYS = ("frequency_penalty", "presence_penalty", "logit_bias")
"""The keys that no model which can reason is known to take, at any effort.

`logit_bias` also holds the ids of the old model's tokens, which now mean other words.
"""
CHAT_ONLY_KEYS = ("stop", "seed", "prediction", *WITHHELD_KEYS)
"""The keys that the Responses API lacks, and that a request can do without."""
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

Specialty = Literal[
    "", "audio", "search", "plain text", "fine-tuned", "other",
    "image", "speech", "transcription", "realtime", "moderation", "video", "embedding",
]  # fmt: skip
_NOT_FOR_TEXT = ("image", "speech", "transcription", "realtime", "moderation", "video", "embedding")
_EFFORTS = ("none", "minimal", "low", "medium", "high")  # from the least


class Model(NamedTuple):
    reasoning: Literal["never", "off", "on", "always"] = "never"
    """`off` and `on` are defaults, which `reasoning_effort` can change."""
    chat: Literal["tools", "tools without reasoning", "nothing"] = "tools"
    """What it takes on Chat Completions."""
    shutdown: str = ""
    """The day on which it stops answering, if one is announced."""
    specialty: Specialty = ""
    """What it is used for, if a general model could not take its place."""
    least_effort: Literal["low", "medium", "high"] = "low"
    """The lowest effort that it takes, if it always reasons."""

    @property
    def is_replaceable(self) -> bool:
        """Whether it is retired or retiring, and any current model can do its work."""
        return bool(self.shutdown) and not self.specialty


_PLAIN = Model()
_REASONER = Model(reasoning="always")
_RESPONSES_ONLY = Model(reasoning="always", chat="nothing")
_PRO = _RESPONSES_ONLY._replace(least_effort="medium")
_IMAGE = Model(specialty="image")
_REALTIME = Model(specialty="realtime")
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
     "gpt-5.6-terra gpt-5.6-luna gpt-5.6 gpt-5.5"),
    ("", Model("off", _TOOLS_WITHOUT_REASONING), "gpt-5.4 gpt-5.4-mini"),
    ("", Model("off"), "gpt-5.2"),
    ("", _AUDIO, "gpt-audio-1.5"),
    ("", _PRO, "gpt-5.5-pro gpt-5.4-pro gpt-5.2-pro"),
    ("", _RESPONSES_ONLY, "gpt-5.6-cyber gpt-6-cyber gpt-6.2-cyber gpt-6-rosalind "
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
    ("2026-12-11", _PRO._replace(least_effort="high"), "gpt-5-pro"),
    ("2026-12-11", _PRO, "o3-pro"),
    ("2026-10-23", _PRO, "o1-pro"),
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
    ("2024-01-04", _TEXT, "text-davinci-003 text-davinci-002 text-davinci-001 text-curie-001 "
     "text-babbage-001 text-ada-001 code-davinci-002 code-davinci-001 code-cushman-001 davinci "
     "curie babbage ada davinci-instruct-beta curie-instruct-beta text-davinci-edit-001 "
     "code-davinci-edit-001"),

    ("2027-06-01", _REALTIME, "gpt-realtime-2 gpt-live-1"),
    ("2027-02-26", Model(specialty="transcription"), "whisper-1 gpt-4o-transcribe "
     "gpt-4o-mini-transcribe gpt-4o-transcribe-diarize"),
    ("2027-02-10", _IMAGE, "gpt-image-2"),
    ("2027-01-20", _REALTIME, "gpt-realtime gpt-realtime-mini"),
    ("2027-01-06", Model(specialty="speech"), "tts-1 tts-1-hd tts-1-1106 tts-1-hd-1106 "
     "gpt-4o-mini-tts"),
    ("2026-12-01", _IMAGE, "gpt-image-1.5 gpt-image-1-mini chatgpt-image-latest"),
    ("2026-10-23", _IMAGE, "gpt-image-1"),
    ("2026-09-24", Model(specialty="video"), "sora-2 sora-2-pro"),
    ("2026-07-23", _REALTIME, "gpt-realtime-mini-2025-10-06"),
    ("2026-05-12", _IMAGE, "dall-e-2 dall-e-3"),
    ("2026-05-07", _REALTIME, "gpt-4o-realtime-preview gpt-4o-mini-realtime-preview"),
    ("2025-10-27", Model(specialty="moderation"), "text-moderation-latest text-moderation-stable "
     "text-moderation-007"),
    ("2025-10-10", _REALTIME, "gpt-4o-realtime-preview-2024-10-01"),
    ("2024-01-04", Model(specialty="embedding"), "text-similarity-ada-001 "
     "text-similarity-babbage-001 text-similarity-curie-001 text-similarity-davinci-001 "
     "text-search-ada-doc-001 text-search-ada-query-001 text-search-babbage-doc-001 "
     "text-search-babbage-query-001 text-search-curie-doc-001 text-search-curie-query-001 "
     "text-search-davinci-doc-001 text-search-davinci-query-001 code-search-ada-code-001 "
     "code-search-ada-text-001 code-search-babbage-code-001 code-search-babbage-text-001"),
]  # fmt: skip


def _index_rows() -> dict[str, Model]:
    by_name = {}
    for shutdown, model, names in _ROWS:
        for name in names.split():
            by_name[name] = model._replace(shutdown=shutdown)
    return by_name


MODELS = _index_rows()
"""A dated snapshot with no row of its own is like the model that it is a snapshot of."""

SUCCESSORS: dict[Specialty, str] = {
    "image": "gpt-image-2.6-flare, which gives `b64_json` and no `url`",
    "speech": "gpt-realtime-2.1-mini on the Realtime API",
    "transcription": "gpt-transcribe",
    "realtime": "gpt-realtime-2.1",
    "moderation": "omni-moderation-latest",
    "embedding": "text-embedding-3-small, and embed stored texts again",
    "audio": "gpt-audio-1.5",
    "plain text": "a chat model, on Chat Completions or Responses",
}
"""What can take the place of a retired model that `--model` does not replace."""

# `ft:gpt-4o-2024-08-06:shop::a1`, or in the first form, `curie:ft-shop-2023-01-31`.
_FINE_TUNED = re.compile(r"ft:(?P<base>[^:]+)|(?P<early_base>[a-z]+):ft-")
_SNAPSHOT_DATE = re.compile(r"-20\d\d-\d\d-\d\d$")


def model_named(name: object) -> Model | None:
    """Look a name up, with or without LiteLLM's `openai/`. A fine-tuned model is as its base."""
    if not isinstance(name, str):
        return None
    name = name.removeprefix("openai/")
    if name in MODELS:
        return MODELS[name]
    if tuned := _FINE_TUNED.match(name):
        base = model_named(tuned["base"] or tuned["early_base"])
        return base and base._replace(specialty="fine-tuned")
    return MODELS.get(without_date(name))


def without_date(name: str) -> str:
    return _SNAPSHOT_DATE.sub("", name)


def is_replaceable(name: object) -> bool:
    """Whether a model is retired or retiring, and any current one can do its work."""
    model = model_named(name)
    return model is not None and model.is_replaceable


def is_for_text(name: str) -> bool:
    """Whether a name is of a model that chats or completes, and not one for images, say."""
    model = model_named(name)
    return model is not None and model.specialty not in _NOT_FOR_TEXT


def describe_shutdown(name: str) -> str | None:
    """Return a sentence on when a model is shut down, or None if it is current or unknown."""
    model = model_named(name)
    if model is None or not model.shutdown:
        return None
    sentence = describe_end(name, model.shutdown)
    if model.specialty == "fine-tuned":
        return f"{sentence}, with its base model"
    if model.specialty in SUCCESSORS:
        return f"{sentence}; use {SUCCESSORS[model.specialty]}"
    return sentence


def describe_end(subject: str, day: str) -> str:
    """Return a sentence such as "gpt-4 was shut down on 2026-10-23"."""
    if day <= AS_OF:
        return f"{subject} was shut down on {day}"
    return f"{subject} shuts down on {day}"


def needs_responses(model: Model, keys: Collection[str]) -> bool:
    """Whether a request with these keys is refused on Chat Completions, at any effort."""
    never_takes_tools = model.reasoning == "always" and model.chat != "tools"
    return model.chat == "nothing" or (never_takes_tools and _has_any(keys, TOOL_KEYS))


def effort_for(model: Model, keys: Collection[str], asked: str | None, on_chat: bool) -> str | None:
    """Return the `reasoning_effort` with which a request keeps most of its keys.

    `asked` is the effort that the request has. None, there and in the result, means no such key.
    """
    return adaptation_for(model, None, keys, asked, on_chat).effort


class Adaptation(NamedTuple):
    """What becomes of a request on its new model. `migrate` writes it, and the bridge does it."""

    effort: str | None
    """The reasoning effort to send. None means no such key."""
    refused_keys: tuple[str, ...]
    starts_reasoning: bool
    """Whether a cap now needs `REASONING_ROOM`."""


def adaptation_for(
    model: Model,
    old_model: Model | None,
    keys: Collection[str],
    asked: str | None,
    on_chat: bool,
) -> Adaptation:
    """Work out how a request that was written for `old_model` can be sent to `model`.

    `old_model` is None if the request names `model` already. `asked` is the effort that it has.
    """
    by_default = old_model is not None and will_reason(old_model, None)
    did_reason = asked not in ("none", "minimal") if asked else by_default
    effort = None if model.reasoning == "never" else asked
    if model.reasoning == "always":
        if asked in _EFFORTS[: _EFFORTS.index(model.least_effort)]:
            effort = model.least_effort
    elif will_reason(model, effort):  # it need not, so stop it if that has a cost
        is_limited = on_chat and model.chat == "tools without reasoning"
        loses_tools = is_limited and _has_any(keys, TOOL_KEYS)
        is_new_cost = not did_reason and bool(old_model or _has_any(keys, CAP_KEYS))
        loses_sampling = not asked and _has_any(keys, SAMPLING_KEYS)
        if asked == "minimal" or loses_tools or loses_sampling or is_new_cost:
            effort = "none"
    starts_reasoning = will_reason(model, effort) and not did_reason
    return Adaptation(effort, refused_keys(model, effort), starts_reasoning)


def _has_any(keys: Collection[str], wanted: Collection[str]) -> bool:
    return any(key in keys for key in wanted)


def will_reason(model: Model, effort: str | None) -> bool:
    """Whether a model reasons at this effort, or by default if the effort is None."""
    return effort != "none" if effort else model.reasoning in ("on", "always")


def refuses_tools(model: Model, effort: str | None) -> bool:
    """Whether tools are a 400 on Chat Completions at this effort."""
    return model.chat == _TOOLS_WITHOUT_REASONING and will_reason(model, effort)


def refused_keys(model: Model, effort: str | None) -> tuple[str, ...]:
    """Return the keys that are a 400 at this effort. `max_tokens` only needs its new name."""
    if model.reasoning == "never":
        return ("reasoning_effort",)
    sampling_keys = SAMPLING_KEYS if will_reason(model, effort) else ()
    return ("max_tokens", "stop", "n", *WITHHELD_KEYS, *sampling_keys)


def refuses_parallel_flag(model: str) -> bool:
    """Whether a model is of the o-series, which refuses `parallel_tool_calls` even when false."""
    return bool(re.search(r"(^|/)o[134](-|$)", model))
