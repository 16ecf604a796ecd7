"""The Responses API."""

from ..functions.requests import allowed, offered, user_message
from .items import read, recognise
from .prose import final_text, reasoning_in
from .requests import MAX_ID, call_ids, choice, definitions, request, unanswered
from .stream import assembler

TITLE = "Responses API"

__all__ = [
    "MAX_ID",
    "TITLE",
    "allowed",
    "assembler",
    "call_ids",
    "choice",
    "definitions",
    "final_text",
    "offered",
    "read",
    "reasoning_in",
    "recognise",
    "request",
    "unanswered",
    "user_message",
]
