"""Recognise a whole reply of any API."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._records import Call
from . import DIALECTS, LOOP_DIALECTS, chat
from .failures import failure_of
from .mending import Ids, SpareIds
from .plain import fields, plain
from .protocols import LoopDialect
from .reply import Reply
from .stored import notes_of


def read(
    source: Any, taken_ids: Iterable[str] = (), spare_ids: SpareIds | None = None
) -> Reply | None:
    """Return None if `source` is not a whole reply."""
    top = fields(source)
    raise_if_error(top)
    ids = Ids(taken_ids, notes_of(top)["ids"], spare_ids)
    for dialect in DIALECTS.values():
        try:
            body = dialect.recognise(source)
        except RecursionError:
            raise ValueError("The reply is nested too deeply to read. Ask again.") from None
        if body is not None:
            return dialect.read(body, ids)
    return None


def reply_with(call: Call, is_text: bool) -> Reply:
    """Return a reply that makes this call, for one that came from no API."""
    reply = read(chat.lone_call(call, is_text))
    assert reply is not None
    return reply


def loop_dialect_of(source: Any, given: LoopDialect, is_stated: bool) -> LoopDialect:
    """Return the API on which a run goes on from a stored reply."""
    own = next((each for each in LOOP_DIALECTS.values() if each.recognise(source)), None)
    if own is None:
        raise TypeError(f"resume takes the pending.reply of a run, not {source!r:.200}.")
    if is_stated and own is not given:
        raise ValueError(
            f"This is a {own.TITLE} reply, so the run cannot go on with the {given.TITLE}. "
            "Leave api= out. Nothing has run."
        )
    return own


def raise_if_error(data: Mapping[str, Any], is_responses: bool = False) -> None:
    error = data.get("error") or (data if data.get("type") == "error" else None)
    if not error:
        return
    details = plain(fields(error)) or {"message": str(error)}
    text = f"Received an error instead of a reply: {details.get('message') or error!s:.500}"
    is_response = data.get("object") == "response" or data.get("status") == "failed"
    if is_responses or is_response or "output" in data or "sequence_number" in data:
        raise failure_of(text, details)
    raise ValueError(text)


def not_a_reply(value: Any, within: Any = None) -> TypeError:
    received = f"{type(value).__name__} {value!r:.200}"
    if within is not None:
        received = f"a {type(within).__name__} that holds {received}"
    hint = ""
    if hasattr(value, "__await__"):
        hint = " Await it first."
    elif hasattr(value, "http_response"):
        hint = " Call its .parse() first."
    elif isinstance(value, (str, bytes)) or hasattr(value, "status_code"):
        hint = " Decode its JSON first."
    titles = " or ".join(dialect.TITLE for dialect in DIALECTS.values())
    return TypeError(
        f"Expected a {titles} reply, an assistant message or a stream, "
        f"but received {received}.{hint}"
    )
