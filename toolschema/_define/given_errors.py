"""Put what `jsonschema` found into the words that tools with type hints use.

5 is less than the minimum of 10    becomes    should be greater than or equal to 10
"""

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
    """One thing that is wrong with a value, and the schema's keyword that says so."""

    path: KeyPath
    keyword: str
    texts: tuple[str, ...]
    """What the value should be. A union gives several, of which any one would do."""

    @property
    def text(self) -> str:
        return ", or ".join(self.texts)


class Explained(ValidationError):
    """Problems that are already in words, on their way up through `jsonschema`."""

    def __init__(self, problems: list[Problem]) -> None:
        super().__init__("")
        self.problems = problems


def problems_in(errors: Iterable[Any]) -> list[Problem]:
    """Put `jsonschema`'s errors into words, reading no more of them than can be of use."""
    found: dict[Problem, None] = {}
    for error in errors:
        place = tuple(error.relative_path)
        for problem in islice(_explain_error(error), MAX_PROBLEMS):
            found[problem._replace(path=place + problem.path)] = None
        if len(found) >= MAX_PROBLEMS:
            break
    return list(found)


def _explain_error(error: Any) -> Iterator[Problem]:
    keyword, wanted = error.validator, error.validator_value
    if isinstance(error, Explained):
        yield from error.problems
    elif keyword == "required":
        for key in wanted:
            if key not in error.instance:
                yield Problem((key,), keyword, ("is required",))
    elif keyword == "type":
        kinds = " or ".join(types_of(error.schema))
        yield Problem((), keyword, (f"should be a valid {kinds}",))
    elif keyword == "enum":
        yield Problem((), keyword, (describe_choices(wanted),))
    else:
        text = _WORDS[keyword].format(wanted) if keyword in _WORDS else error.message
        yield Problem((), keyword, (text[:300],))


def describe_choices(allowed: list[Any]) -> str:
    return f"should be {' or '.join(dict.fromkeys(map(repr, allowed))):.300}"


def explain_union(branches: list[list[Problem]]) -> list[Problem]:
    """Given each branch's problems, explain the one that seems meant, or else each of them."""
    least = min(map(_distance_of, branches))
    nearest = [problems for problems in branches if _distance_of(problems) == least]
    if all(problems == nearest[0] for problems in nearest):
        return nearest[0]

    keywords_by_path: dict[KeyPath, dict[str, str]] = {}
    for problems in nearest:
        for problem in problems:
            for text in problem.texts:
                keywords_by_path.setdefault(problem.path, {})[text] = problem.keyword
    found = []
    if len(keywords_by_path) > 1:
        found.append(Problem((), "anyOf", (_MAY_NOT_APPLY,)))
    for path, keyword_by_text in keywords_by_path.items():
        texts = tuple(keyword_by_text)[:4]
        found.append(Problem(path, keyword_by_text[texts[0]], texts))
    return found


def _distance_of(problems: list[Problem]) -> tuple[bool, bool, int]:
    """Rank a branch: the wrong type is furthest off, then the wrong tag, then many problems."""
    wrong_type = any(p.keyword == "type" and not p.path for p in problems)
    wrong_choice = any(p.keyword in ("const", "enum") and len(p.path) <= 1 for p in problems)
    return wrong_type, wrong_choice, len(problems)
