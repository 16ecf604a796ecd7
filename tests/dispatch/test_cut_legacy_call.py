"""A legacy `function_call` that was cut before its arguments began is still one call."""

import pytest
from support import USER

from toolschema import bridge, dispatch

ENDINGS = pytest.mark.parametrize("finish", ["length", "content_filter"])


def wipe(everything: bool = True):
    raise AssertionError("A cut call ran.")


def cut_reply(finish):
    message = {"role": "assistant", "function_call": {"name": "wipe", "arguments": ""}}
    return {"choices": [{"message": message, "finish_reason": finish}]}


@ENDINGS
def test_it_gets_one_result(finish):
    turn = dispatch(cut_reply(finish), [wipe])
    assert [message["role"] for message in turn.messages] == ["assistant", "function"]
    assert "did not run" in turn.messages[1]["content"]


@ENDINGS
def test_the_bridge_passes_it_on(finish):
    create = bridge(lambda **body: cut_reply(finish))
    [choice] = create(model="m", messages=[USER], functions=[{"name": "wipe"}])["choices"]
    assert choice["message"]["function_call"] == {"name": "wipe", "arguments": ""}
    assert choice["finish_reason"] == finish
