"""The Responses API."""

from ..definitions import allowed_tools, offered_tools, user_message
from .items import (
    MAX_ID,
    call_ids,
    choice,
    definitions,
    final_text,
    read,
    reasoning_in,
    recognise,
    request,
    unanswered,
)
from .stream import assembler

TITLE = "Responses API"

__all__ = [
    "MAX_ID",
    "TITLE",
    "allowed_tools",
    "assembler",
    "call_ids",
    "choice",
    "definitions",
    "final_text",
    "offered_tools",
    "read",
    "reasoning_in",
    "recognise",
    "request",
    "unanswered",
    "user_message",
]
