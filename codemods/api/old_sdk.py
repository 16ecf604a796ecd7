"""The 0.x SDK: its calls, errors and dependencies, and what each is called now.

    openai.ChatCompletion.create    ->  client.chat.completions.create
    openai.error.Timeout            ->  openai.APITimeoutError

old_replies.py describes its replies. Compared between openai 0.28.1 and 3.76.1.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from ..python.values import Unknown, Value

SDK_FLOOR = "1.109.1"
"""The oldest SDK that migrated programs are tested on."""
CURRENT_MAJOR = "3"
"""A project whose pin keeps it below this is not on the current SDK."""
NEW_HTTPX = "0.28"
FIRST_SDK_FOR_NEW_HTTPX = "1.55.3"
"""An earlier 1.x gives httpx `proxies`, which it no longer takes, and does not hold it back."""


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


class Framework(NamedTuple):
    """A package whose early versions call the old SDK themselves, or require it."""

    module: str
    first_free: str
    """Its first version that runs on the new SDK."""
    reorganised_in: str = ""
    """Its first version that has dropped or moved what programs of that time import."""
    only_through: str = ""
    """If most of it has no use for the SDK, a pattern for the names that do."""
    has_cap: bool = False
    """Whether those versions all declare `openai<1`, so that pip moves on from them if it may."""


NEED_OLD_SDK = {
    "langchain": Framework("langchain", "0.0.332", "0.1", r"\w*OpenAI\w*|VectorstoreIndexCreator"),
    "llama-index": Framework("llama_index", "0.8.63", "0.10"),
    "litellm": Framework("litellm", "1"),
    "instructor": Framework("instructor", "0.3"),
    "pyautogen": Framework("autogen", "0.2", "0.3"),
    "guidance": Framework("guidance", "0.1"),
    "semantic-kernel": Framework("semantic_kernel", "0.4.0.dev0", "0.9"),
    "marvin": Framework("marvin", "2", "3"),
    "pandasai": Framework("pandasai", "1.4.10", "2"),
    "embedchain": Framework("embedchain", "0.1"),
    "chromadb": Framework("chromadb", "0.4.17", only_through="OpenAIEmbeddingFunction"),
    "chainlit": Framework("chainlit", "0.6.3", "0.7", has_cap=True),
    "open-interpreter": Framework("interpreter", "0.1.18", "0.2", has_cap=True),
    "pymemgpt": Framework("memgpt", "0.2.5", has_cap=True),
}
CAP_NEW_SDK = {"pyautogen": {"0.2.26": "<1.21"}}
"""By package, its releases for the new SDK that still cap it below `SDK_FLOOR`, with the cap."""
ONLY_OLD_SDK = ("openai_function_call", "gpt_index")
"""Packages that call the old SDK in every version of theirs."""

NEW_SDK_NEEDS = {"typing-extensions": "4.11", "pydantic": "1.9", "httpx": "0.23", "anyio": "3.5"}
"""The oldest version of each package that `SDK_FLOOR` can be installed with."""
NEWEST_SDK_NEEDS = {
    "typing-extensions": ">=4.14",
    "pydantic": ">=1.10.13,!=2.0.*,!=2.1.*,!=2.2.*,!=2.3.*",
    "anyio": ">=4.10",
}
"""With a pin outside these, pip falls back on an earlier SDK."""

CAME_WITH_OLD_SDK = {
    "requests": "requests", "aiohttp": "aiohttp", "tqdm": "tqdm", "urllib3": "urllib3",
    "certifi": "certifi", "charset_normalizer": "charset-normalizer", "yarl": "yarl",
    "multidict": "multidict", "attr": "attrs", "attrs": "attrs", "async_timeout": "async-timeout",
}  # fmt: skip
"""By module, the packages that 0.x installed, itself or through those, and the new SDK may not."""
CAME_WITH_OLD_EXTRAS = {
    "numpy": "numpy", "pandas": "pandas", "openpyxl": "openpyxl", "sklearn": "scikit-learn",
    "scipy": "scipy", "matplotlib": "matplotlib", "plotly": "plotly", "tenacity": "tenacity",
    "wandb": "wandb",
}  # fmt: skip
"""The same for its extras, such as `openai[embeddings]`."""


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
