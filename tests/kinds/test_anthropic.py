import asyncio
import json

import pytest
from kinds_support import TOOLS, both_ways, exchange, outcomes
from support import ROOT, USER

from toolschema import (
    Agent,
    ApprovalRequired,
    adispatch,
    dispatch,
    run,
    schema,
    schemas,
    tool,
    tool_choice,
)
from toolschema.testing import Reply, ScriptedCall, ScriptedServer, call

PARIS = call("get_weather", city="Paris")


def test_optional_parameters_stay_optional():
    published = schema(TOOLS[0], api="anthropic")["input_schema"]
    assert (published["required"], published["properties"]["days"]["type"]) == (["city"], "integer")
    assert tool_choice(TOOLS[0], api="anthropic") == {"type": "tool", "name": "get_weather"}


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/recorded").glob("messages_*")), ids=lambda p: p.name
)
def test_a_real_servers_replies(path):
    text = path.read_text(encoding="utf-8")
    events = [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data:")]
    turn = dispatch(events or json.loads(text), TOOLS)
    expected = ["truncated"] if "cut" in path.name else [] if "round" in path.name else ["rainy"]
    assert outcomes(turn) == expected


@both_ways
def test_thinking_is_replayed_and_results_are_grouped(stream):
    said = []
    reply = Reply(
        "Let me see.",
        [PARIS, ScriptedCall("get_weather", '{"ci'), call("no.such")],
        reasoning="Hm, weather.",
    )
    turn = exchange("anthropic", reply, TOOLS, stream, on_text=said.append)
    own, answer = turn.messages
    assert (own["content"][0]["thinking"], "".join(said)) == ("Hm, weather.", "Let me see.")
    assert [block.get("is_error") for block in answer["content"]] == [None, True, True]
    assert turn.usage == {"input_tokens": 10, "output_tokens": 5}


@both_ways
@pytest.mark.parametrize("reason", ["length", "content_filter", "schema_enforcement_failed"])
def test_nothing_runs_on_a_cut_reply(stream, reason):
    turn = exchange("anthropic", Reply(calls=[PARIS, PARIS], finish_reason=reason), TOOLS, stream)
    assert (outcomes(turn), turn.truncated) == (["truncated"] * 2, True)


@both_ways
def test_an_input_is_the_models_own_data(stream):
    sent = {"parsed": None, "schema_": [None], "_x": 1}
    tools = {"f": tool(lambda **keys: keys, parameters={})}
    turn = exchange("anthropic", call("f", **sent), tools, stream)
    assert outcomes(turn) == [sent] == [turn.messages[0]["content"][0]["input"]]


def test_the_sdks_helpers():
    anthropic = pytest.importorskip("anthropic")
    reply = Reply("Hm.", [PARIS], reasoning="So.")
    body = {
        "model": "m",
        "max_tokens": 9,
        "messages": [USER],
        "tools": schemas(TOOLS, api="anthropic"),
    }

    async def main(settings):
        async with anthropic.AsyncAnthropic(**settings) as client:
            return await adispatch(client.messages.stream(**body), TOOLS)

    with ScriptedServer(reply, reply, reply, ScriptedCall("get_weather", "{]")) as server:
        settings = {"base_url": server.url.removesuffix("/v1"), "api_key": "unused"}
        client = anthropic.Anthropic(**settings)
        turns = [dispatch(client.messages.stream(**body), TOOLS), asyncio.run(main(settings))]
        with client.messages.stream(**body) as stream:
            turns.append(dispatch(stream.get_final_message(), TOOLS))
        assert outcomes(dispatch(client.messages.stream(**body), TOOLS)) == ["truncated"]
    for turn in turns:
        assert outcomes(turn) == ["rainy"]
        assert [sorted(block) for block in turn.messages[0]["content"]] == [
            ["signature", "thinking", "type"],
            ["text", "type"],
            ["id", "input", "name", "type"],
        ]


def test_a_pause_is_plain_json():
    blocks = [
        {"type": "redacted_thinking", "data": "x"},
        {"type": "tool_use", "id": "t", "name": "f", "input": {}},
    ]
    tools = {"f": tool(lambda: 1, confirm=True)}
    with pytest.raises(ApprovalRequired) as paused:
        dispatch({"role": "assistant", "content": blocks}, tools)
    turn = dispatch(json.loads(json.dumps(paused.value.reply)), tools, decisions={"t": True})
    assert (outcomes(turn), turn.messages[0]["content"]) == ([1], blocks)


def test_run_says_what_to_use():
    with pytest.raises(ValueError, match="loop of your own"):
        run(None, Agent("A"), [USER], api="anthropic")
