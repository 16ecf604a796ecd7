"""Make a stored Chat Completions history sendable.

This mends each message, and moves each result to its call. The bridge's core then pairs them.
"""

from __future__ import annotations

import json
from collections.abc import Iterable
from itertools import chain
from typing import Any

from ..._bridge.core import id_of, is_result, pair_calls, pair_history, with_tool_calls
from ..._records import UNKNOWN_OUTCOME
from ..mending import (
    LONGEST_PLAIN_ID,
    id_from,
    is_blank,
    mend_arguments,
    sendable_arguments,
    sendable_name,
)
from ..plain import fields_of, is_parts, list_messages, list_or_empty, plain
from ..reply import Json
from .messages import MAX_ID, is_other_kind


def repair_messages(messages: Iterable[Any]) -> list[Json]:
    return pair_history(mend_messages(messages, mend_argument_text=True))


def mend_messages(messages: Iterable[Any], *, mend_argument_text: bool) -> list[Json]:
    """Return plain copies with sendable ids, names and content, and each result after its call.

    Without `mend_argument_text`, arguments that are text stay as they are, JSON or not.
    """
    history = []
    for position, original in enumerate(list_messages(messages)):
        message = plain(original, keep_nulls=True)
        if not isinstance(message, dict) or "role" not in message:
            raise ValueError(
                f"messages[{position}] has no role: {original!r:.120}. "
                'If this is no Chat Completions history, use repair(messages, api="responses").'
            )
        if message["role"] == "assistant":
            _mend_assistant_message(message, mend_argument_text)
        else:
            message["content"] = _sendable_content(message.get("content"))
        if is_result(message):
            message["tool_call_id"] = _sendable_id(message.get("tool_call_id"))
            if message.get("name"):
                message["name"] = sendable_name(message["name"])
        history.append(message)
    return _move_results(history)


def _mend_assistant_message(message: Json, mend_argument_text: bool) -> None:
    if message.get("tool_calls") is not None:
        entries = list_or_empty(message["tool_calls"])
        message["tool_calls"] = [call for call in entries if call and isinstance(call, dict)]
        if not message["tool_calls"]:
            del message["tool_calls"]
    if message.get("function_call") is not None and is_blank(fields_of(message["function_call"])):
        del message["function_call"]
    calls = with_tool_calls(message).get("tool_calls") or []
    is_only_audio = message.get("audio") and message.get("content") is None
    if not calls and not is_only_audio:
        message["content"] = _sendable_content(message.get("content"))
    for call in calls:
        call["id"] = _sendable_id(call.get("id"))
        if is_other_kind(call):
            continue
        function = dict(fields_of(call.get("function")))
        function.pop("parsed_arguments", None)
        arguments = function.get("arguments")
        if mend_argument_text or not isinstance(arguments, str):
            arguments = sendable_arguments(mend_arguments(arguments))
        function.update(name=sendable_name(function.get("name")), arguments=arguments)
        call.update(type="function", function=function)


def _sendable_id(call_id: Any) -> str:
    """Shorten an id that is too long for OpenAI, unless it is so long that it carries something."""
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
        call_id = id_of(message)
        home = turns[-1]  # where it stands, unless its call is waiting elsewhere
        earlier = answered.get(call_id)
        if call_id and open_turns.get(call_id):
            turn = open_turns[call_id].pop()
            if turn is not home and _is_waiting(turn, call_id):
                home = turn
            answered[call_id] = message
        elif earlier and earlier["content"] in (message["content"], UNKNOWN_OUTCOME):
            earlier["content"] = message["content"]  # stored twice, or found late
            continue
        elif call_id and message.get("name"):
            answered[call_id] = message
        home.append(message)
    return list(chain.from_iterable(turns))


def _is_waiting(turn: list[Json], call_id: str) -> bool:
    """Whether a turn's call has no result yet. One with only a name may have answered it."""
    _, unanswered, _ = pair_calls(turn[0]["tool_calls"], turn[1:])
    return call_id in map(id_of, unanswered)


def _sendable_content(content: Any) -> Any:
    if isinstance(content, str) or is_parts(content):
        return content
    return "" if content is None else json.dumps(content, ensure_ascii=False)
