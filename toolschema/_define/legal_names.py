"""Names that every API takes, to stand for those that one would refuse."""

import re
from collections.abc import Container

from .._limits import NAME


def offered_name(name: str) -> str:
    """Return the name, or an alias for one such as `files.read`, which no API takes."""
    needs_alias = isinstance(name, str) and name and not NAME.fullmatch(name)
    return distinct_name(name, ()) if needs_alias else name


def legal_name(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", name)


def distinct_name(name: str, taken: Container[str]) -> str:
    """Return a legal name that stands for this one, the same in every run."""
    from hashlib import sha256

    digest = name
    while True:
        digest = sha256(digest.encode(errors="replace")).hexdigest()
        legal = legal_name(name)
        short = legal if len(legal) <= 55 else legal[:20] + "_" + legal[-34:]
        if (made := f"{short}_{digest[:8]}") not in taken:
            return made
