"""Read a JSON Schema: visit its nodes, follow its references, and ask what a node allows.

A *node* is any schema within the root schema. Take this one:

    {"anyOf": [{"$ref": "#/$defs/Cat"}, {"type": "null"}]}

`walk` lists what is written inside it, with paths for messages. `follow` is the one way through
references, unions and `allOf`, and these are built on it:

- its *alternatives* are the plain nodes of which a value must match one: Cat, and null;
- its *parts* are the nodes that apply to the same value, certainly or possibly.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

Schema = dict[str, Any]

Definitions = Mapping[str, Any]
"""The target of each `$ref`. pydantic lists them. A hand-written schema has `References`."""

JSON_TYPES: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
_HOLD_A_MAPPING = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_HOLD_A_LIST = ("anyOf", "oneOf", "allOf", "prefixItems")
# The keywords that hold one schema, each with its step in a path.
_HOLD_ONE = {
    **dict.fromkeys(("items", "additionalItems", "unevaluatedItems", "contains"), "[]"),
    **dict.fromkeys(("additionalProperties", "unevaluatedProperties", "propertyNames"), "[]"),
    **{keyword: f".{keyword}" for keyword in ("not", "if", "then", "else")},
}


# What is written inside a node


def walk(node: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """Yield a node and all that is written inside it, each with a path such as `items[].name`."""
    yield path.lstrip("."), node
    if isinstance(node, dict):
        for step, child in children_of(node):
            yield from walk(child, path + step)


def nodes_in(root: Any) -> list[Schema]:
    """Return what `walk` yields, without the paths and the schemas `true` and `false`."""
    return [node for _, node in walk(root) if isinstance(node, dict)]


def children_of(node: Schema) -> Iterator[tuple[str, Any]]:
    """Yield each schema directly inside a node, with its step in a path.

    They are found by their place, so a property named "items" is not read as a keyword.
    """
    for keyword in _HOLD_A_MAPPING:
        if isinstance(node.get(keyword), dict):
            prefix = "." if keyword == "properties" else f".{keyword}."
            for name, child in node[keyword].items():
                yield f"{prefix}{name}", child
    for keyword in _HOLD_A_LIST:
        if isinstance(node.get(keyword), list):
            for child in node[keyword]:
                yield "", child
    for keyword, step in _HOLD_ONE.items():
        if isinstance(node.get(keyword), dict):
            yield step, node[keyword]


# Where a node leads


def follow(
    starts: Iterable[Any], next_of: Callable[[Schema], list[Any]], *, depth_first: bool = False
) -> list[Schema]:
    """Return these nodes and all that `next_of` leads to, each once, so that a cycle ends.

    The nearest come first. With `depth_first`, the order is that in which the schema reads.
    """
    found: dict[int, Schema] = {}
    pending = deque(starts)
    while pending:
        node = pending.popleft()
        if not isinstance(node, dict) or id(node) in found:
            continue
        found[id(node)] = node
        if depth_first:
            pending.extendleft(reversed(next_of(node)))
        else:
            pending.extend(next_of(node))
    return list(found.values())


def leaves_of(node: Any, next_of: Callable[[Schema], list[Any]]) -> list[Schema]:
    """Return the nodes at which `follow` ends, in the order in which the schema reads."""
    return [each for each in follow([node], next_of, depth_first=True) if not next_of(each)]


def alternatives_of(node: Schema, definitions: Definitions) -> list[Schema]:
    """Flatten a natural schema's unions and references into the plain nodes that may match."""
    if not branches_of(node, definitions):
        return [node]
    return leaves_of(node, lambda each: branches_of(each, definitions))


def branches_of(node: Schema, definitions: Definitions) -> list[Any]:
    """Return a natural node's target if it is a reference, or its members if it is a union."""
    if "$ref" in node:
        return [definitions[node["$ref"]]]
    return node.get("anyOf") or node.get("oneOf") or []


def certain_parts_of(node: Any, definitions: Definitions) -> list[Schema]:
    """Return the schemas that a value must satisfy together: the node, `allOf` and `$ref`."""
    return follow([node], lambda part: _includes_of(part, definitions))


def possible_parts_of(node: Any, definitions: Definitions) -> list[Schema]:
    """Return the certain parts, with those that apply to only some values, such as `anyOf`."""
    return follow([node], lambda part: _includes_of(part, definitions) + _conditionals_of(part))


def _includes_of(part: Schema, definitions: Definitions) -> list[Any]:
    included = list(part.get("allOf", ()))
    if "$ref" in part:
        included.append(definitions[part["$ref"]])
    return included


def _conditionals_of(part: Schema) -> list[Any]:
    branches = [*part.get("anyOf", ()), *part.get("oneOf", ()), part.get("then"), part.get("else")]
    return [*branches, *part.get("dependentSchemas", {}).values()]


class References(dict[str, Any]):
    """The `Definitions` of a hand-written schema, each resolved when it is first asked for."""

    def __init__(self, root: Schema) -> None:
        super().__init__()
        self._root = root

    def __missing__(self, ref: str) -> Any:
        self[ref] = resolve_ref(ref, self._root)
        return self[ref]


def resolve_ref(ref: str, root: Schema) -> Any:
    """Return the node of `root` that a `$ref` names, or None. Nothing is ever fetched."""
    # Not at the top: it is slow to import, and a tool with type hints never comes here.
    from urllib.parse import urljoin

    from referencing import Anchor, Registry, Specification
    from referencing.exceptions import Unresolvable

    base = str(root.get("$id", "")).partition("#")[0]

    def anchors_in(_: Any, schema: Any) -> Iterator[Any]:
        for node in reversed(nodes_in(schema)):  # so that the first of a name wins
            for name in _anchor_names_of(node):
                yield Anchor(name=name, resource=any_draft.create_resource(node))  # type: ignore[call-arg]

    def find_by_id(uri: str) -> Any:
        for node in nodes_in(root):
            if "$id" in node and urljoin(base, str(node["$id"])).rstrip("#") == uri:
                return any_draft.create_resource(node)
        raise LookupError(uri)

    # `referencing`'s own specifications are each for one draft, and for valid schemas only.
    any_draft: Specification[Any] = Specification(  # type: ignore[call-arg]
        name="any draft",
        id_of=lambda _: None,
        subresources_of=lambda _: (),
        maybe_in_subresource=lambda segments, resolver, subresource: resolver,
        anchors_in=anchors_in,
    )
    registry: Registry[Any] = Registry(retrieve=find_by_id)  # type: ignore[call-arg]
    registry = registry.with_resource(base, any_draft.create_resource(root))
    try:
        target = registry.resolver(base).lookup(ref).contents
    except (Unresolvable, TypeError, ValueError):  # the last two for "#/minimum/x", "#/anyOf/x"
        return None
    return target if isinstance(target, (dict, bool)) else None


def _anchor_names_of(node: Schema) -> list[str]:
    names = [node.get("$anchor"), node.get("$dynamicAnchor")]
    if str(node.get("$id")).startswith("#"):  # how draft 7 writes an anchor
        names.append(node["$id"][1:])
    return [name for name in names if isinstance(name, str)]


# What a node allows


def enum_values_of(node: Schema) -> list[Any] | None:
    """Return the only values that a node allows, if it lists them in `const` or `enum`."""
    return [node["const"]] if "const" in node else node.get("enum")


def types_of(node: Schema) -> list[str]:
    """Return the JSON types that a plain node allows. Empty means any."""
    if "type" in node:
        return [node["type"]] if isinstance(node["type"], str) else list(node["type"])
    kinds = [JSON_TYPES.get(type(value), "array") for value in enum_values_of(node) or ()]
    return list(dict.fromkeys(kinds))


def allows_type(node: Schema, kind: str) -> bool:
    """Whether a plain node allows values of this JSON type."""
    kinds = types_of(node)
    return not kinds or kind in kinds


def allows_null(node: Schema, definitions: Definitions) -> bool:
    return any(allows_type(plain, "null") for plain in alternatives_of(node, definitions))


def is_any(node: Any, definitions: Definitions) -> bool:
    """Whether a value of any type will do."""
    if not isinstance(node, dict):
        return True
    return not all(types_of(plain) for plain in alternatives_of(node, definitions))


# Strict mode's encodings, which `publish` writes and `_define/decoding.py` undoes


def encoded_type_of(node: Schema, definitions: Definitions) -> str | None:
    """Return the JSON type that carries a node under `strict=True`, if its own cannot.

    dict[str, int]     "array"    [{"key": "a", "value": 1}]
    tuple[str, int]    "object"   {"item_0": "a", "item_1": 1}
    list[Any]          "string"   "[1, true]"
    """
    if node.get("type") == "object" and not node.get("properties"):
        if node.get("additionalProperties", "properties" not in node) is False:
            return None
        return "string" if is_any(node.get("additionalProperties"), definitions) else "array"
    if node.get("type") != "array" or node.get("maxItems") == 0:
        return None
    items = node.get("prefixItems")
    if not items:
        return "string" if is_any(node.get("items"), definitions) else None
    if any(is_any(item, definitions) for item in items) or "items" in node:
        return "string"
    untitled = [{**item, "title": None} for item in items]
    return "object" if any(item != untitled[0] for item in untitled) else None


def tuple_keys_of(node: Schema) -> list[str]:
    """Return the property names under which strict mode carries a tuple's items."""
    return node.get("x-names") or [f"item_{i}" for i in range(len(node["prefixItems"]))]


# The parts that apply to a given value


class WrongTag(NamedTuple):
    """Why an object cannot fit a branch. A *tag* is a property whose values are listed."""

    key: str
    allowed: list[Any]
    tags_passed: int
    """How many likelier tags the object did have."""


class Parts:
    """The parts of one hand-written schema, remembered because each item of a list asks again."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._certain: dict[int, list[Schema]] = {}
        self._tags: dict[int, list[tuple[str, list[Any]]]] = {}

    def find_certain(self, nodes: Iterable[Any]) -> list[Schema]:
        """Return these schemas, with all that they include through `$ref` and `allOf`."""
        found: dict[int, Schema] = {}
        for node in nodes:
            if id(node) not in self._certain:
                self._certain[id(node)] = certain_parts_of(node, self._definitions)
            for part in self._certain[id(node)]:
                found[id(part)] = part
        return list(found.values())

    def find_possible(self, nodes: Iterable[Any], value: Any) -> list[Schema]:
        """Return the certain parts, with each branch that the value's tag does not rule out."""

        def next_of(part: Schema) -> list[Schema]:
            branches = _conditionals_of(part)
            return self.find_certain(b for b in branches if not self.find_wrong_tag(b, value))

        return follow(self.find_certain(nodes), next_of)

    def find_wrong_tag(self, branch: Any, value: Any) -> WrongTag | None:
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
        for part in self.find_certain([branch]):
            for key, node in part.get("properties", {}).items():
                for inner in self.find_certain([node]):
                    if (allowed := enum_values_of(inner)) is not None:
                        tags.append((key, allowed))
        return sorted(tags, key=lambda tag: len(tag[1]))  # a constant is the likeliest tag
