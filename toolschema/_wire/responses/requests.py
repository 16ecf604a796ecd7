"""What a Responses request carries."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from ..functions.definitions import functions_of
from ..functions.requests import answer_format, request_body
from ..plain import fields
from ..reply import Json, Request
from .items import waiting_items

if TYPE_CHECKING:
    from ..._define.tool import Tool

MAX_ID = 64


def definition(function: Json) -> Json:
    return {"type": "function", **function}


def definitions(tools: Sequence[Tool]) -> list[Json]:
    return [definition(function) for function in functions_of(tools)]


def choice(name: str) -> Json:
    return {"type": "function", "name": name}


def request(client: Any, request: Request) -> partial[Any]:
    body = request_body(request, definitions(request.tools), choice)
    if request.instructions:
        body["instructions"] = request.instructions
    if effort := body.pop("reasoning_effort", None):
        body["reasoning"] = {**body.get("reasoning", {}), "effort": effort}
    if shape := answer_format(request):
        body["text"] = {**(body.get("text") or {}), "format": {"type": "json_schema", **shape}}
    return partial(client.responses.create, input=request.history, **body)


def call_ids(history: Sequence[Any]) -> set[str]:
    found = (fields(item).get("call_id") for item in history)
    return {call_id for call_id in found if isinstance(call_id, str)}


def unanswered(history: Sequence[Any]) -> list[str]:
    waiting = waiting_items(history).items()
    # An async call may be answered in any later request.
    return [key for key, item in waiting if not (item.get("async") or item.get("async_"))]
