"""Read a response's output, and write the items that answer it.

    {"type": "function_call", "id": "fc_1", "call_id": "call_1", "name": ..., "arguments": ...}
    {"type": "function_call_output", "call_id": "call_1", "output": "3"}

Free text comes as a `custom_tool_call` with an `input`. Messages and reasoning are items too.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..failures import failure_of
from ..fragments import PREAMBLE, Prose, piece_of
from ..mending import Calls, Ids, is_blank, sendable_function, sendable_name
from ..plain import fields_of, holds_calls, list_or_empty, plain, text_of
from ..reply import (
    BROKE_OFF,
    CallResult,
    Json,
    ModelReply,
    RawCall,
    base64_in,
    is_image,
    text_in,
    write_parts,
)

if TYPE_CHECKING:
    from ..._records import Part

MAX_ID = 64
"""The longest call id that OpenAI takes."""


# The server runs these itself. Any other call with a `call_id` waits for the client.
HOSTED = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)
_UNFINISHED = ("incomplete", "in_progress")
_REASONING_DELTAS = ("response.reasoning_text.delta", "response.reasoning_summary_text.delta")


def recognise(data: Any) -> Json | None:
    """Return a response, its `output` or one item as a plain response."""
    top = fields_of(data)
    if _is_item(data):
        top = {"output": [data]}
    elif _is_output(data):
        top = {"output": data}
    if not isinstance(top.get("output"), (list, tuple)):
        return None
    if top.get("status") in ("failed", "cancelled", "queued", "in_progress"):
        text = (
            f"The response's status is {top['status']!r}, so it holds nothing to run. "
            "Dispatch it once it has completed, or ask again."
        )
        if top["status"] in ("failed", "cancelled"):
            raise failure_of(text, {})
        raise ValueError(text)
    keys = ("id", "status", "incomplete_details", "output", "usage")
    return {key: plain(top.get(key)) for key in keys}


def _is_item(data: Any) -> bool:
    """Whether this is one output item. A stream's event has a dot in its type."""
    item = fields_of(data)
    kind = item.get("type")
    if not isinstance(kind, str) or "." in kind:
        return False
    if kind == "message":  # one with a usage of its own is a whole reply, in some other format
        is_own = "usage" not in item and not holds_calls(item.get("content"))
        return is_own and item.get("role") in ("assistant", None)
    return kind in ("reasoning", "compaction") or kind.endswith(("_call", "_tools", "_request"))


def _is_output(data: Any) -> bool:
    """Whether this is a list of output items, of kinds old or new, and not a history."""
    if not isinstance(data, (list, tuple)):
        return False
    for item in map(fields_of, data):
        if _is_item(item):
            return True
        kind = item.get("type")
        if not isinstance(kind, str) or "." in kind or kind in ("message", "function_call_output"):
            break
    return False


def read(body: Json, ids: Ids) -> ModelReply:
    """Find a response's calls, and keep those of its items that the API takes back."""
    calls = Calls(ids)
    items: list[Json] = []
    for item in body["output"]:
        if isinstance(item, dict):
            items += _read_item(item, calls, ids)
    # Free-text calls get their ids last, as a stored reply may list ids for its functions alone.
    for call in calls.all_calls:
        if call.is_text:
            call.id = call.in_history["call_id"] = ids.take(call.server_id)
    while items and items[-1].get("type") == "reasoning":
        items.pop()  # the API refuses reasoning that leads to nothing
    _mark_cut_calls(calls.all_calls, body, items)

    messages = [item for item in items if item.get("type") == "message"]
    truncated = (
        body["status"] in ("incomplete", BROKE_OFF)
        or any(message.get("status") == "incomplete" for message in messages)
        or any(call.cut for call in calls.all_calls)
    )
    not_functions = [item for item in items if item.get("type") != "function_call"]
    return ModelReply(
        body=body,
        messages=items,
        calls=calls.functions,
        foreign=list(find_waiting_items(not_functions)),
        ids=ids.given,
        text=_answer_text(items),
        refusal=_refusal_in(messages),
        truncated=truncated,
        write_results=write_results,
        all_calls=calls.all_calls,
    )


def _read_item(item: Json, calls: Calls, ids: Ids) -> list[Json]:
    """Add an item's calls to `calls`, and return the items that stand for it in the history."""
    kept = {key: value for key, value in item.items() if key != "created_by"}  # output only
    is_unfinished = item.get("status") in _UNFINISHED
    if item.get("type") == "custom_tool_call":
        call = calls.add_text(item, item, item.get("call_id"))
        if call is None:
            return []
        if is_unfinished:
            call.cut = True
            del kept["status"]
        call.in_history = {**kept, "name": sendable_name(call.name), "input": call.arguments}
        return [call.in_history]
    if item.get("type") != "function_call":
        return [kept]
    if is_blank(item) and not item.get("call_id"):
        ids.skip()
        return []

    items = []
    for call in calls.add(item, item, item.get("call_id")):
        call.cut = is_unfinished
        call.in_history = {**sendable_function(call, kept), "call_id": call.id}
        items.append(call.in_history)
        kept.pop("id", None)  # only one of a batch can stand for the server's item
    return items


def _mark_cut_calls(calls: list[RawCall], body: Json, items: list[Json]) -> None:
    """Mark the calls that the response's status puts in doubt, whatever their own says."""
    if not calls:
        return
    last = calls[-1]
    if body["status"] == "incomplete":
        last.cut = True
        if fields_of(body["incomplete_details"]).get("reason") == "content_filter":
            for call in calls:
                call.cut = True
    elif body["status"] == BROKE_OFF and last.is_text and last.in_history is items[-1]:
        # Even a cut item is closed, and only the missing last event would have said so.
        last.cut = last.in_history.get("status") != "completed"


def _refusal_in(messages: list[Json]) -> str | None:
    refusal = ""
    for message in messages:
        for part in list_or_empty(message.get("content")):
            refusal += str(fields_of(part).get("refusal") or "")
    return refusal or None


def find_waiting_items(items: Iterable[Any]) -> dict[str, Mapping[str, Any]]:
    """Return the calls and approval requests that no later item answers, by id."""
    waiting = {}
    for item in map(fields_of, items):
        kind = str(item.get("type"))
        key = str(item.get("approval_request_id") or item.get("call_id") or item.get("id"))
        is_call = kind.endswith("_call") and item.get("call_id") and kind not in HOSTED
        if (is_call and item.get("execution") != "server") or kind.endswith("_approval_request"):
            waiting[key] = item
        else:
            waiting.pop(key, None)
    return waiting


def _answer_text(items: list[Json]) -> str | None:
    """Return what the messages say. A preamble counts only in a reply that says nothing else."""
    answer = Prose()
    preamble = Prose()
    for item in items:
        if item.get("type") != "message":
            answer.note_item(item.get("type"))
        elif item.get("phase") == PREAMBLE:
            preamble.add(text_of(item.get("content")))
            preamble.end_paragraph()
        else:
            answer.add(text_of(item.get("content")))
    return answer.text() or preamble.text()


def final_text(reply: ModelReply) -> str:
    messages = [item for item in reply.messages if item.get("type") == "message"]
    if not messages:
        return ""
    answers = [item for item in messages if item.get("phase") != PREAMBLE] or messages
    return text_of(answers[-1].get("content")) or ""


def reasoning_in(data: Any, has_begun: bool) -> str:
    top = fields_of(data)
    kind = plain(top.get("type"))  # LiteLLM's is an enum
    if kind in _REASONING_DELTAS:
        return piece_of(top.get("delta"))
    items = top.get("output") or ()
    if kind == "response.output_item.done" and not has_begun:  # some servers send no deltas
        items = [top.get("item")]
    reasoning = ""
    for item in map(fields_of, items):
        if item.get("type") == "reasoning":
            reasoning += text_of(item.get("summary") or item.get("content")) or ""
    return reasoning


# Writing


def write_results(results: Sequence[CallResult]) -> list[Json]:
    return [_write_result(result) for result in results]


def _write_result(result: CallResult) -> Json:
    kind = "custom_tool_call_output" if result.call.is_text else "function_call_output"
    text, files = write_parts(result, _write_part)
    item: Json = {"type": kind, "call_id": result.id, "output": text}
    if files:
        item["output"] = [{"type": "input_text", "text": text}]
        item["output"] += [content for _, content in files]
    if "caller" in result.call.source:
        item["caller"] = result.call.source["caller"]
    return item


def _write_part(part: Part) -> Json | None:
    if is_image(part):
        return {"type": "input_image", "image_url": part.url}
    if part.media_type.startswith(("image/", "audio/", "video/")):
        text = text_in(part)  # as of an SVG
        return {"type": "input_text", "text": text} if text else None
    if not base64_in(part):
        return {"type": "input_file", "file_url": part.url}
    if part.media_type.endswith(("/octet-stream", "zip", "/x-tar")):
        return None
    return {"type": "input_file", "filename": part.name, "file_data": part.url}
