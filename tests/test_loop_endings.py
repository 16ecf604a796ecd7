"""How a run fails, pauses and resumes."""

import asyncio
import json
from types import SimpleNamespace

import openai
import pytest
from support import USER, assert_sendable, completion, entry

from toolschema import Agent, DefinitionError, Injected, arun, run, tool
from toolschema.testing import Reply, ScriptedCall, ScriptedServer, call

pytestmark = pytest.mark.parametrize("api", ["chat", "responses"])


def answers(outcome):
    found = (
        m.get("output") or (m.get("role") == "tool" and m["content"]) for m in outcome.messages
    )
    return [text[:22] for text in found if text]


def client_of(create):
    endpoint = SimpleNamespace(create=create)
    return SimpleNamespace(chat=SimpleNamespace(completions=endpoint), responses=endpoint)


def charge():
    return "charged"


def interrupt():
    raise KeyboardInterrupt


def test_an_interrupted_reply_keeps_its_finished_calls(api):
    other = Agent("Other")
    agent = Agent("A", tools=[charge, interrupt, tool(name="leave")(lambda: other)], model="m")
    calls = [call(name) for name in ("charge", "leave", "interrupt", "charge")]
    with ScriptedServer(calls) as server, pytest.raises(KeyboardInterrupt) as caught:
        run(server.client(), agent, [USER], api=api)
    failed = caught.value.run
    assert answers(failed) == [
        "charged",
        "Transferred to Other.",
        "Error: outcome unknown",
        "Error: The run was int",
    ]
    assert (failed.stop, failed.agent) == ("error", other)
    assert_sendable(failed.messages, api)


def test_a_cancelled_run_keeps_its_finished_calls(api):
    async def main(server):
        async def hang():
            task.cancel()
            await asyncio.sleep(30)

        async def attempt():
            try:
                async with server.async_client() as client:
                    await arun(client, Agent("A", tools=[charge, hang], model="m"), [USER], api=api)
            except asyncio.CancelledError as error:
                return error.run

        task = asyncio.create_task(attempt())
        return await task

    with ScriptedServer([call("charge"), call("hang")]) as server:
        assert answers(asyncio.run(main(server))) == ["charged", "Error: outcome unknown"]


def test_runs_that_fail_on_one_exception_object_each_get_their_own(api):
    with ScriptedServer(Reply(status=500)) as server, pytest.raises(openai.APIError) as first:
        run(server.client(), Agent("First", model="m"), [USER], api=api)

    def fail(**body):
        raise first.value

    with pytest.raises(openai.InternalServerError) as second:
        run(client_of(fail), Agent("Second", model="m"), [USER], api=api)
    assert [caught.value.run.agent.name for caught in (first, second)] == ["First", "Second"]
    assert (second.value.status_code, str(second.value)) == (500, str(first.value))


@pytest.mark.parametrize("ours", [0, 1])
def test_a_call_that_is_not_ours_stops_the_run(api, ours):
    custom = {"name": "sql", "input": "x"}
    reply = completion({"id": "c0", "type": "custom", "custom": custom}, *[entry("charge")] * ours)
    answer = {"role": "tool", "tool_call_id": "c0", "content": "1"}
    if api == "responses":
        item = {"type": "function_call", "call_id": "c1", "name": "charge", "arguments": "{}"}
        reply = {
            "output": [{"type": "custom_tool_call", "call_id": "c0", **custom}, *[item] * ours]
        }
        answer = {"type": "custom_tool_call_output", "call_id": "c0", "output": "1"}
    agent = Agent("A", tools=[charge], model="m")
    outcome = run(client_of(lambda **body: reply), agent, [USER], api=api)
    assert (outcome.stop, answers(outcome)) == ("unanswered", ["charged"] * ours)
    with ScriptedServer("Done.") as server:
        with pytest.raises(ValueError, match="'c0'"):
            run(server.client(), agent, [USER, *outcome.messages], api=api)
        assert (
            run(server.client(), agent, [USER, *outcome.messages, answer], api=api).stop == "done"
        )


def test_only_what_was_offered_runs_and_a_long_id_goes_back(api):
    agent, signed = Agent("A", tools=[charge], model="m"), "call_7__thought__" + "QUJD" * 30
    reply = Reply("Hm.", [ScriptedCall("charge", id=signed), call("interrupt")])
    with ScriptedServer(reply, "Done.") as server:
        outcome = run(
            server.client(),
            agent,
            [USER],
            api=api,
            on_text=lambda _: setattr(agent, "tools", [interrupt]),
        )
    assert answers(outcome) == ["charged", "Error: There is no too"]
    assert json.dumps(server.requests[1]).count(signed) == 2


@tool(confirm=True)
def refund(paid: Injected[list]):
    paid.append(1)


def paused(server, api, agent, **options):
    first = run(server.client(), agent, [USER], api=api, context={"paid": []}, **options)
    return json.loads(json.dumps(first.pending.reply))


def resumed(client, agent, reply, paid, history=(USER,), **options):
    return run(
        client,
        agent,
        history,
        resume=reply,
        approve=lambda _: True,
        context={"paid": paid},
        **options,
    )


@pytest.mark.parametrize("own_model", [None, "own"])
def test_a_resume_remembers_the_model_and_the_api(api, own_model):
    agent = Agent("A", tools=[refund], model=own_model)
    with ScriptedServer(call("refund"), "Done.") as server:
        assert (
            resumed(server.client(), agent, paused(server, api, agent, model="m"), []).text
            == "Done."
        )
    assert (server.requests[1]["model"], "input" in server.requests[1]) == ("m", api == "responses")


def test_a_resume_checks_everything_before_a_tool_runs(api):
    def broken(x: object, y: type): ...

    async def later(result): ...

    good, paid = Agent("A", tools=[refund], model="m"), []
    with ScriptedServer(call("refund"), "Done.") as server:
        reply, client = paused(server, api, good), server.client()
        format_1 = {**reply, "toolschema": {"version": 1, "ids": reply["toolschema"]["ids"]}}
        attempts = {
            "no model": lambda: resumed(client, Agent("A", tools=[refund]), format_1, paid),
            "'stream'": lambda: resumed(
                client, Agent("A", tools=[refund], options={"stream": 1}), reply, paid
            ),
            "cannot be a tool": lambda: resumed(
                client, Agent("A", tools=[refund, broken]), reply, paid
            ),
            "units": lambda: resumed(
                client, Agent("A", lambda c: c["units"], [refund]), reply, paid
            ),
            "agent that paused": lambda: resumed(client, Agent("B"), reply, paid),
            "client is async": lambda: resumed(server.async_client(), good, reply, paid),
            "callback is async": lambda: resumed(client, good, reply, paid, on_result=later),
            "pending.reply": lambda: resumed(client, good, json.dumps(reply), paid),
        }
        if api == "chat":
            attempts["api="] = lambda: resumed(client, good, reply, paid, api="responses")
        for says, attempt in attempts.items():
            with pytest.raises((DefinitionError, KeyError, TypeError, ValueError), match=says):
                attempt()
        assert paid == []
        done = resumed(client, good, format_1, paid)
        with pytest.raises(ValueError, match="already answers"):
            resumed(client, good, reply, paid, [USER, *done.messages])
    assert (paid, done.text) == ([1], "Done.")
