import copy
from functools import partial

import pytest
from kinds_support import both_openai_apis, outcomes
from support import ROOT, USER, completion, entry, python

from toolschema import (
    Agent,
    ApprovalRequired,
    DefinitionError,
    Injected,
    dispatch,
    invoke,
    run,
    schema,
    schemas,
    tool,
)
from toolschema.testing import ScriptedServer, call


def shape(properties, *required, **more):
    return {"type": "object", "properties": properties, "required": list(required), **more}


def echo(parameters, **options):
    return tool(lambda **keys: keys, name="echo", parameters=parameters, **options)


def told(fn, arguments, name="echo", **options):
    return invoke(name, arguments, [fn], **options).content


@pytest.mark.parametrize("more", [{}, {"strict": False}, {"strict": True}])
def test_a_definition_is_adopted_unchanged(more):
    parameters = shape(
        {"city": {"type": "string", "title": "C"}}, "city", additionalProperties=False
    )
    function = {"name": "weather", "description": "Look.", "parameters": parameters, **more}
    before = copy.deepcopy(function)
    adopted = tool(lambda city: city, **function)
    parameters["properties"].clear()
    assert schema(adopted) == {"type": "function", "function": before}
    assert schema(adopted, api="responses") == {"type": "function", "strict": False, **before}
    assert schema(adopted, api="anthropic")["input_schema"] == before["parameters"]
    assert told(adopted, {"city": "Oslo"}, "weather") == "Oslo"


def test_only_what_the_api_demands_is_added():
    assert schema(echo({}))["function"]["parameters"] == {"type": "object", "properties": {}}
    with pytest.raises(DefinitionError, match="additionalProperties"):
        schema(echo(shape({}), strict=True))


def test_any_property_name():
    keys = dict.fromkeys(["from", "a-b", "self", "", "名", "$ref", "fn", "properties"], 1)
    fn = echo(shape({key: {"type": "integer"} for key in keys}))
    assert invoke("echo", keys, [fn]).value == keys


def test_errors_read_like_those_of_typed_tools():
    def typed(city: str, days: int): ...

    given = tool(
        lambda city, days: None,
        parameters=shape({"city": {"type": "string"}, "days": {"type": "integer"}}, "city", "days"),
    )
    texts = [invoke("f", {"cty": "x", "days": 1}, {"f": fn}).content for fn in (typed, given)]
    assert texts[0] == texts[1]
    assert "cty: unknown key. Did you mean 'city'?" in texts[1]


@pytest.mark.parametrize(
    ("node", "good", "bad", "words"),
    [
        ({"type": "integer"}, "2", "true", "x: should be a valid integer."),
        ({"type": "number"}, "2.5", "NaN", "x: must be a finite number."),
        ({"multipleOf": 0.01}, "19.99", "0.001", "multiple of 0.01"),
        ({"enum": ["a", "b"]}, '"a"', '"c"', "should be 'a' or 'b'."),
        ({"pattern": r"^\p{L}+$"}, '"é"', '"é\\n"', "should match pattern"),
        ({"pattern": "^(?!a)"}, '"b"', '"a"', "should match pattern"),
        ({"format": "date-time"}, '"2027-01-05T10:00:00Z"', '"2027"', "valid date-time"),
        ({"items": {"$ref": "#"}}, '[{"x":[]}]', "[{}]", "x[0].x: is required."),
        ({"items": [{"type": "string"}]}, '["a",1]', "[1]", "x[0]: should be a valid string"),
        ({"anyOf": [shape({}, "a"), {"type": "null"}]}, "null", "{}", "x.a: is required."),
        (shape({"a": {}}, additionalProperties=False), "{}", '{"b":1}', "x.b: unknown key."),
        ({}, "[[]]", "[" * 120 + "]" * 120, "100 levels"),
    ],
)
def test_it_is_enforced(node, good, bad, words):
    fn = echo(shape({"x": node}, "x"))
    assert invoke("echo", f'{{"x":{good}}}', [fn]).error is None
    refused = invoke("echo", f'{{"x":{bad}}}', [fn])
    assert (refused.error.kind, words in refused.content) == ("invalid_arguments", True)


def test_integers_and_defaults_arrive_as_the_function_needs_them():
    parameters = shape({"n": {"type": "integer"}, "unit": {"default": "m"}}, "n")
    fn = tool(lambda n, /, unit: unit * n, name="echo", parameters=parameters)
    assert told(fn, '{"n": 2.0}') == "mm"


def test_a_reference_is_never_fetched():
    with ScriptedServer() as server, pytest.raises(DefinitionError, match="nothing is fetched"):
        told(echo(shape({"x": {"$ref": f"{server.url}/schema"}})), {"x": 1})


def with_user(user: Injected[str], **keys):
    return user, keys


@pytest.mark.parametrize(
    ("fn", "parameters", "words"),
    [
        (lambda a: 0, shape({"a": {}, "b": {}}, "a"), "b: is in the schema but is not a parameter"),
        (lambda a, b: 0, shape({"a": {}}, "a"), "b: is not in the schema"),
        (lambda a: 0, shape({"a": {}}), "a: is optional in the schema"),
        (lambda: 0, {"allOf": [shape({"a": {}})]}, "a: is in the schema"),
        (lambda: 0, shape({}, additionalProperties={"type": "string"}), "kwargs"),
        (partial(with_user), shape({"user": {}}), "user: is supplied by the application"),
        (partial(lambda **k: 0, key=1), shape({"key": {}}), "key: is supplied"),
        (lambda: 0, {"type": "array"}, "must have"),
        (lambda a=0: 0, shape({"a": {"type": "str"}}), "properties.a.type: is not valid"),
        (lambda a=0: 0, shape({"a": {"pattern": "("}}), "not a regular expression"),
        (lambda: 0, {"$ref": "#"}, "Break the circle"),
        (lambda: 0, {"dependencies": {"a": {"$ref": "x.json"}}}, "nothing is fetched"),
        (lambda: 0, "{}", "as a dict"),
    ],
)
def test_what_cannot_work_is_a_definition_error(fn, parameters, words):
    with pytest.raises(DefinitionError, match=words):
        schema(tool(fn, name="f", parameters=parameters))


@pytest.mark.parametrize("key", ["user", "admin", "token"])
def test_open_keywords_do_not_reach_what_the_application_sets(key):
    def act(user: Injected[str], admin=False, **keys):
        return user, keys

    fn = tool(partial(act, token="t"), name="echo", parameters=shape({}))
    assert f"{key}: unknown key" in told(fn, {key: 1}, context={"user": "ann"})
    assert told(fn, {"z": 1}, context={"user": "ann"}) == '["ann",{"token":"t","z":1}]'


def test_a_mapping_names_the_tools_and_keeps_their_guards():
    guarded = echo(shape({}), confirm=True)
    table = {"one": lambda n=1: n, "wipe": guarded}
    assert [each["function"]["name"] for each in schemas(table)] == ["one", "wipe"]
    assert outcomes(dispatch(completion(entry("one"), entry("echo", id="c2")), table)) == [
        1,
        "unknown_tool",
    ]
    with pytest.raises(ApprovalRequired):
        invoke("wipe", {}, table)
    assert schema(guarded)["function"]["name"] == "echo"
    with pytest.raises(DefinitionError, match="mapping of names"):
        schemas({"one": {"name": "one"}})


@both_openai_apis
def test_in_the_loop(api):
    agent = Agent("A", tools={"go": echo(shape({"from": {"type": "string"}}))}, model="m")
    with ScriptedServer(call("go", **{"from": "x"}), "Done.") as server:
        outcome = run(server.client(), agent, [USER], api=api)
    assert '{"from":"x"}' in outcome.messages[-2].values()


def test_the_commands_take_every_kind():
    done = python("-m", "toolschema", "check", "kinds_support:TOOLS", cwd=ROOT / "tests")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "shout: free text" in done.stdout
    assert "crm__delete: strict" in done.stdout
