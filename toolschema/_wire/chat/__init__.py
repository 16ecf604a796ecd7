"""Chat Completions, with its legacy `function_call` form."""

from ..definitions import allowed_tools, offered_tools, user_message
from .messages import (
    MAX_ID,
    call_ids,
    choice,
    definition,
    definitions,
    final_text,
    forcing,
    lone_call,
    read,
    reasoning_in,
    recognise,
    request,
    unanswered,
)
from .stream import assembler

TITLE = "Chat Completions"

__all__ = [
    "MAX_ID",
    "TITLE",
    "allowed_tools",
    "assembler",
    "call_ids",
    "choice",
    "definition",
    "definitions",
    "final_text",
    "forcing",
    "lone_call",
    "offered_tools",
    "read",
    "reasoning_in",
    "recognise",
    "request",
    "unanswered",
    "user_message",
]
