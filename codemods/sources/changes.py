"""A file's bytes before and after, so that encodings and line ends survive."""

import difflib
import io
import os
from pathlib import Path
from typing import NamedTuple


class Change(NamedTuple):
    path: Path
    before: bytes | None
    """None for a new file."""
    after: bytes


def unified_diff(change: Change, name: str) -> bytes:
    """Return a patch that `git apply` takes, in which the file is called `name`."""
    path = os.fsencode(name)
    if " " in name:  # git marks the end of such a name with a tab
        path += b"\t"
    # Unlike `splitlines`, this does not end a line at a lone carriage return. Neither does git.
    old_lines = io.BytesIO(change.before or b"").readlines()
    new_lines = io.BytesIO(change.after).readlines()
    old_path = b"/dev/null" if change.before is None else b"a/" + path
    lines = difflib.diff_bytes(difflib.unified_diff, old_lines, new_lines, old_path, b"b/" + path)

    patch = []
    for line in lines:
        patch.append(line)
        if not line.endswith(b"\n"):
            patch.append(b"\n\\ No newline at end of file\n")
    return b"".join(patch)
