import asyncio
import copy
import importlib
import importlib.util
import io
import json
import warnings
from urllib.request import Request, urlopen

import aiohttp
import openai
import pytest
import requests
from bridge_support import each_bridge, serving  # noqa: F401
from support import USER, completion, entry

from toolschema import bridge
from toolschema.testing import ScriptedServer, call

# Whichever HTTP library this SDK brings.
httpx = importlib.import_module("httpx2" if importlib.util.find_spec("httpx2") else "httpx")

STORED = [USER, {"role": "function", "name": "f", "content": None}]
BODY = {"model": "m", "messages": STORED, "functions": [{"name": "f"}]}
FUNCTION = {"name": "f", "arguments": '{"n": 1}'}


def assert_modern(request):
    assert not request.keys() & {"functions", "function_call"}
    assert request["parallel_tool_calls"] is False
    assert [m["role"] for m in request["messages"]] == ["user", "assistant", "tool"]


def gathered(chunks):
    choices = [chunk["choices"][0] for chunk in chunks]
    pieces = [c["delta"]["function_call"] for c in choices if c["delta"].get("function_call")]
    assert choices[-1]["finish_reason"] == "function_call"
    return {
        "name": choices[0]["delta"]["function_call"]["name"],
        "arguments": "".join(p["arguments"] for p in pieces),
    }


def events(lines):
    return [json.loads(line[6:]) for line in lines if line.startswith("data: {")]


def call_in(body):
    if body.startswith(b"{"):
        return json.loads(body)["choices"][0]["message"]["function_call"]
    return gathered(events(body.decode().splitlines()))


def test_the_sdk(bridge):
    body = copy.deepcopy(BODY)
    with ScriptedServer(*[call("f", n=1)] * 3) as server, warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        create = bridge(server.client().chat.completions.create)
        choice = create(**body).choices[0]
        assert (choice.finish_reason, choice.message.model_dump(exclude_none=True)) == (
            "function_call",
            {"role": "assistant", "function_call": FUNCTION},
        )
        assert (
            create(**body, function_call={"name": "f", "arguments": "x"})
            .choices[0]
            .message.function_call.name
            == "f"
        )
        with create(**body, stream=True) as stream:
            assert gathered([chunk.to_dict() for chunk in stream]) == FUNCTION
    assert body == BODY
    assert server.requests[1]["tool_choice"] == {"type": "function", "function": {"name": "f"}}
    assert_modern(server.requests[0])


def test_the_async_sdk(bridge):
    async def main(server):
        async with server.async_client() as client:
            create = bridge(client.chat.completions.create)
            whole = await create(**BODY)
            return whole.choices[0].message.function_call.to_dict(), gathered(
                [c.to_dict() async for c in await create(**BODY, stream=True)]
            )

    with ScriptedServer(*[call("f", n=1)] * 2) as server:
        assert asyncio.run(main(server)) == (FUNCTION, FUNCTION)


def test_raw_http():
    async def post_async(url):
        async with httpx.AsyncClient() as client:
            return (await bridge(client.post)(url, json=BODY)).json()

    with ScriptedServer(*[call("f", n=1)] * 6) as server:
        url = server.url + "/chat/completions"
        with bridge(urlopen)(Request(url, json.dumps(BODY).encode())) as response:
            replies = [json.load(response)]
        replies.append(bridge(httpx.post)(url, json=BODY).raise_for_status().json())
        replies.append(json.loads(bridge(httpx.post)(url, content=json.dumps(BODY)).text))
        replies.append(asyncio.run(post_async(url)))
        with bridge(httpx.stream)("POST", url, json={**BODY, "stream": True}) as response:
            assert gathered(events(response.iter_lines())) == FUNCTION
        with bridge(httpx.stream)("POST", url, json={**BODY, "stream": True}) as response:
            assert gathered(events("".join(response.iter_text(7)).splitlines())) == FUNCTION
    assert [reply["choices"][0]["message"]["function_call"] for reply in replies] == [FUNCTION] * 4
    for request in server.requests:
        assert_modern(request)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "read",
    [
        iter,
        lambda response: [response.read()],
        lambda response: iter(lambda: response.read(7), b""),
        lambda response: iter(response.readline, b""),
        lambda response: [response.readline(), *response.readlines()],
        lambda response: (line.encode() for line in io.TextIOWrapper(response, "utf-8")),
    ],
)
def test_every_way_to_read_urllib(read, stream):
    body = json.dumps({**BODY, "stream": stream}).encode()
    with (
        ScriptedServer(call("f", n=1)) as server,
        bridge(urlopen)(Request(server.url + "/chat/completions", body)) as response,
    ):
        assert call_in(b"".join(read(response))) == FUNCTION


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "read", [iter, lambda response: [response.content], lambda response: response.iter_content(5)]
)
def test_every_way_to_read_requests(read, stream):
    with ScriptedServer(call("f", n=1)) as server:
        url, body = server.url + "/chat/completions", {**BODY, "stream": stream}
        with bridge(requests.post)(url, json=body, stream=stream) as response:
            assert call_in(b"".join(read(response))) == FUNCTION


async def until_eof(response, read):
    while not response.content.at_eof():
        yield await read(response.content)


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    "read",
    [
        lambda response: response.content,
        lambda response: response.content.iter_any(),
        lambda response: response.content.iter_chunked(7),
        lambda response: (piece async for piece, _ in response.content.iter_chunks()),
        lambda response: until_eof(response, lambda content: content.read()),
        lambda response: until_eof(response, lambda content: content.read(7)),
        lambda response: until_eof(response, lambda content: content.readany()),
        lambda response: until_eof(response, lambda content: content.readline()),
    ],
)
def test_every_way_to_read_aiohttp(read, stream):
    async def main(url):
        async with (
            aiohttp.ClientSession() as session,
            bridge(session.post)(url, json={**BODY, "stream": stream}) as response,
        ):
            return [piece async for piece in read(response)]

    with ScriptedServer(call("f", n=1)) as server:
        assert call_in(b"".join(asyncio.run(main(server.url + "/chat/completions")))) == FUNCTION


@pytest.mark.parametrize("stream", [False, True])
def test_a_second_call_raises(bridge, stream):
    with (
        ScriptedServer([call("f"), call("f")]) as server,
        pytest.raises(RuntimeError, match="several calls"),
    ):
        list(bridge(server.client().chat.completions.create)(**BODY, stream=stream))


def test_a_streams_first_chunk_tells_a_call_from_text(bridge):
    def first_deltas(*deltas):
        stream = iter(
            [{"choices": []}, *({"choices": [{"index": 0, "delta": delta}]} for delta in deltas)]
        )
        return [chunk["choices"][0]["delta"] for chunk in bridge(lambda **body: stream)(**BODY)]

    openers = [{"role": "assistant", "content": None}, {"content": ""}]
    assert first_deltas(*openers, {"tool_calls": [{"index": 0, "function": FUNCTION}]}) == [
        {"role": "assistant", "content": None, "function_call": FUNCTION}
    ]
    assert first_deltas(*openers, {"content": "Hi"}) == [
        {"role": "assistant", "content": ""},
        {"content": "Hi"},
    ]


def test_the_flag_goes_only_where_it_is_taken(bridge):
    sent = []

    def old_sdk(*, model, messages, tools=None, extra_body=None):
        sent.append(extra_body)
        return {"choices": []}

    bridge(old_sdk)(**BODY)
    bridge(old_sdk)(**{**BODY, "model": "o3"})
    bridge(old_sdk, limit_calls=False)(**BODY)
    bridge(old_sdk)(**{**BODY, "functions": None, "function_call": None})
    assert sent == [{"parallel_tool_calls": False}, None, None, None]


@pytest.mark.parametrize("stream", [False, True])
def test_with_streaming_response(stream):
    def parsed(reply):
        if stream:
            return gathered([chunk.to_dict() for chunk in reply])
        return reply.choices[0].message.function_call.to_dict()

    async def main(server):
        async with server.async_client() as client:
            create = bridge(client.chat.completions.with_streaming_response.create)
            async with create(**BODY, stream=stream) as response:
                lines = [line async for line in response.iter_lines()]
            async with create(**BODY, stream=stream) as response:
                pieces = [piece async for piece in response.iter_bytes()]
            async with create(**BODY, stream=stream) as response:
                reply = await response.parse()
                reply = [chunk async for chunk in reply] if stream else reply
            return [call_in("\n".join(lines).encode()), call_in(b"".join(pieces)), parsed(reply)]

    with ScriptedServer(*[call("f", n=1)] * 7) as server:
        found = asyncio.run(main(server))
        completions = server.client().chat.completions
        for read in (
            lambda response: parsed(response.parse()),
            lambda response: call_in(response.read()),
            lambda response: call_in("\n".join(response.iter_lines()).encode()),
        ):
            with bridge(completions.with_streaming_response.create)(
                **BODY, stream=stream
            ) as response:
                found.append(read(response))
        found.append(
            parsed(bridge(completions.with_raw_response.create)(**BODY, stream=stream).parse())
        )
    assert found == [FUNCTION] * 7


def post_with_aiohttp(url, data, headers):
    async def main():
        async with aiohttp.ClientSession() as session:
            return await (await bridge(session.post)(url, data=data, headers=headers)).json()

    return asyncio.run(main())


@pytest.mark.parametrize(
    "post",
    [
        lambda url, data, headers: bridge(requests.post)(url, data, headers=headers).json(),
        lambda url, data, headers: bridge(httpx.post)(url, content=data, headers=headers).json(),
        lambda url, data, headers: bridge(httpx.post)(
            url, content=data, headers=[*headers.items()]
        ).json(),
        lambda url, data, headers: json.load(bridge(urlopen)(Request(url, data, headers))),
        lambda url, data, headers: json.load(bridge(urlopen)(Request(url, headers=headers), data)),
        post_with_aiohttp,
    ],
)
def test_the_callers_own_content_length(post):
    data = json.dumps(BODY).encode()
    headers = {"content-LENGTH": str(len(data))}
    with ScriptedServer(call("f", n=1)) as server:
        reply = post(server.url + "/chat/completions", data, headers)
    assert reply["choices"][0]["message"]["function_call"] == FUNCTION
    assert headers == {"content-LENGTH": str(len(data))}


def lines_from_the_sdk(url):
    completions = openai.OpenAI(base_url=url, api_key="x").chat.completions
    with bridge(completions.with_streaming_response.create)(**BODY, stream=True) as response:
        return list(response.iter_lines())


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "lines",
    [
        lambda url: bridge(requests.post)(url, json=BODY).text.splitlines(),
        lambda url: bridge(requests.post)(url, json=BODY).iter_lines(decode_unicode=True),
        lambda url: map(bytes.decode, bridge(requests.post)(url, json=BODY).iter_lines()),
        lambda url: bridge(httpx.post)(url, json=BODY).iter_lines(),
        lambda url: "".join(bridge(httpx.post)(url, json=BODY).iter_text(3)).splitlines(),
        lines_from_the_sdk,
    ],
)
def test_line_separators_in_json_and_events_that_hold_none(lines, end):
    function = {"name": "f", "arguments": '{"s": "a\u2028b\u2029c\x85d"}'}
    choices = [
        {"delta": {"role": "assistant"}},
        {"delta": {"tool_calls": [{"index": 0, "function": function}]}},
        {"delta": {}, "finish_reason": "tool_calls"},
    ]
    data = [json.dumps({"choices": [choice]}, ensure_ascii=False) for choice in choices]
    sent = ["", data[0], "", "ping", *data[1:], "[DONE]"]
    with serving("".join(f"data: {each}{end}{end}" for each in sent)) as url:
        got = list(lines(url))
    assert gathered(events(got)) == function
    assert got[:6] == ["data: ", "", "data: ", "", "data: ping", ""]


def test_arguments_that_come_as_an_object_become_text(bridge):
    sent = {"id": "c", "function": {"name": "f", "arguments": {"n": 1}}}
    reply = bridge(lambda **body: completion(sent))(**BODY)
    assert reply["choices"][0]["message"]["function_call"] == FUNCTION


def test_a_signature_on_a_call_goes_back_even_from_a_stored_history():
    signature, sent = {"google": {"thought_signature": "sealed"}}, []
    create = bridge(
        lambda **body: sent.append(body) or completion(entry("f", extra_content=signature))
    )
    stored = json.dumps(create(**BODY)["choices"][0]["message"])
    create(**{**BODY, "messages": [USER, json.loads(stored), STORED[1]]})
    (replayed,) = sent[1]["messages"][1]["tool_calls"]
    assert replayed == entry("f", id=replayed["id"], extra_content=signature)
