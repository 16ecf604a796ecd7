"""Enforce a hand-written JSON Schema, in the words that typed tools use."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from copy import deepcopy
from fractions import Fraction
from itertools import islice
from typing import Any

from jsonschema import FormatChecker, ValidationError
from jsonschema.validators import extend
from pydantic_core import SchemaValidator
from referencing import Registry

from .._limits import MAX_DEPTH
from .decoding import KeyPath, TooDeep, unknown_key
from .given_schema import Fit, draft_of, parts_of
from .nodes import Schema, types_of
from .parsing import load_object, refusal
from .patterns import searcher

_MAX_ERRORS = 200
_WORDS = {
    "minimum": "should be greater than or equal to {}",
    "maximum": "should be less than or equal to {}",
    "exclusiveMinimum": "should be greater than {}",
    "exclusiveMaximum": "should be less than {}",
    "multipleOf": "should be a multiple of {}",
    "minLength": "should have at least {} characters",
    "maxLength": "should have at most {} characters",
    "minItems": "should have at least {} items",
    "maxItems": "should have at most {} items",
    "minProperties": "should have at least {} entries",
    "maxProperties": "should have at most {} entries",
    "uniqueItems": "should have no item twice",
    "pattern": "should match pattern '{}'",
    "format": "should be a valid {}",
    "const": "should be {!r}",
    "not": "should not match {}",
}

# A fixed list, since jsonschema's own depends on which other packages are installed.
_FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
_is_moment = SchemaValidator({"type": "datetime"}).isinstance_python
_FORMATS.checks("date-time")(
    lambda value: not isinstance(value, str) or (value[10:11] in tuple("Tt ") and _is_moment(value))
)


def _pattern(_: Any, pattern: str, value: Any, __: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not searcher(pattern)(value):
        yield ValidationError("")


def _multiple_of(_: Any, step: float, value: Any, __: Any) -> Iterator[ValidationError]:
    """jsonschema divides floats, and so finds that 19.99 is no multiple of 0.01."""
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("")


class GivenParser:
    def __init__(self, name: str, root: Schema, fit: Fit) -> None:
        self._name, self._root, self._fit = name, root, fit
        keywords = {"pattern": _pattern, "multipleOf": _multiple_of}
        self._validator = extend(draft_of(root), keywords)(  # type: ignore[no-untyped-call]
            # With `$schema`, a reference to the root would go back to the stock keywords.
            {key: value for key, value in root.items() if key != "$schema"},
            registry=Registry(),  # an empty one, in place of the default that fetches
            format_checker=_FORMATS,
        )

    def parse(self, _: Any, raw: str) -> dict[str, Any]:
        sent = load_object(self._name, raw)
        problems = dict(_beyond_limits(sent, ()))
        if not problems:
            for error in islice(self._validator.iter_errors(sent), _MAX_ERRORS):
                problems |= dict(_explained(error))
            for key in islice((key for key in sent if not self._fit.takes(key)), _MAX_ERRORS):
                problems[(key,)] = unknown_key(key, self._fit.known)
        if problems:
            raise refusal(self._name, problems)
        return {**deepcopy(self._fit.defaults), **self._with_integers([self._root], sent)}

    def _with_integers(self, nodes: list[Any], value: Any) -> Any:
        """JSON Schema takes 2.0 for an integer, but `range` does not."""
        if not isinstance(value, (dict, list, float)) or not any(nodes):
            return value
        parts = [part for node in nodes for part in parts_of(node, self._root, certain=False)]
        if isinstance(value, float):
            kinds = {kind for part in parts for kind in types_of(part)} & {"integer", "number"}
            return int(value) if kinds == {"integer"} and value.is_integer() else value
        if isinstance(value, list):
            items = [part.get("items") for part in parts]
            return [self._with_integers(items, item) for item in value]
        members = [(p.get("properties", {}), p.get("additionalProperties")) for p in parts]
        return {
            key: self._with_integers([named.get(key, rest) for named, rest in members], item)
            for key, item in value.items()
        }


def _beyond_limits(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, float) and not math.isfinite(value):
        yield path, "must be a finite number."
    elif isinstance(value, (dict, list)) and len(path) >= MAX_DEPTH:
        yield (), f"{TooDeep()}."
    elif isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _beyond_limits(item, (*path, key))


def _explained(error: Any) -> Iterator[tuple[KeyPath, str]]:
    path, keyword, wanted = tuple(error.absolute_path), error.validator, error.validator_value
    if keyword == "required":
        yield from (((*path, key), "is required.") for key in wanted if key not in error.instance)
    elif keyword == "additionalProperties":
        known = list(error.schema.get("properties", ()))
        patterns = error.schema.get("patternProperties", ())
        for key in islice(error.instance, len(known) + _MAX_ERRORS):
            if key not in known and not any(re.search(pattern, key) for pattern in patterns):
                yield (*path, key), unknown_key(key, known)
    elif keyword in ("anyOf", "oneOf") and error.context:
        yield from _nearest_branch(error, path)
    elif keyword == "oneOf":
        yield path, "should match only one of its alternatives."
    elif keyword == "type":
        yield path, f"should be a valid {' or '.join(types_of(error.schema))}."
    elif keyword == "enum":
        yield path, f"should be {' or '.join(map(repr, wanted)):.300}."
    else:
        text = _WORDS[keyword].format(wanted) if keyword in _WORDS else error.message
        yield path, f"{text:.300}."


def _nearest_branch(error: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """Explain the alternative that the model seems to have meant, or else each of them."""
    branches: dict[int, list[Any]] = {}
    for inner in error.context:
        branches.setdefault(next(iter(inner.relative_schema_path), -1), []).append(inner)

    def distance(errors: list[Any]) -> tuple[bool, bool, int]:
        wrong_type = any(e.validator == "type" and not e.relative_path for e in errors)
        return wrong_type, any(e.validator in ("const", "enum") for e in errors), len(errors)

    least = min(map(distance, branches.values()))
    found: dict[KeyPath, dict[str, None]] = {}
    for errors in branches.values():
        for inner in errors if distance(errors) == least else ():
            for place, text in _explained(inner):
                found.setdefault(place, {})[text.rstrip(".")] = None
    if len(found) > 1 and sum(distance(errors) == least for errors in branches.values()) > 1:
        yield path, "should match one of its alternatives, so not all of these may apply."
    yield from ((place, ", or ".join(list(texts)[:4]) + ".") for place, texts in found.items())
