"""A reply or a stream in legacy terms, as the same kind of object that it came as."""

from __future__ import annotations

import json
from typing import Any

from .._wire.plain import fields, plain

ATTACHED = "attached"
"""Where a `function_call` holds what the server put on the call and wants back: its signature."""


def legacy_reply(reply: Any) -> Any:
    """Convert in place: the reply is new, and nobody else has seen it."""
    for choice in fields(reply).get("choices") or ():
        calls = fields(fields(choice).get("message")).get("tool_calls") or []
        if len(calls) > 1:
            raise _second_call([fields(fields(call).get("function")).get("name") for call in calls])
        _convert(choice, "message", {})
    return reply


def _second_call(names: list[Any]) -> RuntimeError:
    return RuntimeError(
        f"The model made several calls in one reply ({', '.join(map(str, names))}), but legacy "
        "code can take only one. The server does not honour parallel_tool_calls=False: "
        "move this request to `tools` and answer every call."
    )


def _convert(choice: Any, key: str, opening: dict[str, Any]) -> None:
    if fields(choice).get("finish_reason") == "tool_calls":
        _set(choice, "finish_reason", "function_call")
    message = fields(choice).get(key)
    calls = fields(message).get("tool_calls")
    if not calls and not opening:
        return
    changes = {k: v for k, v in opening.items() if fields(message).get(k) is None}
    if calls:
        pieces = [plain(fields(call).get("function")) or {} for call in calls]
        function = {"name": pieces[0]["name"]} if pieces[0].get("name") else {}
        function["arguments"] = "".join(_text(piece.get("arguments", "")) for piece in pieces)
        if attached := {key: value for call in calls for key, value in _attached(call).items()}:
            function[ATTACHED] = attached
        changes["function_call"] = function
        if not fields(message).get("content") and (key == "message" or "role" in opening):
            changes["content"] = None  # legacy code tells a call from text by this
    _set(choice, key, _rebuilt(message, changes))


def _text(arguments: Any) -> str:
    return arguments if isinstance(arguments, str) else json.dumps(arguments, ensure_ascii=False)


def _attached(call: Any) -> dict[str, Any]:
    known = ("id", "type", "index", "function")
    return {key: value for key, value in plain(call).items() if value and key not in known}


def _rebuilt(message: Any, changes: dict[str, Any]) -> Any:
    kind: Any = type(message)
    if isinstance(message, dict):
        data = {key: value for key, value in {**message, **changes}.items() if key != "tool_calls"}
        return kind.construct_from(data) if hasattr(kind, "construct_from") else data  # 0.28
    data = {**plain(message), **changes}
    data.pop("tool_calls", None)
    # The SDK's `construct` builds the nested objects too, and validates nothing.
    return kind.construct(**data) if kind.__module__.startswith("openai.") else kind(**data)


def _set(target: Any, key: str, value: Any) -> None:
    if isinstance(target, dict):
        target[key] = value
    else:
        setattr(target, key, value)


class Chunks:
    """Converts one stream's chunks."""

    def __init__(self) -> None:
        self._held: list[Any] | None = []  # empty opening chunks; None once past them
        self._calls: dict[Any, dict[str, Any]] = {}  # the first fragment of each choice's call

    def add(self, chunk: Any) -> list[Any]:
        """Return the chunks that are ready to pass on."""
        choices = fields(chunk).get("choices") or []
        deltas = [plain(fields(fields(choice).get("delta"))) for choice in choices]
        ready: list[Any] = []
        opening: dict[str, Any] = {}
        if self._held is not None:
            said = any(value for delta in deltas for key, value in delta.items() if key != "role")
            if (
                not said
                and not any(fields(c).get("finish_reason") for c in choices)
                and "error" not in fields(chunk)
            ):
                self._held += [chunk] if choices else []
                return []
            if any("tool_calls" in delta for delta in deltas):
                opening = {"role": "assistant"}
            else:
                # Legacy text did open with one empty chunk. Code that looks at the first chunk
                # often discards it, and would lose the first word if it were folded too.
                ready = self._held[:1]
                for choice in fields(ready[0])["choices"] if ready else ():
                    _convert(choice, "delta", {"content": ""})
            self._held = None
        for choice, delta in zip(choices, deltas, strict=True):
            for fragment in delta.get("tool_calls", ()):
                self._check(fields(choice).get("index"), fragment)
            _convert(choice, "delta", opening)
        return [*ready, chunk]

    def _check(self, choice_index: Any, fragment: dict[str, Any]) -> None:
        first = self._calls.setdefault(choice_index, fragment)
        names = [fields(part.get("function")).get("name") for part in (first, fragment)]
        differs = [
            key in first and fragment.get(key) not in (None, "", first[key])
            for key in ("index", "id")
        ]
        if any(differs) or (all(names) and names[0] != names[1]):
            raise _second_call(names)

    def rest(self) -> list[Any]:
        held, self._held = self._held or [], None
        return held
