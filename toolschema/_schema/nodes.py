"""Small questions about JSON Schema nodes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin

Schema = dict[str, Any]

JSON_TYPES: dict[type, str] = {
    str: "string",
    bool: "boolean",
    int: "integer",
    float: "number",
    list: "array",
    dict: "object",
    type(None): "null",
}
_BY_NAME = ("properties", "patternProperties", "dependentSchemas", "$defs", "definitions")
_SINGLE = {
    **dict.fromkeys(("items", "additionalItems", "unevaluatedItems", "contains"), "[]"),
    **dict.fromkeys(("additionalProperties", "unevaluatedProperties", "propertyNames"), "[]"),
    **{keyword: f".{keyword}" for keyword in ("not", "if", "then", "else")},
}


def children(node: Schema) -> Iterator[tuple[str, Any]]:
    """Yield subschemas with their path step, by position, so that no name is read as a keyword."""
    for keyword in _BY_NAME:
        if isinstance(node.get(keyword), dict):
            prefix = "." if keyword == "properties" else f".{keyword}."
            yield from ((f"{prefix}{name}", child) for name, child in node[keyword].items())
    for keyword in ("anyOf", "oneOf", "allOf", "prefixItems"):
        if isinstance(node.get(keyword), list):
            yield from (("", child) for child in node[keyword])
    for keyword, step in _SINGLE.items():
        if isinstance(node.get(keyword), dict):
            yield step, node[keyword]


def walk(node: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    yield path.lstrip("."), node
    if isinstance(node, dict):
        for step, child in children(node):
            yield from walk(child, path + step)


def resolve_ref(ref: str, root: Schema) -> Any:
    """Return the part of `root` that a `$ref` names, or None. Nothing is ever fetched."""
    address, _, fragment = ref.partition("#")
    base, fragment = str(root.get("$id", "")).partition("#")[0], unquote(fragment)
    target: Any = root
    if address:
        wanted = urljoin(base, address)
        target = _first(
            root, lambda n: "$id" in n and urljoin(base, str(n["$id"])).rstrip("#") == wanted
        )
    if fragment and not fragment.startswith("/"):
        return _first(
            target,
            lambda n: (
                fragment in (n.get("$anchor"), n.get("$dynamicAnchor"))
                or n.get("$id") == f"#{fragment}"
            ),
        )
    for step in fragment.split("/")[1:]:
        if isinstance(target, list):
            target = {str(position): item for position, item in enumerate(target)}
        key = step.replace("~1", "/").replace("~0", "~")
        target = target.get(key) if isinstance(target, dict) else None
    return target if isinstance(target, (dict, bool)) else None


def _first(root: Any, test: Callable[[Schema], bool]) -> Schema | None:
    return next((node for _, node in walk(root) if isinstance(node, dict) and test(node)), None)


def listed_values(node: Schema) -> list[Any] | None:
    """Return the only values that a node allows, if it lists them."""
    return [node["const"]] if "const" in node else node.get("enum")


def alternatives(node: Schema, definitions: dict[str, Schema]) -> list[Schema]:
    """Flatten unions and references into the plain nodes that a value may match."""
    found, pending, seen = [], [node], set()
    while pending:
        node = pending.pop()
        if ref := node.get("$ref"):
            if ref not in seen:
                seen.add(ref)
                pending.append(definitions[ref])
        elif branches := node.get("anyOf") or node.get("oneOf"):
            pending += reversed(branches)
        else:
            found.append(node)
    return found


def types_of(node: Schema) -> list[str]:
    """Return the JSON types that a plain node allows. Empty means any."""
    if "type" in node:
        return [node["type"]] if isinstance(node["type"], str) else list(node["type"])
    return list(dict.fromkeys(JSON_TYPES.get(type(v), "array") for v in listed_values(node) or ()))


def allows_null(node: Schema, definitions: dict[str, Schema]) -> bool:
    return any("null" in (types_of(plain) or ["null"]) for plain in alternatives(node, definitions))


def tuple_keys(node: Schema) -> list[str]:
    """Return the property names under which strict mode carries a tuple's items."""
    return node.get("x-names") or [f"item_{i}" for i in range(len(node["prefixItems"]))]


def is_any(node: Any, definitions: dict[str, Schema]) -> bool:
    plains = alternatives(node, definitions) if isinstance(node, dict) else [{}]
    return not all(map(types_of, plains))


def other_form(node: Schema, definitions: dict[str, Schema]) -> str | None:
    """Return the JSON type that carries a node under `strict=True`, if its own cannot."""
    if node.get("type") == "object" and not node.get("properties"):
        if node.get("additionalProperties", "properties" not in node) is False:
            return None
        return "string" if is_any(node.get("additionalProperties"), definitions) else "array"
    if node.get("type") != "array" or node.get("maxItems") == 0:
        return None
    if not (items := node.get("prefixItems")):
        return "string" if is_any(node.get("items"), definitions) else None
    if any(is_any(item, definitions) for item in items) or "items" in node:
        return "string"
    plain = [{k: v for k, v in item.items() if k != "title"} for item in items]
    return "object" if any(item != plain[0] for item in plain) else None


# Find the parts of a hand-written JSON Schema that may apply to a value.


def parts_of(node: Any, root: Schema, certain: bool) -> list[Schema]:
    """Return the schemas that apply to one value: those that always do, or all that may."""
    found: dict[int, Schema] = {}
    pending = [node]
    for part in pending:  # which grows on the way
        if not isinstance(part, dict) or id(part) in found:
            continue
        found[id(part)] = part
        pending += part.get("allOf", ())
        if "$ref" in part:
            pending.append(resolve_ref(part["$ref"], root))
        if not certain:
            pending += _conditional(part)
    return list(found.values())


def _conditional(part: Schema) -> list[Any]:
    branches = [*part.get("anyOf", ()), *part.get("oneOf", ()), part.get("then"), part.get("else")]
    return [*branches, *part.get("dependentSchemas", {}).values()]


class WrongTag(NamedTuple):
    key: str
    allowed: list[Any]
    tags_passed: int
    """How many likelier tags the object did have."""


class Parts:
    """Answers for one schema, which are remembered because each item of a list asks again."""

    def __init__(self, root: Schema) -> None:
        self._root = root
        self._certain: dict[int, list[Schema]] = {}
        self._tags: dict[int, list[tuple[str, list[Any]]]] = {}

    def certain(self, nodes: Iterable[Any]) -> list[Schema]:
        """Return these schemas, with all that they include through `$ref` and `allOf`."""
        found: dict[int, Schema] = {}
        for node in nodes:
            if id(node) not in self._certain:
                self._certain[id(node)] = parts_of(node, self._root, certain=True)
            for part in self._certain[id(node)]:
                found[id(part)] = part
        return list(found.values())

    def possible(self, nodes: Iterable[Any], value: Any) -> list[Schema]:
        """Like `certain`, and with each branch that the value's tag does not rule out."""
        found: dict[int, Schema] = {}
        pending = self.certain(nodes)
        for part in pending:  # which grows on the way
            if id(part) not in found:
                found[id(part)] = part
                branches = [b for b in _conditional(part) if not self.wrong_tag(b, value)]
                pending += self.certain(branches)
        return list(found.values())

    def wrong_tag(self, branch: Any, value: Any) -> WrongTag | None:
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
        for part in self.certain([branch]):
            for key, node in part.get("properties", {}).items():
                for inner in self.certain([node]):
                    if (allowed := listed_values(inner)) is not None:
                        tags.append((key, allowed))
        return sorted(tags, key=lambda tag: len(tag[1]))  # a constant is the likeliest tag
