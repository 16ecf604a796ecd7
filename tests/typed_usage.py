"""User code that must pass mypy and pyright against the SDK's own types. It never runs.

A line with an ignore comment must be rejected: both checkers report a comment that is not needed.
"""

# pyright: reportUnnecessaryTypeIgnoreComment=true

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

from openai import AsyncOpenAI, OpenAI
from openai.types.chat import ChatCompletionMessageParam
from openai.types.responses import ResponseInputParam
from pydantic import BaseModel
from typing_extensions import assert_type

import toolschema
from toolschema import (
    Agent,
    Answer,
    Call,
    Edit,
    Event,
    Events,
    Injected,
    Part,
    Run,
    arun,
    astream,
    bridge,
    dispatch,
    invoke,
    repair,
    run,
    schema,
    schemas,
    stream,
    tool,
    tool_choice,
)


@tool(confirm=True)
def shout(text: str, times: Injected[int]) -> str:
    return text * times


def converse(
    client: OpenAI, messages: list[ChatCompletionMessageParam], items: ResponseInputParam
) -> str:
    create = bridge(client.chat.completions.create)
    completion = create(
        model="m", messages=repair(messages), tools=schemas(), tool_choice=tool_choice(shout)
    )
    messages += dispatch(completion).messages
    response = client.responses.create(
        model="m", input=items, tools=[schema(shout, api="responses")]
    )
    items += dispatch(response, [shout]).messages
    return shout("a", 2)


class Verdict(BaseModel):
    fair: bool


@dataclass
class Request:
    times: int


@tool(confirm=lambda call: call.arguments["euros"] > 20)
def refund(euros: int) -> None: ...


async def tools_for(request: Request) -> list[Callable[..., object]]:
    return [shout, refund] if request.times else []


@asynccontextmanager
async def transaction(call: Call) -> AsyncIterator[None]:
    yield


JUDGE = Agent("Judge", lambda request: f"{request.times}", tools_for, output=Verdict)
AGENTS: dict[str, Agent] = {"judge": JUDGE, "plain": Agent("Plain", tools=[shout, refund])}


async def serve(client: AsyncOpenAI, items: ResponseInputParam, paused: Run) -> None:
    assert paused.pending
    decisions = {call.id: True for call in paused.pending.calls}
    items = repair(items, api="responses")
    outcome = await arun(client, JUDGE, items, resume=paused.pending.reply, decisions=decisions)
    assert_type(outcome.output, Verdict | None)
    async with astream(client, JUDGE, items, context=Request(1), around=transaction) as events:
        async for event in events:
            if event.kind == "text":
                print(event.agent.name, event.data.upper())
    assert_type(events.run.output, Verdict | None)


def work(client: OpenAI) -> None:
    invoke("refund", {}, [refund], around=lambda call: nullcontext(call.id))
    agent = Agent("A", tools=lambda request: [shout] if request.times else [refund])
    agent = run(client, agent, []).agent
    with stream(client, agent, []) as events:
        print([event.kind for event in events], events.run.stop)


def decide(client: OpenAI, paused: Run) -> tuple[Part, ...]:
    assert paused.pending
    agent = Agent("A", tools=[refund], output=Verdict, output_via="tool", strict=False)
    events: Events[Verdict] = stream(
        client,
        agent,
        [],
        resume=paused.pending.reply,
        decisions={"a": Edit({"euros": 1}), "b": Answer(None), "c": True},
        on_request=lambda request: request.update(tools=schemas([refund], strict=False)),
        on_arguments=lambda call_id, name, text: print(text.upper()),
    )
    events.close()
    return invoke("refund", {}, [refund], approve=lambda call: Edit(call.raw)).parts


def recover(client: OpenAI) -> Run | None:
    try:
        return run(client, JUDGE, [], api="responses")
    except Exception as error:
        assert_type(Run.from_error(error), Run | None)
        return Run.from_error(error)


def relay(client: AsyncOpenAI) -> AsyncIterator[Event]:
    return astream(client, JUDGE, [])


async def share(client: Any) -> None:
    remote = await toolschema.mcp.tools(client, confirm=True)
    assert_type(remote, list[Callable[..., Any]])
    toolschema.mcp.server([shout], name="shouter")


async def mistakes(client: Any) -> None:
    run(client, JUDGE, [], api="anthropic")  # type: ignore[arg-type]
    stream(client, JUDGE, [], api="anthropic")  # type: ignore[arg-type]
    astream(client, JUDGE, [], api="anthropic")  # type: ignore[arg-type]
    await arun(client, JUDGE, [], api="anthropic")  # type: ignore[arg-type]
    run(client, JUDGE, [], api="realtime")  # type: ignore[arg-type]
    toolschema.dispach(client)  # type: ignore[attr-defined]
    toolschema.mcp.sever([shout])  # type: ignore[attr-defined]
