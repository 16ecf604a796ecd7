"""Keep from a request the regular expressions over which an API might refuse all of it.

    {"type": "string", "pattern": "^(?!tmp)"}
    {"type": "string", "description": "Must match ^(?!tmp)"}

The tool's own validation still enforces them. What goes out may allow more, and never less.
"""

from __future__ import annotations

import json
import re
import warnings
from typing import Any

from .nodes import Schema, nodes_in

# An escape, a set, or anything else that has one meaning in ECMAScript, Python and Rust.
_ESCAPE = r"\\(?:[dDwWsSbBnrtfv1-9]|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|[^A-Za-z0-9<>])"
_SET = rf"\[(?!\^?\])(?:{_ESCAPE}|(?!&&|--|~~|\[:)[^\\\]])+\]"
_TOKEN = re.compile(rf"{_ESCAPE}|{_SET}|\(\?(?::|<?[=!])|(?!\(\?|[*+?}}]\+|\{{,)[^\\\[]")
_BACKTRACKS = re.compile(r"\(\?<?[=!]|\\[1-9]")


def move_refused_patterns(root: Schema) -> None:
    """Move each such pattern into its node's description, in place."""
    # Listed first, and from the outside in, since a node must see the patterns below it.
    nodes = nodes_in(root)
    if not any(map(_has_refused_pattern, nodes)):
        return
    for node in nodes:
        _loosen_conditions(node)
    for node in nodes:
        if _is_refused(node.get("pattern")):
            add_note(node, f"Must match {node.pop('pattern')}")
        if any(map(_is_refused, node.get("patternProperties", ()))):
            add_note(node, f"Further keys, by pattern: {_show(node.pop('patternProperties'))}")
            node.pop("additionalProperties", None)
            node.pop("unevaluatedProperties", None)


def add_note(node: Schema, note: str) -> None:
    """Append a sentence to a node's description."""
    described = node.get("description")
    if described and isinstance(described, str):
        note = f"{described}. {note}" if described[-1].isalnum() else f"{described} {note}"
    node["description"] = note


def _loosen_conditions(node: Schema) -> None:
    """Under these keywords, a schema that allows more would make the whole allow less."""
    if _may_reach_refused_pattern(node.get("not")):
        add_note(node, f"Must not fit {_show(node.pop('not'))}")
    if _may_reach_refused_pattern(node.get("if")):
        rule = {key: node.pop(key) for key in ("if", "then", "else") if key in node}
        add_note(node, f"Must fit {_show(rule)}")
    if any(map(_may_reach_refused_pattern, node.get("oneOf", ()))):
        branches = node.pop("oneOf")
        if "anyOf" in node:
            node.setdefault("allOf", []).append({"anyOf": branches})
        else:
            node["anyOf"] = branches


def _may_reach_refused_pattern(schema: Any) -> bool:
    """Whether it has such a pattern at any depth, or a reference that may lead to one."""
    return any("$ref" in node or _has_refused_pattern(node) for node in nodes_in(schema))


def _has_refused_pattern(node: Schema) -> bool:
    return any(map(_is_refused, [node.get("pattern"), *node.get("patternProperties", ())]))


def _is_refused(pattern: Any) -> bool:
    return isinstance(pattern, str) and (not is_portable(pattern) or has_backtracking(pattern))


def _show(schema: Any) -> str:
    return json.dumps(schema, ensure_ascii=False)


# What servers can read


def is_portable(pattern: str) -> bool:
    """Whether a pattern means the same to pydantic, to JSON Schema and to a server."""
    return "".join(split_pattern(pattern)) == pattern and is_compilable(pattern)


def has_backtracking(pattern: str) -> bool:
    """Whether it has lookaround or a backreference, which no grammar can express."""
    return any(map(_BACKTRACKS.fullmatch, split_pattern(pattern)))


def is_compilable(pattern: str) -> bool:
    """Whether a validator's check of the format "regex" passes."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            re.compile(pattern)
        except (re.error, OverflowError, RecursionError):
            return False
    return True


def split_pattern(pattern: str) -> list[str]:
    """Split a pattern into escapes, sets, openings of groups and single characters."""
    return _TOKEN.findall(pattern)
