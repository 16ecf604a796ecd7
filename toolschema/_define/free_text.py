"""A tool whose input is one piece of text, perhaps under a grammar."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from .._errors import cannot_be_a_tool
from .layers import Format
from .nodes import alternatives, types_of
from .parsing import load_object, refusal
from .patterns import whole_matcher
from .tool import FreeText, Tool


def taking_text(tool: Tool, form: Format) -> Tool:
    """Turn a tool of one string into a free-text one. It still takes JSON, which every API has."""
    syntax, grammar = (None, "") if isinstance(form, str) else form
    properties = tool.schema["properties"]
    if len(properties) != 1:
        found = ", ".join(properties) or "none"
        problem = f"format= needs exactly one str parameter, but it has {found}."
        raise cannot_be_a_tool(tool.label, [f"{problem} Mark any others as Injected[...]."])
    [(key, node)] = properties.items()
    plains = alternatives(node, tool.definitions)
    if not any("string" in (types_of(plain) or ["string"]) for plain in plains):
        raise cannot_be_a_tool(tool.label, [f"{key}: gets free text, so annotate it as str."])
    matches = whole_matcher(grammar) if syntax == "regex" else lambda _: True
    if matches is None:
        problem = f"format: {grammar!r:.80} is not a regular expression that the API can read."
        raise cannot_be_a_tool(tool.label, [f"{problem} Use no lookaround or backreferences."])

    def parse(fn: Any, raw: str) -> Any:
        sent = load_object(tool.name, raw)
        if not isinstance(text := sent.get(key, ""), str):
            raise refusal(tool.name, {(key,): "should be a valid string."})
        if key in sent and not matches(text):
            raise refusal(tool.name, {(key,): f"should match the pattern {grammar:.300}"})
        return tool.parse(fn, raw)

    told = node.get("description", "")
    rule = f"It must match this {syntax} grammar:\n{grammar}" if syntax else ""
    described = {**node, "description": "\n".join(filter(None, (told, rule)))}
    if not any(map(types_of, plains)):
        described["type"] = "string"
    return replace(
        tool,
        schema={**tool.schema, "properties": {key: described}},
        parse=parse,
        free_text=FreeText(key, told, syntax, grammar),
        warnings=[warning for warning in tool.warnings if "has no type" not in warning],
    )
