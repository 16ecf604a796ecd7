import asyncio
import threading
from itertools import groupby
from types import SimpleNamespace

import anyio
import openai
import pytest
from loop_support import async_client, client, ran, results_in, stalling
from support import USER, assert_sendable

from toolschema import Agent, astream, stream, tool
from toolschema.testing import Reply, ScriptedServer, call

both = pytest.mark.parametrize("mode", ["stream", "astream"])


def charge():
    return "charged"


SALES, REPAIRS = Agent("Sales"), Agent("Repairs")
AGENT = Agent("Desk", tools=[charge, tool(name="to_sales")(lambda: SALES)], model="m")


def leaving(mode, server, agent, is_last, **options):
    """Read as far as an event, and return the run."""
    if mode == "stream":
        with client(server) as sync, stream(sync, agent, [USER], **options) as events:
            next(filter(is_last, events))
        return events.run

    async def main():
        async with async_client(server) as awaited:
            async with astream(awaited, agent, [USER], **options) as events:
                while not is_last(await anext(events)):
                    pass
            if hasattr(server, "left"):  # before the client itself is closed
                assert await asyncio.to_thread(server.left.wait, 30)
            return events.run

    return asyncio.run(main())


@both
def test_events_tell_the_same_run(api, mode):
    script = Reply("One moment.", [call("nope"), call("to_sales")], reasoning="Hm."), "Hello there."
    with ScriptedServer(*script) as server:
        events = ran(mode, server, AGENT, api=api)
    with ScriptedServer(*script) as server:
        assert events[-1].data == ran("run", server, AGENT, api=api, on_text=len)
    kinds = [key for key, _ in groupby(f"{e.agent.name} {e.kind}" for e in events)]
    assert kinds == ["Desk reasoning"] * (api == "responses") + [
        "Desk text", "Desk result", "Desk call", "Desk result", "Desk handoff", "Sales text", "Sales done",
    ]  # fmt: skip
    assert "".join(e.data for e in events if e.kind == "text") == "One moment.Hello there."
    assert [e.data for e in events if e.kind == "handoff"] == [SALES]


def chunks(*deltas):
    return [{"choices": [{"delta": delta}]} for delta in deltas]


def thinking(kind, **more):
    return {"type": f"response.{kind}", "item_id": "rs", **more}


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("chat", chunks({"reasoning_content": "a\ud83d"}, {"reasoning_content": "\ude00"})),
        ("chat", chunks({"reasoning": "a😀", "reasoning_details": [{"text": "a😀"}]})),
        ("chat", chunks({"content": [{"type": "thinking", "thinking": [{"text": "a😀"}]}]})),
        ("chat", {"choices": [{"message": {"content": "", "reasoning": "a😀"}}]}),
        ("responses", [
            thinking("reasoning_summary_text.delta", delta="a"),
            thinking("reasoning_summary_text.delta", delta="😀"),
            thinking("output_item.done", item={"type": "reasoning", "summary": [{"text": "a😀"}]}),
        ]),
    ],
)  # fmt: skip
def test_reasoning_is_told_once_and_is_not_text(api, reply):
    endpoint = SimpleNamespace(create=lambda **body: reply)
    fake = SimpleNamespace(chat=SimpleNamespace(completions=endpoint), responses=endpoint)
    *events, _ = stream(fake, AGENT, [USER], api=api)
    assert ({e.kind for e in events}, "".join(e.data for e in events)) == ({"reasoning"}, "a😀")


@both
def test_handoffs_are_shown_as_told_even_if_the_loser_finishes_first(mode):
    loser_ended, seen = threading.Event(), []

    def to_sales():
        loser_ended.wait(30)
        return SALES

    def note(result):
        seen.append(result.content)
        loser_ended.set()

    agent = Agent("A", tools=[to_sales, tool(name="fix")(lambda: REPAIRS), charge], model="m")
    with ScriptedServer([call("to_sales"), call("fix"), call("charge")], "Hi.") as server:
        events = ran(mode, server, agent, max_parallel=2, on_result=note)
    won, lost, charged = results_in(events[-1].data.messages)
    assert (won, lost[:15]) == ("Transferred to Sales.", "Not transferred")
    assert seen == [e.data.content for e in events if e.kind == "result"] == [charged, won, lost]


def test_a_slow_reader_holds_the_loop_back():
    read = []

    def endless(**body):
        while True:
            read.append(1)
            yield from chunks({"content": "x"})

    async def async_endless(**body):
        for chunk in endless():
            yield chunk

    def fake(create):
        return SimpleNamespace(chat=SimpleNamespace(completions=SimpleNamespace(create=create)))

    async def main():
        async with astream(fake(async_endless), AGENT, [USER]) as events:
            await anext(events)
            for _ in range(50):
                await asyncio.sleep(0)

    next(stream(fake(endless), AGENT, [USER]))
    asyncio.run(main())
    assert read == [1, 1]


@both
def test_leaving_closes_the_connection_and_keeps_what_finished(api, mode):
    with ScriptedServer(call("charge"), "It is ~ done.") as server, stalling(server) as relay:
        run = leaving(mode, relay, AGENT, lambda event: event.kind == "text", api=api)
        assert relay.left.wait(30)
    assert (run.stop, results_in(run.messages)) == ("closed", ["charged"])
    assert_sendable(run.messages, api)


@both
def test_leaving_cancels_async_tools_and_starts_no_more(mode):
    log, started = [], threading.Event()

    async def hang():
        try:
            started.set()
            await asyncio.sleep(30)
        except asyncio.CancelledError:
            cancelled.set()
            raise

    cancelled = threading.Event()
    tools = [
        hang,
        tool(name="first")(lambda: started.wait(30)),
        tool(name="last")(lambda: log.append(1)),
    ]
    with ScriptedServer([call("hang"), call("first"), call("last")]) as server:
        agent = Agent("A", tools=tools, model="m")
        run = leaving(
            mode, server, agent, lambda e: getattr(e.data, "name", "") == "last", max_parallel=2
        )
    assert cancelled.wait(30) and log == []
    assert [text[:14] for text in results_in(run.messages)] == [
        "Error: outcome",
        "true",
        "Error: The run",
    ]


def test_a_cancel_scope_lets_tools_wind_up():
    log = []

    async def main(server):
        async def hang():
            try:
                scope.cancel()
                await asyncio.sleep(30)
            finally:
                await asyncio.sleep(0.001)
                log.append("wound up")

        async with async_client(server) as awaited:
            events = astream(awaited, Agent("A", tools=[charge, hang], model="m"), [USER])
            with anyio.CancelScope() as scope:
                async for _ in events:
                    pass
            assert (log, results_in(events.run.messages)[0]) == (["wound up"], "charged")

    with ScriptedServer([call("charge"), call("hang")]) as server:
        asyncio.run(main(server))


def test_a_bare_break_closes_the_connection_too():
    async def main(relay):
        async with async_client(relay) as awaited:
            async for _ in astream(awaited, AGENT, [USER]):
                break
            assert await asyncio.to_thread(relay.left.wait, 30)

    with ScriptedServer("~", "~") as server, stalling(server) as relay, client(relay) as sync:
        for _ in stream(sync, AGENT, [USER]):
            break
        assert relay.left.wait(30)
        relay.left.clear()
        asyncio.run(main(relay))


@both
def test_an_error_carries_the_run(mode):
    with (
        ScriptedServer(call("charge"), Reply(status=500)) as server,
        pytest.raises(openai.APIError) as caught,
    ):
        ran(mode, server, AGENT)
    assert (caught.value.run.stop, results_in(caught.value.run.messages)) == ("error", ["charged"])
