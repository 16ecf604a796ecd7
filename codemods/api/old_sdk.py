"""The 0.x SDK: its calls, errors and replies, and what each is called now.

    openai.ChatCompletion.create    ->  client.chat.completions.create
    openai.error.Timeout            ->  openai.APITimeoutError
    reply["choices"][0]["message"]  ->  reply.choices[0].message

Compared between openai 0.28.1 and 3.76.1.
"""

import re
from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

import libcst as cst

from ..python.values import Part, Partial, Text, Unknown, Value
from .shapes import ChatCompletions

SDK_FLOOR = "1.109.1"
"""The oldest SDK that migrated programs are tested on."""


class Endpoint(NamedTuple):
    """What takes the place of an old function, such as `ChatCompletion.create`."""

    new: str
    """The new function, as it is written after `client.`."""
    keywords: str
    """Those that the new function takes, with spaces between. Others go in `extra_body`."""
    positional: str = ""
    """The names, in order, of the arguments that only the old function takes by position."""


_TEXT_KEYS = (
    "model frequency_penalty logit_bias logprobs max_tokens n presence_penalty seed stop stream "
    "stream_options temperature top_p user"
)
_CHAT_KEYS = (
    f"{_TEXT_KEYS} messages audio function_call functions max_completion_tokens metadata "
    "modalities parallel_tool_calls prediction reasoning_effort response_format service_tier store "
    "tool_choice tools top_logprobs"
)
_IMAGE_KEYS = "model n response_format size user"
_AUDIO_KEYS = "file model prompt response_format temperature"
_TUNING_KEYS = "model training_file hyperparameters suffix validation_file"
_SYNC_ENDPOINTS = {
    "ChatCompletion.create": Endpoint("chat.completions.create", _CHAT_KEYS),
    "Completion.create": Endpoint("completions.create", f"{_TEXT_KEYS} prompt best_of echo suffix"),
    "Embedding.create": Endpoint(
        "embeddings.create", "input model dimensions encoding_format user"
    ),
    "Moderation.create": Endpoint("moderations.create", "input model", "input model"),
    "Image.create": Endpoint("images.generate", f"{_IMAGE_KEYS} prompt quality style"),
    "Image.create_edit": Endpoint("images.edit", f"{_IMAGE_KEYS} image mask prompt", "image mask"),
    "Image.create_variation": Endpoint("images.create_variation", f"{_IMAGE_KEYS} image", "image"),
    "Audio.transcribe": Endpoint(
        "audio.transcriptions.create", f"{_AUDIO_KEYS} language", "model file"
    ),
    "Audio.translate": Endpoint("audio.translations.create", _AUDIO_KEYS, "model file"),
    "Engine.list": Endpoint("models.list", ""),
    "Model.list": Endpoint("models.list", ""),
    "Model.retrieve": Endpoint("models.retrieve", "model", "model"),
    "Model.delete": Endpoint("models.delete", "model", "model"),
    "File.create": Endpoint("files.create", "file purpose", "file purpose"),
    "File.list": Endpoint("files.list", "purpose"),
    "File.retrieve": Endpoint("files.retrieve", "file_id", "file_id"),
    "File.delete": Endpoint("files.delete", "file_id", "file_id"),
    "FineTuningJob.create": Endpoint("fine_tuning.jobs.create", _TUNING_KEYS),
    "FineTuningJob.list": Endpoint("fine_tuning.jobs.list", "after limit"),
    "FineTuningJob.retrieve": Endpoint(
        "fine_tuning.jobs.retrieve", "fine_tuning_job_id", "fine_tuning_job_id"
    ),
}
# The async twin of `Image.create` is `Image.acreate`.
_ASYNC_ENDPOINTS = {name.replace(".", ".a"): new for name, new in _SYNC_ENDPOINTS.items()}
ENDPOINTS = _SYNC_ENDPOINTS | _ASYNC_ENDPOINTS
"""By the old function's class and name."""

_CLASSES_WITH_ENDPOINTS = dict.fromkeys(name.partition(".")[0] for name in _SYNC_ENDPOINTS)
CLASSES = (*_CLASSES_WITH_ENDPOINTS, "Edit", "FineTune", "Deployment")
"""The old SDK's classes of requests. The last three have nothing to take their place."""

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
"""For each class in `openai.error`, the new classes that are raised in its place."""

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
OLD_SDK_USE = re.compile(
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
"""The oldest version of each package that the current SDK can be installed with."""
ONLY_OLD_SDK = ("openai_function_call", "gpt_index")
"""Packages that call the old SDK in every version of theirs."""

# The fields of replies, by what they hold.
_LIST_FIELDS = (
    "choices", "data", "results", "tool_calls", "segments", "words", "prompt_filter_results",
)  # fmt: skip
_DICT_FIELDS = re.compile(
    r"message|delta|function_call|function|usage|logprobs|categories|category_\w+|error|audio"
    r"|hyperparameters|context|content_filter_results|\w+_details"
)
_SCALAR_FIELDS = re.compile(
    r"content|role|name|arguments|text|finish_reason|index|id|object|created|model|embedding|url"
    r"|b64_json|revised_prompt|flagged|type|status|owned_by|refusal|system_fingerprint|\w+_tokens"
    r"|created_at|filename|purpose|bytes|fine_tuned_model|deleted"
)


def is_gone(name: str) -> bool:
    """Whether the current SDK may lack or ignore an attribute of the module."""
    return name not in _STILL_THERE


def find_first_use(data: bytes) -> re.Match[bytes] | None:
    """Find the first use of the old SDK in a file's bytes."""
    # A plain search is many times quicker, and rules out most files.
    if b"openai" not in data and b"ChatCompletion" not in data:
        return None
    return OLD_SDK_USE.search(data)


def paths_in_sdk(values: Iterable[Value]) -> list[tuple[str, ...]]:
    """Return the path of each value that is from the SDK: `("error",)` for `openai.error`."""
    paths = []
    for value in values:
        if isinstance(value, Unknown) and value.root == "openai":
            paths.append(value.names[1:])
    return paths


def endpoint_of(callee: Value) -> Endpoint | None:
    """Return what takes the place of a function, if it is one of the old SDK's requests."""
    if not isinstance(callee, Unknown) or callee.root != "openai":
        return None
    if not isinstance(callee.path[-1], str):  # the result of a call, as `Model.list()` is
        return None
    return ENDPOINTS.get(_class_and_method(callee))


def is_async(callee: Unknown) -> bool:
    """Whether one of the old SDK's requests is an async one, as `ChatCompletion.acreate` is."""
    return _class_and_method(callee) not in _SYNC_ENDPOINTS


def _class_and_method(callee: Unknown) -> str:
    return ".".join(callee.names[-2:])


def is_field(name: str) -> bool:
    """Whether a key of an old reply is an attribute of the new SDK's objects too."""
    if name in _LIST_FIELDS:
        return True
    return bool(_DICT_FIELDS.fullmatch(name) or _SCALAR_FIELDS.fullmatch(name))


class OldReplies:
    """The tracer's `Library` for the old SDK. It follows every dict and list inside a reply.

    A `Part` has one of these kinds:

        "reply"      a whole reply, or a stream, or one of its chunks
        "list"       reply["choices"]
        "dict"       reply["choices"][0]
        "any"        any of those, as under a key that is not known

    And one of these styles:

        "old"        the SDK's own dict, whose keys are attributes too
        "shallow"    a plain dict of those, as from `reply.to_dict()`
        "plain"      plain dicts throughout, as from `reply.to_dict_recursive()`
    """

    packages = ChatCompletions.packages
    adapters = ChatCompletions.adapters

    def adapted(self, callee: Unknown, adapters: Sequence[Partial]) -> Unknown:
        return callee

    def is_notable(self, text: str) -> bool:
        return text.startswith("azure")  # the values of `openai.api_type`

    def result(self, callee: Unknown, call: cst.Call) -> Part | None:
        """Return what a call gives back, if it is a request."""
        if endpoint_of(callee) is None:
            return None
        return Part(call, "reply", "old")

    def member(self, part: Part, name: str) -> Value:
        """Return the value of `part.name` or `part["name"]`."""
        if _SCALAR_FIELDS.fullmatch(name):
            return Unknown((part.origin, name))
        if name in _LIST_FIELDS:
            return _child_of(part, "list")
        if _DICT_FIELDS.fullmatch(name):
            return _child_of(part, "dict")
        return _child_of(part, "any")

    def method(self, part: Part, name: str) -> Value:
        """Return the value of `part.name()`."""
        if name in ("to_dict", "copy") and part.kind != "list":
            return self.converted(part, "dict")
        if name == "to_dict_recursive":
            return self.converted(part, "json")
        if name in ("__next__", "__anext__"):
            return self.item(part)
        if name in ("items", "values", "copy") or part.kind == "list":
            return _child_of(part, "any")
        return Text()

    def item(self, part: Part) -> Value:
        """Return the value of `part[0]`, or of `x` in `for x in part`."""
        if part.kind == "reply":  # a chunk of a stream
            return _child_of(part, "reply")
        if part.kind == "list":
            return _child_of(part, "dict")
        return _child_of(part, "any")

    def converted(self, part: Part, how: Literal["json", "dict"]) -> Value:
        """Return a part as it is after `json.loads` of its text, or after `dict(part)`."""
        if how == "json" or part.style == "plain":
            return part.with_kind(part.kind, "plain")
        return part.with_kind(part.kind, "shallow")


def _child_of(part: Part, kind: str) -> Part:
    """Return a part that is inside another. Inside a shallow copy are the SDK's own dicts."""
    if part.style == "plain":
        return part.with_kind(kind, "plain")
    return part.with_kind(kind, "old")
