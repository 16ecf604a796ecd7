"""`Run.from_error` finds the run that an exception ended."""

import asyncio

import openai
import pytest

from toolschema import Agent, Run, arun, run
from toolschema.testing import Reply, ScriptedServer, call

MESSAGES = [{"role": "user", "content": "Pay it."}]


def pay():
    return "Paid."


CLERK = Agent("Clerk", tools=[pay], model="m")


def test_a_failed_request():
    server = ScriptedServer(call("pay"), Reply(status=500))
    with server, pytest.raises(openai.APIError) as caught:
        run(server.client(), CLERK, MESSAGES)
    so_far = Run.from_error(caught.value)
    assert so_far is caught.value.run
    assert (so_far.stop, so_far.messages[-1]["content"]) == ("error", "Paid.")

    wrapper = LookupError()
    wrapper.__cause__ = caught.value
    assert Run.from_error(wrapper) is so_far


def test_stop_iteration_from_a_callback_keeps_the_run():
    with ScriptedServer(call("pay")) as server, pytest.raises(RuntimeError) as caught:
        run(server.client(), CLERK, MESSAGES, on_result=lambda result: next(iter(())))
    assert Run.from_error(caught.value).messages[-1]["content"] == "Paid."


def test_the_timeout_of_wait_for():
    async def main(server):
        has_paid = asyncio.Event()

        async def hang(agent, turn):
            has_paid.set()
            await asyncio.Event().wait()

        async with server.async_client() as client:
            task = asyncio.create_task(arun(client, CLERK, MESSAGES, on_turn=hang))
            await has_paid.wait()
            with pytest.raises(asyncio.TimeoutError) as caught:
                await asyncio.wait_for(task, timeout=0)
        return Run.from_error(caught.value)

    with ScriptedServer(call("pay")) as server:
        assert asyncio.run(main(server)).messages[-1]["content"] == "Paid."


def test_an_exception_that_ended_no_run():
    error = ValueError()
    error.run = "another library's attribute"
    error.__cause__ = error
    assert Run.from_error(error) is None
