"""Make a stored Chat Completions history sendable."""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable
from typing import Any

from ..._records import UNKNOWN_OUTCOME
from ..mending import (
    LONGEST_PLAIN_ID,
    arguments_text,
    id_from,
    is_blank,
    sendable_arguments,
    sendable_name,
)
from ..plain import fields, listed_messages, plain
from ..reply import Json
from .replies import is_other_kind
from .requests import MAX_ID

logger = logging.getLogger("toolschema")


def paired(messages: Iterable[Any], mend_arguments: bool) -> list[Json]:
    history = _History(mend_arguments)
    for position, original in enumerate(listed_messages(messages)):
        message = plain(original, keep_nulls=True)
        if not isinstance(message, dict) or "role" not in message:
            raise ValueError(
                f"messages[{position}] has no role: {original!r:.120}. "
                'If this is no Chat Completions history, use repair(messages, api="responses").'
            )
        if message["role"] in ("tool", "function"):
            history.add_result(message, position)
        else:
            history.add(message, position)
    return history.finished()


class _Slot:
    """A call in the repaired history, and the place where its result belongs."""

    def __init__(self, call_id: str, block: list[Json]) -> None:
        self.id = call_id
        self.block = block
        self.result: Json | None = None


class _History:
    def __init__(self, mend_arguments: bool) -> None:
        self._mend_arguments = mend_arguments
        self._blocks: list[list[Json]] = []  # each is a message and the results that follow it
        self._slots: dict[str, _Slot] = {}
        self._answered: dict[str, Json] = {}  # the latest result under each id that they had
        # Unanswered calls, last first: by the id that they had, and in the last block by name.
        self._by_id: dict[str, list[_Slot]] = {}
        self._by_name: dict[str, list[_Slot]] = {}

    def add(self, message: Json, position: int) -> None:
        block = [message]
        self._blocks.append(block)
        self._by_name = {}
        if message["role"] != "assistant":
            message["content"] = _content(message.get("content"))
            return
        sent = message.get("tool_calls")
        calls = [c for c in sent if c and isinstance(c, dict)] if isinstance(sent, list) else []
        if message.get("function_call") is not None:
            legacy = message.pop("function_call")
            calls = calls or ([{"function": legacy}] if not is_blank(fields(legacy)) else [])
        if not calls:
            if sent is not None:
                del message["tool_calls"]
            if message.get("content") is not None or not message.get("audio"):
                message["content"] = _content(message.get("content"))
            return

        message["tool_calls"] = calls
        opened = [self._open(call, block, f"{position}.{i}") for i, call in enumerate(calls)]
        for old_id, name, slot in reversed(opened):
            self._by_id.setdefault(old_id, []).append(slot)
            self._by_name.setdefault(name, []).append(slot)

    def _open(self, call: Json, block: list[Json], place: str) -> tuple[str, str, _Slot]:
        name = ""
        if not is_other_kind(call):
            function = dict(fields(call.get("function")))
            function.pop("parsed_arguments", None)
            name = sendable_name(function.get("name"))
            arguments = function.get("arguments")
            if self._mend_arguments or not isinstance(arguments, str):
                arguments = sendable_arguments(arguments_text(arguments))
            call.update(
                type="function", function={**function, "name": name, "arguments": arguments}
            )
        old_id = new_id = str(call.get("id") or "")
        # Made from what comes before, so that it stays the same as the history grows.
        while (
            not new_id.strip() or MAX_ID < len(new_id) <= LONGEST_PLAIN_ID or new_id in self._slots
        ):
            new_id = id_from(f"{place} {name} {new_id}")
        call["id"] = new_id
        slot = self._slots[new_id] = _Slot(new_id, block)
        return old_id, name, slot

    def add_result(self, message: Json, position: int) -> None:
        old_id = str(message.get("tool_call_id") or "")
        name = sendable_name(message["name"]) if message.get("name") else None
        slot = _next_unanswered(self._by_id.get(old_id)) if old_id or not name else None
        if slot is None and old_id and (earlier := self._answered.get(old_id)):
            content = _content(message.get("content"))
            if earlier["content"] in (content, UNKNOWN_OUTCOME):  # stored twice, or found late
                earlier["content"] = content
                return
        elif slot is None and name:
            slot = _next_unanswered(self._by_name.get(name))
        if slot is None and name:
            call = {"id": old_id, "function": {"name": name, "arguments": "{}"}}
            self.add({"role": "assistant", "content": None, "tool_calls": [call]}, position)
            slot = self._by_name[name][0]
        if slot is None:
            logger.warning("Dropped messages[%d]: a result with no call and no name.", position)
            return
        if message["role"] == "function" or message.get("name", name) != name:
            message.pop("name", None)
        message.update(role="tool", tool_call_id=slot.id, content=_content(message.get("content")))
        slot.result = message
        self._answered[old_id] = message
        slot.block.append(message)

    def finished(self) -> list[Json]:
        for slot in self._slots.values():
            if slot.result is None:
                slot.block.append(
                    {"role": "tool", "tool_call_id": slot.id, "content": UNKNOWN_OUTCOME}
                )
        return [message for block in self._blocks for message in block]


def _next_unanswered(slots: list[_Slot] | None) -> _Slot | None:
    while slots and slots[-1].result:
        slots.pop()
    return slots[-1] if slots else None


def _content(content: Any) -> Any:
    is_parts = isinstance(content, list) and content and all("type" in fields(p) for p in content)
    if isinstance(content, str) or is_parts:
        return content
    return "" if content is None else json.dumps(content, ensure_ascii=False)
