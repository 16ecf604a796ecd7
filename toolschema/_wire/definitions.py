"""What the APIs share in offering tools: a tool's definition, and a request's keys for tools.

    {"name": "weather", "description": "...", "parameters": {...}, "strict": true}

Each API's own module puts that in its wrapper.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from .._define.tool import Selection, Tool
from .._errors import DefinitionError, unusable_tool_error
from .._schema.patterns import move_refused_patterns
from .._schema.publish import Publisher, complete_schema
from .._schema.rules import MAX_TOOLS, check_size_limits, definition_problems
from .plain import fields_of
from .reply import Json, Request

# The loop sets these itself, so an agent's options may not.
_MANAGED = ("messages", "input", "stream", "previous_response_id", "conversation", "functions")


class Published(NamedTuple):
    """A tool's definition under OpenAI's rules."""

    text: str
    """The definition as JSON text, from which copies are made."""
    why_not_strict: list[str]


_published: WeakKeyDictionary[Tool, Published] = WeakKeyDictionary()
_not_strict: WeakKeyDictionary[Tool, Tool] = WeakKeyDictionary()


def function_definition(tool: Tool) -> Json:
    """Return a new `{name, description, parameters, strict}`."""
    return json.loads(publish_tool(tool).text)  # type: ignore[no-any-return]


def natural_definition(tool: Tool, key: str) -> Json:
    """Return a definition for an API without strict mode's rules, with the schema under `key`."""
    if tool.is_given:
        schema = complete_schema(tool.schema)
    else:
        schema = deepcopy(Publisher(tool.schema, tool.definitions, strict=False).schema)
    return with_namespace_note(tool, {**name_and_description(tool), key: schema})


def check_tool_count(definitions: list[Json]) -> list[Json]:
    """Return the definitions, or raise if one request cannot take so many."""
    if len(definitions) > MAX_TOOLS:
        raise DefinitionError(
            f"{len(definitions)} tools are offered, but a request takes at most {MAX_TOOLS}. "
            "Pass a shorter list, or group them with namespace(...) on the Responses API."
        )
    return definitions


def with_strictness(tool: Tool, strict: bool | None) -> Tool:
    """Apply a request's `strict`. Only False has an effect: it gives a copy that is not strict."""
    if strict is None or strict:
        return tool
    if tool not in _not_strict:
        schema = tool.schema
        if schema.get("required") == []:  # which Groq refuses
            schema = {key: value for key, value in schema.items() if key != "required"}
        _not_strict[tool] = replace(tool, strict=False, schema=schema)
    return _not_strict[tool]


def name_and_description(tool: Tool, *notes: str) -> Json:
    """Return the start of a definition, with any notes as more paragraphs of its description."""
    definition: Json = {"name": tool.name}
    if description := "\n\n".join(filter(None, (tool.description, *notes))):
        definition["description"] = description
    return definition


def with_namespace_note(tool: Tool, definition: Json) -> Json:
    """Say what a namespace is for in its members' descriptions, where it has no other place."""
    if tool.group is None:
        return definition
    texts = (definition.get("description"), f"Part of {tool.group.name}: {tool.group.description}")
    return {**definition, "description": "\n\n".join(filter(None, texts))}


def publish_tool(tool: Tool) -> Published:
    """Return the tool's definition, which is written only once."""
    published = _published.get(tool)
    if published is None:
        published = _publish_given(tool) if tool.is_given else _publish_typed(tool)
        _published[tool] = published
    return published


def _publish_given(tool: Tool) -> Published:
    definition = {**name_and_description(tool), "parameters": complete_schema(tool.schema)}
    move_refused_patterns(definition["parameters"])
    if tool.strict is not None:
        definition["strict"] = tool.strict
    if refused := definition_problems(definition):
        raise unusable_tool_error(f"{tool.name}, from {tool.label},", refused)
    reasons = [] if tool.strict else ["its schema is given without strict=True"]
    return Published(json.dumps(definition), reasons)


def _publish_typed(tool: Tool) -> Published:
    rendering, reasons = _render_schema(tool)
    if tool.strict and reasons:
        raise unusable_tool_error(tool.label, [f"{why}, or drop strict=True." for why in reasons])
    move_refused_patterns(rendering.schema)
    definition = {
        **name_and_description(tool),
        "parameters": rendering.schema,
        "strict": rendering.strict,
    }
    return Published(json.dumps(definition), reasons)


def _render_schema(tool: Tool) -> tuple[Publisher, list[str]]:
    """Return the schema to send, and the reasons why it cannot be strict."""
    reasons = ["strict=False was asked for"]
    if tool.strict is not False:
        rendering = Publisher(tool.schema, tool.definitions, strict=True)
        reasons = list(rendering.misfits)
        if not tool.strict:  # parts are re-encoded only if the author insists on strict mode
            reasons += rendering.reencoded
        reasons += check_size_limits(rendering.schema)
        if not reasons:
            return rendering, []
    return Publisher(tool.schema, tool.definitions, strict=False), list(dict.fromkeys(reasons))


# A request's keys


def request_body(
    request: Request, tools: list[Json], choice_of: Callable[[str, str], Json]
) -> Json:
    """Return an agent's options with its tools. `choice_of(type, name)` writes a `tool_choice`."""
    body = dict(request.options)
    for key in _MANAGED:
        if key in body:
            raise DefinitionError(
                f"The agent has {key!r} in its options, but the loop manages the history, "
                "the tools and streaming (through on_text). Remove it."
            )
    if not request.may_force:
        _relax_choice(body)
    hosted_tools = body.pop("tools", None) or ()  # such as web search
    all_tools = [*tools, *hosted_tools]
    if all_tools:
        body["tools"] = all_tools
        choice = fields_of(body.get("tool_choice"))
        kind = choice.get("type")
        if kind in ("function", "custom"):
            name = choice.get(kind, choice)["name"]  # it may be in either API's form
            body["tool_choice"] = choice_of(kind, name)
        elif kind == "allowed_tools" and request.answer_tool:
            body["tool_choice"] = _add_allowed_tool(
                choice, choice_of("function", request.answer_tool)
            )
    else:  # the API refuses these without tools
        body.pop("tool_choice", None)
        body.pop("parallel_tool_calls", None)
    stream_options = body.pop("stream_options", None)
    if request.stream:
        body["stream"] = True
        if stream_options:
            body["stream_options"] = stream_options
    return body


def allowed_tools(options: Mapping[str, Any]) -> Selection | None:
    """Return the tools to which an "allowed_tools" choice limits the model, if there is one."""
    choice = fields_of(_option_of(options, "tool_choice"))
    if choice.get("type") != "allowed_tools":
        return None
    # Chat Completions nests the list one level deeper than Responses does.
    return _read_selection(fields_of(choice.get("allowed_tools", choice)).get("tools"))


def offered_tools(keywords: Mapping[str, Any]) -> Selection:
    """Return the tools that a request's keywords offer."""
    tools, namespaces = _read_selection(_option_of(keywords, "tools"))
    # In a choice, a namespace with no members means them all. In `tools` it offers none.
    return Selection(tools, [(name, members) for name, members in namespaces if members])


def answer_format(request: Request) -> Json | None:
    """Return `{name, description, schema, strict}` for a typed answer."""
    if request.output is None:
        return None
    if "response_format" in request.options or "format" in fields_of(request.options.get("text")):
        raise DefinitionError("The agent has both output= and a format in its options. Remove one.")
    shape = function_definition(request.output)
    shape["schema"] = shape.pop("parameters")
    return shape


def user_message(text: str) -> Json:
    return {"role": "user", "content": text}


def _option_of(keywords: Mapping[str, Any], key: str) -> Any:
    """Return what is sent under `key`. The SDK lets `extra_body` win over a keyword."""
    return fields_of(keywords.get("extra_body")).get(key, keywords.get(key))


def _read_selection(entries: Any) -> Selection:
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


def _add_allowed_tool(choice: Any, entry: Json) -> Json:
    if nested := choice.get("allowed_tools"):
        return {**choice, "allowed_tools": _add_allowed_tool(nested, entry)}
    return {**choice, "tools": [*(choice.get("tools") or ()), entry]}


def _relax_choice(body: Json) -> None:
    """Leave a `tool_choice` that lets the model answer in words."""
    choice = body.pop("tool_choice", None)
    if choice in ("auto", "none"):
        body["tool_choice"] = choice
    elif fields_of(choice).get("type") == "allowed_tools":
        if nested := choice.get("allowed_tools"):  # as Chat Completions has it
            body["tool_choice"] = {**choice, "allowed_tools": {**nested, "mode": "auto"}}
        else:
            body["tool_choice"] = {**choice, "mode": "auto"}
