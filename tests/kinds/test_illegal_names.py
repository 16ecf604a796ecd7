"""A given definition whose name no API takes."""

import json

import pytest

from toolschema import Agent, DefinitionError, invoke, namespace, run, schema, schemas, tool
from toolschema.testing import ScriptedServer, call

NAMES = ["files.read", "files/read", "files_read", "x" * 70, "x" * 71, "天氣"]


def named(name):
    return tool(lambda: name, name=name, parameters={"type": "object"}, confirm=True)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses"])
def test_it_goes_out_under_an_alias_and_its_calls_have_the_real_name(api, grouped):
    tools = list(map(named, NAMES))
    offered = [schema(each, api="anthropic")["name"] for each in tools]
    if grouped:
        tools = [namespace("disk", tools, description="Files.")]
        offered = [f"disk.{name}" for name in offered]
    if grouped and api == "chat":
        offered = [each["function"]["name"] for each in schemas(tools)]
    agent, question = Agent("a", tools=tools, model="m"), [{"role": "user", "content": "Hi."}]
    shown = {}
    with ScriptedServer(list(map(call, offered)), "Done.") as server:
        show = {"on_arguments": lambda call_id, name, _: shown.update({call_id: name})}
        pending = run(server.client(), agent, question, api=api, **show).pending
        results = []
        run(
            server.client(),
            agent,
            question,
            resume=json.loads(json.dumps(pending.reply)),
            decisions={each.id: True for each in pending.calls},
            on_result=results.append,
        )
    assert [each.name for each in pending.calls] == list(shown.values()) == NAMES
    assert [result.value for result in results] == NAMES


@pytest.mark.parametrize("name", NAMES)
def test_invoke_takes_the_real_name(name):
    tools = [named(name), namespace("files", [named("write")], description="Files.")]
    assert invoke(name, {}, tools, approve=lambda _: True).value == name


def test_the_author_of_a_typed_tool_is_asked_to_rename_it():
    with pytest.raises(DefinitionError, match="Give it another"):
        schemas({"files.read": lambda: None})
