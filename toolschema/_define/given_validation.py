"""Validate against a given schema with `jsonschema`, in time linear in the value's size.

Its own keywords try every branch of a union at every level, compare each pair of items for
`uniqueItems`, and search with `re`, which cannot be stopped. Those are replaced here.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from fractions import Fraction
from functools import cache
from typing import Any

from jsonschema import FormatChecker, ValidationError
from jsonschema.validators import extend
from pydantic_core import SchemaValidator
from referencing import Registry

from .._schema.nodes import Parts, References, Schema, follow, types_of
from .decoding import describe_unknown_key
from .given_errors import Explained, Problem, describe_choices, explain_union, problems_in
from .given_schema import walk_any_draft
from .patterns import Searcher

Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Schema], Errors]
"""As `jsonschema` calls it: with the validator, the keyword's setting, the value and the schema."""

_REFERENCES_PER_STACK = 50
_MAX_OPEN_REFERENCES = 1000

# A fixed list, since jsonschema's own depends on which other packages are installed.
_FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
_is_moment = SchemaValidator({"type": "datetime"}).isinstance_python


@_FORMATS.checks("date-time")
def _is_date_time(value: object) -> bool:
    if not isinstance(value, str):
        return True
    has_time = value[10:11] in ("T", "t", " ")  # pydantic would also take "2024-01-31" or "2024"
    return has_time and _is_moment(value)


# jsonschema has no other way to hand a keyword the state of one call.
_current: ContextVar[Validation] = ContextVar("validation")


class Compiled:
    """What all the calls to one tool share. It takes over `root`, and changes it."""

    def __init__(self, root: Schema, draft: Any) -> None:
        nodes = [node for _, node in walk_any_draft(root)]
        for node in nodes:
            node.pop("$schema", None)  # at which jsonschema would go back to its own keywords
        self.root = root
        self.definitions = References(root)
        self.parts = Parts(self.definitions)
        # An empty registry, in place of the default that fetches.
        self.validator = _extend_draft(draft)(root, registry=Registry(), format_checker=_FORMATS)
        self.has_many_bases = any("$id" in node or "id" in node for node in nodes[1:])
        """Whether one `$ref` may name different things in different places."""
        anchors = [node for node in nodes if node.keys() & {"$dynamicAnchor", "$recursiveAnchor"}]
        self.is_dynamic = self.has_many_bases and len(anchors) > 1
        """Whether what it names may even depend on the way by which it was reached."""
        self.trusts_tags = not self.has_many_bases and _is_read_alike(nodes, draft)
        """Whether `parts` may rule out a union's branch. Otherwise each is tried."""


def _is_read_alike(nodes: list[Schema], draft: Any) -> bool:
    """Whether this draft heeds all that `Parts` goes by."""
    if "dependentSchemas" in draft.VALIDATORS:
        return True
    for node in nodes:
        if "const" in node and "const" not in draft.VALIDATORS:
            return False
        # Up to draft 7, the keywords beside a `$ref` mean nothing.
        if "$ref" in node and node.keys() & {"const", "enum", "properties", "allOf"}:
            return False
    return True


class Validation:
    """The validation of one call, with what it has worked out so far."""

    def __init__(self, compiled: Compiled, searcher: Searcher) -> None:
        self.compiled = compiled
        self.searcher = searcher
        self.open_references = 0
        # These are keyed by a value's id, so `_values` keeps each value alive.
        self.by_reference: dict[tuple[Hashable, int], list[Problem]] = {}
        self._fingerprints: dict[int, Hashable] = {}
        self._shapes: dict[Hashable, int] = {}
        self._values: list[Any] = []
        self._accepted: dict[tuple[int, int], bool] = {}

    def find_problems(self, value: Any) -> list[Problem]:
        return self._run_validator(self.compiled.validator, value)

    def is_valid(self, node: Any, value: Any) -> bool:
        key = (id(node), id(value))
        if key not in self._accepted:
            validator = self.compiled.validator.evolve(schema=node)
            self._accepted[key] = not self._run_validator(validator, value)
        return self._accepted[key]

    def _run_validator(self, validator: Any, value: Any) -> list[Problem]:
        self._values.append(value)
        token = _current.set(self)
        try:
            return problems_in(validator.iter_errors(value))
        finally:
            _current.reset(token)

    def schemas_for(self, node: Schema, key: str) -> list[Any]:
        """Return the schemas that an object's schema gives to one of its keys."""
        found = self.named_schemas(node, key)
        if not found and "additionalProperties" in node:
            return [node["additionalProperties"]]
        return found

    def named_schemas(self, node: Schema, key: str) -> list[Any]:
        """Return those that it gives by the key's name: in `properties`, or by a pattern."""
        found = []
        if key in node.get("properties", ()):
            found.append(node["properties"][key])
        for pattern, child in node.get("patternProperties", {}).items():
            if self.searcher.has_match(pattern, key):
                found.append(child)
        return found

    def fingerprint_of(self, value: Any) -> Hashable:
        """Return what is equal just if the values are equal in JSON: 1 is 1.0, but not true."""
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, (dict, list)):
            return repr(value)  # as text, since numbers with one hash are easy to find
        if id(value) not in self._fingerprints:
            shape: Hashable
            if isinstance(value, list):
                shape = tuple(map(self.fingerprint_of, value))
            else:
                shape = frozenset((key, self.fingerprint_of(item)) for key, item in value.items())
            self._fingerprints[id(value)] = self._shapes.setdefault(shape, len(self._shapes))
        return self._fingerprints[id(value)]


@cache
def _extend_draft(draft: Any) -> Any:
    """Return the draft's validator class, with our keywords in the place of its own."""
    keywords: dict[str, Keyword] = {
        "additionalProperties": _additional_properties,
        "anyOf": _any_of,
        "multipleOf": _multiple_of,
        "oneOf": _one_of,
        "pattern": _pattern,
        "patternProperties": _pattern_properties,
        "unevaluatedProperties": _unevaluated_properties,
        "uniqueItems": _unique_items,
    }
    if "anyOf" in draft.VALIDATORS:  # draft 3 has its unions in `type`
        keywords["type"] = _type
    keywords = {name: keyword for name, keyword in keywords.items() if name in draft.VALIDATORS}
    for name in ("$ref", "$dynamicRef", "$recursiveRef"):
        if name in draft.VALIDATORS:
            keywords[name] = _remember_results(draft.VALIDATORS[name])
    return extend(draft, keywords)  # type: ignore[no-untyped-call]


# The keywords. An error with no message gets its words in `given_errors`.


def _remember_results(original: Keyword) -> Keyword:
    """Check each value against a reference only once. Only references let a schema recurse."""

    def keyword(validator: Any, ref: str, value: Any, node: Schema) -> Errors:
        state = _current.get()
        target = (ref, id(node)) if state.compiled.has_many_bases else ref
        key = (target, id(value))
        if key not in state.by_reference or state.compiled.is_dynamic:
            errors = original(validator, ref, value, node)
            state.open_references += 1
            if state.open_references % _REFERENCES_PER_STACK:
                state.by_reference[key] = problems_in(errors)
            else:
                state.by_reference[key] = _collect_on_new_stack(errors)
            state.open_references -= 1
        if problems := state.by_reference[key]:
            yield Explained(problems)

    return keyword


def _collect_on_new_stack(errors: Errors) -> list[Problem]:
    """A reference costs several frames, so 100 levels would pass one thread's recursion limit."""
    if _current.get().open_references > _MAX_OPEN_REFERENCES:  # as in {"anyOf": [{"$ref": "#"}]}
        raise RecursionError
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(copy_context().run, problems_in, errors).result()


def _any_of(validator: Any, branches: list[Any], value: Any, _: Schema) -> Errors:
    failures = []
    for branch in _candidates_of(branches, value):
        problems = problems_in(validator.descend(value, branch))
        if not problems:
            return
        failures.append(problems)
    yield _explain_no_match(branches, value, failures)


def _one_of(validator: Any, branches: list[Any], value: Any, _: Schema) -> Errors:
    outcomes = []
    for branch in _candidates_of(branches, value):
        outcomes.append(problems_in(validator.descend(value, branch)))
    if outcomes.count([]) > 1:
        yield ValidationError("")
    elif all(outcomes):
        yield _explain_no_match(branches, value, outcomes)


def _candidates_of(branches: list[Any], value: Any) -> list[Any]:
    """Return the branches that the value's tag does not rule out."""
    compiled = _current.get().compiled
    if not compiled.trusts_tags:
        return branches
    return [branch for branch in branches if not compiled.parts.find_wrong_tag(branch, value)]


def _explain_no_match(branches: list[Any], value: Any, failures: list[list[Problem]]) -> Explained:
    """Explain a union's failure, with the branches that were ruled out by their tags."""
    compiled = _current.get().compiled
    tags = []
    if compiled.trusts_tags:
        for branch in branches:
            if tag := compiled.parts.find_wrong_tag(branch, value):
                tags.append(tag)
    furthest = max((tag.tags_passed for tag in tags), default=0)
    allowed_by_key: dict[str, list[Any]] = {}
    for tag in tags:
        if tag.tags_passed == furthest:
            allowed_by_key.setdefault(tag.key, []).extend(tag.allowed)
    by_tag = []
    for key, allowed in allowed_by_key.items():
        by_tag.append([Problem((key,), "enum", (describe_choices(allowed),))])
    return Explained(explain_union(failures + by_tag))


def _type(validator: Any, _: Any, value: Any, node: Schema) -> Errors:
    """jsonschema's own writes the whole value into its message, at every level of a tree."""
    if not any(validator.is_type(value, kind) for kind in types_of(node)):
        yield ValidationError("")


def _unique_items(_: Any, is_wanted: bool, value: Any, __: Schema) -> Errors:
    if is_wanted and isinstance(value, list):
        distinct = set(map(_current.get().fingerprint_of, value))
        if len(distinct) < len(value):
            yield ValidationError("")


def _multiple_of(_: Any, step: float, value: Any, __: Schema) -> Errors:
    """jsonschema divides floats, and so finds that 19.99 is no multiple of 0.01."""
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("")


def _pattern(_: Any, pattern: str, value: Any, __: Schema) -> Errors:
    if isinstance(value, str) and not _current.get().searcher.has_match(pattern, value):
        yield ValidationError("")


def _pattern_properties(validator: Any, children: Schema, value: Any, _: Schema) -> Errors:
    if not isinstance(value, dict):
        return
    for pattern, child in children.items():
        for key, item in value.items():
            if _current.get().searcher.has_match(pattern, key):
                yield from validator.descend(item, child, path=key)


def _additional_properties(validator: Any, child: Any, value: Any, node: Schema) -> Errors:
    if isinstance(value, dict):
        others = [key for key in value if not _current.get().named_schemas(node, key)]
        yield from _check_other_keys(validator, child, value, others, [node])


def _unevaluated_properties(validator: Any, child: Any, value: Any, node: Schema) -> Errors:
    if not isinstance(value, dict):
        return
    parts = _find_applying_parts(validator, node, value)
    if any("unevaluatedProperties" in part for part in parts[1:]):
        return
    schemas_for = _current.get().schemas_for
    others = [key for key in value if not any(schemas_for(part, key) for part in parts)]
    yield from _check_other_keys(validator, child, value, others, parts)


def _check_other_keys(
    validator: Any, child: Any, value: dict[str, Any], keys: list[str], parts: list[Schema]
) -> Errors:
    """Check the keys that none of `parts` names against `child`, the schema for all others."""
    known: dict[str, Any] = {}
    for part in parts:
        known |= part.get("properties", {})
    for key in keys:
        if child is False:
            text = describe_unknown_key(key, known)[:-1]  # a problem's full stop is added last
            yield Explained([Problem((key,), "unknown", (text,))])
        else:
            yield from validator.descend(value[key], child, path=key)


def _find_applying_parts(validator: Any, node: Schema, value: dict[str, Any]) -> list[Schema]:
    """Return `node`, and the schemas within it that apply to this same object."""
    definitions = _current.get().compiled.definitions

    def is_met(branch: Any) -> bool:
        return next(validator.descend(value, branch), None) is None

    def next_of(part: Schema) -> list[Any]:
        inner = list(part.get("allOf", ()))
        inner += filter(is_met, [*part.get("anyOf", ()), *part.get("oneOf", ())])
        for keyword in ("$ref", "$dynamicRef", "$recursiveRef"):
            if keyword in part:
                inner.append(definitions[part[keyword]])
        if "if" in part and is_met(part["if"]):
            inner += [part["if"], part.get("then")]
        elif "if" in part:
            inner.append(part.get("else"))
        for key, child in part.get("dependentSchemas", {}).items():
            if key in value:
                inner.append(child)
        return inner

    return follow([node], next_of)
