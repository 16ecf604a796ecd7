"""Nulls, patterns, unions and uniqueness under `parameters=`."""

import json
import sys

import pytest

from toolschema import DefinitionError, invoke, tool

TEXT = {"type": "string"}


def shape(properties, *required, **more):
    return {"type": "object", "properties": properties, "required": list(required), **more}


def send(parameters, arguments):
    fn = tool(lambda **keys: keys, name="echo", parameters=parameters)
    return invoke("echo", json.dumps(arguments), [fn])


def accepts(node, value):
    result = send(shape({"x": node}, "x"), {"x": value})
    assert result.error is None or result.error.kind == "invalid_arguments"
    return result.error is None


PETS = {
    "oneOf": [
        shape({"kind": {"const": "cat"}, "note": TEXT, "coat": {"enum": ["long"]}}, "kind"),
        shape({"kind": {"const": "dog"}, "note": {"type": ["string", "null"]}}, "kind", "note"),
    ]
}


@pytest.mark.parametrize(
    ("node", "sent", "arrives"),
    [
        (shape({"a": TEXT}), {"a": None}, {}),
        (shape({"a": {"enum": ["x"]}}), {"a": None}, {}),
        (shape({"a": {"$ref": "#/$defs/text"}}), {"a": None}, {}),
        (shape({"a": TEXT, "b": {"type": ["null"]}}), {"a": None, "b": None}, {"b": None}),
        (shape({"a": TEXT, "b": {}}), {"a": None, "b": None}, {"b": None}),
        ({"items": shape({"a": TEXT})}, [{"a": None}] * 300, [{}] * 300),
        ({"additionalProperties": shape({"a": TEXT})}, {"k": {"a": None}}, {"k": {}}),
        ({"allOf": [shape({"a": {"title": "A"}}), shape({"a": TEXT})]}, {"a": None}, {}),
        ({"anyOf": [shape({"a": TEXT}), {"type": "null"}]}, {"a": None}, {}),
        (
            {"items": PETS},
            [{"kind": "cat", "note": None}, {"kind": "dog", "note": None}],
            [{"kind": "cat"}, {"kind": "dog", "note": None}],
        ),
    ],
)
def test_null_for_an_optional_property_means_absent(node, sent, arrives):
    parameters = shape({"x": node}, **{"$defs": {"text": TEXT}})
    assert send(parameters, {"x": sent}).value == {"x": arrives}


@pytest.mark.parametrize(
    ("node", "sent"),
    [
        (shape({"a": TEXT}, "a"), {"a": None}),
        ({"items": TEXT}, [None]),
        ({"additionalProperties": TEXT}, {"a": None}),
    ],
)
def test_any_other_null_is_refused(node, sent):
    assert "should be a valid string" in send(shape({"x": node}), {"x": sent}).content


def test_null_gives_a_fresh_default():
    def tag(tags, limit=5):
        tags.append("new")
        return tags, limit

    properties = {"tags": {"type": "array", "default": []}, "limit": {"type": "integer"}}
    tools = [tool(tag, parameters=shape(properties))]
    for _ in range(2):
        assert invoke("tag", {"tags": None, "limit": None}, tools).value == (["new"], 5)


@pytest.mark.parametrize("lookahead", ["", "(?=[^])"])  # which takes it to the other engine
@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        (r"^\p{L}+$", "été", "é1"),
        (r"^(?<digit>\d)$", "3", "٣"),
        (r"^(?<twice>.)\k<twice>$", "aa", "ab"),
        (r"^[\w-.]+$", "a-.", "é"),
        (r"^[^\D]\W$", "1é", "1a"),
        (r"^\s$", "\ufeff", "\x85"),
        (r"^a$", "a", "a\n"),
        (r"^.$", "😀", "\r"),
        (r"\bb", "éb", "ab"),
        (r"^\u{1F600}\ud83d\ude00\cJ\0$", "😀😀\n\0", "😀"),
        (r"^/{id}/\<[a&&b[]\>$", "/{id}/<&>", "/id/<a>"),
        (r"^(?P<python>[^]])\Z", "a", "]"),
        (r"^(?i:a)[[:digit:]]$", "A1", "Aa"),
    ],
)
def test_patterns_are_javascripts(lookahead, pattern, good, bad):
    node = {"pattern": lookahead + pattern}
    assert (accepts(node, good), accepts(node, bad)) == (True, False)


@pytest.mark.parametrize("closed", ["additionalProperties", "unevaluatedProperties"])
def test_patterns_for_keys(closed):
    node = {"patternProperties": {r"^\p{Lu}$": TEXT, "^(a+)+$": TEXT}, closed: False}
    values = [{"É": "x"}, {"É": 1}, {"é": "x"}, {"a" * 100 + "!": "x"}]
    assert [accepts(node, value) for value in values] == [True, False, False, False]


def test_no_pattern_hangs():
    assert not accepts({"pattern": "^(a|aa)+$"}, "a" * 100_000 + "!")
    slow = shape({"x": {"items": {"not": {"pattern": r"^(a|aa)+\1$"}}}})
    assert "took too long" in send(slow, {"x": ["a" * 100 + "!"] * 1000}).content
    with pytest.raises(DefinitionError, match="too large"):
        accepts({"pattern": "(?=a)(a{9999}){9999}"}, "a")


@pytest.mark.parametrize(
    ("items", "is_unique"),
    [
        ([1, True, "1", [1], [True], {"1": 1}, None, "None", 1.5], True),
        ([[1], [1.0]], False),
        ([{"a": 1, "b": [{}]}, {"b": [{}], "a": 1}], False),
        ([[], {}, 0, False], True),
        ([[[0]], [0]], True),
    ],
)
def test_unique_items_compares_as_json_does(items, is_unique):
    assert accepts({"uniqueItems": True}, items) == is_unique


@pytest.mark.parametrize(
    ("sent", "words"),
    [
        ({"kind": "cow"}, "x.kind: should be 'cat' or 'dog'."),
        ({"kind": "cat", "coat": "short"}, "x.coat: should be 'long'."),
        ({"kind": "dog"}, "x.note: is required."),
    ],
)
def test_a_union_is_explained_by_its_tag(sent, words):
    assert send(shape({"x": PETS}), {"x": sent}).content.splitlines()[1:] == [f"- {words}"]


def tree_schema(union, is_tagged, **more):
    definitions = {}
    for kind in "abcdef":
        children = {"items": {union: [{"$ref": f"#/$defs/{other}"} for other in "abcdef"]}}
        label = {"const": kind} if is_tagged else {"pattern": kind}
        properties = {"children": {**children, "uniqueItems": True}, "kind": label}
        definitions[kind] = shape(properties, "kind", **more)
    return shape({"root": {"$ref": "#/$defs/f"}}, **{"$defs": definitions})


def calls_made(work):
    """Count Python's function calls, which unlike time is the same on every run."""
    events = []
    sys.setprofile(lambda *_: events.append(None))
    try:
        work()
    finally:
        sys.setprofile(None)
    return len(events)


@pytest.mark.parametrize(
    "parameters",
    [
        tree_schema("oneOf", is_tagged=True),
        tree_schema("anyOf", is_tagged=False),
        tree_schema("oneOf", is_tagged=False, unevaluatedProperties=False),
        tree_schema("oneOf", True, **{"$schema": "http://json-schema.org/draft-07/schema#"}),
    ],
)
@pytest.mark.parametrize("leaf", ["a", "z"])
def test_a_recursive_union_takes_steps_in_proportion(parameters, leaf):
    tools = [tool(lambda root=None: "ran", name="page", parameters=parameters)]

    def check(depth):
        tree = {"kind": leaf}
        for _ in range(depth):
            tree = {"kind": "f", "children": [tree]}
        result = invoke("page", {"root": tree}, tools)
        assert result.value == "ran" if leaf == "a" else "[0].kind: should" in result.content

    check(45)
    assert calls_made(lambda: check(24)) < 2.5 * calls_made(lambda: check(12))


def test_unique_items_takes_steps_in_proportion():
    tools = [tool(lambda **_: "ran", name="keep", parameters=shape({"x": {"uniqueItems": True}}))]

    def check(count):
        assert invoke("keep", {"x": [{"id": n} for n in range(count)]}, tools).value == "ran"

    check(1)
    assert calls_made(lambda: check(400)) < 5 * calls_made(lambda: check(100))


def test_the_deepest_value_is_checked_but_an_endless_schema_is_not():
    definitions = {
        "link": {"oneOf": [{"type": "integer"}, {"allOf": [{"$ref": "#/$defs/box"}]}]},
        "box": shape({"x": {"$ref": "#/$defs/link"}}),
        "endless": {"anyOf": [{"$ref": "#/$defs/endless"}]},
    }
    for leaf, words in ((1, '{"x":1}'), ("a", "should be a valid integer")):
        value = leaf
        for _ in range(99):
            value = {"x": value}
        assert words in send({"$ref": "#/$defs/box", "$defs": definitions}, value).content
    endless = shape({"x": {"$ref": "#/$defs/endless"}}, **{"$defs": definitions})
    assert "nested too deeply" in send(endless, {"x": 1}).content
