"""The bridge against a real server's Responses API."""

import asyncio
import json
import os

import openai
import pytest

from toolschema import bridge, dispatch, schemas

MODEL = os.environ["TOOLSCHEMA_MODEL"]
SETTINGS = {
    "base_url": os.environ["OPENAI_BASE_URL"],
    "api_key": os.environ.get("OPENAI_API_KEY") or "unused",
    # llama.cpp can drop a kept-alive connection between two Responses streams.
    "default_headers": {"Connection": "close"},
}
OLD = {"model": "gpt-3.5-turbo-0613", "temperature": 0, "max_tokens": 80}
both_ways = pytest.mark.parametrize("stream", [False, True])


def get_weather(city: str) -> str:
    """Get the weather in a city."""
    return "rainy"


TOOLS = schemas([get_weather])
FUNCTIONS = [TOOLS[0]["function"]]
RESULT = {"role": "function", "name": "get_weather", "content": "rainy"}


def history():
    """A stored legacy history. A tiny model calls nothing without its two worked examples."""
    messages = []
    for city in ("Rome", "Oslo"):
        function = {"name": "get_weather", "arguments": json.dumps({"city": city})}
        messages += [
            {"role": "user", "content": f"What is the weather in {city}?"},
            {"role": "assistant", "content": None, "function_call": function},
            RESULT,
            {"role": "assistant", "content": f"It is rainy in {city}."},
        ]
    return [*messages, {"role": "user", "content": "What is the weather in Paris?"}]


def ask(messages, api="responses", **more):
    client = openai.OpenAI(**SETTINGS)
    create = (client.responses if api == "responses" else client.chat.completions).create
    return bridge(create, api=api, model=MODEL)(**{**OLD, "messages": messages, **more})


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_legacy_code_goes_two_rounds(api):
    first = ask(history(), api, functions=FUNCTIONS).choices[0]
    assert (first.finish_reason, first.message.content) == ("function_call", None)
    assert json.loads(first.message.function_call.arguments) == {"city": "Paris"}
    second = ask([*history(), first.message, RESULT], api, functions=FUNCTIONS)
    assert second.choices[0].finish_reason == "stop"
    assert second.choices[0].message.content and second.usage.prompt_tokens


@both_ways
def test_tools_code_goes_two_rounds(stream):
    turn = dispatch(ask(history(), tools=TOOLS, stream=stream), [get_weather])
    assert [result.call.arguments for result in turn.results] == [{"city": "Paris"}]
    assert dispatch(ask(history() + turn.messages, tools=TOOLS, stream=stream), [get_weather]).text


def test_an_async_legacy_stream():
    async def main():
        async with openai.AsyncOpenAI(**SETTINGS) as client:
            stream = await bridge(client.responses.create, api="responses", model=MODEL)(
                **OLD,
                messages=history(),
                functions=FUNCTIONS,
                stream=True,
                stream_options={"include_usage": True},
            )
            return [chunk async for chunk in stream]

    *chunks, finish, counts = asyncio.run(main())
    pieces = [chunk.choices[0].delta.function_call for chunk in chunks]
    assert pieces[0].name == "get_weather"
    assert json.loads("".join(piece.arguments for piece in pieces)) == {"city": "Paris"}
    assert finish.choices[0].finish_reason == "function_call" and counts.usage.completion_tokens


@both_ways
def test_a_reply_that_is_cut_says_so(stream):
    turn = dispatch(ask(history(), tools=TOOLS, max_tokens=22, stream=stream), [get_weather])
    assert turn.truncated and all(result.error for result in turn.results)


def test_a_text_turn_and_a_function_with_no_parameters_are_taken():
    hello = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": [{"type": "text", "text": "Hi"}]},
    ]
    message = ask(hello, max_tokens=16).choices[0].message
    reply = ask([*hello, message, hello[1]], functions=[{"name": "wave"}], max_tokens=16)
    assert message.content and reply.usage.prompt_tokens
