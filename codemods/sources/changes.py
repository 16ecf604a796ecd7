"""A file's bytes before and after, so that encodings and line ends survive."""

import difflib
import io
import os
from pathlib import Path
from typing import NamedTuple


class Change(NamedTuple):
    path: Path
    before: bytes
    after: bytes


def unified_diff(change: Change, name: str) -> bytes:
    """Return a patch that `git apply` takes."""
    old, new = (io.BytesIO(data).readlines() for data in (change.before, change.after))
    path = os.fsencode(name) + (b"\t" if " " in name else b"")
    lines = difflib.diff_bytes(difflib.unified_diff, old, new, b"a/" + path, b"b/" + path)
    return b"".join(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
        for line in lines
    )
