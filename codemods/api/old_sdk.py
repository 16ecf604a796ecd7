"""The 0.x SDK: its calls, errors and replies, and what each is called now.

Compared between openai 0.28.1 and 3.76.1. A `Part`'s style is `old` for the SDK's own dicts, whose
keys are attributes too, `shallow` for a plain dict of those, and `plain` for all plain dicts.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import libcst as cst

from ..python.values import Part, Partial, Text, Unknown, Value
from .shapes import ChatCompletions

FLOOR = "1.109.1"
"""The oldest SDK that migrated programs are tested on."""


class Endpoint(NamedTuple):
    new: str
    keywords: str
    """Those that the new function takes. Others go in `extra_body`."""
    positional: str = ""
    """The names of arguments that it no longer takes by position."""


_SAMPLED = (
    "model frequency_penalty logit_bias logprobs max_tokens n presence_penalty seed stop stream "
    "stream_options temperature top_p user"
)
_CHAT = (
    f"{_SAMPLED} messages audio function_call functions max_completion_tokens metadata modalities "
    "parallel_tool_calls prediction reasoning_effort response_format service_tier store "
    "tool_choice tools top_logprobs"
)
_IMAGE = "model n response_format size user"
_AUDIO = "file model prompt response_format temperature"
_TUNING = "model training_file hyperparameters suffix validation_file"
_SYNC = {
    "ChatCompletion.create": Endpoint("chat.completions.create", _CHAT),
    "Completion.create": Endpoint("completions.create", f"{_SAMPLED} prompt best_of echo suffix"),
    "Embedding.create": Endpoint(
        "embeddings.create", "input model dimensions encoding_format user"
    ),
    "Moderation.create": Endpoint("moderations.create", "input model", "input model"),
    "Image.create": Endpoint("images.generate", f"{_IMAGE} prompt quality style"),
    "Image.create_edit": Endpoint("images.edit", f"{_IMAGE} image mask prompt", "image mask"),
    "Image.create_variation": Endpoint("images.create_variation", f"{_IMAGE} image", "image"),
    "Audio.transcribe": Endpoint("audio.transcriptions.create", f"{_AUDIO} language", "model file"),
    "Audio.translate": Endpoint("audio.translations.create", _AUDIO, "model file"),
    "Engine.list": Endpoint("models.list", ""),
    "Model.list": Endpoint("models.list", ""),
    "Model.retrieve": Endpoint("models.retrieve", "model", "model"),
    "Model.delete": Endpoint("models.delete", "model", "model"),
    "File.create": Endpoint("files.create", "file purpose", "file purpose"),
    "File.list": Endpoint("files.list", "purpose"),
    "File.retrieve": Endpoint("files.retrieve", "file_id", "file_id"),
    "File.delete": Endpoint("files.delete", "file_id", "file_id"),
    "FineTuningJob.create": Endpoint("fine_tuning.jobs.create", _TUNING),
    "FineTuningJob.list": Endpoint("fine_tuning.jobs.list", "after limit"),
    "FineTuningJob.retrieve": Endpoint(
        "fine_tuning.jobs.retrieve", "fine_tuning_job_id", "fine_tuning_job_id"
    ),
}
ENDPOINTS = _SYNC | {name.replace(".", ".a"): endpoint for name, endpoint in _SYNC.items()}
CLASSES = (*{name.partition(".")[0]: None for name in _SYNC}, "Edit", "FineTune", "Deployment")

ERRORS = {
    "OpenAIError": ("OpenAIError",),
    "InvalidRequestError": ("BadRequestError", "NotFoundError"),
    "AuthenticationError": ("AuthenticationError",),
    "PermissionError": ("PermissionDeniedError",),
    "TryAgain": ("ConflictError",),
    "RateLimitError": ("RateLimitError",),
    "ServiceUnavailableError": ("InternalServerError",),
    # The new APIError is the base of all the others, which the old one never caught.
    "APIError": ("InternalServerError", "UnprocessableEntityError"),
    "Timeout": ("APITimeoutError",),
    "APIConnectionError": ("APIConnectionError",),
}
_STILL_THERE = frozenset({
    # In both SDKs. Those that changed their meaning have rules of their own.
    "api_key", "organization", "api_type", "api_version", "OpenAIError", "APIError", "version",
    "VERSION", "__version__", "__name__", "__file__", "__path__",
    # Only in the new one, for a project that has begun to move.
    "OpenAI", "AsyncOpenAI", "AzureOpenAI", "AsyncAzureOpenAI", "Client", "AsyncClient", "Stream",
    "AsyncStream", "BaseModel", "NOT_GIVEN", "NotGiven", "Omit", "Timeout", "DefaultHttpxClient",
    "DefaultAsyncHttpxClient", "pydantic_function_tool", "types", "resources", "base_url",
    "project", "timeout", "max_retries", "default_headers", "default_query", "http_client",
    "azure_endpoint", "azure_ad_token", "azure_ad_token_provider", "chat", "completions",
    "responses", "embeddings", "moderations", "models", "files", "images", "audio", "beta",
    "batches", "fine_tuning", "APIConnectionError", "APIStatusError", "APITimeoutError",
    "AuthenticationError", "BadRequestError", "ConflictError", "InternalServerError",
    "NotFoundError", "PermissionDeniedError", "RateLimitError", "UnprocessableEntityError",
})  # fmt: skip
_OLD_NAMES = "|".join((*CLASSES, "error", "openai_object", "embeddings_utils")).encode()
IN_TEXT = re.compile(
    rb"(?:ChatCompletion\.a?create|(?:openai\.|from openai import[\s(]+(?:\w+,\s*)*)(?:%b))\b"
    % _OLD_NAMES
)
"""Finds a use of the old SDK in code that is not parsed."""

NEED_OLD_SDK = {
    "langchain": "0.0.332", "llama-index": "0.8.63", "litellm": "1", "instructor": "0.3",
    "pyautogen": "0.2", "guidance": "0.1", "semantic-kernel": "0.4", "marvin": "2",
}  # fmt: skip
"""Packages that call the old SDK before this version of theirs."""
NEW_SDK_NEEDS = {"typing-extensions": "4.11", "pydantic": "1.9", "httpx": "0.23", "anyio": "3.5"}
ONLY_OLD_SDK = ("openai_function_call", "gpt_index")

LISTS = ("choices", "data", "results", "tool_calls", "segments", "words", "prompt_filter_results")
_DICTS = re.compile(
    r"message|delta|function_call|function|usage|logprobs|categories|category_\w+|error|audio"
    r"|hyperparameters|context|content_filter_results|\w+_details"
)
_SCALARS = re.compile(
    r"content|role|name|arguments|text|finish_reason|index|id|object|created|model|embedding|url"
    r"|b64_json|revised_prompt|flagged|type|status|owned_by|refusal|system_fingerprint|\w+_tokens"
    r"|created_at|filename|purpose|bytes|fine_tuned_model|deleted"
)


def is_gone(name: str) -> bool:
    """Whether the current SDK may lack or ignore an attribute of the module."""
    return name not in _STILL_THERE


def first_use(data: bytes) -> re.Match[bytes] | None:
    # A plain search is many times quicker, and rules out most files.
    return IN_TEXT.search(data) if b"openai" in data or b"ChatCompletion" in data else None


def paths_in_sdk(values: Iterable[Value]) -> list[tuple[str, ...]]:
    """Return the dotted name within the SDK of each value that is from there."""
    return [v.names[1:] for v in values if isinstance(v, Unknown) and v.root == "openai"]


def endpoint_of(callee: Value) -> Endpoint | None:
    if isinstance(callee, Unknown) and callee.root == "openai" and type(callee.path[-1]) is str:
        return ENDPOINTS.get(".".join(callee.names[-2:]))
    return None


def is_async(callee: Unknown) -> bool:
    return ".".join(callee.names[-2:]) not in _SYNC


def is_field(name: str) -> bool:
    """Whether the new SDK's objects have this attribute too."""
    return name in LISTS or bool(_DICTS.fullmatch(name) or _SCALARS.fullmatch(name))


class OldReplies:
    """Kinds: `reply`, which is also a stream and its chunks, `list`, `dict`, and `any` of these."""

    packages, adapters = ChatCompletions.packages, ChatCompletions.adapters

    def adapted(self, callee: Unknown, adapters: Sequence[Partial]) -> Unknown:
        return callee

    def is_notable(self, text: str) -> bool:
        return text.startswith("azure")

    def result(self, callee: Unknown, call: cst.Call) -> Part | None:
        return Part(call, "reply", "old") if endpoint_of(callee) else None

    def member(self, part: Part, name: str) -> Value:
        if _SCALARS.fullmatch(name):
            return Unknown((part.origin, name))
        kind = "list" if name in LISTS else "dict" if _DICTS.fullmatch(name) else "any"
        return self._inside(part, kind)

    def method(self, part: Part, name: str) -> Value:
        if name in ("to_dict", "copy") and part.kind != "list":
            return self.converted(part, "dict")
        if name == "to_dict_recursive":
            return self.converted(part, "json")
        if name in ("__next__", "__anext__"):
            return self.item(part)
        if name in ("items", "values", "copy") or part.kind == "list":
            return self._inside(part, "any")
        return Text()

    def item(self, part: Part) -> Value:
        return self._inside(part, {"reply": "reply", "list": "dict"}.get(part.kind, "any"))

    def converted(self, part: Part, how: Literal["json", "dict"]) -> Value:
        return part.to(part.kind, "plain" if how == "json" or part.style == "plain" else "shallow")

    def _inside(self, part: Part, kind: str) -> Part:
        return part.to(kind, "plain" if part.style == "plain" else "old")
