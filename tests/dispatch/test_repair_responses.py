import copy
from itertools import combinations

import pytest
from loop_support import client, ran
from support import ROOT, USER, entry, python

from toolschema import Agent, repair, tool
from toolschema.testing import Reply, ScriptedServer, call

UNKNOWN = "Error: outcome unknown"


def mend(*items):
    before = copy.deepcopy(items)
    once = repair(items, api="responses")
    assert (items, repair(once, api="responses")) == (before, once)
    return once


def asks(call_id="c", **more):
    return {"type": "function_call", "call_id": call_id, "name": "f", "arguments": "{}", **more}


def says(output="ok", call_id="c"):
    return {"type": "function_call_output", "call_id": call_id, "output": output}


THOUGHT = {"type": "reasoning", "id": "rs", "summary": [], "encrypted_content": "x"}


def test_any_window_of_a_real_history_is_sendable():
    script = Reply("Hm.", [call("f"), call("f")], reasoning="a"), Reply("Done.", reasoning="b")
    with ScriptedServer(*script, *["ok"] * 100) as server, client(server) as sync:
        agent = Agent("A", tools=[tool(name="f")(lambda: 1)], model="m")
        whole = [USER, *ran("run", server, agent, api="responses").messages]
        assert mend(*whole) == whole
        for start, end in combinations(range(1, len(whole) + 1), 2):
            sync.responses.create(model="m", input=mend(USER, *whole[start:end], USER))
        assert len(server.requests) == 2 + 36


@pytest.mark.parametrize(
    ("items", "expected"),
    [
        ([USER, THOUGHT, USER], [USER, USER]),
        ([THOUGHT, asks(), says()], [asks(), says()]),
        ([asks(id="fc", status="completed"), says()], [asks(), says()]),
        ([says(), USER], [USER]),
        ([says(), asks(), USER], [asks(), says(), USER]),
        ([asks(), says(), says()], [asks(), says()]),
        ([THOUGHT, asks(id="fc"), says()] * 2, [THOUGHT, asks(id="fc"), says()]),
        ([asks(arguments="{cut", id=None, created_by="x"), says({"a": None})], [asks(), says('{"a": null}')]),
        ([asks(**{"async": True}), USER], [asks(**{"async": True}), USER]),
        ([USER, THOUGHT, {"type": "computer_call", "id": "cu", "call_id": "c"}], [USER]),
        ([{"type": "computer_call_output", "call_id": "c"}, USER], [USER]),
        ([{"type": "web_search_call", "id": "ws"}, USER], [USER]),
        ([USER, {"type": "web_search_call", "id": "ws"}], [USER, {"type": "web_search_call", "id": "ws"}]),
    ],
)  # fmt: skip
def test_mending(items, expected):
    assert mend(*items) == expected


def test_a_missing_output_is_unknown_until_it_is_found():
    custom = {"type": "custom_tool_call", "call_id": "d", "name": "sql", "input": "x"}
    mended = mend(asks(), custom, USER)
    assert [(i["type"], i["output"][:22]) for i in mended[2:4]] == [
        ("function_call_output", UNKNOWN),
        ("custom_tool_call_output", UNKNOWN),
    ]
    assert mend(*mended, says())[2] == says()


def test_a_reused_call_id_is_replaced():
    mended = mend(asks(), says("1"), asks(), says("2"))
    new_id = mended[2]["call_id"]
    assert new_id != "c" and mended == [asks(), says("1"), asks(new_id), says("2", new_id)]


def test_chat_legacy_and_mixed_histories_are_converted():
    long_id = "x" * 100
    mended = mend(
        {"role": "user", "name": "ann", "content": [{"type": "text", "text": "Hi"}]},
        {"role": "assistant", "content": None, "function_call": {"name": "f", "arguments": "{}"}},
        {"role": "function", "name": "f", "content": "old"},
        {"role": "assistant", "content": "Hm.", "refusal": None, "tool_calls": [entry("f", id=long_id)]},
        {"role": "tool", "tool_call_id": long_id, "content": "new"},
        THOUGHT,
        asks(id="fc"),
        says(),
    )  # fmt: skip
    assert mended[0] == {"role": "user", "content": [{"type": "input_text", "text": "Hi"}]}
    assert [item["output"] for item in mended if "output" in item] == ["old", "new", "ok"]
    assert mended[-3:] == [THOUGHT, asks(id="fc"), says()]
    with ScriptedServer("ok") as server:
        assert client(server).responses.create(model="m", input=mended).output_text == "ok"


def test_bad_input():
    with pytest.raises(ValueError, match=r"messages\[1\] has neither"):
        mend(USER, {"content": "Hi"})
    with pytest.raises(TypeError, match="list of messages"):
        repair(USER, api="responses")
    with pytest.raises(ValueError, match="'chat' or 'responses'"):
        repair([], api="other")


def test_it_needs_no_dependency():
    code = "import toolschema; print(len(toolschema.repair([{'role': 'function', 'name': 'f'}], api='responses')))"
    assert python("-S", "-c", code, cwd=ROOT).stdout == "2\n"
