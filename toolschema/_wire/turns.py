"""Read a whole reply of any API, and write the `Turn` that answers it.

These are the two ends of `dispatch`. A stream is first made whole by `streams.py`.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from .._records import Call, Result, Turn
from . import DIALECTS, LOOP_DIALECTS, LoopDialect, chat
from .failures import raise_if_error
from .mending import Ids, SpareIds, sendable_arguments
from .plain import fields_of
from .reply import CallResult, ModelReply
from .stored import stored_notes


def read_whole_reply(
    source: Any, taken_ids: Iterable[str] = (), spare_ids: SpareIds | None = None
) -> ModelReply | None:
    """Return the reply that `source` is, or None if it is something else, such as a stream.

    No call is given one of `taken_ids`, which are the ids that the history already has.
    """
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


def write_turn(reply: ModelReply, results: list[Result], edits: Mapping[int, str]) -> Turn:
    """Return the turn for a reply, given a result for each of its calls.

    `edits` has the arguments that a person has put in place of the model's, by position.
    """
    for_history = []
    # A model may wrap several calls in one `multi_tool_use.parallel`. The history shows them apart,
    # but the server knows such a batch as one call, and so `outputs` has one result for it.
    batches: dict[int, list[CallResult]] = {}
    for position, (call, result) in enumerate(zip(reply.calls, results, strict=True)):
        answer = CallResult(call, call.id, result.content, result.parts, bool(result.error))
        for_history.append(answer)
        if position in edits:
            edit = edits[position]
            reply.write_arguments(call, edit if call.is_text else sendable_arguments(edit))
            # `outputs` goes to a server that keeps the call as the model made it.
            note = f"[The user changed this call's arguments to: {edit}]"
            answer = answer._replace(text=f"{answer.text}\n{note}")
        batches.setdefault(id(call.source), []).append(answer)

    messages = [*reply.messages, *reply.write_results(for_history)]
    outputs = reply.write_results([_join_batch(batch) for batch in batches.values()])
    usage = reply.body["usage"]
    reply_id = reply.body["id"]
    return Turn(
        messages, outputs, results, reply.text, reply.refusal, reply.truncated, usage, reply_id
    )


def _join_batch(batch: list[CallResult]) -> CallResult:
    """Return one result, under the server's own id, for what the server sent as one call."""
    call, _, text, parts, failed = batch[0]
    if len(batch) > 1:
        text = "\n".join(f"{result.call.name}: {result.text}" for result in batch)
        parts = []
        for result in batch:
            parts += result.parts
        failed = all(result.failed for result in batch)
    return CallResult(call, str(call.server_id or call.id), text, parts, failed)


def reply_with_call(call: Call, is_text: bool) -> ModelReply:
    """Return a reply that makes this call, for one that came from no API."""
    reply = read_whole_reply(chat.write_lone_call(call, is_text=is_text))
    assert reply is not None
    return reply


def loop_dialect_of(source: Any, given: LoopDialect, is_explicit: bool) -> LoopDialect:
    """Return the dialect in which a run goes on from a stored reply.

    `given` is the run's own dialect, and `is_explicit` says whether the user chose it with `api=`.
    """
    for dialect in LOOP_DIALECTS.values():
        if not dialect.recognise(source):
            continue
        if is_explicit and dialect is not given:
            raise ValueError(
                f"This is a {dialect.TITLE} reply, so the run cannot go on with the {given.TITLE}. "
                "Leave api= out. Nothing has run."
            )
        return dialect
    raise TypeError(f"resume takes the pending.reply of a run, not {source!r:.200}.")


def not_a_reply(value: Any, within: Any = None) -> TypeError:
    """Return the error for a value that no dialect knows, which may be an item of `within`."""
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
