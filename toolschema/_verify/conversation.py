"""What a request tells the model, in one form for every API and dialect.

    {"role": "assistant", "function_call": {"name": "add", "arguments": '{"a": 1}'}},
    {"role": "function", "name": "add", "content": "2"}

is `Call("add", '{"a": 1}', result="2")`, and so is the same exchange with `tool_calls`, or as
Responses items. These records are also the format of `--save`: see `saved.py` before changing one.
"""

from __future__ import annotations

import json
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import groupby
from typing import Any, Literal

from .._records import UNKNOWN_OUTCOME
from .._wire.reply import Json
from ..testing._checks import answer_format
from ..testing._script import tools_of

PREAMBLE = "Let me look into that."
"""What the stand-in says beside a call."""
NULL = "<null>"
"""A result whose content is null, as the legacy API allowed."""


@dataclass(frozen=True)
class Message:
    role: str
    text: str
    name: str = ""


@dataclass(frozen=True)
class Call:
    """A call in a history, together with its result."""

    name: str
    arguments: str | None
    """None if the history holds only the result."""
    result: str | None = None
    id: str = ""
    preamble: str = ""
    result_name: str = ""
    """The name on a legacy result, if it is not the call's. It may be another call's result."""

    @property
    def is_answered(self) -> bool:
        return self.result not in (None, UNKNOWN_OUTCOME)


Turn = Message | Call


@dataclass(frozen=True)
class Tool:
    name: str
    kind: str
    """"function", "custom" for free text, or the type of a tool that the API runs itself."""
    description: str = ""
    parameters: Json | None = None
    strict: bool = False


@dataclass(frozen=True)
class Conversation:
    api: Literal["chat", "responses"]
    history: list[Turn]
    tools: list[Tool]
    choice: str
    """"auto", "none", "required", or "forced" if one tool is named."""
    chosen: list[str]
    """The tools to which the choice is limited, if it is."""
    parallel: bool
    answer_format: Json


def read_chat(body: Json) -> Conversation:
    turns: list[Turn] = []
    for message in body["messages"]:
        turns += _chat_turns(message)
    legacy = [{"type": "function", "function": each} for each in body.get("functions") or ()]
    tools = _tools(body.get("tools") or legacy, strict_by_default=False)
    choice, chosen = _choice(body.get("tool_choice") or body.get("function_call"))
    parallel = not legacy and body.get("parallel_tool_calls") is not False
    return Conversation("chat", _history(turns), tools, choice, chosen, parallel, _format(body))


def read_responses(body: Json, items: list[Json]) -> Conversation:
    """`items` is the whole input, with what the server keeps of earlier responses."""
    turns: list[Turn] = []
    if body.get("instructions"):
        turns.append(Message("system", _text(body["instructions"])))
    for item in items:
        turns += _item_turns(item)
    tools = _tools(body.get("tools") or [], strict_by_default=True)
    choice, chosen = _choice(body.get("tool_choice"))
    parallel = body.get("parallel_tool_calls") is not False
    history = _history(turns)
    return Conversation("responses", history, tools, choice, chosen, parallel, _format(body))


def same_json(text: str) -> str:
    """Write JSON text in one way, so that spacing and the order of keys do not count."""
    try:
        return json.dumps(json.loads(text), sort_keys=True, ensure_ascii=False)
    except (ValueError, RecursionError):
        return text


def _chat_turns(message: Json) -> list[Turn]:
    role, content = message["role"], message.get("content")
    if role in ("tool", "function"):
        result = NULL if content is None else _text(content)
        return [Call(_text(message.get("name")), None, result, _text(message.get("tool_call_id")))]
    calls: list[Turn] = []
    for call in message.get("tool_calls") or ():
        calls.append(_call(call.get("function") or call["custom"], call.get("id")))
    if message.get("function_call"):
        calls.append(_call(message["function_call"], None))
    if calls and not content:
        return calls
    return [_message(message), *calls]


def _item_turns(item: Json) -> list[Turn]:
    kind = item.get("type", "message")
    if kind == "message":
        return [_message(item)]
    if kind in ("function_call", "custom_tool_call"):
        return [_call(item, item.get("call_id"))]
    if kind in ("function_call_output", "custom_tool_call_output"):
        return [Call("", None, _text(item.get("output")), _text(item.get("call_id")))]
    return []  # such as reasoning, which Chat Completions has no place for


def _message(message: Json) -> Message:
    role = "system" if message["role"] == "developer" else message["role"]
    return Message(_text(role), _text(message.get("content")), _text(message.get("name")))


def _call(call: Json, call_id: str | None) -> Call:
    arguments = call.get("arguments", call.get("input"))
    return Call(
        _full_name(call.get("namespace"), call["name"]), _text(arguments), id=_text(call_id)
    )


def _full_name(namespace: str | None, name: str) -> str:
    return f"{namespace}.{name}" if namespace else _text(name)


def _text(content: Any) -> str:
    """Return any JSON value as text. A request that has the wrong types is saved too."""
    if isinstance(content, str):
        return content
    if isinstance(content, list) and all(isinstance(part, dict) for part in content):
        return "".join(map(_part_text, content))
    return "" if content is None else json.dumps(content)


def _part_text(part: Json) -> str:
    """An image, a file or a sound is told by a digest, whichever API's keys hold it."""
    if "text" in part:
        return str(part["text"])
    nested = part.get(part.get("type", ""))
    fields = {**part, **nested} if isinstance(nested, dict) else part
    keys = ("url", "image_url", "file_data", "file_id", "file_url", "audio_url", "data")
    source = next((fields[key] for key in keys if isinstance(fields.get(key), str)), "")
    payload = source.rpartition(";base64,")[2]
    return f"<attachment {sha256(payload.encode(errors='replace')).hexdigest()[:8]}>"


def _history(turns: list[Turn]) -> list[Turn]:
    """Join each call with its preamble and its result."""
    history: list[Turn] = []
    for turn in _calls_first(_with_preambles(turns)):
        place = _place_of_call(history, turn) if _is_result(turn) else None
        if place is None:
            history.append(turn)
            continue
        call = history[place]
        assert isinstance(call, Call) and isinstance(turn, Call)
        answered = replace(call, result=turn.result, preamble=call.preamble + turn.preamble)
        if turn.id:
            history[place] = answered
            continue
        if turn.name != call.name:
            answered = replace(answered, result_name=turn.name)
        # Other turns may lie between a legacy pair, and a migration moves the call.
        del history[place]
        history.append(answered)
    return history


def _is_result(turn: Turn) -> bool:
    return isinstance(turn, Call) and turn.arguments is None


def _with_preambles(turns: list[Turn]) -> list[Turn]:
    joined: list[Turn] = []
    for turn in turns:
        while isinstance(turn, Call) and joined[-1:] == [Message("assistant", PREAMBLE)]:
            joined.pop()
            turn = replace(turn, preamble=turn.preamble + PREAMBLE)
        joined.append(turn)
    return joined


def _calls_first(turns: list[Turn]) -> list[Turn]:
    """The legacy API did not mind a program that adds each result before its call."""
    ordered: list[Turn] = []
    for _, group in groupby(turns, lambda turn: isinstance(turn, Call) and not turn.id):
        row = list(group)
        results, calls = row[::2], row[1::2]
        is_legacy = isinstance(row[0], Call) and not row[0].id
        is_reversed = all(map(_is_result, results)) and not any(map(_is_result, calls))
        if is_legacy and is_reversed and len(results) == len(calls):
            row[::2], row[1::2] = calls, results
        ordered += row
    return ordered


def _place_of_call(history: list[Turn], result: Turn) -> int | None:
    """A legacy result has no id, and its name was never compared: it answers the latest call."""
    assert isinstance(result, Call)
    for place in reversed(range(len(history))):
        call = history[place]
        if isinstance(call, Call) and (call.id == result.id or not result.id):
            return place if call.result is None else None
    return None


def _tools(offered: list[Json], strict_by_default: bool) -> list[Tool]:
    tools = []
    for namespace, tool in tools_of({"tools": offered}):
        name = _full_name(namespace, tool.get("name") or tool["type"])
        kind = "function" if "parameters" in tool else tool["type"]
        strict = strict_by_default if tool.get("strict") is None else bool(tool["strict"])
        description, parameters = _text(tool.get("description")), tool.get("parameters")
        if not isinstance(parameters, dict):
            parameters = None
        tools.append(
            Tool(name, _text(kind), description, parameters, strict and kind == "function")
        )
    return tools


def _choice(choice: Any) -> tuple[str, list[str]]:
    if not isinstance(choice, dict):
        return _text(choice) or "auto", []
    if choice.get("type") == "allowed_tools":
        allowed = choice.get("allowed_tools", choice)
        return _text(allowed["mode"]), [name for name in map(_name_in, allowed["tools"]) if name]
    if name := _name_in(choice):
        return "forced", [name]
    return "none", []  # a tool that the API runs itself, so none of the program's


def _name_in(choice: Json) -> str:
    return _text((choice.get("function") or choice.get("custom") or choice).get("name"))


def _format(body: Json) -> Json:
    shape = {key: value for key, value in answer_format(body).items() if value}
    return {} if shape.get("type") == "text" else shape
