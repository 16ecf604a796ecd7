"""The FastAPI example, over loopback."""

import asyncio
import json
import re
import socket
import sqlite3
from contextlib import asynccontextmanager, closing

import aiohttp
import pytest
import uvicorn
from loop_support import async_client, results_in, stalling
from sqlalchemy import create_engine, event, text
from support import ROOT

from toolschema.testing import Reply, ScriptedCall, ScriptedServer, call


@pytest.fixture
def drive(api, tmp_path, monkeypatch):
    """Run a scenario against the service, and return the refunds that were paid."""
    monkeypatch.syspath_prepend(ROOT / "examples")
    from service import create_app

    engine = create_engine(f"sqlite:///{tmp_path / 'support.db'}", connect_args={"timeout": 60})
    event.listen(engine, "connect", lambda db, _: db.execute("pragma synchronous=off"))

    async def main(model, scenario):
        async with async_client(model) as client, serving(create_app(client, engine, api)) as http:
            await asyncio.wait_for(scenario(http), 120)

    def drive(model, scenario):
        asyncio.run(main(model, scenario))
        with engine.connect() as db:
            return sorted(map(tuple, db.execute(text("select user, euros from refunds"))))

    yield drive
    engine.dispose()


@asynccontextmanager
async def serving(app):
    with socket.create_server(("127.0.0.1", 0), backlog=512) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
        task = asyncio.create_task(server.serve([listener]))
        try:
            connector = aiohttp.TCPConnector(limit=0, force_close=True)
            async with aiohttp.ClientSession(url, connector=connector) as http:
                yield http
        finally:
            server.should_exit = True
            await task


async def post(http, user="ann", leave_at=None, **body):
    """Return each kind of event's last data, or the status of an error."""
    seen = {}
    async with http.post("/chats/1", json=body, headers={"user": user}) as response:
        if response.status != 200:
            return response.status
        async for line in response.content:
            field, _, value = line.decode().strip().partition(": ")
            if field == "event":
                kind = value
            elif field == "data":
                seen[kind] = json.loads(value)
                if leave_at and leave_at in value:
                    response.close()
                    break
    return seen


def approving(seen):
    return dict.fromkeys(seen["done"]["waiting"], True)


def history(request):
    return request.get("input") or request["messages"]


def test_an_approval_covers_one_reply(drive):
    async def scenario(http):
        first = await post(http, text="Refund me.")
        assert first == {
            "done": {"stop": "approval", "waiting": {"c": ["refund", {"order": "A", "euros": 50}]}}
        }
        assert await post(http, "bob", decisions={"c": True}) == 409
        assert await post(http, decisions={"other": True}) == {"error": "ValueError"}
        second = await post(http, decisions={"c": True})
        assert second["result"] == "Refunded 50 euros to ann."
        ((later, shown),) = second["done"]["waiting"].items()
        assert shown == ["refund", {"order": "A", "euros": 9000}]
        assert await post(http, decisions={"c": True}) == {"error": "ValueError"}
        third = await post(http, decisions={later: "Too much."})
        assert third["done"] == {"stop": "done", "waiting": {}}

    script = [
        ScriptedCall("refund", f'{{"order": "A", "euros": {euros}}}', id="c")
        for euros in (50, 9000)
    ]
    with ScriptedServer(*script, call("refund", order="B", euros=5), "Done.") as model:
        assert drive(model, scenario) == [("ann", 5), ("ann", 50)]
    assert "Too much." in results_in(history(model.requests[-1]))[1]


def test_a_disconnect_in_the_middle_of_a_reply_pays_nothing_twice(drive):
    async def scenario(http):
        decisions = approving(await post(http, text="Refund me."))
        assert "done" not in await post(http, leave_at="~", decisions=decisions)
        assert await asyncio.to_thread(relay.left.wait, 30)
        assert await post(http, decisions=decisions) == 409
        assert (await post(http, text="Well?"))["done"]["stop"] == "done"

    script = (
        call("refund", order="A", euros=50),
        "It is ~ on its way.",
        call("refund", order="A", euros=5),
        "Paid.",
    )
    with ScriptedServer(*script) as model, stalling(model) as relay:
        assert drive(relay, scenario) == [("ann", 50)]
    assert results_in(history(model.requests[-1])) == [
        "Refunded 50 euros to ann.",
        "Error: That order has already been refunded.",
    ]


def test_a_double_click_and_a_failing_model_pay_once(drive):
    async def scenario(http):
        decisions = approving(await post(http, text="Refund me."))
        both = await asyncio.gather(*(post(http, decisions=decisions) for _ in range(2)))
        both.remove(409)
        assert both[0]["error"] == "InternalServerError"

    with ScriptedServer(call("refund", order="A", euros=50), Reply(status=500)) as model:
        assert drive(model, scenario) == [("ann", 50)]


@pytest.mark.sample(1)
def test_200_conversations_at_once(drive, tmp_path):
    users = [f"user{number:03}" for number in range(200)]
    copy = "insert into chats select :user || '/1', replace(messages, 'ann', :user), pending from chats where key = 'ann/1'"

    async def scenario(http):
        # One paused chat is copied for all, so that even the call's id is the same in each.
        decisions = approving(await post(http, text="I am ann."))
        assert await post(http) == 422  # which waits until the chat has been saved
        with closing(sqlite3.connect(tmp_path / "support.db")) as db, db:
            db.executemany(copy, [{"user": user} for user in users])
        ended = await asyncio.gather(*(post(http, user, decisions=decisions) for user in users))
        assert [seen["result"] for seen in ended] == [f"Refunded 50 euros to {u}." for u in users]
        assert {seen.get("error") or seen["done"]["stop"] for seen in ended} == {"done"}

    with ScriptedServer(call("refund", order="A", euros=50), *["Ok"] * 200) as model:
        assert drive(model, scenario) == [(user, 50) for user in users]
    # Each request names one user: in its instructions, its history and its result.
    named = [re.findall(r"user\d+", json.dumps(request)) for request in model.requests[1:]]
    assert sorted(named) == [[user] * 3 for user in users]
