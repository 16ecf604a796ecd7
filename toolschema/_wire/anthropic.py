"""Anthropic's Messages API, for `schemas` and `dispatch`. Its members are those of `Dialect`.

Calls and results are blocks in a message's content:

    {"type": "tool_use", "id": "toolu_1", "name": "add", "input": {"n": 1}}
    {"type": "tool_result", "tool_use_id": "toolu_1", "content": "2"}
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from .._errors import unusable_tool_error
from .._limits import make_distinct_name
from .._schema.nodes import Schema, walk
from .._schema.patterns import add_note, move_refused_patterns
from .definitions import natural_definition
from .fragments import Prose
from .mending import Calls, Ids, is_json_object, sendable_arguments, sendable_name
from .plain import fields_of, holds_calls, plain
from .reply import (
    BROKE_OFF,
    PDF,
    CallResult,
    Json,
    ModelReply,
    PartialCall,
    RawCall,
    base64_in,
    is_image,
    text_in,
    write_parts,
)

if TYPE_CHECKING:
    from .._define.tool import Tool
    from .._records import Part

# Any other stop reason, known today or not, means that the message is not whole.
_CALLS_MAY_RUN = ("tool_use", "end_turn")
_NOT_CUT_SHORT = (*_CALLS_MAY_RUN, "stop_sequence", "pause_turn", "compaction")
# What may go back from a model that declined, beside server tools' calls with their results.
_KEPT_BEFORE_FALLBACK = ("text", "fallback", "compaction")

TITLE = "Anthropic Messages"


def definitions(tools: Sequence[Tool]) -> list[Json]:
    found = [natural_definition(tool, "input_schema") for tool in tools]
    for tool, definition in zip(tools, found, strict=True):
        if unions := sorted(definition["input_schema"].keys() & {"anyOf", "oneOf", "allOf"}):
            problem = f"parameters: {unions[0]} is not allowed at the top level; move it down"
            raise unusable_tool_error(tool.label, [problem])
        move_refused_patterns(definition["input_schema"])
        rename_properties(definition["input_schema"], aliases_of(tool))
    return found


def choice(tool: Tool) -> Json:
    return {"type": "tool", "name": tool.name}


def recognise(data: Any) -> Json | None:
    top = fields_of(data)
    content = top.get("content")
    if top.get("role") != "assistant" or not isinstance(content, list):
        return None
    if top.get("type", "message") != "message" or not ("usage" in top or holds_calls(content)):
        return None
    return {
        "id": top.get("id"),
        "type": "message",
        "role": "assistant",
        "content": [_copy_block(block) for block in content if fields_of(block)],
        # It is null only while the message is still being written.
        "stop_reason": top.get("stop_reason", "end_turn") or BROKE_OFF,
        "stop_details": plain(top.get("stop_details")),
        "usage": plain(top.get("usage")),
    }


def _copy_block(block: Any) -> Json:
    """Keep the nulls in a call's input, and drop what the SDK's helpers have added."""
    fields = {key: value for key, value in fields_of(block).items() if key[:1] != "_"}
    fields.pop("parsed_output", None)
    if "from_" in fields:  # the SDK's name for a fallback block's "from"
        fields["from"] = fields.pop("from_")
    if "input" not in fields:
        return dict(plain(fields))
    arguments = fields.pop("input")
    return {**plain(fields), "input": plain(arguments, keep_nulls=True)}


def read(body: Json, ids: Ids) -> ModelReply:
    """Find a message's calls, and keep those of its blocks that the API takes back."""
    reason = body["stop_reason"]
    is_cut_short = reason not in _NOT_CUT_SHORT
    answered_ids = [block.get("tool_use_id") for block in body["content"]]  # by the server
    last_fallback = _find_last_fallback(body["content"])
    blocks: list[Json] = []
    foreign = []
    calls = Calls(ids)
    prose = Prose()
    for position, block in enumerate(body["content"]):
        if "from_" in block:  # as release 0.2.0 stored it
            block = _copy_block(block)
        kind = block.get("type")
        prose.note_item(kind)
        if kind == "text":
            prose.add(block.get("text"))

        if position < last_fallback and not _outlasts_fallback(block, answered_ids):
            if kind == "tool_use":
                ids.skip()
        elif kind != "tool_use":
            if _is_sendable(block, is_cut_short, answered_ids):
                blocks.append(block)
        elif block.get("toolset_name"):  # one of Anthropic's own tools, which the caller runs
            call_id = ids.take(block.get("id"))
            foreign.append(call_id)
            blocks.append({**block, "id": call_id})
        else:
            function = {"name": block.get("name"), "arguments": block.get("input")}
            for call in calls.add(block, function, block.get("id")):
                # A cut input arrives as a valid object with members missing, so none is trusted.
                call.cut = reason not in _CALLS_MAY_RUN
                call.in_history = {**block, "id": call.id, "name": sendable_name(call.name)}
                _write_arguments(call, sendable_arguments(call.arguments))
                blocks.append(call.in_history)

    text = prose.text()
    refusal = None
    if reason == "refusal":
        refusal = fields_of(body["stop_details"]).get("explanation") or text or "The model refused."
    return ModelReply(
        body=body,
        messages=[{"role": "assistant", "content": blocks}] if blocks else [],
        calls=calls.functions,
        foreign=foreign,
        ids=ids.given,
        text=text,
        refusal=refusal,
        truncated=is_cut_short or any(call.cut for call in calls.functions),
        write_results=write_results,
        write_arguments=_write_arguments,
        restore_names=_restore_property_names,
    )


def _find_last_fallback(content: list[Json]) -> int:
    """Return the position at which the last model took over from one that declined, or 0."""
    positions = [i for i, block in enumerate(content) if block.get("type") == "fallback"]
    return max(positions, default=0)


def _outlasts_fallback(block: Json, answered_ids: list[Any]) -> bool:
    """Whether a block stays when the model that wrote it has declined and another took over."""
    is_server_call = (
        block.get("type") != "tool_use" and "id" in block and block["id"] in answered_ids
    )
    return block.get("type") in _KEPT_BEFORE_FALLBACK or is_server_call or "tool_use_id" in block


def _is_sendable(block: Json, truncated: bool, answered_ids: list[Any]) -> bool:
    """The API refuses blank text, and the blocks that a cut has left unfinished."""
    kind = str(block.get("type"))
    if kind == "text":
        return bool(str(block.get("text", "")).strip())
    if truncated and kind == "thinking":
        return bool(block.get("signature"))
    if truncated and kind.endswith("_tool_use"):  # a server's tool, which needs its result
        return block.get("id") in answered_ids
    return True


def _write_arguments(call: RawCall, arguments: str) -> None:
    sent = json.loads(arguments)
    call.in_history["input"] = rename_keys(sent, call.aliases) if call.aliases else sent


def _restore_property_names(call: RawCall, tool: Tool) -> str:
    call.aliases = aliases_of(tool)
    if not (call.aliases and is_json_object(call.arguments)):
        return call.arguments
    real_names = {alias: name for name, alias in call.aliases.items()}
    return json.dumps(rename_keys(json.loads(call.arguments), real_names), ensure_ascii=False)


def write_results(results: Sequence[CallResult]) -> list[Json]:
    if not results:
        return []
    return [{"role": "user", "content": [_write_result(result) for result in results]}]


def _write_result(result: CallResult) -> Json:
    text, files = write_parts(result, _write_part)
    block: Json = {"type": "tool_result", "tool_use_id": result.id, "content": text}
    if files:
        block["content"] = [{"type": "text", "text": text}]
        block["content"] += [content for _, content in files]
    if result.failed:
        block["is_error"] = True
    return block


def _write_part(part: Part) -> Json | None:
    source = {"type": "url", "url": part.url}
    if data := base64_in(part):
        source = {"type": "base64", "media_type": part.media_type, "data": data}
    if is_image(part):
        return {"type": "image", "source": source}
    if text := text_in(part):
        source = {"type": "text", "media_type": "text/plain", "data": text}
    elif part.media_type != PDF:
        return None
    return {"type": "document", "source": source, "title": part.name}


# Streams

_EVENTS = ("message_start", "content_block_start", "content_block_delta", "message_delta")


def assembler_for(event: Any) -> MessageStream | None:
    return MessageStream() if fields_of(event).get("type") in _EVENTS else None


class MessageStream:
    """The `Assembler` for Messages. Each event names the index of the block that it adds to."""

    def __init__(self) -> None:
        self._head: Json = {"type": "message", "role": "assistant", "stop_reason": None}
        self._usage: Json = {}
        self._blocks: dict[Any, Json] = {}
        self._pieces: dict[tuple[Any, str], list[str]] = {}
        self._prose = Prose()

    def add(self, event: Any) -> str | None:
        data = fields_of(event)
        kind = data.get("type")
        index = data.get("index")
        if kind == "message_start":
            message = fields_of(data.get("message"))
            self._head |= {key: message.get(key) for key in ("id", "stop_reason")}
            self._usage |= plain(message.get("usage")) or {}
            self._blocks = dict(enumerate(map(_copy_block, message.get("content") or ())))
        elif kind == "message_delta":
            self._head |= plain(fields_of(data.get("delta")))
            self._usage |= plain(data.get("usage")) or {}
        elif kind == "content_block_start":
            self._blocks[index] = _copy_block(data.get("content_block"))
            self._prose.note_item(self._blocks[index].get("type"))
            return self._prose.add(self._blocks[index].get("text"))
        elif kind == "content_block_delta":
            if index not in self._blocks:
                raise ValueError("The start of this stream is missing. Pass it unread.")
            return self._add_delta(index, plain(fields_of(data.get("delta")), partial=True))
        return None

    def _add_delta(self, index: Any, delta: Json) -> str | None:
        block = self._blocks[index]
        for key, value in delta.items():
            if key == "citation":
                block["citations"] = [*block.get("citations", ()), value]
            elif key == "signature":
                block[key] = value
            elif key != "type" and isinstance(value, str):
                self._pieces.setdefault((index, key), []).append(value)
        return self._prose.add(delta.get("text"))

    def calls(self) -> list[PartialCall]:
        found = []
        for index, block in self._blocks.items():
            if block.get("type") == "tool_use":
                pieces = self._pieces.get((index, "partial_json"), [])
                call = PartialCall(index, block.get("id"), block.get("name"), pieces, is_exact=True)
                found.append(call)
        return found

    def absorb_error(self, error: Exception, source: Any) -> bool:
        # The SDK's helper gives up on an input that is not JSON. That leaves no stop reason.
        # Only its wording tells this ValueError from any other.
        return isinstance(error, ValueError) and "tool parameter JSON" in str(error)

    def assemble(self) -> Json:
        blocks = {index: dict(block) for index, block in self._blocks.items()}
        for (index, key), pieces in self._pieces.items():
            block = blocks[index]
            text = "".join(pieces)
            if key != "partial_json":
                block[key] = block.get(key, "") + text
            elif text:  # broken text stays text, for validation to explain
                block["input"] = json.loads(text) if is_json_object(text) else text
        return {**self._head, "content": list(blocks.values()), "usage": self._usage or None}


# Aliases for property names
#
# Anthropic refuses a whole request over a name such as `filter[name]`. That one goes out as
# `filter_name__` and a digest, and a call's keys are changed back before they are validated.

_LEGAL_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")

_KEYED_BY_NAME = ("properties", "dependentRequired", "dependentSchemas", "dependencies")
_HOLDING_VALUES = ("default", "const", "enum", "examples")

_aliases: WeakKeyDictionary[Tool, dict[str, str]] = WeakKeyDictionary()


def aliases_of(tool: Tool) -> dict[str, str]:
    """Return an alias for each refused name at any depth. It is the same in every process."""
    if (known := _aliases.get(tool)) is None:
        names: set[str] = set()
        for node in _distinct_nodes(natural_definition(tool, "schema")["schema"]):
            names.update(node.get("properties", ()))
        refused = [name for name in names if not _LEGAL_NAME.fullmatch(name)]
        known = _aliases[tool] = {name: make_distinct_name(name, names) for name in refused}
    return known


def rename_properties(root: Schema, aliases: Mapping[str, str]) -> None:
    """Put the aliases into a schema, in place, wherever it names a property."""
    if not aliases:
        return
    for node in _distinct_nodes(root):
        for name, child in node.get("properties", {}).items():
            if name in aliases and isinstance(child, dict):
                add_note(child, f'Stands for "{name}".')
        for keyword in _KEYED_BY_NAME:
            if keyword in node:
                node[keyword] = _rename_in_table(node[keyword], aliases)
        for keyword in _HOLDING_VALUES:
            if keyword in node:
                node[keyword] = rename_keys(node[keyword], aliases)
        if isinstance(node.get("required"), list):
            node["required"] = [aliases.get(name, name) for name in node["required"]]
        if isinstance(node.get("$ref"), str):
            node["$ref"] = _rename_in_pointer(node["$ref"], aliases)


def rename_keys(value: Any, names: Mapping[str, str]) -> Any:
    """Return a copy of a JSON value with its keys renamed, at any depth."""
    if isinstance(value, dict):
        return {names.get(key, key): rename_keys(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [rename_keys(item, names) for item in value]
    return value


def _rename_in_table(table: dict[str, Any], aliases: Mapping[str, str]) -> dict[str, Any]:
    renamed = {}
    for name, value in table.items():
        if isinstance(value, list):  # the names that this one requires
            value = [aliases.get(other, other) for other in value]
        renamed[aliases.get(name, name)] = value
    return renamed


def _rename_in_pointer(ref: str, aliases: Mapping[str, str]) -> str:
    """Rename the properties in a `$ref` such as "#/properties/filter%5Bname%5D"."""
    steps = ref.split("/")
    for position in range(1, len(steps)):
        name = unquote(steps[position]).replace("~1", "/").replace("~0", "~")
        if steps[position - 1] == "properties" and name in aliases:
            steps[position] = aliases[name]
    return "/".join(steps)


def _distinct_nodes(root: Schema) -> list[Schema]:
    """Return each schema once, though a hand-written one may be used in several places."""
    return list({id(node): node for _, node in walk(root) if isinstance(node, dict)}.values())
