"""The parts of the API that are shut down or soon will be, and the ways in which each is spelled.

    client.images.create_variation(image=file)                      the current SDK
    openai.Image.create_variation(file)                             the 0.x SDK
    requests.post("https://api.openai.com/v1/images/variations")    raw HTTP

The dates are those of openai 3.77.0. `verify` reads this too, so it imports no dependency.
"""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from .models import SUCCESSORS, describe_end


class RetiredEndpoint(NamedTuple):
    name: str
    shutdown: str
    instead: str
    """What to use, as words for a report."""
    calls: tuple[str, ...]
    """How its functions are written after `client.` or `openai.`, or how they begin."""
    paths: tuple[str, ...]
    """How its addresses begin after `/v1/`."""
    ends: Literal["always", "with its models", "with no model", "with a prompt"] = "always"
    """Which of its requests are affected."""
    is_distinctive: bool = True
    """False if other libraries and servers may well have the same words, such as `videos`."""

    def describe(self) -> str:
        return f"{describe_end(self.name, self.shutdown)}; use {self.instead}"


ASSISTANTS = RetiredEndpoint(
    "the Assistants API",
    "2026-08-26",
    "the Responses and Conversations APIs",
    calls=("beta.assistants", "beta.threads"),
    paths=("assistants", "threads"),
)
RETIRED_ENDPOINTS = (
    ASSISTANTS,
    RetiredEndpoint(
        "the fine-tuning API",
        "2026-12-15",
        "a current model, with examples in the prompt",
        calls=(
            "fine_tuning.jobs",
            "fine_tuning.checkpoints",
            "fine_tuning.alpha",
            "FineTuningJob",
        ),
        paths=("fine_tuning",),
    ),
    RetiredEndpoint(
        "the first fine-tuning API",
        "2024-01-04",
        "a current model, with examples in the prompt",
        calls=("fine_tunes.create", "fine_tunes.retrieve", "fine_tunes.list", "FineTune"),
        paths=("fine-tunes",),
    ),
    RetiredEndpoint(
        "the endpoint for image variations",
        "2026-05-12",
        f"`images.edit` with {SUCCESSORS['image']}",
        calls=("images.create_variation", "Image.create_variation", "Image.acreate_variation"),
        paths=("images/variations",),
    ),
    RetiredEndpoint(
        "the default model for images, dall-e-2,",
        "2026-05-12",
        SUCCESSORS["image"],
        calls=(
            "images.generate",
            "images.edit",
            "Image.create",
            "Image.acreate",
            "Image.create_edit",
            "Image.acreate_edit",
        ),
        paths=("images/generations", "images/edits"),
        ends="with no model",
    ),
    RetiredEndpoint(
        "the Speech API",
        "2027-01-06",
        SUCCESSORS["speech"],
        calls=("audio.speech",),
        paths=("audio/speech",),
        ends="with its models",
    ),
    RetiredEndpoint(
        "the endpoint for audio translations",
        "2027-02-26",
        "gpt-realtime-translate on the Realtime API",
        calls=("audio.translations", "Audio.translate", "Audio.atranslate", "Audio.translate_raw"),
        paths=("audio/translations",),
    ),
    RetiredEndpoint(
        "the last model of the Completions API",
        "2026-09-28",
        "Chat Completions or Responses",
        calls=("completions.create", "Completion.create", "Completion.acreate"),
        paths=("completions", "engines/"),
        ends="with its models",
        is_distinctive=False,
    ),
    RetiredEndpoint(
        "the Edits API",
        "2024-01-04",
        "Chat Completions or Responses",
        calls=("edits.create", "Edit.create", "Edit.acreate"),
        paths=("edits",),
        is_distinctive=False,
    ),
    RetiredEndpoint(
        "the Evals API",
        "2026-11-30",
        "Promptfoo",
        calls=("evals",),
        paths=("evals",),
        is_distinctive=False,
    ),
    RetiredEndpoint(
        "the Sora API for videos",
        "2026-09-24",
        "another provider",
        calls=("videos",),
        paths=("videos",),
        is_distinctive=False,
    ),
    RetiredEndpoint(
        "the store of saved prompts",
        "2026-11-30",
        "a prompt that is written in the code",
        calls=("responses.create", "responses.parse", "responses.stream"),
        paths=("responses",),
        ends="with a prompt",
    ),
)

# `client.audio.speech.with_streaming_response.create` sends what `create` does.
_WRAPPERS = ("with_raw_response", "with_streaming_response")
# Any of the origin, the version and the slash may be in another piece of the address.
_BEFORE_THE_PATH = re.compile(r"(https?://[^/\s]*)?/?(v1/)?")


def endpoint_called(names: Sequence[str]) -> RetiredEndpoint | None:
    """Look up a function by the names that lead to it: `client`, `beta`, `threads`, `create`."""
    spelling = "".join(f".{name}" for name in names if name not in _WRAPPERS) + "."
    if ".chat.completions." in spelling:
        return None
    for endpoint in RETIRED_ENDPOINTS:
        if any(f".{call}." in spelling for call in endpoint.calls):
            return endpoint
    return None


def endpoint_at(address: str) -> RetiredEndpoint | None:
    """Look up an address, or a piece of one such as `/threads/`."""
    before = _BEFORE_THE_PATH.match(address)
    assert before is not None  # all of it is optional
    path = address[before.end() :].partition("?")[0]
    for endpoint in RETIRED_ENDPOINTS:
        for start in endpoint.paths:
            if path == start or path.startswith(start.removesuffix("/") + "/"):
                return endpoint
    return None
