"""However a reply is streamed, `dispatch` and the bridge find the calls that the model meant."""

import copy
import json
import random

import pytest
from support import USER, completion, entry

from toolschema import bridge, dispatch

SEEDS = 500
FOLDERS = ["tmp", '{"folder":"x"}', "{}", "}{", "北京 \U0001f600", 'a\\"b', "null", ""]


def purge(folder: str = "everything", filters: dict | None = None):
    return folder


def archive(folder: str = "everything", filters: dict | None = None):
    return folder


def ping():
    return "pong"


TOOLS = [purge, archive, ping]


def outcomes(stream):
    return [r.error.kind if r.error else r.value for r in dispatch(iter(stream), TOOLS).results]


def delta(finish=None, **fields):
    return {"choices": [{"index": 0, "delta": fields, "finish_reason": finish}]}


def some_calls(pick, most):
    calls = [("ping", {})] if pick.random() < 0.2 else []
    for folder in pick.sample(FOLDERS, pick.randint(1, most)):
        nested = pick.choice([{}, {"filters": {}}, {"filters": {"filters": {"a": None}}}])
        calls.append((pick.choice(["purge", "archive"]), {**nested, "folder": folder}))
    return pick.sample(calls, min(most, len(calls)))


def cut_up(pick, arguments):
    """Return one call's arguments in pieces, with a quirk or two."""
    text = json.dumps(arguments, ensure_ascii=pick.random() < 0.3, indent=pick.choice([None, 1]))
    text = text.replace("\U0001f600", "\ud83d\ude00")  # as JavaScript counts characters
    ends = [*sorted(pick.sample(range(1, len(text)), pick.randint(0, min(6, len(text) - 1)))), None]
    pieces = [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]
    pieces = pick.choice(
        [
            pieces,
            pieces,
            [text[:end] for end in ends],  # each repeats all the text so far
            [*pieces, text],
            [arguments],
            [json.dumps(text)],
            pieces if arguments else [],
        ]
    )
    return [pick.choice(["", "", "{}", {}]), *pieces, *pick.choice([[], [], [""], ["{}"]])]


def chat_stream(pick, calls):
    indexes = pick.choice(["own", "own", "shifted", "constant", "missing"])
    ids = pick.choice(
        ["own", "own", "shared", "missing"] if indexes in ("own", "shifted") else ["own"]
    )
    repeats_header, prefix = pick.random() < 0.3, pick.choice(["", "", "functions."])
    runs = []
    for n, (name, arguments) in enumerate(calls):
        index = {"own": n, "shifted": n + 3, "constant": 0, "missing": None}[indexes]
        call_id = {"own": f"c{n}", "shared": "c", "missing": None}[ids]
        run = []
        for position, piece in enumerate(cut_up(pick, arguments)):
            has_header = position == 0 or repeats_header
            function = {"name": prefix + name if has_header else None, "arguments": piece}
            run.append(
                {"index": index, "id": call_id if has_header else None, "function": function}
            )
        runs.append(run)
    fragments = [fragment for run in runs for fragment in run]
    if indexes == "own" and pick.random() < 0.5:  # side by side
        rests = [run[1:] for run in runs]
        order = [rest for rest in rests for _ in rest]
        pick.shuffle(order)
        fragments = [run[0] for run in runs] + [rest.pop(0) for rest in order]
    if ids != "missing" and pick.random() < 0.3:  # a call is sent again
        fragments += [{**fragment, "index": 9} for fragment in pick.choice(runs)]
    stream = [{"choices": []}, delta(role="assistant")]
    while fragments:
        count = pick.choice([1, 1, 1, 3])
        stream.append(delta(tool_calls=fragments[:count]))
        del fragments[:count]
    return stream + [delta(pick.choice(["tool_calls", "stop"]))] * pick.choice([1, 2])


def responses_stream(pick, calls):
    events, listed = [{"type": "response.created", "response": {"id": "r"}}], []
    keys = pick.choice([["output_index", "item_id"], ["output_index"], ["item_id"], []])
    numbered = list(enumerate(calls))
    for index, (n, (name, arguments)) in enumerate(numbered + numbered[: pick.random() < 0.2]):
        text, blank = json.dumps(arguments), pick.choice(["", "{}"])
        item = {"type": "function_call", "id": f"fc_{index}", "call_id": f"c{n}", "name": name}
        where = {key: {"output_index": index, "item_id": item["id"]}[key] for key in keys}
        told_by = pick.sample(["deltas", "arguments", "item", "list"], pick.randint(1, 4))

        def event(kind, where=where, **fields):
            return {"type": f"response.{kind}", **where, **fields}

        events.append(event("output_item.added", item={**item, "arguments": blank}))
        blank = "" if told_by == ["list"] else blank  # a finished `{}` would be believed
        if "deltas" in told_by:
            events += [
                event(
                    "function_call_arguments.delta",
                    delta=p if isinstance(p, str) else json.dumps(p),
                )
                for p in cut_up(pick, arguments)
            ]
        if "arguments" in told_by:
            events.append(event("function_call_arguments.done", arguments=text))
        if "item" in told_by or pick.random() < 0.5:
            done = {
                **item,
                "arguments": text if "item" in told_by else blank,
                "status": "completed",
            }
            events += [event("output_item.done", item=done)] * pick.choice([1, 1, 2])
        listed.append({**item, "arguments": text if "list" in told_by else blank})
    return [*events, {"type": "response.completed", "response": {"id": "r", "output": listed}}]


@pytest.mark.parametrize("streamed", [chat_stream, responses_stream])
def test_the_same_calls_run_however_the_reply_is_cut(streamed):
    for seed in range(SEEDS):
        pick = random.Random(seed)
        calls = some_calls(pick, 3)
        turn = dispatch(streamed(pick, calls), TOOLS)
        found = [(result.call.name, result.call.arguments, result.error) for result in turn.results]
        assert (found, turn.truncated) == ([(*call, None) for call in calls], False), seed


@pytest.mark.parametrize("streamed", [chat_stream, responses_stream])
def test_a_stream_that_breaks_off_anywhere_runs_nothing_else(streamed):
    for seed in range(SEEDS):
        pick = random.Random(seed)
        calls = some_calls(pick, 3)
        stream = streamed(pick, calls)
        turn = dispatch(stream[: pick.randrange(1, len(stream) - 1)], TOOLS)
        ran = [(r.call.name, r.call.arguments) for r in turn.results if not r.error]
        assert turn.truncated, seed
        assert all(ran.count(call) == calls.count(call) for call in ran), seed


def bridged(stream, api, **keys):
    chunks = bridge(lambda **body: map(copy.deepcopy, stream), api=api)(
        model="m", messages=[USER], **keys
    )
    chunks = [chunk if isinstance(chunk, dict) else chunk.to_dict() for chunk in chunks]
    return [choice for chunk in chunks for choice in chunk["choices"]]


@pytest.mark.parametrize(
    ("streamed", "api"), [(chat_stream, "chat"), (responses_stream, "responses")]
)
def test_legacy_code_gets_the_same_call_through_the_bridge(streamed, api):
    for seed in range(SEEDS // 2):
        pick = random.Random(seed)
        calls = some_calls(pick, 1)
        choices = bridged(streamed(pick, calls), api, functions=[{"name": "purge"}])
        parts = [c["delta"]["function_call"] for c in choices if c["delta"].get("function_call")]
        name, text = ("".join(p.get(key, "") for p in parts) for key in ("name", "arguments"))
        assert [(name, json.loads(text))] == calls, seed
        assert choices[0]["delta"]["function_call"]["name"] == name, seed
        assert [c["finish_reason"] for c in choices if c["finish_reason"]] == ["function_call"], (
            seed
        )


def test_tools_code_gets_the_same_calls_from_responses_through_the_bridge():
    for seed in range(SEEDS // 4):
        pick = random.Random(seed)
        calls, found = some_calls(pick, 3), []
        for choice in bridged(responses_stream(pick, calls), "responses"):
            for fragment in choice["delta"].get("tool_calls", ()):
                found += [[fragment["function"]["name"], ""]] if "id" in fragment else []
                found[-1][1] += fragment["function"]["arguments"]
        assert [(name, json.loads(text)) for name, text in found] == calls, seed


def test_the_bridge_passes_regular_arguments_on_as_they_come():
    pieces = ["", '{"fol', 'der":', '"tmp"}']
    stream = [delta(tool_calls=[{"index": 0, **entry("purge", piece)}]) for piece in pieces]
    choices = bridged([*stream, delta("tool_calls")], "chat", functions=[{"name": "purge"}])
    assert [c["delta"]["function_call"]["arguments"] for c in choices[:-1]] == pieces


TMP = '{"folder": "tmp"}'
BATCH = {"tool_uses": [{"recipient_name": "functions.purge", "parameters": {"folder": "tmp"}}]}


@pytest.mark.parametrize(
    "reply",
    [
        completion(entry("functions.purge", json.dumps(TMP)), finish="stop"),
        completion(entry("purge", TMP), entry("purge", TMP), finish=None),
        completion(entry("multi_tool_use.parallel", BATCH)),
        {
            "choices": completion(content="On it.")["choices"]
            + completion(entry("purge", TMP))["choices"]
        },
    ],
)
def test_the_bridge_takes_the_quirks_of_a_whole_reply(reply):
    (choice,) = bridge(lambda **body: reply)(messages=[USER], functions=[{"name": "purge"}])[
        "choices"
    ]
    assert choice["finish_reason"] == "function_call"
    assert choice["message"]["function_call"] == {"name": "purge", "arguments": TMP}


def test_the_bridge_drops_an_empty_call_and_sends_a_signed_id_back():
    signed, sent = "call_7__thought__" + "QUJD" * 30, []
    empty = completion(finish="stop", content="Hi.", function_call={"name": "", "arguments": ""})
    replies = [empty, completion(entry("purge", id=signed))]
    create = bridge(lambda **body: sent.append(body) or replies.pop())
    history = [USER]
    for _ in range(2):
        message = create(messages=history, functions=[{"name": "purge"}])["choices"][0]["message"]
        history += [message, {"role": "function", "name": "purge", "content": "ok"}]
    _, asked, answered = sent[1]["messages"]
    assert (asked["tool_calls"][0]["id"], answered["tool_call_id"]) == (signed, signed)
    assert message == {"role": "assistant", "content": "Hi."}


def test_what_may_run_is_settled_before_the_stream_is_read():
    tools = [ping, purge, archive]

    def stream():
        yield delta(role="assistant")
        tools[:] = [archive]
        yield delta("tool_calls", tool_calls=[entry("ping")])

    assert dispatch(stream(), tools).results[0].value == "pong"


def test_text_that_breaks_off_is_truncated_and_characters_stay_whole():
    pieces = ["1 \ud83d", "\ude00"]
    events = [{"type": "response.output_text.delta", "delta": piece} for piece in pieces]
    for stream in ([delta(content=piece) for piece in pieces], events):
        shown = []
        turn = dispatch(stream, [], on_text=shown.append)
        assert (turn.truncated, turn.text, shown) == (True, "1 \U0001f600", ["1 ", "\U0001f600"])


def thinking(text, signature=""):
    return {"type": "thinking", "thinking": text, "signature": signature}


def detail(kind, **fields):
    return {"type": f"reasoning.{kind}", "index": 0, **fields}


def thought(text):
    return {"type": "thinking", "thinking": [{"type": "text", "text": text}]}


REDACTED = {"type": "redacted_thinking", "data": "x"}


@pytest.mark.parametrize(
    ("key", "pieces", "whole"),
    [
        ("reasoning_content", ["a", "a"], "aa"),
        (
            "thinking_blocks",
            [
                [thinking("a ")],
                [thinking("b")],
                [thinking("", "S")],
                [REDACTED],
                [thinking("c")],
                [thinking("c", "T")],
                [thinking("d", "U")],
            ],
            [thinking("a b", "S"), REDACTED, thinking("c", "T"), thinking("d", "U")],
        ),
        (
            "reasoning_details",
            [
                [detail("text", text="a")],
                [detail("text", text="b")],
                [detail("text", signature="S")],
                [detail("encrypted", id="1", data="x")],
                [detail("encrypted", id="2", data="y")],
            ],
            [
                detail("text", text="ab", signature="S"),
                detail("encrypted", id="1", data="x"),
                detail("encrypted", id="2", data="y"),
            ],
        ),
        (
            "content",
            ["", [thought("a")], [thought("b")], "Hel", "lo"],
            [thought("ab"), {"type": "text", "text": "Hello"}],
        ),
    ],
)
def test_reasoning_comes_back_whole(key, pieces, whole):
    stream = [*(delta(**{key: piece}) for piece in pieces), delta("stop")]
    assert dispatch(stream, []).messages[0][key] == whole


def test_responses_reasoning_is_gathered_from_every_event():
    item = {"type": "reasoning", "id": "rs_1", "summary": []}
    summary = {"type": "response.reasoning_summary_text.delta", "item_id": "rs_1"}
    call = {"type": "function_call", "call_id": "c", "name": "ping", "arguments": "{}"}
    stream = [
        {"type": "response.output_item.added", "item": item},
        *(
            {**summary, "summary_index": n, "delta": text}
            for n, text in ((0, "a"), (0, "b"), (1, "c"))
        ),
        {"type": "response.output_item.done", "item": item},
        {
            "type": "response.completed",
            "response": {"output": [{**item, "encrypted_content": "x"}, call]},
        },
    ]
    parts = [{"type": "summary_text", "text": text} for text in ("ab", "c")]
    assert dispatch(stream, TOOLS).messages[0] == {
        **item,
        "summary": parts,
        "encrypted_content": "x",
    }
    assert outcomes(stream) == ["pong"]
