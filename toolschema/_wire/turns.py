"""Write the turn that answers a reply."""

from __future__ import annotations

from collections.abc import Mapping

from .._records import Result, Turn
from .mending import sendable_arguments
from .reply import CallResult, Reply


def write_turn(reply: Reply, results: list[Result], edits: Mapping[int, str]) -> Turn:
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
