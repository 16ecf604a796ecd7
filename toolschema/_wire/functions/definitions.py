"""A tool as `{name, description, parameters, strict}`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from ..._errors import DefinitionError, cannot_be_a_tool
from ..reply import Json
from .publish import Publisher
from .rules import MAX_TOOLS, limits_passed

if TYPE_CHECKING:
    from ..._define.tool import Tool


class Published(NamedTuple):
    text: str
    """The definition as JSON text, from which copies are made."""
    why_not_strict: list[str]


_published: WeakKeyDictionary[Tool, Published] = WeakKeyDictionary()


def functions_of(tools: Sequence[Tool]) -> list[Json]:
    if len(tools) > MAX_TOOLS:
        raise DefinitionError(
            f"{len(tools)} tools are offered, but a request takes at most {MAX_TOOLS}. "
            "Pass a shorter list."
        )
    return [json.loads(published(tool).text) for tool in tools]


def published(tool: Tool) -> Published:
    if (known := _published.get(tool)) is None:
        rendering, reasons = _render(tool)
        if tool.strict and reasons:
            raise cannot_be_a_tool(tool.label, [f"{why}, or drop strict=True." for why in reasons])
        definition = {
            "name": tool.name,
            **({"description": tool.description} if tool.description else {}),
            "parameters": rendering.schema,
            "strict": rendering.strict,
        }
        known = _published[tool] = Published(json.dumps(definition), reasons)
    return known


def _render(tool: Tool) -> tuple[Publisher, list[str]]:
    """Return the schema to send, and the reasons why it cannot be strict."""
    reasons = ["strict=False was asked for"]
    if tool.strict is not False:
        rendering = Publisher(tool.schema, tool.definitions, strict=True)
        reasons = rendering.misfits + ([] if tool.strict else rendering.reencoded)
        reasons += limits_passed(rendering.schema)
        if not reasons:
            return rendering, []
    return Publisher(tool.schema, tool.definitions, strict=False), list(dict.fromkeys(reasons))
