"""`on_request`, `on_arguments`, and failures that come after the HTTP status."""

import json
import pickle

import openai
import pytest
from loop_support import client, ran, results_in
from support import USER, completion, entry

from toolschema import Agent, dispatch, namespace, tool
from toolschema.testing import Reply, ScriptedCall, ScriptedServer, call

every_mode = pytest.mark.parametrize("mode", ["run", "arun", "stream", "astream"])
TEXT = '{"text": "A longer text, {with} braces: 北京", "more": {}}'


def note(text: str, more: dict | None = None):
    return "Noted."


@tool(confirm=True)
def ask():
    return "Asked."


def finished(*arguments, **options):
    outcome = ran(*arguments, **options)
    return outcome[-1].data if isinstance(outcome, list) else outcome


@every_mode
def test_on_request_changes_the_request_and_nothing_else(api, mode):
    history, seen = [{"role": "user", "content": "Hi"}], []
    agent = Agent("A", tools=[note], model="m", options={"metadata": {"turn": ""}})

    def change(request):
        messages = request.get("messages") or request["input"]
        seen.append(messages[0]["content"])
        for message in messages:
            message.update({key: "Cut" for key in ("content", "output") if key in message})
        request["metadata"]["turn"] += "x"
        request["model"] = "other"

    with ScriptedServer(call("note", text="a"), "Done.") as server:
        done = finished(mode, server, agent, history, api=api, on_request=change)
    assert (seen, results_in(done.messages)) == (["Hi", "Hi"], ["Noted."])
    last = server.requests[1]
    assert (last["model"], last["metadata"]) == ("other", {"turn": "x"})
    assert results_in(last.get("messages") or last["input"]) == ["Cut"]


def test_a_tool_that_on_request_takes_out_cannot_run_even_on_resume(api):
    agent, seen = Agent("A", tools=[ask, note], model="m"), []

    def without_note(request):
        seen.append(request["tools"].pop())

    with ScriptedServer([call("ask"), call("note", text="a")], "Done.") as server:
        pending = ran("run", server, agent, api=api, on_request=without_note).pending
        options = {"resume": json.loads(json.dumps(pending.reply)), "approve": lambda _: True}
        done = ran("run", server, agent, on_request=without_note, **options)
    assert [text[:23] for text in results_in(done.messages)] == [
        "Asked.",
        "Error: There is no tool",
    ]
    assert len(seen) == len(server.requests) == 2


def gathered(pieces):
    texts = {}
    for call_id, name, text in pieces:
        texts[call_id, name] = texts.get((call_id, name), "") + text
    return texts


@every_mode
def test_arguments_arrive_in_pieces_under_the_calls_own_id_and_name(api, mode):
    @tool(format="text")
    def sql(query: str):
        return "Ran."

    pieces, calls = [], []
    agent = Agent("A", tools=[sql, namespace("crm", [note], description="Notes.")], model="m")
    reused = ScriptedCall("crm.note", TEXT, id="same")
    with ScriptedServer([reused, call("sql", query="select {} from t")], reused, "Ok.") as server:
        options = {"on_arguments": lambda *piece: pieces.append(piece), "on_call": calls.append}
        ran(mode, server, agent, api=api, **options)
    assert gathered(pieces) == {(call.id, call.name): call.raw for call in calls}
    assert len(calls) == 3 and max(len(text) for _, _, text in pieces) <= 6


def chunks(*fragments, id="a"):
    head = {"index": 0, "id": id, "function": {"name": "note", "arguments": ""}}
    deltas = [head, *({"index": 0, "function": {"arguments": text}} for text in fragments)]
    found = [{"choices": [{"delta": {"tool_calls": [delta]}}]} for delta in deltas]
    return [*found, {"choices": [{"delta": {}, "finish_reason": "tool_calls"}]}]


def message_events(*fragments):
    block = {"type": "tool_use", "id": "a", "name": "note", "input": {}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    for text in fragments:
        delta = {"type": "input_json_delta", "partial_json": text}
        yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use"}, "usage": {}}


def realtime_events(*fragments):
    item = {"type": "function_call", "id": "i", "call_id": "a", "name": "note"}
    yield {"event_id": "e", "type": "response.output_item.added", "item": item}
    for text in fragments:
        yield {"type": "response.function_call_arguments.delta", "item_id": "i", "delta": text}
    output = [{**item, "arguments": "".join(fragments)}]
    yield {"type": "response.done", "response": {"status": "completed", "output": output}}


@pytest.mark.parametrize(
    ("reply", "count"),
    [
        (completion(entry("note", TEXT)), 1),
        (chunks(), 1),
        (chunks('{"text"', ': "a"}', id=None), 2),
        (chunks("{}", '{"text"', ': "a"}', "{}"), 2),
        (chunks('{"text"', '{"text": "a', '{"text": "a"}'), 2),
        (chunks('{"text": "a"}', '{"text": "b"}'), 2),
        (chunks('{"more":', '{"more":', '1}, "text": "a"}'), 2),
        (chunks('{"text": "\ud83d', '\ude00"}'), 2),
        (chunks('"{\\"text\\"', ': \\"a\\"}"'), 1),
        (list(message_events("", '{"text"', ': "a"}')), 2),
        (list(message_events("")), 1),
        (list(realtime_events('{"text"', ': "a"}')), 2),
    ],
)
def test_the_pieces_add_up_whatever_the_server_does(reply, count):
    pieces = []
    turn = dispatch(reply, [note], on_arguments=lambda *piece: pieces.append(piece))
    assert gathered(pieces) == {(r.call.id, "note"): r.call.raw for r in turn.results}
    assert len(pieces) == count


def test_arguments_are_shown_before_the_stream_goes_on():
    order = []

    def watched():
        for chunk in chunks('{"text"', ': "a"}'):
            order.append("chunk")
            yield chunk

    dispatch(watched(), [note], on_arguments=lambda call_id, name, text: order.append(text))
    assert order == ["chunk", "chunk", '{"text"', "chunk", ': "a"}', "chunk"]


@every_mode
@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Reply("Half", error="rate_limit_exceeded"), openai.RateLimitError),
        (Reply(error="invalid_prompt"), openai.BadRequestError),
        (Reply(calls=[call("note", text="a")], finish_reason="error"), openai.InternalServerError),
    ],
)
def test_a_failed_response_raises_the_sdks_error(mode, reply, expected):
    agent = Agent("A", tools=[note], model="m")
    with ScriptedServer(call("note", text="a"), reply) as server, pytest.raises(expected) as caught:
        ran(mode, server, agent, api="responses")
    assert caught.value.code == (reply.error or "server_error")
    assert "scripted failure" in str(caught.value) and isinstance(caught.value, ValueError)
    assert results_in(caught.value.run.messages) == ["Noted."]


@pytest.mark.parametrize(
    ("event", "status"),
    [
        ({"type": "error", "code": "too_many_requests", "message": "Wait."}, 429),
        ({"type": "error", "error": {"type": "insufficient_quota", "code": None}}, 429),
        ({"type": "error", "error": {"type": "invalid_request_error", "code": None}}, 400),
        ({"type": "error", "error": {"code": 503, "message": "Busy."}}, 503),
        ({"type": "error", "code": None, "message": "Oops."}, 500),
        ({"type": "response.failed", "response": {"status": "failed", "output": []}}, 500),
    ],
)
def test_dispatch_raises_them_too(event, status):
    with pytest.raises(openai.APIStatusError) as caught:
        dispatch([{"type": "response.created", "response": {"id": "r"}}, event], [])
    assert caught.value.status_code == status
    assert type(pickle.loads(pickle.dumps(caught.value))) is type(caught.value)


def test_dispatch_raises_them_from_the_sdks_stream():
    with ScriptedServer(Reply(error="rate_limit_exceeded")) as server, client(server) as sync:
        events = sync.responses.create(model="m", input=[USER], stream=True)
        with pytest.raises(openai.RateLimitError):
            dispatch(events, [])
