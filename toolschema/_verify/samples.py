"""Make up a value that fits a JSON Schema, the same in every run.

    {"properties": {"city": {"type": "string"}, "days": {"type": "integer", "minimum": 3}}}

gives `{"city": "example", "days": 3}`. Each kind of schema proposes candidates, and a validator
picks the first that fits, so a keyword that is not understood here cannot give a wrong value.
"""

from __future__ import annotations

import math
import re
import string
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from jsonschema import Draft202012Validator
from referencing import Registry

from .._schema.nodes import Schema, enum_values_of, resolve_ref, types_of
from .._schema.patterns import split_pattern

_FULL_DEPTH = 5
"""Below this, values are as small as they may be, which ends a recursive schema."""
_MAX_DEPTH = 25
_MAX_SIZE = 10_000
_FORMATS = {
    "date": "2030-01-1{}", "date-time": "2030-01-1{}T09:30:00Z", "time": "09:3{}:00Z",
    "duration": "PT{}H", "email": "user{}@example.com", "hostname": "host{}.example.com",
    "ipv4": "192.0.2.{}", "ipv6": "2001:db8::{}", "uri": "https://example.com/{}",
    "url": "https://example.com/{}", "uuid": "00000000-0000-4000-8000-00000000000{}",
}  # fmt: skip
_ALPHABET = "a1A" + string.ascii_letters + string.digits + "-_. " + string.punctuation


class NoSample(Exception):
    """None of the candidates fits the schema."""


def sample(schema: Schema, *, variant: int = 0, leave_out: bool = False) -> Any:
    """Return a value that fits.

    Args:
        variant: Another number gives another value, where the schema allows one.
        leave_out: Leave out optional properties, and give null where it may stand for that.
    """
    try:
        return _Sampler(schema, leave_out).value(schema, variant, depth=0)
    except Exception as error:  # a schema that is no schema fails the validator in any way
        raise NoSample from error


class _Sampler:
    def __init__(self, root: Schema, leave_out: bool) -> None:
        self._root = root
        self._leave_out = leave_out
        self._validator = Draft202012Validator(root, registry=Registry())  # it fetches nothing

    def value(self, node: Any, variant: int, depth: int) -> Any:
        if depth < _MAX_DEPTH:
            validator = self._validator.evolve(schema=node)
            for candidate in self._candidates(self._flat(node), variant, depth):
                if validator.is_valid(candidate):
                    return candidate
        raise NoSample

    def _flat(self, node: Any) -> Schema:
        """Merge what `$ref` and `allOf` bring into the node itself."""
        flat = dict(node) if isinstance(node, dict) else {}
        parts = list(flat.pop("allOf", ()))
        if "$ref" in flat:
            parts.append(resolve_ref(flat.pop("$ref"), self._root))
        for part in parts:
            flat = _merged(self._flat(part), flat)
        return flat

    def _candidates(self, node: Schema, variant: int, depth: int) -> Iterator[Any]:
        if depth > _FULL_DEPTH or (self._leave_out and depth > 0):
            yield None
        if listed := enum_values_of(node):
            yield from sorted(_rotated(listed, variant), key=lambda value: value is None)
            return
        if depth > 0 and not self._leave_out:  # the author's own values are the likeliest to work
            own = [*node.get("examples", ()), node.get("default")]
            yield from (value for value in own[variant:] if value not in (None, "", [], {}))
        if branches := node.get("anyOf") or node.get("oneOf"):
            rest = {key: value for key, value in node.items() if key not in ("anyOf", "oneOf")}
            for branch in sorted(map(self._flat, branches), key=lambda b: types_of(b) == ["null"]):
                with suppress(NoSample):
                    yield self.value(_merged(rest, branch), variant, depth + bool(depth))
            return
        kinds = types_of(node) or ["object" if "properties" in node else "string"]
        for kind in sorted(kinds, key=lambda kind: kind == "null"):
            with suppress(NoSample):
                yield from self._of_type(kind, node, variant, depth)

    def _of_type(self, kind: str, node: Schema, variant: int, depth: int) -> Iterator[Any]:
        if kind == "object":
            if depth <= _FULL_DEPTH and not self._leave_out:
                yield self._object(node, variant, depth, with_optional=True)
            yield self._object(node, variant, depth, with_optional=False)
        elif kind == "array":
            if depth <= _FULL_DEPTH:
                with suppress(NoSample):
                    yield self._array(node, variant, depth, least=1)
            yield self._array(node, variant, depth, least=0)
        elif kind == "string":
            yield from _strings(node, variant)
        elif kind in ("integer", "number"):
            yield from _numbers(node, variant)
        else:
            yield False if kind == "boolean" else None  # False, since it may be `force` or `delete`

    def _object(self, node: Schema, variant: int, depth: int, with_optional: bool) -> Schema:
        properties, required = node.get("properties", {}), node.get("required", [])
        others = node.get("additionalProperties", True)
        value = {}
        for name in dict.fromkeys([*properties, *required]):
            if name in required:
                value[name] = self.value(properties.get(name, others), variant, depth + 1)
            elif with_optional:
                with suppress(NoSample):
                    value[name] = self.value(properties[name], variant, depth + 1)
        for number in range(len(value), min(node.get("minProperties", 0), _MAX_SIZE)):
            value[f"key{number}"] = self.value(others, variant, depth + 1)
        return value

    def _array(self, node: Schema, variant: int, depth: int, least: int) -> list[Any]:
        schemas = list(node.get("prefixItems", ()))
        size = min(max(least, node.get("minItems", 0)), _MAX_SIZE)
        schemas += [node.get("items", True)] * (size - len(schemas))
        return [self.value(each, variant + n, depth + 1) for n, each in enumerate(schemas)]


def _merged(one: Schema, other: Schema) -> Schema:
    merged = {**one, **other}
    if "properties" in one and "properties" in other:
        merged["properties"] = {**one["properties"], **other["properties"]}
    if "required" in one and "required" in other:
        merged["required"] = [*one["required"], *other["required"]]
    return merged


def _rotated(values: list[Any], steps: int) -> list[Any]:
    start = steps % len(values)
    return values[start:] + values[:start]


def _numbers(node: Schema, variant: int) -> Iterator[float]:
    low = node.get("minimum", node.get("exclusiveMinimum"))
    high = node.get("maximum", node.get("exclusiveMaximum"))
    step = node.get("multipleOf", 1)
    yield step * (variant + 1)
    if low is not None:
        first = math.ceil(low / step)
        yield from (step * (first + more) for more in (variant, variant + 1, 0, 1))
    if high is not None:
        last = math.floor(high / step)
        yield from (step * (last - less) for less in (variant, variant + 1, 0, 1))
    if low is not None and high is not None:
        yield (low + high) / 2


def _strings(node: Schema, variant: int) -> Iterator[str]:
    if node.get("format") in _FORMATS:
        yield _FORMATS[node["format"]].format(variant % 9 + 1)
    shortest = min(node.get("minLength", 0), _MAX_SIZE)
    word = f"example{variant + 1}" if variant else "example"
    yield word.ljust(shortest, "x")[: node.get("maxLength")]
    if "pattern" in node:
        for repeats in (1, 0, *range(2, shortest + 1)):
            text = _matching(iter(split_pattern(node["pattern"])), repeats, variant)
            yield text
            yield text.ljust(shortest, "x")


def _matching(pattern: Iterator[str], repeats: int, variant: int) -> str:
    """Write text for a pattern's tokens, up to the end of their group.

    It takes the first of several alternatives, and has `*` and `+` repeat `repeats` times.
    """
    alternatives: list[list[str]] = [[]]
    previous = ""
    for token in pattern:
        pieces = alternatives[-1]
        if token == ")":
            break
        if token == "|":
            alternatives.append([])
        elif token.startswith("("):
            inner = _matching(pattern, repeats, variant)
            pieces.append(inner if token in ("(", "(?:") else "")  # lookaround has no width
        elif token == "{":
            least, comma, most = "".join(iter(pattern.__next__, "}")).partition(",")
            ceiling = int(most or _MAX_SIZE) if comma else int(least)
            pieces[-1] *= min(max(int(least), repeats), ceiling, _MAX_SIZE)
        elif token in ("*", "+"):
            pieces[-1] *= max(repeats, token == "+")
        elif token == "?":
            if previous not in ("*", "+", "?", "{"):  # after those, it only makes them lazy
                pieces[-1] = ""
        elif token not in ("^", "$", r"\b", r"\B"):
            fitting = [
                character for character in _ALPHABET + token if re.fullmatch(token, character)
            ]
            pieces.append(_rotated(list(dict.fromkeys(fitting)), variant)[0] if fitting else "")
        previous = token
    return "".join(alternatives[0])
