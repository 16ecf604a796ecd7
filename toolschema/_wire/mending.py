"""Mend the ids, names and arguments that models and compatible servers get wrong.

To mend is to recover what was meant: `functions.add` is `add`, and `null` is `{}`. What cannot be
recovered is left for validation to explain, and the `sendable_` functions give it a form that the
API takes back in a history.
"""

from __future__ import annotations

import hashlib
import json
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

from .._limits import MAX_CALLS, NAME, is_too_large, legal_name
from .reply import Json, RawCall

LONGEST_PLAIN_ID = 64
"""A longer call id is not just a name: it carries something, such as a thought signature."""

# A tool that models make up, to wrap several calls in one.
_BATCH_NAMES = ("multi_tool_use.parallel", "multi_tool_use_parallel")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ID_CHARACTERS = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

SpareIds = dict[str, list[str]]
"""For an id that cannot be used, or "" for none: the new ones that a display has already shown."""


class Calls:
    """Gathers the calls of one reply, mended and without repeats.

    Attributes:
        functions: The calls to functions.
        all_calls: Those and the free-text calls, in the reply's order.
    """

    def __init__(self, ids: Ids) -> None:
        self.functions: list[RawCall] = []
        self.all_calls: list[RawCall] = []
        self._ids = ids
        self._seen: dict[tuple[str, ...], list[str]] = {}  # the arguments under each id and name

    def add(self, source: Json, function: Mapping[str, Any], server_id: Any) -> list[RawCall]:
        """Return the real calls behind one on the wire: none for a repeat, several for a batch.

        `source` is the call as it was sent, and `function` the part with its name and arguments.
        """
        name = bare_name(function.get("name"))
        arguments = mend_arguments(function.get("arguments"))
        members = [(name, arguments)]
        if is_batch(function.get("name")):
            members = _unpack_batch(arguments) or members
        calls = []
        for member_name, member_arguments in members:
            call = RawCall(
                self._ids.take(server_id), member_name, member_arguments, source, server_id
            )
            if "namespace" in source:
                call.namespace = _namespace_in(source)
            calls.append(call)
        check_count(len(self._ids.given))

        if server_id and isinstance(server_id, str):
            seen = self._seen.setdefault((server_id, name, str(source.get("namespace"))), [])
            seen.append(arguments)
            if len(seen) > 1:  # only then is it worth parsing them
                seen[-2:] = map(same_arguments_key, seen[-2:])
                if seen[-1] in seen[:-1]:
                    return []
        self.functions += calls
        self.all_calls += calls
        return calls

    def add_text(self, source: Json, custom: Mapping[str, Any], server_id: Any) -> RawCall | None:
        """Return a free-text call, which has yet to be given an id, or None for a repeat."""
        text = custom.get("input", "")
        if not isinstance(text, str):
            text = json.dumps(text, ensure_ascii=False)
        name = bare_name(custom.get("name"))
        namespace = _namespace_in(source)
        check_count(len(self.all_calls) + 1)
        if server_id and isinstance(server_id, str):
            seen = self._seen.setdefault((server_id, name, str(namespace), "text"), [])
            if text in seen:
                return None
            seen.append(text)
        call = RawCall(
            "", name, text, source, server_id, kind="custom", namespace=namespace, is_text=True
        )
        self.all_calls.append(call)
        return call


def _namespace_in(source: Json) -> str | None:
    return str(source["namespace"]) if source.get("namespace") else None


def _unpack_batch(arguments: str) -> list[tuple[str, str]]:
    """Return the name and arguments of each call in a batch, or nothing if it is malformed.

    A batch is `{"tool_uses": [{"recipient_name": "functions.add", "parameters": {...}}, ...]}`.
    """
    batch = _parse_json(arguments)
    uses = batch.get("tool_uses") if isinstance(batch, dict) else None
    if not isinstance(uses, list) or not all(isinstance(use, dict) for use in uses):
        return []
    check_count(len(uses))
    return [
        (bare_name(use.get("recipient_name")), mend_arguments(use.get("parameters")))
        for use in uses
    ]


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
        """Return the id for the next call: the one that the server offered, if it can be used.

        It is kept however long it is, since some carry a signature.
        """
        offered = next(self._chosen, offered)
        call_id = offered if isinstance(offered, str) and offered.strip() else ""
        if not call_id or call_id in self._taken:
            shown = self._spare.get(call_id)
            call_id = shown.pop(0) if shown else new_id()
        self._taken.add(call_id)
        self.given.append(call_id)
        return call_id

    def skip(self) -> None:
        """Use up an id for a call that is dropped. A stored reply lists one for every call."""
        self.take(None)


def new_id() -> str:
    # Random, because it must not repeat in a history that is not visible from here.
    return _make_short_id(os.urandom(9))


def id_from(text: str) -> str:
    """Return an id that is the same whenever this text is."""
    return _make_short_id(hashlib.sha256(text.encode()).digest())


def _make_short_id(seed: bytes) -> str:
    """Return nine letters and digits, the only form that every server takes."""
    return "".join(_ID_CHARACTERS[byte % len(_ID_CHARACTERS)] for byte in seed[:9])


def is_batch(name: Any) -> bool:
    return name in _BATCH_NAMES


def bare_name(name: Any) -> str:
    """Return a name without the `functions.` that models sometimes put before it."""
    return name.strip().removeprefix("functions.") if isinstance(name, str) else ""


def is_blank(function: Mapping[str, Any]) -> bool:
    """Whether this is the empty call that some servers put on every plain answer."""
    return not bare_name(function.get("name")) and mend_arguments(function.get("arguments")) == "{}"


def is_whole(arguments: str) -> bool:
    """Whether arguments are sure to be complete. `{}` is not, as it may be a placeholder."""
    value = _parse_json(arguments)
    return isinstance(value, dict) and bool(value)


def is_empty(arguments: Any) -> bool:
    """Whether arguments hold nothing: they are missing, blank, `null` or `{}`."""
    return same_arguments_key(mend_arguments(arguments)) == "{}"


def same_arguments_key(arguments: str) -> str:
    """Return text that is equal for arguments that differ only in spacing and order."""
    value = _parse_json(arguments)
    return json.dumps(value, sort_keys=True) if isinstance(value, dict) else arguments


def check_count(count: int) -> None:
    """Refuse a reply that holds too many calls."""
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
    inner = _parse_json(text) if text.startswith('"') else None
    if isinstance(inner, str):  # it was encoded twice
        if is_json_object(inner):
            return inner
        text = inner.strip()
    return "{}" if text in ("", "null") else arguments


def sendable_name(name: Any) -> str:
    """Return a name that the API takes back, however the model wrote it."""
    if isinstance(name, str) and NAME.fullmatch(name):
        return name
    return legal_name(bare_name(name))[:64] or "unnamed"


def sendable_function(call: RawCall, sent: Mapping[str, Any]) -> Json:
    """Return a call's `{"name": ..., "arguments": ...}` for the history, with any other keys."""
    return {
        **sent,
        "name": sendable_name(call.name),
        "arguments": sendable_arguments(call.arguments),
    }


def sendable_arguments(text: str) -> str:
    """Many servers parse the calls in a history, and refuse one that is not a JSON object."""
    return text if is_json_object(text) else "{}"


def is_json_object(text: Any) -> bool:
    return isinstance(text, str) and isinstance(_parse_json(text), dict)


def _refuse_constant(constant: str) -> None:
    raise ValueError(constant)


_decode = json.JSONDecoder(parse_constant=_refuse_constant).decode


def _parse_json(text: str) -> Any:
    """Return None unless any server could parse it: no NaN, and no half of a character."""
    try:
        value = None if is_too_large(text) else _decode(text)
        if "\\" in text and _SURROGATE.search(text):
            json.dumps(value, ensure_ascii=False).encode()  # raises for "\ud83d" alone
    except (ValueError, RecursionError):
        return None
    return value
