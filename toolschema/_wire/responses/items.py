"""What a Responses request carries."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..definitions import (
    answer_format,
    check_tool_count,
    function_definition,
    name_and_description,
    request_body,
)
from ..failures import failure_of
from ..fragments import PREAMBLE, Prose, piece_of
from ..mending import Calls, Ids, is_blank, sendable_function, sendable_name
from ..plain import fields_of, holds_calls, plain, text_of
from ..reply import (
    BROKE_OFF,
    CallResult,
    Json,
    ModelReply,
    RawCall,
    Request,
    base64_in,
    is_image,
    text_in,
    written,
)

if TYPE_CHECKING:
    from ..._define.tool import Tool
    from ..._records import Part

MAX_ID = 64


def definitions(tools: Sequence[Tool]) -> list[Json]:
    found: list[Json] = []
    members: dict[str, list[Json]] = {}
    for tool in tools:
        if (group := tool.group) is None:
            found.append(_offered(tool))
            continue
        if group.name not in members:
            head = {"type": "namespace", "name": group.name, "description": group.description}
            found.append({**head, "tools": members.setdefault(group.name, [])})
        deferral = {"defer_loading": True} if group.defer else {}
        members[group.name].append({**_offered(tool), "name": tool.name_in_group, **deferral})
    if any(tool.group and tool.group.defer for tool in tools):
        found.append({"type": "tool_search"})
    return check_tool_count(found)


def _offered(tool: Tool) -> Json:
    if (text := tool.free_text) is None:
        function = function_definition(tool)
        function.setdefault("strict", False)  # left out, it would make optional properties required
        return {"type": "function", **function}
    custom = {
        "type": "custom",
        **name_and_description(tool, text.description and f"Input: {text.description}"),
    }
    if text.syntax:
        custom["format"] = {"type": "grammar", "syntax": text.syntax, "definition": text.grammar}
    return custom


def choice(tool: Tool) -> Json:
    return forcing("custom" if tool.free_text else "function", tool.name)


def forcing(kind: str, name: str) -> Json:
    return {"type": kind, "name": name}


def request(client: Any, request: Request) -> partial[Any]:
    tools = definitions(request.tools)
    if any(
        fields_of(own).get("type") == "tool_search" for own in request.options.get("tools") or ()
    ):
        tools = [offered for offered in tools if offered["type"] != "tool_search"]
    body = request_body(request, tools, forcing)
    if request.instructions:
        body["instructions"] = request.instructions
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = {**body.get("reasoning", {}), "effort": effort}
    if shape := answer_format(request):
        body["text"] = {**(body.get("text") or {}), "format": {"type": "json_schema", **shape}}
    return partial(client.responses.create, input=request.history, **body)


def call_ids(history: Sequence[Any]) -> set[str]:
    found = (fields_of(item).get("call_id") for item in history)
    return {call_id for call_id in found if isinstance(call_id, str)}


def unanswered(history: Sequence[Any]) -> list[str]:
    waiting = waiting_items(history).items()
    # An async call may be answered in any later request.
    return [key for key, item in waiting if not (item.get("async") or item.get("async_"))]


# Read a response's output, and write the items that answer it.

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
        raise failure_of(text, {}) if top["status"] in ("failed", "cancelled") else ValueError(text)
    keys = ("id", "status", "incomplete_details", "output", "usage")
    return {key: plain(top.get(key)) for key in keys}


def read(body: Json, ids: Ids) -> ModelReply:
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
        filtered = fields_of(body["incomplete_details"]).get("reason") == "content_filter"
        for call in calls.with_text if filtered else calls.with_text[-1:]:
            call.cut = True
    elif body["status"] == BROKE_OFF and texts and texts[-1][1] is items[-1]:
        # Even a cut item is closed, and only the missing last event would have said so.
        texts[-1][0].cut |= items[-1].get("status") != "completed"
    messages = [item for item in items if item.get("type") == "message"]
    contents = [message.get("content") for message in messages]
    parts = [
        fields_of(part) for content in contents if isinstance(content, list) for part in content
    ]
    text = answer_text(items)
    refusal = "".join(str(part.get("refusal") or "") for part in parts) or None
    truncated = (
        body["status"] in ("incomplete", BROKE_OFF)
        or any(message.get("status") == "incomplete" for message in messages)
        or any(call.cut for call in calls.with_text)
    )
    foreign = list(waiting_items(item for item in items if item.get("type") != "function_call"))
    return ModelReply(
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
    for item in map(fields_of, items):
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


# What the model said and thought, apart from its calls.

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


def final_text(reply: ModelReply) -> str:
    messages = [item for item in reply.messages if item.get("type") == "message"]
    answers = [item for item in messages if item.get("phase") != PREAMBLE] or messages
    return (text_of(answers[-1].get("content")) or "") if answers else ""


def reasoning_in(data: Any, has_begun: bool) -> str:
    top = fields_of(data)
    kind, items = plain(top.get("type")), top.get("output") or ()
    if kind in _DELTAS:
        return piece_of(top.get("delta"))
    if kind == "response.output_item.done" and not has_begun:  # some servers send no deltas
        items = [top.get("item")]
    thoughts = [item for item in map(fields_of, items) if item.get("type") == "reasoning"]
    return "".join(text_of(item.get("summary") or item.get("content")) or "" for item in thoughts)
