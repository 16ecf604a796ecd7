"""What the model is told, and what the caller hears, is what was said."""

import asyncio
import itertools
import json

import openai
import pytest
import requests
from bridge_support import each_bridge, serving  # noqa: F401
from support import USER, completion, entry

import toolschema
from toolschema import repair
from toolschema.testing import Reply, ScriptedServer, call

FUNCTIONS = [{"name": "f"}]
OLD = {"model": "gpt-4", "messages": [USER]}


def asked(name):
    return {
        "role": "assistant",
        "content": None,
        "function_call": {"name": name, "arguments": '{"n": 1}'},
    }


def told(name, content):
    return {"role": "function", "name": name, "content": content}


def pairs_in(history):
    """Return each call's name, whether it is the model's own, and the start of its result."""
    results = {m["tool_call_id"]: m["content"][:22] for m in history if m["role"] == "tool"}
    calls = [call for message in history for call in message.get("tool_calls", ())]
    return [
        (c["function"]["name"], c["function"]["arguments"] != "{}", results[c["id"]]) for c in calls
    ]


UNKNOWN = "Error: outcome unknown"


@pytest.mark.parametrize(
    ("history", "pairs"),
    [
        ([asked("f"), told("g", "1")], [("f", True, "1")]),
        ([told("f", "1"), asked("f")], [("f", True, "1")]),
        ([told("g", "1"), asked("f"), USER], [("f", True, "1")]),
        ([asked("f"), {"role": "function", "content": "1"}], [("f", True, "1")]),
        (
            [told("f", "1"), asked("f"), told("f", "2"), asked("f")],
            [("f", True, "1"), ("f", True, "2")],
        ),
        ([told("f", "1"), asked("f"), told("f", "2")], [("f", False, "1"), ("f", True, "2")]),
        (
            [told("f", "1"), asked("g"), told("g", "2"), asked("h")],
            [("f", False, "1"), ("g", True, "2"), ("h", True, UNKNOWN)],
        ),
        ([asked("f"), told("g", "1"), told("f", "2")], [("f", True, "2"), ("g", False, "1")]),
        ([asked("f"), USER, told("g", "1")], [("f", True, UNKNOWN), ("g", False, "1")]),
        (
            [{"role": "assistant", "tool_calls": [entry("f", {"n": 1})]}, told("g", "1")],
            [("f", True, "1")],
        ),
    ],
)
def test_a_lone_call_and_the_result_beside_it_are_a_pair(bridge, history, pairs, caplog):
    with ScriptedServer("Hi") as server:
        create = bridge(server.client().chat.completions.create)
        create(model="m", messages=[USER, *history], functions=FUNCTIONS)
    assert pairs_in(server.requests[0]["messages"]) == pairs
    unknown = [name for name, _, result in pairs if result == UNKNOWN]
    assert caplog.messages == [
        f"Outcome unknown: the call {name!r} has no result." for name in unknown
    ]
    assert repair([USER, *history]) == server.requests[0]["messages"]


def test_an_unknown_outcome_among_items_is_logged(caplog):
    items = repair([{"type": "function_call", "call_id": "c", "name": "purge"}], api="responses")
    assert items[1]["output"] == repair([asked("f")])[1]["content"]
    assert "'purge' has no result" in caplog.text


# Stop sequences


def chunk(finish=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def heard(chunks):
    choices = [choice for chunk in chunks for choice in chunk["choices"]]
    text = "".join(choice["delta"].get("content") or "" for choice in choices)
    return text, [choice["finish_reason"] for choice in choices if choice.get("finish_reason")]


@pytest.mark.parametrize(
    ("text", "stop", "kept", "finish"),
    [
        ("go\nObs: no", "\nObs:", "go", "stop"),
        ("go\nOb\nObs", ["\nObs:"], "go\nOb\nObs", "length"),
        ("aaab.c", ["c", "aab"], "a", "stop"),
        ("xabcd", ["b", "abc"], "x", "stop"),
        ("a.*b", (".*", ""), "a", "stop"),
        ("END", ["END"], "", "stop"),
    ],
)
def test_the_text_ends_at_stop_wherever_chunks_split_it(bridge, text, stop, kept, finish):
    def answer(outcome):
        return bridge(lambda **body: outcome, model="gpt-6-luna")(**OLD, stop=stop)

    [choice] = answer(completion(content=text, finish="length"))["choices"]
    assert (choice["message"]["content"], choice["finish_reason"]) == (kept, finish)
    for one, two in itertools.combinations_with_replacement(range(len(text) + 1), 2):
        chunks = [chunk(content=piece) for piece in (text[:one], text[one:two], text[two:])]
        assert heard(answer(iter([*chunks, chunk("length")]))) == (kept, [finish])
    assert heard(answer(chunk(content=letter) for letter in text))[0] == kept


def test_a_server_that_takes_stop_is_left_to_it(bridge):
    create = bridge(lambda **body: completion(content="a.b"), model="gpt-6-luna")
    reply = create(model="llama3", messages=[USER], stop=".")
    assert reply["choices"][0]["message"]["content"] == "a.b"


def check_stop_with_the_sdk(wrap):
    ask = {**OLD, "functions": FUNCTIONS, "stop": ["\nObservation:"]}
    streamed = {**ask, "stream": True, "stream_options": {"include_usage": True}}

    async def listen(server):
        async with server.async_client() as client:
            return [chunk.to_dict() async for chunk in await wrap(client)(**streamed)]

    with ScriptedServer(*[Reply("Action: look\nObservation: made up", [call("f")])] * 3) as server:
        [choice] = wrap(server.client())(**ask).choices
        streams = (
            [c.to_dict() for c in wrap(server.client())(**streamed)],
            asyncio.run(listen(server)),
        )
    assert (choice.message.content, choice.message.function_call, choice.finish_reason) == (
        "Action: look",
        None,
        "stop",
    )
    for chunks in streams:
        assert heard(chunks) == ("Action: look", ["stop"])
        assert chunks[-1]["usage"] and "function_call" not in str(chunks)
    assert not any("stop" in request for request in server.requests)


def test_nothing_after_stop_is_heard_on_chat(bridge):
    check_stop_with_the_sdk(
        lambda client: bridge(client.chat.completions.create, model="gpt-6-luna")
    )


def test_nothing_after_stop_is_heard_on_responses():
    check_stop_with_the_sdk(on_responses)


def test_nothing_after_stop_goes_back_to_the_model():
    with ScriptedServer(Reply("Kept. Cut.", reasoning="Hm."), "Hi") as server:
        message = on_responses(server.client())(**OLD, stop=" Cut").choices[0].message
        on_responses(server.client())(model="gpt-4", messages=[USER, message, USER])
    assert server.requests[1]["input"][1]["content"] == "Kept."


@pytest.mark.parametrize("stream", [False, True])
def test_stop_over_raw_http(stream):
    with ScriptedServer("One. Two.") as server:
        post = toolschema.bridge(requests.post, model="gpt-6-luna")
        response = post(
            server.url + "/chat/completions", json={**OLD, "stop": ". T", "stream": stream}
        )
        assert "One" in response.text and "wo" not in response.text


# Replies in the style of 0.x


def test_old_replies_whole_streamed_and_awaited(bridge):
    async def awaited(server):
        async with server.async_client() as client:
            create = bridge(client.chat.completions.create, old_replies=True)
            return await create(**ask), [each async for each in await create(**ask, stream=True)]

    ask = {**OLD, "functions": FUNCTIONS}
    with ScriptedServer(*[call("f")] * 4) as server:
        create = bridge(server.client().chat.completions.create, old_replies=True)
        outcomes = (create(**ask), list(create(**ask, stream=True))), asyncio.run(awaited(server))
    for reply, chunks in outcomes:
        assert reply["choices"][0].message["function_call"].name == "f"
        assert "tool_calls" not in json.dumps(reply)
        assert chunks[0].choices[0]["delta"].get("function_call")["name"] == "f"


def test_the_keyword_does_what_the_nested_form_does_on_responses():
    with ScriptedServer(*[call("f")] * 2) as server:
        nested = toolschema.old_replies(on_responses(server.client()))(**OLD, functions=FUNCTIONS)
        reply = on_responses(server.client(), old_replies=True)(**OLD, functions=FUNCTIONS)
    assert (type(reply), reply["choices"]) == (type(nested), nested["choices"])


# The Responses API


def on_responses(client, **options):
    return toolschema.bridge(client.responses.create, api="responses", **options)


def said(text, phase):
    content = [{"type": "output_text", "text": text}]
    return {
        "type": "message",
        "id": f"msg_{phase}",
        "role": "assistant",
        "phase": phase,
        "content": content,
    }


def events_of(output):
    for index, item in enumerate(output):
        place = {"output_index": index, "item_id": item["id"]}
        yield {"type": "response.output_item.added", **place, "item": {**item, "content": []}}
        for part in item.get("content", ()):
            yield {"type": "response.output_text.delta", **place, "delta": part["text"]}
        yield {"type": "response.output_item.done", **place, "item": item}
    yield {"type": "response.completed", "response": {"output": output}}


CALLED = {
    "type": "function_call",
    "id": "fc_1",
    "call_id": "c",
    "name": "f",
    "arguments": '{"n": 1}',
}


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("output", "text", "phase"),
    [
        ([said("Adding.", "commentary"), said("7", "final_answer")], "7", "final_answer"),
        ([said("Looking.", "commentary"), CALLED], "Looking.", "commentary"),
        ([said("Only this.", "commentary")], "Only this.", "commentary"),
        ([said("Plain.", None)], "Plain.", None),
    ],
)
def test_commentary_is_not_the_answer_and_phase_goes_back(output, text, phase, stream):
    sent = []

    def respond(**body):
        sent.append(body["input"])
        return events_of(output) if body.get("stream") else {"output": output}

    create, model = toolschema.bridge(respond, api="responses"), f"m-{stream}"
    reply = create(model=model, messages=[USER], stream=stream)
    if stream:
        chunks = [chunk.to_dict() for chunk in reply]
        assert heard(chunks[:2])[0] == heard(chunks)[0] == text
    else:
        assert reply.choices[0].message.content == text
    create(model=model, messages=[USER, {"role": "assistant", "content": text}])
    assert sent[1][1].get("phase") == phase


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        ({"type": "tokens", "code": "rate_limit_exceeded"}, openai.RateLimitError),
        ({"type": "too_many_requests", "code": None}, openai.RateLimitError),
        ({"type": "server_error", "code": None}, openai.InternalServerError),
        ({"type": "invalid_request_error", "code": None}, openai.BadRequestError),
    ],
)
def test_a_nested_error_event_raises_the_class_for_its_cause(error, kind):
    async def listen(url):
        async with openai.AsyncOpenAI(base_url=url, api_key="x") as client:
            return [chunk async for chunk in await on_responses(client)(**OLD, stream=True)]

    event = {"type": "error", "error": {**error, "message": "Not now."}}
    body = f"data: {json.dumps(event)}\n\n"
    with serving(body) as url, pytest.raises(kind, match="Not now"):
        list(on_responses(openai.OpenAI(base_url=url, api_key="x"))(**OLD, stream=True))
    with serving(body) as url, pytest.raises(kind, match="Not now"):
        asyncio.run(listen(url))
    with pytest.raises(kind, match="Not now"):
        list(toolschema.bridge(lambda **body: iter([event]), api="responses")(**OLD))


def test_an_overlong_call_id_is_shortened():
    long_id = "call_" + "x" * 100
    turn = {"role": "assistant", "tool_calls": [entry("f", id=long_id)]}
    with ScriptedServer("Hi") as server:
        history = [USER, turn, {"role": "tool", "tool_call_id": long_id, "content": "1"}]
        on_responses(server.client())(model="m", messages=history)
    _, called, output = server.requests[0]["input"]
    assert called["call_id"] == output["call_id"] and len(called["call_id"]) <= 64
