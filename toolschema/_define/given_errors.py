"""Say what `jsonschema` found, in the words that typed tools use."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from jsonschema import ValidationError

from .._schema.nodes import types_of
from .decoding import KeyPath

MAX_PROBLEMS = 200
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
    "oneOf": "should match only one of its alternatives",
}
_MAY_NOT_APPLY = "should match one of its alternatives, so not all of these may apply"


class Problem(NamedTuple):
    path: KeyPath
    text: str
    keyword: str


class Explained(ValidationError):
    """Problems that are already in words, on their way up through `jsonschema`."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("")
        self.problems = problems


def problems_in(errors: Iterable[Any]) -> list[Problem]:
    """Read no more errors than can be of use."""
    found: dict[Problem, None] = {}
    for error in errors:
        place = tuple(error.relative_path)
        for problem in islice(_explain(error), MAX_PROBLEMS):
            found[problem._replace(path=place + problem.path)] = None
        if len(found) >= MAX_PROBLEMS:
            break
    return list(found)


def _explain(error: Any) -> Iterator[Problem]:
    keyword, wanted = error.validator, error.validator_value
    if isinstance(error, Explained):
        yield from error.problems
    elif keyword == "required":
        for key in wanted:
            if key not in error.instance:
                yield Problem((key,), "is required", keyword)
    elif keyword == "type":
        yield Problem((), f"should be a valid {' or '.join(types_of(error.schema))}", keyword)
    elif keyword == "enum":
        yield Problem((), one_of(wanted), keyword)
    else:
        text = _WORDS[keyword].format(wanted) if keyword in _WORDS else error.message
        yield Problem((), text[:300], keyword)


def one_of(allowed: list[Any]) -> str:
    return f"should be {' or '.join(dict.fromkeys(map(repr, allowed))):.300}"


def nearest_branch(branches: list[list[Problem]]) -> list[Problem]:
    """Explain the alternative that the model seems to have meant, or else each of them."""
    least = min(map(_distance, branches))
    nearest = [problems for problems in branches if _distance(problems) == least]
    if all(problems == nearest[0] for problems in nearest):
        return nearest[0]

    by_path: dict[KeyPath, dict[str, str]] = {}
    for problems in nearest:
        for path, text, keyword in problems:
            for alternative in text.split(", or "):  # as a union below may have joined them
                by_path.setdefault(path, {})[alternative] = keyword
    found = []
    if len(by_path) > 1:
        found.append(Problem((), _MAY_NOT_APPLY, "anyOf"))
    for path, keywords in by_path.items():
        texts = list(keywords)[:4]
        found.append(Problem(path, ", or ".join(texts), keywords[texts[0]]))
    return found


def _distance(problems: list[Problem]) -> tuple[bool, bool, int]:
    wrong_type = any(p.keyword == "type" and not p.path for p in problems)
    wrong_choice = any(p.keyword in ("const", "enum") and len(p.path) <= 1 for p in problems)
    return wrong_type, wrong_choice, len(problems)
