"""Chat Completions, with its legacy `function_call` form."""

from ..functions.requests import allowed, offered, user_message
from .prose import final_text, reasoning_in
from .replies import lone_call, read, recognise
from .requests import (
    MAX_ID,
    call_ids,
    choice,
    definition,
    definitions,
    forcing,
    request,
    unanswered,
)
from .stream import assembler

TITLE = "Chat Completions"

__all__ = [
    "MAX_ID",
    "TITLE",
    "allowed",
    "assembler",
    "call_ids",
    "choice",
    "definition",
    "definitions",
    "final_text",
    "forcing",
    "lone_call",
    "offered",
    "read",
    "reasoning_in",
    "recognise",
    "request",
    "unanswered",
    "user_message",
]
