"""Aliases for the property names that Anthropic refuses, along with the whole request.

`filter[name]` goes out as `filter_name__` and a digest, and a call's keys are changed back
before they are validated.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote
from weakref import WeakKeyDictionary

from .._limits import make_distinct_name
from .._schema.nodes import Schema, walk
from .._schema.patterns import add_note
from .definitions import natural_definition

if TYPE_CHECKING:
    from .._define.tool import Tool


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
