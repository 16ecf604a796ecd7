"""What the model said and thought, apart from its calls."""

from __future__ import annotations

from typing import Any

from ..fragments import piece_of
from ..plain import fields, plain, text_of
from ..prose import PREAMBLE, Prose
from ..reply import Json, Reply

_DELTAS = ("response.reasoning_text.delta", "response.reasoning_summary_text.delta")


def answer_text(items: list[Json]) -> str | None:
    """Return what the messages say. A preamble counts only in a reply that says nothing else."""
    answer, preamble = Prose(), Prose()
    for item in items:
        if item.get("type") != "message":
            answer.pass_over(item.get("type"))
        elif item.get("phase") == PREAMBLE:
            preamble.add(text_of(item.get("content")))
            preamble.end_paragraph()
        else:
            answer.add(text_of(item.get("content")))
    return answer.text() or preamble.text()


def final_text(reply: Reply) -> str:
    messages = [item for item in reply.messages if item.get("type") == "message"]
    answers = [item for item in messages if item.get("phase") != PREAMBLE] or messages
    return (text_of(answers[-1].get("content")) or "") if answers else ""


def reasoning_in(data: Any, has_begun: bool) -> str:
    top = fields(data)
    kind, items = plain(top.get("type")), top.get("output") or ()
    if kind in _DELTAS:
        return piece_of(top.get("delta"))
    if kind == "response.output_item.done" and not has_begun:  # some servers send no deltas
        items = [top.get("item")]
    thoughts = [item for item in map(fields, items) if item.get("type") == "reasoning"]
    return "".join(text_of(item.get("summary") or item.get("content")) or "" for item in thoughts)
