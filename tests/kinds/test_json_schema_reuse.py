"""What a hand-written schema shares: defaults between calls, and parts through references."""

import pytest

from toolschema import DefinitionError, invoke, schema, tool


def test_a_default_that_one_call_changes_is_whole_for_the_next():
    options = {"type": "object", "default": {"tags": ["new"]}}

    @tool(parameters={"type": "object", "properties": {"options": options}})
    def label(options):
        options["tags"].append("seen")
        return list(options["tags"])

    assert [invoke("label", {}, [label]).value for _ in range(2)] == [["new", "seen"]] * 2
    assert schema(label, api="anthropic")["input_schema"]["properties"]["options"] == options


def counter(ref, **more):
    @tool(parameters={"type": "object", "properties": {"n": {"$ref": ref}}, **more})
    def count(n=0):
        return n

    return count


INTEGER = {"type": "integer"}
DRAFT_7 = "http://json-schema.org/draft-07/schema#"


@pytest.mark.parametrize(
    ("ref", "more"),
    [
        ("#/$defs/a~1b%20c", {"$defs": {"a/b c": INTEGER}}),
        ("#/$defs/n/anyOf/1", {"$defs": {"n": {"anyOf": [{"type": "null"}, INTEGER]}}}),
        ("#n", {"$defs": {"a": {"$anchor": "n", **INTEGER}}}),
        ("#n", {"$defs": {"a": {"$dynamicAnchor": "n", **INTEGER}}}),
        ("#n", {"$schema": DRAFT_7, "definitions": {"a": {"$id": "#n", **INTEGER}}}),
        ("n.json", {"$id": "https://a.invalid/x", "$defs": {"a": {"$id": "n.json", **INTEGER}}}),
        ("urn:a#/$defs/n", {"$defs": {"a": {"$id": "urn:a", "$defs": {"n": INTEGER}}}}),
    ],
)
def test_every_form_of_reference_is_followed(ref, more):
    count = counter(ref, **more)
    assert schema(count)["function"]["name"] == "count"
    assert repr(invoke("count", '{"n": 2.0}', [count]).value) == "2"


@pytest.mark.parametrize(
    "ref", ["#/$defs/b", "#b", "b.json", "#/type/x", "#/required/x", "#/minProperties/x", "#/type"]
)
def test_a_reference_to_no_schema_is_refused(ref):
    with pytest.raises(DefinitionError, match="is not in this schema"):
        schema(counter(ref, required=["n"], minProperties=1))


def test_a_union_keeps_the_whole_of_a_choice_that_reads_like_two():
    choices = [{"const": "tea, or milk"}, {"const": "rum, or milk"}]

    @tool(parameters={"type": "object", "properties": {"drink": {"anyOf": choices}}})
    def order(drink=None):
        return drink

    content = invoke("order", {"drink": "gin"}, [order]).content
    assert content.endswith("should be 'tea, or milk', or should be 'rum, or milk'.")
