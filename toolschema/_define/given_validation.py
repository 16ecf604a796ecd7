"""Validate with `jsonschema`, in time that grows with the value's size.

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

from .._schema.nodes import Parts, Schema, resolve_ref, types_of
from .decoding import unknown_key
from .given_errors import Explained, Problem, nearest_branch, one_of, problems_in
from .given_schema import subschemas
from .patterns import Searcher

Errors = Iterator[ValidationError]
Keyword = Callable[[Any, Any, Any, Schema], Errors]
"""As `jsonschema` calls it: with the validator, the keyword's setting, the value and the schema."""

_REFERENCES_PER_STACK = 50
_MAX_OPEN_REFERENCES = 1000

# A fixed list, since jsonschema's own depends on which other packages are installed.
_FORMATS = FormatChecker(["date", "email", "ipv4", "ipv6", "uuid"])
_is_moment = SchemaValidator({"type": "datetime"}).isinstance_python
_FORMATS.checks("date-time")(
    lambda value: not isinstance(value, str) or (value[10:11] in tuple("Tt ") and _is_moment(value))
)

# jsonschema has no other way to hand a keyword the state of one call.
_current: ContextVar[Validation] = ContextVar("validation")


class Compiled:
    """What all the calls to one tool share. It takes over `root`, and changes it."""

    def __init__(self, root: Schema, draft: Any) -> None:
        nodes = [node for _, node in subschemas(root)]
        for node in nodes:
            node.pop("$schema", None)  # at which jsonschema would go back to its own keywords
        self.root = root
        self.parts = Parts(root)
        # An empty registry, in place of the default that fetches.
        self.validator = _extended(draft)(root, registry=Registry(), format_checker=_FORMATS)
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

    def problems(self, value: Any) -> list[Problem]:
        return self._problems(self.compiled.validator, value)

    def accepts(self, node: Any, value: Any) -> bool:
        key = (id(node), id(value))
        if key not in self._accepted:
            validator = self.compiled.validator.evolve(schema=node)
            self._accepted[key] = not self._problems(validator, value)
        return self._accepted[key]

    def _problems(self, validator: Any, value: Any) -> list[Problem]:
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
        found = []
        if key in node.get("properties", ()):
            found.append(node["properties"][key])
        for pattern, child in node.get("patternProperties", {}).items():
            if self.searcher.finds(pattern, key):
                found.append(child)
        return found

    def fingerprint(self, value: Any) -> Hashable:
        """Return what is equal just if the values are equal in JSON: 1 is 1.0, but not true."""
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if not isinstance(value, (dict, list)):
            return repr(value)  # as text, since numbers with one hash are easy to find
        if id(value) not in self._fingerprints:
            shape: Hashable
            if isinstance(value, list):
                shape = tuple(map(self.fingerprint, value))
            else:
                shape = frozenset((key, self.fingerprint(item)) for key, item in value.items())
            self._fingerprints[id(value)] = self._shapes.setdefault(shape, len(self._shapes))
        return self._fingerprints[id(value)]


@cache
def _extended(draft: Any) -> Any:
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
            keywords[name] = _remembering(draft.VALIDATORS[name])
    return extend(draft, keywords)  # type: ignore[no-untyped-call]


def _remembering(follow: Keyword) -> Keyword:
    """Follow a reference once for each value. Only references let a schema recurse."""

    def keyword(validator: Any, ref: str, value: Any, node: Schema) -> Errors:
        state = _current.get()
        key = ((ref, id(node)) if state.compiled.has_many_bases else ref, id(value))
        if key not in state.by_reference or state.compiled.is_dynamic:
            errors = follow(validator, ref, value, node)
            state.open_references += 1
            if state.open_references % _REFERENCES_PER_STACK:
                state.by_reference[key] = problems_in(errors)
            else:
                state.by_reference[key] = _problems_on_a_new_stack(errors)
            state.open_references -= 1
        if problems := state.by_reference[key]:
            yield Explained(problems)

    return keyword


def _problems_on_a_new_stack(errors: Errors) -> list[Problem]:
    """A reference costs several frames, so 100 levels would pass one thread's recursion limit."""
    if _current.get().open_references > _MAX_OPEN_REFERENCES:  # as in {"anyOf": [{"$ref": "#"}]}
        raise RecursionError
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(copy_context().run, problems_in, errors).result()


def _any_of(validator: Any, branches: list[Any], value: Any, _: Schema) -> Errors:
    failures = []
    for branch in _candidates(branches, value):
        if not (problems := problems_in(validator.descend(value, branch))):
            return
        failures.append(problems)
    yield _no_branch(branches, value, failures)


def _one_of(validator: Any, branches: list[Any], value: Any, _: Schema) -> Errors:
    outcomes = []
    for branch in _candidates(branches, value):
        outcomes.append(problems_in(validator.descend(value, branch)))
    if outcomes.count([]) > 1:
        yield ValidationError("")
    elif all(outcomes):
        yield _no_branch(branches, value, outcomes)


def _candidates(branches: list[Any], value: Any) -> list[Any]:
    compiled = _current.get().compiled
    if not compiled.trusts_tags:
        return branches
    return [branch for branch in branches if not compiled.parts.wrong_tag(branch, value)]


def _no_branch(branches: list[Any], value: Any, failures: list[list[Problem]]) -> Explained:
    """Explain a union's failure, with the branches that were ruled out by their tags."""
    compiled = _current.get().compiled
    tags = []
    for branch in branches:
        if compiled.trusts_tags and (tag := compiled.parts.wrong_tag(branch, value)):
            tags.append(tag)
    furthest = max((tag.tags_passed for tag in tags), default=0)
    allowed_by_key: dict[str, list[Any]] = {}
    for tag in tags:
        if tag.tags_passed == furthest:
            allowed_by_key.setdefault(tag.key, []).extend(tag.allowed)
    by_tag = [[Problem((key,), one_of(allowed), "enum")] for key, allowed in allowed_by_key.items()]
    return Explained(nearest_branch(failures + by_tag))


def _type(validator: Any, _: Any, value: Any, node: Schema) -> Errors:
    """jsonschema's own writes the whole value into its message, at every level of a tree."""
    if not any(validator.is_type(value, kind) for kind in types_of(node)):
        yield ValidationError("")


def _unique_items(_: Any, is_wanted: bool, value: Any, __: Schema) -> Errors:
    if is_wanted and isinstance(value, list):
        distinct = set(map(_current.get().fingerprint, value))
        if len(distinct) < len(value):
            yield ValidationError("")


def _multiple_of(_: Any, step: float, value: Any, __: Schema) -> Errors:
    """jsonschema divides floats, and so finds that 19.99 is no multiple of 0.01."""
    if type(value) in (int, float) and Fraction(str(value)) % Fraction(str(step)):
        yield ValidationError("")


def _pattern(_: Any, pattern: str, value: Any, __: Schema) -> Errors:
    if isinstance(value, str) and not _current.get().searcher.finds(pattern, value):
        yield ValidationError("")


def _pattern_properties(validator: Any, children: Schema, value: Any, _: Schema) -> Errors:
    if not isinstance(value, dict):
        return
    for pattern, child in children.items():
        for key, item in value.items():
            if _current.get().searcher.finds(pattern, key):
                yield from validator.descend(item, child, path=key)


def _additional_properties(validator: Any, child: Any, value: Any, node: Schema) -> Errors:
    if isinstance(value, dict):
        others = [key for key in value if not _current.get().named_schemas(node, key)]
        yield from _other_keys(validator, child, value, others, [node])


def _unevaluated_properties(validator: Any, child: Any, value: Any, node: Schema) -> Errors:
    if not isinstance(value, dict):
        return
    parts = _parts_that_hold(validator, node, value)
    if any("unevaluatedProperties" in part for part in parts[1:]):
        return
    schemas_for = _current.get().schemas_for
    others = [key for key in value if not any(schemas_for(part, key) for part in parts)]
    yield from _other_keys(validator, child, value, others, parts)


def _other_keys(
    validator: Any, child: Any, value: dict[str, Any], keys: list[str], parts: list[Schema]
) -> Errors:
    known: dict[str, Any] = {}
    for part in parts:
        known |= part.get("properties", {})
    for key in keys:
        if child is False:
            yield Explained([Problem((key,), unknown_key(key, known)[:-1], "unknown")])
        else:
            yield from validator.descend(value[key], child, path=key)


def _parts_that_hold(validator: Any, node: Schema, value: dict[str, Any]) -> list[Schema]:
    """Return `node`, and the schemas within it that apply to this same object."""

    def holds(branch: Any) -> bool:
        return next(validator.descend(value, branch), None) is None

    found: dict[int, Schema] = {}
    pending: list[Any] = [node]
    for part in pending:  # which grows on the way
        if not isinstance(part, dict) or id(part) in found:
            continue
        found[id(part)] = part
        pending += part.get("allOf", ())
        pending += filter(holds, [*part.get("anyOf", ()), *part.get("oneOf", ())])
        for keyword in ("$ref", "$dynamicRef", "$recursiveRef"):
            if keyword in part:
                pending.append(resolve_ref(part[keyword], _current.get().compiled.root))
        if "if" in part and holds(part["if"]):
            pending += [part["if"], part.get("then")]
        elif "if" in part:
            pending.append(part.get("else"))
        pending += [
            child for key, child in part.get("dependentSchemas", {}).items() if key in value
        ]
    return list(found.values())
