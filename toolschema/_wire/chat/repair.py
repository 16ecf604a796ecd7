"""Make a stored Chat Completions history sendable.

This mends each message, and moves each result to its call. The bridge's core then pairs them.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from ..._bridge.core import id_of, is_result, pair, pair_history, with_tool_calls
from ..._records import UNKNOWN_OUTCOME
from ..mending import (
    LONGEST_PLAIN_ID,
    id_from,
    is_blank,
    mend_arguments,
    sendable_arguments,
    sendable_name,
)
from ..plain import fields_of, listed_messages, plain
from ..reply import Json
from .messages import MAX_ID, is_other_kind


def repair_messages(messages: Iterable[Any]) -> list[Json]:
    return pair_history(mend_messages(messages, mends_text=True))


def mend_messages(messages: Iterable[Any], mends_text: bool) -> list[Json]:
    history = []
    for position, original in enumerate(listed_messages(messages)):
        message = plain(original, keep_nulls=True)
        if not isinstance(message, dict) or "role" not in message:
            raise ValueError(
                f"messages[{position}] has no role: {original!r:.120}. "
                'If this is no Chat Completions history, use repair(messages, api="responses").'
            )
        if message["role"] == "assistant":
            _mend_turn(message, mends_text)
        else:
            message["content"] = _content(message.get("content"))
        if is_result(message):
            message["tool_call_id"] = _sendable_id(message.get("tool_call_id"))
            if message.get("name"):
                message["name"] = sendable_name(message["name"])
        history.append(message)
    return _move_results(history)


def _mend_turn(message: Json, mends_text: bool) -> None:
    if (sent := message.get("tool_calls")) is not None:
        listed = sent if isinstance(sent, list) else []
        message["tool_calls"] = [call for call in listed if call and isinstance(call, dict)]
        if not message["tool_calls"]:
            del message["tool_calls"]
    if message.get("function_call") is not None and is_blank(fields_of(message["function_call"])):
        del message["function_call"]
    calls = with_tool_calls(message).get("tool_calls") or []
    if not calls and (message.get("content") is not None or not message.get("audio")):
        message["content"] = _content(message.get("content"))
    for call in calls:
        call["id"] = _sendable_id(call.get("id"))
        if not is_other_kind(call):
            function = dict(fields_of(call.get("function")))
            function.pop("parsed_arguments", None)
            arguments = function.get("arguments")
            if mends_text or not isinstance(arguments, str):
                arguments = sendable_arguments(mend_arguments(arguments))
            function.update(name=sendable_name(function.get("name")), arguments=arguments)
            call.update(type="function", function=function)


def _sendable_id(call_id: Any) -> str:
    text = str(call_id or "")
    if MAX_ID < len(text) <= LONGEST_PLAIN_ID:
        return id_from(text)
    return text if text.strip() else ""


def _move_results(history: list[Json]) -> list[Json]:
    """Put each result that has an id after its call, and keep one that was stored twice once."""
    turns: list[list[Json]] = [[]]  # each is a message and the results that follow it
    open_turns: dict[str, list[list[Json]]] = {}  # by call id, once for each call with no result
    answered: dict[str, Json] = {}  # the latest result under each id
    for message in history:
        if not is_result(message):
            turns.append([message])
            for call in message.get("tool_calls") or ():
                open_turns.setdefault(id_of(call), []).append(turns[-1])
            continue
        call_id, home = id_of(message), turns[-1]
        earlier = answered.get(call_id)
        if call_id and open_turns.get(call_id):
            turn = open_turns[call_id].pop()
            home = turn if turn is home or _is_waiting(turn, call_id) else home
            answered[call_id] = message
        elif earlier and earlier["content"] in (message["content"], UNKNOWN_OUTCOME):
            earlier["content"] = message["content"]  # stored twice, or found late
            continue
        elif call_id and message.get("name"):
            answered[call_id] = message
        home.append(message)
    return [message for turn in turns for message in turn]


def _is_waiting(turn: list[Json], call_id: str) -> bool:
    """A result with only a name may have answered the call already."""
    _, unanswered, _ = pair(turn[0]["tool_calls"], turn[1:])
    return call_id in map(id_of, unanswered)


def _content(content: Any) -> Any:
    is_parts = (
        isinstance(content, list) and content and all("type" in fields_of(p) for p in content)
    )
    if isinstance(content, str) or is_parts:
        return content
    return "" if content is None else json.dumps(content, ensure_ascii=False)
