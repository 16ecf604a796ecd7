"""Give scripted calls the form in which a request offered their tools, so one script fits all."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import NamedTuple

from .._define.namespaces import flat_name
from .._wire.reply import Json
from ._script import KeywordCall, Reply


class Addressed(NamedTuple):
    id: str
    name: str
    arguments: str
    namespace: str | None
    is_text: bool


def offers(request: Json) -> Iterator[tuple[str | None, Json]]:
    """Yield each tool's namespace and its flat definition."""
    for tool in request.get("tools") or ():
        if tool.get("type") == "namespace":
            yield from ((tool["name"], member) for member in tool["tools"])
        else:
            yield None, {**tool, **tool.get(tool.get("type"), {})}


def addressed(request: Json, reply: Reply, number: int) -> list[Addressed]:
    kinds = {(group, tool.get("name")): tool.get("type") for group, tool in offers(request)}
    found = []
    for position, call in enumerate(reply.calls):
        group, name, arguments = None, call.name, call.arguments
        if "." in name and any(namespace for namespace, _ in kinds):
            group, name = name.split(".", 1)
        elif "." in name and (None, flat := flat_name(*name.split(".", 1))) in kinds:
            name = flat
        is_text = kinds.get((group, name)) == "custom"
        if is_text and isinstance(call, KeywordCall):
            values = list(json.loads(arguments).values())
            arguments = values[0] if list(map(type, values)) == [str] else arguments
        call_id = f"call_{number}_{position}" if call.id is None else call.id
        found.append(Addressed(call_id, name, arguments, group, is_text))
    return found
