import json

import pytest
from kinds_support import both_openai_apis, both_ways, exchange, outcomes
from support import USER

from toolschema import (
    Agent,
    ApprovalRequired,
    DefinitionError,
    Injected,
    dispatch,
    invoke,
    run,
    schema,
    tool,
    tool_choice,
)
from toolschema.testing import Reply, ScriptedCall, ScriptedServer, call


def make(form="text", **options):
    def sql(query: str):
        """Query."""
        return query

    return tool(sql, format=form, **options)


def test_definitions():
    fn, grammar = make(("lark", 'start: "x"')), {"syntax": "lark", "definition": 'start: "x"'}
    head = {"name": "sql", "description": "Query."}
    assert schema(make()) == {"type": "custom", "custom": head}
    assert schema(fn)["custom"]["format"] == {"type": "grammar", "grammar": grammar}
    assert schema(fn, api="responses") == {
        "type": "custom",
        **head,
        "format": {"type": "grammar", **grammar},
    }
    assert (
        'start: "x"'
        in schema(fn, api="anthropic")["input_schema"]["properties"]["query"]["description"]
    )
    assert tool_choice(fn) == {"type": "custom", "custom": {"name": "sql"}}
    assert tool_choice(fn, api="responses") == {"type": "custom", "name": "sql"}


@both_openai_apis
@both_ways
def test_the_text_arrives_as_it_was_sent(api, stream):
    texts = ["", " null ", '{"query": "x"}', '"é😀"\n' * 3, "aaaaaaaaaaaa"]
    turn = exchange(api, [ScriptedCall("sql", text) for text in texts], [make()], stream)
    assert outcomes(turn) == [result.call.raw for result in turn.results] == texts
    assert [invoke("sql", text, [make()]).value for text in texts] == texts


@both_openai_apis
@both_ways
@pytest.mark.parametrize(("reason", "first"), [("length", "A"), ("content_filter", "truncated")])
def test_a_cut_input_does_not_run(api, stream, reason, first):
    reply = Reply(calls=[call("sql", query="A"), call("sql", query="DELETE")], finish_reason=reason)
    assert outcomes(exchange(api, reply, [make()], stream)) == [first, "truncated"]


@both_openai_apis
def test_nor_does_one_whose_stream_broke_off_anywhere(api):
    with ScriptedServer(call("sql", query="DELETE FROM t WHERE id = 1")) as server:
        client, body = (
            server.client(),
            {"model": "m", "tools": [schema(make(), api=api)], "stream": True},
        )
        events = list(
            client.chat.completions.create(messages=[USER], **body)
            if api == "chat"
            else client.responses.create(input=[USER], **body)
        )
    for end in range(2, len(events)):
        assert outcomes(dispatch(events[:end], [make()])) == ["truncated"]


def test_inputs_streamed_side_by_side_are_all_cut():
    fragments = [
        {"index": 0, "id": "a", "type": "custom", "custom": {"name": "sql", "input": "DELETE"}},
        {"index": 1, "id": "b", "type": "custom", "custom": {"name": "sql", "input": "SELECT"}},
        {"index": 0, "custom": {"input": " FROM t"}},
    ]
    chunks = [{"choices": [{"delta": {"tool_calls": [each]}}]} for each in fragments]
    turn = dispatch([*chunks, {"choices": [{"finish_reason": "length"}]}], [make()])
    assert outcomes(turn) == ["truncated", "truncated"]
    assert "toolschema" not in json.dumps(turn.messages)


def test_a_regex_and_the_size_limit_are_enforced():
    fn = make(("regex", r"\d+|none"))
    assert [
        invoke("sql", t, [fn]).error is None for t in ("12", "12x", "12\n", {"query": "x"})
    ] == [True, False, False, False]
    assert "8 MB" in invoke("sql", "x" * (2**23 + 1), [make()]).content


def test_injection_and_a_pause_in_invoke():
    @tool(format="text", confirm=True)
    def sql(db: Injected[str], query):
        return db + query

    with pytest.raises(ApprovalRequired) as paused:
        invoke("sql", "{x", [sql], context={"db": "d"})
    stored = json.loads(json.dumps(paused.value.reply))
    assert outcomes(dispatch(stored, [sql], context={"db": "d"}, approve=lambda _: True)) == ["d{x"]


@both_openai_apis
def test_the_loop_pauses_and_resumes_once(api):
    fn = make(confirm=True)
    agent = Agent("A", tools=[fn], model="m", options={"tool_choice": tool_choice(fn)})
    with ScriptedServer(call("sql", query="X"), "Done.") as server:
        reply = run(server.client(), agent, [USER], api=api).pending.reply
        outcome = run(server.client(), agent, [USER], resume=reply, approve=lambda _: True)
        assert (outcome.stop, "X" in outcome.messages[1].values()) == ("done", True)
        with pytest.raises(ValueError, match="already answers"):
            run(server.client(), agent, [USER, *outcome.messages], resume=reply)
    assert server.requests[0]["tool_choice"] == tool_choice(fn, api=api)


def test_an_older_stored_reply_keeps_its_ids():
    custom = {"type": "custom_tool_call", "call_id": "c0", "name": "other", "input": "x"}
    function = {"type": "function_call", "call_id": "c1", "name": "f", "arguments": "{}"}
    reply = {"output": [custom, function], "toolschema": {"version": 1, "ids": ["c1"]}}
    assert dispatch(reply, {"f": lambda: 1}).messages[:2] == [custom, function]


@pytest.mark.parametrize(
    ("fn", "form", "words"),
    [
        (lambda a, b: 0, "text", "exactly one str parameter"),
        (lambda a=1: 0, "text", "annotate it as str"),
        (lambda a: 0, ("regex", "(?=a)"), "no lookaround"),
        (lambda a: 0, ("ebnf", "x"), "format must be"),
    ],
)
def test_mistakes(fn, form, words):
    with pytest.raises(DefinitionError, match=words):
        schema(tool(fn, name="f", format=form))
