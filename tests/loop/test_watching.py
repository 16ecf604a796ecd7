"""What those who watch a call may rely on, and what they cannot change."""

import asyncio
import threading
from contextlib import nullcontext

import pytest
from pydantic import BaseModel, Field

from toolschema import Agent, Answer, Call, Injected, ainvoke, invoke, run, tool
from toolschema.testing import ScriptedServer


class Order(BaseModel, frozen=True):
    amounts: list[int] = Field(max_length=1)


class LockedOrder(Order):
    def model_post_init(self, _):
        object.__setattr__(self, "lock", threading.Lock())  # so that deepcopy fails


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("kind", [Order, LockedOrder])
def test_watchers_get_the_results_own_call_and_cannot_change_it(kind, is_async):
    seen = []

    def pay(orders: list[kind], call: Injected[Call]):
        return orders[0].amounts, call.id

    def meddle(call):
        seen.append(call)
        assert (call.id, call.arguments["orders"][0].amounts) == ("c1", [1])
        call.arguments["orders"][0].amounts.append(99)
        call.id = call.name = call.raw = "other"
        return nullcontext()

    given = "pay", '{"orders": [{"amounts": [1]}]}', [pay]
    options = {"on_call": meddle, "around": meddle, "call_id": "c1"}
    result = asyncio.run(ainvoke(*given, **options)) if is_async else invoke(*given, **options)
    assert result.value == ([1], "c1")
    assert [call is result.call for call in seen] == [True, True]
    assert (result.call.id, result.call.name, result.call.raw) == ("c1", "pay", given[1])
    assert result.call.arguments["orders"][0].amounts == [1]


def test_a_cancelled_tasks_answer_is_a_failure():
    @tool(confirm=True)
    def slow(): ...

    result = invoke("slow", {}, [slow], approve=lambda _: Answer(asyncio.CancelledError()))
    assert result.content == "Error: The tool failed with CancelledError."


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_on_request_may_take_out_every_tool(api):
    def ping(): ...

    agent = Agent("a", tools=[ping], options={"tool_choice": "auto"}, model="m")
    with ScriptedServer("Hi.") as server:
        question = [{"role": "user", "content": "Hi."}]
        run(server.client(), agent, question, api=api, on_request=lambda r: r["tools"].clear())
    assert not server.requests[0].keys() & {"tools", "tool_choice"}
