"""A scripted reply as the Responses API sends it, and the events of its stream."""

from __future__ import annotations

from collections.abc import Iterator

from .._wire.reply import Json
from ._addressing import addressed
from ._script import CREATED, FAILURE, Reply, pieces

_UNFINISHED: dict[str, Json] = {
    "reasoning": {"encrypted_content": None},
    "message": {"content": []},
    "function_call": {"arguments": ""},
    "custom_tool_call": {"input": ""},
}
_USAGE = {
    "input_tokens": 10,
    "input_tokens_details": {"cached_tokens": 0, "cache_write_tokens": 0},
    "output_tokens": 5,
    "output_tokens_details": {"reasoning_tokens": 0},
    "total_tokens": 15,
}


def response(request: Json, reply: Reply, number: int) -> Json:
    output: list[Json] = []
    if reply.reasoning is not None:
        summary = [{"type": "summary_text", "text": reply.reasoning}]
        thought = {"summary": summary, "encrypted_content": f"sealed-{number}"}
        output.append({"type": "reasoning", "id": f"rs_{number}", **thought})
    if reply.commentary is not None:
        output.append(_message(f"msg_{number}_c", "commentary", _text(reply.commentary)))
    # Not "commentary": the SDK's `parse` skips that, and scripts have text beside calls.
    phase = None if reply.calls else "final_answer"
    if reply.refusal:
        refusal = {"type": "refusal", "refusal": reply.refusal}
        output.append(_message(f"msg_{number}", phase, refusal))
    elif reply.text is not None:
        output.append(_message(f"msg_{number}", phase, _text(reply.text)))
    output = [{**item, "status": "completed"} for item in output]
    for i, call in enumerate(addressed(request, reply, number)):
        item = {
            "type": "function_call",
            "id": f"fc_{number}_{i}",
            "arguments": call.arguments,
            "status": "completed",
        }
        if call.is_text:  # which has no status
            item = {"type": "custom_tool_call", "id": f"ctc_{number}_{i}", "input": call.arguments}
        item |= {"namespace": call.namespace} if call.namespace else {}
        output.append({**item, "call_id": call.id, "name": call.name})
    reason = {"length": "max_output_tokens", "content_filter": "content_filter"}.get(
        reply.finish_reason or ""
    )
    failure: Json = {}
    if reply.error or reply.finish_reason == "error":
        details = {"code": reply.error or "server_error", "message": FAILURE}
        failure = {"status": "failed", "error": details}
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": CREATED,
        "model": request.get("model"),
        "status": "incomplete" if reason else "completed",
        "incomplete_details": reason and {"reason": reason},
        "output": output,
        "tools": request.get("tools") or [],
        "tool_choice": request.get("tool_choice") or "auto",
        "parallel_tool_calls": request.get("parallel_tool_calls", True),
        "usage": _USAGE,
        **failure,
    }


def _message(item_id: str, phase: str | None, part: Json) -> Json:
    return {
        "type": "message",
        "id": item_id,
        "role": "assistant",
        "phase": phase,
        "content": [part],
    }


def _text(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}


def events(response: Json, reply: Reply) -> list[Json]:
    stream = [{"type": f"response.{kind}", **data} for kind, data in _events(response)]
    if reply.error:  # the service nests it, though the SDK's types have it flat
        stream[-1] = {"type": "error", "error": {"type": reply.error, **response["error"]}}
    return [{**event, "sequence_number": position} for position, event in enumerate(stream)]


def _events(response: Json) -> Iterator[tuple[str, Json]]:
    begun: Json = {"status": "in_progress", "output": [], "usage": None, "error": None}
    yield "created", {"response": {**response, **begun}}
    for index, item in enumerate(response["output"]):
        at = {"output_index": index, "item_id": item["id"]}
        empty = _UNFINISHED[item["type"]]
        yield "output_item.added", {**at, "item": {**item, **empty, "status": "in_progress"}}
        if "arguments" in item:
            for piece in pieces(item["arguments"]):
                yield "function_call_arguments.delta", {**at, "delta": piece}
            yield "function_call_arguments.done", {**at, "arguments": item["arguments"]}
        if "input" in item:
            for piece in pieces(item["input"]):
                yield "custom_tool_call_input.delta", {**at, "delta": piece}
            yield "custom_tool_call_input.done", {**at, "input": item["input"]}
        for part in item.get("content", ()):
            key = "refusal" if part["type"] == "refusal" else "text"
            inside = {**at, "content_index": 0, "logprobs": []}
            yield "content_part.added", {**inside, "part": {**part, key: ""}}
            for piece in pieces(part[key]):
                yield f"{part['type']}.delta", {**inside, "delta": piece}
            yield f"{part['type']}.done", {**inside, key: part[key]}
            yield "content_part.done", {**inside, "part": part}
        yield "output_item.done", {**at, "item": item}
    yield response["status"], {"response": response}
