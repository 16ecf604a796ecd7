"""What the model said and thought, apart from its calls."""

from __future__ import annotations

from typing import Any

from ..plain import fields
from ..reply import Reply

# No standard names it, and some servers send the same words under two of these.
_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")


def final_text(reply: Reply) -> str:
    return reply.text or ""


def reasoning_in(data: Any, has_begun: bool) -> str:
    for choice in map(fields, fields(data).get("choices") or ()):
        if not choice.get("index"):
            message = fields(choice.get("delta") or choice.get("message"))
            content = message.get("content")
            parts = content if isinstance(content, list) else []
            places = [*map(message.get, _REASONING), [fields(p).get("thinking") for p in parts]]
            return next(filter(None, map(_words, places)), "")
    return ""


def _words(value: Any) -> str:
    if isinstance(value, list):
        return "".join(map(_words, value))
    if block := fields(value):
        return _words(block.get("text") or block.get("thinking") or block.get("summary"))
    return value if isinstance(value, str) else ""
