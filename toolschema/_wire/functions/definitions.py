"""A tool as `{name, description, parameters, strict}`."""

from __future__ import annotations

import json
from copy import deepcopy
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from ..._errors import DefinitionError, cannot_be_a_tool
from ..reply import Json
from .given import completed
from .pattern_notes import move_refused_patterns
from .publish import Publisher
from .rules import MAX_TOOLS, limits_passed, problems

if TYPE_CHECKING:
    from ..._define.tool import Tool


class Published(NamedTuple):
    text: str
    """The definition as JSON text, from which copies are made."""
    why_not_strict: list[str]


_published: WeakKeyDictionary[Tool, Published] = WeakKeyDictionary()
_not_strict: WeakKeyDictionary[Tool, Tool] = WeakKeyDictionary()


def within_limit(definitions: list[Json]) -> list[Json]:
    if len(definitions) > MAX_TOOLS:
        raise DefinitionError(
            f"{len(definitions)} tools are offered, but a request takes at most {MAX_TOOLS}. "
            "Pass a shorter list, or group them with namespace(...) on the Responses API."
        )
    return definitions


def as_offered(tool: Tool, strict: bool | None) -> Tool:
    """Under a request's `strict=False`, return a like record that has the natural schema."""
    if strict is None or strict:
        return tool
    if (known := _not_strict.get(tool)) is None:
        schema = tool.schema
        if schema.get("required") == []:  # which Groq refuses
            schema = {key: value for key, value in schema.items() if key != "required"}
        known = _not_strict[tool] = replace(tool, strict=False, schema=schema)
    return known


def function_of(tool: Tool) -> Json:
    return json.loads(published(tool).text)  # type: ignore[no-any-return]


def natural(tool: Tool, key: str) -> Json:
    """Return a definition for an API without strict mode's rules, with the schema under `key`."""
    if tool.is_given:
        schema = completed(tool.schema)
    else:
        schema = deepcopy(Publisher(tool.schema, tool.definitions, strict=False).schema)
    return ungrouped(tool, {**heading(tool), key: schema})


def heading(tool: Tool, *notes: str) -> Json:
    description = "\n\n".join(filter(None, (tool.description, *notes)))
    return {"name": tool.name, **({"description": description} if description else {})}


def ungrouped(tool: Tool, definition: Json) -> Json:
    """Say what a namespace is for in its members' descriptions, where it has no other place."""
    if tool.group is None:
        return definition
    texts = (definition.get("description"), f"Part of {tool.group.name}: {tool.group.description}")
    return {**definition, "description": "\n\n".join(filter(None, texts))}


def published(tool: Tool) -> Published:
    if (known := _published.get(tool)) is None:
        known = _published[tool] = _as_given(tool) if tool.is_given else _from_types(tool)
    return known


def _as_given(tool: Tool) -> Published:
    definition = {**heading(tool), "parameters": completed(tool.schema)}
    move_refused_patterns(definition["parameters"])
    definition |= {} if tool.strict is None else {"strict": tool.strict}
    if refused := problems(definition):
        raise cannot_be_a_tool(f"{tool.name}, from {tool.label},", refused)
    reasons = [] if tool.strict else ["its schema is given without strict=True"]
    return Published(json.dumps(definition), reasons)


def _from_types(tool: Tool) -> Published:
    rendering, reasons = _render(tool)
    if tool.strict and reasons:
        raise cannot_be_a_tool(tool.label, [f"{why}, or drop strict=True." for why in reasons])
    move_refused_patterns(rendering.schema)
    definition = {**heading(tool), "parameters": rendering.schema, "strict": rendering.strict}
    return Published(json.dumps(definition), reasons)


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
