"""Store a reply that waits for approval, as plain JSON.

Our notes go under one key beside the reply's own: `"toolschema": {"version": 1, "ids": [...]}`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .plain import fields_of
from .reply import Json, ModelReply

KEY = "toolschema"
VERSION = 1


def store_reply(reply: ModelReply, **notes: Any) -> Json:
    """Return the reply as received, with the ids given to it.

    The mended turn would not do: its broken arguments have become `{}`, which might run.
    """
    return {**reply.body, KEY: {"version": VERSION, "ids": reply.ids, **notes}}


def stored_notes(source: Any) -> Mapping[str, Any]:
    """Return what was stored with a reply. Any note but `ids` may be absent."""
    if KEY not in fields_of(source):
        return {"ids": ()}
    notes = fields_of(fields_of(source)[KEY])
    if notes.get("version") != VERSION:
        raise ValueError(
            f"This reply was stored in format {notes.get('version')!r}, and this release "
            f"reads format {VERSION}. Upgrade toolschema-openai."
        )
    return notes
