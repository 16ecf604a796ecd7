"""`bridge(client.responses.create, api="responses")`."""

import asyncio
import copy
import gc
import inspect
import json
import pickle
import tracemalloc

import openai
import pytest
from openai.types.chat import ChatCompletion, ChatCompletionChunk
from support import ROOT, USER, entry, python

from toolschema import bridge, dispatch
from toolschema.testing import Reply, ScriptedServer, call

TOOLS = [{"type": "function", "function": {"name": "f"}}]
ASK = {"model": "m", "messages": [USER]}
THOUGHT_CALL = Reply("On it.", [call("f", n=1)], reasoning="Private.")


def bridged(client, **options):
    return bridge(client.responses.create, api="responses", **options)


def answering(outcome):
    return bridge(lambda **body: outcome, api="responses")


def sent_for(**request):
    with ScriptedServer("Hi") as server:
        bridged(server.client())(**{**ASK, **request})
    return server.requests[0]


def text_item(text, **more):
    return {"type": "message", "content": [{"type": "output_text", "text": text, **more}]}


# What the caller gets


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reply", "offer"),
    [
        (Reply("Hello there."), {}),
        (Reply(""), {}),
        (Reply("Cut sh", finish_reason="length"), {}),
        (Reply("With", finish_reason="content_filter"), {}),
        (Reply("Both.", [call("f", n=1), call("f", n=2)], reasoning="Hm."), {"tools": TOOLS}),
        (
            Reply(calls=[call("f", n=1)], reasoning="Hm."),
            {"tools": TOOLS, "tool_choice": "required"},
        ),
        (Reply(calls=[call("f", n=1)]), {"tools": TOOLS, "tool_choice": TOOLS[0]}),
        (Reply(calls=[call("f", n=1)], finish_reason="length"), {"tools": TOOLS}),
        (Reply(calls=[call("f", n=1)], reasoning="Hm."), {"functions": [{"name": "f"}]}),
        (
            Reply(calls=[call("f", n=1)]),
            {"functions": [{"name": "f"}], "function_call": {"name": "f"}},
        ),
        (Reply("No call."), {"functions": [{"name": "f"}]}),
    ],
)
def test_the_reply_is_the_one_that_chat_completions_gives(reply, offer, stream):
    request = {**ASK, **offer, "stream": stream}
    request |= {"stream_options": {"include_usage": True}} if stream else {}

    def seen(outcome):
        parts = list(outcome) if stream else [outcome]
        assert {type(part) for part in parts} == {ChatCompletionChunk if stream else ChatCompletion}
        return [
            (
                [choice.model_dump() | {"logprobs": None} for choice in part.choices],
                part.usage,
                part.model,
            )
            for part in parts
        ]

    async def awaited(server):
        async with server.async_client() as client:
            outcome = await bridged(client)(**request)
            return [chunk async for chunk in outcome] if stream else outcome

    with ScriptedServer(reply) as server:
        expected = seen(server.client().chat.completions.create(**request))
    with ScriptedServer(reply) as server:
        assert seen(bridged(server.client())(**request)) == expected
    with ScriptedServer(reply) as server:
        assert seen(asyncio.run(awaited(server))) == expected


def test_a_refusal():
    with ScriptedServer(*[Reply(refusal="I will not.")] * 2) as server:
        create = bridged(server.client())
        message = create(**ASK).choices[0].message
        pieces = [chunk.choices[0].delta.refusal or "" for chunk in create(**ASK, stream=True)]
    assert (message.content, message.refusal, "".join(pieces)) == (
        None,
        "I will not.",
        "I will not.",
    )


def test_citations_scores_and_usage_details():
    cited = {"type": "url_citation", "start_index": 0, "end_index": 3, "title": "T", "url": "u"}
    score = {"token": "Two", "logprob": -1.0, "bytes": [], "top_logprobs": []}
    usage = {"input_tokens": 1, "output_tokens": 4, "total_tokens": 5}
    usage["output_tokens_details"] = {"reasoning_tokens": 2}
    output = [text_item("One. "), text_item("Two", annotations=[cited], logprobs=[score])]
    reply = answering({"output": output, "usage": usage})(**ASK)
    message = reply.choices[0].message
    span = message.annotations[0].url_citation
    assert (message.content, message.content[span.start_index : span.end_index]) == (
        "One. Two",
        "Two",
    )
    assert reply.choices[0].logprobs.content[0].logprob == -1
    assert reply.usage.completion_tokens_details.reasoning_tokens == 2


@pytest.mark.parametrize("carrier", ["delta", "arguments", "item", "response"])
def test_arguments_arrive_once_whichever_event_carries_them(carrier):
    def part(name):
        return '{"n": 1}' if name == carrier else ""

    item = {"type": "function_call", "call_id": "c", "name": "f", "arguments": ""}
    events = [
        {"type": "response.output_item.added", "output_index": 3, "item": item},
        {"type": "response.function_call_arguments.delta", "delta": part("delta")},
        {"type": "response.function_call_arguments.done", "arguments": part("arguments")},
        {"type": "response.output_item.done", "item": {**item, "arguments": part("item")}},
        {
            "type": "response.completed",
            "response": {"output": [{**item, "arguments": part("response")}]},
        },
    ]
    calls = [
        c
        for chunk in answering(iter(events))(**ASK)
        for c in chunk.choices[0].delta.tool_calls or ()
    ]
    assert [(c.index, c.function.arguments) for c in calls] == [(0, ""), (0, '{"n": 1}')]


@pytest.mark.parametrize(
    ("name", "cities"),
    [
        ("call.response.json", ["Paris"]),
        ("stream.response.sse", ["Paris"]),
        ("parallel_stream.response.sse", ["Paris", "Tokyo"]),
        ("cut_in_arguments.response.json", None),
        ("cut_in_arguments_stream.response.sse", None),
    ],
)
def test_replies_recorded_from_llama_cpp(name, cities):
    def get_weather(city: str):
        return city

    text = (ROOT / f"tests/recorded/responses_{name}").read_text(encoding="utf-8")
    events = (json.loads(line[6:]) for line in text.splitlines() if line.startswith("data: {"))
    create = answering(events if name.endswith("sse") else json.loads(text))
    turn = dispatch(create(**ASK, max_tokens=22), [get_weather])
    assert turn.truncated == (cities is None)
    assert [result.value for result in turn.results] == (cities or [None])


def test_raw_and_streaming_responses_can_be_parsed():
    async def awaited(server):
        async with server.async_client() as client:
            create = bridge(client.responses.with_streaming_response.create, api="responses")
            async with create(**ASK) as response:
                return await response.parse()

    with ScriptedServer("Hi", "Hi", "Hi") as server:
        responses = server.client().responses
        raw = bridge(responses.with_raw_response.create, api="responses")(**ASK)
        assert raw.headers["content-type"] == "application/json"
        replies = [raw.parse(), asyncio.run(awaited(server))]
        with bridge(responses.with_streaming_response.create, api="responses")(**ASK) as response:
            replies.append(response.parse())
            with pytest.raises(AttributeError, match="parse"):
                response.iter_lines()
    assert [reply.choices[0].message.content for reply in replies] == ["Hi"] * 3


# Failures


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_response_raises(stream):
    with (
        ScriptedServer(Reply("Half", finish_reason="error")) as server,
        pytest.raises(openai.InternalServerError, match="scripted failure"),
    ):
        list(bridged(server.client())(**ASK, stream=stream))


@pytest.mark.parametrize(
    ("outcome", "error", "says"),
    [
        (
            [{"type": "error", "code": "rate_limit_exceeded", "message": "Slow."}],
            openai.RateLimitError,
            "Slow",
        ),
        (
            [{"type": "response.output_text.delta", "delta": "Ha"}],
            openai.InternalServerError,
            "ended before",
        ),
        (
            {"status": "failed", "error": {"code": "invalid_prompt", "message": "No."}},
            openai.BadRequestError,
            "No",
        ),
        ({"status": "cancelled", "output": []}, openai.InternalServerError, "cancelled"),
        ({"choices": []}, TypeError, "client.responses.create"),
    ],
)
def test_other_failures_raise(outcome, error, says):
    with pytest.raises(error, match=says):
        list(answering(iter(outcome) if isinstance(outcome, list) else outcome)(**ASK))


@pytest.mark.parametrize(
    ("use", "says"),
    [
        (lambda client: bridged(client)(**ASK, n=2), "one choice"),
        (lambda client: bridged(client)(**ASK, modalities=["text", "audio"]), "does not speak"),
        (lambda client: bridged(client)(**ASK, response_format=dict), "must be a dict"),
        (lambda client: bridged(client)(model="m", messages="Hi"), "list of messages"),
        (lambda client: bridged(client)(model="m", input="Hi"), "`messages`"),
        (
            lambda client: bridge(client.chat.completions.create, api="responses"),
            "responses.create",
        ),
        (lambda client: bridge(client.responses.create)(**ASK), 'api="responses"'),
    ],
)
def test_what_cannot_work_is_refused_before_it_is_sent(use, says):
    with ScriptedServer() as server, pytest.raises((TypeError, ValueError), match=says):
        use(server.client())
    assert server.requests == []


# What is sent

SCHEMA = {"name": "s", "schema": {"type": "object"}, "strict": False}
FLAT = {"type": "function", "name": "f", "parameters": None, "strict": False}
CLOSED = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
STRICT = {"name": "f", "parameters": CLOSED, "strict": True}
GRAMMAR = {"syntax": "regex", "definition": "a+"}


@pytest.mark.parametrize(
    ("asked", "sent"),
    [
        (
            {
                "n": 1,
                "stop": "x",
                "seed": 1,
                "user": None,
                "tools": openai.NOT_GIVEN,
                "timeout": None,
            },
            {},
        ),
        ({"store": True, "temperature": 0}, {"store": True, "temperature": 0}),
        ({"max_tokens": 1}, {"max_output_tokens": 16}),
        ({"extra_body": {"max_completion_tokens": 50, "k": 1}}, {"max_output_tokens": 50, "k": 1}),
        (
            {"model": "gpt-6-astra", "max_tokens": 5, "top_p": 0.1},
            {"model": "gpt-6-astra", "max_output_tokens": 25_005},
        ),
        ({"reasoning_effort": "high"}, {"reasoning": {"effort": "high"}}),
        ({"logprobs": True}, {"include": ["message.output_text.logprobs"]}),
        (
            {"verbosity": "low", "response_format": {"type": "json_schema", "json_schema": SCHEMA}},
            {"text": {"verbosity": "low", "format": {"type": "json_schema", **SCHEMA}}},
        ),
        ({"tools": [], "tool_choice": "auto"}, {}),
        ({"functions": [{"name": "f"}]}, {"tools": [FLAT], "parallel_tool_calls": False}),
        ({"tools": [{"type": "function", "function": STRICT}]}, {"tools": [{**FLAT, **STRICT}]}),
        (
            {
                "tools": TOOLS,
                "tool_choice": {
                    "type": "allowed_tools",
                    "allowed_tools": {"mode": "auto", "tools": TOOLS},
                },
            },
            {
                "tools": [FLAT],
                "tool_choice": {
                    "type": "allowed_tools",
                    "mode": "auto",
                    "tools": [{"type": "function", "name": "f"}],
                },
            },
        ),
        (
            {
                "tools": [
                    {
                        "type": "custom",
                        "custom": {"name": "g", "format": {"type": "grammar", "grammar": GRAMMAR}},
                    }
                ]
            },
            {"tools": [{"type": "custom", "name": "g", "format": {"type": "grammar", **GRAMMAR}}]},
        ),
        (
            {
                "web_search_options": {
                    "user_location": {"type": "approximate", "approximate": {"city": "Oslo"}}
                }
            },
            {
                "tools": [
                    {"type": "web_search", "user_location": {"type": "approximate", "city": "Oslo"}}
                ]
            },
        ),
    ],
)
def test_the_request(asked, sent):
    assert sent_for(**asked) == {"model": "m", "input": [USER], "store": False, **sent}


def test_every_keyword_of_chat_completions_has_a_fate():
    sent = {}
    client = openai.OpenAI(api_key="unused")
    values = {"n": 1, "max_tokens": 1, "max_completion_tokens": 1, "tools": TOOLS, **ASK}
    keywords = inspect.signature(client.chat.completions.create).parameters.keys() - {"audio"}
    bridge(lambda **body: sent.update(body) or {"output": []}, api="responses")(
        **{key: values.get(key, {}) for key in keywords}
    )
    assert sent.keys() <= inspect.signature(client.responses.create).parameters.keys()


def test_the_history():
    file = {"filename": "a.pdf", "file_data": "data:application/pdf;base64,AA=="}
    parts = [
        {"type": "text", "text": "Look."},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AA==", "detail": "low"}},
        {"type": "file", "file": file},
    ]
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": parts, "name": "ann"},
        {"role": "assistant", "content": parts[:1], "tool_calls": [entry("f")]},
        {"role": "tool", "tool_call_id": "c1", "content": parts[:1]},
    ]
    before = copy.deepcopy(messages)
    text = {"type": "input_text", "text": "Look."}
    image = {"type": "input_image", "image_url": "data:image/png;base64,AA==", "detail": "low"}
    assert sent_for(messages=messages)["input"] == [
        messages[0],
        {"role": "user", "content": [text, image, {"type": "input_file", **file}]},
        {"type": "message", "role": "assistant", "content": "Look."},
        {"type": "function_call", "call_id": "c1", "name": "f", "arguments": "{}"},
        {"type": "function_call_output", "call_id": "c1", "output": [text]},
    ]
    assert messages == before


def test_a_dropped_key_is_logged_once():
    program = f"""
from toolschema import bridge
for _ in range(2):
    bridge(lambda **body: {{"output": []}}, api="responses")(**{ASK!r}, seed=1)
"""
    warning = "The Responses API does not take `seed`, so the bridge leaves it out.\n"
    assert python("-c", program).stderr == warning


def test_a_bridge_can_be_bridged():
    with ScriptedServer(call("f")) as server:
        reply = bridge(bridged(server.client()), model="gpt-5.2")(
            model="gpt-4", messages=[USER], functions=[{"name": "f"}]
        )
    assert (reply.model, reply.choices[0].message.function_call.name) == ("gpt-5.2", "f")


# Reasoning


def edited(message):
    message.content = "Changed."
    return message


def rebuilt(message):
    calls = {"tool_calls": message.tool_calls, "function_call": message.function_call}
    return {"role": "assistant", "content": message.content, **calls}


@pytest.mark.parametrize("offer", [{"tools": TOOLS}, {"functions": [{"name": "f"}]}])
@pytest.mark.parametrize(
    ("kept", "model", "has_reasoning"),
    [
        (lambda message: message, "m", True),
        (rebuilt, "m", True),
        (lambda message: message, "another", False),
        (edited, "m", False),
        (lambda message: message.model_dump(), "m", False),
        (lambda message: json.loads(message.to_json()), "m", False),
        (lambda message: pickle.loads(pickle.dumps(message)), "m", False),
    ],
)
def test_reasoning_goes_back_only_with_its_own_turn(kept, model, has_reasoning, offer):
    with ScriptedServer(THOUGHT_CALL, "Done.") as server:
        turn = kept(bridged(server.client())(**ASK, **offer).choices[0].message)
        gc.collect()
        result = (
            {"role": "tool", "tool_call_id": "call_1_0"}
            if "tools" in offer
            else {"role": "function", "name": "f"}
        )
        bridged(server.client())(
            model=model, messages=[USER, turn, {**result, "content": "1"}], **offer
        )
    items = server.requests[1]["input"][1:]
    assert [item["type"] for item in items[-3:]] == [
        "message",
        "function_call",
        "function_call_output",
    ]
    assert [item["id"] for item in items if "id" in item] == [
        "rs_1",
        "msg_1",
        "fc_1_0",
    ] * has_reasoning
    assert ("sealed-1" in json.dumps(items)) == has_reasoning
    assert items[-1]["output"] == "1"


def test_reasoning_shows_nowhere_and_reaches_no_other_conversation():
    with ScriptedServer(*[THOUGHT_CALL] * 2, "", "") as server, ScriptedServer("") as elsewhere:
        create = bridged(server.client())
        reply, chunks = create(**ASK, tools=TOOLS), list(create(**ASK, tools=TOOLS, stream=True))
        message = reply.choices[0].message
        create(model="m", messages=[USER, message.to_dict()])
        create(model="m", messages=[USER, message, message])
        bridged(elsewhere.client())(model="m", messages=[USER, message])
    shown = [repr(reply), reply.to_json(), vars(message), pickle.dumps(reply), chunks]
    assert not any(word in str(shown) for word in ("sealed", "Private", "rs_"))
    later = [*server.requests[2:], *elsewhere.requests]
    assert [json.dumps(request).count("sealed") for request in later] == [0, 1, 0]


def test_memory_does_not_grow_with_use():
    def create(**body):
        thought = {
            "type": "reasoning",
            "id": "rs_1",
            "encrypted_content": "x" * 10_000 + body["user"],
        }
        asked = {"type": "function_call", "id": "fc_1", "call_id": body["user"], "name": "f"}
        return {"output": [thought, asked]}

    def held_after(users):
        for user in users:
            bridge(create, api="responses")(**ASK, user=str(user))
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    bridge(create, api="responses")(**ASK, user="first")
    tracemalloc.start()
    try:
        before = held_after(range(20))
        assert held_after(range(20, 220)) - before < 100_000
    finally:
        tracemalloc.stop()
