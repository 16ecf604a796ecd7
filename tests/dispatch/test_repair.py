import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openai.types.chat import ChatCompletionMessage
from support import USER, assert_sendable, entry, python

from toolschema import repair
from toolschema.testing import ScriptedServer


def calling(*ids):
    return {"role": "assistant", "content": None, "tool_calls": [entry("f", id=id) for id in ids]}


def result(id, content="ok", **more):
    return {"role": "tool", "tool_call_id": id, "content": content, **more}


LEGACY_CALL = {
    "role": "assistant",
    "content": None,
    "function_call": {"name": "f", "arguments": "{}"},
}
LEGACY_RESULT = {"role": "function", "name": "f", "content": None}


def test_a_valid_history_comes_back_equal():
    history = [USER, {**calling("a", "b"), "refusal": None}, result("b", name="f"), result("a")]
    assert repair(history) == history
    assert repair(history)[1] is not history[1]


@pytest.mark.parametrize(
    "history",
    [
        [LEGACY_CALL, LEGACY_RESULT],
        [ChatCompletionMessage(**LEGACY_CALL), LEGACY_RESULT],
        [LEGACY_RESULT],
    ],
)
def test_legacy_turns(history):
    turn, answer = repair(history)
    assert (turn["tool_calls"], answer) == (
        calling(answer["tool_call_id"])["tool_calls"],
        result(answer["tool_call_id"], ""),
    )


def test_calls_and_results_are_paired(caplog):
    mended = repair(
        [
            result("lost"),
            calling("a", "b"),
            USER,
            result("a", "late"),
            calling("a"),
            result("a", "again"),
        ]
    )
    assert [m.get("content") for m in mended if m["role"] == "tool"][::2] == ["late", "again"]
    assert "outcome unknown" in mended[2]["content"]
    assert "messages[0]" in caplog.text
    assert_sendable(mended)


@pytest.mark.parametrize("name", [{}, {"name": "f"}])
def test_a_result_that_was_stored_twice_answers_one_call(name):
    twice = [calling("a", "b"), result("a", **name), result("a", **name)]
    assert repair(twice) == repair(twice[:2])
    assert "outcome unknown" in repair(twice)[2]["content"]


def test_a_late_result_takes_the_place_of_an_unknown_outcome():
    assert repair([*repair([calling("a")]), USER, result("a")]) == [calling("a"), result("a"), USER]


def test_an_id_that_carries_a_signature_stays():
    history = [calling("c" * 120), result("c" * 120)]
    assert repair(history) == history


def test_repair_and_the_bridge_need_no_dependency():
    script = """
import sys, toolschema
turn = {"role": "assistant", "function_call": {"name": "f", "arguments": "{"}}
reply = {"choices": [{"message": toolschema.repair([turn])[0]}]}
chunks = iter([{"choices": [{"delta": reply["choices"][0]["message"]}]}])
for outcome in (reply, chunks):
    list(toolschema.bridge(lambda **body: outcome)(messages=[turn], functions=[{"name": "f"}]))
print(sorted({"pydantic", "pydantic_core", "typing_extensions", "jsonschema"} & set(sys.modules)))
"""
    assert python("-c", script).stdout.strip() == "[]"


def test_other_input_is_refused():
    with pytest.raises(ValueError, match="Chat Completions"):
        repair([{"type": "function_call"}])


IDS = st.sampled_from(["a", "b", "", None, "x" * 50])
MESSAGES = st.one_of(
    st.sampled_from([USER, LEGACY_CALL, LEGACY_RESULT, {"role": "assistant", "content": None}]),
    st.lists(IDS, max_size=3).map(lambda ids: calling(*ids)),
    st.builds(
        result,
        IDS,
        st.sampled_from(["ok", None, {"a": 1}, []]),
        name=st.sampled_from([None, "f", "a.b"]),
    ),
)


@pytest.fixture(scope="module")
def client():
    with ScriptedServer(*["ok"] * 1000) as server:
        yield server.client()


def call_ids(history):
    return [call["id"] for message in history for call in message.get("tool_calls", ())]


@settings(max_examples=200)
@given(st.lists(MESSAGES, min_size=1, max_size=8))
def test_any_history_becomes_sendable_and_stable(client, history):
    before = copy.deepcopy(history)
    mended = repair(history)
    client.chat.completions.create(model="m", messages=[USER, *mended])
    assert (history, repair(mended)) == (before, mended)
    earlier = call_ids(repair(history[:-1]))
    assert call_ids(mended)[: len(earlier)] == earlier
