"""Recognise a whole reply of any API."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._records import Call, Result, Turn
from . import DIALECTS, LOOP_DIALECTS, LoopDialect, chat
from .failures import failure_of
from .mending import Ids, SpareIds, sendable_arguments
from .plain import fields_of, plain
from .reply import CallResult, ModelReply
from .stored import stored_notes


def read_whole_reply(
    source: Any, taken_ids: Iterable[str] = (), spare_ids: SpareIds | None = None
) -> ModelReply | None:
    """Return None if `source` is not a whole reply."""
    top = fields_of(source)
    raise_if_error(top)
    ids = Ids(taken_ids, stored_notes(top)["ids"], spare_ids)
    for dialect in DIALECTS.values():
        try:
            body = dialect.recognise(source)
        except RecursionError:
            raise ValueError("The reply is nested too deeply to read. Ask again.") from None
        if body is not None:
            return dialect.read(body, ids)
    return None


def reply_with_call(call: Call, is_text: bool) -> ModelReply:
    """Return a reply that makes this call, for one that came from no API."""
    reply = read_whole_reply(chat.lone_call(call, is_text))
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
    details = plain(fields_of(error)) or {"message": str(error)}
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


# Write the turn that answers a reply.


def write_turn(reply: ModelReply, results: list[Result], edits: Mapping[int, str]) -> Turn:
    """`edits` has the arguments that a person has put in place of the model's, by position."""
    answers = []
    # The server knows a batch as one call, and so expects one answer to it.
    by_source: dict[int, list[CallResult]] = {}
    for position, (call, result) in enumerate(zip(reply.calls, results, strict=True)):
        answer = CallResult(call, call.id, result.content, result.parts, bool(result.error))
        answers.append(answer)
        if position in edits:
            edit = edits[position]
            reply.write_arguments(call, edit if call.is_text else sendable_arguments(edit))
            # `outputs` goes to a server that keeps the call as the model made it.
            note = f"[The user changed this call's arguments to: {edit}]"
            answer = answer._replace(text=f"{answer.text}\n{note}")
        by_source.setdefault(id(call.source), []).append(answer)
    return Turn(
        [*reply.messages, *reply.write_results(answers)],
        reply.write_results([_for_server(batch) for batch in by_source.values()]),
        results,
        reply.text,
        reply.refusal,
        reply.truncated,
        reply.body["usage"],
        reply.body["id"],
    )


def _for_server(batch: list[CallResult]) -> CallResult:
    call, _, text, parts, failed = batch[0]
    if len(batch) > 1:
        text = "\n".join(f"{answer.call.name}: {answer.text}" for answer in batch)
        parts = [part for answer in batch for part in answer.parts]
        failed = all(answer.failed for answer in batch)
    return CallResult(call, str(call.server_id or call.id), text, parts, failed)
