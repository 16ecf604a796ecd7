"""The Realtime API, for `schemas` and `dispatch`. Its members are those of `Dialect`.

A reply is a `response.done` event, and the results are items for `conversation.item.create`.
"""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from .._schema.patterns import move_refused_patterns
from .definitions import natural_definition
from .fragments import PREAMBLE, Prose, piece_of
from .mending import Calls, Ids, sendable_function
from .plain import fields_of, plain
from .reply import (
    BROKE_OFF,
    CallResult,
    Json,
    ModelReply,
    PartialCall,
    base64_in,
    text_in,
    write_parts,
)

if TYPE_CHECKING:
    from .._define.tool import Tool
    from .._records import Part

logger = logging.getLogger("toolschema")

TITLE = "Realtime API"
_OBJECT = "realtime.response"
_ONE_AT_A_TIME = "A Realtime connection has many replies. Dispatch each response.done event."


def definitions(tools: Sequence[Tool]) -> list[Json]:
    found = [{"type": "function", **natural_definition(tool, "parameters")} for tool in tools]
    for definition in found:
        move_refused_patterns(definition["parameters"])
    return found


def choice(tool: Tool) -> Json:
    return {"type": "function", "name": tool.name}


def recognise(data: Any) -> Json | None:
    top = fields_of(data)
    if top.get("type") == "response.done":
        top = fields_of(top.get("response"))
    elif top.get("object") != _OBJECT:
        return None
    kept = {key: plain(top.get(key)) for key in ("id", "status", "status_details", "usage")}
    return {**kept, "object": _OBJECT, "output": plain(top.get("output") or [])}


def read(body: Json, ids: Ids) -> ModelReply:
    # An interrupted call may look whole, but the user has spoken over it.
    truncated = body["status"] != "completed"
    if body["status"] == "failed":
        logger.warning("The Realtime response failed: %.500r", body["status_details"])
    items = []
    calls = Calls(ids)
    for item in map(fields_of, body["output"]):
        if item.get("type") != "function_call":
            items.append(dict(item))
            continue
        for call in calls.add(dict(item), item, item.get("call_id")):
            call.cut = truncated or item.get("status") in ("incomplete", "in_progress")
            call.in_history = {**sendable_function(call, item), "call_id": call.id}
            items.append(call.in_history)
    return ModelReply(
        body=body,
        messages=items,
        calls=calls.functions,
        foreign=[],
        ids=ids.given,
        text=_answer_text(body["output"]),
        refusal=None,
        truncated=truncated,
        write_results=write_results,
    )


def _answer_text(output: list[Any]) -> str | None:
    """Return what was written or spoken. A preamble counts only if there is nothing else."""
    answer = Prose()
    preamble = Prose()
    for item in map(fields_of, output):
        answer.note_item(item.get("type"))
        preamble.end_paragraph()
        prose = preamble if item.get("phase") == PREAMBLE else answer
        for part in map(fields_of, item.get("content") or ()):
            prose.add(part.get("text") or part.get("transcript"))
    return answer.text() or preamble.text()


def write_results(results: Sequence[CallResult]) -> list[Json]:
    """Return an item for each result. An output is only text, so files follow in a message."""
    items: list[Json] = []
    attachments: list[Json] = []
    for result in results:
        text, files = write_parts(result, _write_part)
        items.append({"type": "function_call_output", "call_id": result.id, "output": text})
        for part, content in files:
            attachments.append({"type": "input_text", "text": f"{part.name}, from {result.id}:"})
            attachments.append(content)
    if attachments:
        items.append({"type": "message", "role": "user", "content": attachments})
    return items


def _write_part(part: Part) -> Json | None:
    if part.media_type in ("image/png", "image/jpeg") and base64_in(part):
        return {"type": "input_image", "image_url": part.url}
    if text := text_in(part):
        return {"type": "input_text", "text": text}
    return None


def assembler_for(event: Any) -> RealtimeStream | None:
    data = fields_of(event)
    kind = str(data.get("type"))
    if kind in ("session.created", "session.updated"):  # reading on would never end
        raise TypeError(_ONE_AT_A_TIME)
    # The Responses API has events of the same types, but numbers them.
    is_realtime_event = "event_id" in data and "." in kind and "sequence_number" not in data
    if is_realtime_event or fields_of(data.get("response")).get("object") == _OBJECT:
        return RealtimeStream()
    return None


class RealtimeStream:
    """The events of one response. Only the last says whether its calls may run."""

    def __init__(self) -> None:
        self._done: Json | None = None
        self._calls: dict[Any, PartialCall] = {}
        self._preambles: set[Any] = set()
        self._prose = Prose()

    def add(self, event: Any) -> str | None:
        data = fields_of(event)
        if data.get("type") == "response.done":
            if self._done:
                raise TypeError(_ONE_AT_A_TIME)
            self._done = recognise(event)
        elif data.get("type") == "response.output_item.added":
            self._add_item(fields_of(data.get("item")))
        call = self._calls.get(data.get("item_id"))
        if call and data.get("type") == "response.function_call_arguments.delta":
            call.pieces.append(piece_of(data.get("delta")))
        is_text = str(data.get("type")).endswith(("text.delta", "audio_transcript.delta"))
        if is_text and data.get("item_id") not in self._preambles:
            return self._prose.add(data.get("delta"))
        return None

    def _add_item(self, item: Mapping[str, Any]) -> None:
        key = item.get("id")
        self._prose.note_item(item.get("type"))
        if item.get("type") == "function_call":
            self._calls[key] = PartialCall(key, item.get("call_id"), item.get("name"), [])
        elif item.get("phase") == PREAMBLE:
            self._preambles.add(key)

    def calls(self) -> list[PartialCall]:
        return list(self._calls.values())

    def absorb_error(self, error: Exception, source: Any) -> bool:
        return False

    def assemble(self) -> Json:
        return self._done or {"object": _OBJECT, "status": BROKE_OFF}
