"""The keys of a request that concern its tools."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..._errors import DefinitionError
from ..plain import fields
from ..reply import Json, Request
from .definitions import function_of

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
        if (choice := fields(body.get("tool_choice"))).get("type") in ("function", "custom"):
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


def allowed(options: Mapping[str, Any]) -> list[Json] | None:
    choice = fields(
        fields(options.get("extra_body")).get("tool_choice", options.get("tool_choice"))
    )
    if choice.get("type") != "allowed_tools":
        return None
    return _named(fields(choice.get("allowed_tools", choice)).get("tools"))


def offered(keywords: Mapping[str, Any]) -> list[Json]:
    entries = _named(fields(keywords.get("extra_body")).get("tools", keywords.get("tools")))
    return [entry for entry in entries if entry.get("type") != "namespace" or entry.get("tools")]


def _named(entries: Any) -> list[Json]:
    """Bring each tool's name to the top, from where Chat Completions nests it."""
    listed = map(fields, entries or ())
    return [{**entry, **fields(entry.get(str(entry.get("type"))))} for entry in listed]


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
    if "response_format" in request.options or "format" in fields(request.options.get("text")):
        raise DefinitionError("The agent has both output= and a format in its options. Remove one.")
    shape = function_of(request.output)
    shape["schema"] = shape.pop("parameters")
    return shape


def _unforce(body: Json) -> None:
    """Leave a choice that lets the model answer in words."""
    choice = body.pop("tool_choice", None)
    if choice in ("auto", "none"):
        body["tool_choice"] = choice
    elif fields(choice).get("type") == "allowed_tools":
        nested = choice.get("allowed_tools")
        freed = {"allowed_tools": {**nested, "mode": "auto"}} if nested else {"mode": "auto"}
        body["tool_choice"] = {**choice, **freed}
