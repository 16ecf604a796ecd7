"""The Responses API."""

from .items import read, recognise, write_results
from .requests import MAX_ID, call_ids, choice, definition, definitions, request, unanswered
from .stream import assembler

TITLE = "Responses API"

__all__ = [
    "MAX_ID",
    "TITLE",
    "assembler",
    "call_ids",
    "choice",
    "definition",
    "definitions",
    "read",
    "recognise",
    "request",
    "unanswered",
    "write_results",
]
