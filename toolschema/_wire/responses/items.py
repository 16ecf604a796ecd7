"""Read a response's output, and write the items that answer it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ..failures import failure_of
from ..mending import Calls, Ids, is_blank, sendable_function, sendable_name
from ..parts import base64_in, is_image, text_in, written
from ..plain import fields, holds_calls, plain
from ..reply import BROKE_OFF, CallResult, Json, RawCall, Reply
from .prose import answer_text

if TYPE_CHECKING:
    from ..._records import Part

# The server runs these itself. Any other call with a `call_id` waits for the client.
HOSTED = (
    "web_search_call",
    "file_search_call",
    "code_interpreter_call",
    "image_generation_call",
    "mcp_call",
)
_UNFINISHED = ("incomplete", "in_progress")


def _is_item(data: Any) -> bool:
    item = fields(data)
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
    for item in map(fields, data):
        if _is_item(item):
            return True
        kind = item.get("type")
        if not isinstance(kind, str) or "." in kind or kind in ("message", "function_call_output"):
            break
    return False


def recognise(data: Any) -> Json | None:
    """Return a response, its `output` or one item as a plain response."""
    top = fields(data)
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
        raise failure_of(text, {}) if top["status"] in ("failed", "cancelled") else ValueError(text)
    keys = ("id", "status", "incomplete_details", "output", "usage")
    return {key: plain(top.get(key)) for key in keys}


def read(body: Json, ids: Ids) -> Reply:
    items: list[Json] = []
    calls = Calls(ids)
    texts: list[tuple[RawCall, Json]] = []
    for item in body["output"]:
        if not isinstance(item, dict):
            continue
        kept = {key: value for key, value in item.items() if key != "created_by"}  # output only
        if item.get("type") == "custom_tool_call":
            if free := calls.add_text(item, item, item.get("call_id")):
                free.cut = item.get("status") in _UNFINISHED
                if free.cut:
                    del kept["status"]
                items.append({**kept, "name": sendable_name(free.name), "input": free.arguments})
                free.in_history = items[-1]
                texts.append((free, items[-1]))
        elif item.get("type") != "function_call":
            items.append(kept)
        elif is_blank(item) and not item.get("call_id"):
            ids.take(None)  # a stored reply lists an id for every call
        else:
            for call in calls.add(item, item, item.get("call_id")):
                call.cut = item.get("status") in _UNFINISHED
                items.append({**sendable_function(call, kept), "call_id": call.id})
                call.in_history = items[-1]
                kept.pop("id", None)  # only one of a batch can stand for the server's item
    for call, item in texts:  # last, because a stored reply may list ids for its functions alone
        call.id = item["call_id"] = ids.take(call.server_id)
    while items and items[-1].get("type") == "reasoning":
        items.pop()  # the API refuses reasoning that leads to nothing

    if body["status"] == "incomplete":
        filtered = fields(body["incomplete_details"]).get("reason") == "content_filter"
        for call in calls.with_text if filtered else calls.with_text[-1:]:
            call.cut = True
    elif body["status"] == BROKE_OFF and texts and texts[-1][1] is items[-1]:
        # Even a cut item is closed, and only the missing last event would have said so.
        texts[-1][0].cut |= items[-1].get("status") != "completed"
    messages = [item for item in items if item.get("type") == "message"]
    contents = [message.get("content") for message in messages]
    parts = [fields(part) for content in contents if isinstance(content, list) for part in content]
    text = answer_text(items)
    refusal = "".join(str(part.get("refusal") or "") for part in parts) or None
    truncated = (
        body["status"] in ("incomplete", BROKE_OFF)
        or any(message.get("status") == "incomplete" for message in messages)
        or any(call.cut for call in calls.with_text)
    )
    foreign = list(waiting_items(item for item in items if item.get("type") != "function_call"))
    return Reply(
        body,
        items,
        calls.found,
        foreign,
        ids.given,
        text,
        refusal,
        truncated,
        write_results,
        calls.with_text,
    )


def waiting_items(items: Iterable[Any]) -> dict[str, Mapping[str, Any]]:
    """Return the calls and approval requests that no later item answers, by id."""
    waiting = {}
    for item in map(fields, items):
        kind = str(item.get("type"))
        key = str(item.get("approval_request_id") or item.get("call_id") or item.get("id"))
        is_call = kind.endswith("_call") and item.get("call_id") and kind not in HOSTED
        if (is_call and item.get("execution") != "server") or kind.endswith("_approval_request"):
            waiting[key] = item
        else:
            waiting.pop(key, None)
    return waiting


def write_results(answers: Sequence[CallResult]) -> list[Json]:
    return [_output(answer) for answer in answers]


def _output(answer: CallResult) -> Json:
    kind = "custom_tool_call_output" if answer.call.is_text else "function_call_output"
    text, forms = written(answer, _content)
    item: Json = {"type": kind, "call_id": answer.id, "output": text}
    if forms:
        item["output"] = [{"type": "input_text", "text": text}, *(form for _, form in forms)]
    if "caller" in answer.call.source:
        item["caller"] = answer.call.source["caller"]
    return item


def _content(part: Part) -> Json | None:
    if is_image(part):
        return {"type": "input_image", "image_url": part.url}
    if part.media_type.startswith(("image/", "audio/", "video/")):
        return {"type": "input_text", "text": text} if (text := text_in(part)) else None  # SVG
    if not base64_in(part):
        return {"type": "input_file", "file_url": part.url}
    if part.media_type.endswith(("/octet-stream", "zip", "/x-tar")):
        return None
    return {"type": "input_file", "filename": part.name, "file_data": part.url}
