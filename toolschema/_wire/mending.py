"""Mend the ids, names and arguments that models and compatible servers get wrong."""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from .._limits import MAX_CALLS, NAME, is_too_large
from .reply import Json, RawCall

LONGEST_PLAIN_ID = 64
"""A longer call id is not just a name: it carries something, such as a thought signature."""

_BATCH = ("multi_tool_use.parallel", "multi_tool_use_parallel")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ID_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

SpareIds = dict[str, list[str]]
"""For an id that cannot be used, or "" for none: the new ones that a display has already shown."""


class Ids:
    """Hands out one usable, unique id per call."""

    def __init__(
        self, taken: Iterable[str] = (), chosen: Iterable[str] = (), spare: SpareIds | None = None
    ) -> None:
        self.given: list[str] = []
        self._taken = set(taken)
        self._chosen = iter(chosen)  # by an earlier reading of the same reply
        self._spare = spare or {}

    def take(self, offered: Any) -> str:
        """Keep the server's id, however long: some carry a signature in it."""
        offered = next(self._chosen, offered)
        usable = isinstance(offered, str) and offered.strip()
        if not usable or offered in self._taken:
            shown = self._spare.get(offered if usable else "")
            offered = shown.pop(0) if shown else new_id()
        self._taken.add(offered)
        self.given.append(offered)
        return offered  # type: ignore[no-any-return]


def new_id() -> str:
    # Random, because it must not repeat in a history that is not visible from here.
    return _short_id(os.urandom(9))


def id_from(text: str) -> str:
    """Return an id that is the same whenever this text is."""
    return _short_id(hashlib.sha256(text.encode()).digest())


def _short_id(seed: bytes) -> str:
    """Return nine letters and digits, the only form that every server takes."""
    return "".join(_ID_CHARACTERS[byte % len(_ID_CHARACTERS)] for byte in seed[:9])


class Calls:
    """Gathers the calls of one reply."""

    def __init__(self, ids: Ids) -> None:
        self.found: list[RawCall] = []
        self.with_text: list[RawCall] = []
        self._ids = ids
        self._sent: dict[tuple[str, ...], list[str]] = {}

    def add(self, source: Json, function: Mapping[str, Any], server_id: Any) -> list[RawCall]:
        """Return the real calls behind one on the wire: none for a repeat, several for a batch."""
        name, arguments = function.get("name"), mend_arguments(function.get("arguments"))
        meant = (_unpack(arguments) if is_batch(name) else None) or [(bare_name(name), arguments)]
        calls = [RawCall(self._ids.take(server_id), *call, source, server_id) for call in meant]
        check_count(len(self._ids.given))
        if server_id and isinstance(server_id, str):
            earlier = self._sent.setdefault(
                (server_id, bare_name(name), str(source.get("namespace"))), []
            )
            earlier.append(arguments)
            if len(earlier) > 1:  # only then is it worth parsing them
                earlier[-2:] = map(same_arguments_key, earlier[-2:])
                if earlier[-1] in earlier[:-1]:
                    return []
        for call in calls if "namespace" in source else ():
            call.namespace = _namespace_in(source)
        self.found += calls
        self.with_text += calls
        return calls

    def add_text(self, source: Json, custom: Mapping[str, Any], server_id: Any) -> RawCall | None:
        """Return a free-text call, which has yet to be given an id, or None for a repeat."""
        text = custom.get("input", "")
        text = text if isinstance(text, str) else json.dumps(text, ensure_ascii=False)
        call = RawCall("", bare_name(custom.get("name")), text, source, server_id, kind="custom")
        call.namespace, call.is_text = _namespace_in(source), True
        check_count(len(self.with_text) + 1)
        if server_id and isinstance(server_id, str):
            earlier = self._sent.setdefault((server_id, call.name, str(call.namespace), "text"), [])
            if text in earlier:
                return None
            earlier.append(text)
        self.with_text.append(call)
        return call


def _namespace_in(source: Json) -> str | None:
    return str(source["namespace"]) if source.get("namespace") else None


def is_batch(name: Any) -> bool:
    return name in _BATCH


def is_blank(function: Mapping[str, Any]) -> bool:
    """Whether this is the empty call that some servers put on every plain answer."""
    return not bare_name(function.get("name")) and mend_arguments(function.get("arguments")) == "{}"


def is_whole(arguments: str) -> bool:
    """Whether no more can have been on its way. `{}` may be a placeholder."""
    return isinstance(value := _loads(arguments), dict) and bool(value)


def same_arguments_key(arguments: str) -> str:
    """Return text that is equal for arguments that differ only in spacing and order."""
    value = _loads(arguments)
    return json.dumps(value, sort_keys=True) if isinstance(value, dict) else arguments


def check_count(count: int) -> None:
    if count > MAX_CALLS:
        raise ValueError(
            f"The reply holds more than {MAX_CALLS:,} calls, so none was run. Ask the model again."
        )


def mend_arguments(arguments: Any) -> str:
    """Undo the harmless quirks. Text that is broken stays as it is."""
    if not isinstance(arguments, str):
        return "{}" if arguments is None else json.dumps(arguments, ensure_ascii=False)
    if arguments.startswith("{"):
        return arguments
    text = arguments.strip()
    if text.startswith('"') and isinstance(inner := _loads(text), str):  # encoded twice
        if is_json_object(inner):
            return inner
        text = inner.strip()
    return "{}" if text in ("", "null") else arguments


def sendable_name(name: Any) -> str:
    if isinstance(name, str) and NAME.fullmatch(name):
        return name
    return re.sub(r"[^A-Za-z0-9_-]", "_", bare_name(name))[:64] or "unnamed"


def sendable_function(call: RawCall, sent: Mapping[str, Any]) -> Json:
    return {
        **sent,
        "name": sendable_name(call.name),
        "arguments": sendable_arguments(call.arguments),
    }


def sendable_arguments(text: str) -> str:
    """Many servers parse the calls in a history, and refuse one that is not a JSON object."""
    return text if is_json_object(text) else "{}"


def is_json_object(text: Any) -> bool:
    return isinstance(text, str) and isinstance(_loads(text), dict)


def bare_name(name: Any) -> str:
    return name.strip().removeprefix("functions.") if isinstance(name, str) else ""


def _refuse(constant: str) -> None:
    raise ValueError(constant)


_decode = json.JSONDecoder(parse_constant=_refuse).decode


def _loads(text: str) -> Any:
    """Return None unless any server could parse it: no NaN, and no half of a character."""
    try:
        value = None if is_too_large(text) else _decode(text)
        if "\\" in text and _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return None
    return value


def _unpack(arguments: str) -> list[tuple[str, str]]:
    batch = _loads(arguments)
    uses = batch.get("tool_uses") if isinstance(batch, dict) else None
    if not isinstance(uses, list) or not all(isinstance(use, dict) for use in uses):
        return []
    check_count(len(uses))
    return [
        (bare_name(use.get("recipient_name")), mend_arguments(use.get("parameters")))
        for use in uses
    ]
