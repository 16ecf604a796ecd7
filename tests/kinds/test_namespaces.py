import re

import pytest
from kinds_support import both_openai_apis, both_ways, every_api, exchange, outcomes
from support import USER

from toolschema import (
    Agent,
    ApprovalRequired,
    DefinitionError,
    dispatch,
    invoke,
    namespace,
    run,
    schemas,
    tool,
)
from toolschema.testing import ScriptedServer, call


def group(name, *members, defer=False, **options):
    table = {m: tool(lambda m=m: f"{name}.{m}", parameters={}, **options) for m in members}
    return namespace(name, table, description=f"About {name}.", defer=defer)


def item(name, group=None):
    return {"type": "function_call", "call_id": "c", "name": name, "namespace": group}


@every_api
@both_ways
def test_each_call_reaches_its_own_group(api, stream):
    tools = [group("crm", "delete"), group("billing", "delete"), {"delete": lambda: "top"}]
    turn = exchange(
        api, [call("billing.delete"), call("crm.delete"), call("delete")], tools, stream
    )
    assert outcomes(turn) == ["billing.delete", "crm.delete", "top"]
    assert [(r.call.namespace, r.call.name) for r in turn.results] == [
        ("billing", "delete"),
        ("crm", "delete"),
        (None, "delete"),
    ]


@pytest.mark.parametrize(
    "sent",
    [
        item("delete", "billing"),
        item("delete", "x"),
        item("delete"),
        item("crm__delete", "billing"),
    ],
)
def test_no_other_group_stands_in(sent):
    turn = dispatch(sent, [group("crm", "delete"), group("billing", "list")])
    assert outcomes(turn) == ["unknown_tool"]


def test_without_namespaces_the_name_is_enough():
    assert outcomes(dispatch(item("delete", "crm"), {"delete": lambda: 1})) == [1]


def test_150_deferred_tools():
    tools = [group(f"g{i}", *(f"t{j}" for j in range(15)), defer=True) for i in range(10)]
    offered = schemas(tools, api="responses")
    assert [each["type"] for each in offered] == ["namespace"] * 10 + ["tool_search"]
    assert all(member["defer_loading"] for member in offered[0]["tools"])
    assert outcomes(exchange("responses", call("g9.t14"), tools)) == ["g9.t14"]
    with pytest.raises(DefinitionError, match="150 tools"):
        schemas(tools)


def test_flat_names_are_distinct_and_legal():
    long = "x" * 63
    tools = [
        group("a", "b__c", "d", long + "1", long + "2"),
        group("a__b", "c"),
        {"a__d": lambda: "top"},
    ]
    offered = [each["function"] for each in schemas(tools)]
    assert all(re.fullmatch(r"[\w-]{1,64}", each["name"]) for each in offered)
    assert len({invoke(each["name"], {}, tools).value for each in offered}) == 6
    assert invoke("a__d", {}, tools).value == "top"
    assert "About a__b." in offered[-1]["description"]


@both_openai_apis
def test_approval_survives_a_pause(api):
    tools = [group("crm", "delete"), group("billing", "delete", confirm=True)]
    agent = Agent("A", tools=tools, model="m")
    with ScriptedServer(call("billing.delete"), "Done.") as server:
        reply = run(server.client(), agent, [USER], api=api).pending.reply
        outcome = run(server.client(), agent, [USER], resume=reply, approve=lambda _: True)
    assert "billing.delete" in outcome.messages[1].values()
    with pytest.raises(ApprovalRequired) as paused:
        invoke("billing.delete", {}, tools)
    assert outcomes(dispatch(paused.value.reply, tools, approve=lambda _: True)) == [
        "billing.delete"
    ]


def test_allowed_tools_can_name_a_group():
    choice = {
        "type": "allowed_tools",
        "mode": "auto",
        "tools": [{"type": "namespace", "name": "a"}],
    }
    agent = Agent("A", "", [group("a", "f"), group("b", "f")], "m", {"tool_choice": choice})
    results = []
    with ScriptedServer([call("a.f"), call("b.f")], "Done.") as server:
        run(server.client(), agent, [USER], api="responses", on_result=results.append)
    assert [result.value for result in results] == ["a.f", None]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: group("a.b", "f"), "ASCII letters"),
        (lambda: namespace("a", [], description=""), "needs a description"),
        (lambda: namespace("a", [group("b", "f")], description="A."), "holds another"),
        (lambda: schemas([group("a", "f"), group("a", "g")]), "Two namespaces"),
    ],
)
def test_mistakes(make, words):
    with pytest.raises(DefinitionError, match=words):
        make()
