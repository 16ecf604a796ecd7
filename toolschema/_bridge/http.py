"""The bridge for raw HTTP: requests, httpx, aiohttp and urllib."""

from __future__ import annotations

import copy
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from .bodies import encoded_like
from .core import chat_request, is_azure
from .outcomes import converted_response
from .quirks import Readers, mend_history

_LENGTH = ("content-length", b"content-length")


def bridged_http_call(call: partial[Any], name: str | None, limit_calls: bool) -> Any:
    arguments: dict[Any, Any] = {**dict(enumerate(call.args)), **call.keywords}
    for place, argument in arguments.items():
        is_urllib = hasattr(argument, "full_url")
        payload = argument.data if is_urllib else argument
        if (legacy := _chat_body(payload)) is None:
            continue
        legacy = {**legacy, "messages": mend_history(legacy["messages"])}
        body = chat_request(legacy, None if is_azure(call) else name, limit_calls)
        arguments = {key: _without_length(value) for key, value in arguments.items()}
        if is_urllib:
            arguments[place].data = encoded_like(payload, body)
        else:
            arguments[place] = encoded_like(payload, body)
        positional = [arguments.pop(position) for position in range(len(call.args))]
        outcome = call.func(*positional, **arguments)
        new_readers = partial(Readers, legacy, body)
        if isinstance(outcome, dict):  # the program's own function has decoded the body
            return new_readers().whole(outcome)
        return converted_response(new_readers, outcome) if new_readers() else outcome
    return call()


def _without_length(argument: Any) -> Any:
    """Copy headers, less a length that was the old body's. The client works out the new one."""
    if hasattr(argument, "full_url"):
        request = copy.copy(argument)
        request.headers = dict(_without_length(argument.headers))
        request.unredirected_hdrs = dict(_without_length(argument.unredirected_hdrs))
        return request
    if isinstance(argument, Mapping) and any(map(_is_length, argument)):
        return {key: value for key, value in argument.items() if not _is_length(key)}
    if isinstance(argument, list):
        return [pair for pair in argument if not (isinstance(pair, tuple) and _is_length(pair[0]))]
    return argument


def _is_length(header: Any) -> bool:
    return isinstance(header, (str, bytes)) and header.lower() in _LENGTH


def _chat_body(payload: Any) -> dict[str, Any] | None:
    if isinstance(payload, (str, bytes)):
        try:
            payload = json.loads(payload)
        except ValueError:
            return None
    return payload if isinstance(payload, dict) and "messages" in payload else None
