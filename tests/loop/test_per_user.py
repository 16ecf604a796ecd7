from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import pytest
from loop_support import ran, results_in

from toolschema import Agent, DefinitionError, Injected, invoke, namespace, run, tool
from toolschema.testing import ScriptedServer, call


def log_in(user: Injected[SimpleNamespace]):
    user.is_admin = True
    return "in"


def wipe():
    return "wiped"


def tools_for(context):
    return [log_in, wipe] if context.user.is_admin else [log_in]


async def async_tools_for(context):
    return tools_for(context)


async def instructions(context):
    return f"Admin: {context.user.is_admin}"


@pytest.mark.parametrize(
    ("mode", "agent"),
    [("run", Agent("A", "", tools_for, "m")), ("arun", Agent("A", instructions, async_tools_for, "m"))],
)  # fmt: skip
def test_tools_are_chosen_for_each_request(api, mode, agent):
    context = SimpleNamespace(user=SimpleNamespace(is_admin=False))
    with ScriptedServer([call("log_in"), call("wipe")], call("wipe"), "Done.") as server:
        told = results_in(ran(mode, server, agent, api=api, context=context).messages)
    assert [text[:23] for text in told] == ["in", "Error: There is no tool", "wiped"]
    assert [len(request["tools"]) for request in server.requests] == [1, 2, 2]
    assert ("Admin: True" in str(server.requests[1])) == (mode == "arun")


@pytest.mark.parametrize(
    ("agent", "says"),
    [
        (Agent("A", tools=lambda context: None, model="m"), "must return a list"),
        (Agent("A", tools=async_tools_for, model="m"), "arun"),
        (Agent("A", instructions, model="m"), "arun"),
    ],
)
def test_functions_that_cannot_be_used(agent, says):
    with ScriptedServer() as server, pytest.raises(TypeError, match=says):
        ran("run", server, agent)


@pytest.mark.parametrize("lone", [wipe, tool(name="one")(lambda city: city)])
def test_a_tool_without_brackets_is_no_function_of_the_context(lone):
    with pytest.raises(TypeError, match="must be a list"):
        Agent("A", tools=lone)


def test_a_tool_outside_allowed_tools_cannot_run_even_on_resume(api):
    @tool(confirm=True)
    def ask():
        return "asked"

    choice = {"mode": "required", "tools": [{"type": "function", "name": "ask"}]}
    if api == "chat":
        tools = [{"type": "function", "function": {"name": "ask"}}]
        choice = {"allowed_tools": {**choice, "tools": tools}}
    agent = Agent("A", "", [ask, wipe], "m", {"tool_choice": {"type": "allowed_tools", **choice}})
    with ScriptedServer([call("ask"), call("wipe")], call("wipe"), "Done.") as server:
        pending = ran("run", server, agent, api=api).pending
        done = ran(
            "run", server, agent, resume=pending.reply, decisions={pending.calls[0].id: True}
        )
    assert [text[:6] for text in results_in(done.messages)] == ["asked", "Error:", "Error:"]
    assert len(server.requests[-1]["tools"]) == 2


def test_a_context_with_attributes():
    class Context(NamedTuple):
        items: str

    def show(items: Injected[str]):
        return items

    assert invoke("show", {}, [show], context=Context("items")).value == "items"
    for lacking in ({}, SimpleNamespace(), None):
        with pytest.raises(DefinitionError, match="'items'"):
            invoke("show", {}, [show], context=lacking)


def test_allowed_tools_and_a_resume_with_namespaces_and_free_text():
    @tool(format="text")
    def sql(query: str):
        return "ran"

    groups = [
        namespace(n, [tool(partial(wipe), confirm=True)], description=n) for n in ("crm", "billing")
    ]
    only = [{"type": "function", "name": "wipe", "namespace": "crm"}]
    choice = {"type": "allowed_tools", "mode": "auto", "tools": only}
    agent = Agent("A", "", [sql, *groups], "m", {"tool_choice": choice})
    wipes = {"type": "function_call", "name": "wipe", "arguments": "{}"}
    output = [{**wipes, "call_id": name, "namespace": name} for name in ("crm", "billing")]
    output += [{"type": "custom_tool_call", "call_id": "s", "name": "sql", "input": "x"}]
    client = SimpleNamespace(responses=SimpleNamespace(create=lambda **body: {"output": output}))
    pending = run(client, agent, [], api="responses").pending
    done = run(client, agent, [], resume=pending.reply, decisions={"crm": True}, max_turns=0)
    assert [text[:6] for text in results_in(done.messages)] == ["wiped", "Error:", "Error:"]
