import asyncio
import copy
import enum
import json
from pathlib import Path
from types import SimpleNamespace
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletion
from openai.types.responses import Response
from pydantic import BaseModel, Field
from support import USER, assert_sendable, completion, entry

from toolschema import adispatch, dispatch, parse, schemas, tool_choice
from toolschema.testing import Reply, ScriptedCall, ScriptedServer, call

RECORDED = Path(__file__).parent.parent / "recorded"


class Place(BaseModel):
    city: str


def get_weather(city: str):
    return city


def get_time():
    return "noon"


def book(
    to: Place,
    seat: Literal["window", "aisle"],
    nights: int | None,
    code: str = Field(pattern=r"^[A-Z]{2}\d{2}$"),
):
    return "booked"


TOOLS = [get_weather, get_time, book]


def outcomes(turn):
    return [result.error.kind if result.error else result.value for result in turn.results]


def recording(path):
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".json":
        return json.loads(text)
    return [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data: {")]


EXPECTED = {
    "chat_auto chat_named chat_named_other_tool_ignored chat_required chat_stream responses_call responses_stream responses_stream_sdk_helper": [
        "Paris"
    ],
    "chat_parallel chat_parallel_false chat_parallel_stream responses_parallel_stream": [
        "Paris",
        "Tokyo",
    ],
    "chat_auto_text_only chat_cut_in_name chat_legacy_functions chat_none chat_required_no_examples_text_only chat_tool_result_round_trip responses_round_trip": [],
    "chat_cut_after_arguments chat_cut_before_arguments chat_cut_in_arguments chat_cut_in_arguments_stream": [
        "truncated"
    ],
    "chat_parallel_cut_in_second": ["Paris", "truncated"],
    "chat_zero_arguments chat_zero_arguments_stream": ["noon"],
    "chat_schema_defs_anyof_enum_pattern chat_schema_pattern_backslash_d chat_schema_prompt_against_schema": [
        "booked"
    ],
    "chat_schema_pattern_backslash_d_unconstrained responses_cut_in_arguments responses_cut_in_arguments_stream": [
        "invalid_arguments"
    ],
    "chat_schema_pattern_unanchored": ValueError,
}


@pytest.mark.parametrize(
    "path", sorted(RECORDED.glob("[cr]*.response.*")), ids=lambda path: path.name
)
def test_a_real_servers_replies(path):
    name = path.name.partition(".")[0]
    expected = next(value for names, value in EXPECTED.items() if name in names.split())
    reply = recording(path)
    if isinstance(expected, type):
        with pytest.raises(expected, match="eceived"):
            dispatch(reply, TOOLS)
        return
    api = name.partition("_")[0]
    turn = dispatch(reply, TOOLS)
    assert outcomes(turn) == expected
    assert reply == recording(path)
    assert_sendable(turn.messages, api)
    if isinstance(reply, dict):
        from_sdk = (ChatCompletion if api == "chat" else Response).construct(**reply)
        assert (
            dispatch(from_sdk, TOOLS).messages
            == dispatch(from_sdk.model_dump(warnings=False), TOOLS).messages
            == turn.messages
        )


def ask(client, api, way, history, **options):
    endpoint = client.chat.completions if api == "chat" else client.responses
    options = {
        "model": "m",
        "messages" if api == "chat" else "input": history,
        "tools": schemas(TOOLS, api=api),
        **options,
    }
    return (
        endpoint.create(stream=True, **options)
        if way == "streamed"
        else getattr(endpoint, way)(**options)
    )


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("is_async", [False, True])
def test_every_way_to_ask_gives_the_same_conversation(api, is_async):
    async def one_turn(server, way, history, **options):
        async with server.async_client() as client:
            reply = ask(client, api, way, history, **options)
            return await adispatch(
                reply if way == "stream" else await reply, TOOLS, on_text=pieces.append
            )

    histories = []
    for way in ("create", "streamed", "parse", "stream"):
        calls = [call("get_weather", city="Taipei"), call("get_time")]
        with ScriptedServer(Reply("Looking.", calls), "Sunny at noon.") as server:
            history, pieces = [USER], []
            for options in ({"tool_choice": tool_choice(get_weather, api=api)}, {}):
                if is_async:
                    turn = asyncio.run(one_turn(server, way, history, **options))
                else:
                    turn = dispatch(
                        ask(server.client(), api, way, history, **options),
                        TOOLS,
                        on_text=pieces.append,
                    )
                history += turn.messages
        assert (turn.text, "".join(pieces)) == ("Sunny at noon.", "Looking.Sunny at noon.")
        histories.append(history)
    assert all(history == histories[0] for history in histories)
    assert [m.get("content") or m["output"] for m in histories[0][-3:-1]] == ["Taipei", "noon"]


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("way", ["create", "streamed", "stream"])
@pytest.mark.parametrize(
    ("finish", "expected"),
    [("length", ["noon", "truncated"]), ("content_filter", ["truncated"] * 2)],
)
def test_cut_replies(api, way, finish, expected):
    with ScriptedServer(Reply(calls=[call("get_time")] * 2, finish_reason=finish)) as server:
        turn = dispatch(ask(server.client(), api, way, [USER]), TOOLS)
    assert (outcomes(turn), turn.truncated) == (expected, True)
    assert_sendable(turn.messages, api)


@pytest.mark.parametrize("api", ["chat", "responses"])
@pytest.mark.parametrize("send", [dispatch, lambda *args: asyncio.run(adispatch(*args))])
@pytest.mark.parametrize("arguments", ["", '{"a":', '{"a":1,}'])
def test_arguments_that_the_sdks_helper_cannot_parse(api, send, arguments):
    with ScriptedServer([call("get_time"), ScriptedCall("get_time", arguments)]) as server:
        turn = send(ask(server.client(), api, "stream", [USER]), TOOLS)
    assert [result.value for result in turn.results] == ["noon", None if arguments else "noon"]
    assert_sendable(turn.messages, api)


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_refusals(api):
    with ScriptedServer(Reply(refusal="No.")) as server:
        turn = dispatch(ask(server.client(), api, "streamed", [USER]), TOOLS)
    assert (turn.refusal, turn.text) == ("No.", None)
    assert_sendable(turn.messages, api)


PARIS = '{"city": "Paris"}'
BATCH = {
    "tool_uses": [
        {"recipient_name": "functions.get_weather", "parameters": {"city": "Paris"}},
        {"recipient_name": "functions.get_time", "parameters": {}},
    ]
}


@pytest.mark.parametrize(
    ("calls", "expected"),
    [
        (
            [
                entry("get_time", raw, id=f"c{i}")
                for i, raw in enumerate(["", " ", None, "null", '""'])
            ],
            ["noon"] * 5,
        ),
        ([{"function": {"name": "get_weather", "arguments": {"city": "Paris"}}}], ["Paris"]),
        ([entry("get_weather", json.dumps(PARIS))], ["Paris"]),
        ([entry("get_time", id=id) for id in ("", "", "same", "same")], ["noon"] * 3),
        ([entry("get_weather", {"city": city}) for city in "ABA"], ["A", "B"]),
        ([entry("functions.get_time")], ["noon"]),
        ([entry("multi_tool_use.parallel", BATCH)], ["Paris", "noon"]),
        ([entry("multi_tool_use.parallel", "{")], ["unknown_tool"]),
        (
            [entry("python", "print(1)"), entry("get.time", id="c2"), entry(None, id="c3")],
            ["unknown_tool"] * 3,
        ),
        (
            [
                entry("get_time", raw, id=f"c{i}")
                for i, raw in enumerate(["{", "[]", "__import__('os')", '{"a": "\ud83d"}'])
            ],
            ["invalid_arguments"] * 4,
        ),
        ([], []),
    ],
)
def test_quirks(calls, expected):
    turn = dispatch(completion(*calls), TOOLS)
    assert outcomes(turn) == expected
    assert all(
        isinstance(json.loads(c["function"]["arguments"]), dict)
        for c in turn.messages[0].get("tool_calls", ())
    )
    assert_sendable(turn.messages)


def test_provider_fields_are_kept_and_client_fields_dropped():
    signature = {"google": {"thought_signature": "abc"}}
    sent = entry("get_time", extra_content=signature, index=0)
    sent["function"]["parsed_arguments"] = {}
    message = dispatch(
        completion(sent, reasoning_content="hm", parsed=None, audio=None), TOOLS
    ).messages[0]
    assert message == {
        "role": "assistant",
        "reasoning_content": "hm",
        "tool_calls": [entry("get_time", extra_content=signature)],
    }


def test_other_kinds_of_call_are_the_callers():
    custom = {"id": "c0", "type": "custom", "custom": {"name": "get_time", "input": "x"}}
    turn = dispatch(completion(custom, entry("get_time")), TOOLS)
    assert (turn.messages[0]["tool_calls"][0], outcomes(turn)) == (custom, ["noon"])


def test_responses_items_are_replayed_in_order():
    items = [
        {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "x"},
        {"type": "tool_search_call", "id": "ts_1", "arguments": {"filter": None}},
        {
            "type": "function_call",
            "call_id": "c1",
            "name": "get_time",
            "arguments": "{}",
            "async": True,
        },
    ]
    turn = dispatch({"output": [*items, {"type": "reasoning", "id": "rs_2", "summary": []}]}, TOOLS)
    assert turn.messages == [
        *items,
        {"type": "function_call_output", "call_id": "c1", "output": "noon"},
    ]


def test_outputs_use_the_servers_own_ids():
    with ScriptedServer(
        ScriptedCall("multi_tool_use.parallel", json.dumps(BATCH)), "Done."
    ) as server:
        turn = dispatch(ask(server.client(), "responses", "create", [USER]), TOOLS)
        ask(
            server.client(),
            "responses",
            "create",
            turn.outputs,
            previous_response_id=turn.response_id,
        )
    assert [output["output"] for output in turn.outputs] == ["get_weather: Paris\nget_time: noon"]
    assert_sendable(turn.messages, "responses")


def test_a_legacy_reply_is_answered_in_kind():
    message = SimpleNamespace(
        role="assistant", content=None, function_call=SimpleNamespace(name="get_time", arguments="")
    )
    assert dispatch(message, TOOLS).messages == [
        {"role": "assistant", "function_call": {"name": "get_time", "arguments": "{}"}},
        {"role": "function", "name": "get_time", "content": "noon"},
    ]


def test_the_first_choice_counts_and_parse_runs_nothing():
    reply = completion(entry("get_weather", PARIS))
    reply["choices"] += completion(entry("get_time"))["choices"]
    [parsed] = parse(reply, TOOLS)
    assert (parsed.id, parsed.raw, parsed.arguments, parsed.error) == (
        "c1",
        PARIS,
        {"city": "Paris"},
        None,
    )
    assert outcomes(dispatch(reply, [])) == ["unknown_tool"]


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (None, "NoneType"),
        ("{}", "Decode"),
        (USER, "'user'"),
        ([USER], "holds"),
        ({"choices": []}, "choices"),
        (iter([]), "empty"),
        ({"error": {"message": "quota"}}, "quota"),
        ({"status": "failed", "output": []}, "failed"),
        (completion(*[entry("f")] * 1001), "1,000"),
    ],
)
def test_anything_else_says_what_it_was(given, says):
    with pytest.raises((TypeError, ValueError), match=says):
        dispatch(given, TOOLS)


def test_event_types_may_be_enums_as_in_litellm():
    kinds = enum.Enum("Kinds", {"DONE": "response.output_item.done"}, type=str)
    item = {"type": "function_call", "call_id": "c1", "name": "get_time", "arguments": "{}"}
    turn = dispatch(iter([SimpleNamespace(type=kinds.DONE, item=item)]), [get_time])
    assert [result.value for result in turn.results] == [get_time()]


def chunks(*fragments, finish="tool_calls"):
    deltas = [{"choices": [{"index": 0, "delta": {"tool_calls": [f]}}]} for f in fragments]
    end = {"choices": [{"index": 0, "delta": None, "finish_reason": finish}]}
    return [{"choices": []}, *deltas, end, end]


def piece(arguments, name=None, **keys):
    return {**keys, "function": {"name": name, "arguments": arguments}}


W, TOKYO = "get_weather", '{"city": "Tokyo"}'


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        (
            chunks(piece(PARIS[:5], W, id="a"), piece(PARIS[5:]), piece(TOKYO, W, id="b")),
            ["Paris", "Tokyo"],
        ),
        (
            chunks(piece(PARIS, W, index=0, id="a"), piece(TOKYO, W, index=0, id="b")),
            ["Paris", "Tokyo"],
        ),
        (chunks(piece(PARIS, W, index=0), piece(TOKYO, W, index=0)), ["Paris", "Tokyo"]),
        (chunks(piece(PARIS, W, index=0), piece(TOKYO, index=0)), ["Paris", "Tokyo"]),
        (chunks(piece("", "get_time", index=0), piece(TOKYO, W, index=0)), ["noon", "Tokyo"]),
        (
            chunks(
                *(
                    piece(p, W, index=1, id="a", type="function")
                    for p in ("", PARIS[:5], PARIS[5:], "")
                )
            ),
            ["Paris"],
        ),
        (
            chunks(
                piece("", W, index=0, id="a"),
                piece("", W, index=1, id="a"),
                piece(TOKYO, index=1),
                piece(PARIS, index=0),
            ),
            ["Paris", "Tokyo"],
        ),
        (chunks(piece("", "get_", index=0, id="a"), piece("", "time", index=0)), ["noon"]),
        (chunks(piece(PARIS, W, index=0, id="a"), {"extra_content": {"k": "v"}}), ["Paris"]),
        (chunks(piece(PARIS, W, index=0), finish=None), ["Paris"]),
        (
            chunks(piece(PARIS, W, index=0), piece("", "get_time", index=1), finish=None),
            ["Paris", "truncated"],
        ),
    ],
)
def test_broken_streams(stream, expected):
    before = copy.deepcopy(stream)
    turn = dispatch(stream, TOOLS)
    assert (outcomes(turn), stream) == (expected, before)
    assert asyncio.run(adispatch(iter(stream), TOOLS)).results[0].value == expected[0]
    assert_sendable(turn.messages)


@pytest.mark.parametrize(("arguments", "expected"), [(PARIS, "Paris"), (PARIS[:-1], "truncated")])
def test_a_responses_stream_that_breaks_off(arguments, expected):
    item = {"type": "function_call", "call_id": "c1", "name": W, "arguments": ""}
    stream = [
        {"type": "response.output_item.added", "item": item},
        {"type": "response.function_call_arguments.delta", "delta": arguments},
    ]
    assert outcomes(dispatch(stream, TOOLS)) == [expected]


JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["city", "x"]), inner)
    ),
    max_leaves=4,
)
FUNCTIONS = st.fixed_dictionaries(
    {},
    optional={
        "name": st.sampled_from([W, f"functions.{W}", "multi_tool_use.parallel"]) | JUNK,
        "arguments": st.sampled_from([PARIS, PARIS[:7], json.dumps(BATCH)])
        | JUNK
        | JUNK.map(json.dumps),
    },
)
IDS = st.sampled_from(["a", "b", "x" * 40]) | JUNK
CALLS = st.fixed_dictionaries(
    {"function": FUNCTIONS | JUNK}, optional={"id": IDS, "index": st.integers(0, 2) | JUNK}
)


@pytest.fixture(scope="module")
def client():
    with ScriptedServer(*["ok"] * 1000) as server:
        yield server.client()


@settings(max_examples=200)
@given(
    st.lists(CALLS, max_size=3),
    st.sampled_from(["stop", "length", None]),
    st.sampled_from(["chat", "stream", "responses"]),
)
def test_no_reply_crashes_runs_bad_arguments_or_spoils_the_history(client, calls, finish, form):
    reply = completion(*calls, finish=finish) if form == "chat" else chunks(*calls, finish=finish)
    if form == "responses":
        reply = {
            "output": [
                {"type": "function_call", "call_id": c.get("id"), **c["function"]}
                for c in calls
                if isinstance(c["function"], dict)
            ]
        }
    turn = dispatch(reply, TOOLS)
    assert all(isinstance(result.value, str) for result in turn.results if not result.error)
    assert all(result.error.kind != "crashed" for result in turn.results if result.error)
    ask(client, form.replace("stream", "chat"), "create", [USER, *turn.messages])


@pytest.mark.parametrize(
    "empty", [{"name": "", "arguments": ""}, {"name": None}, {"arguments": "{}"}]
)
def test_an_empty_call_on_a_plain_answer_is_no_call(empty):
    for keys in ({"function_call": empty}, {"tool_calls": [{"id": "", "function": empty}]}):
        stream = [{"choices": [{"delta": {"content": "Hi.", **keys}, "finish_reason": "stop"}]}]
        for reply in (completion(finish="stop", content="Hi.", **keys), stream):
            assert dispatch(reply, TOOLS).messages == [{"role": "assistant", "content": "Hi."}]


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("finish", "expected"), [("tool_calls", ["Paris", "noon"]), ("stop", [])])
def test_calls_in_choices_of_their_own_run_but_alternatives_do_not(streamed, finish, expected):
    parts = [
        completion(finish=finish, content="On it."),
        completion(entry(W, PARIS)),
        completion(entry("get_time", id="c2")),
    ]
    choices = [{**part["choices"][0], "index": i} for i, part in enumerate(parts)]
    stream = [{"choices": [{**c, "message": None, "delta": c["message"]}]} for c in choices]
    turn = dispatch(stream if streamed else {"choices": choices}, TOOLS)
    assert (outcomes(turn), turn.text) == (expected, "On it.")
    assert_sendable(turn.messages)


def test_an_output_list_may_start_with_an_unfamiliar_item_but_a_history_is_refused():
    item = {"type": "function_call", "call_id": "c", "name": "get_time", "arguments": "{}"}
    turn = dispatch([{"type": "novelty", "id": "x", "created_by": "u"}, item], TOOLS)
    assert (turn.messages[0], outcomes(turn)) == ({"type": "novelty", "id": "x"}, ["noon"])
    with pytest.raises(TypeError, match="holds"):
        dispatch([{"type": "message", **USER}, item], TOOLS)


def test_a_stored_reply_keeps_its_ids_beside_entries_that_are_no_longer_calls():
    sent = [
        {"id": "", "function": {"name": ""}},
        entry(W, PARIS),
        entry(W, PARIS),
        entry("get_time", id=""),
    ]
    stored = {**completion(*sent), "toolschema": {"version": 1, "ids": ["a", "b", "c", "d"]}}
    assert [(c.id, c.name) for c in parse(stored, TOOLS)] == [("b", W), ("d", "get_time")]
