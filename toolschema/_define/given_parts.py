"""Find the parts of a hand-written JSON Schema that may apply to a value."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, NamedTuple

from .nodes import Schema, choices, target_of


def parts_of(node: Any, root: Schema, certain: bool) -> list[Schema]:
    """Return the schemas that apply to one value: those that always do, or all that may."""
    found: dict[int, Schema] = {}
    pending = [node]
    for part in pending:  # which grows on the way
        if not isinstance(part, dict) or id(part) in found:
            continue
        found[id(part)] = part
        pending += part.get("allOf", ())
        if "$ref" in part:
            pending.append(target_of(part["$ref"], root))
        if not certain:
            pending += _conditional(part)
    return list(found.values())


def _conditional(part: Schema) -> list[Any]:
    branches = [*part.get("anyOf", ()), *part.get("oneOf", ()), part.get("then"), part.get("else")]
    return [*branches, *part.get("dependentSchemas", {}).values()]


class WrongTag(NamedTuple):
    key: str
    allowed: list[Any]
    tags_passed: int
    """How many likelier tags the object did have."""


class Parts:
    """Answers for one schema, which are remembered because each item of a list asks again."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._certain: dict[int, list[Schema]] = {}
        self._tags: dict[int, list[tuple[str, list[Any]]]] = {}

    def certain(self, nodes: Iterable[Any]) -> list[Schema]:
        """Return these schemas, with all that they include through `$ref` and `allOf`."""
        found: dict[int, Schema] = {}
        for node in nodes:
            if id(node) not in self._certain:
                self._certain[id(node)] = parts_of(node, self._root, certain=True)
            for part in self._certain[id(node)]:
                found[id(part)] = part
        return list(found.values())

    def possible(self, nodes: Iterable[Any], value: Any) -> list[Schema]:
        """Like `certain`, and with each branch that the value's tag does not rule out."""
        found: dict[int, Schema] = {}
        pending = self.certain(nodes)
        for part in pending:  # which grows on the way
            if id(part) not in found:
                found[id(part)] = part
                branches = [b for b in _conditional(part) if not self.wrong_tag(b, value)]
                pending += self.certain(branches)
        return list(found.values())

    def wrong_tag(self, branch: Any, value: Any) -> WrongTag | None:
        """Find why `{"kind": "cat"}` cannot fit a branch whose `kind` is the constant "dog"."""
        if not isinstance(value, dict):
            return None
        if id(branch) not in self._tags:
            self._tags[id(branch)] = self._tags_of(branch)
        passed = 0
        for key, allowed in self._tags[id(branch)]:
            if value.get(key) is None:
                continue
            if value[key] not in allowed:
                return WrongTag(key, allowed, passed)
            passed += 1
        return None

    def _tags_of(self, branch: Any) -> list[tuple[str, list[Any]]]:
        tags = []
        for part in self.certain([branch]):
            for key, node in part.get("properties", {}).items():
                for inner in self.certain([node]):
                    if (allowed := choices(inner)) is not None:
                        tags.append((key, allowed))
        return sorted(tags, key=lambda tag: len(tag[1]))  # a constant is the likeliest tag
