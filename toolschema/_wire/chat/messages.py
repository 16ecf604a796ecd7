"""What a Chat Completions request carries."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..definitions import (
    answer_format,
    check_tool_count,
    function_definition,
    name_and_description,
    request_body,
    with_namespace_note,
)
from ..mending import (
    Calls,
    Ids,
    is_blank,
    is_whole,
    mend_arguments,
    sendable_function,
    sendable_name,
)
from ..plain import fields_of, holds_calls, plain, text_of
from ..reply import (
    BROKE_OFF,
    PDF,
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
    from ..._records import Call, Part

MAX_ID = 40
"""The longest call id that OpenAI takes. Other servers issue longer ones, and want them back."""


def definition(function: Json) -> Json:
    return {"type": "function", "function": function}


def definitions(tools: Sequence[Tool]) -> list[Json]:
    return check_tool_count([_offered(tool) for tool in tools])


def _offered(tool: Tool) -> Json:
    if (text := tool.free_text) is None:
        return definition(with_namespace_note(tool, function_definition(tool)))
    custom = with_namespace_note(
        tool, name_and_description(tool, text.description and f"Input: {text.description}")
    )
    if text.syntax:
        grammar = {"syntax": text.syntax, "definition": text.grammar}
        custom["format"] = {"type": "grammar", "grammar": grammar}
    return {"type": "custom", "custom": custom}


def choice(tool: Tool) -> Json:
    return forcing("custom" if tool.free_text else "function", tool.name)


def forcing(kind: str, name: str) -> Json:
    return {"type": kind, kind: {"name": name}}


def request(client: Any, request: Request) -> partial[Any]:
    options = {"stream_options": {"include_usage": True}, **request.options}
    body = request_body(request._replace(options=options), definitions(request.tools), forcing)
    if shape := answer_format(request):
        body["response_format"] = {"type": "json_schema", "json_schema": shape}
    system = [{"role": "system", "content": request.instructions}] if request.instructions else []
    return partial(client.chat.completions.create, messages=system + request.history, **body)


def call_ids(history: Sequence[Any]) -> set[str]:
    found = (fields_of(message).get("tool_call_id") for message in history)
    return {call_id for call_id in found if isinstance(call_id, str)}


def unanswered(history: Sequence[Any]) -> list[str]:
    waiting: list[str] = []
    for message in map(fields_of, history):
        if message.get("role") == "tool":
            waiting = [other for other in waiting if other != str(message.get("tool_call_id"))]
        elif isinstance(calls := message.get("tool_calls"), (list, tuple)):
            waiting += [str(fields_of(call).get("id")) for call in calls]
    return waiting


# Read a Chat Completions reply, and write the messages that answer it.

CUT_SHORT = (
    "content_filter",
    "length",
    "max_tokens",
    "model_length",
    "error",
    "abort",
    "insufficient_system_resource",
    BROKE_OFF,
)
"""The finish reasons of a reply that is not whole, the gravest first."""

UNFINISHED = "toolschema_unfinished"
"""The key with which an assembler marks a free-text call that may lack its end."""


def recognise(data: Any) -> Json | None:
    """Return a completion, a choice or a message as a plain completion with one choice."""
    top = fields_of(data)
    choices = top.get("choices")
    if isinstance(choices, (list, tuple)) and choices:
        first = chosen(choices)
    elif "message" in top:
        first, top = top, {}
    elif top.get("role", "assistant") == "assistant" and top.get("type") is None:
        is_message = "role" in top or "tool_calls" in top or "function_call" in top
        first, top = {"message": data if is_message else None}, {}
    else:
        return None
    message = plain(first.get("message"))
    if not isinstance(message, dict) or holds_calls(message.get("content")):
        return None
    only = {"message": message, "finish_reason": plain(first.get("finish_reason"))}
    return {"id": top.get("id"), "choices": [only], "usage": plain(top.get("usage"))}


def chosen(choices: Sequence[Any]) -> Mapping[str, Any]:
    """Return the first choice, with the calls that some servers put in choices of their own.

    Choices are otherwise alternatives, of which only one may run.
    """
    first = fields_of(choices[0])
    finish = first.get("finish_reason")
    if len(choices) == 1 or _entries(first) or finish not in ("tool_calls", BROKE_OFF, None):
        return first
    if not (others := [choice for choice in map(fields_of, choices[1:]) if _entries(choice)]):
        return first
    message: Json = {}
    for choice in (*reversed(others), first):
        message |= {
            key: value for key, value in plain(fields_of(choice.get("message"))).items() if value
        }
    message["tool_calls"] = [entry for choice in others for entry in _entries(choice)]
    finishes = [choice.get("finish_reason") for choice in others]
    return {
        "message": message,
        "finish_reason": next((f for f in CUT_SHORT if f in finishes), finishes[-1]),
    }


def _entries(choice: Mapping[str, Any]) -> list[Any]:
    sent = fields_of(choice.get("message")).get("tool_calls")
    return [sent] if isinstance(sent, dict) else sent if isinstance(sent, list) else []


def lone_call(call: Call, is_text: bool) -> Json:
    """Return a reply that holds just this call."""
    name = f"{call.namespace}.{call.name}" if call.namespace else call.name
    entry = {"id": call.id, "function": {"name": name, "arguments": call.raw}}
    if is_text:
        entry = {"id": call.id, "type": "custom", "custom": {"name": name, "input": call.raw}}
    return {"role": "assistant", "tool_calls": [entry]}


def read(body: Json, ids: Ids) -> ModelReply:
    first = body["choices"][0]
    finish, message = first["finish_reason"], {**first["message"], "role": "assistant"}
    message.pop("tool_calls", None)
    legacy, calls = message.pop("function_call", None), Calls(ids)
    entries, foreign, unsure = [], [], []
    for entry in _entries(first):
        if not entry or not isinstance(entry, dict):
            continue
        kept = {key: value for key, value in entry.items() if key not in ("index", UNFINISHED)}
        function = fields_of(entry.get("function"))
        if is_other_kind(entry) and (custom := fields_of(entry.get("custom"))):
            call_id = ids.take(entry.get("id"))
            if free := calls.add_text(entry, custom, entry.get("id")):
                # Unlike JSON, text does not show whether it is whole.
                free.id, free.cut = call_id, finish == BROKE_OFF or UNFINISHED in entry
                unsure += [free] if finish in CUT_SHORT and not free.arguments else []
                foreign.append(call_id)
                sent: Json = {**custom, "name": sendable_name(free.name), "input": free.arguments}
                entries.append({**kept, "id": call_id, "type": "custom", "custom": sent})
                free.in_history = sent
        elif is_other_kind(entry):
            foreign.append(ids.take(entry.get("id")))
            entries.append({**kept, "id": foreign[-1]})
        elif is_blank(function) and not (entry.get("id") and finish == "tool_calls"):
            ids.take(None)  # a stored reply lists an id for every entry
        else:
            for call in calls.add(entry, function, entry.get("id")):
                call.in_history = sendable_function(call, function)
                sent = {"type": "function", "function": call.in_history}
                entries.append({**kept, "id": call.id, **sent})
                unsure += [call] if _may_be_cut(function, finish) else []
    found, every = calls.found, calls.with_text
    if entries:
        message["tool_calls"] = entries
    elif isinstance(legacy, dict) and not is_blank(legacy):
        found = calls.add(legacy, legacy, None)
        if len(found) > 1:  # this form has no place for several calls
            found = [RawCall(found[0].id, legacy["name"], "{}", legacy, None)]
        found[0].kind, every = "legacy", found
        message["function_call"] = found[0].in_history = sendable_function(found[0], legacy)
        unsure = found if _may_be_cut(legacy, finish) else []

    if finish in CUT_SHORT and finish != BROKE_OFF:
        unsure += every if finish == "content_filter" else every[-1:]
    for call in unsure:
        call.cut = True
    _tidy(message)
    text, refusal = text_of(message.get("content")), message.get("refusal")
    truncated = finish in CUT_SHORT
    return ModelReply(
        body, [message], found, foreign, ids.given, text, refusal, truncated, write_results, every
    )


def _may_be_cut(function: Mapping[str, Any], finish: Any) -> bool:
    """Calls may be streamed side by side, so it is not only the last that an early end can cut."""
    if finish == BROKE_OFF:
        return not is_whole(mend_arguments(function.get("arguments")))
    return finish in CUT_SHORT and function.get("arguments") in (None, "")


def is_other_kind(entry: Mapping[str, Any]) -> bool:
    """Whether this is a call to something other than a function, such as a custom tool."""
    return not entry.get("function") and (
        "custom" in entry or (entry.get("type") or "function") != "function"
    )


def _tidy(message: Json) -> None:
    """Settle the empty values on which streamed and whole replies differ."""
    for key in ("content", "refusal", "annotations"):
        if key in message and not message[key]:
            del message[key]
    if "tool_calls" not in message and "function_call" not in message:
        message.setdefault("content", "")
    if isinstance(audio := message.get("audio"), dict) and "id" in audio:
        message["audio"] = {"id": audio["id"]}


def write_results(answers: Sequence[CallResult]) -> list[Json]:
    messages: list[Json] = []
    # A result can hold only text, and nothing may stand between results, so files come after.
    attached: list[Json] = []
    for answer in answers:
        call, call_id, (text, forms) = answer.call, answer.id, written(answer, _content)
        if call.kind == "legacy":
            messages.append({"role": "function", "name": sendable_name(call.name), "content": text})
        else:
            messages.append({"role": "tool", "tool_call_id": call_id, "content": text})
        for part, form in forms:
            attached += [{"type": "text", "text": f"{part.name}, from {call_id}:"}, form]
    return [*messages, {"role": "user", "content": attached}] if attached else messages


def _content(part: Part) -> Json | None:
    if is_image(part):
        return {"type": "image_url", "image_url": {"url": part.url}}
    if part.media_type == PDF and base64_in(part):
        return {"type": "file", "file": {"filename": part.name, "file_data": part.url}}
    return {"type": "text", "text": text} if (text := text_in(part)) else None


# What the model said and thought, apart from its calls.

# No standard names it, and some servers send the same words under two of these.
_REASONING = ("reasoning_content", "reasoning", "reasoning_details", "thinking_blocks")


def final_text(reply: ModelReply) -> str:
    return reply.text or ""


def reasoning_in(data: Any, has_begun: bool) -> str:
    for choice in map(fields_of, fields_of(data).get("choices") or ()):
        if not choice.get("index"):
            message = fields_of(choice.get("delta") or choice.get("message"))
            content = message.get("content")
            parts = content if isinstance(content, list) else []
            places = [*map(message.get, _REASONING), [fields_of(p).get("thinking") for p in parts]]
            return next(filter(None, map(_words, places)), "")
    return ""


def _words(value: Any) -> str:
    if isinstance(value, list):
        return "".join(map(_words, value))
    if block := fields_of(value):
        return _words(block.get("text") or block.get("thinking") or block.get("summary"))
    return value if isinstance(value, str) else ""
