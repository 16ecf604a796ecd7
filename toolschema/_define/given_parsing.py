"""Parse a call's arguments for a tool with a given schema, reading them as the model meant them.

    {"query": "tea", "cursor": null, "limit": 2.0}    becomes    {"query": "tea", "limit": 2}

That is, if `cursor` is an optional string and `limit` an integer. Nothing else is converted.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

from .._limits import MAX_DEPTH
from .._schema.nodes import Parts, Schema, types_of
from .decoding import TOO_DEEP, KeyPath, describe_unknown_key
from .given_errors import MAX_PROBLEMS
from .given_schema import Fit, draft_of
from .given_validation import Compiled, Validation
from .parsing import fields_error, load_object
from .patterns import Searcher, TooSlow


class GivenParser:
    """Parses the arguments of one tool that has a given schema."""

    def __init__(self, root: Schema, fit: Fit) -> None:
        self._fit = fit
        self._compiled = Compiled(deepcopy(root), draft_of(root))

    def read_arguments(self, _: Any, raw: str) -> dict[str, Any]:
        sent = load_object(raw)
        if problems := dict(_check_limits(sent, ())):
            raise fields_error(problems)
        searcher = Searcher(len(raw))
        try:
            values = self._validate(sent, Validation(self._compiled, searcher))
        except TooSlow as error:
            raise fields_error({(): str(error)}) from None
        except RecursionError:  # each level of the value may be many of the schema
            raise fields_error({(): "are nested too deeply to check."}) from None
        # Copied, or a tool that appends to a default of [] would change it for the next call.
        return {**deepcopy(self._fit.defaults), **values}

    def _validate(self, sent: dict[str, Any], validation: Validation) -> Any:
        root = self._compiled.root
        reader = _Reader(self._compiled.parts, validation)
        found = validation.find_problems(sent)
        if found:  # so a null is never dropped from a call that is valid as it stands
            sent = reader.drop_nulls(sent, certain=[root], possible=[root])
            found = validation.find_problems(sent)
        problems = {problem.path: f"{problem.text}." for problem in found}
        unknown = (key for key in sent if not self._fit.allows_key(key))
        for key in islice(unknown, MAX_PROBLEMS):
            problems[(key,)] = describe_unknown_key(key, self._fit.known)
        if problems:
            raise fields_error(problems)
        return reader.restore_integers(sent, [root])


def _check_limits(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    """Find what no schema may allow: NaN, infinity, and too deep a nesting."""
    if isinstance(value, float) and not math.isfinite(value):
        yield path, "must be a finite number."
    elif isinstance(value, (dict, list)) and len(path) >= MAX_DEPTH:
        yield (), f"they are {TOO_DEEP}"
    elif isinstance(value, (dict, list)):
        entries = value.items() if isinstance(value, dict) else enumerate(value)
        for step, item in entries:
            yield from _check_limits(item, (*path, step))


class _Reader:
    """Makes changed copies of one call's arguments."""

    def __init__(self, parts: Parts, validation: Validation) -> None:
        self._parts = parts
        self._validation = validation

    def drop_nulls(self, value: Any, certain: list[Any], possible: list[Any]) -> Any:
        """Drop each null that stands for an optional property's absence.

        `certain` has the schemas that must apply to the value, and `possible` those that may.
        """
        if not isinstance(value, (dict, list)) or not possible:
            return value
        certain = self._parts.find_certain(certain)
        possible = self._parts.find_possible(possible, value)
        if isinstance(value, dict):
            value = {
                key: item
                for key, item in value.items()
                if item is not None or not self._is_null_absence(key, certain, possible)
            }

        def convert(step: str | int, item: Any) -> Any:
            return self.drop_nulls(
                item, self._descend(certain, step), self._descend(possible, step)
            )

        return _convert_items(value, convert)

    def restore_integers(self, value: Any, nodes: list[Any]) -> Any:
        """Turn 2.0 into 2. JSON Schema takes it for an integer, but `range` does not."""
        if not isinstance(value, (dict, list, float)) or not any(nodes):
            return value
        parts = self._parts.find_possible(nodes, value)

        def convert(step: str | int, item: Any) -> Any:
            return self.restore_integers(item, self._descend(parts, step))

        if not isinstance(value, float):
            return _convert_items(value, convert)
        kinds: set[str] = set()
        for part in parts:
            kinds.update(types_of(part))
        if "integer" in kinds and "number" not in kinds and value.is_integer():
            return int(value)
        return value

    def _is_null_absence(self, key: str, certain: list[Schema], possible: list[Schema]) -> bool:
        """Whether a null under this key can only mean that the model left the property out."""
        if any(key in part.get("required", ()) for part in certain):
            return False
        if not all(map(self._allows_null, _property_schemas_of(certain, key))):
            return True
        nodes = _property_schemas_of(possible, key)
        return bool(nodes) and not any(map(self._allows_null, nodes))

    def _allows_null(self, node: Any) -> bool:
        return self._validation.is_valid(node, None)

    def _descend(self, parts: list[Schema], step: str | int) -> list[Any]:
        """Return the schemas that these give to one key of an object, or one item of a list."""
        found = []
        for part in parts:
            if isinstance(step, str):
                found += self._validation.schemas_for(part, step)
            else:
                found.append(_item_schema_of(part, step))
        return [node for node in found if isinstance(node, dict)]


def _item_schema_of(part: Schema, position: int) -> Any:
    if isinstance(part.get("items"), list):  # an older draft's tuple
        fixed = part["items"]
        rest = part.get("additionalItems")
    else:
        fixed = part.get("prefixItems", ())
        rest = part.get("items")
    return fixed[position] if position < len(fixed) else rest


def _property_schemas_of(parts: list[Schema], key: str) -> list[Any]:
    """Return a property's schemas. An empty one only lists it, and leaves the rest to others."""
    nodes = [part.get("properties", {}).get(key, {}) for part in parts]
    return [node for node in nodes if node != {}]


def _convert_items(value: Any, convert: Callable[[Any, Any], Any]) -> Any:
    """Copy a dict or a list, with `convert(key or position, item)` for each item."""
    if isinstance(value, dict):
        return {key: convert(key, item) for key, item in value.items()}
    return [convert(position, item) for position, item in enumerate(value)]
