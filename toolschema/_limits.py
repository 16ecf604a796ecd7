"""How much is accepted from a model, and what text can be sent to one."""

import re

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
"""The names that every API takes for a tool."""

MAX_ARGUMENT_BYTES = 8 * 1024 * 1024
MAX_FILE_BYTES = 20 * 1024 * 1024
"""For all the files in one result."""
MAX_DEPTH = 100
MAX_CALLS = 1000


def too_large(text: str) -> bool:
    if len(text) * 4 <= MAX_ARGUMENT_BYTES:  # no character takes more than four bytes
        return False
    return len(text.encode(errors="replace")) > MAX_ARGUMENT_BYTES


def sendable_text(text: str) -> str:
    """Replace lone surrogates, which no request can encode."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def ends_in_half(text: str) -> bool:
    """Whether a stream has cut this text between the two halves of a character."""
    return "\ud800" <= text[-1:] <= "\udbff"
