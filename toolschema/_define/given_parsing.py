"""From argument text to the values that a hand-written JSON Schema allows."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

from .._limits import MAX_DEPTH
from .._schema.nodes import Parts, Schema, types_of
from .decoding import KeyPath, TooDeep, unknown_key
from .given_errors import MAX_PROBLEMS
from .given_schema import Fit, draft_of
from .given_validation import Compiled, Validation
from .parsing import load_object, refusal
from .patterns import Searcher, TooSlow


class GivenParser:
    def __init__(self, name: str, root: Schema, fit: Fit) -> None:
        self._name = name
        self._fit = fit
        self._compiled = Compiled(deepcopy(root), draft_of(root))

    def parse(self, _: Any, raw: str) -> dict[str, Any]:
        sent = load_object(self._name, raw)
        if problems := dict(_beyond_limits(sent, ())):
            raise refusal(self._name, problems)
        searcher = Searcher(len(raw))
        try:
            values = self._validated(sent, Validation(self._compiled, searcher))
        except TooSlow as error:
            raise refusal(self._name, {(): str(error)}) from None
        except RecursionError:  # each level of the value may be many of the schema
            raise refusal(self._name, {(): "are nested too deeply to check."}) from None
        return {**deepcopy(self._fit.defaults), **values}

    def _validated(self, sent: dict[str, Any], validation: Validation) -> Any:
        root, reader = self._compiled.root, Reader(self._compiled.parts, validation)
        found = validation.problems(sent)
        if found:  # so a null is never dropped from a call that is valid as it stands
            sent = reader.without_nulls(sent, [root], [root])
            found = validation.problems(sent)
        problems = {problem.path: f"{problem.text}." for problem in found}
        unknown = (key for key in sent if not self._fit.takes(key))
        for key in islice(unknown, MAX_PROBLEMS):
            problems[(key,)] = unknown_key(key, self._fit.known)
        if problems:
            raise refusal(self._name, problems)
        return reader.with_integers(sent, [root])


def _beyond_limits(value: Any, path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, float) and not math.isfinite(value):
        yield path, "must be a finite number."
    elif isinstance(value, (dict, list)) and len(path) >= MAX_DEPTH:
        yield (), f"{TooDeep()}."
    elif isinstance(value, (dict, list)):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _beyond_limits(item, (*path, key))


# Read a model's arguments as it meant them, by a hand-written JSON Schema.


class Reader:
    """Makes changed copies of one call's arguments."""

    def __init__(self, parts: Parts, validation: Validation) -> None:
        self._parts = parts
        self._validation = validation

    def without_nulls(self, value: Any, certain: list[Any], possible: list[Any]) -> Any:
        """Drop each null that stands for an optional property's absence.

        `{"query": "tea", "cursor": null}` becomes `{"query": "tea"}`, if `cursor` is a string.
        """
        if not isinstance(value, (dict, list)) or not possible:
            return value
        certain = self._parts.certain(certain)
        possible = self._parts.possible(possible, value)
        if isinstance(value, dict):
            value = {
                key: item
                for key, item in value.items()
                if item is not None or not self._means_absent(key, certain, possible)
            }

        def read(step: str | int, item: Any) -> Any:
            return self.without_nulls(item, self._below(certain, step), self._below(possible, step))

        return _mapped(value, read)

    def _means_absent(self, key: str, certain: list[Schema], possible: list[Schema]) -> bool:
        if any(key in part.get("required", ()) for part in certain):
            return False
        if not all(map(self._allows_null, _declared(certain, key))):
            return True
        declared = _declared(possible, key)
        return bool(declared) and not any(map(self._allows_null, declared))

    def _allows_null(self, node: Any) -> bool:
        return self._validation.accepts(node, None)

    def with_integers(self, value: Any, nodes: list[Any]) -> Any:
        """JSON Schema takes 2.0 for an integer, but `range` does not."""
        if not isinstance(value, (dict, list, float)) or not any(nodes):
            return value
        parts = self._parts.possible(nodes, value)
        if not isinstance(value, float):
            return _mapped(value, lambda at, item: self.with_integers(item, self._below(parts, at)))
        kinds: set[str] = set()
        for part in parts:
            kinds.update(types_of(part))
        if "integer" in kinds and "number" not in kinds and value.is_integer():
            return int(value)
        return value

    def _below(self, parts: list[Schema], step: str | int) -> list[Any]:
        """Return the schemas that these give to one key of an object, or one item of a list."""
        found = []
        for part in parts:
            if isinstance(step, str):
                found += self._validation.schemas_for(part, step)
                continue
            fixed, rest = part.get("prefixItems", ()), part.get("items")
            if isinstance(rest, list):  # an older draft's tuple
                fixed, rest = rest, part.get("additionalItems")
            found.append(fixed[step] if step < len(fixed) else rest)
        return [node for node in found if isinstance(node, dict)]


def _declared(parts: list[Schema], key: str) -> list[Any]:
    """Return a property's schemas. An empty one only lists it, and leaves the rest to others."""
    nodes = [part.get("properties", {}).get(key, {}) for part in parts]
    return [node for node in nodes if node != {}]


def _mapped(value: Any, read: Callable[[Any, Any], Any]) -> Any:
    if isinstance(value, dict):
        return {key: read(key, item) for key, item in value.items()}
    return [read(position, item) for position, item in enumerate(value)]
