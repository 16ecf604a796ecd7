"""What the stand-in answers."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator, FormatChecker
from verify_support import CALL, HTTP, SDK, only, verify, write

from toolschema._verify.samples import sample

TEXT = {"type": "string"}
NODE = {
    "type": "object",
    "properties": {"children": {"type": "array", "items": {"$ref": "#/$defs/Node"}}},
    "required": ["children"],
}
SCHEMAS = [
    {"enum": [None, "c", "f"]},
    {"const": 3},
    {"type": ["null", "boolean"]},
    {"type": "integer", "exclusiveMinimum": 10, "multipleOf": 5},
    {"type": "integer", "maximum": -3},
    {"type": "number", "exclusiveMinimum": 0, "exclusiveMaximum": 1},
    {**TEXT, "minLength": 20},
    {**TEXT, "maxLength": 2},
    {**TEXT, "default": 5},
    *({**TEXT, "format": name} for name in ("date", "date-time", "email", "uuid", "ipv4", "ipv6")),
    *(
        {**TEXT, "pattern": pattern}
        for pattern in (r"^[A-Z]{3}-\d{2,4}$", r"^(\+|00)?[1-9]\d+$", r"^[^a-z\s]+?\.(?:py|md)$")
    ),
    {**TEXT, "pattern": "^[a-f]+$", "minLength": 8, "maxLength": 8},
    {"type": "array", "items": TEXT, "minItems": 3, "uniqueItems": True},
    {"type": "array", "items": TEXT, "maxItems": 0},
    {"type": "array", "prefixItems": [TEXT, {"type": "integer"}], "items": False},
    {"type": "object", "additionalProperties": {"type": "number"}, "minProperties": 2},
    {"anyOf": [{"type": "null"}, {"$ref": "#/$defs/Node"}]},
    {"oneOf": [{"properties": {"kind": {"const": k}}, "required": ["kind"]} for k in "ab"]},
    {"allOf": [NODE, {"properties": {"name": TEXT}, "required": ["name"]}]},
    {"$ref": "#"},
]


def holding(schemas, required):
    properties = {f"p{number}": schema for number, schema in enumerate(schemas)}
    needed = [name for name, schema in properties.items() if required and schema != {"$ref": "#"}]
    return {"type": "object", "properties": properties, "required": needed, "$defs": {"Node": NODE}}


def arguments_for(parameters, *flags, strict=False):
    function = {"name": "f", "parameters": parameters, "strict": strict}
    write(
        HTTP,
        f"""
        for call in ask(tools=[{{"type": "function", "function": {function!r}}}]).get("tool_calls", ()):
            print(call["function"]["arguments"])
        """,
    )
    return [json.loads(line) for line in verify(*flags).output.splitlines()]


@pytest.mark.parametrize("required", [True, False])
def test_arguments_fit_and_are_the_same_in_every_run(required):
    schema = holding(SCHEMAS[:-1], required)
    first, second = arguments_for(schema, "--call", "f", *only("two-calls"))
    for arguments in (first, second):
        Draft202012Validator(schema, format_checker=FormatChecker()).validate(arguments)
        assert arguments.keys() == schema["properties"].keys()
        assert None not in arguments.values()
    assert first != second
    assert arguments_for(schema, "--call", "f", *only("one-call")) == [first]


@settings(max_examples=40)
@given(
    st.lists(st.sampled_from(SCHEMAS), max_size=4), st.booleans(), st.integers(0, 3), st.booleans()
)
def test_any_mix_of_schemas_gets_a_value(schemas, required, variant, leave_out):
    schema = holding(schemas, required)
    Draft202012Validator(schema).validate(sample(schema, variant=variant, leave_out=leave_out))


def test_optional_arguments_are_left_out_or_null():
    properties = {"a": TEXT, "b": {"type": ["string", "null"]}}
    natural = {"type": "object", "properties": properties, "required": ["a"]}
    strict = {**natural, "required": ["a", "b"], "additionalProperties": False}
    flags = "--call", 'f={"a": "x", "b": "y"}', *only("optional-left-out")
    assert arguments_for(natural, *flags) == [{"a": "x"}]
    assert arguments_for(strict, *flags, strict=True) == [{"a": "x", "b": None}]


def test_a_tool_whose_arguments_cannot_be_made_up_is_not_called():
    assert arguments_for(holding([{**TEXT, "not": TEXT}], True), "--call-all") == []
    assert "no arguments could be made up" in verify("--call-all").not_tried[0]


def test_every_endpoint_through_the_sdk():
    write(
        SDK,
        """
        from typing import Literal
        from pydantic import BaseModel, Field

        class Mood(BaseModel):
            kind: Literal["glad", "sad"]
            score: int = Field(ge=7)

        chat = client.chat.completions
        print(chat.parse(model=MODEL, messages=messages, response_format=Mood).choices[0].message.parsed)
        print(client.responses.parse(model=MODEL, input="Hi", text_format=Mood).output_parsed)
        with client.responses.stream(model="gpt-6-astra", input="Hi") as stream:
            print([item.type for item in stream.get_final_response().output])
        print(len(chat.create(model="mine", messages=messages, n=2).choices))
        one, same, other = client.embeddings.create(model="e", input=["a", "a", "b"], dimensions=8).data
        print(len(one.embedding), one.embedding == same.embedding != other.embedding)
        print(client.moderations.create(input="Hi").results[0].flagged)
        print(MODEL in [model.id for model in client.models.list()], client.models.retrieve(MODEL).id)
        client.images.generate(model="gpt-image-2.6-flare", prompt="A cat")
        """,
    )
    report = verify()
    assert report.output.splitlines() == [
        "kind='glad' score=7",
        "kind='glad' score=7",
        "['reasoning', 'message']",
        "2",
        "8 True",
        "False",
        "True gpt-5.4",
    ]
    assert report.found == ["warning not-covered"]
    assert "POST /v1/images/generations" in report.first.message
    assert "mine, which is not in the table" in report.not_tried[-1]


@pytest.mark.parametrize(
    "history",
    ["input=items", "input=new, previous_response_id=last", "input=new, conversation='c'"],
)
def test_responses_with_any_kind_of_history(history):
    write(
        HTTP,
        f"""
        items, new, last = list(messages), list(messages), None
        while new:
            reply = post("/responses", model="gpt-6-astra", tools=[{{"type": "function", **WEATHER}}], {history})
            calls, last = [item for item in reply["output"] if item["type"] == "function_call"], reply["id"]
            new = [{{"type": "function_call_output", "call_id": c["call_id"], "output": "Clear."}} for c in calls]
            items += reply["output"] + new
        """,
    )
    report = verify(*CALL, *only("two-calls", "second-round", "text-with-call"))
    assert (report.found, [run["requests"] for run in report.runs]) == ([], [2, 3, 2])


def test_free_text_and_namespaces():
    write(
        HTTP,
        """
        group = {"type": "namespace", "name": "sky", "description": "Sky.", "tools": [{"type": "function", **WEATHER}]}
        for item in post("/responses", model=MODEL, input="Hi", tools=[{"type": "custom", "name": "sql"}, group])["output"]:
            print(item.get("namespace"), item["name"], item.get("input"))
        """,
    )
    report = verify("--call", 'sql="select 1"', "--call", "sky.get_weather", *only("two-calls"))
    assert report.output == "None sql select 1\nsky get_weather None\n"


def test_the_same_request_gets_the_same_reply():
    write(HTTP, "for _ in range(3): print(ask(tools=TOOLS)['tool_calls'][0]['function'])")
    assert len(set(verify(*CALL, *only("one-call")).output.splitlines())) == 1


def test_results_that_are_sent_as_messages_end_the_loop_too():
    write(
        HTTP,
        """
        while calls := ask(tools=TOOLS).get("tool_calls"):
            messages.append({"role": "user", "content": "It said: " + run(calls[0])})
        """,
    )
    report = verify(*CALL, *only("one-call", "second-round"))
    assert (report.passed, [run["requests"] for run in report.runs]) == (True, [2, 3])


def test_a_retry_after_broken_json_gets_a_sound_reply():
    write(
        HTTP,
        """
        forced = {"type": "function", "function": {"name": "get_weather"}}
        while True:
            try:
                print(run(ask(tools=TOOLS, tool_choice=forced)["tool_calls"][0]))
                break
            except ValueError:
                print("Again.")
        """,
    )
    report = verify(*CALL, *only("broken-json"))
    assert (report.found, report.output) == ([], "Again.\nClear in example2.\n")


def test_a_forced_call_does_not_use_up_the_scenario():
    write(
        HTTP,
        """
        message = ask(tools=TOOLS, tool_choice={"type": "function", "function": {"name": "get_weather"}})
        messages += [message, {"role": "tool", "tool_call_id": message["tool_calls"][0]["id"], "content": "Clear."}]
        print(len(ask(tools=TOOLS)["tool_calls"]))
        """,
    )
    assert verify(*CALL, *only("two-calls")).output == "2\n"


def test_a_stored_history_takes_calls_from_many_runs():
    write(
        HTTP,
        """
        if os.path.exists("history.json"):
            messages[:0] = json.load(open("history.json"))
        loop()
        json.dump(messages, open("history.json", "w"))
        """,
    )
    for _ in range(2):
        assert verify(*CALL, *only("one-call", "two-calls")).found == []
    assert Path("history.json").read_text().count("tool_call_id") == 6


def test_each_named_tool_is_called_even_behind_a_handoff():
    write(
        HTTP,
        """
        def offer(*names):
            TOOLS[:] = [{"type": "function", "function": {"name": name}} for name in names]
        def run(call):
            print(name := call["function"]["name"])
            if name == "hand_off":
                offer("refund")
            return "Done."
        offer("a", "b", "hand_off")
        loop()
        """,
    )
    report = verify("--call-all")
    outputs = {run["scenario"]: run["output"] for run in report.runs}
    assert outputs["call:hand_off"] == "hand_off\n"
    assert outputs["call:hand_off,refund"] == "hand_off\nrefund\n"
    assert not any("tool" in note for note in report.not_tried)


def test_a_conversation_can_be_created_and_continued():
    write(
        SDK,
        """
        kept = client.conversations.create(items=messages)
        print(client.responses.create(model=MODEL, conversation=kept.id, input="And now?").output_text)
        """,
    )
    report = verify()
    assert (report.found, report.output) == ([], "This is the stand-in's answer 2.\n")
