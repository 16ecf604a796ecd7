"""Write the turn that answers a reply."""

from __future__ import annotations

from .._records import Result, Turn
from .reply import Answer, Reply


def write_turn(reply: Reply, results: list[Result]) -> Turn:
    answers = []
    # The server knows a batch as one call, and so expects one answer to it.
    by_source: dict[int, list[Answer]] = {}
    for call, result in zip(reply.calls, results, strict=True):
        answers.append(Answer(call, call.id, result.content, result.parts, bool(result.error)))
        by_source.setdefault(id(call.source), []).append(answers[-1])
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


def _for_server(batch: list[Answer]) -> Answer:
    call, _, text, parts, failed = batch[0]
    if len(batch) > 1:
        text = "\n".join(f"{answer.call.name}: {answer.text}" for answer in batch)
        parts = [part for answer in batch for part in answer.parts]
        failed = all(answer.failed for answer in batch)
    return Answer(call, str(call.server_id or call.id), text, parts, failed)
