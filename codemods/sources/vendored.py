"""Know the one-file bridge that `--vendor-bridge` writes, and whether it was edited since.

    # Written by toolschema migrate --vendor-bridge. Checksum: 5d41402abc4b2a76
    <the bridge's source>

The checksum is of every other line, with LF line ends, so a checkout with CRLF is no edit.
"""

import hashlib
import re
from pathlib import Path

MODULE_NAME = "openai_bridge"
_STAMP_START = b"# Written by toolschema migrate --vendor-bridge. Checksum: "
_STAMP = re.compile(rb"(?m)^(?:\xef\xbb\xbf)?%b(?P<checksum>\w+)\n" % re.escape(_STAMP_START))


def stamp(source: str) -> bytes:
    """Return the file to write, given the bridge's source."""
    data = source.encode()
    return _STAMP_START + _checksum(data) + b"\n" + data


def has_usual_name(module: str) -> bool:
    """Whether a module is `openai_bridge` or, as when that name was taken, `openai_bridge_2`."""
    return bool(re.fullmatch(rf"{MODULE_NAME}(_\d+)?", module))


def is_bridge(path: Path, data: bytes) -> bool:
    """Whether a file is the bridge, even if it was renamed, or edited so as to lose its stamp."""
    if path.suffix != ".py" or b"def bridge(" not in data:
        return False
    if _STAMP_START in data and _STAMP.search(with_lf(data)):
        return True
    return has_usual_name(path.stem) and b"def old_replies(" in data and b"toolschema" in data


def is_edited(data: bytes) -> bool:
    data = with_lf(data)
    found = _STAMP.match(data)
    return found is None or found["checksum"] != _checksum(data[found.end() :])


def with_lf(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n")


def _checksum(data: bytes) -> bytes:
    return hashlib.sha256(data).hexdigest()[:16].encode()
