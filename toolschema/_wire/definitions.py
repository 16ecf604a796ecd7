"""A tool as `{name, description, parameters, strict}`."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from .._define.tool import Selection, Tool
from .._errors import DefinitionError, cannot_be_a_tool
from .._schema.patterns import move_refused_patterns
from .._schema.publish import Publisher, complete_schema
from .._schema.rules import MAX_TOOLS, definition_problems, limits_passed
from .plain import fields_of
from .reply import Json, Request


class Published(NamedTuple):
    text: str
    """The definition as JSON text, from which copies are made."""
    why_not_strict: list[str]


_published: WeakKeyDictionary[Tool, Published] = WeakKeyDictionary()
_not_strict: WeakKeyDictionary[Tool, Tool] = WeakKeyDictionary()


def check_tool_count(definitions: list[Json]) -> list[Json]:
    if len(definitions) > MAX_TOOLS:
        raise DefinitionError(
            f"{len(definitions)} tools are offered, but a request takes at most {MAX_TOOLS}. "
            "Pass a shorter list, or group them with namespace(...) on the Responses API."
        )
    return definitions


def with_strictness(tool: Tool, strict: bool | None) -> Tool:
    """Under a request's `strict=False`, return a like record that has the natural schema."""
    if strict is None or strict:
        return tool
    if (known := _not_strict.get(tool)) is None:
        schema = tool.schema
        if schema.get("required") == []:  # which Groq refuses
            schema = {key: value for key, value in schema.items() if key != "required"}
        known = _not_strict[tool] = replace(tool, strict=False, schema=schema)
    return known


def function_definition(tool: Tool) -> Json:
    return json.loads(publish_tool(tool).text)  # type: ignore[no-any-return]


def natural_definition(tool: Tool, key: str) -> Json:
    """Return a definition for an API without strict mode's rules, with the schema under `key`."""
    if tool.is_given:
        schema = complete_schema(tool.schema)
    else:
        schema = deepcopy(Publisher(tool.schema, tool.definitions, strict=False).schema)
    return with_namespace_note(tool, {**name_and_description(tool), key: schema})


def name_and_description(tool: Tool, *notes: str) -> Json:
    description = "\n\n".join(filter(None, (tool.description, *notes)))
    return {"name": tool.name, **({"description": description} if description else {})}


def with_namespace_note(tool: Tool, definition: Json) -> Json:
    """Say what a namespace is for in its members' descriptions, where it has no other place."""
    if tool.group is None:
        return definition
    texts = (definition.get("description"), f"Part of {tool.group.name}: {tool.group.description}")
    return {**definition, "description": "\n\n".join(filter(None, texts))}


def publish_tool(tool: Tool) -> Published:
    if (known := _published.get(tool)) is None:
        known = _published[tool] = _as_given(tool) if tool.is_given else _from_types(tool)
    return known


def _as_given(tool: Tool) -> Published:
    definition = {**name_and_description(tool), "parameters": complete_schema(tool.schema)}
    move_refused_patterns(definition["parameters"])
    definition |= {} if tool.strict is None else {"strict": tool.strict}
    if refused := definition_problems(definition):
        raise cannot_be_a_tool(f"{tool.name}, from {tool.label},", refused)
    reasons = [] if tool.strict else ["its schema is given without strict=True"]
    return Published(json.dumps(definition), reasons)


def _from_types(tool: Tool) -> Published:
    rendering, reasons = _render(tool)
    if tool.strict and reasons:
        raise cannot_be_a_tool(tool.label, [f"{why}, or drop strict=True." for why in reasons])
    move_refused_patterns(rendering.schema)
    definition = {
        **name_and_description(tool),
        "parameters": rendering.schema,
        "strict": rendering.strict,
    }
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


# The keys of a request that concern its tools.

_MANAGED = ("messages", "input", "stream", "previous_response_id", "conversation", "functions")


def request_body(
    request: Request, tools: list[Json], choice_of: Callable[[str, str], Json]
) -> Json:
    """Return the options with the tools, and a choice in the form that `choice_of` writes."""
    body = dict(request.options)
    if managed := [key for key in _MANAGED if key in body]:
        raise DefinitionError(
            f"The agent has {managed[0]!r} in its options, but the loop manages the history, "
            "the tools and streaming (through on_text). Remove it."
        )
    if not request.may_force:
        _unforce(body)
    # Hosted tools, such as web search, come through the options.
    if tools := [*tools, *(body.pop("tools", None) or ())]:
        body["tools"] = tools
        if (choice := fields_of(body.get("tool_choice"))).get("type") in ("function", "custom"):
            body["tool_choice"] = choice_of(
                choice["type"], choice.get(choice["type"], choice)["name"]
            )
        elif choice.get("type") == "allowed_tools" and request.answer_tool:
            body["tool_choice"] = _also_allowing(choice, choice_of("function", request.answer_tool))
    else:  # the API refuses these without tools
        body.pop("tool_choice", None)
        body.pop("parallel_tool_calls", None)
    stream_options = body.pop("stream_options", None)
    if request.stream:
        body["stream"] = True
        body |= {"stream_options": stream_options} if stream_options else {}
    return body


def allowed_tools(options: Mapping[str, Any]) -> Selection | None:
    choice = fields_of(_option(options, "tool_choice"))
    if choice.get("type") != "allowed_tools":
        return None
    # Chat Completions nests the list one level deeper than Responses does.
    return _selection(fields_of(choice.get("allowed_tools", choice)).get("tools"))


def offered_tools(keywords: Mapping[str, Any]) -> Selection:
    tools, namespaces = _selection(_option(keywords, "tools"))
    # In a choice, a namespace with no members means them all. In `tools` it offers none.
    return Selection(tools, [(name, members) for name, members in namespaces if members])


def _option(keywords: Mapping[str, Any], key: str) -> Any:
    """Return what is sent under `key`. The SDK lets `extra_body` win over a keyword."""
    return fields_of(keywords.get("extra_body")).get(key, keywords.get(key))


def _selection(entries: Any) -> Selection:
    selection = Selection([], [])
    for entry in map(fields_of, entries or ()):
        kind = str(entry.get("type"))
        flat = {**entry, **fields_of(entry.get(kind))}  # Chat has the name under "function"
        name = flat.get("name", "")
        if kind == "namespace":
            members = [member.get("name") for member in flat.get("tools") or ()]
            selection.namespaces.append((name, members))
        else:
            selection.tools.append((name, flat.get("namespace")))
    return selection


def _also_allowing(choice: Any, entry: Json) -> Json:
    if nested := choice.get("allowed_tools"):
        return {**choice, "allowed_tools": _also_allowing(nested, entry)}
    return {**choice, "tools": [*(choice.get("tools") or ()), entry]}


def user_message(text: str) -> Json:
    return {"role": "user", "content": text}


def answer_format(request: Request) -> Json | None:
    """Return `{name, description, schema, strict}` for a typed answer."""
    if request.output is None:
        return None
    if "response_format" in request.options or "format" in fields_of(request.options.get("text")):
        raise DefinitionError("The agent has both output= and a format in its options. Remove one.")
    shape = function_definition(request.output)
    shape["schema"] = shape.pop("parameters")
    return shape


def _unforce(body: Json) -> None:
    """Leave a choice that lets the model answer in words."""
    choice = body.pop("tool_choice", None)
    if choice in ("auto", "none"):
        body["tool_choice"] = choice
    elif fields_of(choice).get("type") == "allowed_tools":
        nested = choice.get("allowed_tools")
        freed = {"allowed_tools": {**nested, "mode": "auto"}} if nested else {"mode": "auto"}
        body["tool_choice"] = {**choice, **freed}
