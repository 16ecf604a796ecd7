"""From argument text to the values that a hand-written JSON Schema allows."""

from __future__ import annotations

import math
from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from typing import Any

from .._limits import MAX_DEPTH
from .decoding import KeyPath, TooDeep, unknown_key
from .given_errors import MAX_PROBLEMS
from .given_schema import Fit, draft_of
from .given_validation import Compiled, Validation
from .given_values import Reader
from .nodes import Schema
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
