"""Translate a whole response into a chat completion: its items become one message."""

from __future__ import annotations

import time
from typing import Any

from ..failures import failure_of
from ..fragments import PREAMBLE, piece_of
from ..mending import Calls, Ids, is_blank
from ..reply import Json

CALL_TYPES = ("function_call", "custom_tool_call")
_COUNTS = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}


def completion_of(response: Json, request: Json) -> Json:
    """Convert the response to a Responses `request`."""
    check_status(response)
    message = message_of(response)
    finish = finish_reason_of(response, request, has_calls="tool_calls" in message)
    choice = {"index": 0, "message": message, "finish_reason": finish, "logprobs": None}
    logprobs = []
    for part in _answer_parts(response):
        logprobs += part.get("logprobs", ())
    if logprobs:
        choice["logprobs"] = {"content": logprobs, "refusal": None}
    completion = {**head_of(response, request), "object": "chat.completion", "choices": [choice]}
    if verdicts := response.get("moderation"):
        completion["moderation"] = {
            side: _convert_moderation(each) for side, each in verdicts.items()
        }
    return {**completion, "usage": usage_of(response)}


def check_status(response: Json) -> None:
    status = response.get("status") or "completed"
    if response.get("error") or status not in ("completed", "incomplete"):
        raise exception_for(response.get("error"), f"The response's status is {status!r}.")


def exception_for(error: Any, default_text: str) -> Exception:
    """Return the exception for a failure inside a reply whose HTTP status was 200."""
    details = error if isinstance(error, dict) else {"message": error and str(error)}
    text = str(details.get("message") or default_text)
    return failure_of(text, {**details, "message": text})


def head_of(response: Json, request: Json) -> Json:
    """Return the fields that a completion and each of its chunks begin with."""
    head = {
        "id": response.get("id", ""),
        "created": int(response.get("created_at") or time.time()),
        "model": response.get("model") or request.get("model"),
    }
    return head | tier_of(response)


def tier_of(response: Json) -> Json:
    return {"service_tier": response["service_tier"]} if "service_tier" in response else {}


def message_of(response: Json) -> Json:
    text = ""
    refusal = ""
    citations = []
    for part in _answer_parts(response):
        for mark in part.get("annotations", ()):
            if mark["type"] == "url_citation":
                citations.append(_convert_citation(mark, offset=len(text)))
        text += part.get("text", "")
        refusal += part.get("refusal", "")
    gathered = Calls(Ids())
    calls = []
    for item in response.get("output", ()):
        if item["type"] in CALL_TYPES:
            calls += calls_of(item, gathered)

    message: Json = {"role": "assistant", "content": text}
    if not text and (calls or refusal):
        message["content"] = None
    if refusal:
        message["refusal"] = refusal
    if citations:
        message["annotations"] = citations
    if calls:
        message["tool_calls"] = calls
    return message


def calls_of(item: Json, gathered: Calls) -> list[Json]:
    """Return the calls behind an item, as `dispatch` reads them. Broken arguments stay so."""
    call_id = item.get("call_id") or item.get("id")
    if item["type"] != "function_call":
        custom = {"name": item.get("name"), "input": piece_of(item.get("input"))}
        return [{"id": call_id, "type": "custom", "custom": custom}]
    if is_blank(item):
        return []
    is_cut = item.get("status") == "incomplete"
    entries = []
    for call in gathered.add(item, item, call_id):
        # Arguments that never came must not read as a call on the defaults.
        arguments = "" if is_cut and call.arguments == "{}" else call.arguments
        function = {"name": call.name, "arguments": arguments}
        entries.append({"id": call.id, "type": "function", "function": function})
    return entries


def finish_reason_of(response: Json, request: Json, has_calls: bool) -> str:
    if response.get("status") == "incomplete":
        reason = response.get("incomplete_details", {}).get("reason")
        return "content_filter" if reason == "content_filter" else "length"
    cap = request.get("max_output_tokens")
    if cap and response.get("usage", {}).get("output_tokens") == cap:
        return "length"  # llama.cpp says that a cut reply is completed
    choice = request.get("tool_choice")
    is_forced = isinstance(choice, dict) and "name" in choice  # which Chat ends with "stop"
    return "tool_calls" if has_calls and not is_forced else "stop"


def usage_of(response: Json) -> Json | None:
    if not (usage := response.get("usage")):
        return None
    counts = {"total_tokens": usage.get("total_tokens")}
    for responses_key, chat_key in _COUNTS.items():
        counts[chat_key] = usage.get(responses_key)
        if details := usage.get(f"{responses_key}_details"):
            counts[f"{chat_key}_details"] = details
    return counts


def phase_of(response: Json) -> str | None:
    """Return the phase of the text that `message_of` gives."""
    messages = _answer_messages(response)
    return messages[-1].get("phase") if messages else None


def _answer_messages(response: Json) -> list[Json]:
    """Return the messages of the answer. Commentary counts only if nothing else is said."""
    messages = [item for item in response.get("output", ()) if item["type"] == "message"]
    answers = [item for item in messages if item.get("phase") != PREAMBLE]
    for answer in answers:
        if any(part.get("text") or part.get("refusal") for part in answer.get("content", ())):
            return answers
    return messages


def _answer_parts(response: Json) -> list[Json]:
    parts = []
    for message in _answer_messages(response):
        parts += message.get("content", ())
    return parts


def _convert_citation(mark: Json, offset: int) -> Json:
    span = {key: mark[key] + offset for key in ("start_index", "end_index")}
    cited = {**span, "title": mark.get("title"), "url": mark.get("url")}
    return {"type": "url_citation", "url_citation": cited}


def _convert_moderation(verdict: Json) -> Any:
    if verdict.get("type") != "moderation_result":
        return verdict
    return {"type": "moderation_results", "model": verdict.get("model"), "results": [verdict]}
