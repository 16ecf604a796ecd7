"""Chat Completions, with its legacy `function_call` form."""

from .replies import is_other_kind, lone_call, read, recognise, write_results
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
    "assembler",
    "call_ids",
    "choice",
    "definition",
    "definitions",
    "forcing",
    "is_other_kind",
    "lone_call",
    "read",
    "recognise",
    "request",
    "unanswered",
    "write_results",
]
