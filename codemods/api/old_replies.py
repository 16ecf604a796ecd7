"""The replies of the 0.x SDK, described by the classes that the current SDK has for them.

    reply                           chat.ChatCompletion
    reply["choices"]                [chat.chat_completion.Choice]
    reply["choices"][0]["message"]  chat.ChatCompletionMessage

Those names are the *kinds* of the tracer's `Part`s: a class under `openai.types`, or in brackets
a list of one. Under a key that the table lacks, the kind is `ANY_KIND`.
"""

import re
from collections.abc import Sequence
from typing import Literal

import libcst as cst

from ..python.values import Part, Partial, Text, Unknown, Value
from .old_sdk import endpoint_of
from .shapes import ChatCompletions

ANY_KIND = "any"
PLAIN_VALUE = ""
"""What a field holds if it is the same in both SDKs: a string, a number, or a list of numbers."""

CHUNK = "chat.ChatCompletionChunk"
MESSAGE = "chat.ChatCompletionMessage"
DELTA = "chat.chat_completion_chunk.ChoiceDelta"


def _fields(plain: str, **others: str) -> dict[str, str]:
    return dict.fromkeys(plain.split(), PLAIN_VALUE) | others


_HEAD = "id object created model system_fingerprint"
FIELDS = {
    "chat.ChatCompletion": _fields(
        _HEAD, choices="[chat.chat_completion.Choice]", usage="CompletionUsage"
    ),
    "chat.chat_completion.Choice": _fields("index finish_reason", message=MESSAGE),
    MESSAGE: _fields(
        "role content refusal",
        function_call="chat.chat_completion_message.FunctionCall",
        tool_calls="[chat.ChatCompletionMessageFunctionToolCall]",
    ),
    "chat.chat_completion_message.FunctionCall": _fields("name arguments"),
    "chat.ChatCompletionMessageFunctionToolCall": _fields(
        "id type", function="chat.chat_completion_message_function_tool_call.Function"
    ),
    "chat.chat_completion_message_function_tool_call.Function": _fields("name arguments"),
    CHUNK: _fields(_HEAD, choices="[chat.chat_completion_chunk.Choice]"),
    "chat.chat_completion_chunk.Choice": _fields("index finish_reason", delta=DELTA),
    DELTA: _fields(
        "role content refusal",
        function_call=f"{DELTA}FunctionCall",
        tool_calls=f"[{DELTA}ToolCall]",
    ),
    f"{DELTA}FunctionCall": _fields("name arguments"),
    f"{DELTA}ToolCall": _fields("index id type", function=f"{DELTA}ToolCallFunction"),
    f"{DELTA}ToolCallFunction": _fields("name arguments"),
    "Completion": _fields(_HEAD, choices="[CompletionChoice]", usage="CompletionUsage"),
    "CompletionChoice": _fields("index text finish_reason"),
    "CompletionUsage": _fields("prompt_tokens completion_tokens total_tokens"),
    "CreateEmbeddingResponse": _fields(
        "object model", data="[Embedding]", usage="create_embedding_response.Usage"
    ),
    "Embedding": _fields("object index embedding"),
    "create_embedding_response.Usage": _fields("prompt_tokens total_tokens"),
    "ModerationCreateResponse": _fields("id model", results="[Moderation]"),
    "Moderation": _fields(
        "flagged", categories="moderation.Categories", category_scores="moderation.CategoryScores"
    ),
    "moderation.Categories": _fields("harassment hate sexual violence"),
    "moderation.CategoryScores": _fields("harassment hate sexual violence"),
    "ImagesResponse": _fields("created", data="[Image]"),
    "Image": _fields("url b64_json revised_prompt"),
    "audio.Transcription": _fields("text"),
    "audio.Translation": _fields("text"),
    "Model": _fields("id object created owned_by"),
    "ModelDeleted": _fields("id object deleted"),
    "FileObject": _fields("id object bytes created_at filename purpose status"),
    "FileDeleted": _fields("id object deleted"),
    "fine_tuning.FineTuningJob": _fields(
        "id object created_at model status fine_tuned_model training_file trained_tokens"
    ),
    # The classes of these are generic, and so not under `openai.types`.
    "page of models": _fields("", data="[Model]"),
    "page of files": _fields("", data="[FileObject]"),
    "page of jobs": _fields("", data="[fine_tuning.FineTuningJob]"),
}
"""For each kind of object, the fields that it is sure to have, with the kind that each holds."""

_REPLY_KINDS = {
    "chat.completions.create": "chat.ChatCompletion",
    "completions.create": "Completion",
    "embeddings.create": "CreateEmbeddingResponse",
    "moderations.create": "ModerationCreateResponse",
    "images.generate": "ImagesResponse",
    "images.edit": "ImagesResponse",
    "images.create_variation": "ImagesResponse",
    "audio.transcriptions.create": "audio.Transcription",
    "audio.translations.create": "audio.Translation",
    "models.list": "page of models",
    "models.retrieve": "Model",
    "models.delete": "ModelDeleted",
    "files.create": "FileObject",
    "files.list": "page of files",
    "files.retrieve": "FileObject",
    "files.delete": "FileDeleted",
    "fine_tuning.jobs.create": "fine_tuning.FineTuningJob",
    "fine_tuning.jobs.list": "page of jobs",
    "fine_tuning.jobs.retrieve": "fine_tuning.FineTuningJob",
}
_CHUNK_KINDS = {"chat.ChatCompletion": CHUNK, "Completion": "Completion"}

_OFTEN_ABSENT = (
    "function_call", "tool_calls", "refusal", "system_fingerprint", "url", "b64_json",
    "revised_prompt",
)  # fmt: skip
SELDOM_ABSENT = ("content", "usage", "finish_reason")
"""Only some servers leave these out, as Azure does when its filter stops a reply."""
MAY_BE_NULL = (
    "content", "refusal", "finish_reason", "system_fingerprint", "fine_tuned_model",
    "trained_tokens",
)  # fmt: skip
"""The fields that are sent as null too, which an object cannot tell from one that is absent."""
_PLAIN_ANYWHERE = re.compile(
    r"content|role|name|arguments|text|finish_reason|index|id|object|created|model|embedding|url"
    r"|type|status|\w+_tokens"
)


def is_list_part(part: Part) -> bool:
    return part.kind.startswith("[")


def is_whole_reply(part: Part) -> bool:
    """Whether a part is what a request returns, which may be a stream."""
    return part.kind in _REPLY_KINDS.values()


def is_object(value: Value) -> bool:
    """Whether a value will be one of the new SDK's objects, or a list of them."""
    return isinstance(value, Part) and value.style == "object"


def has_field(part: Part, name: str) -> bool:
    return name in FIELDS.get(part.kind, ())


def is_often_absent(part: Part, name: str) -> bool:
    """Whether ordinary replies lack a field, as a delta may lack any."""
    return name in _OFTEN_ABSENT or part.kind.startswith(DELTA) or not has_field(part, name)


class OldReplies:
    """The tracer's `Library` for the old SDK. It follows every dict and list inside a reply.

    A part's style says what it will be on the new SDK:

        "object"     the SDK's own object
        "shared"     a dict, where the old program had the reply itself and not a copy
        "shallow"    a dict, from the program's own `dict(reply)`; what it holds is "shared"
        "plain"      a dict, from the program's own `reply.to_dict_recursive()`
    """

    packages = ChatCompletions.packages
    adapters = ChatCompletions.adapters

    def adapted(self, callee: Unknown, adapters: Sequence[Partial]) -> Unknown:
        return callee

    def is_notable(self, text: str) -> bool:
        return text.startswith("azure")  # the values of `openai.api_type`

    def result(self, callee: Unknown, call: cst.Call) -> Part | None:
        """Return what a call gives back, if it is a request."""
        endpoint = endpoint_of(callee)
        if endpoint is None:
            return None
        return Part(call, _REPLY_KINDS[endpoint.new], "object")

    def member(self, part: Part, name: str) -> Value:
        """Return the value of `part.name` or `part["name"]`."""
        kind = FIELDS.get(part.kind, {}).get(name, ANY_KIND)
        if kind == PLAIN_VALUE or _PLAIN_ANYWHERE.fullmatch(name):
            return Unknown((part.origin, name))
        return _child_of(part, kind)

    def method(self, part: Part, name: str) -> Value:
        """Return the value of `part.name()`."""
        if name in ("to_dict", "copy") and not is_list_part(part):
            return self.converted(part, "dict")
        if name == "to_dict_recursive":
            return self.converted(part, "json")
        if name in ("__next__", "__anext__"):
            return self.item(part)
        if name in ("items", "values", "copy") or is_list_part(part):
            return _child_of(part, ANY_KIND)
        return Text()

    def item(self, part: Part) -> Value:
        """Return the value of `part[0]`, or of `x` in `for x in part`."""
        if is_list_part(part):
            return _child_of(part, part.kind.strip("[]"))
        return _child_of(part, _CHUNK_KINDS.get(part.kind, ANY_KIND))

    def converted(self, part: Part, how: Literal["json", "dict"]) -> Value:
        """Return a part as it is after `json.loads` of its text, or after `dict(part)`."""
        if how == "json" or part.style == "plain":
            return part.with_kind(part.kind, "plain")
        return part.with_kind(part.kind, "shallow")


def _child_of(part: Part, kind: str) -> Part:
    if part.style == "shallow":
        return part.with_kind(kind, "shared")
    return part.with_kind(kind)
