"""Mends a stream, so that it holds the one call that the model meant, and one finish reason."""

from __future__ import annotations

from copy import deepcopy
from typing import Any

from .._wire.chat.stream import StreamedChoice
from .._wire.fragments import Forwarder
from .._wire.mending import bare_name, is_batch
from .._wire.plain import fields
from .._wire.reply import Json
from .core import ABSENT, change, put
from .replies import ATTACHED, attached, finish_of_call, function_call, has_call_keys


class _Call:
    """One choice's call, said as far as no later fragment can change it."""

    def __init__(self) -> None:
        self.choice = StreamedChoice()
        self.template: Any = None
        """A chunk of this choice alone, from which others are made."""
        self.is_open = self.is_finished = False
        self._opened_empty: bool | None = None
        self._attached: Any = None
        self._arguments = Forwarder()

    def ahead(self) -> list[Json]:
        """Return the `function_call` deltas that can go out now."""
        slots = self.choice.slots()
        if slots and self._opened_empty is None:
            self._opened_empty = not slots[0].pieces
        if len(slots) != 1 or not slots[0].name or is_batch(slots[0].name):
            return []
        if not (text := self._arguments.ahead(slots[0].pieces)):
            return []
        extras = {} if self.is_open else attached(slots[0].with_arguments(""))
        return self._deltas({"name": bare_name(slots[0].name), "arguments": text, **extras})

    def rest(self) -> list[Json]:
        function = function_call(self.choice.whole())
        if function is None:
            return []
        return self._deltas({**function, "arguments": self._arguments.rest(function["arguments"])})

    def _deltas(self, function: Json) -> list[Json]:
        if function.get(ATTACHED) == self._attached:
            function.pop(ATTACHED, None)
        self._attached = function.get(ATTACHED, self._attached)
        if self.is_open:
            del function["name"]
            return [function] if any(function.values()) else []
        self.is_open = True
        if self._opened_empty and function["arguments"]:  # code may read only the name here
            return [{**function, "arguments": ""}, {"arguments": function["arguments"]}]
        return [function]


class ChunkMender:
    def __init__(self) -> None:
        self._calls: dict[str, _Call] = {}

    def add(self, chunk: Any) -> list[Any]:
        """Return the chunks that are ready to pass on."""
        choices = fields(chunk).get("choices") or []
        had_fragments = any(_has_fragments(choice) for choice in choices)
        before = [made for choice in choices for made in self._convert(chunk, choice)]
        is_kept = any(map(_says_something, choices)) or "error" in fields(chunk)
        is_spent = had_fragments and not is_kept and not fields(chunk).get("usage")
        return before if is_spent else [*before, chunk]

    def rest(self) -> list[Any]:
        """Return what a stream with no finish reason has left unsaid."""
        unfinished = [call for call in self._calls.values() if not call.is_finished]
        for call in unfinished:
            call.is_finished = True
        return [_chunk(call, function) for call in unfinished for function in call.rest()]

    def _convert(self, chunk: Any, choice: Any) -> list[Any]:
        """Change a choice in place, and return the chunks that must go before its own."""
        data = fields(choice)
        if (index := str(data.get("index") or 0)) not in self._calls:
            self._calls[index] = _Call()
        call, finish = self._calls[index], data.get("finish_reason")
        has_fragments = _has_fragments(choice)
        call.choice.add(data)
        if has_fragments and call.template is None:
            call.template = _blank_copy(chunk, choice)
        is_repeat = call.is_finished and (call.is_open or not has_fragments)
        if finish or (call.is_finished and has_fragments):
            functions = call.rest()
        else:
            functions = call.ahead() if has_fragments else []
        if finish:
            call.is_finished = True
            has_call = any(each.is_open for each in self._calls.values())
            # Legacy code runs the call when it sees the finish reason, so it must see only one.
            reason = finish_of_call(finish) if has_call else finish
            put(choice, "finish_reason", None if is_repeat else reason)
        own = functions.pop() if has_fragments and functions else ABSENT
        if has_call_keys(data.get("delta")):
            change(choice, "delta", tool_calls=ABSENT, function_call=own)
        return [_chunk(call, function) for function in functions]


def _has_fragments(choice: Any) -> bool:
    delta = fields(fields(choice).get("delta"))
    return bool(delta.get("tool_calls") or delta.get("function_call"))


def _says_something(choice: Any) -> bool:
    delta = fields(fields(choice).get("delta"))
    said = (value for key, value in delta.items() if key != "role" and not key.startswith("_"))
    return bool(fields(choice).get("finish_reason")) or any(said)


def _blank_copy(chunk: Any, choice: Any) -> Any:
    blank, only = deepcopy(chunk), deepcopy(choice)
    change(only, "delta", **dict.fromkeys(fields(fields(only)["delta"]), ABSENT))
    put(only, "finish_reason", None)
    put(blank, "choices", [only])
    if fields(blank).get("usage"):
        put(blank, "usage", None)
    return blank


def _chunk(call: _Call, function: Json) -> Any:
    chunk = deepcopy(call.template)
    choice = fields(chunk)["choices"][0]
    change(choice, "delta", function_call=function)
    return chunk
