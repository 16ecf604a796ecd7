"""Requests that hosts other than OpenAI take, and the answers that their models give."""

import json
import re
from dataclasses import dataclass
from typing import Annotated

import pytest
from jsonschema import Draft202012Validator
from loop_support import ran, results_in
from pydantic import BaseModel, Field
from support import assert_sendable

from toolschema import Agent, Edit, ToolError, dispatch, invoke, schema, schemas, tool
from toolschema.testing import ScriptedServer, call


class Price(BaseModel):
    euros: int = Field(gt=0)
    note: str = ""


def look_up(item: str = "tea"):
    if item != "tea":
        raise ToolError("Unknown.")
    return 7


@tool(strict=True)
def count(counts: dict[str, int], pair: tuple[int, str], limit: int = 3):
    return counts, pair, limit


def by_tool(*tools, **options):
    return Agent("A", tools=tools, model="m", output=Price, output_via="tool", **options)


@pytest.mark.parametrize("mode", ["run", "arun", "stream", "astream"])
def test_an_answer_by_tool_is_validated_and_tried_again(api, mode):
    script = call("look_up"), "Seven.", call("Price", euros=0), call("Price", euros=7)
    called = []
    with ScriptedServer(*script) as server:
        done = ran(mode, server, by_tool(look_up), api=api, on_call=called.append)
    done = done[-1].data if "stream" in mode else done
    assert (done.stop, done.output, len(called)) == ("done", Price(euros=7), 1)
    assert not any(request.keys() & {"response_format", "text"} for request in server.requests)
    assert "by calling Price" in str(done.messages) and "euros" in results_in(done.messages)[1]
    assert_sendable(done.messages, api)


@pytest.mark.parametrize(("item", "euros"), [("tea", 1), ("gold", 3)])
def test_an_answer_beside_other_calls_counts_only_if_they_succeed(api, item, euros):
    calls = [call("Price", euros=1), call("look_up", item=item), call("Price", euros=2)]
    with ScriptedServer(calls, call("Price", euros=3)) as server:
        done = ran("run", server, by_tool(look_up), api=api)
    assert done.output == Price(euros=euros) and "not taken" in results_in(done.messages)[2]
    assert_sendable(done.messages, api)


def test_an_answer_by_tool_survives_a_pause(api):
    agent = by_tool(tool(lambda: "Paid.", name="pay", confirm=True))
    with ScriptedServer([call("pay"), call("Price", euros=1)]) as server:
        reply = ran("run", server, agent, api=api).pending.reply
        assert ran("run", server, agent, resume=reply, approve=lambda _: True).output.euros == 1


def test_the_answer_tool_yields_its_name_and_is_always_allowed():
    choice = {"type": "allowed_tools", "mode": "auto", "tools": []}
    agent = by_tool({"Price": look_up}, options={"tool_choice": choice})
    with ScriptedServer('{"euros": 1}') as server:
        assert ran("run", server, agent, api="responses").output == Price(euros=1)
    own, answer = (offered["name"] for offered in server.requests[0]["tools"])
    assert own == "Price" != answer == server.requests[0]["tool_choice"]["tools"][0]["name"]
    with ScriptedServer(call(answer, euros=2)) as server:
        assert ran("run", server, agent, api="responses").output == Price(euros=2)


def test_a_dataclass_may_refuse_its_values():
    @dataclass
    class Even:
        n: int

        def __post_init__(self):
            if self.n % 2:
                raise ToolError("It is odd.")

    agent = Agent("A", model="m", output=Even, output_via="tool")
    with ScriptedServer(call("Even", n=1), call("Even", n=2)) as server:
        done = ran("run", server, agent)
    assert (done.output, results_in(done.messages)[0]) == (Even(2), "Error: It is odd.")
    with pytest.raises(ValueError, match="'format' or 'tool'"):
        Agent("A", output_via="tools")


@pytest.mark.parametrize(
    "form",
    ["```json\n%s\n```", " ```\r\n%s\r\n```\n", "```JSON %s```", "~~~json\n%s\n~~~", "```\n%s```",
     "Here it is:\n\n````json\n%s\n````\nEnjoy.", "%s"],
)  # fmt: skip
def test_an_answer_in_a_code_fence(api, form):
    price = Price(euros=7, note="```py\nf({})```")
    with ScriptedServer(form % price.model_dump_json()) as server:
        assert ran("run", server, Agent("A", model="m", output=Price), api=api).output == price


def test_two_fences_are_no_answer():
    two = '```\n{"euros": 1}\n```\nor\n```\n{"euros": 2}\n```'
    with ScriptedServer(two, '{"euros": 3}') as server:
        assert ran("run", server, Agent("A", model="m", output=Price)).output.euros == 3


def test_strict_false_changes_the_request_and_no_tool(api):
    closed = {"properties": {}, "required": [], "additionalProperties": False}
    tools = [look_up, count, tool(lambda: 1, name="given", parameters=closed, strict=True)]
    before, agent = schemas(tools, api=api), Agent("A", "", tools, "m", output=Price, strict=False)
    with ScriptedServer(call("count", counts={"a": 1}, pair=[1, "b"]), '{"euros": 1}') as server:
        assert results_in(ran("run", server, agent, api=api).messages) == ['[{"a":1},[1,"b"],3]']
    sent = json.dumps(server.requests[0])
    assert server.requests[0]["tools"] == schemas(tools, api=api, strict=False)
    assert server.requests[0]["tools"][1] == schema(count, api=api, strict=False)
    assert re.findall(r'"required": (\[.*?\])', sent) in (
        ['["counts", "pair"]', '["euros"]'],
        ['["euros"]', '["counts", "pair"]'],
    )
    assert '"strict": true' not in sent and schemas(tools, api=api) == before


def parameters_of(fn, api):
    definition = schema(fn, api=api)
    return definition.get("input_schema") or definition.get("function", definition)["parameters"]


@pytest.mark.parametrize("api", ["chat", "responses", "anthropic", "realtime"])
@pytest.mark.parametrize("strict", [None, False, True])
def test_a_pattern_that_may_be_refused_is_put_into_words(api, strict):
    def typed(name: Annotated[str, Field(pattern="^(?!tmp)")], plain: Annotated[str, Field(pattern="^a")]): ...  # fmt: skip

    properties = {
        "name": {"type": "string", "pattern": "^(?!tmp)"},
        "plain": {"type": "string", "pattern": "^a"},
    }
    root = {"properties": properties, "required": list(properties), "additionalProperties": False}
    given = tool(lambda name, plain: None, name="typed", parameters=root, strict=strict)
    for fn in tool(typed, strict=strict), given:
        sent = parameters_of(fn, api)["properties"]
        assert sent["name"] == {"type": "string", "description": "Must match ^(?!tmp)"}
        assert sent["plain"]["pattern"] == "^a"
        assert invoke("typed", {"name": "tmp", "plain": "a"}, [fn]).error


@pytest.mark.parametrize(
    ("node", "value"),
    [
        ({"not": {"pattern": "^(?=a)"}}, "b"),
        ({"oneOf": [{"pattern": "^(?=a)"}, {"pattern": "^(?=b)"}]}, "b"),
        ({"if": {"pattern": "^(?=a)"}, "then": {"minLength": 5}}, "b"),
        ({"patternProperties": {"^(?=a)": {}}, "additionalProperties": False}, {"a": 1}),
    ],
)
def test_what_goes_out_still_allows_every_valid_call(node, value):
    fn = tool(lambda x=None: 1, name="f", parameters={"properties": {"x": node}})
    sent = parameters_of(fn, "chat")
    assert sent["properties"]["x"].keys() <= {"description", "anyOf"}
    Draft202012Validator(sent).validate({"x": value})


def test_property_names_that_anthropic_refuses_get_aliases():
    class Inner(BaseModel):
        top: int = Field(alias="$top")

    @tool(confirm=True)
    def find(城市: str, 國家: str, inner: Inner):
        return 城市, 國家, inner.top

    sent = parameters_of(find, "anthropic")
    city, country, _ = sent["required"]
    [top] = sent["properties"]["inner"]["properties"]
    assert all(re.fullmatch(r"[a-zA-Z0-9_.-]{1,64}", name) for name in (city, country, top))
    assert "城市" in sent["properties"][city]["description"]
    assert "城市" in parameters_of(find, "chat")["properties"]

    arguments = {city: "a", country: "b", "inner": {top: 1}}
    use = {"type": "tool_use", "id": "t", "name": "find", "input": arguments}
    reply = {"role": "assistant", "content": [use], "stop_reason": "tool_use"}
    turn = dispatch(reply, [find], approve=lambda _: True)
    assert (turn.results[0].value, turn.messages[0]["content"]) == (("a", "b", 1), [use])
    turn = dispatch(reply, [find], approve=lambda call: Edit({**call.arguments, "城市": "c"}))
    assert turn.results[0].value == ("c", "b", 1)
    assert turn.messages[0]["content"][0]["input"] == {**arguments, city: "c"}
