"""How much is accepted from a model, and which texts and names can be sent to one."""

import re
from collections.abc import Container

NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
"""The names that every API takes for a tool."""

MAX_ARGUMENT_BYTES = 8 * 1024 * 1024
MAX_FILE_BYTES = 20 * 1024 * 1024
"""For all the files in one result."""
MAX_DEPTH = 100
MAX_CALLS = 1000


def is_too_large(text: str) -> bool:
    """Whether a call's argument text is over the limit, in bytes."""
    if len(text) * 4 <= MAX_ARGUMENT_BYTES:  # no character takes more than four bytes
        return False
    return len(text.encode(errors="replace")) > MAX_ARGUMENT_BYTES


def sendable_text(text: str) -> str:
    """Replace lone surrogates, which no request can encode."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def ends_in_half_character(text: str) -> bool:
    """Whether a stream has cut this text between the two halves of a character."""
    return "\ud800" <= text[-1:] <= "\udbff"


# Names


def legal_alias_of(name: str) -> str:
    """Return the name, or an alias for one such as `files.read`, which no API takes."""
    needs_alias = isinstance(name, str) and name and not NAME.fullmatch(name)
    return make_distinct_name(name, ()) if needs_alias else name


def legal_name(name: str) -> str:
    """Put "_" for each character that an API would refuse in a name."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def make_distinct_name(name: str, taken: Container[str]) -> str:
    """Return a legal name that stands for this one, is not taken, and is the same in every run.

    It ends in eight digits of a hash, so `files.read` and `files/read` stay apart.
    """
    from hashlib import sha256

    stem = legal_name(name)
    if len(stem) > 55:  # which with the ending would pass 64
        stem = f"{stem[:20]}_{stem[-34:]}"
    digest = name
    while True:
        digest = sha256(digest.encode(errors="replace")).hexdigest()
        candidate = f"{stem}_{digest[:8]}"
        if candidate not in taken:
            return candidate
