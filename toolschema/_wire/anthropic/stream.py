"""Assemble Messages events into a message."""

from __future__ import annotations

import json
from typing import Any

from ..mending import is_json_object
from ..plain import fields, plain
from ..prose import Prose
from ..reply import Json, PartialCall
from .messages import plain_block

_EVENTS = ("message_start", "content_block_start", "content_block_delta", "message_delta")


def assembler(event: Any) -> MessageStream | None:
    return MessageStream() if fields(event).get("type") in _EVENTS else None


class MessageStream:
    def __init__(self) -> None:
        self._head: Json = {"type": "message", "role": "assistant", "stop_reason": None}
        self._usage: Json = {}
        self._blocks: dict[Any, Json] = {}
        self._pieces: dict[tuple[Any, str], list[str]] = {}
        self._prose = Prose()

    def add(self, event: Any) -> str | None:
        data = fields(event)
        kind, index = data.get("type"), data.get("index")
        if kind == "message_start":
            message = fields(data.get("message"))
            self._head |= {key: message.get(key) for key in ("id", "stop_reason")}
            self._usage |= plain(message.get("usage")) or {}
            self._blocks = dict(enumerate(map(plain_block, message.get("content") or ())))
        elif kind == "message_delta":
            self._head |= plain(fields(data.get("delta")))
            self._usage |= plain(data.get("usage")) or {}
        elif kind == "content_block_start":
            self._blocks[index] = plain_block(data.get("content_block"))
            self._prose.pass_over(self._blocks[index].get("type"))
            return self._prose.add(self._blocks[index].get("text"))
        elif kind == "content_block_delta":
            if index not in self._blocks:
                raise ValueError("The start of this stream is missing. Pass it unread.")
            return self._add_delta(index, plain(fields(data.get("delta")), partial=True))
        return None

    def _add_delta(self, index: Any, delta: Json) -> str | None:
        block = self._blocks[index]
        for key, value in delta.items():
            if key == "citation":
                block["citations"] = [*block.get("citations", ()), value]
            elif key == "signature":
                block[key] = value
            elif key != "type" and isinstance(value, str):
                self._pieces.setdefault((index, key), []).append(value)
        return self._prose.add(delta.get("text"))

    def calls(self) -> list[PartialCall]:
        found = []
        for index, block in self._blocks.items():
            if block.get("type") == "tool_use":
                pieces = self._pieces.get((index, "partial_json"), [])
                names = block.get("id"), block.get("name")
                found.append(PartialCall(index, *names, pieces, is_exact=True))
        return found

    def absorb(self, error: Exception, source: Any) -> bool:
        # The SDK's helper gives up on an input that is not JSON. That leaves no stop reason.
        return isinstance(error, ValueError) and "tool parameter JSON" in str(error)

    def whole(self) -> Json:
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for (index, key), pieces in self._pieces.items():
            block, text = blocks[index], "".join(pieces)
            if key != "partial_json":
                block[key] = block.get(key, "") + text
            elif text:  # broken text stays text, for validation to explain
                block["input"] = json.loads(text) if is_json_object(text) else text
        return {**self._head, "content": list(blocks.values()), "usage": self._usage or None}
