"""Replies as the 0.x SDK gave them, for code whose readers cannot all be rewritten."""

import inspect
import json
from collections.abc import Awaitable, Callable
from functools import wraps
from typing import Any

# The API's order, which shows when a reply is printed or saved. The SDK's classes have another.
_ORDER = (
    "index", "id", "object", "created", "model", "choices", "role", "type", "name", "content",
    "message", "delta", "text", "function", "function_call", "tool_calls", "arguments", "logprobs",
    "finish_reason", "usage", "prompt_tokens", "completion_tokens", "total_tokens",
)  # fmt: skip
_RANKS = {key: rank for rank, key in enumerate(_ORDER)}


class OldReply(dict[str, Any]):
    """A dict whose keys are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def __str__(self) -> str:
        return json.dumps(self, indent=2)

    def to_dict(self) -> dict[str, Any]:
        return dict(self)

    def to_dict_recursive(self) -> Any:
        return json.loads(json.dumps(self))


def old_replies(create: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a function of the current SDK so that its replies read as they did in openai 0.x.

    They are dicts whose keys are attributes too, whole or streamed, sync or async.
    """

    @wraps(create)
    def call(*args: Any, **keywords: Any) -> Any:
        return _converted(create(*args, **keywords))

    return call


def _converted(reply: Any, is_async: bool = False) -> Any:
    if hasattr(reply, "to_dict"):
        return json.loads(json.dumps(reply.to_dict()), object_pairs_hook=_in_order)
    if inspect.isawaitable(reply):
        return _awaited(reply)
    if isinstance(reply, str):  # a transcript
        return reply
    if is_async:
        return (_converted(chunk) async for chunk in reply)
    return (_converted(chunk) for chunk in reply)


async def _awaited(reply: Awaitable[Any]) -> Any:
    return _converted(await reply, is_async=True)


def _in_order(pairs: list[tuple[str, Any]]) -> OldReply:
    return OldReply(sorted(pairs, key=lambda pair: _RANKS.get(pair[0], len(_RANKS))))
